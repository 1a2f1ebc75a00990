package run

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/deletion"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/job"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/plan"
	"github.com/terrace-iac/terrace/internal/review"
	"github.com/terrace-iac/terrace/internal/state"
)

// A stack whose plan deletes something that a stack below uses pauses, with that plan made. Between two
// rounds the order is worked out for all that have, and whatever must be deleted first is. They then go
// on, holding back what must be deleted last, which is done after the last round.

// deletions keeps the order of one apply.
type deletions struct {
	run *Run
	// reviewed is nil if the apply has no review.
	reviewed *reviewedApply

	mu sync.Mutex
	// plans has the newest plan of each stack, as far as there is one. nil stands for one that could not be made.
	plans map[*Node]*plan.Plan
	// held has what stacks have yet to delete.
	held map[*Node][]plan.Change
	// previewed has how the plans of planBelow have ended.
	previewed Outcomes
	// early has the changes that stacks have begun before their turns.
	early map[*Node][]api.Change
}

func newDeletions(r *Run, a *reviewedApply) *deletions {
	d := &deletions{run: r, reviewed: a, plans: map[*Node]*plan.Plan{}, held: map[*Node][]plan.Change{}, early: map[*Node][]api.Change{}, previewed: Outcomes{}}
	if a != nil {
		for n, s := range a.reviews {
			if d.plans[n] = s.Plan; s.Progress.Holds && s.Plan != nil {
				d.held[n] = s.Plan.Changes
			}
		}
	}
	return d
}

// ordersDeletions is false where the stacks run in no order, or downstream first as it is.
func (r *Run) ordersDeletions() bool {
	return r.Runner.Many && !r.Request.NoDeletionOrder && !r.Stacks.Reverse && !r.Args.Partial()
}

// mayMatter reports, before a stack's plan, whether another stack could wait for one of its deletions.
func (d *deletions) mayMatter(ctx context.Context, n *Node, j *job.Job) bool {
	r := d.run
	return r.ordersDeletions() && (d.reviewed != nil || !r.Request.IgnoreOrder) && j.CanSplit(r.Args) &&
		(r.Request.HoldDeletions || slices.ContainsFunc(slices.Collect(maps.Keys(r.Stacks.below([]*Node{n}))), r.Stacks.runs)) && j.MayHaveObjects(ctx)
}

// A doomedPlan is that of a paused stack.
type doomedPlan struct {
	plan  *plan.Plan
	state *state.State
	// held and err are the answer.
	held []plan.Change
	err  error
}

// verdict is the last thing before a stack's plan is applied. It says which deletions to hold back.
func (d *deletions) verdict(ctx context.Context, t *Turn, j *job.Job, p *job.Plan, wait func(pause) bool) (job.Verdict, error) {
	held, err := d.await(ctx, t, j, p, wait)
	if err != nil || len(held) == 0 {
		return job.Verdict{Apply: true}, err
	}
	return job.Verdict{Apply: true, Held: d.part(ctx, t, j, held)}, nil
}

