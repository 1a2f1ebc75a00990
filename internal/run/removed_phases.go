package run

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/bundle"
	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/tree"
)

// planRemovals plans the destruction of the removed stacks, into the request's bundle if it has one. Their
// reviews keep no plan file, which would lead into a shadow that is gone by then.
func (r *Run) planRemovals(ctx context.Context) (err error) {
	for _, rm := range r.removals {
		opts := planOptions{phase: "plan", args: rm.ownArgs, inspect: true}
		var outcomes Outcomes
		switch {
		case r.Args.Applies():
			outcomes, rm.reviews, err = rm.planForApply(ctx)
		case r.Request.OutDir != "":
			outcomes, err = rm.planIntoBundle(ctx, opts)
		default:
			outcomes, err = rm.planAll(ctx, opts)
		}
		if err := rm.take(outcomes, err); err != nil {
			return err
		}
		if !r.Args.Applies() && !r.Request.Allow.Downstream {
			if stop := r.guardBelowRemoved(ctx, rm); api.IsStop(stop) {
				r.Say(nil, api.Warning, "The apply will stop: %s", strings.TrimPrefix(stop.Error(), api.ErrStopped.Error()+": "))
			}
		}
	}
	return nil
}

// guardRemovals holds the removals against the guards, before the run's first change.
func (r *Run) guardRemovals(ctx context.Context) error {
	for _, rm := range r.removals {
		err := rm.checkAll(func(n *Node) error {
			if n.outline != nil && n.outline.PreventDestroy {
				return api.Stopf("it was removed with prevent_destroy set\nTo destroy it, take that out in one commit, and remove the stack in a later one.")
			}
			return nil
		})
		if err == nil {
			err = rm.owners.guard(ctx)
		}
		if err == nil {
			err = rm.guardPlanned(rm.outcomes, rm.reviews, nil)
		}
		if err == nil && !r.Request.Allow.Downstream {
			err = r.guardBelowRemoved(ctx, rm)
		}
		if err := rm.take(nil, err); err != nil {
			return err
		}
	}
	return nil
}

// guardBelowRemoved stops the destruction of stacks that others with resources still need: by their code
// as it is now, or as it was, unless this run applies or destroys them first.
func (r *Run) guardBelowRemoved(ctx context.Context, rm *removal) error {
	v, doomed := rm.version, rm.Stacks.Active()
	before, err := v.Tree.Everywhere()
	if err != nil {
		return err
	}
	var standing []string
	for _, e := range v.Tree.Downstreams(ctx, before, lists.Map(doomed, func(n *Node) *tree.Entry { return v.Tree.Entry(n.File) })) {
		taken := r.Stacks.runs(r.Stacks.byName[e.Name]) || slices.ContainsFunc(r.removals, func(other *removal) bool {
			return other.Stacks.runs(other.Stacks.byName[e.Name])
		})
		if !taken && !e.Parent {
			standing = append(standing, rm.standing(ctx, e)...)
		}
	}
	_, present, err := r.repository(ctx)
	if err != nil {
		return err
	}
	for _, n := range doomed {
		var readers []string
		if current := rm.stateOrNil(ctx, n); current != nil {
			readers = r.Runner.Owners(ctx).Readers(current.Location)
		}
		for _, e := range lists.Filter(present, func(e *tree.Entry) bool { return e.Header != nil && !r.Tree.IsLeftover(e.File) }) {
			if slices.Contains(readers, e.File) || slices.ContainsFunc(e.Header.Dependencies, func(d config.Dependency) bool { return filepath.Dir(d.File) == v.Real(n.Dir) }) {
				standing = append(standing, e.Name+" still depends on "+n.Name)
			}
		}
	}
	return standingError(lists.Distinct(standing))
}

// readRemovals takes the reviews of the removed stacks from a bundle.
func (r *Run) readRemovals(b *bundle.Bundle) (err error) {
	for _, rm := range r.removals {
		if rm.reviews, err = rm.readReviews(b); err != nil {
			return rm.take(nil, err)
		}
	}
	return nil
}

// applyAround applies the present stacks between the removals: first go those that nothing which stays has
// used, and last the others. b is the bundle, or nil. Nothing goes on after a failure.
func (r *Run) applyAround(ctx context.Context, b *bundle.Bundle, apply func(context.Context) (Outcomes, error)) (outcomes Outcomes, err error) {
	applies := map[*removal]*reviewedApply{}
	for _, rm := range r.removals {
		rm.Request.Confirm = r.Request.Confirm
		applies[rm] = newReviewedApply(ctx, rm.Run, rm.reviews, b)
		if err := rm.take(nil, applies[rm].checkFresh(ctx)); err != nil {
			return nil, err
		}
	}
	allDone := func(all Outcomes) bool { return !all.has(func(_ *Node, o Outcome) bool { return !o.isDone() }) }
	destroy := func(last bool) error {
		for _, rm := range lists.Filter(r.removals, func(rm *removal) bool { return rm.last == last }) {
			if err := rm.take(applies[rm].applyAll(ctx)); err != nil {
				return err
			}
			if !allDone(rm.outcomes) {
				return refusal{}
			}
		}
		return nil
	}
	for _, rm := range r.removals {
		rm.outcomes = nil
	}
	if err := destroy(false); err != nil {
		return nil, err
	}
	if outcomes, err = apply(ctx); err != nil || !allDone(outcomes) {
		return outcomes, err
	}
	return outcomes, destroy(true)
}
