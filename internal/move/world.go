package move

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/diag"
	"github.com/terrace-iac/terrace/internal/job"
	"github.com/terrace-iac/terrace/internal/stack"
	"github.com/terrace-iac/terrace/internal/state"
	"github.com/terrace-iac/terrace/internal/tree/shadow"
)

// A world is the tree before the move or after it. Its methods take and give real paths, but the
// stacks that they return have the shadow's.
type world struct {
	*shadow.Shadow // nil if the disk shows this world
	real           *job.Runner
	online         *stack.Locator
	offline        *stack.Locator
	// onDisk maps a path of this world to where the disk has it.
	onDisk func(string) string
}

func newWorld(s *shadow.Shadow, r *job.Runner, onDisk func(string) string) *world {
	return &world{
		Shadow: s, real: r, onDisk: onDisk,
		online:  s.Locator(r.Locator, config.AllEffects),
		offline: s.Locator(r.Locator, config.NoEffects),
	}
}

func unchanged(path string) string { return path }

// worldBefore shows the tree without the move, and without the edits that are made already.
func (m *Move) worldBefore() (*world, error) {
	if !m.rename.done {
		return newWorld(nil, m.r, unchanged), nil
	}
	s, err := shadow.New(m.top)
	if err == nil {
		err = s.Move(m.rename.to, m.rename.from)
	}
	for _, e := range m.intent.Edits {
		path := filepath.Join(m.top, e.File)
		if current, _ := e.current(path); err == nil && bytes.Equal(current, e.After) {
			err = show(s, m.rename.back(path), path, e.Link, e.Before)
		}
	}
	return newWorld(s, m.r, m.rename.forward), err
}

func (m *Move) worldAfter() (*world, error) {
	onDisk := m.rename.back
	s, err := shadow.New(m.top)
	if m.rename.done {
		onDisk = unchanged
	} else if err == nil {
		err = s.Move(m.rename.from, m.rename.to)
	}
	for _, e := range m.Edits {
		if path := filepath.Join(m.top, e.File); err == nil {
			err = show(s, path, onDisk(path), e.Link, e.After)
		}
	}
	return newWorld(s, m.r, onDisk), err
}

func show(s *shadow.Shadow, path, onDisk string, link bool, data []byte) error {
	if link {
		return s.Link(path, string(data))
	}
	info, err := os.Stat(onDisk)
	if err != nil {
		return err
	}
	return s.Write(path, data, info.Mode().Perm())
}

// outline evaluates a stack with its upstreams' outputs unknown, and offline if that tells enough.
func (w *world) outline(ctx context.Context, file string, online bool) (*stack.Outline, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	r := w.offline
	if online {
		r = w.online
	}
	h, err := r.Loader.Load(ctx, w.Path(file))
	if err != nil {
		return nil, w.explain(err)
	}
	o, err := r.OutlineLocally(ctx, h)
	if err != nil {
		return nil, w.explain(err)
	}
	if _, err = o.Located(); errors.Is(err, stack.ErrNotFetched) || errors.Is(err, stack.ErrSourceUnknown) {
		err = nil
	}
	return o, w.explain(err)
}

// explain words an error with the real paths, as the user would see them.
func (w *world) explain(err error) error {
	if err == nil || w.Shadow == nil {
		return err
	}
	return errors.New(w.Shown(err.Error()))
}

// errNoState is the answer for a stack that cannot have a state yet.
var errNoState = errors.New("its backend settings come from an upstream that is not applied")

// store returns the store of a stack. Settings that come from upstreams are read from the disk's tree.
func (w *world) store(ctx context.Context, file string) (*state.Detached, *stack.Located, error) {
	r := w.online
	h, err := r.Loader.Load(ctx, w.Path(file))
	if err != nil {
		return nil, nil, w.explain(err)
	}
	c, err := r.Loader.ResolveEarly(ctx, h)
	if err != nil || c.HasUnknown(config.PartBackend, config.PartSource) || (c.RemoteState == nil && c.HasUnknown(config.PartGenerated)) ||
		slices.ContainsFunc(c.ExtraArgs, func(x config.ExtraArgs) bool { return x.Unknown != nil && slices.Contains(x.Commands, "init") }) {
		c, err = r.Loader.Resolve(ctx, h, config.Options{Upstream: w.current, Args: []string{"init"}})
	}
	if err != nil {
		return nil, nil, w.explain(err)
	}
	if c.HasUnknown(config.PartBackend, config.PartSource) && len(c.Missing) > 0 {
		return nil, nil, errNoState
	}
	located, err := r.Locate(ctx, c)
	if err != nil {
		return nil, nil, w.explain(err)
	}
	if w.Shadow == nil {
		if err := w.real.Adopt(located); err != nil {
			return nil, nil, err
		}
	}
	s, err := w.real.Detach(ctx, located.Outline(), w.Real)
	return s, located, err
}

func (w *world) current(ctx context.Context, d config.Dependency, mocked bool) (config.Outputs, error) {
	d.File = w.onDisk(w.Real(d.File))
	if !w.real.Loader.IsFile(d.File) {
		return config.Outputs{}, fmt.Errorf("there is no upstream stack %s", diag.Path(filepath.Dir(d.File)))
	}
	return w.real.Current(ctx, d, mocked)
}
