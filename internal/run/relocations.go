package run

import (
	"context"
	"fmt"
	"slices"

	"github.com/kballard/go-shellquote"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/plan"
	"github.com/terrace-iac/terrace/internal/state"
)

// A plannedStack is one of any run's, with its plan.
type plannedStack struct {
	run *Run
	*Node
	plan *plan.Plan
}

// suggestMoves warns of the objects that one stack deletes while another creates their like. Stacks of two
// environments never hand objects over.
func (r *Run) suggestMoves(ctx context.Context, planned Outcomes) {
	stacks := r.plannedStacks(planned)
	for _, rm := range r.removals {
		stacks = append(stacks, rm.plannedStacks(rm.outcomes)...)
	}
	does := func(action api.Action) func(plannedStack) bool {
		return func(s plannedStack) bool {
			return slices.ContainsFunc(s.plan.Changes, func(c plan.Change) bool { return c.Action == action })
		}
	}
	deleting := lists.Filter(stacks, does(api.Delete))
	for _, to := range lists.Filter(stacks, does(api.Create)) {
		for _, from := range deleting {
			a, b := from.run.Tree.Project.Environment(from.Dir), to.run.Tree.Project.Environment(to.Dir)
			if from.Node == to.Node || (a.Name != b.Name && !a.IsShared() && !b.IsShared()) {
				continue
			}
			if moves := plan.Relocations(from.plan, to.plan); len(moves) > 0 {
				r.Say(nil, api.Warning, "%s", from.moveAdvice(ctx, to, moves))
			}
		}
	}
}

func (r *Run) plannedStacks(planned Outcomes) (stacks []plannedStack) {
	for _, n := range lists.Filter(r.Stacks.Selected, func(n *Node) bool { return planned[n].plan != nil }) {
		stacks = append(stacks, plannedStack{r, n, planned[n].plan})
	}
	return stacks
}

func (s plannedStack) moveAdvice(ctx context.Context, to plannedStack, moves []plan.Relocation) string {
	objects, them := fmt.Sprintf("%d objects", len(moves)), "them"
	if len(moves) == 1 {
		objects, them = "an object", "it"
	}
	if current := s.run.stateOrNil(ctx, s.Node); current != nil && !current.OutputsOnly {
		managed := lists.Filter(current.Resources, func(r state.Resource) bool { return r.Managed })
		moves = plan.Fold(moves, lists.Map(managed, func(r state.Resource) string { return r.Address }))
	}
	words := []string{"terrace", "mv", s.Name, to.Name}
	for _, m := range moves {
		if words = append(words, "--resource", m.From); m.To != m.From {
			words[len(words)-1] += "=" + m.To
		}
	}
	return s.run.Runner.Secrets.Of(s.Dir).Addresses(fmt.Sprintf("%s deletes %s that %s creates. To move %s instead, run:\n  %s",
		s.Name, objects, to.Name, them, shellquote.Join(words...)))
}
