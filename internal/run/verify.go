package run

import (
	"context"
	"errors"
	"strings"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/review"
)

// verify plans again after an apply that went well, and fails the stacks with anything left to do.
// reviews has the flags with which a bundle's stacks were planned, if one was applied.
func (r *Run) verify(ctx context.Context, applied Outcomes, reviews map[*Node]review.Stack) (Outcomes, error) {
	if applied.has(func(_ *Node, o Outcome) bool {
		return o.Status != api.Succeeded && o.Status != api.Unchanged && o.Status != api.Skipped
	}) {
		return applied, nil
	}
	r.effects.reachAll()
	planned, err := r.planAll(ctx, planOptions{phase: "verify", args: func(n *Node) engine.Args {
		reviewed, ok := reviews[n]
		if !ok {
			return r.Args.Without("", "replace")
		}
		args := reviewed.Args.Without("replace")
		for _, assignment := range r.Args.Values("var") { // the ephemeral ones are not in the bundle
			args = append(args, "-var="+assignment)
		}
		return args
	}})
	verified := applied.with(nil)
	for n, left := range planned {
		o := applied[n]
		switch {
		case left.Status.Pending():
			var lines strings.Builder
			for _, c := range left.Changes {
				lines.WriteString("\n  " + string(c.Action) + " " + c.Address)
			}
			o.fail(errors.New("it was applied, but a new plan still has changes" + lines.String()))
			o.Diff = left.Diff
		case left.Status == api.Failed || left.Status == api.Stopped:
			o.fail(errors.New("it was applied, but a new plan failed:\n" + left.Error))
		}
		verified[n] = o
	}
	return verified, err
}
