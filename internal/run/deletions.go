package run

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/config"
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
	// early has the changes that stacks have begun before their turns.
	early map[*Node][]api.Change
}

func newDeletions(r *Run, a *reviewedApply) *deletions {
	d := &deletions{run: r, reviewed: a, plans: map[*Node]*plan.Plan{}, held: map[*Node][]plan.Change{}, early: map[*Node][]api.Change{}}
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
	d.held[t.Node], t.holds = doomed.held, len(doomed.held) > 0
	return doomed.held, doomed.err
}

// resolve works out the order below the paused stacks, and deletes what must go before them. It returns
// the outcomes of the stacks in which that failed.
func (d *deletions) resolve(ctx context.Context, paused map[*Node]*doomedPlan, phase Phase) Outcomes {
	r := d.run
	d.planBelow(ctx, paused, phase.Done)
	steps := r.survey(ctx, paused, d.plans).order(r.Request.HoldDeletions)
	first, pausedNames := map[*Node][]deletion.Step{}, names(slices.Collect(maps.Keys(paused)))
	for _, n := range r.Stacks.Active() {
		due := lists.Filter(steps[n.Name].First, func(s deletion.Step) bool {
			return slices.ContainsFunc(s.Stacks, func(name string) bool { return slices.Contains(pausedNames, name) })
		})
		if len(due) > 0 {
			first[n] = due
		}
	}
	blocked := r.Stacks.below(lists.Filter(r.Stacks.Active(), func(n *Node) bool { return phase.Done[n].blocks() && (phase.Strict || !r.Request.KeepGoing) }))
	ended := r.walkUp(ctx, "delete first", slices.Collect(maps.Keys(first)), func(ctx context.Context, t *Turn) error {
		if _, done := phase.Done[t.Node]; done || blocked[t.Node] {
			return errNotStarted
		}
		return d.deleteFirst(ctx, t, first[t.Node])
	})
	failed := Outcomes{}
	for n, o := range ended {
		if o.Status == api.Succeeded {
			continue
		}
		if _, done := phase.Done[n]; !done && !blocked[n] && o.blocks() {
			failed[n] = o
		}
		for _, step := range first[n] {
			for _, above := range r.Stacks.nodes(step.Stacks) {
				if doomed := paused[above]; doomed != nil {
					doomed.err = api.Stopf("what it deletes is still used by %s, in %s\nNothing of it was applied. "+
						"Mend that stack and apply again, or pass --no-deletion-order.", step.Address, n.Name)
				}
			}
		}
	}
	for n, doomed := range paused {
		if doomed.held = changesOf(steps[n.Name].Last); d.reviewed == nil {
			r.sayOrder(n, deletion.Steps{Last: steps[n.Name].Last, Unordered: steps[n.Name].Unordered})
		}
	}
	return failed
}

func changesOf(steps []deletion.Step) []plan.Change {
	return lists.Map(steps, func(s deletion.Step) plan.Change { return s.Change })
}

// planBelow previews the stacks below the paused ones, where no review has. The guards see those plans too.
func (d *deletions) planBelow(ctx context.Context, paused map[*Node]*doomedPlan, done Outcomes) {
	r := d.run
	below, skip := r.Stacks.below(slices.Collect(maps.Keys(paused))), Outcomes{}
	for _, n := range r.Stacks.Active() {
		if _, planned := d.plans[n]; !below[n] || planned || done[n].Status != "" {
			skip[n] = ended(api.Skipped, "")
		}
	}
	if d.reviewed != nil || len(skip) == len(r.Stacks.Active()) {
		return
	}
	known := map[*Node]*plan.Plan{}
	for n, p := range d.plans {
		if p != nil && done[n].Status == "" {
			known[n] = p
		}
	}
	planned, _ := r.planAll(ctx, planOptions{phase: "plan", args: r.ownArgs, inspect: true, skip: skip, known: known}) // each stack's turn tells its error
	for n, o := range planned {
		if _, skipped := skip[n]; !skipped {
			d.plans[n] = o.plan
		}
	}
}

