package orchestrator

import (
	"context"
	"slices"

	"github.com/terrace-iac/terrace/internal/config"
)

// A stack that --changed selects only for its upstreams is unaffected, and needs no engine, if it
// would get the inputs that it was last applied with.

const unaffectedReason = "unaffected: its inputs stay the same"

func (p *planning) unaffected(ctx context.Context, n *node, planned *config.Config) bool {
	settled := p.settled(ctx, n, func(upstream *node) bool {
		f, _ := p.future(upstream.File)
		return f.pending || upstream.result.Reason == unaffectedReason
	})
	return settled != nil && settled.Same(planned)
}

// settledInputs is settled for every stack, before an apply changes the outputs.
func (r *run) settledInputs(ctx context.Context) map[*node]*config.Config {
	settled := map[*node]*config.Config{}
	for _, n := range r.active() {
		settled[n] = r.settled(ctx, n, func(*node) bool { return false })
	}
	return settled
}

func (r *run) stillSettled(ctx context.Context, n *node, settled *config.Config) bool {
	if settled == nil {
		return false
	}
	now, err := r.runner.Loader.Resolve(ctx, n.Header, config.Options{Upstream: r.runner.Current})
	return err == nil && settled.Same(now)
}

// settled resolves such a stack on current outputs, or returns nil if it may not have been applied
// with them: an earlier run may have applied a changed upstream, and not this stack. The times of
// the states tell; where a store has none, notYetApplied must.
func (r *run) settled(ctx context.Context, n *node, notYetApplied func(upstream *node) bool) *config.Config {
	if !n.ByUpstream || r.reverse || r.args.Has("replace") || r.args.PlanFile() != "" {
		return nil
	}
	current, err := r.runner.Loader.Resolve(ctx, n.Header, config.Options{Upstream: r.runner.Current})
	if err != nil || len(current.Mocked) > 0 {
		return nil
	}
	own, err := r.runner.State(ctx, n.Header)
	if err != nil || !own.Exists() || slices.ContainsFunc(current.Uses, func(use config.Use) bool {
		upstream := r.byFile[use.File]
		if upstream == nil || upstream.Why == "" {
			return false
		}
		state, err := r.runner.State(ctx, upstream.Header)
		if err != nil || state.Modified.IsZero() || own.Modified.IsZero() {
			return !notYetApplied(upstream)
		}
		return state.Modified.After(own.Modified)
	}) {
		return nil
	}
	return current
}
