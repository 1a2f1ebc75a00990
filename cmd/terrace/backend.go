package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/runner"
	"github.com/terrace-iac/terrace/internal/tree"
)

func (a *app) backendCommand() *cobra.Command {
	var force bool
	bootstrap := &cobra.Command{
		Use: "bootstrap", Short: "Create the S3 bucket and lock table that remote_state names", Args: cobra.NoArgs,
		Example: "  terrace backend bootstrap --all",
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.eachBackend(cmd.Context(), a.bootstrap) },
	}
	remove := &cobra.Command{
		Use: "delete", Short: "Delete a stack's state from S3", Args: cobra.NoArgs, Example: "  terrace backend delete",
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.eachBackend(cmd.Context(), func(ctx context.Context, site *runner.Site) error { return a.deleteState(ctx, site, force) })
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
func (a *app) eachBackend(ctx context.Context, do func(context.Context, *runner.Site) error) error {
	t, entries, err := a.stacks(ctx, "backend")
	if err != nil {
		return err
	}
	var later []*tree.Entry
	for _, e := range entries {
		c, err := t.Runner.Loader.Resolve(ctx, e.Header, config.Options{})
		switch {
		case err != nil:
		case c.HasUnknown(config.PartBackend):
			later = append(later, e)
		case c.RemoteState != nil:
			err = do(ctx, runner.BackendOnly(c))
		case !a.all:
			return errors.New("the stack has no remote_state block")
		}
		if err != nil {
			return fmt.Errorf("%s: %w", e.Name, err)
		}
	}
	for _, e := range later {
		c, err := t.Runner.Loader.Resolve(ctx, e.Header, config.Options{Upstream: t.Runner.Current})
		if err == nil && c.RemoteState == nil {
			t.Runner.Say(e.Dir, runner.Warning, "Its backend settings come from an upstream that is not applied yet, so it is left out.")
		} else if err == nil {
			err = do(ctx, runner.BackendOnly(c))
		}
		if err != nil {
			return fmt.Errorf("%s: %w", e.Name, err)
		}
	}
	return nil
}

func (a *app) bootstrap(ctx context.Context, site *runner.Site) error {
	return a.runner.Bootstrap(ctx, site)
}

func (a *app) deleteState(ctx context.Context, site *runner.Site, force bool) error {
	env, err := a.runner.CommandEnv(ctx, site.Config, "init")
	if err != nil {
		return err
	}
	if !a.nonInteractive {
		_, _ = io.WriteString(a.screen.Stderr, "Delete "+a.runner.Location(site)+"? Its resources would no longer be managed. Type yes to go on: ")
		if answer, _ := process.ReadLine(ctx, os.Stdin); !strings.HasPrefix(answer, "y") {
			return errors.New("cancelled: nothing was deleted")
		}
	}
	return a.runner.Stores.Delete(ctx, site.Store.Config, env["TF_WORKSPACE"], env, force)
}
