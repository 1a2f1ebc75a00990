package config

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/zclconf/go-cty/cty"
	"pgregory.net/rapid"

	"github.com/terrace-iac/terrace/internal/diag"
	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/testkit"
	"github.com/terrace-iac/terrace/internal/value"
)

func newLoader(root string) *Loader {
	return &Loader{
		Root: root, Args: []string{"plan"}, Moment: Moment{Time: time.Unix(0, 0), Seed: "seed"},
		Env:   func(context.Context, string) (process.Env, error) { return testkit.Env(), nil },
		Print: func(string, string) {}, Secret: func(cty.Value) {},
	}
}

func resolve(l *Loader, stack string, opts Options) (*Config, error) {
	s, err := l.Load(context.Background(), filepath.Join(l.Root, stack, StackFile))
	if err != nil {
		return nil, err
	}
	return l.Resolve(context.Background(), s, opts)
}

func inputsOf(c *Config) string {
	inputs, _ := value.Attr(c.Value(), "inputs")
	return string(value.Display(inputs))
}

func offering(outputs Outputs) func(context.Context, Dependency, bool) (Outputs, error) {
	return func(context.Context, Dependency, bool) (Outputs, error) { return outputs, nil }
}

func TestOutputsAndMocks(t *testing.T) {
	applied := Outputs{Values: map[string]cty.Value{"id": cty.StringVal("real"), "tags": cty.ObjectVal(map[string]cty.Value{"a": cty.True})}}
	planned := Outputs{Values: map[string]cty.Value{"id": cty.UnknownVal(cty.String), "tags": cty.EmptyObjectVal.Mark(value.Sensitive)}}
	const mocks = `mock_outputs = { id = "mock", more = 1, tags = { b = false } }` + "\n"
	for name, c := range map[string]struct {
		settings       string
		opts           Options
		want           string
		mocked, missed bool
	}{
		"real beats mocks":     {mocks, Options{Upstream: offering(applied)}, `{"id":"real","tags":{"a":true}}`, false, false},
		"planned beats mocks":  {mocks, Options{Upstream: offering(planned)}, `{"id":"(known after apply)","tags":"(sensitive value)"}`, false, false},
		"mocks for unknowns":   {mocks, Options{Upstream: offering(planned), Filler: MockFiller}, `{"id":"mock","more":1,"tags":"(sensitive value)"}`, true, false},
		"not applied":          {mocks, Options{Upstream: offering(Outputs{})}, `{"id":"mock","more":1,"tags":{"b":false}}`, true, false},
		"not applied, no mock": {"", Options{Upstream: offering(Outputs{})}, `"(known after apply)"`, false, true},
		"not for this command": {mocks + `mock_outputs_allowed_terraform_commands = ["validate"]`, Options{Upstream: offering(Outputs{})}, `"(known after apply)"`, false, true},
		"skipped":              {mocks + "skip_outputs = true", Options{Upstream: offering(applied)}, `{"id":"mock","more":1,"tags":{"b":false}}`, true, false},
		"shallow": {mocks + `mock_outputs_merge_strategy_with_state = "shallow"`, Options{Upstream: offering(applied)},
			`{"id":"real","more":1,"tags":{"a":true}}`, true, false},
		"deep": {mocks + `mock_outputs_merge_strategy_with_state = "deep_map_only"`, Options{Upstream: offering(applied)},
			`{"id":"real","more":1,"tags":{"a":true,"b":false}}`, true, false},
	} {
		t.Run(name, func(t *testing.T) {
			dir := testkit.Tree(t, "-- up/terragrunt.hcl --\n-- a/terragrunt.hcl --\ndependency \"up\" {\nconfig_path = \"../up\"\n"+c.settings+"\n}\ninputs = dependency.up.outputs\n")
			got, err := resolve(newLoader(dir), "a", c.opts)
			if err != nil {
				t.Fatal(err)
			}
			if inputsOf(got) != c.want || (len(got.Mocked) > 0) != c.mocked || (len(got.Missing) > 0) != c.missed {
				t.Errorf("inputs %s, mocked %v, missing %v", inputsOf(got), got.Mocked, got.Missing)
			}
		})
	}
}

