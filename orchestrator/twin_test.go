package orchestrator_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/terrace-iac/terrace/internal/testkit"
	"github.com/terrace-iac/terrace/orchestrator"
)

// A shape is one way for a value to cross from a stack to the next: as an output, through an
// expression in the stack file, into a variable that a resource uses.
type shape struct {
	name string
	// output is made from local.id, which is unknown until applied, and local.label, which is known.
	output    string
	sensitive bool
	// pass is the expression in the stack file, with %s for the output.
	pass     string
	variable string
	// resource is the body of the resource that uses var.it.
	resource string
}

var shapes = []shape{
	{name: "text", output: `local.id`, pass: `"id-${%s}"`, variable: `type = string`, resource: `triggers_replace = var.it`},
	{name: "known", output: `local.label`, pass: `upper(%s)`, variable: `type = string`, resource: `input = var.it`},
	{name: "number", output: `length(local.label) * 9007199254740993`, pass: `%s + 1`, variable: `type = number`, resource: `input = tostring(var.it)`},
	{name: "map", output: `tomap({ id = local.id, (local.label) = "x" })`, pass: `merge(%s, { more = "y" })`, variable: `type = map(string)`,
		resource: "for_each = var.it\ninput = each.value"},
	{name: "list", output: `tolist([local.id, local.label])`, pass: `[for v in %s : "<${v}>"]`, variable: `type = list(string)`,
		resource: "count = length(var.it)\ninput = var.it[count.index]"},
	{name: "set", output: `toset([local.label, "z"])`, pass: `%s`, variable: `type = set(string)`, resource: "for_each = var.it\ninput = each.key"},
	{name: "vague_set", output: `toset([local.id, "z"])`, pass: `%s`, variable: `type = set(string)`, resource: `input = sort(var.it)`},
	{name: "nested", output: `{ net = { id = local.id, zones = [{ name = local.label }] } }`, pass: `%s`,
		variable: `type = object({ net = object({ id = string, zones = list(object({ name = string, size = optional(number, 3) })), note = optional(string) }) })`,
		resource: "count = var.it.net.zones[0].size\ninput = var.it.net.zones[0]\ntriggers_replace = count.index == 0 ? var.it.net.id : null"},
	{name: "picked", output: `{ id = local.id, label = local.label }`, pass: `try(%s.label, "none")`, variable: `type = string`, resource: `input = var.it`},
	{name: "untyped", output: `local.id`, pass: `%s`, resource: `input = var.it`},
	{name: "any", output: `{ id = local.id, n = 1, label = local.label }`, pass: `%s`, variable: `type = any`, resource: `input = [var.it.label, var.it.n, var.it.id]`},
	{name: "nothing", output: `local.label == "" ? "never" : null`, pass: `%s`, variable: "type = string\ndefault = \"default\"", resource: `input = [var.it]`},
	{name: "not_nullable", output: `{ id = local.id, none = null }`, pass: `%s.none`, variable: "type = string\ndefault = \"default\"\nnullable = false", resource: `input = var.it`},
	{name: "validated", output: `{ id = local.id, label = local.label }`, pass: `%s`, resource: `input = var.it`,
		variable: "type = object({ id = string, label = string })\nvalidation {\ncondition = length(var.it.id) == 36 && var.it.label != \"\"\nerror_message = \"Not an id.\"\n}"},
	{name: "secret", output: `{ key = "key-${local.id}", user = "user-${local.label}" }`, sensitive: true, pass: `%s`,
		variable: "type = map(string)\nsensitive = true", resource: `triggers_replace = var.it`},
	{name: "encoded", output: `[local.id]`, pass: `jsonencode(%s)`, variable: `type = string`, resource: `input = jsondecode(var.it)`},
}

// A twinStack is a stack of the estate, and a module of its twin.
type twinStack struct {
	name       string
	generation int
	label      string
	// takes maps shapes to the upstreams that they come from.
	takes map[string]*twinStack
	// evolved adds and removes outputs, moves a resource and imports one.
	evolved bool
}

func designEstate(random *rand.Rand) []*twinStack {
	var stacks []*twinStack
	for i := range 5 {
		s := &twinStack{name: fmt.Sprint("s", i), generation: 1, label: "a", takes: map[string]*twinStack{}}
		for j, shape := range shapes {
			if i >= 2 && (j%3 == i%3 || random.IntN(2) == 0) { // each shape at least once
				s.takes[shape.name] = stacks[random.IntN(i)]
			}
		}
		stacks = append(stacks, s)
	}
	return stacks
}

