package orchestrator

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"

	"github.com/terrace-iac/terrace/internal/bundle"
	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/runner"
)

// A planning is one whole-graph plan: each stack is planned with its upstreams' planned outputs.
type planning struct {
	*run
	// args is the plan, or the apply or destroy that is planned.
	args engine.Args
	// into receives the plans, if it is set. What it holds of other stacks is built upon.
	into   *bundle.Bundle
	binder *binder
	// checked is set if policies apply.
	checked bool

	mu        sync.Mutex
	futures   map[string]future // by stack file
	early     map[*node]*earlyPlan
	abandoned map[string]bool
}

// An outcome is the plan of one stack, before it is made known.
type outcome struct {
	status Status
	// what, for a deferred stack, is the thing that an unknown reaches.
	what string
	// reason, if set, stands for all explanation.
	reason string
	// lookup is set if the stack is deferred because its data sources failed.
	lookup *runner.Lookup
	uses   []config.Use
	mocked bool
	site   *runner.Site
	// plan is nil if there is none. That of a deferred stack is for information only.
	plan    *runner.Planned
	job     *runner.Job // closed
	binding bundle.Binding
}

func (r *run) planCommand(ctx context.Context) error {
	p := &planning{run: r, args: r.args, checked: true}
	if r.req.OutDir != "" {
		var err error
		if p.into, err = bundle.Extend(fsys.Abs(r.req.Dir, r.req.OutDir), r.req.PlanKey); err != nil {
			return fmt.Errorf("cannot add to the bundle: %w; remove the folder to start afresh", err)
		}
	}
	defer r.warnOfOrphans(ctx)()
	return p.planAll(ctx, "plan")
}

func (p *planning) planAll(ctx context.Context, phase string) error {
	p.ordered, p.futures = true, map[string]future{}
	if p.into != nil {
		p.binder = p.newBinder(ctx)
	}
	if err := p.removeEarlier(); err != nil {
		return err
	}
	stop := p.startEarly(ctx)
	err := p.walk(ctx, phase, p.visit)
	stop()
	if p.into == nil {
		return err
	}
	return errors.Join(err, p.saveBundle())
}

// removeEarlier keeps the files of an earlier plan from passing for those of a stack that gets none now.
func (p *planning) removeEarlier() (err error) {
	for _, n := range p.active() {
		if p.req.JSONOutDir != "" {
			err = errors.Join(err, fsys.Remove(p.jsonFile(n)))
		}
		if n.look != nil && n.look.Sketch != nil {
			err = errors.Join(err, p.runner.RemovePlanFile(n.look, p.args))
		}
	}
	return err
}

func (p *planning) visit(ctx context.Context, n *node) error {
	o, err := p.planStack(ctx, n)
	if err != nil {
		p.publish(n, future{Outputs: config.Outputs{Unknown: true}, pending: true})
		return err
	}
	p.describe(n, o)
	p.publish(n, p.futureOf(ctx, n, o))
	if o.plan != nil && o.plan.JSON != nil && p.req.JSONOutDir != "" && o.status != Deferred {
		err = fsys.Replace(p.jsonFile(n), o.plan.JSON, 0o600)
	}
	if err == nil && p.checked && o.plan != nil && o.status != Deferred {
		err = p.checkPolicies(ctx, n, o.plan)
	}
	if err == nil && p.into != nil {
		err = p.put(n, o)
	}
	return err
}

func (p *planning) jsonFile(n *node) string {
	return filepath.Join(fsys.Abs(p.req.Dir, p.req.JSONOutDir), strings.ReplaceAll(n.Name, "..", "__"), "tfplan.json")
}