func (d *deletions) await(ctx context.Context, t *Turn, j *job.Job, p *job.Plan, wait func(pause) bool) ([]plan.Change, error) {
	d.mu.Lock()
	d.plans[t.Node] = p.Plan
	d.mu.Unlock()
	if !deletion.Concerns(p.Plan) || !d.mayMatter(ctx, t.Node, j) {
		return nil, nil
	}
	current, err := j.StateNow(ctx)
	if err != nil {
		return nil, err
	}
	doomed := &doomedPlan{plan: p.Plan, state: current}
	alone := d.run.survey(ctx, map[*Node]*doomedPlan{t.Node: doomed}, nil)
	if len(deletion.UsedBy(alone.of(t.Node), p.Changes))+len(alone.order(d.run.Request.HoldDeletions)[t.Name].Last) == 0 {
		return nil, nil
	}
	if !wait(pause{doomed: doomed}) {
		return nil, errNotStarted
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.held[t.Node], t.HoldsDeletions = doomed.held, len(doomed.held) > 0
	return doomed.held, doomed.err
}

// resolve works out the order below the paused stacks, and deletes what must go before them. It returns
// the outcomes of the stacks in which that failed.
func (d *deletions) resolve(ctx context.Context, paused map[*Node]*doomedPlan, phase Phase) Outcomes {
	r := d.run
	d.planBelow(ctx, paused, phase.Done)
	steps := r.survey(ctx, paused, d.plans).order(r.Request.HoldDeletions)
	// due returns a stack's steps that a paused one waits for, unless that has been stopped.
	due := func(n *Node) []deletion.Step {
		return lists.Filter(steps[n.Name].First, func(s deletion.Step) bool {
			return slices.ContainsFunc(r.Stacks.nodes(s.Stacks), func(above *Node) bool { return paused[above] != nil && paused[above].err == nil })
		})
	}
	stopAbove := func(n *Node) {
		for _, step := range due(n) {
			for _, above := range lists.Filter(r.Stacks.nodes(step.Stacks), func(above *Node) bool { return paused[above] != nil }) {
				paused[above].err = api.Stopf("what it deletes is still used by %s, in %s\nNothing of it was applied. "+
					"Mend that stack and apply again, or pass --no-deletion-order.", r.Runner.Secrets.Of(n.Dir).Addresses(step.Address), n.Name)
			}
		}
	}
	// Nothing is deleted in a stack that is known not to get its turn, nor for the sake of one that this stops.
	failed := Outcomes{}
	blocked := r.Stacks.below(lists.Filter(r.Stacks.Active(), func(n *Node) bool {
		return (phase.Done[n].blocks() || d.refuses(n)) && (phase.Strict || !r.Request.KeepGoing)
	}))
	for _, n := range r.Stacks.Active() {
		if len(due(n)) > 0 && d.refuses(n) && d.previewed[n].blocks() {
			failed[n] = d.previewed[n]
		}
		if phase.Done[n].Status != "" || blocked[n] || d.refuses(n) {
			stopAbove(n)
		}
	}
	first := lists.Filter(r.Stacks.Active(), func(n *Node) bool { return len(due(n)) > 0 })
	for n, o := range r.walkUp(ctx, "delete first", first, func(ctx context.Context, t *Turn) error { return d.deleteFirst(ctx, t, due(t.Node)) }) {
		if o.blocks() {
			failed[n] = o
		}
		if o.Status != api.Succeeded {
			stopAbove(n)
		}
	}
	for n, doomed := range paused {
		if doomed.held = changesOf(steps[n.Name].Last); d.reviewed == nil && doomed.err == nil {
			r.sayOrder(n, deletion.Steps{Last: steps[n.Name].Last, Unordered: steps[n.Name].Unordered})
		}
	}
	return failed
}

func changesOf(steps []deletion.Step) []plan.Change {
	return lists.Map(steps, func(s deletion.Step) plan.Change { return s.Change })
}

// planBelow previews the stacks below the paused ones, and has the guards and policies see those plans
// before a part of one is applied. A review has done that, but the policies may be newer than a bundle.
func (d *deletions) planBelow(ctx context.Context, paused map[*Node]*doomedPlan, done Outcomes) {
	r, a := d.run, d.reviewed
	below, opts := r.Stacks.below(slices.Collect(maps.Keys(paused))), planOptions{phase: "plan", args: r.ownArgs, inspect: true}
	opts.skip, opts.known = Outcomes{}, map[*Node]*plan.Plan{}
	for _, n := range r.Stacks.Active() {
		_, seen := d.previewed[n]
		if a != nil {
			p := d.plans[n]
			seen = seen || a.bundle == nil || r.needs(n) != review.NeedsJSON || p == nil || !slices.ContainsFunc(p.Summary(), api.Change.Destructive)
		}
		if !below[n] || seen || done[n].Status != "" {
			opts.skip[n] = ended(api.Skipped, "")
			if p := d.plans[n]; p != nil && done[n].Status == "" {
				opts.known[n] = p
			}
		}
	}
	if len(opts.skip) == len(r.Stacks.Active()) {
		return
	}
	if a != nil {
		opts.args = func(n *Node) engine.Args { return a.reviews[n].Args }
	}
	planned, _ := r.planAll(ctx, opts) // each stack's turn tells its error
	for n, o := range planned {
		if _, skipped := opts.skip[n]; skipped {
			continue
		}
		if d.previewed[n] = o; a == nil {
			d.plans[n] = o.plan
		}
	}
}

// refuses reports whether a stack has a plan that could not be approved.
func (d *deletions) refuses(n *Node) bool {
	o, previewed := d.previewed[n]
	return previewed && d.plans[n] != nil && (o.blocks() || o.Status == api.Blocked)
}
