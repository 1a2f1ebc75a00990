package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/diag"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/stack"
	"github.com/terrace-iac/terrace/internal/state"
	"github.com/terrace-iac/terrace/internal/value"
	"github.com/terrace-iac/terrace/internal/workdir"
)

// addBackend gives an init the backend's settings, in files, since they may hold secrets.
func (j *Job) addBackend(ctx context.Context, c *call, last workdir.Init) (cleanUp func(), err error) {
	var files []string
	cleanUp = func() {
		for _, file := range files {
			_ = os.Remove(file)
		}
	}
	if j.AwaitsBackend() {
		return cleanUp, stack.NoBackendBlock(j.RemoteState)
	}
	if err := j.r.AutoBootstrap(ctx, j.Located); err != nil {
		return cleanUp, err
	}
	if err := j.allowChange(ctx, c, last); err != nil {
		return cleanUp, err
	}
	remote, paths := j.initSettings()
	for i, settings := range []state.Backend{remote, paths} {
		if len(settings.Settings) == 0 {
			continue
		}
		file := filepath.Join(j.copy.Base(), fmt.Sprintf("%d.tfbackend", i))
		files = append(files, file)
		if err := os.WriteFile(file, settings.ConfigFile(), 0o600); err != nil {
			return cleanUp, err
		}
		if i == 0 { // the user's own -backend-config wins over remote_state, and is part of paths
			c.args = c.args.Insert("-backend-config=" + file)
		} else {
			c.args = append(slices.Clip(c.args), "-backend-config="+file)
		}
	}
	return cleanUp, nil
}

// initSettings returns what init must be told beyond the module's backend block. Local paths within
// the tree are given from the working copy, so that a saved plan does not tie itself to a checkout.
func (j *Job) initSettings() (remote, paths state.Backend) {
	if j.RemoteState != nil && j.RemoteState.Generate == nil {
		remote = stack.RemoteBackend(j.RemoteState).ForEngine()
	}
	paths = state.Backend{Settings: map[string]cty.Value{}}
	root, from := fsys.Physical(j.r.Root), fsys.Physical(j.Spec.Dir())
	for _, name := range []string{"path", "workspace_dir"} {
		path, _, ok := j.State.LocalPath(name)
		if !ok {
			continue
		}
		if to := fsys.Physical(path); fsys.Inside(root, to) && fsys.Inside(root, from) {
			path, _ = filepath.Rel(from, to)
		}
		paths.Settings[name] = cty.StringVal(filepath.ToSlash(path))
	}
	return remote, paths
}

// Reconfigured reports whether the user has told init, by -reconfigure, to start afresh at the place to
// which a stack's backend points now.
func (r *Runner) Reconfigured(s *stack.Located) bool {
	now := r.Portable(s.State.ForEngine().Location("", r.Environment()).String())
	return s.FullArgs(engine.Args{"init"}).Has("reconfigure") || (now != "" && s.Spec.RecallInit().Reconfigured == now)
}

// allowChange lets init take changed backend settings where no state can be left behind by that.
// Otherwise the user must say whether the state is to move.
func (j *Job) allowChange(ctx context.Context, c *call, last workdir.Init) error {
	all := c.fullArgs()
	if all.Has("reconfigure") || all.Has("migrate-state") || all.Has("force-copy") || j.State.Type == "cloud" {
		return nil
	}
	there, err := j.readDirectly(ctx)
	if errors.Is(err, state.ErrNoBucket) {
		return err
	}
	switch now := j.wanted(c).Location; {
	case last.Location == "" || now == "":
		return nil // a first init; or the engine decides
	case last.Location != now && (err != nil || !there.Exists()) && !j.r.isEmptyFile(last.Location):
		return api.Stopf("the backend changed from %s to %s, and no state was found at the new place.\n"+
			"In the stack's folder, `terrace init -migrate-state` moves the state, and `terrace init -reconfigure` leaves it behind", last.Location, now)
	}
	c.args = c.args.Insert("-reconfigure")
	return nil
}

// isEmptyFile reports whether a portable location is a local file with no resources in it.
func (r *Runner) isEmptyFile(location string) bool {
	path := r.Concrete(location)
	if !filepath.IsAbs(path) {
		return false
	}
	file, err := readStateFile(path)
	return err == nil && file.state != nil && file.state.ManagedCount() == 0
}

// checkLeftBehind stops a stack that would start from nothing in a new backend, while the state
// from before it had one lies in its folder.
func (j *Job) checkLeftBehind(ctx context.Context, args engine.Args) error {
	own := filepath.Join(j.Dir, stack.StateFile)
	path, _, _ := j.State.LocalPath("path")
	if !args.NeedsInputs() || cmp.Or(j.State.File, path) == own || j.State.Workspace != "" {
		return nil
	}
	if file, _ := readStateFile(own); file.state.ManagedCount() == 0 {
		return nil
	}
	current, err := j.stateAfterInit(ctx)
	if err != nil || current.Exists() {
		return err
	}
	return api.Stopf("%s holds resources, but the stack's backend is now elsewhere, and empty.\n"+
		"In the stack's folder, `terrace state push terraform.tfstate` takes the state there. If it is of no use, move the file away", diag.Path(own))
}

// BackendNow returns a digest of the settings with which the working copy reaches a remote backend, or "".
func (j *Job) BackendNow(ctx context.Context) (string, error) {
	env, err := j.commandEnv(ctx, "plan")
	if err != nil || j.State.Local() {
		return "", err
	}
	return value.Digest(j.r.Portable(j.Spec.BackendSettings(env))), nil
}
