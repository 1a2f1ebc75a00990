package orchestrator

import (
	"context"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/plan"
	"github.com/terrace-iac/terrace/internal/value"
)

// A future is what a stack will offer downstream once it is applied.
type future struct {
	config.Outputs
	// changed names the outputs that will differ.
	changed []string
	// pending is set if the stack has anything to do.
	pending bool
}

func (p *planning) publish(n *node, f future) {
	if p.reverse { // each stack is destroyed while its upstreams still stand
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if f.Values == nil && !f.Unknown {
		return
	}
	p.futures[n.File] = f
	if f.Unknown || len(f.changed) > 0 {
		p.abandonBelow(n)
	}
}

func (p *planning) future(file string) (future, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	f, ok := p.futures[file]
	return f, ok
}

// futureOf returns what a stack will offer. It is the zero future if that is what it has now.
func (p *planning) futureOf(ctx context.Context, n *node, o *outcome) future {
	switch {
	case n.Header.Exclude.Covers("apply"): // whatever it plans, its outputs stay
		return future{}
	case o.status == Deferred:
		return p.unknownFuture(ctx, n.Header)
	case o.plan == nil:
		return future{}
	}
	return p.plannedFuture(ctx, n.Header, p.args, o.plan.Plan)
}

func (r *run) plannedFuture(ctx context.Context, stack *config.Header, args engine.Args, p *plan.Plan) future {
	f := future{Outputs: config.Outputs{Values: value.Members(cty.ObjectVal(p.Outputs))}, changed: p.ChangedOutputs, pending: !p.Empty()}
	if !args.Partial() {
		f.Declared = func() []string { return r.runner.Declared(ctx, stack) }
	}
	return f
}

// unknownFuture knows the names of a stack's outputs at most.
func (r *run) unknownFuture(ctx context.Context, stack *config.Header) future {
	f := future{Outputs: config.Outputs{Values: map[string]cty.Value{}}, pending: true}
	look, err := r.runner.Look(ctx, stack)
	if f.Unknown = err != nil || len(look.Unknowns) > 0 || len(look.Module.Outputs) == 0; f.Unknown {
		return f
	}
	for name := range look.Module.Outputs {
		f.Values[name], f.changed = cty.DynamicVal, append(f.changed, name)
	}
	return f
}

// upstream gives an upstream's planned outputs: from this run, else from the bundle that it adds to,
// else its current ones.
func (p *planning) upstream(ctx context.Context, d config.Dependency, mocked bool) (config.Outputs, error) {
	if f, ok := p.future(d.File); ok {
		return f.Outputs, nil
	}
	if n := p.byFile[d.File]; p.into != nil && !p.reverse && (n == nil || !n.runs) {
		if f, ok, err := p.bundledFuture(ctx, d); ok || err != nil {
			return f.Outputs, err
		}
	}
	return p.runner.Current(ctx, d, mocked)
}

// changingAbove names the upstreams of a stack that have something to do: the direct ones, if any has.
func (p *planning) changingAbove(n *node) []string {
	changing := func(name string) bool {
		f, _ := p.future(p.nodes[name].File)
		return f.pending
	}
	if direct := lists.Filter(p.graph.Upstreams(n.Name), changing); len(direct) > 0 {
		return direct
	}
	return lists.Filter(p.graph.AllUpstreams(n.Name), changing)
}
