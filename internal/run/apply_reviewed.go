package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/bundle"
	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/job"
	"github.com/terrace-iac/terrace/internal/review"
	"github.com/terrace-iac/terrace/internal/stack"
)

// A reviewedApply is the apply of what a person has reviewed. Nothing beyond that is done unasked.
type reviewedApply struct {
	run     *Run
	reviews map[*Node]review.Stack
	// bundle is where the reviews come from, or nil if this run has just made and inspected them.
	bundle *bundle.Bundle
	binder *review.Binder
	allow  review.Allow
	// appliedAbove has the stacks above which something may have been applied before this run.
	appliedAbove map[*Node]bool
	// codeAtStart has the files that each stack had in this checkout before anything was applied.
	codeAtStart map[*Node]map[string]string
	deletions   *deletions
	// progress has, by *Node, what this run has made of the progress in the reviews.
	progress sync.Map
}

func newReviewedApply(ctx context.Context, r *Run, reviews map[*Node]review.Stack, b *bundle.Bundle) *reviewedApply {
	for _, n := range r.Stacks.byName { // by their downstreams' turn, each is applied or has stopped them
		s, ok := reviews[n]
		if b != nil && !ok {
			if e := b.Entry(r.path(n)); e != nil {
				s, ok = review.Stack{Status: e.Status, Args: e.Args}, true
			}
		}
		if ok && n.Header != nil && s.Status != api.Skipped && !s.Args.Partial() && !s.Args.Destroys() {
			r.Runner.NoteUpToDate(n.Header)
		}
	}
	return &reviewedApply{
		run: r, reviews: reviews, bundle: b, binder: review.NewBinder(ctx, r.Runner.Locator, r.outDirs(), time.Time{}),
		allow: review.Allow{Unreviewed: r.Request.Allow.Unreviewed, Ask: b == nil},
	}
}

// A reviewedStack is one stack's part in such an apply.
type reviewedStack struct {
	*reviewedApply
	turn   *Turn
	review review.Stack
	facts  review.Facts
	args   engine.Args
	wait   func(pause) bool
	// replanned is set if the plan of this attempt is a new one, with these arguments.
	replanned engine.Args
}

// reviewOf returns a stack's review, with its progress as of now.
func (a *reviewedApply) reviewOf(n *Node) review.Stack {
	s := a.reviews[n]
	if p, ok := a.progress.Load(n); ok {
		s.Progress = p.(review.Progress)
	}
	return s
}

func (a *reviewedApply) setProgress(n *Node, p review.Progress) error {
	if a.progress.Store(n, p); a.bundle == nil {
		return nil
	}
	if err := a.bundle.SetProgress(a.bundle.Entry(a.run.path(n)), p); err != nil {
		return fmt.Errorf("cannot note the progress in the bundle: %w", err)
	}
	return nil
}

// argsFor returns a stack's apply.
func (a *reviewedApply) argsFor(n *Node) engine.Args {
	args := unattended(a.run.Args)
	if a.bundle != nil { // the var-files are named again for their ephemeral values, which no plan keeps
		for _, file := range slices.Backward(a.reviews[n].Args.Values("var-file")) {
			args = args.Insert("-var-file=" + file)
		}
	}
	return args
}

// applyStack takes one stack through its turn.
func (a *reviewedApply) applyStack(ctx context.Context, t *Turn, wait func(pause) bool) error {
	s := &reviewedStack{reviewedApply: a, turn: t, review: a.reviewOf(t.Node), wait: wait, args: a.argsFor(t.Node)}
	located, err := t.ready(ctx, a.run.Args, s.review.Moment)
	if located == nil {
		return err
	}
	if s.facts, err = s.gather(ctx, located); err != nil {
		return err
	}
	switch decision := review.Decide(s.review, s.facts, a.allow); decision.Step {
	case review.Skip:
		t.End(api.Unchanged, decision.Reason)
		return a.run.Runner.RequireSaved(ctx, t.Header)
	case review.Stop:
		return api.Stopf("%s", decision.Reason)
	}
	err = t.open(ctx, located, s.args, api.Terminal{}, func(j *job.Job) error {
		if err := j.PinProviders(s.review.LockFile); err != nil {
			return err
		}
		return j.ApplyChecked(ctx, s.args, s)
	})
	if t.Ignored != "" {
		a.run.Runner.NoteIncomplete(t.Header)
	}
	return errors.Join(err, s.noteEnd(ctx, err))
}

