package config

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/testkit"
)

func wantText(t *testing.T, name, got string, err error, want string) {
	t.Helper()
	if err != nil {
		got = "error: " + err.Error()
	}
	if words, fails := strings.CutPrefix(want, "error: "); !strings.Contains(strings.Join(strings.Fields(got), " "), words) || fails != (err != nil) {
		t.Errorf("%s:\n got: %s\nwant: %s", name, got, want)
	}
}

func TestWhatABlueprintGenerates(t *testing.T) {
	block := func(kind, name, rest string) string {
		return fmt.Sprintf("%s %q {\nsource = \"s\"\n%s\n}\n", kind, name, rest)
	}
	expanded := func(how string) string {
		return block("unit", "u", "path = \"p${try(each.key, count.index)}\"\nexpansion {\n"+how+"\n}")
	}
	auto := func(kind, body string) string { return block(kind, "it", "path = \"it\"\nautoinclude {\n"+body+"\n}") }
	for name, c := range map[string]struct{ text, want string }{
		"count":              {expanded("count = 2"), `"u"["0"] "u"["1"]`},
		"a map":              {expanded("for_each = { b = 1, a = 2 }"), `"u"["a"] "u"["b"]`},
		"a list":             {expanded(`for_each = ["a"]`), "error: toset makes a set"},
		"a secret":           {expanded(`for_each = toset([sensitive("a")])`), "error: cannot be sensitive"},
		"half":               {expanded("count = 1.5"), "error: whole number"},
		"neither":            {expanded(""), "error: either count or for_each"},
		"too many":           {expanded("count = 1e30"), "error: The limit is 10000"},
		"one path":           {block("unit", "u", "path = \"p\"\nexpansion { count = 2 }"), `error: "u"["0"] and "u"["1"] have the same path`},
		"disabled":           {block("unit", "u", "path = values.none\nenabled = false") + auto("unit", ""), `"it"`},
		"an instance's path": {expanded("count = 1") + auto("unit", "dependencies { paths = [unit.u[0].path] }"), `paths = ["../p0"]`},
		"its own path":       {block("unit", "u", "path = unit.u.path"), "error: Cycle of references"},
		"only path":          {auto("unit", "inputs = { a = unit.it.name }"), "error: There is only path"},
		"a mistyped local":   {auto("unit", "inputs = { a = [dependency.a, local.b] }"), `error: There is no local "b"`},
		"a mistyped block":   {auto("unit", `depends "a" {}`), "error: Unsupported block type"},
		"each of the unit":   {block("unit", "u", "path = each.key\nexpansion { for_each = { a = 5 } }\nautoinclude { inputs = { n = each.value } }"), `"n" = 5`},
		"each within": {auto("unit", "dependency \"d\" {\nexpansion { for_each = toset([\"a\"]) }\nconfig_path = \"../${each.key}\"\n}"),
			`config_path = "../${each.key}" expansion { for_each = toset(["a"]) }`},
		"an injected unit's autoinclude": {auto("stack", block("unit", "new", "path = \"new\"\nautoinclude {\ninputs = { a = [unit.theirs.path, dependency.d, upper(\"x\")] }\n}")),
			`inputs = { a = [unit.theirs.path, dependency.d, "X"] }`},
		"an include within": {"include \"a\" { path = \"terragrunt.stack.hcl\" }", "error: Unsupported block type"},
	} {
		dir := testkit.Tree(t, "-- terragrunt.stack.hcl --\n"+c.text)
		components, err := newLoader(dir).Blueprint(t.Context(), filepath.Join(dir, BlueprintFile))
		got := ""
		for _, c := range components {
			got += c.String() + " "
			for _, file := range c.Files {
				got += string(file.Text)
			}
		}
		wantText(t, name, got, err, c.want)
	}
}

func TestDependenciesThatStandForSeveralStacks(t *testing.T) {
	const tree = `
-- net/terragrunt.stack.hcl --
unit "a" {
  source = "s"
  path   = "one"
}
unit "b" {
  source = "s"
  path   = "two"
}
-- net/.terragrunt-stack/one/terragrunt.hcl --
-- net/.terragrunt-stack/two/terragrunt.hcl --
-- root.hcl --
dependency "d" { config_path = "../nowhere" }
-- app/terragrunt.hcl --
`
	// Only the first is applied.
	opts := Options{Upstream: func(_ context.Context, d Dependency, _ bool) (Outputs, error) {
		if filepath.Base(filepath.Dir(d.File)) == "one" {
			return Outputs{Values: map[string]cty.Value{"id": cty.StringVal("real")}, Applied: true}, nil
		}
		return Outputs{}, nil
	}}
	const mocks = `mock_outputs = { a = { id = "mock", more = 1 }, b = { id = "mock" } }` + "\n"
	folder := func(settings string) string {
		return "dependency \"d\" {\nconfig_path = \"../net\"\n" + settings + "\n}\ninputs = dependency.d.outputs\n"
	}
	const each = "dependency \"d\" {\nexpansion { for_each = { x = \"one\" } }\nconfig_path = \"../net/.terragrunt-stack/${each.value}\"\n}\n"
	for name, c := range map[string]struct{ text, want string }{
		"a unit that is not applied is not left out": {folder(""), `2 {"a":{"id":"real"},"b":"(known after apply)"}`},
		"mocks by unit":     {folder(mocks), `2 {"a":{"id":"real"},"b":{"id":"mock"}}`},
		"shallow by unit":   {folder(mocks + `mock_outputs_merge_strategy_with_state = "shallow"`), `2 {"a":{"id":"real"},"b":{"id":"mock"}}`},
		"deep":              {folder(mocks + `mock_outputs_merge_strategy_with_state = "deep_map_only"`), `2 {"a":{"id":"real","more":1},"b":{"id":"mock"}}`},
		"skipped":           {folder(mocks + "skip_outputs = true"), `2 {"a":{"id":"mock","more":1},"b":{"id":"mock"}}`},
		"a mistyped unit":   {strings.Replace(folder(""), "d.outputs", "d.outputs.c", 1), `error: There is no unit "c"`},
		"order alone":       {`dependencies { paths = ["../net"] }`, "2 null"},
		"instances":         {each + "inputs = { for key, d in dependency.d : key => d.outputs.id }", `1 {"x":"real"}`},
		"over a parent's":   {"include {\npath = \"../root.hcl\"\nmerge_strategy = \"deep\"\n}\n" + each + "inputs = dependency.d.x.outputs", `1 {"id":"real"}`},
		"a mistyped key":    {each + "inputs = dependency.d.y.outputs", `error: There is no instance "y"`},
		"keys from outputs": {each + "dependency \"e\" {\nexpansion { for_each = dependency.d.x.outputs }\n}", "error: The expansion is not known yet"},
		"replaced, and never evaluated": {"dependency \"d\" { config_path = values.none }\ninputs = merge({ a = values.none }, { b = 2 })\n" +
			"-- app/terragrunt.autoinclude.hcl --\n" + each + "inputs = { a = 1 }", `1 {"a":1,"b":2}`},
	} {
		got := ""
		resolved, err := resolve(newLoader(testkit.Tree(t, tree+c.text)), "app", opts)
		if err == nil {
			got = fmt.Sprint(len(resolved.Dependencies), " ", inputsOf(resolved))
		}
		wantText(t, name, got, err, c.want)
	}
}
