package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/stack"
	"github.com/terrace-iac/terrace/internal/state"
)

// What a hook does cannot be told from its text. So where one could choose the state, it is run, and
// the working copy is asked afterwards.

func needsEngine(reason string) error { return fmt.Errorf("%w: %s", state.ErrNeedsEngine, reason) }

// readWithoutJob returns state.ErrNeedsEngine, with the reason, unless it can prove that the engine
// would read the same.
func (r *Runner) readWithoutJob(ctx context.Context, s *stack.Located) (*state.State, error) {
	ran := r.asLastRun(s.Header) == s // its hooks have run, and have chosen s.State
	switch {
	case s.HasBeforeHooks("output"):
		return nil, needsEngine("a hook on output comes first")
	case !ran && s.HasSetupHooks():
		return nil, needsEngine("a hook on init may choose the state")
	}
	store, workspace, err := r.directStore(ctx, s, s.State)
	if err != nil {
		return nil, err
	}
	if !ran && s.HasBeforeHooks("plan") {
		if all, err := store.Workspaces(ctx); (err != nil && !errors.Is(err, state.ErrNoBucket)) || len(all) > 1 {
			return nil, needsEngine("a hook on plan may choose among its workspaces")
		}
	}
	return r.readStore(ctx, store, workspace, s.State)
}

// directStore returns the store and the workspace that an address leads to without the engine.
func (r *Runner) directStore(ctx context.Context, s *stack.Located, address stack.Address) (state.Store, string, error) {
	if err := r.Adopt(s); err != nil {
		return nil, "", err
	}
	if !address.Known() {
		return nil, "", needsEngine("not all of its backend settings are known")
	}
	env, err := r.CommandEnv(ctx, s.Config, "init", "apply", "output")
	if err != nil {
		return nil, "", err
	}
	if ours, now := s.Spec.RecallInit().BackendFile, s.Spec.BackendDigest(env); len(s.Hooks) > 0 && ours != "" && now != "" && now != ours {
		return nil, "", needsEngine("a hook has set up the backend anew")
	}
	backend, workspace := address.ToRead()
	return r.States.Direct(backend, env), workspace, nil
}

// readStore reads a state directly.
func (r *Runner) readStore(ctx context.Context, store state.Store, workspace string, address stack.Address) (*state.State, error) {
	read, err := store.Read(ctx, workspace)
	switch {
	case errors.Is(err, state.ErrNoBucket) && r.BootstrapBackend:
		read = &state.State{}
	case errors.Is(err, state.ErrNoBucket):
		return nil, fmt.Errorf("%w, as does --backend-bootstrap", err)
	case err != nil && !errors.Is(err, state.ErrNeedsEngine) && !address.Local() && ctx.Err() == nil:
		return nil, needsEngine(err.Error()) // a wrapper may have credentials that terrace lacks
	case err != nil:
		return nil, err
	}
	return r.noteRead(read, address), nil
}

func (r *Runner) noteRead(read *state.State, address stack.Address) *state.State {
	r.Secrets.Add(cty.ObjectVal(read.Outputs))
	read.Location = address.Location
	return read
}

// readInJob reads a state as `output` would find it: after init and the hooks. If there are several
// workspaces and the stack has not run yet, the hooks that come before a plan choose among them.
func (r *Runner) readInJob(ctx context.Context, s *stack.Located) (read *state.State, err error) {
	j, err := r.Open(ctx, s, Options{Quiet: true})
	if err != nil {
		return nil, err
	}
	defer j.Close()
	err = j.attempt(ctx, engine.Args{"output", "-json"}, func() (err error) {
		if r.asLastRun(s.Header) == s {
			read, err = j.pullState(ctx, &s.State)
			return err
		}
		pull := func() (err error) {
			read, err = j.pullState(ctx, nil)
			return err
		}
		switch several, err := j.planHooksMayChoose(ctx); {
		case err != nil:
			return err
		case !several:
			return pull()
		}
		return j.afterHooksBefore(ctx, "plan", "output", pull)
	})
	if err == nil && read == nil {
		err = errors.New("reading the state failed, and an ignore block cannot make up for that")
	}
	return read, err
}

// planHooksMayChoose reports whether hooks on plan have workspaces to choose among.
func (j *Job) planHooksMayChoose(ctx context.Context) (bool, error) {
	if len(j.hooksOnlyOn(config.BeforeHook, "plan", "output")) == 0 {
		return false, nil
	}
	store, err := j.engineStore(ctx)
	if err != nil {
		return false, err
	}
	all, err := store.Workspaces(ctx)
	return len(all) > 1, err
}

