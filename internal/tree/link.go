package tree

import (
	"context"
	"fmt"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/stack"
)

// Edges says how much of the graph a tree looks for.
type Edges int

// The kinds. To find a read of a state takes a look at the stack's module.
const (
	AllEdges Edges = iota
	// PlainEdges follows the reads of plain roots only, so that the graph of stack files is Terragrunt's.
	PlainEdges
	DeclaredEdges
)

// Link is Load, with each stack put after those whose states it reads.
func (t *Tree) Link(ctx context.Context, entries []*Entry) {
	t.Load(ctx, entries)
	pending := lists.Filter(entries, func(e *Entry) bool {
		return !e.followed && e.Header != nil && (t.Edges == AllEdges || (t.Edges == PlainEdges && e.Header.Plain != nil))
	})
	reads := Map(pending, func(e *Entry) []stack.StateRead {
		outline, _ := t.Locator.OutlineLocally(ctx, e.Header) // one that fails is reported where it is needed
		return readsOf(outline)
	})
	for i, e := range pending {
		t.followReads(ctx, e, reads[i])
	}
}

// LinkOutlined is Link for stacks that have been outlined, perhaps with modules that had to be downloaded.
func (t *Tree) LinkOutlined(ctx context.Context, entries []*Entry, outlines []*stack.Outline) {
	if slices.ContainsFunc(outlines, func(outline *stack.Outline) bool { return len(readsOf(outline)) > 0 }) {
		owners := t.Owners(ctx)
		for _, outline := range lists.Filter(outlines, func(outline *stack.Outline) bool { return outline.State.Location.Known() }) {
			owners.files[outline.State.Location] = outline.File
		}
	}
	for i, e := range entries {
		t.followReads(ctx, e, readsOf(outlines[i]))
	}
}

// followReads goes by the order that the whole repository gives, so that every selection keeps the same edges.
func (t *Tree) followReads(ctx context.Context, e *Entry, reads []stack.StateRead) {
	e.followed = true
	for _, read := range reads {
		owners := t.Owners(ctx)
		file := owners.Of(read.Location)
		if file == "" {
			continue
		}
		owner := t.Entry(file)
		if (owners.circular[[2]string{e.File, file}] || !t.order(ctx, e, owner)) &&
			!slices.ContainsFunc(e.Circular, func(c CircularRead) bool { return c.Owner == owner }) {
			e.Circular = append(e.Circular, CircularRead{Reader: e, Owner: owner, Range: read.Range})
		}
	}
}

// order puts e after an upstream. It is false if that would close a cycle.
func (t *Tree) order(ctx context.Context, e, upstream *Entry) bool {
	switch {
	case upstream == e || slices.Contains(e.upstreams, upstream):
	case t.isBelow(ctx, upstream, e):
		return false
	default:
		e.upstreams = append(e.upstreams, upstream)
	}
	return true
}

// CircularRead is a read of the state of a stack that comes after the reader.
type CircularRead struct {
	Reader, Owner *Entry
	Range         hcl.Range
}

func (c CircularRead) String() string {
	return fmt.Sprintf("%s reads the state of %s, which comes after it. To turn that round would close a cycle, so the order stays, "+
		"and %[1]s gets the outputs that %[2]s has before it is applied.", c.Reader.Name, c.Owner.Name)
}
