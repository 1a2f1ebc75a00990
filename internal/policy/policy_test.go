package policy

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/terrace-iac/terrace/internal/testkit"
)

const (
	inMain    = "-- policy/p.rego --\npackage main\n"
	smallPlan = `{"kind": "plan", "nothing": null, "big": 12345678901234567890123}`
)

var prod = Subject{Path: "envs/prod/app", Environment: "prod", Owner: "@sre"}

type verdictCase struct {
	name, files string
	want        Verdict
}

// conventions are the cases in which conftest gives the same verdict.
var conventions = []verdictCase{
	{"names", inMain + `
deny contains "1"
violation contains {"msg": "2", "details": {"a": 1}}
deny_a_b contains "3"
violation_A9 := ["4", "1"]
warn contains "5"
warn_x contains {"msg": "6"}
deny_ contains "no"
denying contains "no"
warning contains "no"
deny_never contains "no" if input.kind == "other"
warn_threshold := 5
deny_ports := [22, 3389]
deny_reasons := {"a": "no"}`, Verdict{[]string{"1", "2", "3", "4"}, []string{"5", "6"}}},
	{"exceptions by suffix", inMain + `
deny contains "1"
deny_x contains "no"
violation_x contains "no"
warn_x contains "no"
deny_y contains "2"
deny_x_y contains "3"
exception contains ["x", "deny_y", "deny"] if input.kind == "plan"
exception contains ["y"] if input.kind == "other"
exception contains "y"`, Verdict{Denials: []string{"1", "2", "3"}}},
	{"exception for bare names", inMain + `
deny contains "no"
violation contains "no"
warn contains "no"
deny_x contains "1"
exception contains [""]`, Verdict{Denials: []string{"1"}}},
	{"other packages", inMain + `
import data.lib.words
import data.terrace.lib
deny contains words.greet(lib.name)
-- policy/lib/deep/words.rego --
package lib.words
greet(name) := concat(" ", ["hello", name])
deny contains "no"
-- policy/lib/terrace.rego --
package terrace.lib
name := data.terrace.owner
-- policy/fixture.json --
not JSON`, Verdict{Denials: []string{"hello @sre"}}},
	{"tests", inMain + `
deny contains "no" if input.kind == "other"
-- policy/p_test.rego --
package main
test_denies if deny["no"] with input as parse_config("json", "{}")
test_files if parse_config_file("a.json") == parse_combined_config_files(["a.json"])
warn contains "from a test file"`, Verdict{Warnings: []string{"from a test file"}}},
	{"surroundings", inMain + `
import data.terrace
deny contains concat(" ", [terrace.path, terrace.environment, terrace.owner])
deny contains "has a PATH" if opa.runtime().env.PATH
deny contains data.conftest.file.name
deny contains "no" if startswith(input.nothing, "a")
warn contains $"a {input.kind}" if print("checking")

# METADATA
# title: titled
warn contains rego.metadata.rule().title`,
		Verdict{[]string{"envs/prod/app prod @sre", "has a PATH", "plan.json"}, []string{"a plan", "titled"}}},
	{"v0", inMain + `
deny[msg] { re_match("^p", input.kind); msg := "1" }
violation[{"msg": "2"}] { any([data.lib.yes]) }
deny_x["no"] { true }
contains(list, item) { list[_] == item }
deny["no"] { contains([1], 2) }
exception[rules] { rules = ["x"] }
-- policy/both.rego --
package lib
yes := all([true])
-- policy/keywords.rego --
package main
import future.keywords
warn contains "3" if 1 in [1]`, Verdict{[]string{"1", "2"}, []string{"3"}}},
}

func check(t *testing.T, root string, paths ...string) (Verdict, error) {
	t.Chdir(root)
	set, err := Load(t.Context(), paths)
	if err != nil {
		return Verdict{}, err
	}
	return set.Check(t.Context(), []byte(smallPlan), prod)
}

func equal(a, b Verdict) bool {
	return slices.Equal(a.Denials, b.Denials) && slices.Equal(a.Warnings, b.Warnings)
}

