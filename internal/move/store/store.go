// Package store reaches a stack's states without the stack: its folder may be gone, or not be there
// yet. The engine runs in a temporary module that holds only the backend, so it needs no provider.
package store

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/backend"
	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/diag"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/runner"
	"github.com/terrace-iac/terrace/internal/value"
	"github.com/terrace-iac/terrace/internal/workdir"
)

// Default is the name of the workspace that every store has.
const Default = "default"

// Store is a backend with all that it takes to reach it. One goroutine uses it at a time.
type Store struct {
	backend.Config
	// Workspace is the one that the stack has selected.
	Workspace string

	r          *runner.Runner
	engine     string // the name or the absolute path of the program, or "" for the usual one
	dir        string // the stack's folder, which need not exist
	env        process.Env
	variables  process.Env // the inputs that init needs
	encryption map[string]cty.Value
	code       []byte // the module's own encryption settings
	session    *session
}

// ErrUnknown is the answer for a stack whose backend settings are not known.
var ErrUnknown = errors.New("its backend settings are not known")

// Of returns the store of a site. actual maps the paths in the site to those of the real tree.
// r is the real tree's runner. The caller must Close the store.
func Of(ctx context.Context, r *runner.Runner, site *runner.Site, actual func(string) string) (*Store, error) {
	return of(ctx, r, site, site.Config, actual)
}

// of takes the credentials and the variables from identity, and all else from site.
func of(ctx context.Context, r *runner.Runner, site *runner.Site, identity *config.Config, actual func(string) string) (*Store, error) {
	if site.Store.Type == "" || site.HasUnknown(config.PartBackend) || hidesBackend(site) {
		return nil, ErrUnknown
	}
	env, err := r.CommandEnv(ctx, identity, "init", "apply", "output")
	if err != nil {
		return nil, err
	}
	s := &Store{
		Config: site.Store.ForEngine(), Workspace: cmp.Or(site.Store.Workspace, env["TF_WORKSPACE"], Default),
		engine: engineOf(r, site, actual), r: r, dir: actual(site.Dir), env: process.Env{}, variables: process.Env{},
	}
	for name, text := range env {
		if !strings.HasPrefix(name, "TF_CLI_ARGS") && name != "TF_DATA_DIR" && name != "TF_WORKSPACE" {
			s.env[name] = actual(text)
		}
	}
	if site.RemoteState != nil {
		s.encryption = site.RemoteState.Encryption
	}
	if site.Sketch != nil {
		s.readModule(site, actual)
	}
	s = s.Map(actual)
	s.anchorFiles(site.Dir, actual)
	return s, nil
}

// hidesBackend reports whether the backend may be in generated code that is not known.
func hidesBackend(site *runner.Site) bool {
	return site.RemoteState == nil && site.HasUnknown(config.PartGenerated) && (site.Sketch == nil || site.Module.Backend == nil)
}

func engineOf(r *runner.Runner, site *runner.Site, actual func(string) string) string {
	name, from := r.Engine, r.Dir
	if name == "" {
		name, from = site.Config.Engine, site.Dir
	}
	if name == "" || filepath.Base(name) == name {
		return name
	}
	return actual(fsys.Abs(from, name))
}

func (s *Store) readModule(site *runner.Site, actual func(string) string) {
	inputs := workdir.RouteInputs(site.Config, site.Module, nil).Env
	for _, name := range site.Module.InitVariables() {
		if text, ok := inputs["TF_VAR_"+name]; ok {
			s.variables["TF_VAR_"+name] = actual(text)
		}
	}
	if site.Module.Encrypted {
		s.code = encryptionCode(site, len(s.encryption) == 0)
	}
}

// anchorFiles makes the names of credential files absolute, since the engine runs elsewhere.
func (s *Store) anchorFiles(dir string, actual func(string) string) {
	for name := range s.Settings {
		path := s.text(name)
		if (name == "credentials" || strings.HasSuffix(name, "_file") || strings.HasSuffix(name, "_path") || name == "custom_ca_bundle") &&
			path != "" && fsys.Exists(fsys.Abs(dir, path)) {
			s.Settings[name] = cty.StringVal(actual(fsys.Abs(dir, path)))
		}
	}
}

func (s *Store) text(name string) string {
	if v, ok := s.Settings[name]; ok && v.IsKnown() && !v.IsNull() && v.Type() == cty.String {
		return value.Plain(v).AsString()
	}
	return ""
}

