package source

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/terrace-iac/terrace/internal/cache"
	"github.com/terrace-iac/terrace/internal/fsys"
)

func TestPruneSparesWhatIsInUse(t *testing.T) {
	limit := time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
	type download struct {
		f         *Fetcher
		s         Source
		dir, hold string
	}
	for name, c := range map[string]struct {
		use   func(*testing.T, download)
		stays bool
	}{
		"not used":         {func(*testing.T, download) {}, false},
		"fetched":          {func(t *testing.T, d download) { wantModule(t, nextRun(d.f, false), d.s.Root, "one") }, true},
		"downloaded again": {func(t *testing.T, d download) { wantModule(t, nextRun(d.f, true), d.s.Root, "one") }, true},
		"read offline":     {func(_ *testing.T, d download) { nextRun(d.f, false).Cached(d.s) }, true},
		"held":             {func(t *testing.T, d download) { must(t, Hold(d.s, d.dir, d.hold)) }, true},
		"held no longer": {func(t *testing.T, d download) {
			must(t, Hold(d.s, d.dir, d.hold))
			must(t, os.Remove(d.hold))
		}, false},
		"read through a hold": {func(t *testing.T, d download) {
			must(t, Hold(d.s, d.dir, d.hold))
			nextRun(d.f, false).Held(d.s, d.hold)
			must(t, os.Remove(d.hold))
		}, true},
		"locked": {func(t *testing.T, d download) {
			unlock, err := entry{filepath.Dir(d.dir)}.lock(t.Context(), func() {})
			must(t, err)
			t.Cleanup(unlock)
		}, true},
	} {
		t.Run(name, func(t *testing.T) {
			f, archive := newFetcher(t), saved(t, "module.zip", moduleZip(t, "one"))
			dir := wantModule(t, f, archive, "one")
			must(t, os.Chtimes(dir, time.Time{}, limit.Add(-time.Hour)))
			c.use(t, download{f, mustParse(t, archive), dir, filepath.Join(t.TempDir(), "hold")})
			_, err := cache.Cache{Entries: Entries(f.CacheDir)}.Prune(t.Context(), cache.Pruning{Before: limit})
			if must(t, err); fsys.Exists(dir) != c.stays {
				t.Errorf("it stays: %t, want %t", !c.stays, c.stays)
			}
			wantModule(t, nextRun(f, false), archive, "one")
		})
	}
}
