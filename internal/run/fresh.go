package run

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/review"
	"github.com/terrace-iac/terrace/internal/stack"
	"github.com/terrace-iac/terrace/internal/state"
)

// checkFresh holds every stack that is still to be applied against what it was planned from.
func (a *reviewedApply) checkFresh(ctx context.Context) error {
	a.codeAtStart = map[*Node]map[string]string{}
	for _, n := range a.run.Stacks.Active() { // so that each check writes only to its own
		a.codeAtStart[n] = map[string]string{}
	}
	return a.run.checkAll(func(n *Node) error {
		reviewed := a.reviews[n]
		if reviewed.Progress.Phase == review.Applied || reviewed.Code == nil {
			return nil
		}
		changes, err := a.changesSincePlan(ctx, n, reviewed)
		if err == nil && len(changes) > 0 {
			return review.StaleError(changes...)
		}
		return err
	})
}

func (a *reviewedApply) changesSincePlan(ctx context.Context, n *Node, reviewed review.Stack) ([]string, error) {
	r := a.run
	if a.bundle == nil { // the rest is judged at the stack's turn, where a person can be asked
		now, err := a.binder.Code(reviewed.Outline, reviewed.Args)
		maps.Copy(a.codeAtStart[n], now.Code)
		return review.Stale(reviewed, now), err
	}
	c, err := r.Runner.Loader.Resolve(ctx, n.Header, config.Options{Upstream: a.expected, Args: reviewed.Args, Moment: reviewed.Moment})
	if err != nil {
		return a.blameEdit(n, reviewed, err)
	}
	if reviewed.Engine != "" { // it was bound as far as a preview could see it
		c = c.ForPreview()
	}
	outline := r.Runner.OutlineOf(ctx, c)
	s, absent := outline.Located()
	if absent != nil && !errors.Is(absent, stack.ErrSourceUnknown) {
		return a.blameEdit(n, reviewed, absent)
	}
	now, err := a.binder.Code(outline, reviewed.Args)
	maps.Copy(a.codeAtStart[n], now.Code)
	if err != nil || reviewed.Engine == "" || absent != nil || len(s.Unknowns) > 0 {
		return review.Stale(reviewed, now), err
	}
	now.Values, now.Identity = a.binder.Values(s, reviewed.Args), a.identityOf(s, reviewed)
	if now.Engine, err = engineOf(ctx, r.Runner.Locator, s); err != nil {
		return nil, err
	}
	if now.State, err = a.stateNow(ctx, s, reviewed); err != nil {
		return nil, err
	}
	portable := func(args []string) []string { return lists.Map(args, r.Runner.Portable) }
	unplanned := review.UnplannedFlags(portable(reviewed.Args), portable(r.Args.WithEnvironment(r.Runner.Environment())), s.IsEphemeral)
	return append(review.Stale(reviewed, now), unplanned...), nil
}

// identityOf returns nil if the review has none to be compared with.
func (a *reviewedApply) identityOf(s *stack.Located, reviewed review.Stack) *review.Identity {
	if reviewed.Identity == nil {
		return nil
	}
	return a.binder.Identity(s, reviewed.Identity.Bearings, reviewed.Values)
}

// blameEdit explains why a stack no longer evaluates by an edit, if there is one: that is the likelier
// cause, and the more useful answer.
func (a *reviewedApply) blameEdit(n *Node, reviewed review.Stack, cause error) ([]string, error) {
	if n.outline != nil {
		if now, err := a.binder.Code(n.outline, reviewed.Args); err == nil && len(reviewed.CodeChanges(now.Code)) > 0 {
			return reviewed.CodeChanges(now.Code), nil
		}
	}
	return nil, cause
}

// stateNow returns the version of a stack's state, or nil if it is not to be compared yet.
func (a *reviewedApply) stateNow(ctx context.Context, s *stack.Located, reviewed review.Stack) (*review.StateVersion, error) {
	want := reviewed.ExpectedState()
	if want == nil || slices.ContainsFunc(s.Generate, func(g config.Generate) bool { return g.Partial }) { // that may hold its backend
		return nil, nil
	}
	current, err := a.run.Runner.State(ctx, s.Header)
	if err != nil {
		return nil, err
	}
	now := review.VersionOf(a.run.Runner.Locator, current)
	planned := state.ParseLocation(a.run.Runner.Concrete(want.Location))
	_, sameBackend := s.State.ForEngine().WorkspaceAt(planned, a.run.Runner.Environment())
	if now.Location != want.Location && sameBackend && s.HasBeforeHooks("plan", a.run.Args.Command()) {
		return nil, nil // a hook may yet select that workspace, and its turn will tell
	}
	return now, nil
}

// expected gives the outputs that an upstream will have at its downstream's turn.
func (a *reviewedApply) expected(ctx context.Context, d config.Dependency, _ bool) (config.Outputs, error) {
	n := a.run.Stacks.byFile[d.File]
	if reviewed, ok := a.reviews[n]; ok && !a.run.Stacks.Reverse && reviewed.Progress.Phase != review.Applied {
		if o := a.run.reviewedOffer(ctx, n.Header, reviewed); o.replacesOutputs() {
			return o.Outputs, nil
		}
	}
	return a.run.Runner.Current(ctx, d, false)
}
