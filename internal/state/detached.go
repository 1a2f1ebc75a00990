package state

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/value"
)

// Detached reaches a stack's states without the stack: its folder may be gone, or not be there yet.
// The engine runs in a temporary module that holds only the backend, so it needs no provider.
// One goroutine uses it at a time, and must Close it.
type Detached struct {
	Backend
	// Workspace is the one that the stack has selected.
	Workspace string
	Access

	session *session
}

// Access is what it takes, besides its settings, to reach a backend.
type Access struct {
	Client *Client
	// Engine finds the program. It is nil where only local files may be read.
	Engine func(context.Context) (*engine.Engine, error)
	// Dir is the stack's folder, which need not exist.
	Dir string
	// Env has the credentials, and Variables the inputs that init needs.
	Env, Variables process.Env
	// Encryption is that of remote_state, and Code the module's own settings for it.
	Encryption map[string]cty.Value
	Code       []byte
	// Secret is told the outputs of each state that is pulled.
	Secret func(cty.Value)
}

// AnchorFiles makes the names of credential files absolute, since the engine runs elsewhere.
func (s *Detached) AnchorFiles(dir string, actual func(string) string) {
	for name := range s.Settings {
		path := s.text(name)
		if (name == "credentials" || strings.HasSuffix(name, "_file") || strings.HasSuffix(name, "_path") || name == "custom_ca_bundle") &&
			path != "" && fsys.Exists(fsys.Abs(dir, path)) {
			s.Settings[name] = cty.StringVal(actual(fsys.Abs(dir, path)))
		}
	}
}

func (s *Detached) text(name string) string {
	if v, ok := s.Settings[name]; ok && v.IsKnown() && !v.IsNull() && v.Type() == cty.String {
		return value.Plain(v).AsString()
	}
	return ""
}

// Map returns a store like s, with each of its text settings changed.
func (s *Detached) Map(change func(string) string) *Detached {
	other := *s
	other.Settings, other.session = maps.Clone(s.Settings), nil
	for name := range s.Settings {
		if text := s.text(name); text != "" {
			other.Settings[name] = cty.StringVal(change(text))
		}
	}
	return &other
}

// Local reports whether the states are files on this machine.
func (s *Detached) Local() bool { return s.Type == "local" }

// Named reports whether the settings tell where the states are.
func (s *Detached) Named() bool { return s.Backend.Location(s.Workspace, s.Env).Known() }

// Location returns where a workspace's state is. Where only the engine can tell, the place stands
// for the settings.
func (s *Detached) Location(workspace string) Location {
	if location := s.Backend.Location(workspace, s.Env); location.Known() {
		return location
	}
	settings := append(s.Variables.List(), string(value.Display(cty.ObjectVal(s.Settings))))
	return Location{Place: "the " + s.Type + " backend with the settings " + value.Digest(settings...)[:8] + ", workspace " + workspace}
}

// Holds reports whether the backend keeps the state of any workspace at a location.
func (s *Detached) Holds(location Location) bool {
	_, ok := s.WorkspaceAt(location, s.Env)
	return ok
}

// pathSettings names, by the type of backend, the setting that gives the end of a location.
var pathSettings = map[string]string{"s3": "key", "azurerm": "key", "gcs": "prefix", "consul": "path", "http": "address"}

// At returns a store with the settings and the identity of s that leads to another location in the
// same bucket or on the same server, or nil.
func (s *Detached) At(location Location) *Detached {
	name, host := pathSettings[s.Type], s.Location(Default).Host()
	own, place := s.Location(Default).Place, location.Place
	if s.Type == "gcs" {
		own, place = strings.TrimSuffix(own, "/default.tfstate"), strings.TrimSuffix(place, "/default.tfstate")
	}
	other := s.Map(func(text string) string { return text })
	switch {
	case s.Local() && location.IsFile():
		other.Settings["path"] = cty.StringVal(place)
	case name == "" || host == "" || location.Host() != host:
		return nil
	case s.Type == "http": // the addresses of its lock are built on that of the state
		other = s.Map(func(text string) string { return strings.Replace(text, own[len(host):], place[len(host):], 1) })
	default:
		other.Settings[name] = cty.StringVal(strings.TrimPrefix(place, strings.TrimSuffix(own, strings.Trim(s.text(name), "/"))))
	}
	if other.Workspace = Default; other.Location(Default) != location {
		return nil
	}
	return other
}

// Read returns a workspace's state. With no Engine it reads only local files, and otherwise gives
// ErrNeedsEngine.
func (s *Detached) Read(ctx context.Context, workspace string) (*State, error) {
	if s.Engine == nil && !s.Local() {
		return nil, ErrNeedsEngine
	}
	state, err := s.Client.Direct(s.Backend, s.Env).Read(ctx, workspace)
	if errors.Is(err, ErrNoBucket) {
		return &State{}, nil
	} else if !errors.Is(err, ErrNeedsEngine) || s.Engine == nil {
		return state, err
	}
	if workspace != Default { // asking for one that is not there would create it
		if all, err := s.Workspaces(ctx); err != nil || !slices.Contains(all, workspace) {
			return &State{}, err
		}
	}
	if state, err = s.Pull(ctx, workspace); RefusedFirstWrite(err) {
		return &State{}, nil
	}
	return state, err
}

// Close removes the temporary module. s may be nil.
func (s *Detached) Close() {
	if s != nil && s.session != nil {
		_ = os.RemoveAll(s.session.dir)
		s.session = nil
	}
}
