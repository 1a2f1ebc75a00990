package job

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/providers"
	"github.com/terrace-iac/terrace/internal/state"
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
	code := []string{j.Engine.Path, j.r.Modules.InitDigest(c.module), string(lock), j.Spec.DataDir(c.env)}
	for _, name := range c.module.InitVariables() {
		code = append(code, c.env["TF_VAR_"+name])
	}
	want := workdir.Init{
		Code:    value.Digest(code...),
		Backend: value.Digest(j.State.Type, j.r.Portable(string(value.JSON(cty.ObjectVal(j.State.ForEngine().Settings))))),
		Hooks:   j.initHooksDigest(),
	}
	if j.State.Known() { // init does not care about the workspace
		want.Location = j.r.Portable(j.State.ForEngine().Location("", c.env).String())
	}
	return want
}

// initHooksDigest stands for the hooks on init, with the environment by which they may choose, say,
// a workspace. It is "" if there are none.
func (j *Job) initHooksDigest() string {
	hooks := j.hooksDigest("init")
	if hooks == "" {
		return ""
	}
	return value.Digest(append([]string{hooks}, j.r.Environment().WithoutShell().List()...)...)
}

// ensureInit runs init if anything that it depends on has changed.
func (j *Job) ensureInit(ctx context.Context, args engine.Args) error {
	if !args.NeedsInit() || j.standsIn {
		return nil
	}
	j.initFor = args.Command()
	c, err := j.prepare(ctx, engine.Args{"init"})
	if err != nil {
		return err
	}
	last, want := j.copy.RecallInit(), j.wanted(c)
	sameHooks := last.Hooks == want.Hooks || j.copy.Lent // a terrace within a hook has another environment
	sameBackend := last.Backend == want.Backend && j.Spec.BackendDigest(c.env) != ""
	intact := j.r.providers.Use(providers.Request{Dir: j.copy.Dir(), Env: c.env})
	switch {
	case last.Code == want.Code && intact && sameHooks && (sameBackend || !needsBackend(args)):
		return nil
	case !j.r.NoAutoInit:
		return j.initOrStandIn(ctx, args)
	case last.Code != "":
		return nil // the engine will say if it minds
	}
	return errors.New("the stack needs init, and --no-auto-init is set: run `terrace init` first")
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
	return j.withErrorRules(ctx, args, func() error {
		if err := j.undo(ctx, workdir.InitHook); err != nil {
			return err
		}
		if !j.HasHooks("init") {
			return j.runInit(ctx, args, auto)
		}
		return j.initWithinHooks(ctx, args, auto)
	})
}

// initWithinHooks records the hooks as run only once they all have.
func (j *Job) initWithinHooks(ctx context.Context, args engine.Args, auto bool) error {
	note := func(hooks string) error {
		last := j.copy.RecallInit()
		last.Hooks = hooks
		return j.copy.SaveInit(last)
	}
	if err := note(workdir.HooksDue); err != nil {
		return err
	}
	err := j.copy.Keep(workdir.InitHook, func() error {
		err := j.withHooks(ctx, "init", func() error {
			if err := j.followBackend(); err != nil {
				return err
			}
			return j.runInit(ctx, args, auto)
		})
		if err != nil {
			return err
		}
		return j.followBackend()
	})
	if err != nil {
		return err
	}
	return note(j.initHooksDigest())
}

func (j *Job) runInit(ctx context.Context, args engine.Args, auto bool) error {
	c, err := j.prepare(ctx, args)
	if err != nil {
		return err
	}
	if j.Plain != nil && j.Plain.Workspace != "" && !state.RunsRemotely(j.State.Type) {
		c.env = c.env.With(process.Env{"TF_WORKSPACE": state.Default}) // init refuses one that the first plan has yet to make
	}
	if auto {
		log := j.stream(api.Log, j.secrets.Mask, nil)
		defer log.flush()
		c.hold = log
	}
	return j.invokeInit(ctx, c, args.Values("backend-config"))
}

func (j *Job) invokeInit(ctx context.Context, c *call, byHand []string) error {
	last := j.copy.RecallInit()
	all := c.fullArgs()
	withBackend := all.Value("backend") != "false" && !j.standsIn
	if j.standsIn { // the settings are those of another type of backend
		c.args = c.args.Without("backend-config").Insert("-reconfigure")
		c.env = c.args.ReplaceInEnvironment(c.env, c.args.FromEnvironment(c.env).Without("backend-config")[1:]).With(process.Env{"TF_WORKSPACE": state.Default})
	}
	if withBackend {
		cleanUp, err := j.addBackend(ctx, c, last)
		defer cleanUp()
		if err != nil {
			return err
		}
	}
	// An init that breaks off must not pass for the one before it.
	if err := j.copy.SaveInit(workdir.Init{Location: last.Location, BackendArgs: last.BackendArgs, Reconfigured: last.Reconfigured}); err != nil {
		return err
	}
	run := func(env process.Env) error {
		with := *c
		with.env = env
		return j.invoke(ctx, &with)
	}
	key := ""
	if all.Value("lockfile") != "readonly" && j.r.Modules.NeedsProviders(c.module) {
		key = value.Digest(j.Engine.Path, j.r.Modules.ProviderDigest(c.module))
	}
	err := j.r.providers.Init(ctx, providers.Request{
		Dir: j.copy.Dir(), Env: c.env, Tofu: j.Engine.Tofu, Key: key, Upgrade: all.Has("upgrade"), Accepts: brokering{j, c}.accepts(),
	}, run)
	if err != nil {
		return err
	}
	done := j.wanted(c)
	if done.Hooks != "" {
		done.Hooks = workdir.HooksDue
	}
	if done.BackendArgs = byHand; len(byHand) == 0 {
		done.BackendArgs = last.BackendArgs
	}
	done.BackendFile, done.Reconfigured = j.Spec.BackendDigest(c.env), last.Reconfigured
	if all.Has("reconfigure") {
		done.Reconfigured = done.Location
	}
	if !withBackend {
		done.Backend, done.Location = "", last.Location
	}
	if j.CopyLockFile {
		err = j.copy.ReturnLockFile()
	}
	return errors.Join(err, j.copy.SaveInit(done))
}
