package drift

import (
	"context"
	"fmt"
	"strings"

	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/plan"
	"github.com/terrace-iac/terrace/internal/review"
)

// Warnings is the inspector that says what a plan would do to the changes that were made by hand.
type Warnings struct{}

// Needs is nothing: the warnings are for a person who reviews.
func (Warnings) Needs(review.Subject) review.Need { return review.NeedsNothing }

// Inspect names the resources and attributes, and no value.
func (Warnings) Inspect(_ context.Context, s review.Subject, p *plan.Plan, _ []byte) (warnings []string, _ error) {
	if s.Applying {
		return nil, nil
	}
	warn := func(head string, findings []Finding) {
		if len(findings) > 0 {
			warnings = append(warnings, head+"\n"+strings.Join(lists.Map(findings, Finding.line), "\n"))
		}
	}
	warn("This would revert what was changed outside the code. `terrace drift` shows how to keep it.", Reverts(p, s.Mask))
	warn("The apply will record these outside changes in the state, and will not undo them. `terrace drift` shows their values.", TakenIn(p, s.State, s.Mask))
	return warnings, nil
}

func (f Finding) line() string {
	if len(f.Attributes) == 0 {
		return fmt.Sprintf("  %s was deleted", f.Address)
	}
	paths := lists.Map(f.Attributes, func(a Attribute) string { return strings.TrimSuffix(a.Path, "[]") })
	return fmt.Sprintf("  %s: %s", f.Address, strings.Join(lists.Distinct(paths), ", "))
}
