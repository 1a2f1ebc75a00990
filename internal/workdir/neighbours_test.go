package workdir

import (
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/module"
	"github.com/terrace-iac/terrace/internal/testkit"
)

const estate = `
-- .settings --
hidden
-- data/deep/a.txt --
data
-- live/notes.txt --
notes
-- live/one/terragrunt.hcl --
-- live/one/main.tf --
-- live/two/terragrunt.hcl --
-- live/two/main.tf --
-- live/two/own.txt --
two
`

func hold(t *testing.T, spec Spec) *Copy {
	t.Helper()
	c, err := spec.Open(t.Context(), nil, func(string) {})
	must(t, err)
	t.Cleanup(c.Close)
	update, err := c.Compare(&module.Parser{}, false)
	must(t, err)
	must(t, c.Sync(update))
	return c
}

func TestOnlyNamedLinksOutlastARun(t *testing.T) {
	dir := testkit.Tree(t, estate)
	c := syncCopy(t, t, Spec{StackDir: filepath.Join(dir, "live/one"), Tree: &Tree{Root: dir}, InputPaths: []string{"../notes.txt"}})
	if got := entriesIn(c.root()); len(got) != 3 || got["live/notes.txt"] == "" {
		t.Errorf("%v", got)
	}
}

func TestPathsLeadToTheCheckout(t *testing.T) {
	for _, c := range []struct {
		code   string
		inputs []string
		path   string
	}{
		{path: "../../data/deep/a.txt"},
		{path: "../../.settings"},
		{path: "../notes.txt"},
		{path: "../two/own.txt", code: `locals { top = "${path.module}/../.." }`},
		{path: "../two/own.txt", inputs: []string{"../two/own.txt"}},
	} {
		dir := testkit.Tree(t, estate)
		stack := filepath.Join(dir, "live/one")
		testkit.Write(t, filepath.Join(stack, "main.tf"), c.code)
		held := hold(t, Spec{StackDir: stack, Tree: &Tree{Root: dir}, InputPaths: c.inputs})
		if got := fsys.Physical(filepath.Join(held.Dir(), c.path)); got != fsys.Physical(filepath.Join(stack, c.path)) {
			t.Errorf("%+v leads to %s", c, got)
		}
	}
}

func TestNoWorkingCopyLeadsToAnother(t *testing.T) {
	dir := testkit.Tree(t, estate)
	for _, name := range []string{"live/one", "live/two", "live/one"} {
		held := syncCopy(t, t, Spec{StackDir: filepath.Join(dir, name), Tree: &Tree{Root: dir}, InputPaths: []string{"../.."}})
		for _, other := range []string{"../one", "../two"} {
			if fsys.Exists(filepath.Join(held.Dir(), other, CacheDir)) {
				t.Errorf("%s leads to the cache of %s", name, other)
			}
		}
	}
}

func TestWritesOutOfTheStackReachTheCheckout(t *testing.T) {
	dir := testkit.Tree(t, estate)
	want := filesIn(dir)
	c := hold(t, Spec{StackDir: filepath.Join(dir, "live/one"), Tree: &Tree{Root: dir}})
	at := func(name string) string { return filepath.Join(c.Dir(), name) }
	settle := func(step string) {
		t.Helper()
		must(t, c.Settle())
		if got := filesIn(dir); !maps.Equal(got, want) {
			t.Fatalf("after %s the checkout has %v, want %v", step, got, want)
		}
	}

	for name, path := range map[string]string{"new/deep/a": "../../new/deep/a", "live/b": "../b", "data/c": "../../data/c", "live/two/d": "../two/d"} {
		testkit.Write(t, at(path), name)
		want[name] = name
	}
	testkit.Write(t, at("inside"), "")
	settle("writes")

	must(t, os.Remove(at("../b")))
	testkit.Write(t, at("../b"), "again")
	want["live/b"] = "again"
	settle("a replacement")

	for _, path := range []string{"../b", "../../new/deep/a", "../notes.txt", "../../data"} {
		must(t, os.Remove(at(path)))
	}
	delete(want, "live/b")
	delete(want, "new/deep/a")
	settle("deletions")

	testkit.Write(t, filepath.Join(dir, "late"), "late")
	want["late"] = "late"
	settle("a write to the checkout")
	if !fsys.Exists(at("../../late")) || !fsys.Exists(at("../notes.txt")) {
		t.Error("a file of the checkout is out of reach")
	}

	must(t, os.RemoveAll(c.Base()))
	settle("a wipe of the cache")
}
