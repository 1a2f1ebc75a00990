package tree

import (
	"context"
	"maps"
	"slices"

	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/stack"
	"github.com/terrace-iac/terrace/internal/state"
)

// Owners knows which stack has the state at a location, among all of the repository.
type Owners struct {
	env     process.Env
	files   map[state.Location]string
	states  []stack.Address
	readers map[state.Location][]string
	// circular has the reads that would close a cycle, as the files of the reader and the owner.
	circular map[[2]string]bool
}

// Of returns the file of the stack with the state at a location, or "".
func (o *Owners) Of(location state.Location) string { return o.files[location] }

// Readers returns the files of the stacks that read the state at a location.
func (o *Owners) Readers(location state.Location) []string { return o.readers[location] }

// Locations returns those of all states.
func (o *Owners) Locations() []state.Location { return slices.Collect(maps.Keys(o.files)) }

// MayHave reports whether a state could be a stack's after all: that of a workspace which is not selected, or
// of a stack with that type of backend whose settings are not known.
func (o *Owners) MayHave(backend string, location state.Location) bool {
	return slices.ContainsFunc(o.states, func(a stack.Address) bool {
		_, inWorkspace := a.ForEngine().WorkspaceAt(location, o.env)
		return inWorkspace || (!a.Location.Known() && (a.Type == backend || a.Type == ""))
	})
}

// Owners evaluates every stack, the first time that it is called. Unlike the tree's other methods, it may
// be called from any goroutine.
func (t *Tree) Owners(ctx context.Context) *Owners {
	owners, _ := t.owners.Get(struct{}{}, func() (*Owners, error) { return findOwners(context.WithoutCancel(ctx), t.Locator), nil })
	return owners
}

func findOwners(ctx context.Context, l *stack.Locator) *Owners {
	scope := l.Scope
	scope.Effects, scope.Emit = config.NoEffects, nil
	offline := New(stack.NewLocator(l.Project, scope, l.Tools))
	entries, _ := offline.Everywhere() // a search that fails is reported by whoever needs it
	offline.Load(ctx, entries)
	entries = lists.Filter(Stacks(entries), func(e *Entry) bool { return !e.Parent })
	outlines := Map(entries, func(e *Entry) *stack.Outline { return offline.OutlineForState(ctx, l, e) })

	o := &Owners{env: l.Environment(), files: map[state.Location]string{}, readers: map[state.Location][]string{}, circular: map[[2]string]bool{}}
	for _, outline := range outlines {
		o.add(outline)
	}
	for i, e := range entries {
		for _, read := range readsOf(outlines[i]) {
			if o.readers[read.Location] = append(o.readers[read.Location], e.File); o.Of(read.Location) != "" {
				owner := offline.Entry(o.Of(read.Location))
				o.circular[[2]string{e.File, owner.File}] = !offline.order(ctx, e, owner)
			}
		}
	}
	return o
}

func (o *Owners) add(outline *stack.Outline) {
	if outline == nil || outline.Empty() {
		return
	}
	o.states = append(o.states, outline.State)
	if location := outline.State.Location; location.Known() && o.files[location] == "" {
		o.files[location] = outline.File
	}
}

// OutlineForState outlines a loaded stack of an offline tree. It turns to online, and so may run the
// stack's commands, only if its backend settings need that. It returns nil if the stack does not evaluate.
func (t *Tree) OutlineForState(ctx context.Context, online *stack.Locator, e *Entry) *stack.Outline {
	if e.Header == nil {
		return nil
	}
	outline, err := t.Locator.Outline(ctx, e.Header)
	if err != nil || !outline.HasUnknown(config.PartBackend) || online.Offline() {
		return outline
	}
	h, err := online.Loader.Load(ctx, e.File)
	if err != nil {
		return nil
	}
	outline, _ = online.OutlineLocally(ctx, h)
	return outline
}

// readsOf returns those whose locations are known. outline may be nil.
func readsOf(outline *stack.Outline) []stack.StateRead {
	if outline == nil {
		return nil
	}
	s, err := outline.Located()
	if err != nil {
		return nil
	}
	return lists.Filter(s.States, func(read stack.StateRead) bool { return read.Location.Known() })
}
