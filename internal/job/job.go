package job

import (
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/go-version"
	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/plan"
	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/secret"
	"github.com/terrace-iac/terrace/internal/stack"
	"github.com/terrace-iac/terrace/internal/state"
	"github.com/terrace-iac/terrace/internal/workdir"
)

// Options says how a job meets its surroundings.
type Options struct {
	// If Stdout is set, commands have the terminal for themselves. Otherwise their lines are events.
	api.Terminal
	// Emit replaces the Runner's.
	Emit func(api.Event)
	// Claim, if set, may refuse a state. It is asked once the hooks have run, before the engine plans
	// or writes.
	Claim func(context.Context, state.Location) error
	// Quiet sends all but errors to the log.
	Quiet bool
}

// Report is what has happened in a job.
type Report struct {
	Hooks []HookResult
	// Retried and Ignored name the errors block's rule that last took effect.
	Retried, Ignored string
	// State is the one that the engine last planned or wrote. It is zero if it has done neither.
	State stack.Address
	// Before is that state as a plan found it, if PlanOptions asked for it.
	Before *state.State
	// Reads are the states that its last plan was to read.
	Reads []stack.StateRead
	// Wrote is set once the engine has been started on a command that can change a state.
	Wrote bool
}

// HadEffects reports whether the job ran something that can change anything: a hook, or an apply.
func (r Report) HadEffects() bool { return r.Wrote || len(r.Hooks) > 0 }

// Job is a stack with its working copy held and up to date. One goroutine uses it at a time.
type Job struct {
	*stack.Located
	Report Report

	r *Runner
	// usual is the stack in its usual working copy, which Located need not be.
	usual *stack.Located
	opts  Options
	copy  *workdir.Copy
	// addsBackend is set if a module with no backend block gets the local one.
	addsBackend bool
	// standsIn is set while an empty local state stands in for the stack's.
	standsIn bool
	// initFor is the command for which init runs unasked, and whose environment it shares.
	initFor string
	// scanner reads the command that runs, and attempted has the changes of the applies before it.
	scanner   *plan.Scanner
	attempted []api.Change
	// inputs are the stack's, with their secrets marked. recorded is where secrets lie as far as earlier
	// runs have noted, and traced where this one's code puts them.
	secrets          *secret.Masker
	inputs           map[string]cty.Value
	recorded, traced secret.Places
	// recalled is set once git has been asked for earlier places.
	recalled bool
	warned   map[string]bool
}

// Open takes a stack's working copy and brings it up to date. The caller must Close the job.
func (r *Runner) Open(ctx context.Context, s *stack.Located, opts Options) (*Job, error) {
	if err := r.Adopt(s); err != nil { // Terragrunt's cache is found through the usual copy
		return nil, err
	}
	j := &Job{r: r, opts: opts, scanner: &plan.Scanner{}, warned: map[string]bool{}}
	j.addsBackend = s.State.Local() && !s.AwaitsBackend()
	j.locate(s)
	j.secrets, j.inputs, j.recorded = r.Secrets.Of(s.Dir), r.markedInputs(ctx, s), r.placesFile(s.Dir).Read()
	j.secrets.AddPlaces(j.recorded)
	if err := j.checkVersion(ctx); err != nil {
		return nil, err
	}
	var err error
	j.copy, err = j.Spec.Open(ctx, r.Environment(), func(holder string) {
		j.say(api.Notice, "Waiting for the working folder, which is held by "+holder+".")
	})
	if err != nil {
		return nil, err
	}
	if err := j.setUp(ctx); err != nil {
		j.Close()
		return nil, err
	}
	return j, nil
}

// locate makes s the job's stack.
func (j *Job) locate(s *stack.Located) {
	j.usual, j.Located = s, s
	if j.r.copies == SecondCopies {
		j.Located = inSecondCopy(s)
	} else {
		j.r.hideStates(s)
	}
}

