package source

import (
	"path/filepath"
	"regexp"

	"github.com/terrace-iac/terrace/internal/cache"
)

var scratchName = regexp.MustCompile(`^scratch$`)

// Entries lists the downloads in a Fetcher's CacheDir. One that a working copy holds is to stay, since
// its branch or tag may have moved. So is each source's own folder, with the lock that a run may wait for.
func Entries(dir string) (entries []cache.Entry) {
	for _, folder := range cache.Folders(dir, cacheVersion, contentName) {
		below, locks := cacheVersion+"/"+filepath.Base(folder), []string{filepath.Join(folder, "lock")}
		held := entry{folder}.held()
		for _, content := range cache.Folders(dir, below, contentName) {
			entries = append(entries, cache.Entry{Path: content, Locks: locks, Held: held[content]})
		}
		for _, scratch := range cache.Folders(dir, below, scratchName) {
			entries = append(entries, cache.Entry{Path: scratch, Locks: locks, Incidental: true})
		}
		entries = append(entries, cache.Leftovers(dir, below)...)
	}
	return entries
}
