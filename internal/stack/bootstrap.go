package stack

import (
	"context"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/state"
)

// AutoBootstrap is Bootstrap if the run asks for that, and the stack's remote_state does not forbid it.
func (l *Locator) AutoBootstrap(ctx context.Context, s *Located) error {
	if !l.BootstrapBackend || s.RemoteState == nil || s.RemoteState.DisableInit {
		return nil
	}
	return l.Bootstrap(ctx, s.Config, s.State.Backend)
}

// Bootstrap creates what a stack's backend needs.
func (l *Locator) Bootstrap(ctx context.Context, c *config.Config, backend state.Backend) error {
	env, err := l.CommandEnv(ctx, c, "init")
	if err != nil {
		return err
	}
	return l.States.Bootstrap(ctx, backend, env, !l.NoBucketUpdate, func(text string) { l.Say(c.Dir, api.Notice, text) })
}
