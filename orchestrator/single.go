package orchestrator

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/runner"
	"github.com/terrace-iac/terrace/internal/tree"
)

// RunStack runs the engine's command in the one stack in req.Dir, on its upstreams' current outputs.
// The engine has the terminal for itself, and its exit status is the result's. With OutDir,
// JSONOutDir or Verify, the stack is run as Run would run it.
func RunStack(ctx context.Context, req Request, terminal Terminal) (*Result, error) {
	return perform(ctx, req, onOne, func(r *run, ctx context.Context) error { return r.ownStack(ctx, terminal) })
}

func (r *run) ownStack(ctx context.Context, terminal Terminal) error {
	if r.req.Select.Narrows() || r.req.Resume {
		return errors.New("a selection, and --resume, are for many stacks: add --all, or use run-all")
	}
	own, err := r.tree.Own()
	if err != nil {
		return err
	}
	r.tree.Load(ctx, []*tree.Entry{own})
	skipped := map[*tree.Entry]string{}
	if own.Header != nil && own.Header.Exclude.Covers(r.args.Command()) && own.Header.Exclude.NoRun {
		skipped[own] = "excluded by its exclude block"
	}
	if err := r.build(ctx, []*tree.Entry{own}, skipped); err != nil || len(r.active()) == 0 {
		return err
	}
	if r.req.RunsAsMany() {
		return r.dispatch(ctx)
	}
	return r.runAtTerminal(ctx, terminal)
}

func (r *run) runAtTerminal(ctx context.Context, terminal Terminal) error {
	console := runner.Console{Stdin: terminal.Stdin, Stdout: terminal.Stdout, Stderr: terminal.Stderr}
	if r.args.Applies() {
		if err := r.guardSharedState(ctx); err != nil {
			return err
		}
		if err := r.guardDestroy(ctx); err != nil {
			return err
		}
	}
	r.startRecord(ctx)
	return r.walk(ctx, r.args.Command(), func(ctx context.Context, n *node) (err error) {
		r.begin(n, time.Now())
		switch {
		case r.args.Applies():
			err = r.applyStack(ctx, n, r.args, console)
		case r.args.Command() == "plan":
			err = r.planOne(ctx, n, console)
		default:
			err = r.runStack(ctx, n, r.args, console)
		}
		if failure, ok := errors.AsType[*engine.Failure](err); ok {
			r.exitCode = process.ExitCode(failure)
		}
		return err
	})
}

// planOne plans one stack: into a file, if policies or the masking of secrets must read it.
func (r *run) planOne(ctx context.Context, n *node, console runner.Console) error {
	return r.withJob(ctx, n, r.args, config.Moment{}, console, func(job *runner.Job) error {
		if r.policies == nil && !job.PassesSecrets() {
			return r.runIn(ctx, n, job, r.args)
		}
		p, err := job.Plan(ctx, r.args, runner.PlanOptions{JSON: r.policies != nil})
		if err != nil || p == nil {
			return err
		}
		job.Show(p)
		n.notePlan(p.Plan)
		if n.result.Status = Planned; p.Empty() {
			n.result.Status = Unchanged
		}
		return r.checkPolicies(ctx, n, p)
	})
}

// approve asks in the engine's stead, where terrace has had to plan and apply in two steps.
func approve(ctx context.Context, console runner.Console) error {
	if console.Stdin == nil || console.Stdout == nil {
		return errors.New("there is no one to ask for approval: pass -auto-approve")
	}
	_, _ = io.WriteString(console.Stdout, "\nDo you want to perform these actions?\n  Only 'yes' approves.\n\n  Enter a value: ")
	answer, err := process.ReadLine(ctx, console.Stdin)
	_, _ = io.WriteString(console.Stdout, "\n")
	if err != nil {
		return fmt.Errorf("no answer, so nothing was applied: %w", err)
	}
	if strings.TrimSpace(answer) != "yes" {
		return errors.New("cancelled: nothing was applied")
	}
	return nil
}
