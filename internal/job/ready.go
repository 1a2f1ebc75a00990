package job

import (
	"context"
	"errors"
	"slices"

	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/stack"
)

// Ready resolves and locates a stack for the command in opts.Args, on its upstreams' current outputs.
// A command that needs no inputs goes ahead without outputs that are missing, as long as it can do its job.
func (r *Runner) Ready(ctx context.Context, h *config.Header, opts config.Options) (*stack.Located, error) {
	args := engine.Args(opts.Args)
	if !args.NeedsInputs() && !args.Applies() && args.Command() != "exec" {
		return r.readyWithoutInputs(ctx, h, opts)
	}
	if opts.Upstream == nil {
		opts.Upstream = r.Current
	}
	c, err := r.Loader.Resolve(ctx, h, opts)
	if err != nil {
		return nil, err
	}
	if unknown := c.FirstUnknown("init", args.Command()); unknown != nil {
		return nil, r.explain(c, unknown)
	}
	return r.LocateAtTurn(ctx, c)
}

func (r *Runner) readyWithoutInputs(ctx context.Context, h *config.Header, opts config.Options) (*stack.Located, error) {
	args := engine.Args(opts.Args)
	if s, err := r.LocateEarly(ctx, h); err == nil && selfSufficient(s, args) {
		return s, nil
	}
	if !args.WritesState() {
		opts.Filler = config.MockFiller
	}
	var unread error
	opts.Upstream = func(ctx context.Context, d config.Dependency, _ bool) (config.Outputs, error) {
		outputs, err := r.Current(ctx, d, false)
		if err != nil {
			unread = errors.Join(unread, err)
			return config.Outputs{Unknown: true}, nil
		}
		return outputs, nil
	}
	c, err := r.Loader.Resolve(ctx, h, opts)
	if err != nil {
		return nil, err
	}
	stateless := slices.Contains([]string{"validate", "test", "init", "fmt", "version", "get"}, args.Command())
	for _, unknown := range c.Unknowns {
		if unknown.Part == config.PartSource || (unknown.Part == config.PartBackend && !stateless) {
			return nil, errors.Join(unread, r.explain(c, &unknown))
		}
	}
	return r.LocateAtTurn(ctx, c)
}

// silentCommands print no value of an input.
var silentCommands = []string{"init", "validate", "force-unlock", "fmt", "version", "get", "providers", "workspace"}

// selfSufficient reports whether a command needs nothing of the upstreams, not even to mask their
// secrets in what it prints.
func selfSufficient(s *stack.Located, args engine.Args) bool {
	return (args.AsksForData() || slices.Contains(silentCommands, args.Command())) &&
		s.FirstUnknown("init", args.Command()) == nil && len(s.Hooks) == 0 && len(s.Module.InitVariables()) == 0
}

func (r *Runner) explain(c *config.Config, unknown *config.Unknown) error {
	if err := r.NotApplied(c); err != nil {
		return err
	}
	return stack.UnknownAt(unknown)
}
