package stack

import (
	"maps"
	"path/filepath"
	"strings"
	"sync"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/module"
	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/state"
	"github.com/terrace-iac/terrace/internal/value"
	"github.com/terrace-iac/terrace/internal/workdir"
)

// StateRead is a terraform_remote_state of a stack's.
type StateRead struct {
	module.StateRead
	// Location is zero if only the engine can tell.
	Location state.Location
}

// Surroundings returns what m, which is the stack's module, runs with in a command. args has the extra
// arguments, and autoVarFiles gives the var-files that the engine loads by itself.
func (s *Located) Surroundings(m *module.Module, args engine.Args, env process.Env, autoVarFiles func() map[string][]byte) module.Surroundings {
	return module.Surroundings{
		Workspace: s.Spec.Workspace(env), Dir: s.Spec.Dir(), DataDir: s.Spec.DataDir(env),
		Variables: sync.OnceValue(func() map[string]cty.Value {
			dirs := []string{s.Folder(), m.Dir}
			return workdir.Settings{Inputs: s.Config, Env: env, VarFiles: autoVarFiles(), Args: args, Dirs: dirs}.Variables(m)
		}),
	}
}

// PlanSurroundings returns the Surroundings of the stack's plan, as they are before it has a working copy.
func (l *Locator) PlanSurroundings(s *Located) module.Surroundings {
	args := engine.Args{"plan"}
	if l.isRun(s) && l.Args.NeedsInputs() {
		args = l.Args
	}
	return s.Surroundings(s.Module, s.WithExtraArgs(args), WithExtraEnv(s.env, s.Config, args.Command()), s.Spec.AutoVarFiles)
}

// Locate finds where a read of the stack's leads.
func (s *Located) Locate(read module.StateRead) StateRead {
	backend, workspace := read.Backend, read.Workspace
	if !backend.IsKnown() || backend.IsNull() || backend.Type() != cty.String || !workspace.IsKnown() || !read.Config.IsKnown() {
		return StateRead{StateRead: read}
	}
	b, name := state.Backend{Type: backend.AsString(), Settings: value.Members(read.Config)}, ""
	if !workspace.IsNull() && workspace.Type() == cty.String {
		name = workspace.AsString()
	}
	if region, set := b.Settings["region"]; set && !region.IsKnown() { // it names no bucket
		delete(b.Settings, "region")
	}
	return StateRead{StateRead: read, Location: locationBy(s.Spec.InPlace, b, name, s.env)}
}

func locationFrom(dir string, b state.Backend, workspace string, env process.Env) state.Location {
	return locationBy(func(path string) string { return fsys.Abs(dir, path) }, b, workspace, env)
}

// locationBy is Backend.Location for one whose local paths are as they were written.
func locationBy(absolute func(string) string, b state.Backend, workspace string, env process.Env) state.Location {
	if b.Type == localBackend {
		b.Settings = maps.Clone(b.Settings)
		for name, written := range localPaths(b) {
			b.Settings[name] = cty.StringVal(absolute(written))
		}
	}
	return b.Location(workspace, env)
}

// findReads also has the working copy of a stack with no source lead to the local states among them.
func (l *Locator) findReads(s *Located) {
	s.States = lists.Map(s.Module.StateReads(l.PlanSurroundings(s)), s.Locate)
	for _, read := range s.States {
		if s.Spec.Root == "" && read.Location.IsFile() {
			path := fsys.Rel(fsys.Physical(s.Folder()), read.Location.Place)
			if written, _ := value.Attr(read.Config, "path"); strings.HasPrefix(path, "../") && !isAbsolute(written) {
				s.Spec.InputPaths = append(s.Spec.InputPaths, path)
			}
		}
	}
}

func isAbsolute(path cty.Value) bool {
	return path != cty.NilVal && path.IsKnown() && !path.IsNull() && path.Type() == cty.String && filepath.IsAbs(path.AsString())
}