func (p *planning) planStack(ctx context.Context, n *node) (o *outcome, err error) {
	c, err := p.runner.Loader.Resolve(ctx, n.Header, config.Options{Upstream: p.upstream, Args: p.args})
	if (err != nil || len(c.Missing)+len(c.Mocked) > 0) && p.nothingToDestroy(ctx, n) {
		return &outcome{status: Unchanged, reason: "nothing to destroy"}, nil
	}
	if err != nil {
		return nil, err
	}
	if c.Exclude.Covers(p.args.Command()) {
		return &outcome{status: Skipped, reason: "excluded by its exclude block"}, nil
	}
	if p.unaffected(ctx, n, c) {
		return &outcome{status: Unchanged, reason: unaffectedReason}, nil
	}
	if o := p.takeEarly(n, c); o != nil {
		return o, p.claim(n, o.site)
	}
	err = p.gated(func(ctx context.Context, n *node) error {
		if o, err = p.planResolved(ctx, n, c, runner.Console{}, false); err == nil && o.status == Deferred && !o.mocked && o.lookup == nil {
			p.planWithMocks(ctx, n, o)
		}
		return err
	})(ctx, n)
	return o, err
}

// planResolved plans a stack as it was resolved. It changes nothing that the run shares, so it can
// be done early and thrown away.
func (p *planning) planResolved(ctx context.Context, n *node, c *config.Config, console runner.Console, informative bool) (*outcome, error) {
	o := &outcome{status: Deferred, site: &runner.Site{Config: c}}
	if gap := runner.FirstGap(c, "init", "plan", p.args.Command()); gap != nil {
		if err := p.runner.NotApplied(c); err != nil {
			return nil, err
		}
		o.what, o.uses = runner.UnknownAt(gap).What, gap.Uses
		if site, err := p.runner.Locate(ctx, c); err == nil {
			o.site = site
		}
		return o, p.bindBefore(ctx, o)
	}
	site, err := p.runner.Locate(ctx, c)
	if err == nil && console.Emit == nil && !informative {
		err = p.claim(n, site)
	}
	if err != nil {
		return nil, err
	}
	if o.job, err = p.runner.Open(ctx, site, console); err != nil {
		return nil, err
	}
	defer o.job.Close()
	o.site = site
	for _, mock := range c.Mocked {
		if !mock.InApply && !informative && p.args.Command() == "plan" {
			o.mocked, o.uses = true, append(o.uses, config.Use{File: mock.File})
		}
	}
	options := runner.PlanOptions{JSON: !informative && (p.req.JSONOutDir != "" || (p.checked && p.policies != nil)), Inapplicable: informative || o.mocked}
	if err := p.bindBefore(ctx, o); err != nil {
		return nil, err
	}
	o.plan, err = o.job.Plan(ctx, p.args, options)
	if unknown, ok := errors.AsType[*runner.Unknown](err); ok {
		o.what, o.uses, o.plan = unknown.What, unknown.Uses, nil
	} else if lookup := runner.FailedLookup(err); lookup != nil && len(p.changingAbove(n)) > 0 {
		o.lookup, o.plan = lookup, nil
	} else if err != nil {
		return nil, err
	}
	o.classify()
	return o, p.bindAfter(ctx, o)
}

func (o *outcome) classify() {
	switch {
	case o.what != "" || o.mocked || o.lookup != nil:
	case o.plan == nil:
		o.status, o.reason = Succeeded, "its error is ignored"
	case o.plan.Incomplete:
		o.what, o.uses, o.plan.File = "a part of the plan that the engine put off", o.plan.Preview, nil
	case o.plan.File == nil:
		o.status, o.uses = Previewed, o.plan.Preview
	case o.plan.Empty():
		o.status = Unchanged
	default:
		o.status, o.uses = Planned, o.site.UsesThatCount()
	}
}

// planWithMocks plans a deferred stack with mocks for its unknowns, for information.
func (p *planning) planWithMocks(ctx context.Context, n *node, o *outcome) {
	c, err := p.runner.Loader.Resolve(ctx, n.Header, config.Options{Upstream: p.upstream, Args: p.args, MockUnknown: true})
	if err != nil || len(c.Mocked) == 0 || runner.FirstGap(c, "init", "plan") != nil || o.site.HasUnknown(config.PartBackend, config.PartSource) {
		return
	}
	with, err := (&planning{run: p.run, args: p.args}).planResolved(ctx, n, c, runner.Console{}, true)
	if err != nil {
		p.say(n, runner.Log, "The plan with mocks failed: %v", err)
	} else if with.plan != nil {
		o.plan = with.plan
	}
}