// setUp fills the working copy.
func (j *Job) setUp(ctx context.Context) error {
	if err := errors.Join(j.HoldSource(), j.dropStandIn()); err != nil {
		return err
	}
	usual := j.usual
	if left := j.rescueState(j.Spec.LastDir(), ""); left != nil { // by an engine that outlived its run
		j.say(api.Warning, left.Error())
	}
	env, err := j.r.StackEnv(ctx, j.Dir)
	if err != nil {
		return err
	}
	if err := j.copy.KeepWorkspace(j.r.dataEnv(env, j.Config), usual.Spec, j.r.dataEnv(env, usual.Config)); err != nil {
		return err
	}
	if err := j.sync(ctx); err != nil || j.r.copies == UsualCopies {
		return err
	}
	return j.followInit(usual.Spec.RecallInit())
}

// dataEnv adds the variables that tell where a stack's data folder and workspace are.
func (r *Runner) dataEnv(env process.Env, c *config.Config) process.Env {
	return stack.WithExtraEnv(env, c, "init", "apply", r.Args.Command())
}

// Close releases the working copy.
func (j *Job) Close() {
	if err := j.dropStandIn(); err != nil {
		j.say(api.Warning, err.Error())
	}
	if len(j.Report.Hooks) > 0 {
		if err := j.settle(); err != nil {
			j.say(api.Warning, err.Error())
		}
	}
	if j.Report.HadEffects() && !j.opts.Quiet {
		j.r.noteRun(j)
	}
	j.copy.Close()
}

// Changes returns the changes that the engine last announced, and whether there was any, if only
// to an output.
func (j *Job) Changes() ([]api.Change, bool) {
	changes := plan.AcrossAttempts(j.attempted, (&plan.Plan{Changes: j.scanner.Changes()}).Summary())
	return changes, len(changes) > 0 || j.scanner.SawChanges()
}

func (j *Job) checkVersion(ctx context.Context) error {
	if j.EngineConstraint == "" {
		return nil
	}
	text, err := j.r.EngineVersion(ctx, j.Located)
	if err != nil {
		return err
	}
	v, err := version.NewVersion(text)
	if err != nil {
		return fmt.Errorf("the engine's version: %w", err)
	}
	if !version.MustConstraints(version.NewConstraint(j.EngineConstraint)).Check(v.Core()) {
		return fmt.Errorf("%s is version %s, and terraform_version_constraint asks for %s", j.Engine.Name(), text, j.EngineConstraint)
	}
	return nil
}

func (j *Job) say(kind api.EventKind, text string) {
	if j.opts.Quiet && (kind == api.Stdout || kind == api.StackStep) {
		kind = api.Log
	}
	if j.opts.Emit == nil {
		j.r.Say(j.Dir, kind, text)
		return
	}
	j.opts.Emit(j.r.Event(j.Dir, kind, text))
}

func (j *Job) warnOnce(text string) {
	if !j.warned[text] && !j.opts.Quiet {
		j.warned[text] = true
		j.say(api.Warning, text)
	}
}

// Exec runs any program with the stack's environment and inputs.
func (j *Job) Exec(ctx context.Context, argv []string, inWorkDir bool) error {
	args, dir := engine.Args{"exec"}, j.Folder()
	if inWorkDir {
		dir = j.copy.Dir()
		if err := j.ensureInit(ctx, args); err != nil {
			return err
		}
	}
	return j.withHooks(ctx, args.Command(), func() error {
		c, err := j.prepare(ctx, args)
		if err != nil {
			return err
		}
		return j.settled(func() error {
			return process.Run(ctx, process.Command{
				Path: argv[0], Args: argv[1:], Dir: dir, Env: c.env.With(j.copy.Lend(c.env)),
				Stdin: j.opts.Stdin, Stdout: j.opts.Stdout, Stderr: j.opts.Stderr,
			})
		})
	})
}
