package main

import (
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/move"
)

func (a *app) migrateCommand() *cobra.Command {
	var dryRun, force bool
	cmd := &cobra.Command{
		Use: "migrate SRC DST", Short: "Move one stack's state to another's backend", Args: twoFolders,
		Long: "Move the state of every workspace from the backend of SRC to that of DST. No folder or path changes.\n" +
			"SRC may have been removed. If the two are one stack, its state comes from where its backend pointed before.",
		Example: "  terrace backend migrate envs/dev/db envs/dev/postgres\n  terrace backend migrate . .",
		RunE: func(cmd *cobra.Command, args []string) error {
			a.req.Settings.BootstrapBackend = a.req.Settings.BootstrapBackend && !dryRun
			t, err := a.openTree(purpose{args: []string{"init"}, all: true})
			if err != nil {
				return err
			}
			m, err := move.PrepareMigration(cmd.Context(), t, fsys.Abs(a.req.Dir, args[0]), fsys.Abs(a.req.Dir, args[1]), force)
			if err != nil {
				return err
			}
			defer m.Close()
			a.screen.Move(m, a.tools.Secrets.Mask)
			return a.runMove(cmd.Context(), m, dryRun, fmt.Sprintf("Moved the state of %s to the backend of %s.", m.Old, m.New))
		},
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "say what would be done, and change nothing")
	fromEnv(cmd.Flags(), "TG_", func(f *pflag.FlagSet) {
		f.BoolVar(&force, "force", false, "even from a bucket that keeps no versions")
	})
	a.loadFlags(cmd.Flags())
	return cmd
}
