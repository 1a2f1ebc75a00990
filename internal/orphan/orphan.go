// Package orphan finds states that still hold resources, and to which no stack leads any more:
// the stack's folder was removed or moved, or its backend now points elsewhere.
//
// It learns of them from the journal, and from git: the stack is evaluated as it last was, in a
// shadow of the tree. What it has cleared it remembers, so a quiet tree costs a few git calls.
package orphan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/project"
	"github.com/terrace-iac/terrace/internal/stack"
	"github.com/terrace-iac/terrace/internal/state"
	"github.com/terrace-iac/terrace/internal/tree"
	"github.com/terrace-iac/terrace/internal/workdir"
)

// Orphan is a state that has lost its stack.
type Orphan struct {
	// Path names the stack from the run's folder.
	Path     string
	Location state.Location
	// Resources is -1 if the state could not be read.
	Resources int
	// Now is where the stack's backend points, if the stack is still there.
	Now state.Location

	finish []string // the command that finishes a move which broke off
	// stays is set if its module is still in its folder.
	stays bool
	// generated is set if a blueprint made it.
	generated bool
	commit    string // one that has the stack, if any is known
	store     *state.Detached
}

// Message says what happened, and how to get out.
func (o Orphan) Message() string {
	holds, location := fmt.Sprintf("still holds %d resources", o.Resources), o.Location.Shown()
	if o.Resources == 1 {
		holds = "still holds 1 resource"
	} else if o.Resources < 0 {
		holds = "was not read, and may still hold resources"
	}
	switch path := shellquote.Join(o.Path); {
	case o.finish != nil:
		return fmt.Sprintf("The move of %s broke off, and its old state at %s %s. To finish it, run `%s`.", o.Path, location, holds, shellquote.Join(o.finish...))
	case o.Now.Known():
		return fmt.Sprintf("The backend of %s now points to %s, but its old state at %s %s, which no stack manages. "+
			"Take the state along with `terrace backend migrate %s %[5]s`, or change the backend back, to keep or to destroy them.", o.Path, o.Now.Shown(), location, holds, path)
	case o.generated:
		return fmt.Sprintf("No block generates %s any more, but its state at %s %s, which no stack manages. "+
			"If it has a new path, run `terrace backend migrate %s NEW`. Otherwise put the block back, to keep or to destroy them.", o.Path, location, holds, path)
	case o.stays:
		return fmt.Sprintf("%s is no stack any more, but its state at %s %s, which no stack manages. "+
			"To keep them, name it in roots in %s, or move them with `terrace mv %s OTHER --resource ADDRESS`.", o.Path, location, holds, project.File, path)
	default:
		return fmt.Sprintf("%s was removed or moved, but its state at %s %s, which no stack manages. "+
			"If it was moved, run `terrace mv %s NEW`. Otherwise bring the folder back%s, to keep or to destroy them.", o.Path, location, holds, path, o.restore())
	}
}

// HowToDestroy is a sentence to follow the message, if git has the stack's code.
func (o Orphan) HowToDestroy() string {
	if o.commit == "" || o.finish != nil || o.Now.Known() {
		return ""
	}
	return " `terrace run-all plan --changed " + o.commit[:min(len(o.commit), 12)] + " --filter-allow-destroy` plans their destruction."
}

func (o Orphan) restore() string {
	if o.commit == "" {
		return ""
	}
	folder, _, _ := strings.Cut(o.Path, "/@") // one environment of a folder has none of its own
	return " (`" + shellquote.Join("git", "checkout", o.commit[:min(len(o.commit), 12)], "--", folder) + "`)"
}

// Find returns the orphans under the tree's folder. Under an offline locator it reads only local
// states. With an error, it still returns those that it found.
func Find(ctx context.Context, t *tree.Tree) ([]Orphan, error) {
	entries, err := t.Find()
	if err != nil {
		return nil, err
	}
	entries = tree.Stacks(entries)
	t.Load(ctx, entries)
	var stacks []*config.Header
	for _, e := range entries {
		if e.Header != nil && !e.Parent {
			stacks = append(stacks, e.Header)
		}
	}
	return FindBeside(ctx, t, stacks)
}

// FindBeside is Find for a run of some stacks. It looks for a changed backend in those alone, and
// loads the rest of the tree only if a state with resources seems to have no stack.
func FindBeside(ctx context.Context, t *tree.Tree, stacks []*config.Header) ([]Orphan, error) {
	return search(ctx, t, stacks, true)
}

// Redirected returns the orphans that some stacks have left behind when their backends changed.
func Redirected(ctx context.Context, t *tree.Tree, stacks []*config.Header) ([]Orphan, error) {
	return search(ctx, t, stacks, false)
}

