package policy

import (
	"context"
	"strings"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/plan"
	"github.com/terrace-iac/terrace/internal/review"
)

// Needs the engine's JSON of every plan.
func (s *Set) Needs(review.Subject) review.Need { return review.NeedsJSON }

// Inspect stops a plan that a rule denies.
func (s *Set) Inspect(ctx context.Context, stack review.Subject, _ *plan.Plan, planJSON []byte) ([]string, error) {
	verdict, err := s.Check(ctx, planJSON, Subject{Path: stack.Path, Environment: stack.Environment, Owner: stack.Owner, Cost: stack.Cost})
	if err == nil && len(verdict.Denials) > 0 {
		err = api.Stopf("denied by policy:\n  %s", strings.Join(verdict.Denials, "\n  "))
	}
	return lists.Map(verdict.Warnings, func(warning string) string { return "Policy: " + warning }), err
}
