package state

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/process"
)

// A session is the temporary module, initialised.
type session struct {
	dir    string
	engine *engine.Engine
}

func (s *Detached) open(ctx context.Context) (err error) {
	if s.session != nil {
		return nil
	}
	if !cty.ObjectVal(s.Settings).IsWhollyKnown() {
		return errors.New("the module's backend block has settings that only the engine can work out: move this state with `terrace state pull` and `terrace state push`")
	}
	block, err := s.Block(s.Encryption)
	if err != nil {
		return err
	}
	opened := &session{}
	if opened.engine, err = s.Engine(ctx); err != nil {
		return err
	}
	if opened.dir, err = os.MkdirTemp("", "terrace-state-"); err != nil {
		return err
	}
	s.session = opened
	s.copyVersionFiles()
	noPlugins := filepath.Join(opened.dir, "no-plugins")
	if err = errors.Join(os.WriteFile(filepath.Join(opened.dir, "backend.tf"), append(block, s.Code...), 0o600), os.Mkdir(noPlugins, 0o700)); err == nil {
		// init sets up the backend first. That it then finds none of the state's providers does no harm.
		err = s.run(ctx, Default, nil, "init", "-input=false", "-no-color", "-plugin-dir="+noPlugins)
	}
	if err != nil && (ctx.Err() != nil || !fsys.Exists(filepath.Join(opened.dir, ".terraform", "terraform.tfstate"))) {
		s.Close()
		return err
	}
	return nil
}

// copyVersionFiles lets a version manager choose the engine that it would in the stack's folder.
func (s *Detached) copyVersionFiles() {
	for _, name := range []string{".opentofu-version", ".terraform-version", ".tool-versions"} {
		for dir := s.Dir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			if data, err := os.ReadFile(filepath.Join(dir, name)); err == nil {
				_ = os.WriteFile(filepath.Join(s.session.dir, name), data, 0o600) // else the manager says what it lacks
				break
			}
		}
	}
}

func (s *Detached) envFor(workspace string) process.Env {
	env := s.Variables.With(s.Env)
	if workspace != Default {
		env["TF_WORKSPACE"] = workspace
	}
	return env
}

// run runs a command that may take the lock, so that it ends well even if terrace is killed.
func (s *Detached) run(ctx context.Context, workspace string, stdin []byte, args ...string) error {
	if err := s.open(ctx); err != nil {
		return err
	}
	var stderr bytes.Buffer
	command := process.Command{Args: args, Dir: s.session.dir, Env: s.envFor(workspace), Stderr: &stderr}
	if stdin != nil {
		command.Stdin = bytes.NewReader(stdin)
	}
	if err := s.session.engine.Run(ctx, command, s.session.dir); err != nil {
		return &engine.Failure{Command: args[0], Stderr: stderr.String(), Err: err}
	}
	return nil
}

// Workspaces lists the store's workspaces, Default first.
func (s *Detached) Workspaces(ctx context.Context) ([]string, error) {
	switch {
	case s.Local():
		return localStore{s.Backend}.Workspaces(ctx)
	case s.Single():
		return []string{Default}, nil
	case WritesOnFirstLook(s.Type):
		if all, err := s.Client.Direct(s.Backend, s.Env).Workspaces(ctx); err == nil {
			return all, nil
		}
	}
	if err := s.open(ctx); err != nil {
		return nil, err
	}
	return s.byEngine(Default).Workspaces(ctx)
}

func (s *Detached) byEngine(workspace string) EngineStore {
	return EngineStore{Engine: s.session.engine, Dir: s.session.dir, Env: s.envFor(workspace), Type: s.Type}
}

// Single reports whether the store can hold only one state.
func (s *Detached) Single() bool {
	return s.Type == "http" || (RunsRemotely(s.Type) && s.Backend.Location(Default, s.Env).Known())
}

// Pull returns a state through the engine, fit to Push. The workspace must exist.
func (s *Detached) Pull(ctx context.Context, workspace string) (*State, error) {
	if s.wouldBeMade(ctx, workspace) {
		return &State{}, nil
	}
	if err := s.open(ctx); err != nil {
		return nil, err
	}
	state, err := s.byEngine(workspace).Read(ctx, "")
	if err == nil {
		s.Secret(cty.ObjectVal(state.Outputs))
	}
	return state, err
}

// wouldBeMade reports whether a state is not there, and the engine would make it or its folder just by looking.
func (s *Detached) wouldBeMade(ctx context.Context, workspace string) bool {
	if !WritesOnFirstLook(s.Type) {
		return s.Local() && !fsys.Exists(s.Location(workspace).Place)
	}
	found, err := s.Client.Direct(s.Backend, s.Env).Read(ctx, workspace)
	return err == nil && !found.Exists()
}

// CheckLock returns a stop if the state's lock is held. The workspace must exist.
func (s *Detached) CheckLock(ctx context.Context, workspace string) error {
	if (s.Local() && !locked(s.Location(workspace).Place)) || (!s.Local() && s.wouldBeMade(ctx, workspace)) {
		return nil
	}
	// This takes the lock, and writes nothing. It also fails if there is no state, which is fine.
	err := s.run(ctx, workspace, nil, "state", "rm", "-dry-run", "terraform_data.terrace_lock_check")
	if err != nil && strings.Contains(err.Error(), "Error acquiring the state lock") {
		return api.Stopf("%s is locked:\n%v", s.Location(workspace).Shown(), err)
	}
	return context.Cause(ctx)
}

// Push writes a state in the place of previous, and fails if that has changed since it was pulled.
func (s *Detached) Push(ctx context.Context, workspace string, state, previous *State) error {
	data, err := state.after(previous)
	if err == nil {
		err = s.run(ctx, workspace, data, "state", "push", "-")
	}
	return err
}

// Retire empties a state, and fails if that has changed since it was pulled.
func (s *Detached) Retire(ctx context.Context, workspace string, previous *State) error {
	return s.Push(ctx, workspace, nothing, previous)
}

// Discard removes a retired state altogether, where the backend has a way to.
func (s *Detached) Discard(ctx context.Context, workspace string) (err error) {
	switch {
	case s.Local():
		err = fsys.Remove(s.Location(workspace).Place)
	case workspace != Default:
		err = s.run(ctx, Default, nil, "workspace", "delete", workspace)
	case s.Type == "s3" || s.Type == "gcs":
		err = s.Client.Delete(ctx, s.Backend, workspace, s.Env, true)
	}
	if err != nil {
		return fmt.Errorf("the empty state at %s is left: %w", s.Location(workspace).Shown(), err)
	}
	return nil
}

// CheckVersioned returns an error for a bucket that keeps no earlier versions of its states.
func (s *Detached) CheckVersioned(ctx context.Context) error {
	return s.Client.CheckVersioned(ctx, s.Backend, s.Env)
}
