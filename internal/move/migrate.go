package move

import (
	"context"
	"errors"
	"fmt"

	"github.com/terrace-iac/terrace/internal/orphan"
	"github.com/terrace-iac/terrace/internal/state"
	"github.com/terrace-iac/terrace/internal/tree"
)

// PrepareMigration works out the move of one stack's states to another's backend, with no folder or
// path changed. The first may have been removed. If the two are one, the states come from where its
// backend pointed before. Unless forced, it refuses to empty a state in a bucket without versions.
func PrepareMigration(ctx context.Context, t *tree.Tree, from, to string, force bool) (*Move, error) {
	return prepare(t, []string{"backend", "migrate"}, from, to, func(m *Move) error { return m.planMigration(ctx, from, to, force) })
}

func (m *Move) planMigration(ctx context.Context, from, to string, force bool) (err error) {
	m.rename.done, m.worlds.before = true, newWorld(nil, m.r, unchanged)
	m.worlds.after = m.worlds.before
	p := &pair{oldDir: from, newDir: to, keep: m.r.Loader.IsFile(m.t.FileIn(from)) && from != to}
	if !m.r.Loader.IsFile(m.t.FileIn(to)) {
		return fmt.Errorf("there is no stack in %s", m.New)
	}
	if p.to, p.located, err = m.worlds.before.store(ctx, m.t.FileIn(to)); err != nil {
		return inStack(m.New, err)
	}
	if p.from, err = m.source(ctx, p); err != nil {
		return inStack(m.Old, err)
	}
	p.reach, m.pairs = p.to, []*pair{p}
	if err := m.inspectAll(ctx); err != nil || m.Idle() {
		return err
	}
	if err := m.checkOthers(ctx, p); err != nil || force {
		return err
	}
	if err := p.from.CheckVersioned(ctx); err != nil {
		return fmt.Errorf("%w, so the old state could not be brought back: use --force to migrate anyway", err)
	}
	return nil
}

// checkOthers refuses to take the state of a removed stack if another has taken it over.
func (m *Move) checkOthers(ctx context.Context, p *pair) error {
	if p.keep || p.oldDir == p.newDir {
		return nil
	}
	entries, err := m.t.Everywhere()
	var others []*comparison
	for _, e := range tree.Stacks(entries) {
		if e.Dir != p.newDir {
			others = append(others, &comparison{Move: m, file: e.File})
		}
	}
	tree.Each(others, func(c *comparison) { c.after, _ = m.worlds.after.outline(ctx, c.file, true) })
	return errors.Join(err, m.checkUnshared(others))
}

// source returns the store from which a migration takes.
func (m *Move) source(ctx context.Context, p *pair) (*state.Detached, error) {
	switch {
	case p.keep:
		from, _, err := m.worlds.before.store(ctx, m.t.FileIn(p.oldDir))
		return from, err
	case p.oldDir == p.newDir:
		return m.leftBehind(ctx, p)
	}
	past, err := orphan.Recall(ctx, m.t, p.oldDir)
	from := formerStore(past, p)
	if err == nil && from == nil {
		err = errors.New("there is no stack there, and neither git nor the journal tells where its state was")
	}
	return from, err
}

func (m *Move) leftBehind(ctx context.Context, p *pair) (*state.Detached, error) {
	stores, err := orphan.LeftBehind(ctx, m.t, p.located.Header, m.intent.resumed)
	switch {
	case err != nil:
		return nil, err
	case len(stores) == 0:
		return p.to, nil
	case len(stores) > 1:
		return nil, fmt.Errorf("it has left states at both %s and %s: point a copy of the stack at the right one, and migrate from that",
			stores[0].Location(stores[0].Workspace).Shown(), stores[1].Location(stores[1].Workspace).Shown())
	}
	return stores[0], nil
}
