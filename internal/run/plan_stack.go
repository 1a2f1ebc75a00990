package run

import (
	"context"
	"errors"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/job"
	"github.com/terrace-iac/terrace/internal/review"
	"github.com/terrace-iac/terrace/internal/stack"
)

// A stackPlan is the plan of one stack, before it is made known.
type stackPlan struct {
	status api.Status
	// reason, if set, stands for all explanation.
	reason string
	// A deferred stack has one of these three: the thing that an unknown reaches, what could not be
	// read, or the upstreams whose mocks no apply may use.
	unknown string
	lookup  *engine.Lookup
	mocks   []config.Mock
	// uses has the references to outputs that the status is owed to.
	uses []config.Use
	// readsAstray is set if it reads a state that is no upstream's.
	readsAstray bool
	// located is nil if the stack's module was not reached.
	located *stack.Located
	// plan is nil if there is none. That of a deferred stack is for information only.
	plan    *job.Plan
	job     job.Report
	binding review.Binding
}

func (p *planner) planStack(ctx context.Context, t *Turn) (sp *stackPlan, err error) {
	args, belowChange := p.args(t.Node), func() bool { return len(p.offers.actingAbove(t.Node)) > 0 }
	c, err := p.run.Runner.Loader.Resolve(ctx, t.Header, config.Options{Upstream: p.offers.outputs, Args: args, Cache: t.Cache})
	switch {
	case (err != nil || len(c.Missing)+len(c.Mocked) > 0) && t.isEmptyDestroy(ctx, "plan"):
		return &stackPlan{status: api.Unchanged, reason: nothingToDestroy}, nil
	case config.FailedToRead(err) && belowChange():
		return &stackPlan{status: api.Deferred, lookup: &engine.Lookup{Address: "a file that its stack file needs", Message: err.Error()}}, nil
	case err != nil:
		return nil, err
	case c.Exclude.Covers(args.Command()):
		return &stackPlan{status: api.Skipped, reason: excludedReason}, nil
	}
	if len(c.Missing) == 0 {
		c = c.ForPreview()
	}
	if early := p.early.take(ctx, t, c); early != nil {
		return early, p.run.ClaimFor(t.Node)(ctx, early.job.State.Location)
	}
	err = Gated(func(ctx context.Context, t *Turn) (err error) {
		sp, err = p.planResolved(ctx, t.Node, c, job.Options{Claim: p.run.ClaimFor(t.Node)}, belowChange, true)
		if t.job = sp.job; err == nil && sp.unknown != "" && !c.HasUnknown(config.PartBackend, config.PartSource) {
			p.planWithMocks(ctx, t, sp)
		}
		return err
	})(ctx, t)
	return sp, err
}

// planResolved plans a stack as it was resolved. It changes nothing that the run shares, so it can be
// done early and thrown away. Even with an error, the result tells what its job has done. Only at its
// turn does it get the planned outputs of the states that it reads.
func (p *planner) planResolved(ctx context.Context, n *Node, c *config.Config, opts job.Options, belowChange func() bool, atTurn bool) (sp *stackPlan, err error) {
	args, runner := p.args(n), p.run.Runner
	sp = &stackPlan{status: api.Deferred}
	if unknown := c.FirstUnknown("init", "plan", args.Command()); unknown != nil {
		if err := runner.NotApplied(c); err != nil {
			return sp, err
		}
		sp.unknown, sp.uses = stack.UnknownAt(unknown).What, unknown.Uses
		sp.binding, err = p.bindUnplanned(ctx, runner.OutlineOf(ctx, c), args)
		return sp, err
	}
	if sp.located, err = runner.LocateAtTurn(ctx, c); err != nil {
		return sp, err
	}
	for _, mock := range c.Mocked {
		if !mock.InApply && args.Command() == "plan" {
			sp.mocks = append(sp.mocks, mock)
		}
	}
	j, err := runner.Open(ctx, sp.located, opts)
	if err != nil {
		return sp, err
	}
	defer j.Close()
	before, err := p.bindCode(sp.located, args)
	if err != nil {
		return sp, err
	}
	wantJSON := p.run.Request.JSONOutDir != "" || (p.inspect && p.run.showsJSON(n))
	bundled := p.into != nil
	how := job.PlanOptions{JSON: wantJSON, State: bundled, DriftedState: p.inspect, Made: bundled, Inapplicable: len(sp.mocks) > 0, MayLackFiles: belowChange}
	if atTurn {
		how.Planned = func(read stack.StateRead) (cty.Value, error) { return p.plannedState(ctx, n, read) }
	}
	sp.plan, err = j.Plan(ctx, args, how)
	sp.job = j.Report
	mayAppear := func(l *engine.Lookup) bool {
		return belowChange() && (!l.LacksOutput || !p.follows(ctx, n, sp.job.Reads, l.Address))
	}
	if err := sp.classify(err, mayAppear); err != nil {
		return sp, err
	}
	sp.binding, err = p.bindPlanned(ctx, j, sp, before, args)
	return sp, err
}

