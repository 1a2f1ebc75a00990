package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/backend"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/process"
)

// A session is the temporary module, initialised.
type session struct {
	dir    string
	engine *engine.Engine
}

func (s *Store) open(ctx context.Context) (err error) {
	if s.session != nil {
		return nil
	}
	if !cty.ObjectVal(s.Settings).IsWhollyKnown() {
		return errors.New("the module's backend block has settings that only the engine can work out: move this state with `terrace state pull` and `terrace state push`")
	}
	block, err := s.Block(s.encryption)
	if err != nil {
		return err
	}
	opened := &session{}
	if opened.engine, err = engine.Find(ctx, s.engine, s.r.Root, s.env); err != nil {
		return err
	}
	if opened.dir, err = os.MkdirTemp("", "terrace-state-"); err != nil {
		return err
	}
	s.session = opened
	s.copyVersionFiles()
	noPlugins := filepath.Join(opened.dir, "no-plugins")
	if err = errors.Join(os.WriteFile(filepath.Join(opened.dir, "backend.tf"), append(block, s.code...), 0o600), os.Mkdir(noPlugins, 0o700)); err == nil {
		// init sets up the backend first. That it then finds none of the state's providers does no harm.
		_, err = s.run(ctx, Default, nil, "init", "-input=false", "-no-color", "-plugin-dir="+noPlugins)
	}
	if err != nil && (ctx.Err() != nil || !fsys.Exists(filepath.Join(opened.dir, ".terraform", "terraform.tfstate"))) {
		s.Close()
		return err
	}
	return nil
}

// copyVersionFiles lets a version manager choose the engine that it would in the stack's folder.
func (s *Store) copyVersionFiles() {
	for _, name := range []string{".opentofu-version", ".terraform-version", ".tool-versions"} {
		for dir := s.dir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			if data, err := os.ReadFile(filepath.Join(dir, name)); err == nil {
				_ = os.WriteFile(filepath.Join(s.session.dir, name), data, 0o600) // else the manager says what it lacks
				break
			}
		}
	}
}

func (s *Store) envFor(workspace string) process.Env {
	env := s.variables.With(s.env)
	if workspace != Default {
		env["TF_WORKSPACE"] = workspace
	}
	return env
}

// run runs a command that may take the lock, so that it ends well even if terrace is killed.
func (s *Store) run(ctx context.Context, workspace string, stdin []byte, args ...string) (string, error) {
	if err := s.open(ctx); err != nil {
		return "", err
	}
	var stdout, stderr bytes.Buffer
	command := process.Command{Args: args, Dir: s.session.dir, Env: s.envFor(workspace), Stdout: &stdout, Stderr: &stderr}
	if stdin != nil {
		command.Stdin = bytes.NewReader(stdin)
	}
	if err := s.session.engine.Run(ctx, command, s.session.dir); err != nil {
		return "", &engine.Failure{Command: args[0], Stderr: stderr.String(), Err: err}
	}
	return stdout.String(), nil
}

// Workspaces lists the store's workspaces, Default first.
func (s *Store) Workspaces(ctx context.Context) ([]string, error) {
	names := []string{Default}
	if s.Local() {
		for _, dir := range fsys.Subfolders(s.text("workspace_dir")) {
			names = append(names, filepath.Base(dir))
		}
	}
	if s.Local() || s.Single() {
		return names, nil
	}
	listing, err := s.run(ctx, Default, nil, "workspace", "list")
	if err != nil && strings.Contains(err.Error(), "workspaces not supported") {
		return names, nil
	}
	for line := range strings.Lines(engine.Uncoloured(listing)) {
		name := strings.TrimSpace(line[min(2, len(line)):])
		if (strings.HasPrefix(line, "* ") || strings.HasPrefix(line, "  ")) && name != "" && !strings.Contains(name, " ") && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names, err
}

// Single reports whether the store can hold only one state.
func (s *Store) Single() bool {
	_, named := s.Config.Location(Default, s.env)
	return s.Type == "http" || (named && (s.Type == "cloud" || s.Type == "remote"))
}

// absent reports whether a state is a file that is not there. Locking it would create its folder.
func (s *Store) absent(workspace string) bool {
	return s.Local() && !fsys.Exists(s.Location(workspace))
}

// Pull returns a state through the engine. The workspace must exist.
func (s *Store) Pull(ctx context.Context, workspace string) (Snapshot, error) {
	if s.absent(workspace) {
		return Snapshot{State: &backend.State{}}, nil
	}
	if err := s.open(ctx); err != nil {
		return Snapshot{}, err
	}
	data, err := s.session.engine.PullState(ctx, s.session.dir, s.envFor(workspace))
	if err != nil {
		return Snapshot{}, err
	}
	state, err := backend.ParseState(data)
	if err != nil {
		return Snapshot{}, err
	}
	s.r.Secrets.Add(cty.ObjectVal(state.Outputs))
	if state.Serial == 0 && len(state.Outputs)+len(state.Resources) == 0 {
		state = &backend.State{} // some backends make up an empty state, with a new lineage each time
	}
	return Snapshot{State: state, data: data}, nil
}

// CheckLock returns a stop if the state's lock is held. The workspace must exist.
func (s *Store) CheckLock(ctx context.Context, workspace string) error {
	if dir, name := filepath.Split(s.Location(workspace)); s.Local() && !fsys.Exists(dir+"."+name+".lock.info") {
		return nil
	}
	// This takes the lock, and writes nothing. It also fails if there is no state, which is fine.
	_, err := s.run(ctx, workspace, nil, "state", "rm", "-dry-run", "terraform_data.terrace_lock_check")
	if err != nil && strings.Contains(err.Error(), "Error acquiring the state lock") {
		return api.Stopf("%s is locked:\n%v", Shown(s.Location(workspace)), err)
	}
	return context.Cause(ctx)
}

// Push writes a state in the place of previous, and fails if that has changed since it was pulled.
func (s *Store) Push(ctx context.Context, workspace string, state, previous Snapshot) error {
	data, err := state.after(previous)
	if err == nil {
		_, err = s.run(ctx, workspace, data, "state", "push", "-")
	}
	return err
}

// Retire empties a state, and fails if that has changed since it was pulled.
func (s *Store) Retire(ctx context.Context, workspace string, previous Snapshot) error {
	return s.Push(ctx, workspace, nothing, previous)
}

// Discard removes a retired state altogether, where the backend has a way to.
func (s *Store) Discard(ctx context.Context, workspace string) (err error) {
	switch {
	case s.Local():
		err = fsys.Remove(s.Location(workspace))
	case workspace != Default:
		_, err = s.run(ctx, Default, nil, "workspace", "delete", workspace)
	case s.Type == "s3":
		err = s.r.Stores.Delete(ctx, s.Config, workspace, s.env, true)
	}
	if err != nil {
		return fmt.Errorf("the empty state at %s is left: %w", Shown(s.Location(workspace)), err)
	}
	return nil
}

// CheckVersioned returns an error for an S3 bucket that keeps no earlier versions of its states.
func (s *Store) CheckVersioned(ctx context.Context) error {
	if s.Type != "s3" {
		return nil
	}
	return s.r.Stores.CheckVersioned(ctx, s.Config, s.env)
}
