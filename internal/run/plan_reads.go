package run

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/plan"
	"github.com/terrace-iac/terrace/internal/project"
	"github.com/terrace-iac/terrace/internal/stack"
	"github.com/terrace-iac/terrace/internal/tree"
)

// ownerAbove returns the stack whose state a read finds, if that has its turn before n.
func (r *Run) ownerAbove(ctx context.Context, n *Node, read stack.StateRead) *Node {
	owner := r.ownerOf(ctx, read)
	if owner == nil || owner == n || (!slices.Contains(r.Stacks.upstreams(n), owner) && !r.Stacks.below([]*Node{owner})[n]) {
		return nil
	}
	return owner
}

// ownerOf returns nil for a state that no stack of the run has.
func (r *Run) ownerOf(ctx context.Context, read stack.StateRead) *Node {
	if !read.Location.Known() {
		return nil
	}
	return r.Stacks.byFile[r.Runner.Owners(ctx).Of(read.Location)]
}

// plannedState returns the outputs that a read will find once the upstreams are applied, or cty.NilVal if
// those that it uses are there today.
func (p *planner) plannedState(ctx context.Context, n *Node, read stack.StateRead) (cty.Value, error) {
	owner := p.run.ownerAbove(ctx, n, read)
	if owner == nil {
		return cty.NilVal, nil
	}
	o, err := p.offers.planned(ctx, config.Dependency{File: owner.File})
	switch {
	case err != nil || !o.replacesOutputs():
		return cty.NilVal, err
	case o.Unknown:
		return cty.DynamicVal, nil
	case (o.first && o.pending) || slices.ContainsFunc(o.Changed, func(name string) bool {
		return slices.Contains(read.Outputs, name) || slices.Contains(read.Outputs, "")
	}):
		return cty.ObjectVal(o.Values), nil
	}
	return cty.NilVal, nil
}

// follows reports whether the reads of a name, in any module, have found the outputs of the apply.
func (p *planner) follows(ctx context.Context, n *Node, reads []stack.StateRead, address string) bool {
	reads = lists.Filter(reads, func(read stack.StateRead) bool { return strings.HasSuffix(read.Address, plan.BlockOf(address)) })
	return len(reads) > 0 && !slices.ContainsFunc(reads, func(read stack.StateRead) bool { return p.run.ownerAbove(ctx, n, read) == nil })
}

// findsToday reports whether all the reads find today what they will find at the apply.
func (p *planner) findsToday(ctx context.Context, n *Node, reads []stack.StateRead) bool {
	return !slices.ContainsFunc(reads, func(read stack.StateRead) bool {
		planned, err := p.plannedState(ctx, n, read)
		return err != nil || planned != cty.NilVal
	})
}

// followReads adds the outputs that a plan has read from states to its uses, and warns of the reads
// that the plan could not follow.
func (p *planner) followReads(ctx context.Context, n *Node, sp *stackPlan) {
	r := p.run
	for _, read := range sp.job.Reads {
		if owner := r.ownerAbove(ctx, n, read); owner != nil {
			sp.uses = slices.Concat(sp.uses, lists.Map(read.Outputs, func(name string) config.Use {
				return config.Use{File: owner.File, Output: name, Range: read.Range}
			}))
			continue
		}
		sp.readsAstray = true
		r.warnOfStrayRead(ctx, n, read)
	}
}

func (r *Run) warnOfStrayRead(ctx context.Context, n *Node, read stack.StateRead) {
	warning, owner := "", r.ownerOf(ctx, read)
	switch {
	case r.Stacks.Reverse || len(r.Stacks.Active()) < 2:
	case !read.Location.Known():
		warning = fmt.Sprintf("Only the engine can tell which state %s reads, so that is planned as it is today.", read.Address)
	case r.Stacks.runs(owner) && owner != n && !slices.ContainsFunc(n.Circular, func(c tree.CircularRead) bool { return c.Owner == owner.Entry }):
		warning = fmt.Sprintf("%s reads the state of %s. That could not be seen before init, so it is planned as it is today. "+
			"Declare the order, with a dependencies block or with after in %s.", read.Address, owner.Name, project.File)
	}
	if warning != "" && !r.log.hasWarned(n.Name, warning) {
		r.Say(n, api.Warning, "%s", warning)
	}
}
