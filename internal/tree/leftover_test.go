package tree_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/testkit"
)

func TestAStackThatNoBlockDescribesIsLeftOut(t *testing.T) {
	const beside = "no_dot_terragrunt_stack = true"
	block := func(kind, path, more string) string {
		return fmt.Sprintf("%s %q {\nsource = \"${get_repo_root()}/%[1]s\"\npath = %[2]q\n%s\n}\n", kind, path, more)
	}
	a := block("unit", "a", "")
	for name, c := range map[string]struct{ before, after, want string }{
		"removed":          {a + block("unit", "b", ""), a, ". @/a @/a/sub own"},
		"moved":            {block("unit", "b", ""), a, ". @/a @/a/sub own"},
		"moved down":       {a, block("unit", "a/x", ""), ". @/a/x @/a/x/sub own"},
		"moved up":         {block("unit", "a/x", ""), a, ". @/a @/a/sub own"},
		"moved beside":     {a, block("unit", "a", beside), ". a a/sub own"},
		"removed beside":   {block("unit", "a", beside), "", ". own"},
		"a stack":          {block("stack", "s", ""), "", ". own"},
		"a stack beside":   {block("stack", "s", beside), "", ". own"},
		"a stack, no more": {block("stack", "a", ""), a, ". @/a @/a/sub own"},
		"the blueprint":    {a, "-", "own"},
	} {
		dir := testkit.Tree(t, stackFile("unit")+stackFile("unit/sub")+stackFile("live/own")+"-- stack/terragrunt.stack.hcl --\n"+a)
		commit(t, dir)
		live := filepath.Join(dir, "live")
		found := func(code string) string {
			if testkit.Write(t, filepath.Join(live, "terragrunt.stack.hcl"), code); code == "-" {
				must(t, os.Remove(filepath.Join(live, "terragrunt.stack.hcl")))
			}
			must(t, generate(t, live))
			return strings.ReplaceAll(selected(t, live, api.Selection{}), ".terragrunt-stack", "@")
		}
		first := found(c.before)
		expect(t, name, found(c.after), c.want)
		expect(t, name+", again", found(c.after), c.want)
		expect(t, name+", and back", found(c.before), first)
	}
}
