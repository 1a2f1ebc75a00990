//go:build unix

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/testkit/probe"
	"github.com/terrace-iac/terrace/internal/testkit/strict"
)

// A thing is a resource block of the strict provider. Its name is its stack's, a letter, and a digit.
type thing struct {
	name              string
	count, generation int // with no count, the block is gone
	createsFirst      bool
	uses, pins        []string
}

func (t thing) stack() string { return t.name[:1] }

// things is a tree of stacks, in which a thing refers only to earlier ones.
type things []thing

func (all things) with(name string, change func(*thing)) things {
	changed := slices.Clone(all)
	change(&changed[slices.IndexFunc(all, func(t thing) bool { return t.name == name })])
	return changed
}

func (all things) stacks() (names []string) {
	for _, t := range all {
		names = append(names, t.stack())
	}
	return slices.Compact(names)
}

// module returns a stack's code, and the things of other stacks that it has variables for.
func (all things) module(stack string) (code string, variables []string) {
	code = fmt.Sprintf("terraform {\n  required_providers {\n    strict = { source = %q }\n  }\n}\n", strict.Address)
	ids := func(names []string) string {
		list := "[]"
		for _, name := range names {
			if name[:1] != stack {
				list, variables = list+", var."+name, append(variables, name)
			} else {
				list += ", local." + name
			}
		}
		return `join(" ", concat(` + list + "))"
	}
	for _, t := range all {
		if t.stack() != stack {
			continue
		}
		own := "[]"
		if t.count > 0 {
			own = "strict_thing." + t.name + "[*].id"
			code += fmt.Sprintf("resource \"strict_thing\" %q {\n  count = %d\n  label = \"%[1]s.${count.index}\"\n  generation = %[3]d\n"+
				"  uses = %s\n  pins = %s\n  lifecycle { create_before_destroy = %t }\n}\n", t.name, t.count, t.generation, ids(t.uses), ids(t.pins), t.createsFirst)
		}
		code += fmt.Sprintf("locals { %s = %s }\noutput %[1]q { value = local.%[1]s }\n", t.name, own)
	}
	variables = slices.Compact(slices.Sorted(slices.Values(variables)))
	for _, name := range variables {
		code += fmt.Sprintf("variable %q { type = list(string) }\n", name)
	}
	return code, variables
}

// A strictEstate has a tree of stacks in the folder tree, and their modules wired into one state in twin.
type strictEstate struct {
	*estate
	engine      string
	cloud, twin strict.Cloud
}

var strictProvider = sync.OnceValues(func() ([]byte, error) {
	return probe.Build("github.com/terrace-iac/terrace/internal/testkit/strict/provider")
})

func newStrictEstate(t *testing.T, engine string) *strictEstate {
	e := &strictEstate{estate: newEstate(t, engine, false, "-- cloud/.keep --\n-- twin-cloud/.keep --\n")}
	e.cloud, e.twin = strict.Cloud(filepath.Join(e.dir, "cloud")), strict.Cloud(filepath.Join(e.dir, "twin-cloud"))
	program, err := strictProvider()
	e.must(err)
	e.engine, err = exec.LookPath(engine)
	e.must(err)
	installed := filepath.Join(".tmp/mirror", strict.Address, "1.0.0", runtime.GOOS+"_"+runtime.GOARCH, "terraform-provider-strict")
	e.write(installed, string(program))
	e.must(os.Chmod(filepath.Join(e.dir, installed), 0o755))
	e.write(".tmp/engine.tfrc", fmt.Sprintf("provider_installation {\n  filesystem_mirror { path = %q }\n}\n", filepath.Join(e.dir, ".tmp/mirror")))
	e.env = e.env.With(process.Env{
		"TG_TF_PATH": e.engine, "TF_CLI_CONFIG_FILE": filepath.Join(e.dir, ".tmp/engine.tfrc"), "TF_DISABLE_PLUGIN_TLS": "1",
		strict.CloudVariable: string(e.cloud),
	})
	return e
}

// lay writes the tree and its twin.
func (e *strictEstate) lay(all things) {
	twin := ""
	for _, stack := range all.stacks() {
		code, variables := all.module(stack)
		e.write("tree/"+stack+"/main.tf", code)
		e.write("twin/"+stack+"/main.tf", code)
		var dependencies []string
		inputs := ""
		twin += fmt.Sprintf("module %q {\n  source = \"./%[1]s\"\n", stack)
		for _, name := range variables {
			inputs += fmt.Sprintf("  %s = dependency.%s.outputs.%[1]s\n", name, name[:1])
			twin += fmt.Sprintf("  %s = module.%s.%[1]s\n", name, name[:1])
		}
		// A stack that no longer uses an upstream still comes after it, as it does in one state.
		for _, other := range all.stacks()[:slices.Index(all.stacks(), stack)] {
			dependencies = append(dependencies, fmt.Sprintf("dependency %q { config_path = \"../%[1]s\" }\n", other))
		}
		e.write("tree/"+stack+"/terragrunt.hcl", strings.Join(dependencies, "")+"inputs = {\n"+inputs+"}\n")
		twin += "}\n"
	}
	e.write("twin/main.tf", twin)
}

// bare runs the engine itself in a folder.
func (e *strictEstate) bare(dir string, cloud strict.Cloud, args ...string) error {
	_, err := process.Output(e.Context(), process.Command{
		Path: e.engine, Args: args, Dir: filepath.Join(e.dir, dir), Env: e.env.With(process.Env{strict.CloudVariable: string(cloud)}),
	})
	return err
}

// all is a run-all in the tree, to which every question is answered with yes.
func (e *strictEstate) all(args ...string) *child {
	c := e.command(append([]string{"run-all"}, args...)...)
	c.Dir, c.Stdin = filepath.Join(e.dir, "tree"), strings.NewReader(strings.Repeat("yes\n", 9))
	return c.start()
}

// begin applies a tree, and lays out the one that it is to become.
func (e *strictEstate) begin(before, after things) {
	e.Helper()
	e.lay(before)
	e.all("apply", "--non-interactive").exits(0)
	e.must(e.cloud.ClearLog())
	e.lay(after)
}

// finished fails unless nothing is left to do, and the cloud has refused nothing.
func (e *strictEstate) finished(objects string) {
	e.Helper()
	e.all("plan", "-detailed-exitcode").exits(0)
	if log := strings.Join(e.cloud.Log(), ", "); strings.Contains(log, "refuse") || e.cloud.String() != objects {
		e.Fatalf("the cloud has %s, want %s; it was told: %s", e.cloud, objects, log)
	}
}

// ways lists the commands of each way to apply. The last is the one to repeat.
var ways = map[string][][]string{
	"unattended": {{"apply", "--non-interactive"}},
	"confirmed":  {{"apply"}},
	"bundled":    {{"plan", "--out-dir", "../plans"}, {"apply", "--out-dir", "../plans"}},
}
