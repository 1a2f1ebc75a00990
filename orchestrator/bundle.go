package orchestrator

import (
	"context"
	"errors"
	"fmt"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/bundle"
	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/lists"
)

// put adds a stack's plan to the bundle.
func (p *planning) put(n *node, o *outcome) error {
	result := p.resultOf(n)
	e := &bundle.Entry{
		Path: p.project.Path(n.Dir), Folder: n.Name, Status: string(result.Status), Reason: result.Reason, Environment: result.Environment,
		Moment: p.runner.Loader.Moment, Binding: o.binding,
		Args: shaping(p.args.WithEnvironment(p.runner.Environment())).Rewrite(func(arg engine.Arg) []string {
			if isEphemeral(o.site, arg) {
				return nil
			}
			return lists.Map(arg.Words, p.runner.Portable)
		}),
	}
	for _, upstream := range n.Upstreams() {
		e.Upstreams = append(e.Upstreams, p.project.Path(upstream.Dir))
	}
	review := bundle.Review{Text: engine.Uncoloured(result.Diff)}
	for _, c := range result.Changes {
		review.Shown = append(review.Shown, c)
	}
	if o.plan != nil && o.status != Deferred {
		review.Plan, review.File, review.LockFile = o.plan.Plan, o.plan.File, o.plan.LockFile
	}
	n.bundled = true
	return p.into.Put(e, review)
}

// saveBundle also enters the stacks that have no plan, so that an earlier one cannot pass for theirs.
func (p *planning) saveBundle() error {
	var err error
	for _, n := range p.selected {
		if !n.bundled {
			err = errors.Join(err, p.put(n, &outcome{}))
		}
	}
	whole := ""
	if p.runner.All && !p.req.Select.Narrows() {
		whole = p.project.Path(p.req.Dir)
	}
	return errors.Join(err, p.into.Save(whole))
}

// futureIn returns what a stack's entry says that it will offer. It is false if that is what it has now.
func (r *run) futureIn(ctx context.Context, b *bundle.Bundle, e *bundle.Entry, stack *config.Header) (future, bool, error) {
	review, err := b.Review(e)
	switch status := Status(e.Status); {
	case err != nil:
		return future{}, false, err
	case review.Plan != nil:
		r.runner.Secrets.Add(cty.ObjectVal(review.Plan.Outputs))
		r.runner.Secrets.Add(cty.ObjectVal(review.Plan.PriorOutputs))
		return r.plannedFuture(ctx, stack, e.Args, review.Plan), true, nil
	case status == Unchanged || status == Skipped || status == Succeeded:
		return future{}, false, nil
	}
	return r.unknownFuture(ctx, stack), true, nil
}

func stopIfDamaged(err error) error {
	if _, damaged := errors.AsType[*bundle.DamagedError](err); damaged {
		return fmt.Errorf("%w: the bundle cannot be used: %w", ErrStopped, err)
	}
	return err
}
