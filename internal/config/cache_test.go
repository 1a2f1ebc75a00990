package config

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/terrace-iac/terrace/internal/testkit"
)

func TestWhatIsLearnedLastsAsLongAsItsCache(t *testing.T) {
	const old, fresh, either = "old", "new", ""
	for _, c := range []struct{ expression, sameCache, newCache string }{
		{`run_cmd("cat", "../text")`, old, fresh},
		{`run_cmd("--terragrunt-quiet", "cat", "../text")`, old, fresh},
		{`run_cmd("--terragrunt-global-cache", "cat", "../text")`, old, old},
		{`run_cmd("--terragrunt-no-cache", "cat", "../text")`, fresh, fresh},
		{`file("../text")`, either, fresh},
		{`fileexists("../made.hcl") ? "new" : "old"`, either, fresh},
		{`read_terragrunt_config("../edited.hcl").locals.v`, old, fresh},
		{`read_terragrunt_config("../reads.hcl").locals.v`, either, fresh},
		{`read_terragrunt_config("../runs.hcl").locals.v`, old, fresh},
		{`read_terragrunt_config("../made.hcl", { locals = { v = "old" } }).locals.v`, old, fresh},
		{`read_terragrunt_config("../folder", { locals = { v = "old" } }).locals.v`, old, fresh},
		{`find_in_parent_folders("made.hcl", "") == "" ? "old" : "new"`, either, fresh},
	} {
		dir := testkit.Tree(t, `
-- text --
old
-- edited.hcl --
locals { v = "old" }
-- reads.hcl --
locals { v = file("text") }
-- runs.hcl --
locals { v = run_cmd("cat", "text") }
-- folder/.keep --
-- a/terragrunt.hcl --
locals { v = trimspace(`+c.expression+`) }
inputs = { v = local.v }
`)
		l := newLoader(dir)
		check := func(when string, cache *Cache, want string) {
			got, err := resolve(l, "a", Options{Cache: cache})
			if err != nil {
				t.Errorf("%s, %s: %v", c.expression, when, err)
			} else if want != either && inputsOf(got) != `{"v":"`+want+`"}` {
				t.Errorf("%s, %s: got %s, want %s", c.expression, when, inputsOf(got), want)
			}
		}
		check("at first", nil, old)
		testkit.Write(t, filepath.Join(dir, "text"), fresh)
		for name := range strings.FieldsSeq("edited.hcl made.hcl folder/terragrunt.hcl") {
			testkit.Write(t, filepath.Join(dir, name), `locals { v = "new" }`)
		}
		check("with a new cache", &Cache{}, c.newCache)
		check("with the first cache", nil, c.sameCache)
	}
}

func TestANewCacheParsesOnlyWhatHasChanged(t *testing.T) {
	dir := testkit.Tree(t, "-- root.hcl --\ninputs = { v = 1 }\n-- a/terragrunt.hcl --\ninclude { path = \"../root.hcl\" }\n")
	l := newLoader(dir)
	if _, err := resolve(l, "a", Options{Cache: &Cache{}}); err != nil || l.Parses() != 2 {
		t.Fatalf("%d files parsed: %v", l.Parses(), err)
	}
	testkit.Write(t, filepath.Join(dir, "root.hcl"), "inputs = { v = 2 }\n")
	c, err := resolve(l, "a", Options{Cache: &Cache{}})
	if err != nil {
		t.Fatal(err)
	}
	if inputsOf(c) != `{"v":2}` || l.Parses() != 3 {
		t.Errorf("got %s, with %d files parsed", inputsOf(c), l.Parses())
	}
}
