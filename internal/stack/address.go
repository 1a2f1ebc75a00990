package stack

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/diag"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/module"
	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/state"
	"github.com/terrace-iac/terrace/internal/value"
)

const (
	localBackend = "local"
	// StateFile is the name of the state of a stack that has no backend.
	StateFile = "terraform.tfstate"
)

// Address is the way to a stack's state, as the engine would go it if no hook ran first.
type Address struct {
	// Backend joins the module's backend block, remote_state and -backend-config. A local backend's
	// paths are absolute.
	state.Backend
	// Workspace is the selected one, or "" for the default.
	Workspace string
	// File is what -state names, by an absolute path. It replaces the paths of a local backend.
	File string
	// Location is zero if only the engine can tell.
	Location state.Location

	known   bool              // all settings are
	written map[string]string // a local backend's paths as they were written
	shared  bool              // the stack's folder holds others too
}

// RemoteBackend returns the backend that a remote_state block describes.
func RemoteBackend(remote *config.RemoteState) state.Backend {
	return state.Backend{Type: remote.Backend, Settings: remote.Settings}
}

// Known reports whether terrace has all the settings that the engine will have.
func (a Address) Known() bool { return a.known }

// Local reports whether the states are files on this machine.
func (a Address) Local() bool { return a.Type == localBackend }

// In returns the address of another workspace in the same backend.
func (a Address) In(workspace string, env process.Env) Address {
	if a.Workspace = workspace; a.known {
		backend, workspace := a.ToRead()
		a.Location = backend.Location(workspace, env)
	}
	return a
}

// ToRead returns the backend and the workspace that lead to the state with no further flag.
func (a Address) ToRead() (state.Backend, string) {
	if a.File != "" {
		return state.Backend{Type: localBackend, Settings: map[string]cty.Value{"path": cty.StringVal(a.File)}}, ""
	}
	return a.ForEngine(), a.Workspace
}

// LocalPath returns a local backend's path or workspace_dir: absolute, and as it was written.
func (a Address) LocalPath(name string) (path, written string, ok bool) {
	if written, ok = a.written[name]; !ok {
		return "", "", false
	}
	return a.Settings[name].AsString(), written, true
}

// InOwnFolder reports whether the state is the one in the stack's own folder, which no other would choose.
func (a Address) InOwnFolder() bool {
	return a.written["path"] == StateFile && a.File == "" && !a.shared
}

// findState works out the backend that the engine will use.
func (l *Locator) findState(s *Located) (Address, error) {
	backend, err := declaredBackend(s)
	if err != nil {
		return Address{}, err
	}
	env := WithExtraEnv(s.env, s.Config, "init", "apply", l.Args.Command())
	a := Address{Backend: backend}
	a.known = a.overlay(s, l.backendArgs(s, env)) && cty.ObjectVal(a.Settings).IsWhollyKnown() &&
		!s.HasUnknown(config.PartBackend) && (s.Module.Backend != nil || !s.HasUnknown(config.PartGenerated))
	if a.Local() {
		a.anchor(s)
		a.File = l.stateFlag(s)
	}
	return a.In(s.Spec.Workspace(env), env), nil
}

// declaredBackend returns the backend that the module has once all files are in place. A generated
// block is only one of them: it may be skipped for a file of that name, or be overridden.
func declaredBackend(s *Located) (state.Backend, error) {
	backend := state.Backend{Type: localBackend, Settings: map[string]cty.Value{}}
	declared, remote := s.Module.Backend, s.RemoteState
	if declared != nil {
		backend.Type = declared.Type
		maps.Copy(backend.Settings, declared.Settings)
	}
	switch {
	case remote == nil:
	case declared != nil && remote.Generate != nil:
		if declared.Type == remote.Backend {
			maps.Copy(backend.Settings, RemoteBackend(remote).Provisioning())
		}
	case (declared != nil && declared.Type == remote.Backend) || s.HasUnknown(config.PartGenerated) || s.Empty() || s.AwaitsBackend():
		backend.Type = remote.Backend
		maps.Copy(backend.Settings, remote.Settings)
	case remote.Generate != nil && remote.Generate.IfExists == "skip":
		return backend, diag.At(remote.Range, "The module has no such backend block", fmt.Sprintf(
			"%s is there already, so if_exists = \"skip\" generates none, and these settings would go unused. Give it another path.", remote.Generate.Path))
	default:
		return backend, NoBackendBlock(remote)
	}
	return backend, nil
}