// part describes some deletions of a stack for its job.
func (d *deletions) part(ctx context.Context, t *Turn, j *job.Job, changes []plan.Change) job.Part {
	r := d.run
	d.mu.Lock()
	defer d.mu.Unlock()
	part := job.Part{
		Whole: d.plans[t.Node], Deletions: changes, Args: unattended(r.Args),
		Options: job.PlanOptions{JSON: r.needs(t.Node) == review.NeedsJSON, Exact: d.reviewed != nil},
		Approve: func(p *job.Plan) error { return r.inspect(ctx, t.Node, p, true) },
	}
	if d.reviewed != nil {
		part.Args = review.ReplanArgs(d.reviewed.reviews[t.Node], r.Args, j.IsEphemeral)
	}
	return part
}

// outOfTurn opens a stack for a step.
func (d *deletions) outOfTurn(ctx context.Context, t *Turn, upstream config.UpstreamFunc, do func(*job.Job, engine.Args) error) error {
	r, args := d.run, unattended(d.run.Args)
	opts := config.Options{Args: r.Args, Upstream: upstream, Cache: &config.Cache{}}
	if d.reviewed != nil {
		args, opts.Moment = d.reviewed.argsFor(t.Node), d.reviewed.reviews[t.Node].Moment
	}
	s, err := r.Runner.Ready(ctx, t.Header, opts)
	if err != nil {
		return err
	}
	return t.open(ctx, s, args, api.Terminal{}, func(j *job.Job) error {
		if d.reviewed != nil {
			if err := j.PinProviders(d.reviewed.reviews[t.Node].LockFile); err != nil {
				return err
			}
		}
		return do(j, args)
	})
}

func (d *deletions) deleteFirst(ctx context.Context, t *Turn, steps []deletion.Step) error {
	return d.outOfTurn(ctx, t, d.currentOrComing, func(j *job.Job, args engine.Args) (err error) {
		if !j.CanSplit(args) {
			return api.Stopf("its deletions cannot be done apart from the rest of its plan")
		}
		if d.reviewed != nil {
			if err := d.reviewed.setProgress(t.Node, review.Progress{Phase: review.Started}); err != nil {
				return err
			}
		} else {
			d.run.sayOrder(t.Node, deletion.Steps{First: steps})
		}
		t.Changes = (&plan.Plan{Changes: changesOf(steps)}).Summary()
		d.mu.Lock()
		d.early[t.Node] = append(d.early[t.Node], t.Changes...)
		d.mu.Unlock()
		return j.DeleteFirst(ctx, args, d.part(ctx, t, j, changesOf(steps)))
	})
}

// withEarly adds those changes to the ones of a stack's turn.
func (d *deletions) withEarly(n *Node, changes []api.Change) []api.Change {
	d.mu.Lock()
	defer d.mu.Unlock()
	return plan.AcrossAttempts(d.early[n], changes)
}

// currentOrComing gives an upstream's outputs as they are, and those that it has yet to get as they are planned.
func (d *deletions) currentOrComing(ctx context.Context, dependency config.Dependency, mocked bool) (config.Outputs, error) {
	outputs, err := d.run.Runner.Current(ctx, dependency, mocked)
	d.mu.Lock()
	defer d.mu.Unlock()
	if p := d.plans[d.run.Stacks.byFile[dependency.File]]; p != nil && err == nil {
		coming := maps.Clone(p.Outputs)
		maps.Copy(coming, outputs.Values)
		outputs.Values = coming
	}
	return outputs, err
}

