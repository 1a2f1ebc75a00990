package providers

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/terrace-iac/terrace/internal/cache"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/testkit"
)

func TestPruneTakesOnlyTheStoresOwn(t *testing.T) {
	eachWorld(t, func(w *world) {
		w.publish("a", "1.0.0")
		r := w.stack("", "a")
		lock := w.plain(w.stack("", "a"))
		w.initAll(1, lock, r)
		others := []string{"notes", "v1/notes", "v1/hashes/notes", "v1/packages/notes/file", "v1/packages/" + digest() + "/file", "example.com/acme/a/1.0.0/" + platform + "/file"}
		for _, name := range others {
			testkit.Write(w.t, filepath.Join(w.cache.Dir, name), "the user's")
		}
		prune := func() cache.Pruned {
			pruned, err := cache.Cache{Entries: Entries(w.cache.Dir)}.Prune(w.t.Context(), cache.Pruning{Before: time.Now().Add(time.Hour)})
			w.must(err)
			return pruned
		}

		writer := lockPath(w.t.Context(), filepath.Join(w.copies()[0], "..", "..", ".terrace-lock"))
		if got := prune(); got.Held.Entries != 1 || got.Removed.Entries != 0 {
			w.t.Errorf("beside a writer: %+v", got)
		}
		w.must(writer.Close())
		if got := prune(); got.Removed.Entries != 1 || got.Kept != (cache.Amount{}) {
			w.t.Errorf("alone: %+v", got)
		}
		w.wantCopies(0, "store")
		for _, name := range others {
			if !fsys.Exists(filepath.Join(w.cache.Dir, name)) {
				w.t.Errorf("%s is gone", name)
			}
		}

		w.newRun()
		w.initAll(1, lock, r)
		w.wantUsable(r)
	})
}
