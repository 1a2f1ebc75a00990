package run

import (
	"context"
	"slices"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/review"
)

// applyCommand applies or destroys: a bundle, a review made now, or straight through.
func (r *Run) applyCommand(ctx context.Context) (outcomes Outcomes, err error) {
	var reviews map[*Node]review.Stack
	switch {
	case r.Request.OutDir != "":
		outcomes, reviews, err = r.applyBundle(ctx)
	case r.Request.Confirm == nil && len(r.removals) > 0: // nothing is destroyed without a plan of all
		r.Request.Confirm = func(context.Context, *api.Result) error { return nil }
		outcomes, err = r.applyConfirmed(ctx)
	case r.Request.Confirm != nil && !r.namesSavedPlans():
		outcomes, err = r.applyConfirmed(ctx)
	default:
		outcomes, err = r.applyUnattended(ctx)
	}
	if err != nil || !r.Request.Verify || ctx.Err() != nil {
		return outcomes, err
	}
	return r.verify(ctx, outcomes, reviews)
}

// namesSavedPlans reports whether the apply is of the engine's own plan files, which need no asking.
func (r *Run) namesSavedPlans() bool {
	return slices.ContainsFunc(r.Stacks.Active(), func(n *Node) bool { return n.fullArgs(r.Runner.Locator).PlanFile() != "" })
}

// applyConfirmed plans everything, asks, and applies what was shown.
func (r *Run) applyConfirmed(ctx context.Context) (Outcomes, error) {
	if err := r.preflightApply(ctx); err != nil {
		return nil, err
	}
	planned, reviews, err := r.planForApply(ctx)
	if err == nil {
		err = r.planRemovals(ctx)
	}
	if r.suggestMoves(ctx, planned); err == nil {
		err = r.guardPlanned(planned, reviews, nil)
	}
	if err == nil {
		err = r.guardRemovals(ctx)
	}
	if err != nil || len(r.removals) == 0 && !planned.has(func(n *Node, o Outcome) bool {
		return o.Status.Pending() || (o.Status != api.Skipped && o.Reason != nothingToDestroy && n.outline != nil && n.outline.HasHooks(r.Args.Command()))
	}) {
		return planned, err
	}
	planned = r.withSteps(ctx, planned)
	if err := r.Request.Confirm(ctx, r.log.result(r.ending(r.Stacks.left.with(planned)).stacks)); err != nil {
		return planned, err
	}
	r.Runner.ForgetStates()
	excluded := Outcomes{}
	for n, o := range planned {
		if o.Status == api.Skipped {
			excluded[n] = o
		}
	}
	r.Stacks = r.Stacks.narrowed(excluded, r.Stacks.Reverse)
	a := newReviewedApply(ctx, r, reviews, nil)
	if err := a.checkFresh(ctx); err != nil { // a file may have been edited while the question stood
		return planned, err
	}
	return r.applyAround(ctx, nil, a.applyAll)
}

func (r *Run) preflightApply(ctx context.Context) error {
	if err := r.preflight(ctx); err != nil {
		return err
	}
	return r.guardApply(ctx)
}

// guardPlanned ends an apply whose plan has a stack that was stopped, or that failed and is not
// excused, or that would lose something in a protected environment.
func (r *Run) guardPlanned(planned Outcomes, reviews map[*Node]review.Stack, excused map[*Node]bool) error {
	if planned.has(func(n *Node, o Outcome) bool {
		return o.Status == api.Stopped || (o.Status == api.Failed && !excused[n])
	}) {
		return refusal{}
	}
	return r.guardReviews(reviews)
}

// guardReviews holds all that is still to be applied against the protection, so that the run stops
// before its first change.
func (r *Run) guardReviews(reviews map[*Node]review.Stack) error {
	return r.checkAll(func(n *Node) error {
		if s := reviews[n]; s.Plan != nil && s.Progress.Phase != review.Applied {
			return review.Protect(r.subject(n, true), s.Changes)
		}
		return nil
	})
}

// applyUnattended goes straight through.
func (r *Run) applyUnattended(ctx context.Context) (Outcomes, error) {
	if err := r.preflightApply(ctx); err != nil {
		return nil, err
	}
	if planned, err := r.planForProtection(ctx); err != nil {
		return planned, err
	}
	order := newDeletions(r, nil)
	return (&rounds{run: r, deletions: order, apply: func(ctx context.Context, t *Turn, wait func(pause) bool) error {
		return (&unreviewed{turn: t, args: unattended(r.Args), deletions: order, wait: wait}).apply(ctx)
	}}).all(ctx, r.writingPhase(ctx))
}

// planForProtection plans everything first if a protected stack has something to lose, since a stop
// half way would leave it on top of upstreams that have changed. The plans are only looked at.
func (r *Run) planForProtection(ctx context.Context) (Outcomes, error) {
	active := r.Stacks.Active()
	if r.namesSavedPlans() || r.Stacks.Reverse || len(active) < 2 || !slices.ContainsFunc(active, func(n *Node) bool { return r.atRisk(ctx, n) }) {
		return nil, nil
	}
	planned, reviews, err := r.planForApply(ctx)
	if err != nil {
		return planned, err
	}
	// A stack may fail to plan only because it needs what an upstream has yet to make.
	excused := r.Stacks.below(lists.Filter(active, func(n *Node) bool { return planned[n].Status.Pending() }))
	return planned, r.guardPlanned(planned, reviews, excused)
}

// unattended makes a command ask nothing.
func unattended(args engine.Args) engine.Args {
	if args.PlanFile() == "" && !args.Has("auto-approve") {
		args = args.Insert("-auto-approve")
	}
	return args.Insert("-input=false")
}
