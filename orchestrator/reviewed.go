package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/bundle"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/plan"
	"github.com/terrace-iac/terrace/internal/runner"
	"github.com/terrace-iac/terrace/internal/value"
)

// An applying is the apply of a bundle that a person reviewed. Nothing beyond it is done.
type applying struct {
	*run
	bundle *bundle.Bundle
	// guarded is set if this run made the bundle, and so has held it against guards and policies.
	guarded bool

	binder  *binder
	reviews map[*node]*reviewed
}

func (a *applying) applyAll(ctx context.Context) error {
	a.ordered, a.bound, a.binder = true, true, a.newBinder(ctx)
	if err := a.load(); err != nil {
		return err
	}
	if err := a.checkUpstreamsApplied(ctx); err != nil {
		return err
	}
	for _, n := range a.nodes { // by their downstreams' turn, each is applied or has stopped them
		if e := a.bundle.Entry(a.project.Path(n.Dir)); e != nil && Status(e.Status) != Skipped && !engine.Args(e.Args).Partial() {
			a.runner.UpToDate(n.File)
		}
	}
	if err := a.checkFresh(ctx); err != nil {
		return err
	}
	if !a.guarded {
		if err := a.guardBundle(ctx); err != nil {
			return err
		}
	}
	for _, v := range a.reviews {
		a.planned = v.Args
	}
	a.startRecord(ctx)
	return a.walk(ctx, a.args.Command(), a.visit)
}

func (a *applying) guardBundle(ctx context.Context) error {
	err := a.checkEach(func(n *node) error {
		if v := a.reviews[n]; v.Plan != nil && v.progress.Phase != bundle.Applied {
			return a.guardProtected(n, summarise(v.Plan.Changes))
		}
		return nil
	})
	if err != nil {
		return err
	}
	return a.guardDestroy(ctx)
}

func (a *applying) visit(ctx context.Context, n *node) error {
	v := a.reviews[n]
	switch status := v.status(); {
	case v.progress.Phase == bundle.Applied:
		n.result.Status, n.result.Reason = Unchanged, "an earlier run applied its plan"
		return nil
	case status == Unchanged && v.Plan == nil:
		n.result.Status, n.result.Reason = Unchanged, v.Reason
		return nil
	case status == Deferred && !a.req.Allow.Unreviewed:
		return api.Stopf("it is deferred, so its changes have not been reviewed\nAt the plan, %s.\n"+
			"Plan again now that its upstreams are applied, or pass --allow-unreviewed.", v.Reason)
	case status != Unchanged && !status.Pending():
		return api.Stopf("it has no plan: at the plan it was %s\nPlan again.", strings.TrimSuffix(fmt.Sprintf("%s (%s)", v.Status, v.Reason), " ()"))
	}
	return a.gated(func(ctx context.Context, n *node) error { return a.applyOne(ctx, n, v) })(ctx, n)
}

func (a *applying) applyOne(ctx context.Context, n *node, v *reviewed) error {
	if err := a.checkInputs(ctx, n, v); err != nil {
		return err
	}
	// The var-files are named again for their ephemeral values, which no plan keeps.
	args := a.unattended(a.args)
	for _, file := range slices.Backward(engine.Args(v.Args).Values("var-file")) {
		args = args.Insert("-var-file=" + file)
	}
	return a.withJob(ctx, n, args, v.Moment, runner.Console{}, func(job *runner.Job) error {
		if v.status() == Unchanged && !job.HasHooks(args.Command()) {
			n.result.Status = Unchanged
			return nil
		}
		if job.PreventDestroy && a.reverse {
			return errPreventDestroy
		}
		for attempt := 1; ; attempt++ {
			p, err := a.planToApply(ctx, n, v, job)
			if err != nil || p == nil {
				return err
			}
			if err = a.applyPlan(ctx, v, job, args, p); !job.RetriesSavedPlan(ctx, err, attempt) {
				return err
			}
			v.progress.Phase = bundle.Started
		}
	})
}

// checkInputs holds a stack's inputs, now that its upstreams are applied, against the planned ones.
func (a *applying) checkInputs(ctx context.Context, n *node, v *reviewed) error {
	if v.Plan == nil {
		return nil
	}
	site, err := a.asPlanned(ctx, n, v, a.runner.Current)
	if err != nil {
		return err
	}
	if missing := a.runner.NotApplied(site.Config); site.Sketch == nil || (missing != nil && v.File != nil && !site.Known()) {
		return cmp.Or(missing, runner.ErrSourceUnknown)
	}
	if changes := v.ValueChanges(a.binder.values(site, v.Args)); len(changes) > 0 {
		return api.Stopf("its upstreams did not turn out as planned: %s\nPlan again, and review the new plan.", strings.Join(changes, "; "))
	}
	return nil
}

