// Package move moves stacks: their folder, their states, and the paths that lead to and from them.
//
// Prepare changes nothing. It rewrites paths in a shadow of the tree, compares each stack that the
// move can reach before and after, and reads the states. Run then goes in an order in which one
// whole state is always at hand: copy and verify, rename, edit, and only then retire the old copy.
// An intent on the disk lets the same command finish a move that broke off.
package move

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/diag"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/git"
	"github.com/terrace-iac/terrace/internal/job"
	"github.com/terrace-iac/terrace/internal/journal"
	"github.com/terrace-iac/terrace/internal/suggest"
	"github.com/terrace-iac/terrace/internal/tree"
	"github.com/terrace-iac/terrace/internal/workdir"
)

// Move is a move that is ready to run. The caller must Close it, unless it came with an error.
type Move struct {
	// Old and New name the folders from the run's. Renames is set if the folder has yet to move.
	Old, New  string
	Renames   bool
	Transfers []*Transfer
	Edits     []Edit
	// Notes say what else will differ afterwards, and Problems what will be broken.
	Notes, Problems []string

	t      *tree.Tree
	r      *job.Runner
	top    string // of the repository, else of the tree
	rename rename
	worlds struct{ before, after *world }
	pairs  []*pair
	intent *intent
	// interrupt, if set, is asked after each step whether to break off.
	interrupt func(step string) error
}

// prepare returns the move that plan works out. words are its command, less the two folders.
func prepare(t *tree.Tree, words []string, from, to string, plan func(*Move) error) (*Move, error) {
	m := &Move{t: t, r: job.NewRunner(t, job.UsualCopies), Old: t.Locator.Name(from), New: t.Locator.Name(to), top: t.Project.Root}
	if top, ok := git.Root(m.r.Dir); ok {
		m.top = top
	}
	var err error
	if m.intent, err = readIntent(m.r.Root, append(words, t.Project.Path(from), t.Project.Path(to))); err == nil {
		err = plan(m)
	}
	if err != nil {
		m.Close()
	}
	return m, err
}

// Close removes what the move has in temporary folders.
func (m *Move) Close() {
	for _, p := range m.pairs {
		p.from.Close()
		p.to.Close()
		p.reach.Close()
	}
	for _, w := range []*world{m.worlds.before, m.worlds.after} {
		if w != nil {
			w.Close()
		}
	}
}

// Idle reports whether there is nothing to do.
func (m *Move) Idle() bool { return !m.Renames && len(m.Transfers)+len(m.Edits) == 0 }

// Path returns an edit's file from the run's folder.
func (m *Move) Path(e Edit) string { return m.r.Name(filepath.Join(m.top, e.File)) }

// Prepare works out the move of a folder of stacks, which may have been moved by hand already.
// The paths are absolute. A stop says that a state is in the way or in use. With an error,
// the Move only tells what was found so far: it is closed, and must not be run.
func Prepare(ctx context.Context, t *tree.Tree, from, to string) (*Move, error) {
	from, to = throughLinks(t.Locator.Root, from), throughLinks(t.Locator.Root, to)
	return prepare(t, []string{journal.MoveCommand}, from, to, func(m *Move) error { return m.planMove(ctx, from, to) })
}

func (m *Move) planMove(ctx context.Context, from, to string) error {
	entries, err := m.t.Everywhere()
	if err != nil {
		return err
	}
	if err := m.checkFolders(from, to, entries); err != nil {
		return err
	}
	m.t.Load(ctx, entries)
	entries = slices.DeleteFunc(tree.Stacks(entries), func(e *tree.Entry) bool { return e.Parent })
	if m.worlds.before, err = m.worldBefore(); err != nil {
		return err
	}
	if err := m.planEdits(ctx, entries); err != nil {
		return err
	}
	notes := m.Notes
	comparisons, err := m.compareAll(ctx, entries)
	if err == nil && m.redirectReads(comparisons) {
		m.Notes, m.Problems = notes, nil
		comparisons, err = m.compareAll(ctx, entries)
	}
	if err != nil {
		return err
	}
	m.checkReads(comparisons)
	if err := m.planTransfers(ctx, comparisons); err != nil {
		return err
	}
	return context.Cause(ctx)
}

// throughLinks names a path under root as the search for stacks does: with no link above it.
func throughLinks(root, path string) string {
	if rel, ok := fsys.Below(fsys.Physical(root), fsys.Physical(filepath.Dir(path))); ok {
		return filepath.Join(root, rel, filepath.Base(path))
	}
	return path
}

