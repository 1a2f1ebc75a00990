package workdir

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/terrace-iac/terrace/internal/testkit"
)

func TestWhatAPlanWroteIsTakenAlong(t *testing.T) {
	dir := testkit.Tree(t, "-- source/fn/main.tf --\n-- source/fn/old.zip --\n-- source/fn/kept.txt --\n-- one/a --\n-- two/a --\n")
	open := func(stack string) *Copy {
		return syncCopy(t, t, Spec{StackDir: filepath.Join(dir, stack), Root: filepath.Join(dir, "source"), Subdir: "fn"})
	}
	c := open("one")
	write := func(names ...string) {
		for _, name := range names {
			testkit.Write(t, filepath.Join(c.Dir(), name), "made "+name)
		}
	}
	write("named.zip", "unrelated")
	before := c.Snapshot()
	write("old.zip", "../build/new.zip", ".terraform/modules/m/m.zip", ".terraform/providers/p", ".terraform/terraform.tfstate", LockFile)
	want := []string{"../build/new.zip", ".terraform/modules/m/m.zip", "named.zip", "old.zip"}
	var files []File
	for _, named := range [][]string{{"./named.zip", "kept.txt"}, nil} { // the second plan writes nothing
		var err error
		files, err = c.Written(before, named, nil)
		must(t, err)
		before = c.Snapshot()
	}
	other := open("two")
	must(t, other.Restore(files))
	var got []string
	for _, file := range files {
		if data, _ := os.ReadFile(filepath.Join(other.Dir(), file.Path)); string(data) == "made "+file.Path {
			got = append(got, file.Path)
		}
	}
	if !slices.Equal(got, want) || len(files) != len(want) {
		t.Errorf("restored %q of %d", got, len(files))
	}

	must(t, os.Symlink(filepath.Join(dir, "source"), filepath.Join(other.Dir(), "link")))
	sources := filesIn(filepath.Join(dir, "source"))
	for _, path := range []string{"../../../../../source/x", "link/x"} {
		if other.Restore([]File{{Path: path, Mode: 0o644}}) == nil || !maps.Equal(sources, filesIn(filepath.Join(dir, "source"))) {
			t.Errorf("%s was written outside the working copy", path)
		}
	}
}
