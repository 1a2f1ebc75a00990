package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/terrace-iac/terrace/internal/check"
	"github.com/terrace-iac/terrace/internal/diag"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/view"
)

func (a *app) hclValidateCommand() *cobra.Command {
	var depth check.Validation
	var form view.Validation
	cmd := &cobra.Command{
		Use: "validate", Short: "Check that the stack files under this folder evaluate", Args: cobra.NoArgs,
		Example: "  terrace hcl validate\n  terrace hcl validate --inputs --strict",
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.validate(cmd.Context(), depth, form) },
	}
	fromEnv(cmd.Flags(), "TG_", func(f *pflag.FlagSet) {
		f.BoolVar(&depth.Inputs, "inputs", false, "also hold the names of the inputs against each module's variables")
		f.BoolVar(&depth.Strict, "strict", false, "with --inputs: a value that no variable takes is an error")
		f.BoolVar(&form.JSON, "json", false, "print the errors as JSON")
		f.BoolVar(&form.Paths, "show-config-path", false, "print only the files that have errors")
	})
	for _, name := range []string{"all", "queue-ignore-errors", "queue-ignore-dag-order"} { // every stack is validated, in no order
		cmd.Flags().Bool(name, false, "")
		cmd.Flags().Lookup(name).Hidden = true
	}
	a.selectFlags(cmd.Flags())
	a.loadFlags(cmd.Flags())
	return cmd
}

func (a *app) validate(ctx context.Context, depth check.Validation, form view.Validation) error {
	if depth.Strict && !depth.Inputs {
		return errors.New("--strict needs --inputs")
	}
	t, err := a.openTree(purpose{args: []string{"validate"}, all: true})
	if err != nil {
		return err
	}
	chosen, err := t.Select(ctx, a.req.Select)
	if err != nil {
		return err
	}
	report := check.Validate(ctx, t, chosen, depth)
	form.Mask = t.Locator.Secrets.Mask
	if err := errors.Join(ctx.Err(), a.screen.Validation(report, form)); err != nil {
		return err
	}
	found := lists.Filter(report.Findings, func(f check.Finding) bool { return f.Severity == check.Error })
	if len(found) == 0 {
		return nil
	}
	// The findings are on stdout, which a caller may not show.
	first := strings.TrimSpace(diag.Place(found[0].Place) + ": " + found[0].Diagnostic().Detail)
	if len(found) == 1 {
		return errors.New("validation found 1 error, in " + first)
	}
	return fmt.Errorf("validation found %d errors, the first in %s", len(found), first)
}
