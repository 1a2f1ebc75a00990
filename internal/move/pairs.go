package move

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/orphan"
	"github.com/terrace-iac/terrace/internal/state"
	"github.com/terrace-iac/terrace/internal/tree"
)

// planTransfers finds the states that must move: those of the moved stacks, and of any other whose
// backend the edits reach.
func (m *Move) planTransfers(ctx context.Context, comparisons []*comparison) (err error) {
	var past orphan.Past
	if m.rename.done && !m.intent.resumed {
		if past, err = orphan.Recall(ctx, m.t, m.rename.from); err != nil {
			return err
		}
	}
	var bystanders []*comparison
	for _, c := range comparisons {
		if !c.moves() && (!c.redirected || (m.rename.done && !m.intent.resumed)) {
			bystanders = append(bystanders, c)
			continue
		}
		p, err := m.pairOf(ctx, c, past)
		if err != nil {
			return inStack(c.name(), err)
		}
		if p != nil {
			m.pairs = append(m.pairs, p)
		}
	}
	if err := m.inspectAll(ctx); err != nil {
		return err
	}
	if m.Idle() && !past.Known && !m.intent.resumed {
		return fmt.Errorf("there is no stack in or below %s, and neither git nor the journal knows of one", m.Old)
	}
	return m.checkUnshared(bystanders)
}

// pairOf returns nil for a stack that can have no state.
func (m *Move) pairOf(ctx context.Context, c *comparison, past orphan.Past) (*pair, error) {
	p := &pair{oldDir: filepath.Dir(c.file), newDir: filepath.Dir(m.rename.forward(c.file))}
	if c.after != nil && c.after.Empty() {
		return nil, nil
	}
	var err, oldErr error
	p.from, _, oldErr = m.worlds.before.store(ctx, c.file)
	if errors.Is(oldErr, errNoState) && !m.rename.done {
		return nil, nil
	}
	if p.to, p.located, err = m.worlds.after.store(ctx, m.rename.forward(c.file)); err != nil {
		if len(c.problems) > 0 && c.after == nil {
			return nil, api.Stopf("it would not load at its new place, so there is no telling where its state goes. Mend the paths named above first")
		}
		return nil, fmt.Errorf("cannot tell where its state goes: %w", err)
	}
	if p.from = formerStore(past, p); p.from == nil {
		return nil, fmt.Errorf("cannot tell where its state is: %w", oldErr)
	}
	if p.reach = p.to; p.to.Local() && !m.rename.done {
		p.reach = p.to.Map(m.rename.back)
	}
	return p, nil
}

// formerStore chooses among what git, the files as they are now, and the journal say of a stack that
// was moved by hand. The journal knows best where the state is, but not how to reach it.
func formerStore(past orphan.Past, p *pair) *state.Detached {
	guesses := slices.DeleteFunc([]*state.Detached{past.Stores[p.oldDir], p.from}, func(s *state.Detached) bool { return s == nil })
	written := past.Written[p.oldDir]
	for _, guess := range guesses {
		if slices.ContainsFunc(written, guess.Holds) {
			return guess
		}
	}
	if len(written) == 1 {
		if found := p.to.At(written[0]); found != nil {
			return found
		}
	}
	if len(guesses) == 0 {
		return nil
	}
	return guesses[0]
}

func (m *Move) inspectAll(ctx context.Context) error {
	for _, p := range m.pairs {
		if err := m.r.AutoBootstrap(ctx, p.located); err != nil {
			return inStack(m.r.Name(p.newDir), err)
		}
	}
	err := m.eachPair(func(p *pair) (err error) {
		p.transfers, err = m.inspect(ctx, p)
		return inStack(m.r.Name(p.oldDir), err)
	})
	for _, p := range m.pairs {
		m.Transfers = append(m.Transfers, p.transfers...)
	}
	return err
}

// eachPair works on several stacks at once, and returns their errors in order.
func (m *Move) eachPair(do func(*pair) error) error {
	return errors.Join(tree.Map(m.pairs, do)...)
}

// checkUnshared refuses a move to, or from, a state that is also another stack's.
func (m *Move) checkUnshared(bystanders []*comparison) error {
	owners := map[state.Location]string{}
	for _, c := range bystanders {
		if c.after != nil && !c.after.Empty() {
			owners[state.ParseLocation(m.worlds.after.Real(c.after.State.Location.String()))] = c.name()
		}
	}
	for _, p := range m.pairs {
		name, location := m.r.Name(p.newDir), p.to.Location(p.to.Workspace)
		if other, taken := owners[location]; taken && location != p.from.Location(p.to.Workspace) {
			return api.Stopf("%s would share the state %s with %s: choose another name, or give one of them another key", name, location.Shown(), other)
		}
		owners[location] = name
	}
	for _, t := range m.Transfers {
		if other, taken := owners[t.From]; taken {
			return api.Stopf("the state %s is also that of %s, so it cannot be moved away: give one of them another key", t.From.Shown(), other)
		}
	}
	return nil
}
