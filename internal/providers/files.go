package providers

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// stored is an unpacked package, or a link to one.
type stored struct {
	name string // HOST/NAMESPACE/TYPE/VERSION/PLATFORM
	dir  string
	hash string // "" until it is known
}

// packagesIn lists a folder of the engine's layout.
func packagesIn(root string) []stored { return packagesAt(root, "", 5) }

func packagesAt(root, name string, depth int) (found []stored) {
	if depth == 0 {
		return []stored{{name: name, dir: filepath.Join(root, name)}}
	}
	entries, _ := os.ReadDir(filepath.Join(root, name))
	for _, entry := range entries {
		if !entry.Type().IsRegular() && !strings.HasPrefix(entry.Name(), ".") {
			found = append(found, packagesAt(root, filepath.Join(name, entry.Name()), depth-1)...)
		}
	}
	return found
}

// link makes path lead to the folder target. Where links are not allowed, it makes a copy.
func link(target, path string) error {
	if !isLink(path) && sameFile(target, path) {
		return nil // the user has made the working copy's packages and their cache one folder
	}
	if err := os.RemoveAll(path); err != nil {
		return err
	}
	if symlink(target, path) == nil {
		return nil
	}
	return os.CopyFS(path, os.DirFS(target))
}

func symlink(target, path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.Symlink(target, path)
}

func isLink(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode()&fs.ModeSymlink != 0
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

func digest(facts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", facts))
	return fmt.Sprintf("%x", sum[:16])
}
