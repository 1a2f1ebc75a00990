package move

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/journal"
)

// Run makes the move, with both locks held from before the states are read. Some backends take a write only
// from the process that has the lock, so each is handed to the engine that writes that state. That engine
// refuses if the state has changed in between.
func (m *Resources) Run(ctx context.Context) error {
	unlockMoves, err := lockMoves(m.book.Dir)
	if err != nil {
		return err
	}
	defer unlockMoves()
	defer m.Close()
	if err := m.each(func(e *End) error { return e.lock(ctx) }); err != nil {
		return err
	}
	if err := m.Inspect(ctx); err != nil {
		return err
	}
	if m.From.document.Next() == nil {
		return m.book.EndHandover(m.handover)
	}
	now := time.Now()
	run := journal.Describe(ctx, journal.NewID(now), now, m.t.Project.Root, m.t.Locator.Environment())
	run.Dir, run.Command = m.t.Project.Path(m.t.Locator.Dir), []string{journal.MoveCommand, m.handover.From, m.handover.To}
	for _, text := range m.handover.Resources {
		run.Command = append(run.Command, "--resource", m.Secrets.Addresses(text))
	}
	run.Stacks = []journal.Stack{{Path: m.handover.From, Status: journal.Unfinished}, {Path: m.handover.To, Status: journal.Unfinished}}
	if err := m.backUp(ctx, run.ID); err != nil {
		return err
	}
	if err := errors.Join(m.r.NoteSecretPlaces(m.To.dir, m.carried), m.book.Start(run), m.book.BeginHandover(m.handover)); err != nil {
		return err
	}
	end := journal.End{}
	if err = m.write(ctx); err == nil {
		err = errors.Join(m.record(run.ID), m.book.EndHandover(m.handover))
	} else {
		end.ExitCode, err = 1, m.brokeOff(ctx, err)
	}
	end.Time = time.Now()
	return errors.Join(err, m.book.End(run.ID, end))
}

func (e *End) lock(ctx context.Context) error {
	unlock, err := e.store.Lock(ctx, e.store.Workspace)
	if err == nil {
		e.unlock = unlock
	}
	return err
}

func (m *Resources) backUp(ctx context.Context, id string) error {
	m.Backups = filepath.Join(m.book.Dir, "moves", "backups", id)
	if err := os.MkdirAll(m.Backups, 0o700); err != nil {
		return err
	}
	return m.each(func(e *End) error {
		name := "from.tfstate"
		if e == &m.To {
			name = "to.tfstate"
		}
		if !e.pulled.Exists() {
			return nil
		}
		return e.store.Backup(ctx, e.pulled, filepath.Join(m.Backups, name))
	})
}

func (m *Resources) write(ctx context.Context) error {
	from, to := &m.From, &m.To
	to.unlock()
	if err := to.store.PushNext(ctx, to.store.Workspace, to.document); err != nil {
		return inStack(to.Name, err)
	}
	if err := to.lock(ctx); err != nil {
		return inStack(to.Name, err)
	}
	if err := m.verify(ctx); err != nil {
		return err
	}
	from.unlock()
	return inStack(from.Name, from.store.PushNext(ctx, from.store.Workspace, from.document))
}

// verify reads both back. Were they two names for one state, the objects must not be taken out of it.
func (m *Resources) verify(ctx context.Context) error {
	from, to := m.From, m.To
	if err := errors.Join(from.pull(ctx), to.pull(ctx)); err != nil {
		return err
	}
	if from.pulled.Serial != m.From.pulled.Serial || (to.pulled.Lineage == from.pulled.Lineage && to.pulled.Digest() == from.pulled.Digest()) {
		return fmt.Errorf("%s has changed during the move, or is %s under another name", from.location().Shown(), to.location().Shown())
	}
	arrived := map[string]bool{}
	for _, r := range to.pulled.Resources {
		arrived[r.Address+" "+r.Deposed] = true
	}
	for _, o := range m.To.document.Objects() {
		if !arrived[o.Address+" "+o.Deposed] {
			return fmt.Errorf("%s does not give back %s", to.location().Shown(), o.Address)
		}
	}
	return nil
}

// brokeOff words a failure. If nothing has been written, nothing is left to finish.
func (m *Resources) brokeOff(ctx context.Context, err error) error {
	to := m.To
	if !m.resumed && to.pull(context.WithoutCancel(ctx)) == nil && to.pulled.Digest() == m.To.pulled.Digest() && m.To.document.Next() != nil {
		return errors.Join(fmt.Errorf("%w\nNo state was changed", err), m.book.EndHandover(m.handover))
	}
	return fmt.Errorf("%w\nThe move is not finished, and no object is lost. Run the same command again to finish it", err)
}

func (m *Resources) record(id string) error {
	enter := func(path string, e *End) error {
		entry := journal.Stack{Path: path, Status: string(api.Succeeded), Backend: e.store.Type}
		if e.store.Named() {
			entry.State = m.t.Locator.Portable(e.location().String())
		}
		return m.book.Record(id, entry)
	}
	return errors.Join(enter(m.handover.From, &m.From), enter(m.handover.To, &m.To))
}