// Map returns a store like s, with each of its text settings changed.
func (s *Store) Map(change func(string) string) *Store {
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
func (s *Store) Local() bool { return s.Type == "local" }

// Named reports whether the settings tell where the states are.
func (s *Store) Named() bool {
	_, named := s.Config.Location(s.Workspace, s.env)
	return named
}

// Location names a workspace's state, without secrets. Where only the engine can tell the place,
// the name stands for the settings.
func (s *Store) Location(workspace string) string {
	if location, ok := s.Config.Location(workspace, s.env); ok {
		return location
	}
	settings := append(s.variables.List(), string(value.Display(cty.ObjectVal(s.Settings))))
	return "the " + s.Type + " backend with the settings " + runner.Digest(settings...)[:8] + ", workspace " + workspace
}

// Shown returns a location as a message gives it.
func Shown(location string) string {
	if filepath.IsAbs(location) {
		return diag.Path(location)
	}
	return location
}

// Holds returns the workspace whose state is at a location, if the store has one there.
func (s *Store) Holds(location string) (workspace string, ok bool) {
	return WorkspaceAt(s.Config, s.env, location)
}

// WorkspaceAt returns the workspace whose state a backend would keep at a location, if any.
func WorkspaceAt(c backend.Config, env process.Env, location string) (workspace string, ok bool) {
	if own, _ := c.Location(Default, env); own == location {
		return Default, true
	}
	const wildcard = "any-workspace-at-all"
	pattern, _ := c.Location(wildcard, env)
	before, after, varies := strings.Cut(pattern, wildcard)
	workspace, starts := strings.CutPrefix(location, before)
	workspace, ends := strings.CutSuffix(workspace, after)
	return workspace, varies && starts && ends && workspace != "" && !strings.ContainsAny(workspace, `/\`)
}

// At returns a store with the settings and the identity of s that leads to another location in the
// same bucket or on the same server, or nil.
func (s *Store) At(location string) *Store {
	place, _, _ := strings.Cut(location, " (")
	name := map[string]string{"s3": "key", "azurerm": "key", "gcs": "prefix", "consul": "path", "http": "address", "local": "path"}[s.Type]
	own, _, _ := strings.Cut(s.Location(Default), " (")
	if s.Type == "gcs" {
		own, place = strings.TrimSuffix(own, "/default.tfstate"), strings.TrimSuffix(place, "/default.tfstate")
	}
	var other *Store
	switch server := strings.Join(strings.SplitN(own, "/", 4)[:min(3, strings.Count(own, "/"))], "/") + "/"; {
	case s.Local() && filepath.IsAbs(location):
		other = s.Map(func(text string) string { return text })
		other.Settings[name] = cty.StringVal(location)
	case name == "" || !strings.HasPrefix(place, server):
		return nil
	case s.Type == "http": // the addresses of its lock are built on that of the state
		other = s.Map(func(text string) string { return strings.Replace(text, own[len(server)-1:], place[len(server)-1:], 1) })
	default:
		other = s.Map(func(text string) string { return text })
		other.Settings[name] = cty.StringVal(strings.TrimPrefix(place, strings.TrimSuffix(own, strings.Trim(s.text(name), "/"))))
	}
	if other.Workspace = Default; other.Location(Default) != location {
		return nil
	}
	return other
}

// Read returns a workspace's state. Under an offline runner, it reads only local files, and
// otherwise gives backend.ErrNeedsEngine.
func (s *Store) Read(ctx context.Context, workspace string) (*backend.State, error) {
	if s.r.Offline && !s.Local() {
		return nil, backend.ErrNeedsEngine
	}
	state, err := s.r.Stores.Read(ctx, s.Config, workspace, s.env)
	if errors.Is(err, backend.ErrNoBucket) {
		return &backend.State{}, nil
	} else if !errors.Is(err, backend.ErrNeedsEngine) || s.r.Offline {
		return state, err
	}
	if workspace != Default { // asking for one that is not there would create it
		if all, err := s.Workspaces(ctx); err != nil || !slices.Contains(all, workspace) {
			return &backend.State{}, err
		}
	}
	snapshot, err := s.Pull(ctx, workspace)
	return snapshot.State, err
}

// Close removes the temporary module. s may be nil.
func (s *Store) Close() {
	if s != nil && s.session != nil {
		_ = os.RemoveAll(s.session.dir)
		s.session = nil
	}
}
