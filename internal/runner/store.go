package runner

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/backend"
	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/diag"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/value"
)

const localBackend = "local"

// Store is where a stack's state is.
type Store struct {
	// Config joins the module's backend block, remote_state and -backend-config. A local backend's
	// paths are absolute.
	backend.Config
	Workspace string
	// Location names the state, or is "" if only the engine can tell.
	Location string

	settled bool              // all settings are known
	written map[string]string // a local backend's paths as they were written
}

// findStore works out the backend that the engine will use.
func (r *Runner) findStore(ctx context.Context, s *Site) error {
	store := Store{Config: backend.Config{Type: localBackend, Settings: map[string]cty.Value{}}}
	declared, remote := s.Module.Backend, s.RemoteState
	if declared != nil {
		store.Type = declared.Type
		maps.Copy(store.Settings, declared.Settings)
	}
	if remote != nil && (declared == nil || declared.Type != remote.Backend) && !s.HasUnknown(config.PartGenerated) && !s.Empty() {
		return diag.At(remote.Range, "The module has no such backend block", fmt.Sprintf(
			"remote_state only fills in a block, so these settings would go unused. Add terraform { backend %q {} } to the module, or generate to remote_state.", remote.Backend))
	}
	if remote != nil && (remote.Generate == nil || declared == nil || remote.Generate.IfExists != "skip") {
		store.Type = remote.Backend
		maps.Copy(store.Settings, remote.Settings)
	}
	env, err := r.StackEnv(ctx, s.Dir)
	if err != nil {
		return err
	}
	env = withExtraEnv(env, s.Config, "init", "apply", r.Args.Command())
	store.settled = store.overlay(s, r.backendArgs(s, env)) && cty.ObjectVal(store.Settings).IsWhollyKnown() && !s.HasUnknown(config.PartBackend)
	store.Workspace = workspace(s, env)
	if store.Type == localBackend {
		store.anchor(s)
	}
	if store.settled && !s.namesWorkspace() && (declared != nil || !s.HasUnknown(config.PartGenerated)) {
		store.Location, _ = store.ForEngine().Location(store.Workspace, env)
	}
	s.Store = store
	return nil
}

// backendArgs returns the values of -backend-config that init gets.
func (r *Runner) backendArgs(s *Site, env process.Env) []string {
	args := withExtraArgs(s, engine.Args{"init"}).WithEnvironment(env).Values("backend-config")
	if byHand := r.Args.Values("backend-config"); len(byHand) > 0 && (r.All || s.Dir == r.Dir) {
		return append(args, byHand...)
	}
	return append(args, s.Spec.RecallInit().BackendArgs...)
}

// overlay adds -backend-config values, and reports whether it could read them all.
func (st *Store) overlay(s *Site, args []string) bool {
	for _, arg := range args {
		if name, text, ok := strings.Cut(arg, "="); ok {
			st.Settings[name] = cty.StringVal(text)
			continue
		}
		values, err := config.ReadVarFile(fsys.Abs(s.Dir, arg))
		if err != nil {
			values, err = config.ReadVarFile(fsys.Abs(s.Spec.ModuleSource(), arg))
		}
		if err != nil {
			return false
		}
		maps.Copy(st.Settings, values)
	}
	return true
}

func workspace(s *Site, env process.Env) string {
	name := env["TF_WORKSPACE"]
	if name == "" {
		selected, _ := os.ReadFile(filepath.Join(dataDir(s, env), "environment"))
		name = strings.TrimSpace(string(selected))
	}
	if name == "default" {
		return ""
	}
	return name
}

var workspaceCommand = regexp.MustCompile(`\bworkspace\s+(select|new)\b`)

func (s *Site) namesWorkspace() bool {
	return slices.ContainsFunc(s.Hooks, func(h config.Hook) bool { return workspaceCommand.MatchString(strings.Join(h.Execute, " ")) })
}

// HookChoseWorkspace reports whether a hook is seen to select the workspace, so that which state
// the stack has is known only once its hooks have run.
func (s *Site) HookChoseWorkspace() bool {
	return len(s.Hooks) > 0 && (s.namesWorkspace() || workspace(s, nil) != "")
}

func dataDir(s *Site, env process.Env) string {
	return fsys.Abs(s.Spec.Dir(), cmp.Or(env["TF_DATA_DIR"], ".terraform"))
}

// anchor makes a local backend's paths absolute. The engine would count a relative one from the
// working copy, and the state would go with the cache. So it counts from the stack's folder, unless
// it climbs out of the cache of a stack with a source, as some trees arrange on purpose.
func (st *Store) anchor(s *Site) {
	st.written = map[string]string{}
	for name, fallback := range map[string]string{"path": "terraform.tfstate", "workspace_dir": "terraform.tfstate.d"} {
		written := fallback
		if v, ok := st.Settings[name]; ok && !v.IsKnown() {
			continue
		} else if ok && !v.IsNull() && v.Type() == cty.String {
			written = cmp.Or(value.Plain(v).AsString(), fallback)
		}
		path := fsys.Abs(s.Spec.Dir(), written)
		if s.Spec.Root == "" || fsys.Inside(filepath.Dir(s.Spec.Base()), path) {
			path = fsys.Abs(s.Dir, written)
		}
		st.written[name], st.Settings[name] = written, cty.StringVal(path)
	}
}

// localPath returns one of a local backend's absolute paths.
func (st *Store) localPath(name string) (string, bool) {
	if _, ok := st.written[name]; !ok {
		return "", false
	}
	return st.Settings[name].AsString(), true
}

// initSettings returns what init must be told beyond the module's backend block. Local paths within
// the tree are given from the working copy, so that a saved plan does not tie itself to a checkout.
func (r *Runner) initSettings(s *Site) (remote, paths backend.Config) {
	if s.RemoteState != nil && s.RemoteState.Generate == nil {
		remote = backend.Config{Type: s.RemoteState.Backend, Settings: s.RemoteState.Settings}.ForEngine()
	}
	paths = backend.Config{Type: localBackend, Settings: map[string]cty.Value{}}
	root, from := fsys.Physical(r.Root), fsys.Physical(s.Spec.Dir())
	for _, name := range slices.Sorted(maps.Keys(s.Store.written)) {
		path, _ := s.Store.localPath(name)
		if to := fsys.Physical(path); fsys.Inside(root, to) && fsys.Inside(root, from) {
			path, _ = filepath.Rel(from, to)
		}
		paths.Settings[name] = cty.StringVal(filepath.ToSlash(path))
	}
	return remote, paths
}

// Location returns where a stack's state is, or "". It can tell for a stack whose module has not
// been downloaded, if remote_state does.
func (r *Runner) Location(s *Site) string {
	if s.Sketch != nil || s.RemoteState == nil || s.RemoteState.Backend == localBackend {
		return s.Store.Location
	}
	location, _ := backend.Config{Type: s.RemoteState.Backend, Settings: s.RemoteState.Settings}.ForEngine().Location(r.env["TF_WORKSPACE"], r.env)
	return location
}

// OwnState reports whether the state is the one in the stack's own folder, which no other would choose.
func (s *Site) OwnState() bool { return s.Store.written["path"] == "terraform.tfstate" }

// BackendOnly returns a Site with no module, for work on the store that remote_state names.
func BackendOnly(c *config.Config) *Site {
	return &Site{Config: c, Store: Store{Config: backend.Config{Type: c.RemoteState.Backend, Settings: c.RemoteState.Settings}}}
}