// gather finds the facts that need no working copy. located is the stack as it will be applied.
func (s *reviewedStack) gather(ctx context.Context, located *stack.Located) (f review.Facts, err error) {
	t := s.turn
	f.UpstreamChanged, f.HasApplyHooks = t.UpstreamChanged || s.appliedAbove[t.Node], located.HasHooks(s.args.Command())
	if s.review.Plan == nil {
		return f, nil
	}
	if len(located.Hooks) == 0 { // else only Choose can tell
		f.Location = s.run.Runner.Portable(located.State.Location.String())
	}
	asPlanned := located
	if s.bundle != nil { // a stack file may depend on the command
		opts := config.Options{Upstream: s.run.Runner.Current, Args: s.review.Args, Moment: s.review.Moment, Cache: t.Cache}
		if asPlanned, err = s.run.Runner.Ready(ctx, t.Header, opts); err != nil {
			return f, err
		}
	}
	if missing := s.run.Runner.NotApplied(asPlanned.Config); missing != nil && s.review.File != nil && !asPlanned.Known() {
		return f, missing
	}
	now := review.Binding{Values: s.binder.Values(asPlanned, s.review.Args), Identity: s.identityOf(asPlanned, s.review)}
	f.ValueChanges, f.PathsMoved = s.review.Differences(now), s.review.PathsMoved(located)
	f.OtherCredentials, f.OtherVariables, f.Unset = s.review.OtherCredentials(now), s.review.OtherVariables(now), s.review.Unset(now)
	if s.review.Settings != "" || f.UpstreamChanged {
		f.SettingsChanged = s.review.Settings == "" || s.review.Settings != s.binder.Settings(asPlanned, s.review.Args)
	}
	if f.FilesChanged = s.review.Reworded(s.codeAtStart[t.Node]); f.UpstreamChanged && !f.FilesChanged {
		now, err := s.binder.Code(asPlanned.Outline(), s.review.Args)
		if err != nil {
			return f, err
		}
		f.FilesChanged = s.review.FilesChanged(s.codeAtStart[t.Node], now.Code)
	}
	return f, nil
}

// Choose takes the saved plan if it still holds.
func (s *reviewedStack) Choose(ctx context.Context, j *job.Job, hooked bool) (job.Choice, error) {
	location, err := j.LocationNow(ctx, s.args.Command())
	if err != nil {
		return job.Choice{}, err
	}
	s.facts.Hooked, s.facts.Location = hooked, s.run.Runner.Portable(location.String())
	if planned := s.review.Identity; planned != nil {
		backend, err := j.BackendNow(ctx)
		if err != nil {
			return job.Choice{}, err
		}
		s.facts.OtherCredentials = s.facts.OtherCredentials || backend != planned.Backend
	}
	options := job.PlanOptions{JSON: s.run.needs(s.turn.Node) == review.NeedsJSON, Exact: true}
	decision := review.Decide(s.review, s.facts, s.allow)
	if decision.Step == review.Apply {
		if err := j.Restore(s.review.Made); err != nil {
			decision = review.Decision{Step: review.Replan, Reason: err.Error()}
		}
	}
	if decision.Step == review.Apply {
		s.replanned, options.JSON = nil, options.JSON && s.bundle != nil
		saved := &job.Plan{Plan: s.review.Plan, File: s.review.File, LockFile: s.review.LockFile, Text: s.review.Text, Cost: s.review.Cost}
		return job.Choice{Saved: saved, PlanOptions: options}, nil
	}
	if others := s.facts.OtherVariables; len(others) > 0 { // no plan shows what a provisioner gets
		s.run.Say(s.turn.Node, api.Notice, "Planning again with this job's TF_VAR_%s.", strings.Join(others, ", TF_VAR_"))
	} else if s.review.File != nil {
		s.run.Say(s.turn.Node, api.Debug, "Planning again: %s.", decision.Reason)
	}
	s.replanned = review.ReplanArgs(s.review, s.run.Args, j.IsEphemeral)
	return job.Choice{
		Args: s.replanned, PlanOptions: options, PlanHooks: true,
		Revise: func(p *job.Plan) engine.Args { return review.StillToReplace(s.review, s.replanned, p.Plan) },
	}, nil
}

