package tree

import (
	"cmp"
	"context"
	"fmt"
	"maps"

	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/git"
)

// expand follows the graph from the targets of a term.
func (t *Tree) expand(ctx context.Context, term term, boundary string, targets []*Entry) ([]*Entry, error) {
	if !term.followsGraph() {
		return targets, nil
	}
	within, err := t.boundary(cmp.Or(term.upstreamIn, boundary))
	if err != nil {
		return nil, err
	}
	reached := follow(targets, term.upstream, func(frontier []*Entry) (next []*Entry) {
		t.Link(ctx, frontier)
		for _, e := range frontier {
			next = append(next, e.upstreams...)
		}
		return next
	})
	maps.DeleteFunc(reached, func(e *Entry, _ bool) bool { return within != "" && !fsys.Inside(within, e.Dir) })
	if term.downstream != 0 {
		everywhere, err := t.around(cmp.Or(term.downstreamIn, boundary))
		if err != nil {
			return nil, err
		}
		for e := range t.downstreams(ctx, everywhere, targets, term.downstream) {
			reached[e] = true
		}
	}
	for _, e := range targets {
		if !term.withoutTarget {
			reached[e] = true
		}
	}
	return reached.sorted(), nil
}

// boundary returns the folder that a user has named, or "" for none.
func (t *Tree) boundary(named string) (string, error) {
	if named == "" {
		return "", nil
	}
	dir := fsys.Abs(t.Locator.Dir, named)
	if !fsys.IsDir(dir) {
		return "", fmt.Errorf("the boundary %s is not a folder", named)
	}
	return dir, nil
}

// around returns the stacks among which downstreams are looked for: those within a boundary, or else in the repository.
func (t *Tree) around(boundary string) ([]*Entry, error) {
	top, err := t.boundary(boundary)
	switch repo, inRepo := git.Root(t.Locator.Dir); {
	case err != nil:
		return nil, err
	case top != "" && !fsys.Inside(top, t.Locator.Dir):
		return nil, fmt.Errorf("downstreams are looked for from the working folder upwards, so the boundary %s must hold that folder", boundary)
	case top == "" && inRepo:
		top = repo
	}
	return t.FindUnder(cmp.Or(top, t.Locator.Dir))
}

// downstreams returns the stacks among all that depend on the targets, within so many steps.
func (t *Tree) downstreams(ctx context.Context, all, targets []*Entry, steps int) set {
	t.Link(ctx, all)
	below := map[*Entry][]*Entry{}
	for _, e := range all {
		for _, upstream := range e.upstreams {
			below[upstream] = append(below[upstream], e)
		}
	}
	return follow(targets, steps, func(frontier []*Entry) (next []*Entry) {
		for _, e := range frontier {
			next = append(next, below[e]...)
		}
		return next
	})
}

// Downstreams returns all the stacks among all that depend on the targets, directly or not.
func (t *Tree) Downstreams(ctx context.Context, all, targets []*Entry) []*Entry {
	return t.downstreams(ctx, all, targets, -1).sorted()
}

// follow returns what step reaches from start within so many steps; -1 is any number.
func follow(start []*Entry, steps int, step func([]*Entry) []*Entry) set {
	reached := set{}
	for frontier := start; len(frontier) > 0 && steps != 0; steps-- {
		next := step(frontier)
		frontier = nil
		for _, e := range next {
			if !reached[e] {
				reached[e], frontier = true, append(frontier, e)
			}
		}
	}
	return reached
}