func TestVerdicts(t *testing.T) {
	for _, c := range append([]verdictCase{
		{"every digit", inMain + `
deny contains sprintf("%v", [input.big])
deny contains "no" if input.big == 12345678901234567890124`, Verdict{Denials: []string{"12345678901234567890123"}}},
		{"v0 beside v1", inMain + "deny[\"old\"] { true }\n-- policy/new.rego --\npackage main\ndeny contains \"new\" if true",
			Verdict{Denials: []string{"new", "old"}}},
		{"helpers", inMain + "default deny := false\ndeny_if(x) := x\ndeny_public if input.kind",
			Verdict{Warnings: []string{"policy/p.rego:4: deny_public is true, but only messages count: write `deny_public contains msg if`"}}},
	}, conventions...) {
		t.Run(c.name, func(t *testing.T) {
			if got, err := check(t, testkit.Tree(t, c.files), "policy"); err != nil || !equal(got, c.want) {
				t.Errorf("got %q, %v; want %q", got, err, c.want)
			}
		})
	}
}

func TestMistakesAreNeverAPass(t *testing.T) {
	const good = inMain + "deny contains \"a\"\n"
	for _, c := range []struct{ files, paths, want string }{
		{good, "", "no policy to run"},
		{good, "policy polcy", "path polcy does not exist"},
		{good + "-- empty/README --", "policy empty", "folder empty holds no .rego file"},
		{good + "-- p.txt --", "policy p.txt", "p.txt is not a folder, nor"},
		{good + "-- policy/blank.rego --", "policy", "policy/blank.rego"},
		{"-- policy/p.rego --\n\npackage terraform\ndeny contains \"a\"", "policy", "policy/p.rego:2 has package terraform"},
		{inMain + "allow := true", "policy", "needs a rule named deny"},
		{inMain + "deny_f(x) := x", "policy", "needs a rule named deny"},
		{inMain + "deny_a.b contains \"a\"", "policy", "needs a rule named deny"},
		{inMain + "\ndeny contains msg if { msg := ) }", "policy", "policy/p.rego:3: unexpected )"},
		{inMain + "deny[msg] {\n msg := )\n}", "policy", "policy/p.rego:3: unexpected )"},
		{inMain + "deny := [\"a\"] if { false }\nwarn[\"b\"] { true }", "policy", "policy/p.rego:3: "},
		{inMain + "deny contains msg if true", "policy", "policy/p.rego:2: var msg is unsafe"},
		{good + "-- policy/p_test.rego --\npackage main\ntest_a if nope(1)", "policy", "p_test.rego:2: undefined function nope"},
		{inMain + "deny[msg] if msg := \"a\"", "policy", "p.rego:2: `deny[msg] if` makes an object"},
		{inMain + "deny_x[\"a\"] if true", "policy", "p.rego:2: `deny_x[msg] if` makes an object"},
		{inMain + "deny if input.kind", "policy", "p.rego:2: deny must be a set of messages"},
		{inMain + "deny_x contains 3", "policy", "p.rego:2: deny_x gave no message"},
		{inMain + "deny contains \"\"", "policy", "p.rego:2: deny gave no message"},
		{inMain + "violation contains {\"message\": \"a\"}", "policy", "p.rego:2: violation gave no message"},
		{inMain + "deny contains \"a\" if data.terrace.environments", "policy", `p.rego:2: data.terrace has no "environments", only path, environment and owner. Did you mean "environment"?`},
		{inMain + "import data.terrace\ndeny contains terrace.env", "policy", `p.rego:3: data.terrace has no "env"`},
		{good + "-- policy/t.rego --\npackage terrace\nowner := \"me\"", "policy", "t.rego:2: conflicting rule"},
		{inMain + "x := input.kind\nx := input.big\ndeny contains \"a\" if x", "policy", "p.rego:3: rule data.main.x produced conflicting values"},
		{inMain + "x[\"k\"] := v if some v in input\ndeny contains \"a\" if x", "policy", "p.rego:2: "},
		{inMain + "x := {\"k\": v | some v in input}\ndeny contains \"a\" if x", "policy", "p.rego:2: "},
		{inMain + "f(_) := v if some v in input\ndeny contains \"a\" if f(1)", "policy", "p.rego:2: "},
		{inMain + "deny contains \"a\" if parse_config(\"json\", \"{}\")", "policy", "p.rego:2: unsupported built-in"},
		{good + "-- d.json --\n[1]", "policy d.json", "d.json: policy data must be an object"},
		{good + "-- d.yaml --\nterrace: {}", "policy d.yaml", "d.yaml: terrace sets data.terrace itself"},
		{good + "-- d.yaml --\nmain: {deny: []}", "policy d.yaml", "p.rego:2: conflicting rule"},
		{good + "-- a.yaml --\nx: 1\n-- b.yaml --\nx: 2", "policy a.yaml b.yaml", "b.yaml sets a value that another"},
	} {
		t.Run(c.want, func(t *testing.T) {
			if _, err := check(t, testkit.Tree(t, c.files), strings.Fields(c.paths)...); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v", err)
			} else if strings.Contains(err.Error(), "1234567") {
				t.Errorf("a value from the plan is in: %v", err)
			}
		})
	}
}

