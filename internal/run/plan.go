package run

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"sync"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/bundle"
	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/job"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/plan"
	"github.com/terrace-iac/terrace/internal/review"
)

// planOptions says what a whole-graph plan is for.
type planOptions struct {
	phase string
	// args gives each stack's plan, or the apply or destroy that is planned.
	args func(*Node) engine.Args
	// inspect has guards and policies look at each plan.
	inspect bool
	// keep, if set, is given each stack's review, bound to what it was made from.
	keep func(*Node, review.Stack) error
	// into is the bundle that keep writes, if any. What it holds of other stacks is built upon.
	into *bundle.Bundle
	// skip has the stacks that are not to be planned, and known the plans that some of them have yet to apply.
	skip  Outcomes
	known map[*Node]*plan.Plan
}

// A planner makes one whole-graph plan: each stack is planned with its upstreams' planned outputs.
type planner struct {
	run *Run
	planOptions
	binder *review.Binder // set if reviews are kept
	offers *offers
	early  *earlyPlans
	// versions has the states from which the stacks were planned, for a bundle.
	versions *upstreamStates
}

func (r *Run) planCommand(ctx context.Context) (Outcomes, error) {
	if err := r.preflight(ctx); err != nil {
		return nil, err
	}
	defer r.warnOfOrphans(ctx)()
	opts := planOptions{phase: "plan", args: r.ownArgs, inspect: true}
	planAll := r.planAll
	if r.Request.OutDir != "" {
		planAll = r.planIntoBundle
	}
	outcomes, err := planAll(ctx, opts)
	if err == nil {
		err = r.planRemovals(ctx)
	}
	r.suggestMoves(ctx, outcomes)
	return r.withSteps(ctx, outcomes), err
}

func (r *Run) ownArgs(*Node) engine.Args { return r.Args }

// planForApply plans the run's apply, and returns what a person would review.
func (r *Run) planForApply(ctx context.Context) (Outcomes, map[*Node]review.Stack, error) {
	var mu sync.Mutex
	reviews := map[*Node]review.Stack{}
	outcomes, err := r.planAll(ctx, planOptions{phase: "plan", args: r.ownArgs, inspect: true, keep: func(n *Node, s review.Stack) error {
		mu.Lock()
		defer mu.Unlock()
		reviews[n] = s
		return nil
	}})
	return outcomes, reviews, errors.Join(err, context.Cause(ctx))
}

func (r *Run) planAll(ctx context.Context, opts planOptions) (Outcomes, error) {
	p := &planner{run: r, planOptions: opts, offers: newOffers(r, opts.into), versions: newUpstreamStates(r)}
	if opts.keep != nil {
		p.binder = review.NewBinder(ctx, r.Runner.Locator, r.outDirs(), r.Started())
	}
	if err := p.removeEarlier(); err != nil {
		return nil, err
	}
	if len(opts.skip) == 0 { // else it is made in the middle of an apply, whose effects still count
		defer r.effects.endPlan()
	}
	for n, known := range opts.known {
		p.offers.publish(n, r.plannedOffer(ctx, n.Header, opts.args(n), known))
	}
	if p.early = newEarlyPlans(p); len(opts.skip) == 0 {
		defer p.early.start(ctx)()
	}
	return r.Walk(ctx, Phase{Name: opts.phase, Ordered: true, Done: opts.skip}, p.visit)
}

// outDirs returns the folders that the run writes for its user.
func (r *Run) outDirs() []string {
	dirs := lists.Filter([]string{r.Request.OutDir, r.Request.JSONOutDir}, func(dir string) bool { return dir != "" })
	return lists.Map(dirs, func(dir string) string { return fsys.Abs(r.Request.Dir, dir) })
}

// removeEarlier keeps the files of an earlier plan from passing for those of a stack that gets none now.
func (p *planner) removeEarlier() (err error) {
	for _, n := range lists.Filter(p.run.Stacks.Active(), func(n *Node) bool { return p.skip[n].Status == "" }) {
		if p.run.Request.JSONOutDir != "" {
			err = errors.Join(err, fsys.Remove(p.jsonFile(n)))
		}
		if s, ok := n.early(); ok {
			err = errors.Join(err, job.RemovePlanFile(s, p.args(n)))
		}
	}
	return err
}

func (p *planner) jsonFile(n *Node) string {
	req := p.run.Request
	return filepath.Join(fsys.Abs(req.Dir, req.JSONOutDir), strings.ReplaceAll(n.Name, "..", "__"), "tfplan.json")
}

func (p *planner) visit(ctx context.Context, t *Turn) error {
	sp, err := p.planStack(ctx, t)
	if err != nil {
		p.publish(t.Node, offer{Offer: review.Offer{Outputs: config.Outputs{Unknown: true}}, pending: true})
		return err
	}
	p.followReads(ctx, t.Node, sp)
	p.describe(t, sp)
	t.Origins = p.origins(ctx, t.Node, sp)
	p.publish(t.Node, p.offerOf(ctx, t.Node, sp))
	if p.inspect {
		t.Cost = p.run.priceOf(ctx, t.Node, sp)
	}
	if sp.plan != nil && sp.status != api.Deferred {
		if sp.plan.JSON != nil && p.run.Request.JSONOutDir != "" {
			err = fsys.Replace(p.jsonFile(t.Node), sp.plan.JSON, 0o600)
		}
		if err == nil && p.inspect {
			err = p.run.inspect(ctx, t.Node, sp.plan, false)
		}
	}
	if err != nil || p.keep == nil {
		return err
	}
	return p.keep(t.Node, p.reviewOf(ctx, t, sp))
}

func (p *planner) publish(n *Node, o offer) {
	if p.run.Stacks.Reverse { // each stack is destroyed while its upstreams still stand
		return
	}
	if p.offers.publish(n, o); o.Unknown || len(o.Changed) > 0 {
		p.early.abandonBelow(n)
	}
}
