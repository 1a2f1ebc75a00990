package orchestrator_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/terrace-iac/terrace/internal/testkit"
	"github.com/terrace-iac/terrace/orchestrator"
)

// A route is one way for a stack to get a value. In its texts, IT is a name for this use of it, FROM is the
// stack that the value comes from, and TOP is the tree's folder.
type route struct {
	name string
	// input is an expression in the stack file, which the module has as var.IT.
	input string
	// stackFile and module are added to those files, and seen is the value as the module has it.
	stackFile, module, seen string
	// model tells what is seen of a value, if that is not the value itself.
	model func(value string) string
	// built takes its value from the stack's own source file, and not from an upstream.
	built bool
}

const (
	routeDependency  = `dependency "IT" { config_path = "../FROM" }`
	routeRemoteState = `data "terraform_remote_state" "IT" {
  backend = "local"
  config  = { path = "TOP/FROM/terraform.tfstate" }
}`
)

var routes = []route{
	{name: "known_output", stackFile: routeDependency, input: `dependency.IT.outputs.early`, seen: `var.IT`},
	{name: "unknown_output", stackFile: routeDependency, input: `dependency.IT.outputs.late`, seen: `var.IT`},
	{
		name: "counted", stackFile: routeDependency, input: `dependency.IT.outputs.late`,
		module: "resource \"terraform_data\" \"IT\" {\ncount = length(var.IT) % 3 + 1\ninput = var.IT\n}",
		seen:   `"${terraform_data.IT[0].output}x${length(terraform_data.IT)}"`,
		model:  func(value string) string { return fmt.Sprintf("%sx%d", value, len(value)%3+1) },
	},
	{name: "remote_state", module: routeRemoteState, seen: `data.terraform_remote_state.IT.outputs.late`},
	{name: "child_remote_state", module: `module "IT" { source = "./IT" }`, seen: `module.IT.late`},
	{name: "stack_file", input: `file("TOP/written/FROM.txt")`, seen: `var.IT`},
	{name: "stack_config", input: `read_terragrunt_config("TOP/written/FROM.hcl").locals.value`, seen: `var.IT`},
	{name: "stack_command", input: `run_cmd("--terragrunt-quiet", "cat", "TOP/written/FROM.txt")`, seen: `var.IT`},
	{name: "module_file", seen: `file("TOP/written/FROM.txt")`},
	{name: "hook", built: true, seen: `file("TOP/built/FROM.txt")`, stackFile: `terraform {
  before_hook "build" {
    commands = ["apply"]
    execute  = ["cp", "TOP/sources/FROM.txt", "TOP/built/FROM.txt"]
  }
}`},
}

// Every stack offers its value in all the ways that a route can take it. SEEN is the list of its parts.
const routedModule = `variable "label" {}
locals { value = join("-", [SEEN]) }
resource "terraform_data" "it" {
  input            = local.value
  triggers_replace = local.value
  provisioner "local-exec" {
    working_dir = "TOP/written"
    command     = "printf ${self.input} >NAME.txt && echo 'locals { value = \"${self.input}\" }' >NAME.hcl"
  }
}
output "early" { value = local.value }
output "late" { value = terraform_data.it.output }
`

// A routedStack is a stack of a random tree, and the model of it.
type routedStack struct {
	name, label, source string
	edges               []routedEdge
}

type routedEdge struct {
	route
	from *routedStack
}

// value is what the stack's outputs must be once the tree is applied.
func (s *routedStack) value() string {
	parts := []string{s.label}
	for _, edge := range s.edges {
		parts = append(parts, edge.value())
	}
	return strings.Join(parts, "-")
}

func (e routedEdge) value() string {
	switch {
	case e.built:
		return e.from.source
	case e.model != nil:
		return e.model(e.from.value())
	}
	return e.from.value()
}

// fill makes a route's text that of this edge.
func (e routedEdge) fill(text string) string {
	return strings.NewReplacer("IT", e.name, "FROM", e.from.name).Replace(text)
}

// A routedTree has its upstreams first.
type routedTree struct {
	t           *testing.T
	dir, engine string
	stacks      []*routedStack
}

// newRoutedTree deals out every route once, whatever the seed.
func newRoutedTree(t *testing.T, engine string, random *rand.Rand) *routedTree {
	tree := &routedTree{t: t, dir: testkit.Tree(t, "-- terrace.hcl --\n"), engine: engine}
	for i := range 4 + random.IntN(2) {
		s := &routedStack{name: fmt.Sprint("s", i), label: fmt.Sprint("a", i), source: "v1"}
		tree.stacks = append(tree.stacks, s)
		tree.write("written/"+s.name+".txt", "unwritten")
		tree.write("written/"+s.name+".hcl", `locals { value = "unwritten" }`)
		tree.write("built/"+s.name+".txt", "unbuilt")
	}
	for dealt, r := range random.Perm(len(routes)) {
		i := 1 + dealt%(len(tree.stacks)-1)
		s, from := tree.stacks[i], tree.stacks[random.IntN(i)]
		if routes[r].built {
			from = s
		}
		s.edges = append(s.edges, routedEdge{routes[r], from})
	}
	return tree
}

// change always relabels the first stack and edits the sources, so that every route has a new value to carry.
// Of the others, some get a change of their own, and the rest look unchanged to a review.
func (tree *routedTree) change(random *rand.Rand) {
	for i, s := range tree.stacks {
		s.source += "1"
		if i == 0 || random.IntN(3) == 0 {
			s.label += strings.Repeat("b", 1+random.IntN(2))
		}
		for j, edge := range s.edges {
			if !edge.built && random.IntN(6) == 0 {
				s.edges[j].from = tree.stacks[random.IntN(i)]
			}
		}
	}
}

