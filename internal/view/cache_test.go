package view

import (
	"strings"
	"testing"

	"github.com/terrace-iac/terrace/internal/cache"
)

func TestByteSize(t *testing.T) {
	for bytes, want := range map[int64]string{
		0: "0 B", 999: "999 B", 1000: "1.0 kB", 999_949: "999.9 kB", 999_950: "1.0 MB", 1_250_000_001: "1.3 GB", 2e15: "2000.0 TB",
	} {
		wantText(t, byteSize(bytes), want)
	}
}

func TestPrunedAddsUp(t *testing.T) {
	old := cache.Amount{Entries: 1, Bytes: 2000}
	var out strings.Builder
	err := (&Screen{Stdout: &out}).Pruned([]cache.Pruned{
		{Kind: cache.Providers, Removed: cache.Amount{Entries: 2, Bytes: 3_000_000}},
		{Kind: cache.Sources, Dir: "/live", Removed: cache.Amount{Entries: 1, Bytes: 500_000}, Kept: old, Held: old},
	}, false, false)
	if err != nil {
		t.Fatal(err)
	}
	wantText(t, out.String(), `CACHE      REMOVED       KEPT        FOLDER
providers  2 (3.0 MB)    0 (0 B)     (none)
sources    1 (500.0 kB)  1 (2.0 kB)  /live

Old, but held by a working copy or a run: 1 (2.0 kB).
Freed 3.5 MB.
`)
}
