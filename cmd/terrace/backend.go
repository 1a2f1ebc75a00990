package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/stack"
	"github.com/terrace-iac/terrace/internal/tree"
)

func (a *app) backendCommand() *cobra.Command {
	var force bool
	bootstrap := &cobra.Command{
		Use: "bootstrap", Short: "Create the bucket that remote_state names, and for S3 the lock table", Args: cobra.NoArgs,
		Example: "  terrace backend bootstrap --all",
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.eachBackend(cmd.Context(), bootstrapBackend) },
	}
	remove := &cobra.Command{
		Use: "delete", Short: "Delete a stack's state from S3 or GCS", Args: cobra.NoArgs, Example: "  terrace backend delete",
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.eachBackend(cmd.Context(), func(ctx context.Context, l *stack.Locator, c *config.Config) error {
				return a.deleteState(ctx, l, c, force)
			})
		},
	}
	fromEnv(remove.Flags(), "TG_", func(f *pflag.FlagSet) {
		f.BoolVar(&force, "force", false, "even from a bucket that keeps no versions")
	})
	a.oneOrAllFlags(bootstrap.Flags(), "TG_")
	a.oneOrAllFlags(remove.Flags(), "TG_")
	return parentCommand("backend", "Set up and clear state stores", groupManage, bootstrap, a.migrateCommand(), remove)
}

// eachBackend calls do for each stack with a remote_state. It reads no state unless the settings
// need one, and fetches no module, so that it works on a blank account.
func (a *app) eachBackend(ctx context.Context, do func(context.Context, *stack.Locator, *config.Config) error) error {
	t, entries, err := a.stacks(ctx, "backend")
	if err != nil {
		return err
	}
	var later []*tree.Entry
	for _, e := range entries {
		c, err := t.Locator.Loader.Resolve(ctx, e.Header, config.Options{})
		switch {
		case err != nil:
		case c.HasUnknown(config.PartBackend):
			later = append(later, e)
		case c.RemoteState != nil:
			err = do(ctx, t.Locator, c)
		case !a.all:
			return errors.New("the stack has no remote_state block")
		}
		if err != nil {
			return fmt.Errorf("%s: %w", e.Name, err)
		}
	}
	runner := runnerOf(t)
	for _, e := range later {
		c, err := t.Locator.Loader.Resolve(ctx, e.Header, config.Options{Upstream: runner.Current})
		if err == nil && c.RemoteState == nil {
			t.Locator.Say(e.Dir, api.Warning, "Its backend settings come from an upstream that is not applied yet, so it is left out.")
		} else if err == nil {
			err = do(ctx, t.Locator, c)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", e.Name, err)
		}
	}
	return nil
}

func bootstrapBackend(ctx context.Context, l *stack.Locator, c *config.Config) error {
	return l.Bootstrap(ctx, c, stack.RemoteBackend(c.RemoteState))
}

func (a *app) deleteState(ctx context.Context, l *stack.Locator, c *config.Config, force bool) error {
	env, err := l.CommandEnv(ctx, c, "init")
	if err != nil {
		return err
	}
	backend, workspace := stack.RemoteBackend(c.RemoteState), env["TF_WORKSPACE"]
	if !a.nonInteractive {
		question := fmt.Sprintf("Delete %s? Its resources would no longer be managed. Type yes to go on: ", backend.ForEngine().Location(workspace, env))
		if process.Ask(ctx, os.Stdin, a.screen.Stderr, question, "yes", "y") != nil {
			return errors.New("cancelled: nothing was deleted")
		}
	}
	return l.States.Delete(ctx, backend, workspace, env, force)
}
