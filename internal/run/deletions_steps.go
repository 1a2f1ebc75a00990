package run

import (
	"cmp"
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
)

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
	} else {
		part.Whole = deletion.OnlyActions(part.Whole)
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
			o := done[n]
			o.Changes, o.Reason = withoutHeld(o.Changes, d.held[n]), cmp.Or(o.Reason, "its deletions are held")
			if done[n] = o; phase.Journal {
				r.record(n, o, r.resultOf(n, o))
			}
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
		if current := r.stateOrNil(ctx, t.Node); current != nil {
			t.Changes = (&plan.Plan{Changes: deletion.Overdue(current.Resources, d.held[t.Node])}).Summary()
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
		switch o.HoldsDeletions, o.job.Hooks = last.Status != api.Succeeded, append(o.job.Hooks, last.job.Hooks...); {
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

// withoutHeld returns what has been done of a stack's changes: of a replacement that is held, the creation.
func withoutHeld(changes []api.Change, held []plan.Change) (done []api.Change) {
	waiting := (&plan.Plan{Changes: held}).Summary()
	for _, c := range changes {
		if !slices.Contains(waiting, c) {
			done = append(done, c)
		} else if c.Action == api.Replace {
			done = append(done, api.Change{Address: c.Address, Action: api.Create})
		}
	}
	return done
}

// stillUsing names the stacks of the run, or of the bundle that it finishes, that may use what one has held, but for those that are done.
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
	if r.Request.FinishDeletions {
		own.Below = append(own.Below, d.reviewed.unselectedBelow(ctx, n)...)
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
