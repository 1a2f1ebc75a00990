package providers

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"github.com/terrace-iac/terrace/internal/cache"
)

var digestName = regexp.MustCompile(`^[0-9a-f]{32}$`)

// Entries lists what the store in dir holds, and nothing else that lies there. It leaves out the
// turns: they are empty, and a lock that is removed no longer keeps anyone waiting.
func Entries(dir string) (entries []cache.Entry) {
	for _, root := range cache.Folders(dir, layoutVersion+"/packages", digestName) {
		e := cache.Entry{Path: root}
		// A folder with no lock of store.put's was not filled by terrace.
		locks, _ := fs.Glob(os.DirFS(root), "*/*/*/*/"+besidePrefix+"lock")
		for _, name := range locks {
			lock := filepath.Join(root, name)
			e.Locks, e.Parts = append(e.Locks, lock), append(e.Parts, filepath.Dir(lock))
		}
		if len(locks) > 0 {
			entries = append(entries, e)
		}
	}
	for _, records := range []string{"hashes", "needless"} {
		for _, path := range cache.Files(dir, layoutVersion+"/"+records, digestName) {
			entries = append(entries, cache.Entry{Path: path, Incidental: true})
		}
	}
	for _, folder := range []string{"packages", "hashes", "needless"} {
		entries = append(entries, cache.Leftovers(dir, layoutVersion+"/"+folder)...)
	}
	return entries
}
