package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/backend"
	"github.com/terrace-iac/terrace/internal/diag"
	"github.com/terrace-iac/terrace/internal/engine"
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
	if err := j.r.AutoBootstrap(ctx, j.Site); err != nil {
		return cleanUp, err
	}
	if err := j.allowChange(ctx, c, last); err != nil {
		return cleanUp, err
	}
	remote, paths := j.r.initSettings(j.Site)
	for i, settings := range []backend.Config{remote, paths} {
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

// AutoBootstrap is Bootstrap if the run asks for that, and the stack does not set disable_init.
func (r *Runner) AutoBootstrap(ctx context.Context, s *Site) error {
	if !r.BootstrapBackend || s.RemoteState == nil || s.RemoteState.DisableInit {
		return nil
	}
	return r.Bootstrap(ctx, s)
}

// Bootstrap creates what a stack's backend needs, if it is set by remote_state.
func (r *Runner) Bootstrap(ctx context.Context, s *Site) error {
	if s.RemoteState == nil {
		return nil
	}
	env, err := r.CommandEnv(ctx, s.Config, "init")
	if err != nil {
		return err
	}
	return r.Stores.Bootstrap(ctx, s.Store.Config, env, !r.NoBucketUpdate, func(text string) { r.Say(s.Dir, Info, text) })
}

// allowChange lets init take changed backend settings where no state can be left behind by that.
// Otherwise the user must say whether the state is to move.
func (j *Job) allowChange(ctx context.Context, c *call, last workdir.Init) error {
	all := c.args.WithEnvironment(c.env)
	if all.Has("reconfigure") || all.Has("migrate-state") || all.Has("force-copy") || j.Store.Type == "cloud" {
		return nil
	}
	state, err := j.r.readDirectly(ctx, j.Site)
	if errors.Is(err, backend.ErrNoBucket) {
		return err
	}
	switch now := j.wanted(c).Location; {
	case last.Location == "" || now == "":
		return nil // a first init; or the engine decides
	case last.Location != now && (err != nil || !state.Exists()) && !j.r.isEmptyFile(last.Location):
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
	own := filepath.Join(j.Dir, "terraform.tfstate")
	if path, _ := j.Store.localPath("path"); !args.NeedsInputs() || path == own || j.Store.Workspace != "" {
		return nil
	}
	if file, _ := readStateFile(own); file.state == nil || file.state.ManagedCount() == 0 {
		return nil
	}
	state, err := j.State(ctx)
	if err != nil || state.Exists() {
		return err
	}
	return api.Stopf("%s holds resources, but the stack's backend is now elsewhere, and empty.\n"+
		"In the stack's folder, `terrace state push terraform.tfstate` takes the state there. If it is of no use, move the file away", diag.Path(own))
}
