package review

import (
	"context"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/plan"
	"github.com/terrace-iac/terrace/internal/state"
)

// An Inspector looks at each plan that is shown or applied. Guards and policies are inspectors.
type Inspector interface {
	// Needs says what it must see before the stack is applied.
	Needs(Subject) Need
	// Inspect may warn, and may refuse the plan. planJSON is set if any inspector needs it.
	Inspect(ctx context.Context, s Subject, p *plan.Plan, planJSON []byte) (warnings []string, err error)
}

// Subject is the stack whose plan is inspected.
type Subject struct {
	// Path names it from the root of the tree.
	Path, Environment, Owner string
	Protected                bool
	// Applying is set if the plan is about to be applied, and not just shown.
	Applying bool
	// Cost is the plan's estimate, and State what the plan was made on. Either may be nil.
	Cost  *api.Cost
	State *state.State
	// Mask hides the secrets that the run knows.
	Mask func(string) string
}

// Need is how much of a plan an inspector must see.
type Need int

// The needs, from the least.
const (
	NeedsNothing Need = iota
	NeedsPlan
	// NeedsJSON costs a second call of the engine.
	NeedsJSON
)

// Inspectors is all those of a run.
type Inspectors []Inspector

// Needs returns the most that any needs.
func (all Inspectors) Needs(s Subject) (most Need) {
	for _, inspector := range all {
		most = max(most, inspector.Needs(s))
	}
	return most
}

// Inspect asks each in turn, up to the first that refuses.
func (all Inspectors) Inspect(ctx context.Context, s Subject, p *plan.Plan, planJSON []byte) (warnings []string, err error) {
	for _, inspector := range all {
		more, err := inspector.Inspect(ctx, s, p, planJSON)
		if warnings = append(warnings, more...); err != nil {
			return warnings, err
		}
	}
	return warnings, nil
}
