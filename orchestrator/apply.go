package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/bundle"
	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/runner"
)

// applyCommand applies or destroys: a bundle, a review made now, or straight through.
func (r *run) applyCommand(ctx context.Context) error {
	var err error
	switch {
	case r.req.OutDir != "":
		var b *bundle.Bundle
		if b, err = bundle.Open(fsys.Abs(r.req.Dir, r.req.OutDir), r.req.PlanKey); err != nil {
			return stopIfDamaged(err)
		}
		err = (&applying{run: r, bundle: b}).applyAll(ctx)
	case r.req.Confirm != nil && !r.namesSavedPlans():
		err = r.reviewAndApply(ctx)
	default:
		err = r.applyUnreviewed(ctx)
	}
	if err != nil || !r.req.Verify || ctx.Err() != nil {
		return err
	}
	return r.verify(ctx)
}

// namesSavedPlans reports whether the apply is of the engine's own plan files, which need no asking.
func (r *run) namesSavedPlans() bool {
	return r.args.PlanFile() != "" || slices.ContainsFunc(r.active(), func(n *node) bool {
		return n.look != nil && n.look.Sketch != nil && n.look.NamesSavedPlan(r.args)
	})
}

// review plans the apply into memory, and holds it against the guards. It ends the run for a stack
// that is stopped, or that fails and is not excused.
func (r *run) review(ctx context.Context, excused func(*node) bool) (*bundle.Bundle, error) {
	p := &planning{run: r, args: r.args, into: bundle.InMemory(), checked: true}
	if err := errors.Join(p.planAll(ctx, "plan"), context.Cause(ctx)); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(r.active(), func(n *node) bool { return n.result.Status == Stopped || (n.result.Status == Failed && !excused(n)) }) {
		return nil, errReported
	}
	return p.into, r.guardReview()
}

func (r *run) reviewAndApply(ctx context.Context) error {
	if err := r.guardDestroy(ctx); err != nil {
		return err
	}
	b, err := r.review(ctx, func(*node) bool { return false })
	if err != nil {
		return err
	}
	hooked := slices.ContainsFunc(r.active(), func(n *node) bool { return n.site != nil && n.site.HasHooks(r.args.Command()) })
	review := r.snapshot()
	if !has(review, Status.Pending) && !hooked {
		return nil
	}
	if err := r.req.Confirm(ctx, review); err != nil {
		return err
	}
	return (&applying{run: r, bundle: b, guarded: true}).applyAll(ctx)
}

// applyUnreviewed goes straight through.
func (r *run) applyUnreviewed(ctx context.Context) error {
	if err := r.guardDestroy(ctx); err != nil {
		return err
	}
	ready, err := r.planAhead(ctx)
	if err != nil {
		return err
	}
	settled := r.settledInputs(ctx)
	r.startRecord(ctx)
	args := r.unattended(r.args)
	return r.walk(ctx, r.args.Command(), r.gated(func(ctx context.Context, n *node) error {
		if r.stillSettled(ctx, n, settled[n]) {
			n.result.Status, n.result.Reason = Unchanged, unaffectedReason
			return nil
		}
		p := ready[n]
		if p == nil {
			return r.applyStack(ctx, n, args, runner.Console{})
		}
		return r.withJob(ctx, n, args, config.Moment{}, runner.Console{}, func(job *runner.Job) error {
			if n.notePlan(p.Plan); p.Empty() {
				return nil
			}
			err := job.Apply(ctx, args, p)
			if job.RetriesSavedPlan(ctx, err, 1) {
				return r.applyIn(ctx, n, job, args, runner.Console{}, true)
			}
			return err
		})
	}))
}

// planAhead plans everything first if a protected stack has something to lose, since a stop half way
// would leave it on top of upstreams that have changed. It returns the plans that nothing applied
// before their turn can outdate.
func (r *run) planAhead(ctx context.Context) (map[*node]*runner.Planned, error) {
	if r.namesSavedPlans() || r.reverse || len(r.active()) < 2 || !slices.ContainsFunc(r.active(), func(n *node) bool { return r.atRisk(ctx, n) }) {
		return nil, nil
	}
	// A stack may fail to plan only because it looks up what an upstream has yet to make.
	belowChanges := sync.OnceValue(r.belowChanges)
	b, err := r.review(ctx, func(n *node) bool { return belowChanges()[n] })
	ready := map[*node]*runner.Planned{}
	for _, n := range r.active() {
		if err != nil || belowChanges()[n] || n.site == nil || len(n.site.Hooks) > 0 {
			continue
		}
		var review bundle.Review
		if review, err = b.Review(b.Entry(r.project.Path(n.Dir))); review.File != nil {
			ready[n] = &runner.Planned{Plan: review.Plan, File: review.File}
		}
	}
	return ready, err
}

// belowChanges returns the stacks downstream of one whose plan has something to do.
func (r *run) belowChanges() map[*node]bool {
	var changing []string
	for _, n := range r.active() {
		if n.result.Status.Pending() {
			changing = append(changing, n.Name)
		}
	}
	below := map[*node]bool{}
	for _, name := range r.graph.AllDownstreams(changing...) {
		below[r.nodes[name]] = true
	}
	return below
}

// unattended makes a command ask nothing.
func (r *run) unattended(args engine.Args) engine.Args {
	if args.PlanFile() == "" && !args.Has("auto-approve") {
		args = args.Insert("-auto-approve")
	}
	return args.Insert("-input=false")
}

// applyStack applies one stack with no review. Where a guard or a policy must see the plan, that
// very plan is what is applied.
func (r *run) applyStack(ctx context.Context, n *node, args engine.Args, console runner.Console) error {
	checked := r.policies != nil || r.atRisk(ctx, n)
	return r.withJob(ctx, n, args, config.Moment{}, console, func(job *runner.Job) error { return r.applyIn(ctx, n, job, args, console, checked) })
}

func (r *run) applyIn(ctx context.Context, n *node, job *runner.Job, args engine.Args, console runner.Console, checked bool) error {
	options := runner.PlanOptions{JSON: r.policies != nil}
	switch {
	case job.NamesSavedPlan(args):
		p, err := job.ReadSaved(ctx, args, options)
		if err == nil {
			err = cmp.Or(r.guardSavedPlan(ctx, n, job, p), r.checkPlan(ctx, n, p))
		} else if !checked && !job.PreventDestroy && (!api.IsStop(err) || job.HasHooks("apply")) {
			err = nil // only the engine may be able to read it, and a hook may yet fetch it
		}
		if err == nil {
			_, err = job.Run(ctx, args)
		}
		return err
	case checked || job.PassesSecrets():
		return job.PlanAndApply(ctx, args, options, func(p *runner.Planned) error {
			if err := r.checkPlan(ctx, n, p); err != nil || p.Empty() || r.runner.FullArgs(job.Site, args).Has("auto-approve") {
				return err
			}
			return approve(ctx, console)
		})
	}
	_, err := job.Run(ctx, args)
	r.noteAnnounced(n, job)
	return err
}

// checkPlan holds the plan that is about to be applied against the guards and the policies.
func (r *run) checkPlan(ctx context.Context, n *node, p *runner.Planned) error {
	n.notePlan(p.Plan)
	if err := r.guardProtected(n, n.result.Changes); err != nil {
		return err
	}
	return r.checkPolicies(ctx, n, p)
}
