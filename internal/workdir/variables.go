package workdir

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/module"
	"github.com/terrace-iac/terrace/internal/process"
)

// Settings is all that gives a module's variables their values in one command.
type Settings struct {
	Inputs *config.Config
	Env    process.Env
	// VarFiles has those that the engine loads by itself, by name.
	VarFiles map[string][]byte
	Args     engine.Args
	// Dirs are where a var-file in Args is looked for.
	Dirs []string
}

// Variables returns what each variable of m receives, in the engine's order of precedence. After a
// var-file that cannot be read, all are unknown.
func (s Settings) Variables(m *module.Module) map[string]cty.Value {
	values := map[string]cty.Value{}
	receive := func(name string, v cty.Value) {
		if variable := m.Variables[name]; variable != nil {
			values[name], _ = variable.Receive(v)
		}
	}
	take := func(file map[string]cty.Value, err error) {
		if maps.Copy(values, file); err != nil {
			for name := range m.Variables {
				values[name] = cty.DynamicVal
			}
		}
	}
	for name := range m.Variables {
		if text, set := s.Env["TF_VAR_"+name]; set {
			receive(name, cty.StringVal(text))
		} else if input, set := s.Inputs.Inputs[name]; set {
			receive(name, input.Value)
		} else if s.Inputs.OpenInputs {
			values[name] = cty.DynamicVal
		}
	}
	names := slices.Sorted(maps.Keys(s.VarFiles))
	isAuto := func(name string) bool { return strings.Contains(name, ".auto.tfvars") }
	for _, name := range slices.Concat(lists.Filter(names, func(name string) bool { return !isAuto(name) }), lists.Filter(names, isAuto)) {
		take(config.ParseVarFile(name, s.VarFiles[name]))
	}
	for _, arg := range s.Args.WithEnvironment(s.Env).Parse() {
		if name, text, _ := strings.Cut(arg.Value, "="); arg.Name == "var" {
			receive(name, cty.StringVal(text))
		} else if arg.Name == "var-file" {
			take(s.readVarFile(arg.Value))
		}
	}
	return values
}

// readVarFile leaves a pipe to the engine.
func (s Settings) readVarFile(name string) (map[string]cty.Value, error) {
	for _, dir := range s.Dirs {
		if info, err := os.Stat(fsys.Abs(dir, name)); err == nil && info.Mode().IsRegular() {
			return config.ReadVarFile(fsys.Abs(dir, name))
		}
	}
	return nil, fs.ErrNotExist
}

// AutoVarFiles returns those that the engine will load by itself.
func (s *Spec) AutoVarFiles() map[string][]byte {
	c, _ := s.assemble(true) // ReadModule reports what cannot be read
	files, _ := c.top(s.moduleDir(), isAutoVarFile)
	return files
}

// AutoVarFiles returns those that the working copy has now.
func (c *Copy) AutoVarFiles() map[string][]byte {
	files := map[string][]byte{}
	entries, _ := os.ReadDir(c.Dir())
	for _, entry := range entries {
		if isAutoVarFile(entry.Name()) {
			files[entry.Name()], _ = os.ReadFile(filepath.Join(c.Dir(), entry.Name()))
		}
	}
	return files
}