// classify sets the status by the plan and its error, and returns that error unless it only defers the
// stack. mayAppear reports whether an upstream may yet make what was not found.
func (sp *stackPlan) classify(err error, mayAppear func(*engine.Lookup) bool) error {
	unknown, isUnknown := errors.AsType[*stack.UnknownError](err)
	switch lookup := engine.FailedLookup(err); {
	case isUnknown:
		sp.unknown, sp.uses, sp.plan = unknown.What, unknown.Uses, nil
	case lookup != nil && mayAppear(lookup):
		sp.lookup, sp.plan = lookup, nil
	case err != nil:
		return err
	case len(sp.mocks) > 0:
	case sp.plan == nil:
		sp.status, sp.reason = api.Succeeded, "its error is ignored"
	case sp.plan.Incomplete:
		sp.unknown, sp.uses = "a part of the plan that the engine put off", sp.plan.Preview
	case sp.plan.File == nil && !sp.plan.Certain:
		sp.status, sp.uses = api.Previewed, sp.plan.Preview
	case sp.plan.Empty():
		sp.status = api.Unchanged
	default:
		sp.status, sp.uses = api.Planned, sp.located.UsesThatCount()
	}
	return nil
}

// planWithMocks plans a deferred stack with mocks for its unknowns, for information.
func (p *planner) planWithMocks(ctx context.Context, t *Turn, sp *stackPlan) {
	runner, args := p.run.Runner, p.args(t.Node)
	opts := config.Options{Upstream: p.offers.outputs, Args: args, Cache: t.Cache, Filler: config.MockFiller}
	c, err := runner.Loader.Resolve(ctx, t.Header, opts)
	if err != nil || len(c.Mocked) == 0 || len(sp.mocks) > 0 || c.FirstUnknown("init", "plan") != nil {
		return
	}
	var planned *job.Plan
	s, err := runner.Locate(ctx, c)
	if err == nil {
		var report job.Report
		planned, report, err = planForShow(ctx, runner, s, args, job.Options{})
		sp.job.Hooks = append(sp.job.Hooks, report.Hooks...)
	}
	if err != nil {
		p.run.Say(t.Node, api.Log, "The plan with mocks failed: %v", runner.Secrets.Of(t.Dir).Error(err))
	} else if planned != nil {
		sp.plan = planned
	}
}

// planForShow makes a plan that is never applied.
func planForShow(ctx context.Context, runner *job.Runner, s *stack.Located, args engine.Args, opts job.Options) (*job.Plan, job.Report, error) {
	j, err := runner.Open(ctx, s, opts)
	if err != nil {
		return nil, job.Report{}, err
	}
	defer j.Close()
	planned, err := j.Plan(ctx, args, job.PlanOptions{Inapplicable: true})
	return planned, j.Report, err
}
