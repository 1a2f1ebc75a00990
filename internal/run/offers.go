package run

import (
	"context"
	"path/filepath"
	"slices"
	"sync"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/bundle"
	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/memo"
	"github.com/terrace-iac/terrace/internal/plan"
	"github.com/terrace-iac/terrace/internal/review"
	"github.com/terrace-iac/terrace/internal/value"
)

// An offer is what a planned stack will give downstream once it is applied. Without values, and unless
// it is unknown, that is what the stack has now.
type offer struct {
	review.Offer
	// pending is set if the stack has anything to do, and hooked if its apply runs a hook even so.
	pending, hooked bool
	// first is set if it has no outputs so far, and so perhaps no state.
	first bool
}

func (o offer) replacesOutputs() bool { return o.Values != nil || o.Unknown }

// offers holds those of one whole-graph plan.
type offers struct {
	run *Run
	// earlier is the bundle that the plan adds to, or nil.
	earlier *bundle.Bundle

	mu     sync.Mutex
	byFile map[string]offer
	// pending and acting have the results of nearest, which stand once a stack's turn has come.
	pending, acting memo.Map[*Node, []string]
}

func newOffers(r *Run, earlier *bundle.Bundle) *offers {
	return &offers{run: r, earlier: earlier, byFile: map[string]offer{}}
}

func (all *offers) publish(n *Node, o offer) { all.put(n.File, o) }

func (all *offers) put(file string, o offer) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.byFile[file] = o
}

func (all *offers) of(file string) offer {
	all.mu.Lock()
	defer all.mu.Unlock()
	return all.byFile[file]
}

// outputs gives an upstream's planned outputs: from this run, else from the bundle that it adds to,
// else its current ones. It fits config.Options.Upstream.
func (all *offers) outputs(ctx context.Context, d config.Dependency, mocked bool) (config.Outputs, error) {
	o, err := all.planned(ctx, d)
	if err != nil || o.replacesOutputs() {
		return o.Outputs, err
	}
	return all.run.Runner.Current(ctx, d, mocked)
}

// planned returns an upstream's offer from this run, or else from the bundle.
func (all *offers) planned(ctx context.Context, d config.Dependency) (offer, error) {
	o, stacks := all.of(d.File), all.run.Stacks
	if !o.replacesOutputs() && all.earlier != nil && !stacks.Reverse && !stacks.runs(stacks.byFile[d.File]) {
		return all.fromBundle(ctx, d)
	}
	return o, nil
}

// fromBundle returns the offer of an upstream that an earlier run put into the bundle, unless it has
// been applied since.
func (all *offers) fromBundle(ctx context.Context, d config.Dependency) (offer, error) {
	r := all.run
	e := all.earlier.Entry(r.Tree.Project.Path(filepath.Dir(d.File)))
	if e == nil || e.Args.Destroys() {
		return offer{}, nil
	}
	h, err := r.Runner.Upstream(ctx, d)
	if err != nil {
		return offer{}, err
	}
	reviewed, err := all.earlier.Review(e)
	if err != nil || reviewed.Progress.Phase == review.Applied {
		return offer{}, err
	}
	if e.State != nil {
		current, err := r.Runner.State(ctx, h)
		if err != nil || e.State.Change(*review.VersionOf(r.Runner.Locator, current)) != "" {
			return offer{}, err
		}
	}
	o := r.reviewedOffer(ctx, h, reviewed)
	all.put(d.File, o)
	return o, nil
}

// pendingAbove names the nearest upstreams of a stack that have something to do.
func (all *offers) pendingAbove(n *Node) []string {
	return all.nearest(n, &all.pending, func(o offer) bool { return o.pending })
}

// actingAbove also counts those whose apply only runs a hook.
func (all *offers) actingAbove(n *Node) []string {
	return all.nearest(n, &all.acting, func(o offer) bool { return o.pending || o.hooked })
}

// nearest names the direct upstreams that pass a test, or if there are none, the nearest above them.
func (all *offers) nearest(n *Node, known *memo.Map[*Node, []string], test func(offer) bool) []string {
	found, _ := known.Get(n, func() (found []string, _ error) {
		upstreams := all.run.Stacks.upstreams(n)
		if direct := lists.Filter(upstreams, func(u *Node) bool { return test(all.of(u.File)) || all.pendingInBundle(u) }); len(direct) > 0 {
			return names(direct), nil
		}
		for _, upstream := range upstreams {
			found = append(found, all.nearest(upstream, known, test)...)
		}
		return lists.Distinct(found), nil
	})
	return found
}

// pendingInBundle reports whether an earlier run has left a stack's changes in the bundle.
func (all *offers) pendingInBundle(n *Node) bool {
	if all.earlier == nil || all.run.Stacks.Reverse || all.run.Stacks.runs(n) {
		return false
	}
	e := all.earlier.Entry(all.run.path(n))
	if e == nil || !e.Status.Pending() || e.Args.Destroys() {
		return false
	}
	progress, _ := all.earlier.Progress(e) // a damaged one is the apply's to report
	return progress.Phase != review.Applied
}

// offerOf returns what a stack that was just planned will offer.
func (p *planner) offerOf(ctx context.Context, n *Node, sp *stackPlan) (o offer) {
	switch {
	case n.Header.Exclude.Covers("apply"): // whatever it plans, its outputs stay
		return offer{}
	case sp.status == api.Deferred:
		o = p.run.unknownOffer(ctx, n.Header)
	case sp.plan != nil:
		o = p.run.plannedOffer(ctx, n.Header, sp.located.FullArgs(p.args(n)), sp.plan.Plan)
	}
	o.hooked = sp.located != nil && sp.located.HasHooks("apply")
	return o
}

// reviewedOffer returns what a stack's review says that it will offer.
func (r *Run) reviewedOffer(ctx context.Context, h *config.Header, reviewed review.Stack) offer {
	switch {
	case reviewed.Plan != nil:
		r.Runner.Secrets.Add(cty.ObjectVal(reviewed.Plan.Outputs))
		return r.plannedOffer(ctx, h, reviewed.Args, reviewed.Plan)
	case reviewed.Status == api.Unchanged || reviewed.Status == api.Skipped || reviewed.Status == api.Succeeded:
		return offer{}
	}
	return r.unknownOffer(ctx, h)
}

func (r *Run) plannedOffer(ctx context.Context, h *config.Header, args engine.Args, p *plan.Plan) offer {
	o := offer{pending: !p.Empty(), first: len(p.PriorOutputs) == 0}
	o.Values, o.Changed = value.Members(cty.ObjectVal(p.Outputs)), p.ChangedOutputs
	if !args.Partial() {
		o.Declared = func() []string { return r.Runner.Declared(ctx, h) }
	}
	return o
}

// unknownOffer knows the names of a stack's outputs at most.
func (r *Run) unknownOffer(ctx context.Context, h *config.Header) offer {
	o := offer{pending: true}
	s, err := r.Runner.LocateEarly(ctx, h)
	if o.Unknown = err != nil || len(s.Unknowns) > 0 || len(s.Module.Outputs) == 0; o.Unknown {
		return o
	}
	o.Values = map[string]cty.Value{}
	for name := range s.Module.Outputs {
		o.Values[name], o.Changed = cty.DynamicVal, append(o.Changed, name)
	}
	slices.Sort(o.Changed)
	return o
}
