package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/diag"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/move"
	"github.com/terrace-iac/terrace/orchestrator"
)

func (a *app) moveCommand() *cobra.Command {
	var dryRun, force bool
	var resources []string
	cmd := &cobra.Command{
		Use: "mv OLD NEW", GroupID: groupManage, Short: "Move a stack with its state, or resources from one stack to another", Args: twoFolders,
		Long: "Move a stack, or a folder of stacks, with the state of every workspace and the paths that lead to and from it.\n" +
			"If the folder has been moved already, or a move broke off, the rest is done.\n\n" +
			"With --resource, move resources or modules from the state of OLD to that of NEW, and then plan both.",
		Example: "  terrace mv envs/dev/db envs/dev/data/postgres --dry-run\n  terrace mv envs/staging envs/test\n" +
			"  terrace mv monolith network --resource module.vpc --resource aws_eip.nat=aws_eip.main",
		RunE: func(cmd *cobra.Command, args []string) error {
			a.req.Settings.BootstrapBackend = a.req.Settings.BootstrapBackend && !dryRun
			t, err := a.openGenerated(cmd.Context(), purpose{args: []string{"init"}, all: true})
			if err != nil {
				return err
			}
			if len(resources) > 0 {
				m, err := move.PrepareResources(cmd.Context(), t, fsys.Abs(a.req.Dir, args[0]), fsys.Abs(a.req.Dir, args[1]), resources, force)
				defer m.Close() //nolint:staticcheck // a move that fails its checks may hold locks
				if err != nil {
					return err
				}
				return a.moveResources(cmd.Context(), m, dryRun)
			}
			m, err := move.Prepare(cmd.Context(), t, fsys.Abs(a.req.Dir, args[0]), fsys.Abs(a.req.Dir, args[1]))
			a.screen.Move(m, a.tools.Secrets.Mask) // what was found may explain the error
			if err != nil {
				return err
			}
			defer m.Close()
			if len(m.Problems) > 0 && !force {
				return api.Stopf("the move would break what is named above, so nothing was changed. " +
					"Write those paths out in the stacks' own files, or move with --force and mend them afterwards")
			}
			return a.runMove(cmd.Context(), m, dryRun, fmt.Sprintf("Moved %s to %s.", m.Old, m.New))
		},
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "say what would be done, and change nothing")
	cmd.Flags().BoolVar(&force, "force", false, "move even if some paths cannot be rewritten, or if the code of NEW lacks a resource")
	cmd.Flags().StringArrayVar(&resources, "resource", nil, "move only this resource or module: `ADDRESS[=NEW]`")
	a.loadFlags(cmd.Flags())
	return cmd
}

func twoFolders(cmd *cobra.Command, args []string) error {
	if len(args) != 2 || args[0] == "" || args[1] == "" {
		return fmt.Errorf("give two folders: %s", cmd.UseLine())
	}
	return nil
}

func (a *app) runMove(ctx context.Context, m *move.Move, dryRun bool, done string) error {
	if !dryRun {
		if err := m.Run(ctx); err != nil {
			return err
		}
	}
	switch {
	case m.Idle():
		a.screen.Notice(fmt.Sprintf("Nothing to do: %s has left nothing behind that %s lacks.", m.Old, m.New))
	case dryRun:
		a.screen.Notice("This was a dry run: nothing was changed.")
	default:
		a.screen.Notice(done)
	}
	return nil
}

func (a *app) moveResources(ctx context.Context, m *move.Resources, dryRun bool) error {
	work := m.Run
	if dryRun {
		work = m.Inspect
	}
	if err := work(ctx); err != nil {
		return m.Secrets.Error(a.tools.Secrets.Error(err))
	}
	switch a.screen.MovedResources(m); {
	case dryRun:
		a.screen.Notice("This was a dry run: nothing was changed.")
		return nil
	case m.Backups == "":
		a.screen.Notice(fmt.Sprintf("Nothing to move: %s has all of that already.", m.To.Name))
	default:
		a.screen.Notice(fmt.Sprintf("Moved. The states as they were are in %s.", diag.Path(m.Backups)))
	}
	return a.planAfterMove(ctx, m)
}

// planAfterMove plans both stacks with their upstreams, whose outputs they may need before any is applied.
func (a *app) planAfterMove(ctx context.Context, m *move.Resources) error {
	a.req.Args, a.req.Select = []string{"plan"}, orchestrator.Selection{NoFiltersFile: true}
	ends := lists.Filter([]move.End{m.From, m.To}, func(e move.End) bool { return !e.Gone })
	a.req.Select.Stacks = lists.Map(ends, func(e move.End) string { return e.Name })
	result := a.watch(false, func() (*orchestrator.Result, error) { return orchestrator.Run(ctx, a.req) })
	a.screen.Summary(a.screen.Stdout, result)
	if a.screen.Failures(result, false); result.ExitCode != orchestrator.ExitDone {
		a.screen.Notice("The move is done, but the plan that was to confirm it did not go through.")
		return exitWith(result.ExitCode)
	}
	if lines := m.Unsettled(result); len(lines) > 0 {
		return api.Stopf("the move is done, but the plan does not confirm it:\n  %s\n"+
			"Mend the code, or move what these objects depend on, before you apply", strings.Join(lines, "\n  "))
	}
	a.screen.Notice("The plan neither deletes nor creates any of them.")
	return nil
}
