package cache

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/testkit"
)

var limit = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func names(t *testing.T, dir string) string {
	t.Helper()
	found, err := os.ReadDir(dir)
	must(t, err)
	return strings.Join(lists.Map(found, os.DirEntry.Name), " ")
}

// oldEntry has five bytes, a lock, and a link to a folder beside it.
func oldEntry(t *testing.T) (dir string, e Entry) {
	dir = testkit.Tree(t, "-- entry/part/file --\nfour\n-- entry/part/lock --\n-- other/file --\nthe user's\n")
	e = Entry{Path: filepath.Join(dir, "entry"), Parts: []string{filepath.Join(dir, "entry/part")}, Locks: []string{filepath.Join(dir, "entry/part/lock")}}
	must(t, os.Symlink(filepath.Join(dir, "other"), filepath.Join(e.Path, "link")))
	for _, path := range []string{e.Path, e.Parts[0]} {
		must(t, os.Chtimes(path, time.Time{}, limit.Add(-time.Hour)))
	}
	return dir, e
}

func TestPrune(t *testing.T) {
	one := Amount{1, 5}
	lock := func(t *testing.T, e *Entry) {
		file := flock.New(e.Locks[0])
		must(t, file.Lock())
		t.Cleanup(func() { _ = file.Close() })
	}
	for name, c := range map[string]struct {
		change func(*testing.T, *Entry)
		want   Pruned
	}{
		"old":          {func(*testing.T, *Entry) {}, Pruned{Removed: one}},
		"marked":       {func(_ *testing.T, e *Entry) { fsys.MarkUsed(e.Path) }, Pruned{Kept: one}},
		"added to":     {func(t *testing.T, e *Entry) { testkit.Write(t, filepath.Join(e.Parts[0], "new"), "") }, Pruned{Kept: one}},
		"held":         {func(_ *testing.T, e *Entry) { e.Held = true }, Pruned{Kept: one, Held: one}},
		"locked":       {lock, Pruned{Kept: one, Held: one}},
		"with no lock": {func(_ *testing.T, e *Entry) { e.Locks[0] += "-missing" }, Pruned{Removed: one}},
		"incidental":   {func(_ *testing.T, e *Entry) { e.Incidental = true }, Pruned{Removed: Amount{0, 5}}},
	} {
		t.Run(name, func(t *testing.T) {
			dir, e := oldEntry(t)
			c.change(t, &e)
			for _, dryRun := range []bool{true, false} {
				got, err := Cache{Entries: []Entry{e}}.Prune(t.Context(), Pruning{Before: limit, DryRun: dryRun})
				if err != nil || got != c.want {
					t.Errorf("dry run %t: got %+v, %v; want %+v", dryRun, got, err, c.want)
				}
				want := "entry other"
				if !dryRun && c.want.Removed != (Amount{}) {
					want = "other"
				}
				if got := names(t, dir); got != want || names(t, filepath.Join(dir, "other")) != "file" {
					t.Errorf("dry run %t: left %q, want %q with its file", dryRun, got, want)
				}
			}
		})
	}
}

func TestPruneGoesOnAfterAFailure(t *testing.T) {
	dir, bad := oldEntry(t)
	bad.Locks = []string{dir} // a folder cannot be opened for writing
	_, good := oldEntry(t)
	gone := Entry{Path: filepath.Join(dir, "gone")}
	got, err := Cache{Entries: []Entry{bad, gone, good}}.Prune(t.Context(), Pruning{Before: limit})
	if want := (Pruned{Removed: Amount{1, 5}, Kept: Amount{1, 5}}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if err == nil || !strings.HasPrefix(err.Error(), "cannot remove "+bad.Path) || strings.Contains(err.Error(), "\n") {
		t.Errorf("got %v, want one error for %s", err, bad.Path)
	}
}

func TestPruneEndsWithItsContext(t *testing.T) {
	_, e := oldEntry(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := (Cache{Entries: []Entry{e}}).Prune(ctx, Pruning{Before: limit}); !errors.Is(err, context.Canceled) || !fsys.Exists(e.Path) {
		t.Errorf("got %v, and the entry is there: %t", err, fsys.Exists(e.Path))
	}
}

func TestWhatAKilledPruneLeftIsListed(t *testing.T) {
	dir, e := oldEntry(t)
	_, aside, err := Pruning{Before: limit}.setAside(e)
	must(t, err)
	if got := Leftovers(filepath.Dir(dir), filepath.Base(dir)); len(got) != 1 || got[0].Path != aside || fsys.Exists(e.Path) {
		t.Errorf("got %+v, want %s", got, aside)
	}
}

func TestListsFollowNoLink(t *testing.T) {
	dir := testkit.Tree(t, "-- v1/a --\n1\n-- v1/.a.123 --\n2\n-- v1/folder/b --\n-- unsaved.tfstate --\n")
	for link, target := range map[string]string{"v1/file-link": "a", "v1/folder-link": "folder", "v2": "v1"} {
		must(t, os.Symlink(target, filepath.Join(dir, link)))
	}
	t.Chdir(dir)
	all := regexp.MustCompile(``)
	for name, c := range map[string]struct{ got, want []string }{
		"files":          {Files(dir, "v1", all), []string{".a.123", "a"}},
		"folders":        {Folders(dir, "v1", all), []string{"folder"}},
		"through a link": {Files(dir, "v2/folder", all), nil},
		"missing":        {Files(dir, "v3", all), nil},
		"no cache":       {Files("", "v1", all), nil},
	} {
		if got := lists.Map(c.got, filepath.Base); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
	if got, want := (Cache{Entries: Flat(dir, "v1")}).Amount(), (Amount{1, 4}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
