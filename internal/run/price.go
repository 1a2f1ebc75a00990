package run

import (
	"context"
	"encoding/json"
	"errors"
	"runtime"

	"github.com/zclconf/go-cty/cty"
	"golang.org/x/sync/semaphore"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/cost"
	"github.com/terrace-iac/terrace/internal/job"
	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/review"
	"github.com/terrace-iac/terrace/internal/secret"
	"github.com/terrace-iac/terrace/internal/value"
)

// estimates bounds the commands that run at once. They mostly wait for a price service.
var estimates = semaphore.NewWeighted(int64(2 * runtime.NumCPU()))

// showsJSON reports whether a plan that a person is to see must come with the engine's JSON.
func (r *Run) showsJSON(n *Node) bool {
	return r.Tree.Project.Cost != nil || r.needs(n) == review.NeedsJSON
}

// price returns the estimate for a plan, which it makes once. It is nil if the tree asks for none.
func (r *Run) price(ctx context.Context, n *Node, p *job.Plan) *api.Cost {
	if r.Tree.Project.Cost == nil || p.Cost != nil || p.JSON == nil {
		return p.Cost
	}
	var err error
	if p.Cost, err = r.estimate(ctx, n, p.JSON); err != nil {
		own := secretsOf(p)
		mask := func(text string) string { return own.Mask(r.Runner.Secrets.Of(n.Dir).Mask(text)) }
		if exit, ok := errors.AsType[*process.ExitError](err); ok && exit.Stderr != "" {
			r.Say(n, api.Notice, "The cost command printed: %s", mask(exit.Stderr))
			exit.Stderr = "" // it may quote any part of the plan, and summaries publish warnings
		} else if reported, ok := errors.AsType[*cost.ReportedError](err); ok {
			r.Say(n, api.Notice, "The cost command printed: %s", mask(reported.Said))
		}
		p.Cost = &api.Cost{Unknown: mask(err.Error())}
		r.Say(n, api.Warning, "Its cost is unknown: %s", p.Cost.Unknown)
	}
	return p.Cost
}

// secretsOf knows what the engine masks in a plan's text, and leaves bare in its JSON.
func secretsOf(p *job.Plan) *secret.Masker {
	m := &secret.Masker{}
	for _, c := range p.Changes {
		m.Add(c.Before)
		m.Add(c.After)
	}
	var shown struct {
		Variables map[string]struct{ Value json.RawMessage }
	}
	_ = json.Unmarshal(p.JSON, &shown) // the engine wrote it
	for name, variable := range p.Module.Variables {
		if v, err := value.FromJSON(shown.Variables[name].Value); variable.Sensitive && err == nil && v != cty.NilVal {
			m.Add(v.Mark(value.Sensitive))
		}
	}
	return m
}

func (r *Run) estimate(ctx context.Context, n *Node, planJSON []byte) (*api.Cost, error) {
	env, err := r.Runner.StackEnv(ctx, n.Dir)
	if err != nil {
		return nil, err
	}
	if err := estimates.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer estimates.Release(1)
	p := r.Tree.Project
	return cost.Estimate(ctx, process.Command{Path: p.Cost.Command[0], Args: p.Cost.Command[1:], Dir: p.Root, Env: env}, planJSON)
}

// priceOf is price for a stack of a whole-graph plan, which may have no plan to go by.
func (r *Run) priceOf(ctx context.Context, n *Node, sp *stackPlan) *api.Cost {
	switch {
	case r.Tree.Project.Cost == nil:
	case sp.status == api.Deferred:
		return &api.Cost{Unknown: "it is deferred"}
	case sp.plan != nil:
		return r.price(ctx, n, sp.plan)
	}
	return nil
}