func TestUnknownsAreTracedToTheirOutputs(t *testing.T) {
	dir := testkit.Tree(t, `
-- up/terragrunt.hcl --
-- other/terragrunt.hcl --
-- common.hcl --
dependency "other" { config_path = "other" }
-- root.hcl --
generate "provider" {
  path      = "p.tf"
  if_exists = "skip"
  contents  = dependency.up.outputs.host
}
inputs = { inherited = dependency.up.outputs.a }
-- a/terragrunt.hcl --
include { path = "../root.hcl" }
locals { common = read_terragrunt_config("../common.hcl") }
dependency "up" { config_path = "../up" }
inputs = { own = [dependency.up.outputs.b], far = local.common.dependency.other.outputs.c }
`)
	c, err := resolve(newLoader(dir), "a", Options{})
	if err != nil {
		t.Fatal(err)
	}
	names := func(uses []Use) (text string) {
		for _, use := range uses {
			text += filepath.Base(filepath.Dir(use.File)) + "." + use.Output + " "
		}
		return text
	}
	if got := names(c.Inputs["inherited"].Uses) + names(c.Inputs["own"].Uses) + names(c.Unknowns[0].Uses); got != "up.a up.b up.host " || c.Unknowns[0].Part != PartGenerated {
		t.Errorf("uses: %s; unknowns: %v", got, c.Unknowns)
	}
	if !strings.Contains(names(c.Inputs["far"].Uses), "other.") || len(c.Header.Indirect) != 1 || len(c.Dependencies) != 1 {
		t.Errorf("through a file that is read: %s; indirect: %v", names(c.Inputs["far"].Uses), c.Header.Indirect)
	}
}

func TestEachFileIsParsedOnceAndSharedReadsRunOnce(t *testing.T) {
	const stacks = 20
	archive := `
-- root.hcl --
locals {
  shared = read_terragrunt_config(find_in_parent_folders("shared.hcl"))
  own    = read_terragrunt_config(find_in_parent_folders("own.hcl"))
}
inputs = { shared = local.shared.locals.text, own = local.own.locals.name }
-- shared.hcl --
locals { text = run_cmd("sh", "-c", "echo ran >>log; echo text") }
-- own.hcl --
locals { name = basename(get_original_terragrunt_dir()) }
`
	for i := range stacks {
		archive += fmt.Sprintf("-- s%d/terragrunt.hcl --\ninclude { path = \"../root.hcl\" }\n", i)
	}
	l := newLoader(testkit.Tree(t, archive))
	var all sync.WaitGroup
	for i := range stacks {
		all.Go(func() {
			c, err := resolve(l, fmt.Sprint("s", i), Options{})
			if err != nil || inputsOf(c) != fmt.Sprintf(`{"own":"s%d","shared":"text"}`, i) || len(c.Reads.Files) != 3 {
				t.Errorf("stack %d: %v, %v", i, c, err)
			}
		})
	}
	all.Wait()
	if log, _ := diag.Read(filepath.Join(l.Root, "log")); l.Parses() != stacks+3 || string(log) != "ran\n" {
		t.Errorf("%d parses, and the command's log is %q", l.Parses(), log)
	}
}

func TestAnEarlyEvaluationRunsNoCommandOutsideLocals(t *testing.T) {
	dir := testkit.Tree(t, "-- a/terragrunt.hcl --\nlocals { a = run_cmd(\"echo\", \"a\") }\ninputs = { a = local.a, b = run_cmd(\"echo\", \"b\") }\n")
	for want, offline := range map[string]bool{`{"a":"a","b":"(known after apply)"}`: false, `{"a":"(known after apply)","b":"(known after apply)"}`: true} {
		l := newLoader(dir)
		if offline {
			l.Effects = NoEffects
		}
		if c, err := resolve(l, "a", Options{Effects: HeaderEffects}); err != nil || inputsOf(c) != want {
			t.Errorf("offline %t: %v, want %s", offline, err, want)
		}
	}
}

func TestAMomentRepeats(t *testing.T) {
	const text = "inputs = { a = uuid(), b = [for i in [1, 2] : uuid()], at = timestamp() }\n"
	get := func(stack, seed string) string {
		dir := testkit.Tree(t, "-- a/terragrunt.hcl --\n"+text+"-- b/terragrunt.hcl --\n"+text)
		c, err := resolve(newLoader(dir), stack, Options{Moment: Moment{Time: time.Unix(60, 0), Seed: seed}})
		if err != nil {
			t.Fatal(err)
		}
		ids := value.Items(c.Inputs["b"].Value)
		if ids[0].RawEquals(ids[1]) || c.Inputs["at"].Value.AsString() != "1970-01-01T00:01:00Z" {
			t.Errorf("inputs: %s", inputsOf(c))
		}
		return inputsOf(c)
	}
	if first := get("a", "x"); first != get("a", "x") || first == get("a", "y") || first == get("b", "x") {
		t.Error("ids must depend on the seed and the stack, and on nothing else")
	}
}