func (tree *routedTree) write(name, text string) {
	testkit.Write(tree.t, filepath.Join(tree.dir, name), strings.ReplaceAll(text, "TOP", tree.dir))
}

func (tree *routedTree) writeStacks() {
	for _, s := range tree.stacks {
		tree.write("sources/"+s.name+".txt", s.source)
		tree.write(s.name+"/terragrunt.hcl", s.stackFile())
		tree.write(s.name+"/main.tf", s.module())
		for _, edge := range s.edges {
			tree.t.Logf("%s (%s) takes %s from %s", s.name, s.label, edge.name, edge.from.name)
			if edge.name == "child_remote_state" {
				const output = "\noutput \"late\" { value = data.terraform_remote_state.IT.outputs.late }\n"
				tree.write(s.name+"/"+edge.name+"/main.tf", edge.fill(routeRemoteState+output))
			}
		}
	}
}

func (s *routedStack) stackFile() string {
	var blocks, inputs, upstreams []string
	for _, edge := range s.edges {
		blocks = append(blocks, edge.fill(edge.stackFile))
		if edge.input != "" {
			inputs = append(inputs, edge.fill("IT = "+edge.input))
		}
		if path := edge.fill(`"../FROM"`); !edge.built && !slices.Contains(upstreams, path) {
			upstreams = append(upstreams, path)
		}
	}
	return fmt.Sprintf("%s\ndependencies { paths = [%s] }\ninputs = {\nlabel = %q\n%s\n}\n",
		strings.Join(blocks, "\n"), strings.Join(upstreams, ", "), s.label, strings.Join(inputs, "\n"))
}

func (s *routedStack) module() string {
	blocks, seen := []string{}, []string{"var.label"}
	for _, edge := range s.edges {
		blocks, seen = append(blocks, edge.fill(edge.module)), append(seen, edge.fill(edge.seen))
		if edge.input != "" {
			blocks = append(blocks, edge.fill(`variable "IT" { type = string }`))
		}
	}
	own := strings.NewReplacer("SEEN", strings.Join(seen, ", "), "NAME", s.name)
	return own.Replace(routedModule) + strings.Join(blocks, "\n") + "\n"
}

func (tree *routedTree) request(command string) orchestrator.Request {
	return request(tree.dir, tree.engine, command)
}

func (tree *routedTree) applyUnattended() { mustRun(tree.t, tree.request("apply")) }

// patience bounds questions and bundles: a stack may wait once for its upstreams, and once for its hook.
func (tree *routedTree) patience() int { return 2*len(tree.stacks) + 1 }

func (tree *routedTree) applyConfirmed() {
	req, asked := tree.request("apply"), 0
	req.Confirm = func(context.Context, *orchestrator.Result) error {
		if asked++; asked > tree.patience() {
			return errors.New("the questions do not end")
		}
		return nil
	}
	mustRun(tree.t, req)
}

func (tree *routedTree) applyBundles() {
	for range tree.patience() {
		req := tree.request("plan")
		req.OutDir = tree.t.TempDir()
		mustRun(tree.t, req)
		req.Args = []string{"apply"}
		result, err := orchestrator.Run(tree.t.Context(), req)
		if err == nil {
			return
		}
		if result.ExitCode != orchestrator.ExitStopped {
			tree.t.Fatalf("apply: %v", err)
		}
	}
	tree.t.Fatalf("%d bundles in a row stopped", tree.patience())
}

// expectModel sees what a plan cannot, such as the product of a hook that ran too late or not at all.
func (tree *routedTree) expectModel(when string) {
	outputs, err := orchestrator.Outputs(tree.t.Context(), tree.request("output"))
	if err != nil {
		tree.t.Fatal(err)
	}
	for _, s := range tree.stacks {
		if got, want := string(outputs[s.name]["late"]), strconv.Quote(s.value()); got != want {
			tree.t.Errorf("%s, %s has %s, want %s", when, s.name, got, want)
		}
	}
}

func (tree *routedTree) expectEmptyPlan() {
	for _, s := range mustRun(tree.t, tree.request("plan")).Stacks {
		if s.Status != orchestrator.Unchanged {
			tree.t.Errorf("after an apply that succeeded, %s is %s: %v", s.Path, s.Status, s.Changes)
		}
	}
}

// TestAnApplyThatSucceedsLeavesNothingToDo changes a random tree, and applies it in each mode.
func TestAnApplyThatSucceedsLeavesNothingToDo(t *testing.T) {
	t.Parallel()
	engine := testkit.Engine(t)
	for i, mode := range []struct {
		name  string
		apply func(*routedTree)
	}{
		{"unattended", (*routedTree).applyUnattended},
		{"confirmed", (*routedTree).applyConfirmed},
		{"bundle", (*routedTree).applyBundles},
	} {
		t.Run(mode.name, func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(testkit.Seed(t), uint64(i)))
			tree := newRoutedTree(t, engine, random)
			tree.writeStacks()
			tree.applyUnattended()
			tree.expectModel("after the first apply")

			tree.change(random)
			tree.writeStacks()
			mode.apply(tree)
			tree.expectModel("after the change")
			tree.expectEmptyPlan()
		})
	}
}
