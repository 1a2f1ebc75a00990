package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/terrace-iac/terrace/internal/bundle"
	"github.com/terrace-iac/terrace/internal/diag"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/pipeline"
	"github.com/terrace-iac/terrace/internal/project"
)

func (a *app) mergeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "merge --out-dir FOLDER BUNDLE...", Short: "Merge the bundles of several jobs into one",
		Long: "Merge bundles, such as those of shards, to apply them as one or to plan on top of them.\n" +
			"A later plan for a stack wins. TERRACE_PLAN_KEY opens them all, and encrypts the result.",
		Example: "  terrace ci merge --out-dir plans shard-1 shard-2",
		RunE:    func(_ *cobra.Command, dirs []string) error { return a.mergeBundles(dirs) },
	}
	cmd.Flags().StringVar(&a.req.OutDir, "out-dir", "", "the bundle to add to: a `folder`, which need not exist")
	return cmd
}

func (a *app) mergeBundles(dirs []string) error {
	if a.req.OutDir == "" || len(dirs) == 0 {
		return errors.New("which bundles should be merged, and into which folder? For example: terrace ci merge --out-dir plans shard-1 shard-2")
	}
	parts := make([]*bundle.Bundle, len(dirs))
	for i, dir := range dirs {
		var err error
		if parts[i], err = bundle.Open(fsys.Abs(a.req.Dir, dir), a.req.PlanKey); err != nil {
			return fmt.Errorf("cannot merge the bundles: %w", err)
		}
	}
	into, err := bundle.Extend(fsys.Abs(a.req.Dir, a.req.OutDir), a.req.PlanKey)
	for _, part := range parts {
		if err == nil {
			err = into.Merge(part)
		}
	}
	if err != nil {
		return fmt.Errorf("cannot merge the bundles: %w", err)
	}
	return into.Save("")
}

func (a *app) keepCommand() *cobra.Command {
	return &cobra.Command{
		Use: "keep FOLDER", Short: "Copy the logs, and any state that could not be saved, into a job's artifact", Args: cobra.ExactArgs(1),
		Long:    "Copy the tree's logs into a folder, and each errored-*.tfstate too, encrypted with TERRACE_PLAN_KEY.",
		Example: "  terrace ci keep artifact",
		RunE: func(_ *cobra.Command, args []string) error {
			states, err := pipeline.Keep(project.FindRoot(a.req.Dir), fsys.Abs(a.req.Dir, args[0]), a.req.PlanKey)
			if len(states) > 0 && err == nil {
				a.screen.Warning("These states are not in their backends:\n  " + strings.Join(states, "\n  ") +
					"\nBefore any other apply, download this job's artifact and run: terrace ci restore ARTIFACT")
			}
			return err
		},
	}
}

func (a *app) restoreCommand() *cobra.Command {
	return &cobra.Command{
		Use: "restore FOLDER", Short: "Put the states that a job could not save back into their stacks' folders", Args: cobra.ExactArgs(1),
		Long:    "Decrypt the states that terrace ci keep has put into a folder, so that terrace state push can save them.",
		Example: "  terrace ci restore ~/Downloads/apply-prod",
		RunE: func(_ *cobra.Command, args []string) error {
			root := project.FindRoot(a.req.Dir)
			states, err := pipeline.Restore(root, fsys.Abs(a.req.Dir, args[0]), a.req.PlanKey)
			if err != nil {
				return fmt.Errorf("cannot restore the states: %w", err)
			}
			for _, name := range states {
				a.screen.Notice(fmt.Sprintf("In %s, run: terrace state push %s", diag.Path(filepath.Dir(filepath.Join(root, name))), filepath.Base(name)))
			}
			return nil
		},
	}
}
