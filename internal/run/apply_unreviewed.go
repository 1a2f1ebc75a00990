package run

import (
	"context"
	"errors"
	"fmt"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/job"
	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/review"
)

// unreviewed is the apply of a stack that has no review. Its plan is a new one, or the user's own file.
type unreviewed struct {
	turn      *Turn
	args      engine.Args
	terminal  api.Terminal
	deletions *deletions
	wait      func(pause) bool
	need      review.Need
}

// apply is direct, unless something must see the plan.
func (u *unreviewed) apply(ctx context.Context) error {
	t, args := u.turn, u.args
	u.need = t.run.needs(t.Node)
	return t.withJob(ctx, args, u.terminal, func(j *job.Job) (err error) {
		if u.need == review.NeedsNothing && !j.PassesSecrets(ctx) && !j.NamesSavedPlan(args) && !u.deletions.mayMatter(ctx, t.Node, j) {
			err = t.runDirect(ctx, j, args)
		} else {
			err = j.ApplyChecked(ctx, args, u)
		}
		if err == nil && j.Report.Ignored == "" && !j.FullArgs(args).Partial() && !j.FullArgs(args).Destroys() {
			t.run.Runner.NoteUpToDate(t.Header)
		}
		return err
	})
}

func (u *unreviewed) Choose(_ context.Context, j *job.Job, _ bool) (job.Choice, error) {
	return job.Choice{Args: u.args, PlanOptions: job.PlanOptions{
		JSON: u.need == review.NeedsJSON, MayBeUnread: u.need == review.NeedsNothing && !j.PreventDestroy,
	}}, nil
}

func (u *unreviewed) Check(ctx context.Context, j *job.Job, p *job.Plan) (job.Verdict, error) {
	t, named := u.turn, j.NamesSavedPlan(u.args)
	if p.Plan == nil {
		return job.Verdict{Apply: true}, nil
	}
	t.noteAttempt(p.Plan)
	if j.Show(p); named {
		if err := t.guardNamedPlan(ctx, j, p); err != nil {
			return job.Verdict{}, err
		}
	}
	if err := t.run.inspect(ctx, t.Node, p, true); err != nil {
		return job.Verdict{}, err
	}
	if !named && !p.Empty() && !j.FullArgs(u.args).Has("auto-approve") {
		if err := approve(ctx, u.terminal); err != nil {
			return job.Verdict{}, err
		}
	}
	return u.deletions.verdict(ctx, t, j, p, u.wait)
}

// guardNamedPlan treats a plan file that leaves nothing of its stack as the destroy that it is.
func (t *Turn) guardNamedPlan(ctx context.Context, j *job.Job, p *job.Plan) error {
	if t.run.Stacks.Reverse || !review.OnlyDeletes(p.Plan) {
		return nil
	}
	switch current, err := j.StateNow(ctx); {
	case err != nil || current.ManagedCount() > len(p.Changes):
		return err
	case j.PreventDestroy:
		return review.ErrPreventDestroy
	case t.run.Request.Allow.Downstream:
		return nil
	}
	return t.run.guardDownstreams(ctx, []*Node{t.Node})
}

// approve asks in the engine's stead, where terrace has had to plan and apply in two steps.
func approve(ctx context.Context, terminal api.Terminal) error {
	if terminal.Stdin == nil || terminal.Stdout == nil {
		return errors.New("there is no one to ask for approval: pass -auto-approve")
	}
	const question = "\nDo you want to perform these actions?\n  Only 'yes' approves.\n\n  Enter a value: "
	switch err := process.Ask(ctx, terminal.Stdin, terminal.Stdout, question, "yes"); {
	case errors.Is(err, process.ErrDeclined):
		return errors.New("cancelled: nothing was applied")
	case err != nil:
		return fmt.Errorf("no answer, so nothing was applied: %w", err)
	}
	return nil
}
