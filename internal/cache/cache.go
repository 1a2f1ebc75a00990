// Package cache measures and prunes what terrace keeps on disk between runs.
//
// The package that owns a layout lists its entries, and nothing else is ever removed. An entry was
// last used at its time of change: that is its mark (fsys.MarkUsed), or with none the time at which
// it was stored.
package cache

import (
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// Kind says what a cache holds.
type Kind string

// The caches.
const (
	Providers Kind = "providers"
	Schemas   Kind = "schemas"
	Sources   Kind = "sources"
)

// UserDir returns the usual folder of a cache that all trees share, or "" if the user has no cache folder.
func UserDir(kind Kind) string {
	home, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(home, "terrace", string(kind))
}

// Cache is a folder, and the entries that were found in it.
type Cache struct {
	Kind    Kind
	Dir     string // may be empty, or not exist
	Entries []Entry
}

// Entry is a file or a folder that is removed as a whole.
type Entry struct {
	Path string
	// Parts are folders within it whose change is a use too.
	Parts []string
	// Locks are the files that a run locks while it writes the entry.
	Locks []string
	// Held is set if it must stay, however old it is.
	Held bool
	// Incidental is set for records and leftovers, which add to a size but not to a count.
	Incidental bool
}

// Amount is a number of entries, and the size of their files.
type Amount struct {
	Entries int   `json:"entries"`
	Bytes   int64 `json:"bytes"`
}

// Plus returns the sum of two amounts.
func (a Amount) Plus(b Amount) Amount { return Amount{a.Entries + b.Entries, a.Bytes + b.Bytes} }

// Amount measures the whole cache.
func (c Cache) Amount() (total Amount) {
	for _, e := range c.Entries {
		total = total.Plus(e.amount())
	}
	return total
}

// amount follows no link, and leaves out what cannot be read.
func (e Entry) amount() (a Amount) {
	if !e.Incidental {
		a.Entries = 1
	}
	_ = filepath.WalkDir(e.Path, func(_ string, found fs.DirEntry, err error) error {
		if err == nil && found.Type().IsRegular() {
			if info, err := found.Info(); err == nil {
				a.Bytes += info.Size()
			}
		}
		return nil
	})
	return a
}

func (e Entry) usedSince(t time.Time) bool {
	for _, path := range append([]string{e.Path}, e.Parts...) {
		if info, err := os.Lstat(path); err == nil && !info.ModTime().Before(t) {
			return true
		}
	}
	return false
}
