package run

import (
	"context"
	"slices"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/job"
	"github.com/terrace-iac/terrace/internal/memo"
	"github.com/terrace-iac/terrace/internal/review"
)

// A bundle may be planned and applied in stages, each on top of what it holds for those before.

// checkStages stops a stack that was planned on top of an upstream's plan which is neither applied nor
// about to be.
func (a *reviewedApply) checkStages(ctx context.Context) error {
	if a.run.Stacks.Reverse {
		return nil
	}
	var awaited memo.Map[*Node, bool]
	return a.run.checkAll(func(n *Node) error {
		if a.reviews[n].Progress.Phase == review.Applied {
			return nil
		}
		for _, upstream := range a.run.Stacks.upstreams(n) {
			if !a.run.Stacks.runs(upstream) && a.awaitsApply(ctx, upstream, &awaited) {
				return api.Stopf("it was planned on top of the plan for %s, which has not been applied\nApply that first, or select both.", upstream.Name)
			}
		}
		return nil
	})
}

// awaitsApply reports whether the bundle has work left for a stack. known holds the answers so far.
func (a *reviewedApply) awaitsApply(ctx context.Context, n *Node, known *memo.Map[*Node, bool]) bool {
	awaits, _ := known.Get(n, func() (bool, error) { return a.hasWorkLeft(ctx, n, known), nil })
	return awaits
}

// hasWorkLeft also knows of another job that had its own copy of the bundle, which shows only in the state.
func (a *reviewedApply) hasWorkLeft(ctx context.Context, n *Node, known *memo.Map[*Node, bool]) bool {
	r := a.run
	e := a.bundle.Entry(r.path(n))
	if e == nil || n.Header == nil || n.Header.Exclude.Covers("apply") || slices.Contains([]api.Status{api.Unchanged, api.Skipped, api.Succeeded}, e.Status) {
		return false
	}
	reviewed, err := r.readReview(a.bundle, e)
	switch {
	case err != nil:
		return true
	case reviewed.Progress.Phase == review.Applied || (reviewed.Plan != nil && reviewed.Plan.Empty()):
		return false
	case reviewed.Progress.Phase == review.Started || e.State == nil || r.Stacks.runs(n):
		return true
	}
	current, err := r.Runner.State(ctx, n.Header)
	if err != nil || current.Lineage != e.State.Lineage || current.Serial != e.State.Serial {
		return err != nil
	}
	// A stack whose inputs were unknown may have turned out to have nothing to do, which leaves no trace.
	return (e.Status != api.Previewed && e.Status != api.Deferred) ||
		slices.ContainsFunc(r.Stacks.upstreams(n), func(upstream *Node) bool { return a.awaitsApply(ctx, upstream, known) }) ||
		!a.plansNothing(ctx, n, reviewed)
}

// plansNothing plans a stack that is not in the run, only to see that there is nothing to do. It
// takes no lock, and is false where that would run a hook.
func (a *reviewedApply) plansNothing(ctx context.Context, n *Node, reviewed review.Stack) bool {
	args := reviewed.Args.AsPlan().Insert("-lock=false")
	s, err := a.run.Runner.Ready(ctx, n.Header, config.Options{Args: args, Moment: reviewed.Moment})
	if err != nil || len(s.Mocked) > 0 || s.HasSetupHooks() || s.HasHooks("plan") {
		return false
	}
	p, _, err := planForShow(ctx, a.run.Runner, s, args, job.Options{Quiet: true})
	return err == nil && p != nil && p.Empty() && len(p.Preview) == 0
}
