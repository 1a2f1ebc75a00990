package providers

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"

	"golang.org/x/mod/sumdb/dirhash"

	"github.com/terrace-iac/terrace/internal/fsys"
)

var wellFormed = regexp.MustCompile(`^h1:[A-Za-z0-9+/]{43}=$`)

// hash returns the hash by which lock files know a package, or "" if it is unusable. It reads the
// files only if they do not look as they did the last time, by whichever link they are reached.
func (s store) hash(dir string) string {
	stamp := appearance(dir)
	if stamp == "" {
		return ""
	}
	dir = fsys.Physical(dir)
	hash, _ := s.hashes.Get(dir+stamp, func() (string, error) {
		if s.home != "" {
			s.markUsed(dir)
			record, _ := os.ReadFile(s.recordPath(dir))
			if hash, ok := strings.CutPrefix(string(record), stamp); ok && wellFormed.MatchString(hash) {
				return hash, nil
			}
		}
		hash := readHash(dir)
		s.record(dir, stamp, hash)
		return hash, nil
	})
	return hash
}

// learn takes a package's hash from the engine, if that has told it.
func (s store) learn(pkg stored) {
	if stamp := appearance(pkg.dir); pkg.hash != "" && stamp != "" {
		_, _ = s.hashes.Get(fsys.Physical(pkg.dir)+stamp, func() (string, error) { return pkg.hash, nil })
		s.record(pkg.dir, stamp, pkg.hash)
	}
}

// markUsed keeps a package, and the record of its hash, from being pruned.
func (s store) markUsed(dir string) {
	fsys.MarkUsed(s.recordPath(dir))
	packages := fsys.Physical(filepath.Join(s.home, "packages"))
	if below, ok := fsys.Below(packages, fsys.Physical(dir)); ok {
		entry, _, _ := strings.Cut(filepath.ToSlash(below), "/")
		fsys.MarkUsed(filepath.Join(packages, entry))
	}
}

// audit reads a package in full, and reports whether it is not what it was taken for.
func (s store) audit(pkg stored) (damaged bool) {
	hash := readHash(pkg.dir)
	s.correct(pkg.dir, appearance(pkg.dir), hash)
	return hash != pkg.hash
}

// correct replaces what is known of a package.
func (s store) correct(dir, stamp, hash string) {
	s.record(dir, stamp, hash)
	s.hashes.Forget(fsys.Physical(dir) + stamp)
}

func (s store) record(dir, stamp, hash string) {
	if s.home != "" {
		_ = fsys.Replace(s.recordPath(dir), []byte(stamp+hash), 0o644)
	}
}

func (s store) recordPath(dir string) string {
	return filepath.Join(s.home, "hashes", digest(fsys.Physical(dir)))
}

func readHash(dir string) string {
	resolved, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return ""
	}
	hash, _ := dirhash.HashDir(resolved, "", dirhash.Hash1)
	return hash
}

// appearance digests the names, sizes and times of a package's files, with the time of change that
// only the system sets. It is "" if there is no program to run, which a package's hash does not show.
func appearance(dir string) string {
	var facts []string
	runnable := false
	err := eachFile(dir, func(name string, info fs.FileInfo) {
		facts = append(facts, fmt.Sprint(name, " ", info.Size(), info.ModTime().UnixNano(), " ", identity(filepath.Join(dir, name))))
		runnable = runnable || strings.HasPrefix(name, "terraform-provider-") && (info.Mode()&0o111 != 0 || runtime.GOOS == "windows")
	})
	if err != nil || !runnable {
		return ""
	}
	return digest(facts...)
}

// eachFile follows links to files.
func eachFile(dir string, visit func(name string, info fs.FileInfo)) error {
	return fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := os.Stat(filepath.Join(dir, name))
		if err == nil {
			visit(name, info)
		}
		return err
	})
}