// files returns the stack's module.
func (s *twinStack) files() map[string]string {
	var code strings.Builder
	pins, labels := []string{"var.generation"}, []string{"var.label"}
	for _, shape := range shapes {
		fmt.Fprintf(&code, "output %q {\nvalue = %s\nsensitive = %t\n}\n", shape.name, shape.output, shape.sensitive)
		if s.takes[shape.name] == nil {
			continue
		}
		own := strings.NewReplacer("var.it", "var."+shape.name)
		fmt.Fprintf(&code, "variable %q {\n%s\n}\nresource \"terraform_data\" %[1]q {\n%[3]s\n}\n", shape.name, own.Replace(shape.variable), own.Replace(shape.resource))
		switch shape.name {
		case "text":
			pins = append(pins, "var.text")
			code.WriteString("module \"child\" {\nsource = \"../child\"\nid = var.text\n}\n")
		case "known":
			labels = append(labels, "var.known")
		}
	}
	fmt.Fprintf(&code, `variable "generation" { type = number }
variable "label" { type = string }
variable "late" { default = "not yet" }
resource "terraform_data" "core" { triggers_replace = [%s] }
locals {
  id    = terraform_data.core.id
  label = join("", [%s])
}
`, strings.Join(pins, ", "), strings.Join(labels, ", "))
	if s.evolved {
		code.WriteString("resource \"terraform_data\" \"renamed\" {}\nmoved {\nfrom = terraform_data.old\nto = terraform_data.renamed\n}\n" +
			"resource \"terraform_data\" \"adopted\" {}\noutput \"added\" { value = local.id }\n")
	} else {
		code.WriteString("resource \"terraform_data\" \"old\" {}\noutput \"removed\" { value = local.label }\n")
	}
	return map[string]string{"main.tf": code.String(), "late.tf.json": `{"resource": {"terraform_data": {"json": {"input": "late: ${var.late}"}}}}`}
}

// arguments returns the stack's inputs. from is the expression for an upstream's outputs.
func (s *twinStack) arguments(first *twinStack, from func(*twinStack) string) string {
	text := fmt.Sprintf("generation = %d\nlabel = %q\n", s.generation, s.label)
	for _, shape := range shapes {
		if upstream := s.takes[shape.name]; upstream != nil {
			text += fmt.Sprintf("%s = "+shape.pass+"\n", shape.name, from(upstream)+"."+shape.name)
		}
	}
	if len(s.takes) > 0 {
		text += fmt.Sprintf("late = %s.%s\n", from(first), map[bool]string{true: "added", false: "removed"}[first.evolved])
	}
	return text
}

func writeTwins(t *testing.T, estate, twin string, stacks []*twinStack) {
	const child = "variable \"id\" { type = string }\nresource \"terraform_data\" \"it\" { input = var.id }\n"
	testkit.Write(t, filepath.Join(estate, "child/main.tf"), child)
	testkit.Write(t, filepath.Join(twin, "child/main.tf"), child)
	root := ""
	for i, s := range stacks {
		for name, text := range s.files() {
			testkit.Write(t, filepath.Join(estate, s.name, name), text)
			testkit.Write(t, filepath.Join(twin, s.name, name), text)
		}
		stackFile := ""
		for _, upstream := range stacks[:i] {
			stackFile += fmt.Sprintf("dependency %q { config_path = \"../%[1]s\" }\n", upstream.name)
		}
		stackFile += "inputs = {\n" + s.arguments(stacks[0], func(u *twinStack) string { return "dependency." + u.name + ".outputs" }) + "}\n"
		testkit.Write(t, filepath.Join(estate, s.name, "terragrunt.hcl"), stackFile)
		root += fmt.Sprintf("module %q {\nsource = \"./%[1]s\"\n%s}\n", s.name, s.arguments(stacks[0], func(u *twinStack) string { return "module." + u.name }))
		if s.evolved { // only a root module may import
			const block = "import {\nto = %sterraform_data.adopted\nid = \"existing\"\n}\n"
			root += fmt.Sprintf(block, "module."+s.name+".")
			testkit.Write(t, filepath.Join(estate, s.name, "import.tf"), fmt.Sprintf(block, ""))
		}
	}
	testkit.Write(t, filepath.Join(twin, "main.tf"), root)
}

