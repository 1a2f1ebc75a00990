package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/workdir"
)

// Run runs one command of the engine, with init before it if need be. changes is set if the engine
// exited with 2 under -detailed-exitcode.
func (j *Job) Run(ctx context.Context, args engine.Args) (changes bool, err error) {
	if args.Command() == "init" {
		return false, j.initByHand(ctx, args)
	}
	if args.WritesState() {
		defer j.r.Forget(j.Header)
	}
	err = j.attempt(ctx, args, func() error {
		c, err := j.prepare(ctx, args)
		if err == nil && c.args.NeedsInputs() {
			err = cmp.Or(j.requireKnown(c.inputs.Unknown), j.askForSecrets(ctx, c))
		}
		if err != nil {
			return err
		}
		j.warnOfMocks(args)
		err = j.invoke(ctx, c)
		if changes = errors.Is(err, errChanges); changes {
			return nil
		}
		return err
	})
	if err == nil && len(args) > 1 && args[0] == "providers" && args[1] == "lock" && j.CopyLockFile {
		err = j.copy.ReturnLockFile()
	}
	return changes, err
}

// attempt does the work of a command within all that surrounds it: init, hooks and error rules.
func (j *Job) attempt(ctx context.Context, args engine.Args, do func() error) error {
	if err := j.ensureInit(ctx, args); err != nil {
		return err
	}
	// After a failure a saved plan is stale, so trying it again would only bury the cause.
	mayRetry := func(err error) bool {
		_, byEngine := errors.AsType[*engine.Failure](err)
		return !byEngine || args.PlanFile() == ""
	}
	return j.withErrorRules(ctx, mayRetry, func() error {
		return j.withHooks(ctx, args, func() error {
			err := do()
			if failed, ok := errors.AsType[*engine.Failure](err); ok && failed.WantsInit() && !j.r.NoAutoInit {
				if err := j.autoInit(ctx, args); err != nil {
					return err
				}
				return do()
			}
			return err
		})
	})
}

// askForSecrets asks for the sensitive variables that nothing sets. The engine would, but it reads
// the terminal through a pipe, and so could not hide what is typed.
func (j *Job) askForSecrets(ctx context.Context, c *call) error {
	if !process.IsTerminal(j.console.Stdin) || c.args.WithEnvironment(c.env).Value("input") == "false" || c.env["TF_INPUT"] == "0" || c.env["TF_INPUT"] == "false" {
		return nil
	}
	assigned := append(j.copy.Assigned(), workdir.AssignedBy(c.args, c.env, j.copy.Dir())...)
	for _, name := range slices.Sorted(maps.Keys(c.module.Variables)) {
		if _, isInput := j.Inputs[name]; isInput || !c.module.Variables[name].Required || !c.module.Variables[name].Sensitive || slices.Contains(assigned, name) {
			continue
		}
		fmt.Fprintf(j.console.Stdout, "var.%s\n  Enter a value: ", name)
		text, err := process.ReadSecret(ctx, j.console.Stdin)
		if fmt.Fprint(j.console.Stdout, "\n\n"); err != nil {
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
		j.warnOnce(j.r.MockWarning(mock.File))
	}
}

// MockWarning words the warning that the mocks for an upstream can reach a state.
func (r *Runner) MockWarning(upstreamFile string) string {
	return fmt.Sprintf("Mock outputs stand in for those of %s, and can reach this stack's state.", r.Name(filepath.Dir(upstreamFile)))
}