func TestPathsLinksAndData(t *testing.T) {
	root := testkit.Tree(t, inMain+`
default limit := 1
deny contains sprintf("%v %v %v", [limit, data.team.name, data.team.id])
-- shared/s.rego --
package main
warn contains "linked"
-- a.yaml --
team: {name: sre}
-- b.json --
{"team": {"id": 12345678901234567890123}}
-- empty.yaml --`)
	for link, target := range map[string]string{"policy/shared": "../shared", "policy/loop": ".", "alias": "policy"} {
		if err := os.Symlink(target, filepath.Join(root, link)); err != nil {
			t.Fatal(err)
		}
	}
	got, err := check(t, root, "alias", filepath.Join(root, "policy"), "policy/p.rego", "a.yaml", "b.json", "a.yaml", "empty.yaml")
	if want := (Verdict{[]string{"1 sre 12345678901234567890123"}, []string{"linked"}}); err != nil || !equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
	if err := os.Symlink("gone", filepath.Join(root, "policy/lost.rego")); err != nil {
		t.Fatal(err)
	}
	if _, err := check(t, root, "policy"); err == nil || !strings.Contains(err.Error(), "lost.rego") {
		t.Errorf("a broken link to a policy gave %v", err)
	}
}

func load(t *testing.T, rules string) *Set {
	set, err := Load(t.Context(), []string{testkit.Tree(t, inMain+rules)})
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func TestBadPlansAndCancellation(t *testing.T) {
	set := load(t, `deny contains "a" if { some x in numbers.range(1, 100000); some y in numbers.range(1, 100000); x + y < 0 }`)
	for _, text := range []string{"", "null", "[]", `{"password": hunter2}`, "{} {}"} {
		if _, err := set.Check(t.Context(), []byte(text), prod); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q gave %v", text, err)
		}
	}
	ctx, cancel := context.WithCancelCause(t.Context())
	cause := errors.New("interrupted")
	go cancel(cause)
	if _, err := set.Check(ctx, []byte("{}"), prod); !errors.Is(err, cause) {
		t.Errorf("got %v", err)
	}
}

func TestConcurrentChecksSeeOnlyTheirOwn(t *testing.T) {
	set := load(t, `deny contains concat("|", [data.terrace.path, data.terrace.environment, data.terrace.owner, input.n])`)
	rapid.Check(t, func(rt *rapid.T) {
		var group sync.WaitGroup
		for n, text := range rapid.SliceOfN(rapid.SliceOfN(rapid.String(), 3, 3), 1, 4).Draw(rt, "subjects") {
			group.Go(func() {
				got, err := set.Check(t.Context(), fmt.Appendf(nil, `{"n": "%d"}`, n), Subject{Path: text[0], Environment: text[1], Owner: text[2]})
				if want := fmt.Sprint(strings.Join(text, "|"), "|", n); err != nil || !equal(got, Verdict{Denials: []string{want}}) {
					rt.Errorf("got %q, %v; want %q", got, err, want)
				}
			})
		}
		group.Wait()
	})
}
