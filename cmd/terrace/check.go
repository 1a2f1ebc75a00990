package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/terrace-iac/terrace/internal/check"
	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/git"
	"github.com/terrace-iac/terrace/internal/orphan"
	"github.com/terrace-iac/terrace/internal/tree"
	"github.com/terrace-iac/terrace/internal/view"
	"github.com/terrace-iac/terrace/orchestrator"
)

func (a *app) checkCommand() *cobra.Command {
	var format string
	var download bool
	cmd := &cobra.Command{
		Use: "check [-- ENGINE FLAGS]", GroupID: groupInspect, Short: "Check the wiring and types across stacks, with no engine and no credentials",
		Long: "Hold each stack's inputs against its module's variables and its upstreams' outputs.\n" +
			"It runs no engine and no command, reads no state, and without --download downloads nothing. Errors exit with 1.",
		Example: "  terrace check\n  terrace check --changed origin/main\n  terrace check --env prod -- -var-file=prod.tfvars\n  terrace check --format sarif >terrace.sarif",
		RunE:    func(cmd *cobra.Command, flags []string) error { return a.check(cmd.Context(), format, download, flags) },
	}
	fromEnv(cmd.Flags(), "TERRACE_CHECK_", func(f *pflag.FlagSet) {
		f.StringVar(&format, "format", "text", "one of: text, json, sarif")
		f.BoolVar(&download, "download", false, "download the modules that are not in the cache, so that they are checked too")
	})
	a.selectFlags(cmd.Flags())
	a.loadFlags(cmd.Flags())
	return cmd
}

func (a *app) check(ctx context.Context, format string, download bool, flags []string) error {
	args := append(engine.Args{check.Command}, flags...)
	if len(args.Values("")) > 0 {
		return errors.New("check takes no argument: for another folder use --working-dir, and to choose use --filter")
	}
	if !slices.Contains([]string{"text", "json", "sarif"}, format) {
		return fmt.Errorf("--format is text, json or sarif, not %q", format)
	}
	t, report, err := a.checkTree(ctx, purpose{args: args, all: true, effects: config.NoEffects, download: download, unset: &unsetVariables{}})
	switch {
	case err != nil || ctx.Err() != nil:
		return cmp.Or(err, ctx.Err())
	case format == "json":
		err = view.CheckJSON(a.screen.Stdout, report, a.req.Dir)
	case format == "sarif":
		top, _ := git.Root(a.req.Dir)
		err = view.CheckSARIF(a.screen.Stdout, report, cmp.Or(top, t.Project.Root))
	default:
		a.screen.Check(report)
	}
	if err == nil && report.Count(check.Error) > 0 {
		return exitWith(orchestrator.ExitError)
	}
	return err
}

func (a *app) checkTree(ctx context.Context, p purpose) (*tree.Tree, *check.Report, error) {
	t, err := a.openTree(p)
	if err != nil {
		return nil, nil, err
	}
	var ungenerated error
	if !a.req.NoGenerate {
		t, ungenerated = t.Generate(ctx, a.generation())
	}
	chosen, err := t.Select(ctx, a.req.Select)
	if err != nil {
		return nil, nil, err
	}
	if found, _ := t.Find(); len(found) == 0 {
		return nil, nil, t.NothingFound()
	}
	// For the stack in this folder alone, --source means what it does for `terrace plan`.
	t.Locator.Many = len(chosen) != 1 || chosen[0].Dir != a.req.Dir
	report := check.Check(ctx, t, chosen, ungenerated)
	if names := p.unset.String(); names != "" {
		report.Add(check.Finding{Rule: check.NotChecked, Severity: check.Unchecked, Place: hcl.Range{Filename: t.Locator.Dir},
			Message: "What comes from an environment variable that is not set: " + names + "."})
	}
	report.Add(orphanFindings(ctx, t)...)
	return t, report, nil
}

func orphanFindings(ctx context.Context, t *tree.Tree) (findings []check.Finding) {
	orphans, err := orphan.Find(ctx, t)
	if err != nil {
		findings = append(findings, check.Finding{Rule: check.NotChecked, Severity: check.Unchecked,
			Place: hcl.Range{Filename: t.Locator.Dir}, Message: fmt.Sprintf("Whether a state has lost its stack: %v.", t.Locator.Secrets.Error(err))})
	}
	for _, o := range orphans {
		findings = append(findings, check.Finding{Rule: check.Orphan, Severity: check.Warning,
			Place: hcl.Range{Filename: fsys.Abs(t.Locator.Dir, o.Path)}, Message: t.Locator.Secrets.Mask(o.Message()), Stacks: []string{o.Path}})
	}
	return findings
}