// Check holds a plan against the review, the guards and the policies, and asks if it goes beyond.
func (s *reviewedStack) Check(ctx context.Context, j *job.Job, p *job.Plan) (job.Verdict, error) {
	t := s.turn
	t.noteAttempt(p.Plan)
	t.Diff = strings.Trim(p.Text, "\n")
	var beyond []string
	if s.replanned != nil {
		s.facts.Location = s.run.Runner.Portable(j.Report.State.Location.String())
		beyond = review.Beyond(s.review, p.Plan, s.facts, s.allow)
		for _, name := range s.facts.OtherVariables {
			beyond = append(beyond, review.HiddenByUnknowns(s.review.Plan, s.run.Runner.Modules, p.Module, name)...)
		}
		if len(beyond) > 0 || s.review.Plan == nil {
			j.Show(p)
		}
	}
	switch {
	case p.Incomplete:
		return job.Verdict{}, api.Stopf("only a part of it could be planned\nNothing of it was applied.")
	case len(beyond) > 0 && !s.allow.Ask:
		return job.Verdict{}, review.BeyondError(beyond)
	case s.replanned != nil || s.bundle != nil: // the policies may be newer than a bundle
		if err := s.run.inspect(ctx, t.Node, p, true); err != nil {
			return job.Verdict{}, err
		}
	}
	if len(beyond) > 0 && !s.wait(pause{beyond: beyond}) {
		return job.Verdict{}, review.BeyondError(beyond)
	}
	if len(beyond) > 0 || s.review.Plan == nil { // a retry is held against this plan
		s.review.Plan, s.review.State, s.facts.ValueChanges = p.Plan, &review.StateVersion{Location: s.facts.Location}, nil
	}
	if p.Empty() && s.review.Status == api.Unchanged && !s.facts.HasApplyHooks {
		t.End(api.Unchanged, "")
		return job.Verdict{}, nil
	}
	verdict, err := s.deletions.verdict(ctx, t, j, p, s.wait)
	if err != nil {
		return job.Verdict{}, err
	}
	s.review.Progress = review.Progress{Phase: review.Started}
	return verdict, s.setProgress(t.Node, s.review.Progress)
}

// noteEnd keeps the progress true, however the apply has ended.
func (s *reviewedStack) noteEnd(ctx context.Context, err error) error {
	switch {
	case s.review.Progress.Phase != review.Started || s.bundle == nil:
		return nil
	case err == nil && s.turn.Ignored == "":
		return s.setProgress(s.turn.Node, review.Progress{Phase: review.Applied, Holds: s.turn.HoldsDeletions})
	case !s.turn.job.Wrote:
		return nil
	}
	left, err := s.run.Runner.State(context.WithoutCancel(ctx), s.turn.Header)
	if err != nil {
		return nil //nolint:nilerr // the next apply then goes by its new plan alone
	}
	return s.setProgress(s.turn.Node, review.Progress{Phase: review.Started, State: review.VersionOf(s.run.Runner.Locator, left)})
}