func TestLimitsAndMistakes(t *testing.T) {
	chain := "-- a/terragrunt.hcl --\nlocals { x = read_terragrunt_config(\"0.hcl\") }\n"
	for i := range MaxReadDepth {
		chain += fmt.Sprintf("-- a/%d.hcl --\nlocals { x = read_terragrunt_config(\"%d.hcl\") }\n", i, i+1)
	}
	own := func(text string) string { return "-- a/terragrunt.hcl --\n" + text + "\n" }
	for want, archive := range map[string]string{
		"more than 50 deep":              chain,
		"read one another in a cycle":    own(`locals { x = read_terragrunt_config("b.hcl") }`) + "-- a/b.hcl --\ninputs = read_terragrunt_config(\"terragrunt.hcl\")\n",
		"terragrunt.hcl: File too large": own("#" + strings.Repeat("x", diag.MaxFileSize)),
		":1: Expression nested too":      own("inputs = " + strings.Repeat("[", 100_000)),
		"operators in one expression":    own("inputs = " + strings.Repeat("!", 100_000) + "true"),
		"Only one level of include":      own(`include { path = "terragrunt.hcl" }`),
		"Included file not found":        own(`include { path = "nowhere.hcl" }`),
		`Did you mean "deep"?`:           own("include {\npath = \"x\"\nmerge_strategy = \"deeep\"\n}"),
		"inputs must be an object":       own(`inputs = ["a"]`),
		"paths must be a list of string": own(`dependencies { paths = "../a" }`),
		"decide the graph":               own("dependency \"a\" { config_path = \"x\" }\ndependency \"b\" { config_path = dependency.a.outputs.p }"),
		"Invalid pattern":                own(`retryable_errors = ["("]`),
		`needs "contents"`:               own(`generate = { a = { path = "a", if_exists = "skip" } }`),
		"answers as Terragrunt 1.1.3":    own(`terragrunt_version_constraint = "< 1"`),
		"NOT_SET is not set":             own(`locals { unused = get_env("NOT_SET") }`),
		"terragrunt.values.hcl. `terrac": own(`inputs = values`),
	} {
		_, err := resolve(newLoader(testkit.Tree(t, archive)), "a", Options{})
		if err == nil || !strings.Contains(err.Error(), want) || len(err.Error()) > 700 {
			t.Errorf("want a short error with %q, got: %.800v", want, err)
		}
	}
}

func genValue(depth int) *rapid.Generator[cty.Value] {
	return rapid.Custom(func(t *rapid.T) cty.Value {
		switch kind := rapid.IntRange(0, 3).Draw(t, "kind"); {
		case depth == 0 || kind == 0:
			return cty.NumberIntVal(rapid.Int64Range(0, 9).Draw(t, "number"))
		case kind == 1:
			return cty.TupleVal(rapid.SliceOfN(genValue(depth-1), 0, 2).Draw(t, "list"))
		}
		return cty.ObjectVal(rapid.MapOfN(rapid.SampledFrom([]string{"a", "b", "c"}), genValue(depth-1), 0, 3).Draw(t, "object"))
	})
}

// blur makes random parts of a value unknown.
func blur(t *rapid.T, v cty.Value) cty.Value {
	blurred, _ := cty.Transform(v, func(_ cty.Path, v cty.Value) (cty.Value, error) {
		switch rapid.IntRange(0, 7).Draw(t, "blur") {
		case 0:
			return cty.DynamicVal, nil
		case 1:
			return cty.UnknownVal(v.Type()), nil
		}
		return v, nil
	})
	return blurred
}

func refines(vague, exact cty.Value) bool {
	switch {
	case !vague.IsKnown():
		return true
	case !vague.CanIterateElements() || !exact.CanIterateElements():
		return vague.RawEquals(exact)
	case vague.LengthInt() != exact.LengthInt() || value.IsMapping(vague) != value.IsMapping(exact):
		return false
	}
	for a, b := vague.ElementIterator(), exact.ElementIterator(); a.Next() && b.Next(); {
		keyA, itemA := a.Element()
		keyB, itemB := b.Element()
		if !keyA.RawEquals(keyB) || !refines(itemA, itemB) {
			return false
		}
	}
	return true
}

// A plan is true only if whatever a merge knows of unknown values holds once they are known.
func TestAMergeClaimsNoMoreThanItKnows(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		parent, child, joinLists := genValue(3).Draw(t, "parent"), genValue(3).Draw(t, "child"), rapid.Bool().Draw(t, "join")
		vagueParent, vagueChild := blur(t, parent), blur(t, child)
		if vague, exact := mergeValues(vagueParent, vagueChild, joinLists), mergeValues(parent, child, joinLists); !refines(vague, exact) {
			t.Fatalf("deep: %#v does not become %#v", vague, exact)
		}
		if vague, exact := mergeTop(vagueParent, vagueChild), mergeTop(parent, child); !refines(vague, exact) {
			t.Fatalf("shallow: %#v does not become %#v", vague, exact)
		}
	})
}
