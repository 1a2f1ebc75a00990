package run

import (
	"cmp"
	"context"
	"strings"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/job"
	"github.com/terrace-iac/terrace/internal/review"
	"github.com/terrace-iac/terrace/internal/stack"
)

// reviewArgs returns a command with the flags that decide what its plan holds, from the command line
// and the environment. s may be nil.
func (r *Run) reviewArgs(args engine.Args, s *stack.Located) engine.Args {
	kept := args.WithEnvironment(r.Runner.Environment()).OnlyPlanFlags()
	if s == nil {
		return kept
	}
	if s.FullArgs(args).Destroys() && !kept.Destroys() { // the order and the guards of an apply go by it
		kept = kept.Insert("-destroy")
	}
	return kept.Rewrite(func(arg engine.Arg) []string {
		if s.IsEphemeral(arg) {
			return nil
		}
		return arg.Words
	})
}

// shown returns the review of a stack as far as its outcome tells.
func (r *Run) shown(n *Node, o Outcome, args engine.Args, s *stack.Located) review.Stack {
	result := r.resultOf(n, o)
	if s == nil {
		s, _ = n.early()
	}
	return review.Stack{
		Status: cmp.Or(result.Status, api.Cancelled), Reason: result.Reason, Args: r.reviewArgs(args, s), Moment: r.Runner.Moment,
		Text: engine.Uncoloured(result.Diff), Changes: result.Changes, Origins: result.Origins, Cost: result.Cost,
	}
}

func (p *planner) reviewOf(ctx context.Context, t *Turn, sp *stackPlan) review.Stack {
	s := p.run.shown(t.Node, t.Outcome, p.args(t.Node), sp.located)
	if s.Binding = sp.binding; sp.plan != nil && sp.status != api.Deferred {
		s.Plan, s.File, s.LockFile, s.Made = sp.plan.Plan, sp.plan.File, sp.plan.LockFile, sp.plan.Made
	}
	if p.run.past != nil {
		s.File = nil
	}
	if p.into != nil {
		if p.versions.note(t.Node, s.State); s.File != nil && !s.SelfContained {
			s.UpstreamStates = p.versions.above(ctx, t.Node)
		}
	}
	return s
}

// bindCode notes the code from which a stack is about to be planned.
func (p *planner) bindCode(s *stack.Located, args engine.Args) (review.Binding, error) {
	if p.binder == nil {
		return review.Binding{}, nil
	}
	return p.binder.Code(s.Outline(), p.run.reviewArgs(args, s))
}

// bindUnplanned binds a stack that is deferred before its engine runs.
func (p *planner) bindUnplanned(ctx context.Context, o *stack.Outline, args engine.Args) (review.Binding, error) {
	if p.binder == nil {
		return review.Binding{}, nil
	}
	bound, err := p.binder.Code(o, p.run.reviewArgs(args, nil))
	if p.into != nil {
		if current, err := p.run.Runner.State(ctx, o.Header); err == nil { // it may be out of reach as yet
			bound.State = review.VersionOf(p.run.Runner.Locator, current)
		}
	}
	return bound, err
}

// bindPlanned completes the binding that was taken before a stack's plan.
func (p *planner) bindPlanned(ctx context.Context, j *job.Job, sp *stackPlan, before review.Binding, args engine.Args) (review.Binding, error) {
	if p.binder == nil {
		return review.Binding{}, nil
	}
	s, l := sp.located, p.run.Runner.Locator
	after, err := p.bindCode(s, args)
	if err != nil {
		return after, err
	}
	bound := review.WithoutOwnWork(before, after, len(sp.job.Hooks) > 0)
	bound.Values, bound.WayBack = p.binder.Values(s, args), review.WayBack(s)
	bound.Settings = p.binder.Settings(s, p.run.reviewArgs(args, s))
	bound.SelfContained = sp.plan != nil && !sp.plan.ReadsOutside && !s.HasHooksBefore("plan")
	if p.into == nil { // within one run there is one engine, and its own check of the serial is enough
		bound.Engine, bound.State = s.Engine.Name(), &review.StateVersion{Location: l.Portable(sp.job.State.Location.String())}
		return bound, nil
	}
	if sp.job.Before != nil {
		bound.State = review.VersionOf(l, sp.job.Before)
	}
	if sp.plan != nil {
		bound.Identity = p.binder.Identity(s, l.Modules.Bearings(sp.plan.Module), bound.Values)
		if bound.Identity.Backend, err = j.BackendNow(ctx); err != nil {
			return bound, err
		}
	}
	bound.Engine, err = engineOf(ctx, l, s)
	return bound, err
}

// engineOf names a stack's engine and its version.
func engineOf(ctx context.Context, l *stack.Locator, s *stack.Located) (string, error) {
	version, err := l.EngineVersion(ctx, s)
	return strings.Join([]string{s.Engine.Name(), version}, " "), err
}