// hooksOnlyOn returns the hooks that fire on one command, and not on another.
func (j *Job) hooksOnlyOn(kind config.HookKind, command, not string) []config.Hook {
	return lists.Filter(j.hooks(kind, command), func(h config.Hook) bool { return !slices.Contains(h.Commands, not) })
}

// afterHooksBefore runs do where the engine would run a command, but for the hooks that fire on not. The
// hooks after it run too, since they may clean up. They may fail, as the command has left no results.
func (j *Job) afterHooksBefore(ctx context.Context, command, not string, do func() error) error {
	err := j.runHooks(ctx, j.hooksOnlyOn(config.BeforeHook, command, not), command, nil)
	if err == nil {
		err = do()
	}
	for _, h := range j.hooksOnlyOn(config.AfterHook, command, not) {
		_ = j.runHooks(context.WithoutCancel(ctx), []config.Hook{h}, command, err) // its stderr has been shown
	}
	return err
}

// StateFor returns the state that a command would find once its hooks have run.
func (j *Job) StateFor(ctx context.Context, command string) (read *state.State, err error) {
	if err := j.ensureInit(ctx, engine.Args{"output"}); err != nil {
		return nil, err
	}
	err = j.afterHooksBefore(ctx, command, "", func() (err error) {
		read, err = j.StateNow(ctx)
		return err
	})
	return read, err
}

// addressIn returns the stack's address with the workspace that is selected at this moment.
func (j *Job) addressIn(env process.Env) stack.Address { return j.State.In(j.Spec.Workspace(env), env) }

// LocationNow returns where the engine would find the state for a command at this moment.
func (j *Job) LocationNow(ctx context.Context, command string) (state.Location, error) {
	env, err := j.commandEnv(ctx, command)
	return j.addressIn(env).Location, err
}

// StateNow reads the state that the engine would find at this moment. It runs no hook, so call it
// where the engine would run.
func (j *Job) StateNow(ctx context.Context) (*state.State, error) {
	read, err := j.readDirectly(ctx)
	if !errors.Is(err, state.ErrNeedsEngine) {
		return read, err
	}
	j.say(api.Debug, "Reading the state through the engine: "+err.Error())
	return j.pullState(ctx, nil)
}

// stateAfterInit is StateNow for a working copy that may need init first.
func (j *Job) stateAfterInit(ctx context.Context) (*state.State, error) {
	if read, err := j.readDirectly(ctx); !errors.Is(err, state.ErrNeedsEngine) {
		return read, err
	}
	return j.StateFor(ctx, "output")
}

func (j *Job) readDirectly(ctx context.Context) (*state.State, error) {
	env, err := j.r.StackEnv(ctx, j.Dir)
	if err != nil {
		return nil, err
	}
	address := j.addressIn(j.r.dataEnv(env, j.Config))
	store, workspace, err := j.r.directStore(ctx, j.Located, address)
	if err != nil {
		return nil, err
	}
	return j.r.readStore(ctx, store, workspace, address)
}

func (j *Job) engineStore(ctx context.Context) (state.EngineStore, error) {
	defer j.r.RenewCredentials(j.Dir)
	env, err := j.readEnv(ctx, "init", "apply", "output")
	if err != nil {
		return state.EngineStore{}, err
	}
	if m, err := j.loadModule(env); err == nil { // else the engine says what is wrong, if it minds
		env = brokering{j, &call{args: engine.Args{"state", "pull"}, env: env, module: m}}.unchecked(env)
	}
	return state.EngineStore{Engine: j.Engine, Dir: j.copy.Dir(), Env: env, Type: j.State.Type, File: j.State.File}, nil
}

// pullState asks the engine for the state at an address, or for nil for the selected one.
func (j *Job) pullState(ctx context.Context, chosen *stack.Address) (*state.State, error) {
	if j.standsIn {
		return j.r.noteRead(&state.State{}, j.State), nil
	}
	store, err := j.engineStore(ctx)
	if err != nil {
		return nil, err
	}
	address, workspace := j.addressIn(store.Env), ""
	if chosen != nil && chosen.Workspace != address.Workspace {
		address, workspace = *chosen, cmp.Or(chosen.Workspace, state.Default)
	}
	read, err := store.Read(ctx, workspace)
	if err != nil {
		return nil, err
	}
	return j.r.noteRead(read, address), nil
}
