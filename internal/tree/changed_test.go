package tree_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/testkit"
)

// These are the ways to reach a stack that the generated trees lack.
func TestWhatAChangeReaches(t *testing.T) {
	archive := "-- env.hcl --\n-- probe/env.hcl --\n-- v1/m/main.tf --\n-- v2/m/main.tf --\n-- far.tfvars --\n-- bin/hook.sh --\n-- backend.hcl --\n-- list/a.json --\n" +
		stackFile("outer") + stackFile("outer/inner") + stackFile("gone") + stackFile("orphaned", "gone") +
		stackFile("probe/a") + "locals { e = find_in_parent_folders(\"env.hcl\") }\n" +
		stackFile("exists") + "inputs = { e = fileexists(\"../flag\") }\n" +
		stackFile("lister") + "inputs = { e = fileset(\"../list\", \"*.json\") }\n" +
		stackFile("linked") + "terraform { source = \"../current/m\" }\n" +
		stackFile("remote") + "terraform { source = \"git::https://example.invalid/m.git?ref=v1\" }\n" +
		stackFile("top") + "inputs = { top = get_repo_root() }\n" +
		stackFile("hooked") + "terraform {\nbefore_hook \"h\" {\ncommands = [\"plan\"]\nexecute = [\"sh\", \"-c\", \"${get_repo_root()}/bin/hook.sh now\"]\n}\n" +
		"extra_arguments \"b\" {\ncommands = [\"init\"]\narguments = [\"-backend-config=../backend.hcl\"]\n}\n}\n" +
		stackFile("indirect") + "inputs = read_terragrunt_config(\"../deps.hcl\").inputs\n" +
		"-- deps.hcl --\ndependency \"o\" { config_path = \"outer\" }\ninputs = { a = dependency.o.outputs.a }\n"
	dir := testkit.Tree(t, archive)
	link(t, dir, "current", "middle")
	link(t, dir, "middle", "v1")
	link(t, dir, "remote/a.auto.tfvars", "../far.tfvars")
	commit(t, dir)
	write := func(name string) func() { return func() { testkit.Write(t, filepath.Join(dir, name), "# new\n") } }
	remove := func(name string) func() { return func() { must(t, os.RemoveAll(filepath.Join(dir, name))) } }
	for what, c := range map[string]struct {
		change func()
		want   string
	}{
		"nothing":                    {func() {}, ""},
		"a file of no stack":         {write("README.md"), ""},
		"a state":                    {write("outer/terraform.tfstate"), ""},
		"a working copy":             {write("outer/.terragrunt-cache/x"), ""},
		"a nested stack":             {write("outer/inner/main.tf"), "outer/inner"},
		"an upstream of a read file": {write("outer/main.tf"), "indirect outer"},
		"a nearer parent goes":       {remove("probe/env.hcl"), "probe/a"},
		"a file that is tested for":  {write("flag"), "exists"},
		"one of a set goes":          {remove("list/a.json"), "lister"},
		"one outside the set":        {write("list/a.txt"), ""},
		"an upstream goes":           {remove("gone"), "orphaned"},
		"a link on the way":          {func() { link(t, dir, "middle", "v2") }, "linked"},
		"behind the links":           {write("v1/m/main.tf"), "linked"},
		"beside the links":           {write("v2/m/main.tf"), ""},
		"a link in a remote's stack": {write("far.tfvars"), "remote"},
		"a hook's script":            {write("bin/hook.sh"), "hooked"},
		"backend settings":           {write("backend.hcl"), "hooked"},
	} {
		c.change()
		expect(t, what, selected(t, dir, api.Selection{Changed: "main"}), c.want)
		testkit.Run(t, dir, "git", "checkout", "-q", ".")
		testkit.Run(t, dir, "git", "clean", "-qfd")
	}
}

func TestChangesCountFromTheMergeBase(t *testing.T) {
	dir := testkit.Tree(t, stackFile("live/a")+stackFile("live/b", "live/a")+stackFile("live/c")+stackFile("live/d"))
	commit(t, dir)
	testkit.Run(t, dir, "git", "branch", "topic")
	testkit.Write(t, filepath.Join(dir, "live/c/main.tf"), "")
	commit(t, dir)
	testkit.Run(t, dir, "git", "checkout", "-q", "topic")
	testkit.Write(t, filepath.Join(dir, "live/a/main.tf"), "")
	commit(t, dir)
	testkit.Write(t, filepath.Join(dir, "live/d/main.tf"), "")

	// The working folder is below the top, and reached by a link.
	outside := testkit.Tree(t, "")
	link(t, outside, "checkout", dir)
	live := filepath.Join(outside, "checkout", "live")
	expect(t, "--changed", selected(t, live, api.Selection{Changed: "main"}), "a b d")
	expect(t, "through an upstream that is not chosen", selected(t, live, api.Selection{Changed: "main", Filters: []string{"b"}}), "b")
	for filter, want := range map[string]string{
		"[main...HEAD]":   "a",
		"...[main]":       "a b",
		"![main]":         "b c d",
		"[HEAD]":          "",
		"[main...HEAD~1]": "error: must end at HEAD",
		"[mian]":          `error: Did you mean "main"?`,
	} {
		expect(t, filter, selected(t, live, api.Selection{Filters: []string{filter}}), want)
	}
}

func TestAStackThatDoesNotLoadIsSelected(t *testing.T) {
	dir := testkit.Tree(t, stackFile("a")+"locals { x = file(\"../data\") }\n"+stackFile("b")+"-- data --\n")
	commit(t, dir)
	must(t, os.Remove(filepath.Join(dir, "data")))
	chosen, err := open(t, dir).Select(t.Context(), api.Selection{Changed: "HEAD"})
	if must(t, err); names(chosen) != "a" || !strings.Contains(chosen[0].Why, "does not load") {
		t.Errorf("got %s", names(chosen))
	}
}

func TestAChangeReachesAGeneratedStackThroughTheFilesThatItsBlueprintLists(t *testing.T) {
	dir := testkit.Tree(t, `
-- .gitignore --
.terragrunt-stack
-- zones/north.json --
-- live/.terragrunt-stack/app/terragrunt.hcl --
-- live/terragrunt.stack.hcl --
unit "app" {
  source = "git::https://example.invalid/app.git?ref=v1"
  path   = "app"
  values = { zones = fileset("../zones", "*.json") }
}`)
	commit(t, dir)
	testkit.Write(t, filepath.Join(dir, "zones/notes.txt"), "")
	expect(t, "a file outside the set", selected(t, dir, api.Selection{Changed: "main"}), "")
	testkit.Write(t, filepath.Join(dir, "zones/south.json"), "")
	expect(t, "a new one in it", selected(t, dir, api.Selection{Changed: "main"}), "live/.terragrunt-stack/app")
}
