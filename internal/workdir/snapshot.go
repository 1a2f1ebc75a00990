package workdir

import (
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/terrace-iac/terrace/internal/fsys"
)

// A Snapshot has the stamp of each entry of a working copy, by its path from the root.
type Snapshot map[string]string

// scan follows no link, and stays out of the folder named skip.
func (c *Copy) scan(skip string) Snapshot {
	found := Snapshot{}
	_ = filepath.WalkDir(c.root(), func(path string, entry fs.DirEntry, err error) error {
		name := fsys.Rel(c.root(), path)
		if err != nil || name == "." {
			return nil //nolint:nilerr // what cannot be read is not in the snapshot
		}
		if name == skip && entry.IsDir() {
			return filepath.SkipDir
		}
		if info, err := entry.Info(); err == nil {
			found[name] = stamp(info)
		}
		return nil
	})
	return found
}

// since returns the entries that are new or changed, each folder before what it holds.
func (now Snapshot) since(before Snapshot) (names []string) {
	for name, stamp := range now {
		if before[name] != stamp {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
