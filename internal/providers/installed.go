package providers

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/terrace-iac/terrace/internal/fsys"
)

// largeSize is where a package's hash and schema start to cost more than the rest of a small plan.
const largeSize = 64 << 20

// Package is a provider in a working copy, which its lock file vouches for.
type Package struct {
	Address, Version, Hash string
	Program                string
	Large                  bool
}

// Size picks packages.
type Size int

// The sizes.
const (
	AnySize Size = iota
	OnlyLarge
)

// Installed returns the packages that the engine would start in r.Dir, and would find to match the
// lock file. It leaves out all others, so that the engine says what is wrong with them. A package is
// read only if it has changed since it was last hashed.
func (c *Cache) Installed(r Request, size Size) []Package {
	w := newWorkingCopy(r)
	lock, err := readLock(w.lockPath)
	if err != nil || len(lock.pins) == 0 || readSettings(r).overrides {
		return nil
	}
	return w.installed(lock, store{home: c.home(), hashes: &c.hashes}, size)
}

// Use keeps the packages that the working copy in r.Dir links to from being pruned. It reports whether
// they are all still there.
func (c *Cache) Use(r Request) (intact bool) {
	s := store{home: c.home()}
	intact = true
	for _, pkg := range packagesIn(newWorkingCopy(r).packages) {
		if s.holds(pkg.dir) {
			s.markUsed(pkg.dir)
			intact = intact && fsys.Exists(pkg.dir)
		}
	}
	return intact
}

func (w workingCopy) installed(lock lockFile, s store, size Size) (found []Package) {
	for _, p := range lock.pins {
		dir := filepath.Join(w.packages, p.ownPlatform())
		pkg := Package{Address: p.address, Version: p.version, Program: programIn(dir, path.Base(p.address)), Large: isLarge(dir)}
		if pkg.Program == "" || (size == OnlyLarge && !pkg.Large) {
			continue
		}
		if pkg.Hash = s.hash(dir); slices.Contains(p.hashes, pkg.Hash) {
			found = append(found, pkg)
		}
	}
	return found
}

// ownPlatform returns the name of p's package for this machine.
func (p pin) ownPlatform() string {
	return filepath.Join(p.address, p.version, runtime.GOOS+"_"+runtime.GOARCH)
}

// programIn chooses as the engines do: the first file with the provider's name, up to a dot or a low line.
func programIn(dir, name string) string {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		rest, named := strings.CutPrefix(entry.Name(), "terraform-provider-"+name)
		if named && !entry.IsDir() && (rest == "" || rest[0] == '_' || rest[0] == '.') {
			return filepath.Join(dir, entry.Name())
		}
	}
	return ""
}

func isLarge(dir string) bool {
	var size int64
	_ = eachFile(dir, func(_ string, info fs.FileInfo) { size += info.Size() })
	return size >= largeSize
}
