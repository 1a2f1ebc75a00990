package stack

import (
	"context"

	"github.com/terrace-iac/terrace/internal/config"
)

// Outline is a stack whose module may be out of reach: its source is not known yet, is not
// downloaded, or is broken. It is for those who need a stack's settings in any case.
type Outline struct {
	*config.Config
	// State comes from remote_state alone while the module is out of reach, and is zero without that.
	State Address

	located *Located
	err     error
}

// Located returns the whole stack, or why its module is out of reach.
func (o *Outline) Located() (*Located, error) { return o.located, o.err }

// Empty reports whether the stack is known to have nothing for the engine to do.
func (o *Outline) Empty() bool { return o.err == nil && o.located.Empty() }

// Outline returns s as an outline.
func (s *Located) Outline() *Outline { return &Outline{Config: s.Config, State: s.State, located: s} }

// Outline evaluates a stack before its turn, with all upstream outputs unknown, and locates it. The
// answer is kept for the run, so at its turn the stack must be resolved again.
func (l *Locator) Outline(ctx context.Context, h *config.Header) (*Outline, error) {
	return l.outlines.Get(h.File, func() (*Outline, error) { return l.outline(ctx, h, l.Offline()) })
}

// LocateEarly is Outline for those who need the module.
func (l *Locator) LocateEarly(ctx context.Context, h *config.Header) (*Located, error) {
	o, err := l.Outline(ctx, h)
	if err != nil {
		return nil, err
	}
	return o.Located()
}

// OutlineLocally is Outline with no need of an engine, and no download.
func (l *Locator) OutlineLocally(ctx context.Context, h *config.Header) (*Outline, error) {
	return l.outline(ctx, h, true)
}

func (l *Locator) outline(ctx context.Context, h *config.Header, offline bool) (*Outline, error) {
	c, err := l.Loader.ResolveEarly(ctx, h)
	if err != nil {
		return nil, err
	}
	return l.outlineOf(ctx, c, offline), nil
}

// OutlineOf locates a resolved stack as far as that goes.
func (l *Locator) OutlineOf(ctx context.Context, c *config.Config) *Outline {
	return l.outlineOf(ctx, c, l.Offline())
}

func (l *Locator) outlineOf(ctx context.Context, c *config.Config, offline bool) *Outline {
	s, err := l.locate(ctx, c, offline)
	if err == nil {
		return s.Outline()
	}
	o := &Outline{Config: c, err: err}
	if c.RemoteState != nil && c.RemoteState.Backend != localBackend {
		o.State = Address{Backend: RemoteBackend(c.RemoteState), Workspace: l.env["TF_WORKSPACE"], known: true}
		o.State = o.State.In(o.State.Workspace, l.env)
	}
	return o
}
