package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/move"
)

func (a *app) moveCommand() *cobra.Command {
	var dryRun, force bool
	cmd := &cobra.Command{
		Use: "mv OLD NEW", GroupID: groupManage, Short: "Move a stack: its folder, its state and the paths to and from it", Args: twoFolders,
		Long: "Move a stack, or a folder of stacks, with the state of every workspace and the paths that lead to and from it.\n" +
			"If the folder has been moved already, or a move broke off, the rest is done.",
		Example: "  terrace mv envs/dev/db envs/dev/data/postgres --dry-run\n  terrace mv envs/staging envs/test",
		RunE: func(cmd *cobra.Command, args []string) error {
			a.req.Settings.BootstrapBackend = a.req.Settings.BootstrapBackend && !dryRun
			t, err := a.openGenerated(cmd.Context(), purpose{args: []string{"init"}, all: true})
			if err != nil {
				return err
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
	cmd.Flags().BoolVar(&force, "force", false, "move even if some paths cannot be rewritten")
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
