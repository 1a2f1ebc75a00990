package check

import (
	"context"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/diag"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/stack"
)

// SureError returns the mistakes for which a plan or an apply of the stack is certain to fail, or
// nil. running reports whether an upstream, by its stack file, is run first: only then are its
// outputs those that its module declares now.
func SureError(ctx context.Context, l *stack.Locator, h *config.Header, args engine.Args, running func(file string) bool) error {
	x := &checker{l: l, header: h, args: args, running: running}
	var err error
	if x.outline, err = l.Outline(ctx, h); config.MayPassLater(err) {
		return nil
	} else if err != nil {
		return err
	}
	c, err := x.resolve(ctx)
	if err != nil && !config.MayPassLater(err) && len(x.findings) == 0 {
		return err
	}
	// An ignore block may forgive the engine's complaint.
	var absent error
	if x.located, absent = x.outline.Located(); err == nil && absent == nil && len(c.Ignores) == 0 {
		x.inputs(ctx, c)
	}
	var problems hcl.Diagnostics
	for _, f := range x.findings {
		problems = append(problems, f.Diagnostic())
	}
	return diag.From(problems)
}

// isPartial reports whether a run with these arguments may leave outputs as the state has them.
func isPartial(args engine.Args) bool {
	return slices.ContainsFunc([]string{"target", "target-file", "exclude", "exclude-file", "refresh-only", "destroy", "invoke", ""}, args.Has)
}
