package run

import (
	"context"
	"errors"
	"time"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/job"
	"github.com/terrace-iac/terrace/internal/process"
)

// AtTerminal is the work of running the engine's command in a single stack, as the engine itself would.
func AtTerminal(terminal api.Terminal) Work {
	return func(ctx context.Context, r *Run) (Outcomes, error) {
		switch {
		case len(r.Stacks.Active()) == 0:
			return nil, nil
		case r.Request.RunsAsMany():
			return Command(ctx, r)
		case r.Args.Applies():
			if err := r.owners.guard(ctx); err != nil {
				return nil, err
			}
			if err := r.guardApply(ctx); err != nil {
				return nil, err
			}
		}
		return r.Walk(ctx, r.writingPhase(ctx), func(ctx context.Context, t *Turn) error {
			t.begin(time.Now())
			err := t.runAtTerminal(ctx, terminal)
			if failure, ok := errors.AsType[*engine.Failure](err); ok {
				t.exitCode = process.ExitCode(failure)
			}
			return err
		})
	}
}

func (t *Turn) runAtTerminal(ctx context.Context, terminal api.Terminal) error {
	r := t.run
	if r.Args.Applies() {
		return (&unreviewed{turn: t, args: r.Args, terminal: terminal, deletions: newDeletions(r, nil)}).apply(ctx)
	}
	return t.withJob(ctx, r.Args, terminal, func(j *job.Job) error {
		// A plan goes into a file only if policies, an estimate or the masking of secrets must read it.
		wantJSON := r.showsJSON(t.Node)
		if r.Args.Command() != "plan" || (!wantJSON && !j.PassesSecrets(ctx)) {
			return t.runDirect(ctx, j, r.Args)
		}
		p, err := j.Plan(ctx, r.Args, job.PlanOptions{JSON: wantJSON})
		if err != nil || p == nil {
			return err
		}
		j.Show(p)
		t.notePlan(p.Plan)
		if t.Status = api.Planned; p.Empty() {
			t.Status = api.Unchanged
		}
		t.Cost = r.price(ctx, t.Node, p)
		return r.inspect(ctx, t.Node, p, false)
	})
}
