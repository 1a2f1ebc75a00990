package runner

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/providers"
	"github.com/terrace-iac/terrace/internal/value"
	"github.com/terrace-iac/terrace/internal/workdir"
)

// needsBackend is false for commands that must work on a blank account.
func needsBackend(args engine.Args) bool {
	return args.Command() != "validate" && args.Command() != "test"
}

// wanted describes the init that the working copy needs now.
func (j *Job) wanted(c *call) workdir.Init {
	lock, _ := os.ReadFile(filepath.Join(j.copy.Dir(), workdir.LockFile))
	code := []string{j.Engine.Path, j.r.Modules.InitDigest(c.module), string(lock), dataDir(j.Site, c.env)}
	for _, name := range c.module.InitVariables() {
		code = append(code, c.env["TF_VAR_"+name])
	}
	return workdir.Init{
		Code:     Digest(code...),
		Backend:  Digest(j.Store.Type, j.r.Portable(string(value.JSON(cty.ObjectVal(j.Store.ForEngine().Settings))))),
		Location: j.r.Portable(j.storeLocation(c.env)),
	}
}

// storeLocation is the state's location whatever the workspace, which init does not care about.
func (j *Job) storeLocation(env process.Env) string {
	if j.Store.Location == "" {
		return ""
	}
	location, _ := j.Store.ForEngine().Location("", env)
	return location
}

// ensureInit runs init if anything that it depends on has changed.
func (j *Job) ensureInit(ctx context.Context, args engine.Args) error {
	if !args.NeedsInit() {
		return nil
	}
	if err := j.checkLeftBehind(ctx, args); err != nil {
		return err
	}
	j.initFor = args.Command()
	c, err := j.prepare(ctx, engine.Args{"init"})
	if err != nil {
		return err
	}
	last, want := j.copy.RecallInit(), j.wanted(c)
	if last.Code == want.Code && (!needsBackend(args) || (last.Backend == want.Backend && fsys.Exists(dataDir(j.Site, c.env)))) {
		return nil
	}
	if j.r.NoAutoInit {
		if last.Code != "" {
			return nil // the engine will say if it minds
		}
		return errors.New("the stack needs init, and --no-auto-init is set: run `terrace init` first")
	}
	return j.autoInit(ctx, args)
}

// autoInit is the init that terrace runs by itself before a command. Its chatter goes to the log.
func (j *Job) autoInit(ctx context.Context, before engine.Args) error {
	args := engine.Args{"init", "-input=false"}
	for _, setting := range j.copy.RecallInit().BackendArgs {
		args = append(args, "-backend-config="+setting)
	}
	if !needsBackend(before) {
		args = engine.Args{"init", "-input=false", "-backend=false"}
	}
	return j.init(ctx, args, true)
}

func (j *Job) initByHand(ctx context.Context, args engine.Args) error {
	if !needsBackend(args) || j.HasUnknown(config.PartBackend) {
		args = args.Insert("-backend=false")
	}
	return j.init(ctx, args, false)
}

func (j *Job) init(ctx context.Context, args engine.Args, auto bool) error {
	return j.withErrorRules(ctx, func(error) bool { return true }, func() error {
		return j.withHooks(ctx, args, func() error {
			c, err := j.prepare(ctx, args)
			if err != nil {
				return err
			}
			if auto {
				log := j.stream(Log, nil)
				defer log.flush()
				c.hold = log
			}
			return j.invokeInit(ctx, c, args.Values("backend-config"))
		})
	})
}

func (j *Job) invokeInit(ctx context.Context, c *call, byHand []string) error {
	last := j.copy.RecallInit()
	all := c.args.WithEnvironment(c.env)
	withBackend := all.Value("backend") != "false"
	if withBackend {
		cleanUp, err := j.addBackend(ctx, c, last)
		defer cleanUp()
		if err != nil {
			return err
		}
	}
	// An init that breaks off must not pass for the one before it.
	if err := j.copy.SaveInit(workdir.Init{Location: last.Location, BackendArgs: last.BackendArgs}); err != nil {
		return err
	}
	run := func(env process.Env) error {
		with := *c
		with.env = env
		return j.invoke(ctx, &with)
	}
	key := ""
	if all.Value("lockfile") != "readonly" && j.r.Modules.NeedsProviders(c.module) {
		key = Digest(j.Engine.Path, j.r.Modules.ProviderDigest(c.module))
	}
	err := j.r.providers.Init(ctx, providers.Request{Dir: j.copy.Dir(), Env: c.env, Tofu: j.Engine.Tofu, Key: key, Upgrade: all.Has("upgrade")}, run)
	if err != nil {
		return err
	}
	done := j.wanted(c)
	if done.BackendArgs = byHand; len(byHand) == 0 {
		done.BackendArgs = last.BackendArgs
	}
	if !withBackend {
		done.Backend, done.Location = "", last.Location
	}
	if j.CopyLockFile {
		err = j.copy.ReturnLockFile()
	}
	return errors.Join(err, j.copy.SaveInit(done))
}
