package run

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"sync"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/bundle"
	"github.com/terrace-iac/terrace/internal/deletion"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/review"
)

// applyBundle applies the request's bundle, and also returns the reviews that it found there.
func (r *Run) applyBundle(ctx context.Context) (Outcomes, map[*Node]review.Stack, error) {
	if err := r.preflight(ctx); err != nil {
		return nil, nil, err
	}
	b, err := r.openBundle()
	if err != nil {
		return nil, nil, err
	}
	reviews, err := r.readReviews(b)
	if err == nil {
		err = r.narrowToBundle(b, reviews)
	}
	if err == nil {
		err = r.readRemovals(b)
	}
	if err == nil && r.Request.FinishDeletions {
		err = r.narrowToHeld(ctx, reviews)
	}
	if err != nil {
		return nil, nil, err
	}
	a := newReviewedApply(ctx, r, reviews, b)
	for _, check := range []func(context.Context) error{a.checkStages, a.checkFresh, a.guard, r.guardRemovals} {
		if err := check(ctx); err != nil {
			return nil, nil, err
		}
	}
	a.appliedAbove = a.findAppliedAbove(ctx)
	outcomes, err := r.applyAround(ctx, b, a.applyAll)
	return outcomes, reviews, err
}

func (a *reviewedApply) guard(ctx context.Context) error {
	if err := a.run.guardReviews(a.reviews); err != nil {
		return err
	}
	return a.run.guardApply(ctx)
}

// readReviews reads what a bundle has for the stacks that are to run.
func (r *Run) readReviews(b *bundle.Bundle) (map[*Node]review.Stack, error) {
	var mu sync.Mutex
	reviews := map[*Node]review.Stack{}
	return reviews, r.checkAll(func(n *Node) error {
		e := b.Entry(r.path(n))
		switch {
		case e == nil && b.Expects(r.path(n)):
			return review.StaleError("it was added since the plan")
		case e == nil || e.Status == api.Skipped:
			return nil
		}
		reviewed, err := r.readReview(b, e)
		mu.Lock()
		defer mu.Unlock()
		reviews[n] = reviewed
		return err
	})
}

func (r *Run) readReview(b *bundle.Bundle, e *bundle.Entry) (review.Stack, error) {
	reviewed, err := b.Review(e)
	reviewed.Args = lists.Map(reviewed.Args, r.Runner.Concrete)
	if damaged, ok := errors.AsType[*bundle.DamagedError](err); ok {
		return reviewed, review.StaleError(damaged.Error())
	}
	return reviewed, err
}

// narrowToBundle leaves out the stacks that were not planned, and goes downstream first if the bundle destroys.
func (r *Run) narrowToBundle(b *bundle.Bundle, reviews map[*Node]review.Stack) error {
	if chosen := r.Request.Select; len(reviews) == 0 && len(r.Stacks.Selected) > 0 && len(b.Entries()) > 0 &&
		!r.Tree.Lenient && chosen.Narrows() && chosen.Changed == "" && chosen.Shards == 0 {
		return api.Stopf("the bundle has a plan for none of the selected stacks")
	}
	for _, e := range b.Entries() {
		if e.Status.Pending() && r.isGone(e) {
			return api.Stopf("the bundle is stale: it has a plan for %s, which is gone. Plan again", r.Runner.Name(filepath.Join(r.Tree.Project.Root, e.Path)))
		}
	}
	unplanned, planned := Outcomes{}, map[string]engine.Args{}
	for _, n := range r.Stacks.Active() {
		if reviewed, ok := reviews[n]; ok {
			planned[n.Name] = reviewed.Args
		} else {
			unplanned[n] = ended(api.Skipped, "it was not planned")
		}
	}
	reverse, err := review.Destroys(planned, r.Stacks.Reverse)
	if err == nil {
		r.Stacks = r.Stacks.narrowed(unplanned, reverse)
	}
	return err
}

// isGone reports whether an entry, other than for a removal, is of a stack that the run's folder no longer has.
func (r *Run) isGone(e *bundle.Entry) bool {
	dir := filepath.Join(r.Tree.Project.Root, e.Path)
	return e.Removed == "" && fsys.Inside(r.Request.Dir, dir) &&
		(!fsys.IsDir(r.Tree.Project.FolderOf(dir)) || (r.Runner.Many && r.Tree.IsLeftover(r.Tree.FileIn(dir))))
}

// narrowToHeld takes every review as applied but for the deletions that its state still waits for. The
// stages have had their own copies of the bundle, so only the states can tell.
func (r *Run) narrowToHeld(ctx context.Context, reviews map[*Node]review.Stack) error {
	var holds sync.Map
	err := r.checkAll(func(n *Node) error {
		s := reviews[n]
		if s.Plan == nil || s.Args.Destroys() || !slices.ContainsFunc(s.Plan.Summary(), api.Change.Destructive) {
			return nil
		}
		current, err := r.Runner.State(ctx, n.Header)
		if err != nil || len(deletion.Overdue(current.Resources, s.Plan.Changes)) == 0 {
			return err
		}
		if s.State != nil && s.State.Change(*review.VersionOf(r.Runner.Locator, current)) == "" {
			return api.Stopf("its plan has not been applied\nApply that first.")
		}
		holds.Store(n, true)
		return nil
	})
	for n, s := range reviews {
		s.Progress.Phase = review.Applied
		_, s.Progress.Holds = holds.Load(n)
		reviews[n] = s
	}
	return err
}

// findAppliedAbove returns the stacks whose saved plans may have looked at something that was applied
// since: by an earlier stage, an earlier attempt, or someone else.
func (a *reviewedApply) findAppliedAbove(ctx context.Context) map[*Node]bool {
	found, states := map[*Node]bool{}, newUpstreamStates(a.run)
	if a.run.Stacks.Reverse {
		return found
	}
	// What an earlier attempt has done shows in the progress, even if that was only a hook.
	begun := a.run.Stacks.below(lists.Filter(a.run.Stacks.Active(), func(n *Node) bool { return a.reviews[n].Progress.Phase != review.Pending }))
	for n, s := range a.reviews {
		if s.File != nil && !s.SelfContained && s.Progress.Phase == review.Pending && len(n.Upstreams()) > 0 {
			found[n] = begun[n] || s.UpstreamStates == "" || s.UpstreamStates != states.above(ctx, n)
		}
	}
	return found
}
