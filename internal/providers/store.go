package providers

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/memo"
)

const (
	layoutVersion = "v1"
	// besidePrefix starts the names of what lies beside a package. No engine takes those for a platform's.
	besidePrefix = ".terrace-"
)

// store is where packages are shared. Failing to write to it is never an error.
//
//	packages/DIGEST/HOST/NAMESPACE/TYPE/VERSION/PLATFORM  a package, by its hash, since two mirrors may differ
//	hashes/DIGEST                                         a package's hash, and how its files looked then
//	turns/DIGEST, needless/DIGEST                         see turn
type store struct {
	home  string // may be empty
	users string // the user's plugin cache, which if set holds the packages
	// closed is set if no package is to be put there, or taken from there.
	closed bool

	hashes *memo.Map[string, string] // by folder and appearance
	// mirrored has the large packages that the engine has linked from an unpacked mirror in this run, by
	// their names. They count as stored. It may be nil.
	mirrored *memo.Map[string, string]
}

// root returns the folder, in the engine's layout, for packages with this hash.
func (s store) root(hash string) string {
	if s.users != "" || s.home == "" || s.closed {
		return s.users
	}
	return filepath.Join(s.home, "packages", digest(hash))
}

// find returns the intact packages that p allows, for any platform: the engine's may not be ours.
func (s store) find(p pin) (found []stored) {
	if s.mirrored != nil {
		if dir, ok := s.mirrored.Peek(p.ownPlatform()); ok && slices.Contains(p.hashes, s.hash(dir)) {
			return []stored{{name: p.ownPlatform(), dir: dir, hash: s.hash(dir)}}
		}
	}
	for _, hash := range p.hashes {
		if s.root(hash) == "" {
			break
		}
		for _, pkg := range p.under(s.root(hash)) {
			if pkg.hash = s.hash(pkg.dir); pkg.hash == hash {
				found = append(found, pkg)
			}
		}
	}
	return found
}

func (s store) has(p pin) bool { return len(s.find(p)) > 0 }

// holds reports whether a link leads into the store.
func (s store) holds(link string) bool {
	target, _ := os.Readlink(link)
	return s.home != "" && fsys.Inside(s.home, target) || s.users != "" && fsys.Inside(s.users, target)
}

// adopt replaces a working copy's package by a link to the store. A package that p does not vouch
// for, or that the store cannot take, stays where it is.
func (s store) adopt(ctx context.Context, p pin, pkg stored) error {
	found := s.find(p)
	if i := slices.IndexFunc(found, func(twin stored) bool { return twin.name == pkg.name }); i >= 0 {
		return link(found[i].dir, pkg.dir)
	}
	if s.root("") == "" || appearance(pkg.dir) == "" {
		return nil
	}
	hash := pkg.hash
	if hash == "" {
		hash = readHash(pkg.dir)
	}
	if !slices.Contains(p.hashes, hash) {
		return nil
	}
	target := filepath.Join(s.root(hash), pkg.name)
	if !s.put(ctx, pkg.dir, target, hash) {
		return nil
	}
	return link(target, pkg.dir)
}

// put makes target an intact package, taking the files of dir if it is not. Others see all of the
// package or none.
func (s store) put(ctx context.Context, dir, target, hash string) bool {
	beside := func(name string) string { return filepath.Join(filepath.Dir(target), besidePrefix+name) }
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	file := lockPath(ctx, beside("lock"))
	if file == nil {
		return false
	}
	defer file.Close()
	if s.hash(target) == hash {
		return true
	}
	sweep := func() {
		_ = os.RemoveAll(beside("old"))
		_ = os.RemoveAll(beside("new"))
	}
	sweep()
	defer sweep()
	_ = os.Rename(target, beside("old"))
	move := func(from string) bool {
		s.correct(target, appearance(from), hash)
		return os.Rename(from, target) == nil
	}
	// A rename cannot cross file systems.
	return move(dir) || os.CopyFS(beside("new"), os.DirFS(dir)) == nil && move(beside("new"))
}
