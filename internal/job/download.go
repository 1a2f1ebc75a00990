package job

import (
	"context"
	"errors"

	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/module"
	"github.com/terrace-iac/terrace/internal/stack"
	"github.com/terrace-iac/terrace/internal/workdir"
)

// IgnoredError is a download that failed in a way which an ignore block covers. The stack cannot run,
// and yet has succeeded.
type IgnoredError struct{ Rule string }

func (e *IgnoredError) Error() string { return "its module could not be downloaded" }

// LocateAtTurn is Locate for a stack that is about to run. A download that has failed for good is put to
// its error hooks on init-from-module, and to its ignore blocks.
func (r *Runner) LocateAtTurn(ctx context.Context, c *config.Config) (*stack.Located, error) {
	s, err := r.Locate(ctx, c)
	failed, ok := errors.AsType[*stack.DownloadError](err)
	if !ok {
		return s, err
	}
	bare := &stack.Located{Config: c, Engine: failed.Engine, Spec: &workdir.Spec{StackDir: c.Dir}, Module: &module.Module{}}
	j := &Job{Located: bare, r: r, secrets: r.Secrets.Of(c.Dir)}
	if err = j.endHooks(ctx, nil, j.hooks(config.ErrorHook, config.InitFromModule), config.InitFromModule, err); ctx.Err() != nil {
		return nil, err
	}
	if rule := c.IgnoreFor(errorText(err)); rule != nil {
		return nil, errors.Join(j.ignore(*rule), &IgnoredError{Rule: rule.Name})
	}
	return nil, err
}
