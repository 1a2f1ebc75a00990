package orchestrator

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/bundle"
	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/runner"
	"github.com/terrace-iac/terrace/internal/tree"
)

// A bundle may be planned and applied in stages, each on top of what it holds for those before.

// checkUpstreamsApplied stops a stack that was planned on top of an upstream's plan which is neither
// applied nor about to be.
func (a *applying) checkUpstreamsApplied(ctx context.Context) error {
	if a.reverse {
		return nil
	}
	awaited := map[*node]bool{}
	return a.checkEach(func(n *node) error {
		if a.reviews[n].progress.Phase == bundle.Applied {
			return nil
		}
		for _, upstream := range n.Upstreams() {
			if u := a.nodes[upstream.Name]; a.reviews[u] == nil && a.awaitsApply(ctx, u, awaited) {
				return api.Stopf("it was planned on top of the plan for %s, which has not been applied\nApply that first, or select both.", u.Name)
			}
		}
		return nil
	})
}

// awaitsApply reports whether the bundle has work left for a stack. Another job may have done it
// from its own copy of the bundle, which shows only in the state. known holds the answers so far.
func (a *applying) awaitsApply(ctx context.Context, n *node, known map[*node]bool) (awaits bool) {
	if awaits, ok := known[n]; ok {
		return awaits
	}
	defer func() { known[n] = awaits }()
	e := a.bundle.Entry(a.project.Path(n.Dir))
	if e == nil || n.Header == nil || n.Header.Exclude.Covers("apply") || slices.Contains([]Status{Unchanged, Skipped, Succeeded}, Status(e.Status)) {
		return false
	}
	v, err := a.read(e)
	switch {
	case err != nil:
		return true
	case v.progress.Phase == bundle.Applied || (v.Plan != nil && v.Plan.Empty()):
		return false
	case v.progress.Phase == bundle.Started || e.State == nil || a.reviews[n] != nil:
		return true
	}
	state, err := a.runner.State(ctx, n.Header)
	if err != nil || state.Lineage != e.State.Lineage || state.Serial != e.State.Serial {
		return err != nil
	}
	// A stack whose inputs were unknown may have turned out to have nothing to do, which leaves no trace.
	return (v.status() != Previewed && v.status() != Deferred) ||
		slices.ContainsFunc(n.Upstreams(), func(upstream *tree.Entry) bool { return a.awaitsApply(ctx, a.nodes[upstream.Name], known) }) ||
		!a.plansNothing(ctx, n, v)
}

// plansNothing plans a stack that is not in the run, only to see that there is nothing to do. It
// takes no lock, and is false where that would run a hook.
func (a *applying) plansNothing(ctx context.Context, n *node, v *reviewed) bool {
	args := engine.Args(v.Args).AsPlan().Insert("-lock=false")
	site, err := a.runner.Ready(ctx, n.Header, args, v.Moment)
	if err != nil || len(site.Mocked) > 0 || site.HasHooksOnPlan() {
		return false
	}
	job, err := a.runner.Open(ctx, site, runner.Quiet)
	if err != nil {
		return false
	}
	defer job.Close()
	p, err := job.Plan(ctx, args, runner.PlanOptions{Inapplicable: true})
	return err == nil && p != nil && p.Empty() && !p.Incomplete && len(p.Preview) == 0
}

// bundledFuture returns the planned outputs of an upstream that an earlier run put into the bundle,
// unless they have been applied since.
func (p *planning) bundledFuture(ctx context.Context, d config.Dependency) (f future, ok bool, err error) {
	e := p.into.Entry(p.project.Path(filepath.Dir(d.File)))
	if e == nil || engine.Args(e.Args).Destroys() {
		return f, false, nil
	}
	stack, err := p.runner.Upstream(ctx, d)
	if err != nil {
		return f, false, err
	}
	progress, err := p.into.Progress(e)
	if err != nil || progress.Phase == bundle.Applied {
		return f, false, err
	}
	if e.State != nil {
		site, err := p.runner.StateSite(ctx, stack)
		if err != nil || site == nil {
			return f, false, err
		}
		state, err := p.runner.State(ctx, stack)
		if err != nil || e.State.Change(*p.stateVersion(site, state)) != "" {
			return f, false, err
		}
	}
	if f, ok, err = p.futureIn(ctx, p.into, e, stack); ok {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.futures[d.File] = f
	}
	return f, ok, err
}
