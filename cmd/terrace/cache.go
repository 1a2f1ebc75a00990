package main

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/terrace-iac/terrace/internal/broker"
	"github.com/terrace-iac/terrace/internal/cache"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/project"
	"github.com/terrace-iac/terrace/internal/providers"
	"github.com/terrace-iac/terrace/internal/source"
	"github.com/terrace-iac/terrace/internal/stack"
)

func (a *app) cacheCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "cache", GroupID: groupManage, Short: "Show the size of the caches, or prune them", Args: unknownSubcommand,
		Long: "Print the folder, the number of entries and the size of the provider, schema and source caches.\n" +
			"All trees share the first two. The sources are those of the tree that holds this folder.",
		Example: "  terrace cache\n  terrace cache --json",
		RunE:    func(*cobra.Command, []string) error { return a.screen.Caches(a.caches(), asJSON) },
	}
	a.cacheFlags(cmd.Flags(), &asJSON)
	cmd.AddCommand(a.pruneCommand())
	return cmd
}

func (a *app) pruneCommand() *cobra.Command {
	var dryRun, asJSON bool
	olderThan := ageFlag{"30d", 30 * day}
	cmd := &cobra.Command{
		Use: "prune", Short: "Remove from the caches what has not been used for a time", Args: cobra.NoArgs,
		Long: "Remove the providers, schemas and sources that have not been used for a time. A run that needs one gets it again.\n" +
			"A source stays while a working copy is made from it. The engine's own plugin cache is left alone.\n" +
			"It is safe beside any run that began within that time.",
		Example: "  terrace cache prune\n  terrace cache prune --older-than 7d --dry-run",
		RunE: func(cmd *cobra.Command, _ []string) error {
			pruned, err := prune(cmd.Context(), a.caches(), cache.Pruning{Before: time.Now().Add(-olderThan.length), DryRun: dryRun})
			return errors.Join(a.screen.Pruned(pruned, dryRun, asJSON), err)
		},
	}
	cmd.Flags().Var(&olderThan, "older-than", "remove what was last used before this `age`: hours, days or weeks, like 12h or 8w")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "say what would be freed, and remove nothing")
	a.cacheFlags(cmd.Flags(), &asJSON)
	return cmd
}

func (a *app) cacheFlags(f *pflag.FlagSet, asJSON *bool) {
	f.BoolVar(asJSON, "json", false, "print JSON")
	fromEnv(f, "TG_", func(f *pflag.FlagSet) {
		f.StringVar(&a.req.Settings.ProviderCacheDir, "provider-cache-dir", "", "the `folder` in which runs keep providers")
		f.StringVar(&a.req.Settings.DownloadDir, "download-dir", "", "the `folder` in which runs keep working copies and sources")
	})
}

// caches returns those that a run with the same flags would use.
func (a *app) caches() []cache.Cache {
	dir, s := a.req.Dir, a.req.Settings
	packages, schemas := cache.UserDir(cache.Providers), cache.UserDir(cache.Schemas)
	if s.ProviderCacheDir != "" {
		packages = fsys.Abs(dir, s.ProviderCacheDir)
	}
	sources := stack.SourceCacheDir(project.FindRoot(dir), dir, s.DownloadDir)
	return []cache.Cache{
		{Kind: cache.Providers, Dir: packages, Entries: providers.Entries(packages)},
		{Kind: cache.Schemas, Dir: schemas, Entries: cache.Flat(schemas, broker.SchemaLayout)},
		{Kind: cache.Sources, Dir: sources, Entries: source.Entries(sources)},
	}
}

func prune(ctx context.Context, caches []cache.Cache, p cache.Pruning) (all []cache.Pruned, err error) {
	for _, c := range caches {
		pruned, failure := c.Prune(ctx, p)
		all, err = append(all, pruned), errors.Join(err, failure)
	}
	return all, err
}
