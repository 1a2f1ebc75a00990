package review

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/plan"
)

// Protection is the guard against deleting and replacing in a protected environment.
type Protection struct{}

// Needs every plan of a protected stack.
func (Protection) Needs(s Subject) Need {
	if s.Protected {
		return NeedsPlan
	}
	return NeedsNothing
}

// Inspect refuses to apply such a plan, and warns where one is only shown.
func (Protection) Inspect(_ context.Context, s Subject, p *plan.Plan, _ []byte) ([]string, error) {
	err := Protect(s, p.Summary())
	if err != nil && !s.Applying {
		return []string{"This deletes or replaces in a protected environment, so its apply will need --allow-destroy."}, nil
	}
	return nil, err
}

// Protect stops changes that lose something in a protected stack.
func Protect(s Subject, changes []api.Change) error {
	if lost := lists.Filter(changes, api.Change.Destructive); s.Protected && len(lost) > 0 {
		return ProtectedError(s, lost)
	}
	return nil
}

// ProtectedError is the stop for a protected stack. lost is empty if its changes are not known yet.
func ProtectedError(s Subject, lost []api.Change) error {
	var lines strings.Builder
	for _, c := range lost {
		fmt.Fprintf(&lines, "\n  %s %s", c.Action, c.Address)
	}
	return api.Stopf("it would delete or replace resources, and %s is protected%s\nIf that is intended, pass --allow-destroy.",
		s.Environment, &lines)
}

// ErrPreventDestroy is the stop for a stack that sets prevent_destroy.
var ErrPreventDestroy = api.Stopf("prevent_destroy is set\nTo destroy the stack, take that out of its %s first.", config.StackFile)

// OnlyDeletes reports whether a plan deletes, does nothing else, and leaves no output. If it deletes
// as many objects as the state has, it is a destroy.
func OnlyDeletes(p *plan.Plan) bool {
	return len(p.Outputs) == 0 && len(p.Changes) > 0 &&
		!slices.ContainsFunc(p.Changes, func(c plan.Change) bool { return c.Action != plan.Delete })
}
