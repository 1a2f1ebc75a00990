package move

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/journal"
	"github.com/terrace-iac/terrace/internal/project"
	"github.com/terrace-iac/terrace/internal/state"
	"github.com/terrace-iac/terrace/internal/workdir"
)

// Run makes the move. After any failure, preparing and running the same move again finishes it.
func (m *Move) Run(ctx context.Context) error {
	if m.Idle() && !m.intent.resumed {
		return nil
	}
	book := journal.Journal{Dir: filepath.Join(m.r.Root, project.DataDir)}
	unlock, err := lockMoves(book.Dir)
	if err != nil {
		return err
	}
	defer unlock()
	id, err := m.startRecord(ctx, book)
	if err != nil {
		return err
	}
	end := journal.End{}
	if err = m.steps(ctx); err == nil {
		err = m.record(book, id)
	}
	if err == nil {
		err = fsys.Remove(m.intent.file)
	}
	if err != nil {
		end.ExitCode, err = 1, fmt.Errorf("%w\nThe move is not finished, and no state is lost. Run the same command again to finish it", err)
	}
	end.Time = time.Now()
	return errors.Join(err, book.End(id, end))
}

func lockMoves(dataDir string) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Join(dataDir, "moves"), 0o755); err != nil {
		return nil, err
	}
	fsys.HideFromGit(dataDir)
	lock := flock.New(filepath.Join(dataDir, "moves", "lock"))
	if locked, err := lock.TryLock(); err != nil {
		return nil, err
	} else if !locked {
		return nil, api.Stopf("another move is under way in this tree: wait for it to end")
	}
	return func() { _ = lock.Unlock() }, nil
}

func (m *Move) step(name string) error {
	if m.interrupt == nil {
		return nil
	}
	return m.interrupt(name)
}

func (m *Move) steps(ctx context.Context) error {
	for _, step := range []struct {
		name string
		do   func(context.Context) error
	}{
		{"intended", func(context.Context) error { return m.intent.save() }},
		{"copied", m.copyAll},
		{"reset", m.resetWorkingCopies},
		{"renamed", m.renameFolder},
		{"edited", m.editAll},
		{"carried", func(ctx context.Context) error { return errors.Join(m.carryWorkspaces(), m.carrySecretPlaces(ctx)) }},
		{"done", m.retireAll},
	} {
		if err := errors.Join(step.do(ctx), m.step(step.name)); err != nil {
			return err
		}
	}
	return nil
}

// eachTransfer works on several stacks at once, and on the workspaces of each in turn.
func (m *Move) eachTransfer(ctx context.Context, do func(context.Context, *Transfer) error) error {
	return m.eachPair(func(p *pair) error {
		for _, t := range p.transfers {
			if err := do(ctx, t); err != nil {
				return inStack(t.Stack, err)
			}
		}
		return nil
	})
}

func (m *Move) copyAll(ctx context.Context) error { return m.eachTransfer(ctx, m.copy) }

func (m *Move) retireAll(ctx context.Context) error { return m.eachTransfer(ctx, m.retire) }

func (m *Move) renameFolder(ctx context.Context) error {
	if err := context.Cause(ctx); err != nil || !m.Renames {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(m.rename.to), 0o755); err != nil {
		return err
	}
	_ = os.Remove(m.rename.to) // it may be there, if it is empty
	return os.Rename(m.rename.from, m.rename.to)
}

// editAll does not heed an interrupt: the tree is at its worst between the rename and the last edit.
func (m *Move) editAll(context.Context) error {
	for _, e := range m.Edits {
		if err := errors.Join(e.write(filepath.Join(m.top, e.File)), m.step("edited one")); err != nil {
			return err
		}
	}
	return nil
}

// resetWorkingCopies makes working copies forget their backends, which is right on both sides of
// the rename. It waits for runs that hold them.
func (m *Move) resetWorkingCopies(ctx context.Context) error {
	for _, p := range m.pairs {
		m.r.HideStatesAt(p.located, m.worlds.after.Real)
		spec := m.workingCopy(p, m.Renames)
		if !fsys.IsDir(spec.Base()) {
			continue
		}
		held, err := spec.Open(ctx, nil, func(holder string) {
			m.r.Say(p.oldDir, api.Notice, "Waiting for the working folder, which is held by "+holder+".")
		})
		if err != nil {
			return err
		}
		err = filepath.WalkDir(spec.Base(), func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.Name() != ".terraform" || !entry.IsDir() {
				return err
			}
			return fsys.Remove(filepath.Join(path, "terraform.tfstate"))
		})
		if err == nil {
			err = held.SaveInit(workdir.Init{BackendArgs: spec.RecallInit().BackendArgs})
		}
		if held.Close(); err != nil {
			return err
		}
	}
	return nil
}

// workingCopy returns the working copy of a stack on the disk, at its new place or still at its old.
func (m *Move) workingCopy(p *pair, old bool) *workdir.Spec {
	spec, actual := *p.located.Spec, m.worlds.after.Real
	spec.StackDir, spec.DownloadDir, spec.Root = p.newDir, actual(spec.DownloadDir), actual(spec.Root)
	if old {
		spec.StackDir, spec.DownloadDir = p.oldDir, m.rename.back(spec.DownloadDir)
	}
	if spec.Variant != "" {
		spec.StackDir = filepath.Dir(spec.StackDir)
	}
	return &spec
}

// carryWorkspaces keeps each stack's choice of workspace, wherever its working copy lies now.
func (m *Move) carryWorkspaces() error {
	for _, p := range m.pairs {
		if name := p.from.Workspace; name != state.Default && name != m.r.Environment()["TF_WORKSPACE"] && m.rename.from != "" && !p.located.Spec.Plain {
			if err := m.workingCopy(p, false).Select(name, m.r.Environment()); err != nil {
				return err
			}
		}
	}
	return nil
}

func (m *Move) carrySecretPlaces(ctx context.Context) (err error) {
	for _, p := range m.pairs {
		err = errors.Join(err, m.r.NoteSecretPlaces(p.newDir, m.r.SecretPlaces(ctx, p.oldDir, nil)))
	}
	return err
}

func (m *Move) startRecord(ctx context.Context, book journal.Journal) (id string, err error) {
	now := time.Now()
	run := journal.Describe(ctx, journal.NewID(now), now, m.r.Root, m.r.Environment())
	run.Dir, run.Command = m.t.Project.Path(m.r.Dir), m.intent.Command
	for _, p := range m.pairs {
		for _, dir := range slices.Compact([]string{p.oldDir, p.newDir}) {
			run.Stacks = append(run.Stacks, journal.Stack{Path: m.t.Project.Path(dir), Status: journal.Unfinished})
		}
	}
	return run.ID, book.Start(run)
}

// record enters each old location as left, and then each new one as written.
func (m *Move) record(book journal.Journal, id string) error {
	var errs []error
	for _, p := range m.pairs {
		enter := func(from, to state.Location) {
			if !p.from.Named() || !p.to.Named() {
				from, to = state.Location{}, state.Location{}
			}
			errs = append(errs,
				book.Record(id, journal.Stack{Path: m.t.Project.Path(p.oldDir), Status: journal.Moved, Backend: p.from.Type, State: m.r.Portable(from.String())}),
				book.Record(id, journal.Stack{Path: m.t.Project.Path(p.newDir), Status: "succeeded", Backend: p.to.Type, State: m.r.Portable(to.String())}))
		}
		enter(p.from.Location(state.Default), p.to.Location(state.Default))
		for _, t := range p.transfers {
			if t.Workspace != state.Default {
				enter(t.From, t.To)
			}
		}
	}
	return errors.Join(errs...)
}