func search(ctx context.Context, t *tree.Tree, stacks []*config.Header, removedToo bool) ([]Orphan, error) {
	f, err := newFinder(t)
	orphans := f.find(ctx, stacks, removedToo)
	if !f.l.Offline() {
		f.memory.save()
	}
	return orphans, errors.Join(err, context.Cause(ctx))
}

// A finder is one search.
type finder struct {
	t       *tree.Tree
	l       *stack.Locator
	memory  *memory
	history *history // nil without git
	// present has the stacks whose backends are watched, by folder, and all every stack, once needed.
	present map[string]*stack.Outline
	all     []*stack.Outline
	// copiesCount makes an orphan of the copy that a migration has left behind.
	copiesCount bool
	// plain is set if the tree may have plain roots.
	plain bool
}

// A suspect is a state that a stack once had.
type suspect struct {
	id   string // for the memory
	file string // the stack's
	// outline is the stack as it is now, or nil if it is gone.
	outline *stack.Outline
	// change is where git has the stack as it was, or nil if only the journal knows of it.
	change   *change
	location state.Location
	store    *state.Detached // nil if there is no way to the state
	state    *state.State
	// untraceable is set if the stack as it was does not tell where its state is, and never will.
	untraceable bool
	// generated is set if a blueprint made it, so that git has no file of it.
	generated bool
}

func (s *suspect) dir() string { return filepath.Dir(s.file) }

func newFinder(t *tree.Tree) (*finder, error) {
	m, err := recall(t)
	return &finder{t: t, l: t.Locator, memory: m, present: map[string]*stack.Outline{}, plain: t.MayHavePlainRoots()}, err
}

func (f *finder) find(ctx context.Context, stacks []*config.Header, removedToo bool) []Orphan {
	for _, outline := range outlinesOf(ctx, stacks, f.l.Outline) {
		if outline.State.Location.Known() {
			f.present[outline.Dir] = outline
		}
	}
	passed := func(s *suspect) bool { return (s.outline == nil && !removedToo) || f.cleared(ctx, s) }
	suspects := f.evaluate(ctx, slices.DeleteFunc(f.fromHistory(ctx, removedToo), passed))
	suspects = append(suspects, slices.DeleteFunc(f.fromJournal(), passed)...)

	// The first word on a location counts, and the newest comes first.
	byLocation := map[state.Location][]*suspect{}
	suspects = slices.DeleteFunc(suspects, func(s *suspect) bool {
		if s.outline != nil && f.leadsTo(s.outline, s.location) {
			f.memory.clear(s, s.file)
			return true
		}
		if s.untraceable {
			f.memory.clear(s, "")
		}
		byLocation[s.location] = append(byLocation[s.location], s)
		return !s.location.Known() || len(byLocation[s.location]) > 1
	})
	for _, s := range suspects {
		if s.store == nil {
			s.store = f.storeAt(ctx, s)
		}
	}
	tree.Each(suspects, func(s *suspect) { s.state = f.read(ctx, s) })

	var orphans []Orphan
	for _, s := range suspects {
		if owner, accounted := f.accountFor(ctx, s); accounted {
			for _, same := range byLocation[s.location] {
				f.memory.clear(same, owner)
			}
		} else if ctx.Err() == nil && (s.state != nil || f.worthSaying(s)) {
			orphans = append(orphans, f.orphan(s))
		}
	}
	slices.SortFunc(orphans, func(a, b Orphan) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Location.String(), b.Location.String()))
	})
	return orphans
}

func (f *finder) orphan(s *suspect) Orphan {
	o := Orphan{Path: f.l.Name(s.dir()), Location: s.location, Resources: -1, store: s.store, stays: f.plain && workdir.HasModule(s.dir())}
	if o.generated = s.generated; s.state != nil {
		o.Resources = s.state.ManagedCount()
	}
	if s.outline != nil {
		o.Now = s.outline.State.Location
	}
	if s.change != nil {
		o.commit = s.change.before
	}
	for from, to := range f.memory.Ledger.Moves {
		if from, to = filepath.Join(f.l.Root, from), filepath.Join(f.l.Root, to); fsys.Inside(from, s.dir()) {
			o.finish = []string{"terrace", "mv", f.l.Name(from), f.l.Name(to)}
		}
	}
	return o
}

// outlinesOf evaluates stacks in parallel, and leaves out those that fail.
func outlinesOf(ctx context.Context, stacks []*config.Header, outline func(context.Context, *config.Header) (*stack.Outline, error)) []*stack.Outline {
	all := tree.Map(stacks, func(h *config.Header) *stack.Outline {
		o, _ := outline(ctx, h)
		return o
	})
	return slices.DeleteFunc(all, func(o *stack.Outline) bool { return o == nil })
}