// planToApply returns the saved plan if it still holds, and otherwise a new one that the review covers.
func (a *applying) planToApply(ctx context.Context, n *node, v *reviewed, job *runner.Job) (*runner.Planned, error) {
	if v.File != nil && v.progress.Phase == bundle.Pending {
		p := &runner.Planned{Plan: v.Plan, File: v.File, LockFile: v.LockFile}
		n.notePlan(v.Plan)
		n.result.Diff = v.Text
		if a.policies == nil || a.guarded {
			return p, nil
		}
		if err := job.AddJSON(ctx, p); err != nil { // the policies may be newer than the plan
			return nil, err
		}
		return p, a.checkPolicies(ctx, n, p)
	}
	p, err := a.planAgain(ctx, v, job)
	if err != nil || p == nil {
		return nil, err
	}
	if p.File == nil {
		return nil, errors.New("its inputs are still not known")
	}
	n.notePlan(p.Plan)
	n.result.Diff = strings.Trim(p.Text, "\n")
	if v.Plan == nil {
		job.Show(p)
	} else if err := beyondReview(v, p.Plan); err != nil {
		job.Show(p)
		return nil, err
	}
	return p, a.checkPlan(ctx, n, p)
}

func (a *applying) planAgain(ctx context.Context, v *reviewed, job *runner.Job) (*runner.Planned, error) {
	args := engine.Args(v.Args).Insert(a.args.AsPlan().Rewrite(func(arg engine.Arg) []string {
		if slices.Contains(engine.PlanFlags, arg.Name) && !isEphemeral(job.Site, arg) {
			return nil
		}
		return arg.Words
	})[1:]...)
	if err := job.PinProviders(v.LockFile); err != nil {
		return nil, err
	}
	options := runner.PlanOptions{JSON: a.policies != nil}
	p, err := job.Plan(ctx, args, options)
	if err != nil || p == nil || v.Plan == nil || v.progress.Phase != bundle.Started {
		return p, err
	}
	// The apply that broke off may have done what -replace asks for.
	left := args.Rewrite(func(arg engine.Arg) []string {
		if arg.Name == "replace" && priorObject(p.Plan, arg.Value) != priorObject(v.Plan, arg.Value) {
			return nil
		}
		return arg.Words
	})
	if len(left) == len(args) {
		return p, nil
	}
	return job.Plan(ctx, left, options)
}

func priorObject(p *plan.Plan, address string) string {
	for _, c := range p.Changes {
		if c.Address == address && c.Deposed == "" {
			return string(value.JSON(c.Before))
		}
	}
	return ""
}

func beyondReview(v *reviewed, actual *plan.Plan) error {
	differences := plan.Uncovered(v.Plan, actual)
	if v.progress.Phase == bundle.Started {
		differences = plan.UncoveredOnResume(v.Plan, actual)
	}
	if len(differences) == 0 {
		return nil
	}
	var lines strings.Builder
	for _, d := range differences {
		fmt.Fprintf(&lines, "\n  %s: %s", d.Address, d.Detail)
	}
	return api.Stopf("its plan now goes beyond the review:%s\nNothing of it was applied. Plan again, and review the new plan.", &lines)
}

// applyPlan applies a plan, and keeps the bundle's progress true whatever happens.
func (a *applying) applyPlan(ctx context.Context, v *reviewed, job *runner.Job, args engine.Args, p *runner.Planned) error {
	if err := a.bundle.SetProgress(v.Entry, bundle.Started, nil); err != nil {
		return fmt.Errorf("cannot note the progress in the bundle: %w", err)
	}
	err := job.Apply(ctx, args, p)
	if err == nil {
		return a.bundle.SetProgress(v.Entry, bundle.Applied, nil)
	}
	if a.bundle.Stored() {
		if state, stateErr := job.State(context.WithoutCancel(ctx)); stateErr == nil {
			err = errors.Join(err, a.bundle.SetProgress(v.Entry, bundle.Started, a.stateVersion(job.Site, state)))
		}
	}
	return err
}