// AwaitsBackend reports whether the block that remote_state fills in has yet to come from a hook.
func (s *Located) AwaitsBackend() bool {
	return s.RemoteState != nil && s.RemoteState.Generate == nil && s.Module.Backend == nil && s.HasSetupHooks() &&
		!s.HasUnknown(config.PartGenerated) && !s.Empty()
}

// NoBackendBlock is the error for a remote_state that has no block to fill in.
func NoBackendBlock(remote *config.RemoteState) error {
	return diag.At(remote.Range, "The module has no such backend block", fmt.Sprintf(
		"remote_state only fills in a block, so these settings would go unused. "+
			"Add terraform { backend %q {} } to the module, or generate to remote_state.", remote.Backend))
}

// WithBackendOf returns the stack as it is with the backend block of m, its module after the hooks.
// That is s itself if they have changed none.
func (l *Locator) WithBackendOf(s *Located, m *module.Module) (*Located, error) {
	was, now := s.Module.Backend, m.Backend
	if was == now || (was != nil && now != nil && was.Type == now.Type && cty.ObjectVal(was.Settings).RawEquals(cty.ObjectVal(now.Settings))) {
		return s, nil
	}
	moved := *s
	moved.Module = m
	var err error
	moved.State, err = l.findState(&moved)
	return &moved, err
}

// isRun reports whether the flags of the command line are meant for a stack.
func (l *Locator) isRun(s *Located) bool { return l.Many || s.Folder() == l.Dir }

// backendArgs returns the values of -backend-config that init gets.
func (l *Locator) backendArgs(s *Located, env process.Env) []string {
	args := s.WithExtraArgs(engine.Args{"init"}).WithEnvironment(env).Values("backend-config")
	if byHand := l.Args.Values("backend-config"); len(byHand) > 0 && l.isRun(s) {
		return append(args, byHand...)
	}
	return append(args, s.Spec.RecallInit().BackendArgs...)
}

// stateFlag returns the file that -state names for this command, or else for an apply, or "".
func (l *Locator) stateFlag(s *Located) string {
	commands := []engine.Args{{"apply"}}
	if l.isRun(s) && (l.Args.NeedsInputs() || l.Args.WritesState()) {
		commands = []engine.Args{l.Args, {"apply"}}
	}
	for _, args := range commands {
		if name := s.WithExtraArgs(args).Value("state"); name != "" {
			return fsys.Abs(s.Folder(), name)
		}
		if name := s.FullArgs(args).Value("state"); name != "" { // the engine gets the environment as it is
			return fsys.Abs(s.Spec.Dir(), name)
		}
	}
	return ""
}

// overlay adds -backend-config values, and reports whether it could read them all.
func (a *Address) overlay(s *Located, args []string) bool {
	for _, arg := range args {
		if name, text, ok := strings.Cut(arg, "="); ok {
			a.Settings[name] = cty.StringVal(text)
			continue
		}
		values, err := config.ReadVarFile(fsys.Abs(s.Folder(), arg))
		if err != nil {
			values, err = config.ReadVarFile(fsys.Abs(s.Spec.ModuleSource(), arg))
		}
		if err != nil {
			return false
		}
		maps.Copy(a.Settings, values)
	}
	return true
}

// anchor makes a local backend's paths absolute. The engine would count a relative one from the
// working copy, and the state would go with the cache. So it counts from the stack's folder, unless
// it climbs out of the cache of a stack with a source, as some trees arrange on purpose.
func (a *Address) anchor(s *Located) {
	a.written, a.shared = localPaths(a.Backend), s.Spec.Variant != ""
	for name, written := range a.written {
		path := fsys.Abs(s.Spec.Dir(), written)
		if s.Spec.Root == "" || fsys.Inside(filepath.Dir(s.Spec.Base()), path) {
			path = fsys.Abs(s.Folder(), written)
		}
		a.Settings[name] = cty.StringVal(path)
	}
}

// localPaths returns those of a local backend that are known, with the defaults filled in.
func localPaths(b state.Backend) map[string]string {
	paths := map[string]string{"path": StateFile, "workspace_dir": StateFile + ".d"}
	for name, fallback := range paths {
		if v, ok := b.Settings[name]; ok && !v.IsKnown() {
			delete(paths, name)
		} else if ok && !v.IsNull() && v.Type() == cty.String {
			paths[name] = cmp.Or(value.Plain(v).AsString(), fallback)
		}
	}
	return paths
}
