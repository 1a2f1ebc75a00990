package move

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/stack"
	"github.com/terrace-iac/terrace/internal/state"
)

// Transfer is one workspace's state on its way.
type Transfer struct {
	// Stack names the stack that has it afterwards.
	Stack, Workspace string
	From, To         state.Location
	Resources        int

	pair *pair
	// state is what From has, and previous what To was last seen to have.
	state, previous *state.State
	// arrived is set if To has it already, and ours if this move put it there.
	arrived, ours bool
}

// A pair is a stack's store before the move and after it.
type pair struct {
	oldDir, newDir string
	from, to       *state.Detached
	// reach is the store to as it is reached now, when the folder has yet to move.
	reach *state.Detached
	// located is the stack after the move.
	located *stack.Located
	// keep is set if the emptied states must stay, since a stack still leads to them.
	keep      bool
	transfers []*Transfer
}

// inspect returns the transfers that a pair needs, and refuses those that are not safe.
func (m *Move) inspect(ctx context.Context, p *pair) ([]*Transfer, error) {
	const probe = "any"
	if !p.from.Local() && p.from.Location(state.Default) == p.to.Location(state.Default) && p.from.Location(probe) == p.to.Location(probe) {
		return nil, nil
	}
	workspaces, err := p.from.Workspaces(ctx)
	if err != nil {
		return nil, err
	}
	var transfers []*Transfer
	for _, workspace := range workspaces {
		t := &Transfer{Stack: m.r.Name(p.newDir), Workspace: workspace, From: p.from.Location(workspace), To: p.to.Location(workspace), pair: p}
		stays := t.From == p.reach.Location(workspace)
		if stays && t.From == t.To {
			continue
		}
		if err := p.from.CheckLock(ctx, workspace); err != nil {
			return nil, err
		}
		if stays { // it goes with the folder
			continue
		}
		if t.state, err = p.from.Pull(ctx, workspace); err != nil {
			return nil, err
		}
		if t.Resources = t.state.ManagedCount(); t.state.Empty() {
			continue
		}
		if err := m.checkDestination(ctx, t); err != nil {
			return nil, err
		}
		transfers = append(transfers, t)
	}
	return transfers, nil
}

func (m *Move) checkDestination(ctx context.Context, t *Transfer) error {
	to := t.pair.reach
	if t.Workspace != state.Default {
		if to.Single() {
			return fmt.Errorf("there is a workspace %s, and the %s backend at the new place has none", t.Workspace, to.Type)
		}
		if there, err := to.Workspaces(ctx); err != nil || !slices.Contains(there, t.Workspace) {
			t.previous = &state.State{}
			return err
		}
	}
	err := to.CheckLock(ctx, t.Workspace)
	if err == nil {
		t.previous, err = to.Pull(ctx, t.Workspace)
	}
	key, have, want := m.r.Portable(t.To.String()), t.previous.Digest(), t.state.Digest()
	switch {
	case err != nil:
		return err
	case have != "" && m.intent.Arrived[key] == t.previous.Lineage+want: // it may have been used there since
		t.arrived, t.ours = true, true
	case have == want:
		t.arrived = true
	case t.previous.ManagedCount() > 0 && m.intent.Sent[key] != have:
		return api.Stopf("%s already holds a state with resources, which the one from %s would replace. "+
			"If they are of no use, destroy them or remove them from that state first", t.To.Shown(), t.From.Shown())
	}
	return nil
}

// copy writes the state to its new place, and reads it back.
func (m *Move) copy(ctx context.Context, t *Transfer) error {
	to, key, want := t.pair.reach, m.r.Portable(t.To.String()), t.state.Digest()
	if t.arrived && !t.ours {
		if err := checkDistinct(ctx, t); err != nil {
			return err
		}
	}
	if !t.arrived {
		if err := m.intent.note(m.intent.Sent, key, want); err != nil {
			return err
		}
		if err := to.Push(ctx, t.Workspace, t.state, t.previous); err != nil {
			return err
		}
		if err := m.step("pushed"); err != nil {
			return err
		}
		if info, err := os.Stat(t.From.Place); err == nil && to.Local() && t.pair.from.Local() {
			_ = os.Chmod(to.Location(t.Workspace).Place, info.Mode().Perm()) // not every file system has modes
		}
		var err error
		if t.previous, err = to.Pull(ctx, t.Workspace); err != nil {
			return err
		} else if t.previous.Digest() != want {
			return fmt.Errorf("what %s gives back is not what was written to it; the state at %s is untouched", t.To.Shown(), t.From.Shown())
		}
	}
	return m.intent.note(m.intent.Arrived, key, t.previous.Lineage+want)
}

// checkDistinct makes sure that two equal states are not one under two names, which retiring would
// empty. It writes the old one again, and sees whether the new one's serial follows.
func checkDistinct(ctx context.Context, t *Transfer) (err error) {
	if err := t.pair.from.Push(ctx, t.Workspace, t.state, t.state); err != nil {
		return err
	}
	if t.state, err = t.pair.from.Pull(ctx, t.Workspace); err != nil {
		return err
	}
	other, err := t.pair.reach.Pull(ctx, t.Workspace)
	switch {
	case err != nil:
		return err
	case other.Serial != t.previous.Serial:
		return fmt.Errorf("%s and %s are two names for one state, so it cannot be moved: move the folder by hand", t.From.Shown(), t.To.Shown())
	case other.Digest() != t.state.Digest():
		return fmt.Errorf("%s changed during the move", t.From.Shown())
	}
	return nil
}

// retire empties the old state, unless it has changed since it was copied.
func (m *Move) retire(ctx context.Context, t *Transfer) error {
	from := t.pair.from
	if from.Local() && !m.rename.done { // it has gone with the folder
		from = from.Map(m.rename.forward)
		defer from.Close()
	}
	if err := from.Retire(ctx, t.Workspace, t.state); err != nil {
		return fmt.Errorf("the state is at %s, but the old one at %s could not be emptied: %w", t.To.Shown(), t.From.Shown(), err)
	}
	if err := m.step("retired"); err != nil || (t.pair.keep && from.Local()) {
		return err
	}
	if err := from.Discard(ctx, t.Workspace); err != nil && ctx.Err() == nil {
		m.r.Say("", api.Warning, err.Error())
	}
	return nil
}