// finish does the deletions that were held, downstream first. An object stays while a stack that has not
// been applied uses it. It returns done with what has come of that.
func (d *deletions) finish(ctx context.Context, phase Phase) Outcomes {
	r, done := d.run, phase.Done
	holding := lists.Filter(r.Stacks.Active(), func(n *Node) bool { return len(d.held[n]) > 0 && done[n].isDone() })
	halted := r.Request.FailFast && done.has(func(_ *Node, o Outcome) bool { return o.blocks() })
	if r.Request.HoldDeletions {
		for _, n := range holding {
			r.Say(n, api.Notice, "Its deletions are held for a later apply.")
		}
		return done
	}
	var finished sync.Map
	ended := r.walkUp(ctx, "delete last", holding, func(ctx context.Context, t *Turn) error {
		if halted {
			return api.Stopf("it is applied, but what it no longer needs stays\nApply again to delete that.")
		}
		users := d.stillUsing(ctx, t.Node, func(n *Node) bool {
			_, gone := finished.Load(n)
			return done[n].isDone() && (gone || len(d.held[n]) == 0) && !r.Request.FinishDeletions
		})
		if len(users) > 0 {
			return api.Stopf("it is applied, but what it no longer needs stays while %s may use it\nApply again to delete that.", listed(users))
		}
		err := d.outOfTurn(ctx, t, nil, func(j *job.Job, args engine.Args) error {
			return j.DeleteLast(ctx, args, d.part(ctx, t, j, d.held[t.Node]))
		})
		if err == nil && d.reviewed != nil {
			err = d.reviewed.setProgress(t.Node, review.Progress{Phase: review.Applied})
		}
		if err == nil {
			finished.Store(t.Node, true)
		}
		return err
	})
	for n, last := range ended {
		o := done[n]
		switch o.holds, o.job.Hooks = false, append(o.job.Hooks, last.job.Hooks...); {
		case last.Status != api.Succeeded:
			o.Status, o.Reason, o.Error, o.Causes = last.Status, last.Reason, last.Error, last.Causes
		case o.Status == api.Unchanged && last.job.Wrote:
			o = last
			o.Reason = "its held deletions are done"
		}
		if done[n] = o; phase.Journal {
			r.record(n, o, r.resultOf(n, o))
		}
	}
	return done
}

// stillUsing names the stacks of the run that may use what one has held, but for those that are done.
func (d *deletions) stillUsing(ctx context.Context, n *Node, done func(*Node) bool) []string {
	r, own := d.run, &deletion.Stack{Plan: d.plans[n]}
	for below := range r.Stacks.below([]*Node{n}) {
		if r.Stacks.runs(below) && !done(below) {
			s := &deletion.Stack{Name: below.Name, State: r.stateOrNil(ctx, below)}
			if r.Request.FinishDeletions { // which of its objects its own job was to change
				s.Plan = d.plans[below]
			}
			own.Below = append(own.Below, s)
		}
	}
	changes := d.held[n]
	if current := r.stateOrNil(ctx, n); current != nil {
		changes = lists.Filter(changes, func(c plan.Change) bool { return len(deletion.Overdue(current.Resources, []plan.Change{c})) > 0 })
	}
	return deletion.UsedBy(own, changes)
}

// walkUp visits some stacks, downstream first, and returns their outcomes.
func (r *Run) walkUp(ctx context.Context, name string, nodes []*Node, visit Visit) Outcomes {
	if len(nodes) == 0 {
		return nil
	}
	others := Outcomes{}
	for _, n := range r.Stacks.Active() {
		if !slices.Contains(nodes, n) {
			others[n] = ended(api.Skipped, "")
		}
	}
	outcomes, _ := r.Walk(ctx, Phase{Name: name, Ordered: true, Strict: true, Upwards: true, Done: others}, Gated(visit)) // the outcomes tell of an interrupt
	maps.DeleteFunc(outcomes, func(n *Node, _ Outcome) bool { return others[n].Status != "" })
	return outcomes
}

// listed joins names for a sentence.
func listed(names []string) string {
	const shown = 6
	if len(names) > shown {
		names = append(names[:shown-1:shown-1], fmt.Sprintf("%d more", len(names)-shown+1))
	}
	if len(names) < 2 {
		return strings.Join(names, "")
	}
	return strings.Join(names[:len(names)-1], ", ") + " and " + names[len(names)-1]
}