func (m *Move) checkFolders(from, to string, entries []*tree.Entry) error {
	holdsStacks := func(dir string) bool {
		return slices.ContainsFunc(entries, func(e *tree.Entry) bool { return fsys.Inside(dir, e.Dir) })
	}
	for _, path := range []string{from, to} {
		switch name := m.r.Name(path); {
		case !fsys.Inside(m.r.Root, path) || path == m.r.Root:
			return fmt.Errorf("%s is not below the root of the tree, %s", name, m.r.Root)
		case m.t.Project.FolderOf(path) != path:
			return fmt.Errorf("%s is one of several stacks in its folder: move the folder, or its state with `terrace backend migrate`", name)
		case slices.Contains(strings.Split(filepath.ToSlash(path), "/"), config.GeneratedDir):
			return fmt.Errorf("%s is generated: change its path in %s, and take its state along with `terrace backend migrate`", name, config.BlueprintFile)
		case slices.ContainsFunc(strings.Split(fsys.Rel(m.r.Root, path), "/"), notWrittenByHand.MatchString):
			return fmt.Errorf("%s is in a folder in which no stack is looked for", name)
		}
	}
	m.rename = rename{from: from, to: to, done: !holdsStacks(from)}
	m.Renames = !m.rename.done
	info, _ := os.Lstat(from)
	switch {
	case fsys.Inside(from, to) || fsys.Inside(to, from):
		return fmt.Errorf("one of %s and %s holds the other: move the folder by way of a third", m.Old, m.New)
	case m.rename.done && !holdsStacks(to):
		var names []string
		for _, e := range entries {
			names = append(names, e.Name)
		}
		return fmt.Errorf("there is no stack in or below %s.%s", m.Old, suggest.Hint(m.Old, names))
	case m.rename.done:
		return nil
	case info != nil && !info.IsDir():
		return fmt.Errorf("%s is a link: move the folder that it leads to", m.Old)
	}
	return m.checkFree(to, info)
}

func (m *Move) checkFree(to string, from os.FileInfo) error {
	there, err := os.Lstat(to)
	if err != nil || os.SameFile(there, from) { // the names may differ only in case
		return nil //nolint:nilerr // the rename reports any other trouble
	}
	if inside, err := os.ReadDir(to); err != nil || len(inside) > 0 || !there.IsDir() {
		return fmt.Errorf("%s is there already: give the folder's new name in full, or if it is a copy of %s, use `terrace backend migrate`", m.New, m.Old)
	}
	return nil
}

// planEdits finds the edits. Once the folder has moved, those that the intent has are the exact ones.
func (m *Move) planEdits(ctx context.Context, entries []*tree.Entry) (err error) {
	if m.rename.done && m.intent.resumed {
		for _, e := range m.intent.Edits {
			path := filepath.Join(m.top, e.File)
			if current, _ := e.current(path); bytes.Equal(current, e.Before) {
				m.Edits = append(m.Edits, e)
			} else if !bytes.Equal(current, e.After) {
				m.Notes = append(m.Notes, diag.Path(path)+" has changed since the move began, and is left as it is")
			}
		}
		return nil
	}
	users := tree.Map(entries, func(e *tree.Entry) user {
		u := user{file: e.File}
		if config.IsPlain(e.File) {
			return user{file: filepath.Join(m.t.Project.FolderOf(e.Dir), filepath.Base(e.File))}
		}
		if e.Header != nil {
			u.includes = e.Header.Includes
		}
		if e.Header != nil && !workdir.HasModule(e.Dir) {
			return u // its source matters only to module files
		}
		if o, _ := m.worlds.before.outline(ctx, m.rename.earlier(e.File), false); o != nil {
			u.hasSource = o.Source != "" || o.HasUnknown(config.PartSource)
			if e.Header == nil { // it was moved by hand, away from what it includes
				for _, include := range o.Includes {
					include.File = m.worlds.before.onDisk(m.worlds.before.Real(include.File))
					u.includes = append(u.includes, include)
				}
			}
		}
		return u
	})
	if m.Edits, err = findEdits(m.rename, m.top, users); err == nil {
		err = m.renameRoots()
	}
	m.intent.Edits = m.Edits
	return err
}

// compareAll makes the world after the move from the edits so far.
func (m *Move) compareAll(ctx context.Context, entries []*tree.Entry) (_ []*comparison, err error) {
	if m.worlds.after != nil {
		m.worlds.after.Close()
	}
	if m.worlds.after, err = m.worldAfter(); err != nil {
		return nil, err
	}
	comparisons := make([]*comparison, len(entries))
	for i, e := range entries {
		comparisons[i] = &comparison{Move: m, file: m.rename.earlier(e.File)}
	}
	changed := m.footprint()
	tree.Each(comparisons, func(c *comparison) { c.compare(ctx, changed) })
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	var unchecked []string
	for _, c := range comparisons {
		m.Notes, m.Problems = append(m.Notes, c.notes...), append(m.Problems, c.problems...)
		if c.after == nil && len(c.problems) == 0 {
			unchecked = append(unchecked, c.name())
		}
	}
	if len(unchecked) > 0 {
		m.Notes = append(m.Notes, "broken before and after, so computed paths are not checked: "+strings.Join(unchecked, ", "))
	}
	return comparisons, nil
}

// inStack adds to an error which stack it is about.
func inStack(name string, err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	return fmt.Errorf("%s: %w", name, err)
}
