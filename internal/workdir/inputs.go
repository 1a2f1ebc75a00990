package workdir

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	hcljson "github.com/hashicorp/hcl/v2/json"
	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/diag"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/module"
	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/suggest"
	"github.com/terrace-iac/terrace/internal/value"
)

// Linux allows 128 KiB in one variable, and systems differ in what they allow in all.
const (
	maxEnvValue = 30 << 10
	maxEnvTotal = 200 << 10
)

// Inputs is how a stack's inputs reach the engine. They travel as TF_VAR_ variables, which rank
// below every other way to set one. What those cannot carry goes into a var-file, which ranks
// above; so that file leaves out whatever something else sets.
type Inputs struct {
	Env  process.Env
	File map[string]cty.Value
	// Unknown holds the values that cannot travel at all, as the module would receive them.
	Unknown  map[string]cty.Value
	Warnings []string
}

// RouteInputs decides the way for each input. assigned names the variables that are set otherwise.
func RouteInputs(c *config.Config, m *module.Module, assigned []string) Inputs {
	in := Inputs{Env: process.Env{}, File: map[string]cty.Value{}, Unknown: map[string]cty.Value{}}
	if c.OpenInputs {
		for name := range m.Variables {
			if !slices.Contains(assigned, name) {
				in.Unknown[name] = cty.DynamicVal
			}
		}
		return in
	}
	budget := maxEnvTotal
	// Declared variables have the first call on the environment. Hooks may want the others.
	names := slices.Sorted(maps.Keys(c.Inputs))
	slices.SortStableFunc(names, func(a, b string) int { return rank(m.Variables[a]) - rank(m.Variables[b]) })
	for _, name := range names {
		variable, declared := m.Variables[name]
		if !declared {
			variable = &module.Variable{Name: name, Type: cty.DynamicPseudoType, Nullable: true}
			if hint := slip(c, m, name, assigned); hint != "" {
				in.Warnings = append(in.Warnings, fmt.Sprintf("%s: the module has no variable %q.%s", diag.Place(c.Inputs[name].Range), name, hint))
			}
		}
		received, flagged := variable.Receive(c.Inputs[name].Value)
		outranked := slices.Contains(assigned, name)
		if flagged && !outranked {
			in.Warnings = append(in.Warnings, fmt.Sprintf("%s: input %q is a list or an object, but the variable is a string, and gets its JSON text",
				diag.Place(c.Inputs[name].Range), name))
		}
		if !received.IsWhollyKnown() {
			if declared && !outranked {
				in.Unknown[name] = received
			}
			continue
		}
		if text, ok := variable.EnvText(received); ok && len(text) <= min(maxEnvValue, budget) && !strings.ContainsAny(name, "=\x00") {
			in.Env["TF_VAR_"+name], budget = text, budget-len(text)
		} else if declared && !outranked {
			in.File[name] = received
		}
	}
	return in
}

// slip returns a hint if an input that the module does not declare stands in the stack's own file,
// and is nearly the name of a variable that nothing sets. Any other is most likely meant to be unused.
func slip(c *config.Config, m *module.Module, name string, assigned []string) string {
	if input := c.Inputs[name]; !input.Literal || input.Range.Filename != c.File {
		return ""
	}
	return suggest.Hint(name, slices.DeleteFunc(slices.Collect(maps.Keys(m.Variables)), func(variable string) bool {
		_, isInput := c.Inputs[variable]
		return isInput || slices.Contains(assigned, variable)
	}))
}

func rank(v *module.Variable) int {
	if v == nil {
		return 1
	}
	return 0
}

// WriteVarFile writes the file for in.File outside the module's folder, and returns its path.
func (c *Copy) WriteVarFile(in Inputs) (string, error) {
	file := filepath.Join(c.Base(), "inputs.tfvars.json")
	return file, os.WriteFile(file, value.JSON(cty.ObjectVal(in.File)), 0o600)
}

// AssignedBy names the variables that a command line and its environment set. Var-files count from dir.
func AssignedBy(args engine.Args, env process.Env, dirs ...string) []string {
	var names []string
	for name := range env {
		if variable, ok := strings.CutPrefix(name, "TF_VAR_"); ok {
			names = append(names, variable)
		}
	}
	args = args.WithEnvironment(env)
	for _, assignment := range args.Values("var") {
		name, _, _ := strings.Cut(assignment, "=")
		names = append(names, name)
	}
	for _, file := range args.Values("var-file") {
		for _, dir := range dirs {
			data, _ := os.ReadFile(fsys.Abs(dir, file)) // the engine reports a missing one
			names = append(names, assignedIn(file, data)...)
		}
	}
	return names
}

// Assigned names the variables that the var-files which the engine loads by itself set.
func (c *Copy) Assigned() []string {
	var names []string
	for name, data := range c.AutoVarFiles() {
		names = append(names, assignedIn(name, data)...)
	}
	return names
}

func isAutoVarFile(name string) bool {
	name = strings.TrimSuffix(name, ".json")
	return name == "terraform.tfvars" || strings.HasSuffix(name, ".auto.tfvars")
}

func assignedIn(name string, data []byte) []string {
	var file *hcl.File
	if strings.HasSuffix(name, ".json") {
		file, _ = hcljson.Parse(data, name)
	} else {
		file, _ = hclsyntax.ParseConfig(data, name, hcl.InitialPos)
	}
	attrs, _ := file.Body.JustAttributes()
	return slices.Collect(maps.Keys(attrs))
}
