package main

import (
	"errors"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/job"
	"github.com/terrace-iac/terrace/internal/process"
)

func (a *app) execCommand() *cobra.Command {
	var inWorkDir bool
	cmd := &cobra.Command{
		Use: "exec -- PROGRAM [ARGUMENTS]", GroupID: groupRun, Short: "Run any program with a stack's inputs and credentials",
		Example: "  terrace exec -- aws s3 ls\n  terrace exec --in-download-dir -- tflint",
		RunE: func(cmd *cobra.Command, argv []string) error {
			if len(argv) == 0 {
				return errors.New("which program should run? For example: terrace exec -- env")
			}
			ctx := cmd.Context()
			t, entries, err := a.stacks(ctx, "exec")
			if err != nil {
				return err
			}
			runner := runnerOf(t)
			located, err := runner.Ready(ctx, entries[0].Header, config.Options{Args: []string{"exec"}})
			if err != nil {
				return err
			}
			j, err := runner.Open(ctx, located, job.Options{Terminal: a.terminal()})
			if err != nil {
				return err
			}
			defer j.Close()
			err = j.Exec(ctx, argv, inWorkDir)
			if exit, ok := err.(*process.ExitError); ok { //nolint:errorlint // a hook's failure wraps one too, and must be told
				return exitWith(exit.Code)
			}
			return err
		},
	}
	fromEnv(cmd.Flags(), "TG_", func(f *pflag.FlagSet) {
		f.BoolVar(&inWorkDir, "in-download-dir", false, "run it in the working copy, not in the stack's folder")
	})
	a.loadFlags(cmd.Flags())
	return cmd
}
