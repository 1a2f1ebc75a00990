package cache

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// Folders returns the folders with matching names in the folder below dir, which has slashes. There
// are none if dir is "", or if the way down from it leads through a link.
func Folders(dir, below string, names *regexp.Regexp) []string {
	return list(dir, below, func(found fs.DirEntry) bool { return found.IsDir() && names.MatchString(found.Name()) })
}

// Files is like Folders, for regular files.
func Files(dir, below string, names *regexp.Regexp) []string {
	return list(dir, below, func(found fs.DirEntry) bool {
		return found.Type().IsRegular() && names.MatchString(found.Name()) && !leftoverName.MatchString(found.Name())
	})
}

// Leftovers returns what a prune that was killed has left in the folder below dir.
func Leftovers(dir, below string) (entries []Entry) {
	for _, path := range list(dir, below, func(found fs.DirEntry) bool { return leftoverName.MatchString(found.Name()) }) {
		entries = append(entries, Entry{Path: path, Incidental: true})
	}
	return entries
}

func list(dir, below string, wanted func(fs.DirEntry) bool) (paths []string) {
	if dir == "" {
		return nil
	}
	for name := range strings.SplitSeq(below, "/") {
		dir = filepath.Join(dir, name)
		if info, err := os.Lstat(dir); err != nil || !info.IsDir() {
			return nil
		}
	}
	all, _ := os.ReadDir(dir)
	for _, found := range all {
		if wanted(found) {
			paths = append(paths, filepath.Join(dir, found.Name()))
		}
	}
	return paths
}

var anyName = regexp.MustCompile(``)

// Flat returns the entries of a cache in which each file of the folder below dir is one.
func Flat(dir, below string) []Entry {
	entries := Leftovers(dir, below)
	for _, path := range Files(dir, below, anyName) {
		// A hidden file is one that is being written, or whose writer was killed.
		entries = append(entries, Entry{Path: path, Incidental: strings.HasPrefix(filepath.Base(path), ".")})
	}
	return entries
}
