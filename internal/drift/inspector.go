package drift

import (
	"context"
	"fmt"
	"strings"

	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/plan"
	"github.com/terrace-iac/terrace/internal/review"
)

// RevertWarning is the inspector that warns if a plan would undo something that was done by hand.
type RevertWarning struct{}

// Needs is nothing: the warning is for a person who reviews.
func (RevertWarning) Needs(review.Subject) review.Need { return review.NeedsNothing }

// Inspect names the resources and attributes, and no value.
func (RevertWarning) Inspect(_ context.Context, s review.Subject, p *plan.Plan, _ []byte) ([]string, error) {
	if s.Applying {
		return nil, nil
	}
	var lines []string
	for _, f := range Reverts(p, s.Mask) {
		var paths []string
		for _, a := range f.Attributes {
			paths = append(paths, strings.TrimSuffix(a.Path, "[]"))
		}
		if len(paths) == 0 {
			lines = append(lines, fmt.Sprintf("  %s was deleted", f.Address))
		} else {
			lines = append(lines, fmt.Sprintf("  %s: %s", f.Address, strings.Join(lists.Distinct(paths), ", ")))
		}
	}
	if len(lines) == 0 {
		return nil, nil
	}
	const warning = "This would revert what was changed outside the code. `terrace drift` shows how to keep it.\n"
	return []string{warning + strings.Join(lines, "\n")}, nil
}
