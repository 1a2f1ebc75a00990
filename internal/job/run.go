package job

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/state"
	"github.com/terrace-iac/terrace/internal/workdir"
)

// Run runs one command of the engine, with init before it if need be. changes is set if the engine
// exited with 2 under -detailed-exitcode.
func (j *Job) Run(ctx context.Context, args engine.Args) (changes bool, err error) {
	if args.Command() == "init" {
		return false, j.initByHand(ctx, args)
	}
	err = j.attempt(ctx, args, func() (err error) {
		changes, err = j.runEngine(ctx, args)
		return err
	})
	if err == nil && args.Is("providers", "lock") && j.CopyLockFile {
		err = j.copy.ReturnLockFile()
	}
	if err == nil && args.Command() == "workspace" {
		err = j.copy.ReturnWorkspace()
	}
	return changes, err
}

// runEngine runs a command as the user gave it.
func (j *Job) runEngine(ctx context.Context, args engine.Args) (changes bool, err error) {
	c, err := j.prepare(ctx, args)
	if err != nil {
		return false, err
	}
	if c.args.NeedsInputs() {
		if err := j.requireKnown(c); err != nil {
			return false, err
		}
		if err := j.askForSecrets(ctx, c); err != nil {
			return false, err
		}
	}
	j.warnOfMocks(args)
	err = j.invoke(ctx, c)
	switch changes = errors.Is(err, errChanges); {
	case err != nil && !changes:
		return false, err
	case args.Applies():
		j.noteApplied(c.fullArgs())
	case args.Command() == "plan":
		return changes, j.sealNamed(c.fullArgs().Value("out"))
	case args.Is("state", "push"):
		return false, j.notePush(c.args)
	}
	return false, nil
}

func (j *Job) requireKnown(c *call) error {
	if len(c.inputs.Unknown) == 0 {
		return nil
	}
	if err := j.r.NotApplied(j.Config); err != nil {
		return err
	}
	names := slices.Sorted(maps.Keys(c.inputs.Unknown))
	return j.unknown(fmt.Sprintf("input %q", names[0]), names...)
}

// attempt does the work of a command within all that surrounds it: init, hooks and error rules.
func (j *Job) attempt(ctx context.Context, args engine.Args, do func() error) error {
	if err := j.startDirect(ctx, args); err != nil {
		return err
	}
	return j.surround(ctx, args, do)
}

// startDirect is start for a command that is run as it is given.
func (j *Job) startDirect(ctx context.Context, args engine.Args) error {
	if j.startsAfresh(args, j.NamesSavedPlan(args)) {
		if err := j.undo(ctx, workdir.CommandHook); err != nil {
			return err
		}
	}
	return j.start(ctx, args)
}

// surround is attempt, once the working copy is ready.
func (j *Job) surround(ctx context.Context, args engine.Args, do func() error) error {
	return j.withErrorRules(ctx, args, func() error {
		return j.keepingHooks(func() error {
			return j.withHooks(ctx, args.Command(), func() error { return j.withInit(ctx, args, do) })
		})
	})
}

// start makes the working copy ready for a command, and stops one that would start from a wrong state.
func (j *Job) start(ctx context.Context, args engine.Args) error {
	if err := j.checkLeftBehind(ctx, args); err != nil {
		return err
	}
	if args.Command() == "plan" || (args.WritesState() && !args.Is("state", "push")) {
		if err := requireSaved(unsavedFiles(j.Dir), func() (*state.State, error) { return j.stateAfterInit(ctx) }); err != nil {
			return err
		}
	}
	return j.ensureInit(ctx, args)
}

// withInit runs do, and again after an init if the engine asks for one.
func (j *Job) withInit(ctx context.Context, args engine.Args, do func() error) error {
	err := j.keepingEngine(do)
	if failed, ok := errors.AsType[*engine.Failure](err); !ok || !failed.WantsInit() || j.r.NoAutoInit || isUnsaved(err) {
		return err
	}
	if err := j.autoInit(ctx, args); err != nil {
		return err
	}
	return j.keepingEngine(do)
}

// askForSecrets asks for the sensitive variables that nothing sets. The engine would, but it reads
// the terminal through a pipe, and so could not hide what is typed.
func (j *Job) askForSecrets(ctx context.Context, c *call) error {
	if !process.IsTerminal(j.opts.Stdin) || c.fullArgs().Value("input") == "false" || c.env["TF_INPUT"] == "0" || c.env["TF_INPUT"] == "false" {
		return nil
	}
	assigned := append(j.copy.Assigned(), workdir.AssignedBy(c.args, c.env, j.copy.Dir())...)
	for _, name := range slices.Sorted(maps.Keys(c.module.Variables)) {
		if _, isInput := j.Inputs[name]; isInput || !c.module.Variables[name].Required || !c.module.Variables[name].Sensitive || slices.Contains(assigned, name) {
			continue
		}
		fmt.Fprintf(j.opts.Stdout, "var.%s\n  Enter a value: ", name)
		text, err := process.ReadSecret(ctx, j.opts.Stdin)
		if fmt.Fprint(j.opts.Stdout, "\n\n"); err != nil {
			return err
		}
		c.env["TF_VAR_"+name] = text
	}
	return nil
}

// warnOfMocks warns if a mock can reach a state, now or through a saved plan.
func (j *Job) warnOfMocks(args engine.Args) {
	if !args.NeedsInputs() || (!args.WritesState() && args.Value("out") == "") {
		return
	}
	for _, mock := range j.Mocked {
		if mock.InApply || args.WritesState() {
			j.warnOnce(j.r.MockWarning(mock))
		}
	}
}
