package runner

import (
	"context"
	"errors"
	"slices"

	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/engine"
)

// Ready resolves and locates a stack for a command, on its upstreams' current outputs. A command
// that needs no inputs goes ahead without outputs that are missing, as long as it can do its job.
func (r *Runner) Ready(ctx context.Context, stack *config.Header, args engine.Args, moment config.Moment) (*Site, error) {
	opts := config.Options{Upstream: r.Current, Args: args, Moment: moment}
	if args.NeedsInputs() || args.Applies() || args.Command() == "exec" {
		c, err := r.Loader.Resolve(ctx, stack, opts)
		if err != nil {
			return nil, err
		}
		if gap := FirstGap(c, "init", args.Command()); gap != nil {
			return nil, r.explainGap(c, gap)
		}
		return r.Locate(ctx, c)
	}
	if site, err := r.Look(ctx, stack); err == nil && site.selfSufficient(args) {
		return site, nil
	}
	var unread error
	opts.MockUnknown = !args.WritesState()
	opts.Upstream = func(ctx context.Context, d config.Dependency, _ bool) (config.Outputs, error) {
		outputs, err := r.Current(ctx, d, false)
		if err != nil {
			unread = errors.Join(unread, err)
			return config.Outputs{Unknown: true}, nil
		}
		return outputs, nil
	}
	c, err := r.Loader.Resolve(ctx, stack, opts)
	if err != nil {
		return nil, err
	}
	stateless := slices.Contains([]string{"validate", "test", "init", "fmt", "version", "get"}, args.Command())
	for _, gap := range c.Unknowns {
		if gap.Part == config.PartSource || (gap.Part == config.PartBackend && !stateless) {
			return nil, errors.Join(unread, r.explainGap(c, &gap))
		}
	}
	return r.Locate(ctx, c)
}

// selfSufficient reports whether a command needs nothing of the upstreams, not even to mask their
// secrets in what it prints.
func (s *Site) selfSufficient(args engine.Args) bool {
	silent := args.AsksForData() || slices.Contains([]string{"init", "validate", "force-unlock", "fmt", "version", "get", "providers", "workspace"}, args.Command())
	return silent && FirstGap(s.Config, "init", args.Command()) == nil && len(s.Hooks) == 0 && len(s.Module.InitVariables()) == 0
}

func (r *Runner) explainGap(c *config.Config, gap *config.Unknown) error {
	if err := r.NotApplied(c); err != nil {
		return err
	}
	return UnknownAt(gap)
}