// A shown is a change as the engine's JSON has it, with ids made alike.
type shown struct {
	Actions      []string
	After        json.RawMessage
	AfterUnknown json.RawMessage `json:"after_unknown"`
	Importing    json.RawMessage
	Moved        bool
}

func readChanges(t *testing.T, data []byte, prefix string, into map[string]shown) {
	var plan struct {
		Changes []struct {
			Address  string
			Previous string `json:"previous_address"`
			Change   shown
		} `json:"resource_changes"`
	}
	if err := json.Unmarshal(uuids.ReplaceAll(data, []byte("ID")), &plan); err != nil {
		t.Fatal(err)
	}
	for _, c := range plan.Changes {
		if c.Change.Moved = c.Previous != ""; c.Change.Actions[0] != "no-op" || c.Change.Moved || c.Change.Importing != nil {
			if strings.Contains(c.Address, "vague_set") { // its order follows the id
				c.Change.After = nil
			}
			into[prefix+c.Address] = c.Change
		}
	}
}

// applyTwin plans and applies the one state, and returns its changes.
func applyTwin(t *testing.T, twin, engine string) map[string]shown {
	changes := map[string]shown{}
	testkit.Run(t, twin, engine, "init")
	testkit.Run(t, twin, engine, "plan", "-out=plan")
	readChanges(t, []byte(testkit.Run(t, twin, engine, "show", "-json", "plan")), "", changes)
	testkit.Run(t, twin, engine, "apply", "plan")
	return changes
}

func compareChanges(t *testing.T, round string, want, got map[string]shown) {
	t.Helper()
	for _, address := range slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(want)), maps.Keys(got))))) {
		if !reflect.DeepEqual(want[address], got[address]) {
			a, _ := json.Marshal(want[address])
			b, _ := json.Marshal(got[address])
			t.Errorf("%s: %s\n  one state: %s\n  terrace:   %s", round, address, a, b)
		}
	}
}

var uuids = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)

// TestThePlanEqualsThatOfOneState holds a whole-graph plan against the engine's own plan of the same
// modules in one state: action for action, value for value, unknown for unknown.
func TestThePlanEqualsThatOfOneState(t *testing.T) {
	t.Parallel()
	testkit.EachEngine(t, func(t *testing.T, engine string) {
		random := rand.New(rand.NewPCG(testkit.Seed(t), 0))
		stacks, estate, twin := designEstate(random), t.TempDir(), t.TempDir()
		for _, round := range []struct {
			name   string
			change func()
		}{
			{"blank", func() {}},
			{"one replaced, one relabelled", func() {
				i := random.IntN(2)
				stacks[i].generation, stacks[1-i].label = 2, "bb"
			}},
			{"evolved", func() {
				stacks[0].evolved, stacks[2+random.IntN(3)].evolved, stacks[random.IntN(3)].generation = true, true, 3
			}},
		} {
			round.change()
			writeTwins(t, estate, twin, stacks)
			want, got := applyTwin(t, twin, engine), map[string]shown{}

			req := request(estate, engine, "plan")
			req.OutDir, req.JSONOutDir = t.TempDir(), t.TempDir()
			result := mustRun(t, req)
			summarised := 0
			for _, s := range stacks {
				data, err := os.ReadFile(filepath.Join(req.JSONOutDir, s.name, "tfplan.json"))
				if err != nil {
					t.Fatalf("%s: %s is %s: %s", round.name, s.name, result.Stack(s.name).Status, result.Stack(s.name).Reason)
				}
				readChanges(t, data, "module."+s.name+".", got)
				summarised += len(result.Stack(s.name).Changes)
			}
			compareChanges(t, round.name, want, got)
			if len(want) < 5 || summarised != len(want) {
				t.Errorf("%s: the twin has %d changes, and the result %d", round.name, len(want), summarised)
			}

			req.Args, req.JSONOutDir, req.Verify = []string{"apply"}, "", round.name == "evolved"
			mustRun(t, req)
		}
	})
}

func request(dir, engine string, args ...string) orchestrator.Request {
	return orchestrator.Request{Dir: dir, Args: args, Settings: orchestrator.Settings{Engine: engine, Env: testkit.Env(), NoProviderCache: true}}
}

func mustRun(t *testing.T, req orchestrator.Request) *orchestrator.Result {
	t.Helper()
	result, err := orchestrator.Run(t.Context(), req)
	if err != nil {
		t.Fatalf("%s: %v", req.Args[0], err)
	}
	return result
}
