// Package tree finds the stacks under a folder, and chooses among them: by filter, by environment,
// by what a git change reaches, by shard. It loads no stack that the choice does not need.
package tree

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/terrace-iac/terrace/graph"
	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/diag"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/memo"
	"github.com/terrace-iac/terrace/internal/project"
	"github.com/terrace-iac/terrace/internal/stack"
	"github.com/terrace-iac/terrace/internal/workdir"
)

// Entry is a stack, or a blueprint from which stacks are generated.
type Entry struct {
	Name      string // its path from the tree's folder
	Dir, File string
	Blueprint bool
	// External is set if it lies outside the tree's folder.
	External bool

	// Once it is loaded, it has a Header or an Err.
	Header *config.Header
	Err    error
	// Parent is set if it is no stack to run, just a file that others include.
	Parent bool

	// Why tells how a git change reaches it.
	Why string

	// Circular has its reads of states that are no edges, once it is linked.
	Circular []CircularRead

	// leftover is set if a search has found its mark.
	leftover bool
	// loaded is set once it has the upstreams that it names itself, linked once it has those of the files
	// that it reads, and followed once it has those of the states.
	loaded, linked, followed bool
	upstreams                []*Entry
}

// Upstreams returns the stacks on which a loaded stack depends directly, each once. They include those
// of the files that it reads.
func (e *Entry) Upstreams() []*Entry { return e.upstreams }

// Tree holds the entries that are known so far. One goroutine uses it at a time.
type Tree struct {
	Project *project.Project
	Locator *stack.Locator
	Edges   Edges
	// Lenient lets a filter or an environment match nothing.
	Lenient bool

	byFile   map[string]*Entry
	walked   map[string]*search
	searched map[string][]*Entry
	roots    []string // nil until the plain ones are found
	assumed  set      // if it is not nil, it stands for what git says has changed
	owners   memo.Map[struct{}, *Owners]
	codeIn   memo.Map[string, []string]
}

// Open returns the tree under scope.Dir, an absolute path. It fills in the scope's Root.
func Open(scope stack.Scope, tools stack.Tools) (*Tree, error) {
	p, err := project.Load(scope.Dir)
	if err != nil {
		return nil, err
	}
	scope.Root = p.Root
	return New(stack.NewLocator(p, scope, tools)), nil
}

// New returns the tree under a locator's folder, with no entry known yet.
func New(l *stack.Locator) *Tree {
	return &Tree{Project: l.Project, Locator: l, byFile: map[string]*Entry{}, walked: map[string]*search{}, searched: map[string][]*Entry{}}
}

// Entry returns the entry for a stack file, which need not exist.
func (t *Tree) Entry(file string) *Entry {
	e := t.byFile[file]
	if e == nil {
		dir := filepath.Dir(file)
		e = &Entry{Name: t.Locator.Name(dir), Dir: dir, File: file, Blueprint: filepath.Base(file) == config.BlueprintFile}
		e.External = !filepath.IsLocal(e.Name)
		if base := filepath.Base(file); !e.Blueprint && !config.IsPlain(file) && !slices.Contains(t.stackFiles(), base) {
			e.Name = fsys.Rel(t.Locator.Dir, file) // a folder may hold several such
		}
		t.byFile[file] = e
	}
	return e
}

// Load loads the headers of stacks, in parallel. It records each failure in its entry.
func (t *Tree) Load(ctx context.Context, entries []*Entry) {
	t.loadHeaders(ctx, entries)
	for _, e := range entries { // in order, since of two edges that close a cycle the first is kept
		if !e.linked && e.Header != nil {
			e.linked = true
			t.AddIndirect(ctx, e, e.Header.Indirect)
		}
	}
}

func (t *Tree) loadHeaders(ctx context.Context, entries []*Entry) {
	pending := slices.DeleteFunc(slices.Clone(entries), func(e *Entry) bool {
		was := e.loaded
		e.loaded = true
		return was || e.Blueprint
	})
	Each(pending, func(e *Entry) { e.Header, e.Err = t.Locator.Loader.Load(ctx, e.File) })
	for _, e := range pending {
		if e.Err != nil {
			continue
		}
		t.addOrder(e)
		for _, include := range e.Header.Includes {
			if slices.Contains(t.stackFiles(), filepath.Base(include.File)) {
				parent := t.Entry(include.File)
				parent.Parent = parent.Parent || !workdir.HasModule(parent.Dir)
			}
		}
		for _, d := range e.Header.Dependencies {
			if !t.Locator.Loader.IsFile(d.File) {
				_, err := t.Locator.Upstream(ctx, d)
				e.Err = cmp.Or(e.Err, err)
				continue
			}
			upstream := t.Entry(d.File)
			if upstream.leftover && !e.leftover {
				e.Err = cmp.Or(e.Err, diag.At(d.Range, "Missing upstream stack", "No unit block describes "+upstream.Name+" any more."))
			}
			if !slices.Contains(e.upstreams, upstream) {
				e.upstreams = append(e.upstreams, upstream)
			}
		}
	}
}

// Each calls do for every item, on all cores. Some of the work waits on commands or a network.
func Each[T any](items []T, do func(T)) {
	var group errgroup.Group
	next := make(chan T, 256)
	for range min(len(items), 4*runtime.GOMAXPROCS(0)) {
		group.Go(func() error {
			for item := range next {
				do(item)
			}
			return nil
		})
	}
	for _, item := range items {
		next <- item
	}
	close(next)
	_ = group.Wait() // no worker fails
}

// Map is Each with a result for every item, in their order.
func Map[T, R any](items []T, do func(T) R) []R {
	results, indexes := make([]R, len(items)), make([]int, len(items))
	for i := range indexes {
		indexes[i] = i
	}
	Each(indexes, func(i int) { results[i] = do(items[i]) })
	return results
}

// WithUpstreams loads entries and all that is upstream of them, and returns them all.
func (t *Tree) WithUpstreams(ctx context.Context, entries []*Entry) []*Entry {
	all := setOf(entries)
	for frontier := entries; len(frontier) > 0; {
		t.Link(ctx, frontier)
		var next []*Entry
		for _, e := range frontier {
			for _, upstream := range e.upstreams {
				if !all[upstream] {
					all[upstream], next = true, append(next, upstream)
				}
			}
		}
		frontier = next
	}
	return all.sorted()
}

// Graph returns the graph of loaded entries, by name. Edges to other stacks are left out.
func Graph(entries []*Entry) *graph.Graph[string] {
	g, members := graph.New[string](), setOf(entries)
	for _, e := range entries {
		g.Add(e.Name)
		for _, upstream := range e.upstreams {
			if members[upstream] {
				g.Connect(upstream.Name, e.Name)
			}
		}
	}
	return g
}

// AddIndirect orders e after the upstreams of files that it reads, unless that would close a cycle:
// a stack may read its downstream's file for the locals alone.
func (t *Tree) AddIndirect(ctx context.Context, e *Entry, indirect []config.Dependency) {
	for _, d := range indirect {
		if t.Locator.Loader.IsFile(d.File) {
			t.order(ctx, e, t.Entry(d.File))
		}
	}
}

// isBelow reports whether e depends on other, at any distance, by the edges that are known so far.
func (t *Tree) isBelow(ctx context.Context, e, other *Entry) bool {
	return follow([]*Entry{e}, -1, func(frontier []*Entry) (next []*Entry) {
		t.loadHeaders(ctx, frontier)
		for _, below := range frontier {
			next = append(next, below.upstreams...)
		}
		return next
	})[other]
}

type set map[*Entry]bool

func setOf(entries []*Entry) set {
	s := make(set, len(entries))
	for _, e := range entries {
		s[e] = true
	}
	return s
}

func (s set) sorted() []*Entry { return slices.SortedFunc(maps.Keys(s), byName) }

func byName(a, b *Entry) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.File, b.File)) }

// Stacks returns the entries that are not blueprints.
func Stacks(entries []*Entry) []*Entry {
	return lists.Filter(entries, func(e *Entry) bool { return !e.Blueprint })
}

// Parse checks the syntax of entries' own files, and evaluates nothing.
func (t *Tree) Parse(entries []*Entry) {
	Each(lists.Filter(entries, func(e *Entry) bool { return !e.loaded || e.Blueprint }), func(e *Entry) { e.Err = t.Locator.Loader.Check(e.File) })
}

// Hidden reports whether the entry lies in a hidden folder, other than one of generated stacks.
func (e *Entry) Hidden() bool {
	return slices.ContainsFunc(strings.Split(e.Name, "/"), func(part string) bool {
		return len(part) > 1 && part[0] == '.' && part != ".." && part != config.GeneratedDir
	})
}

// Layers numbers entries from 0, so that each comes after all of them on which it depends, directly
// or through other stacks; or if reverse is set, before.
func (t *Tree) Layers(ctx context.Context, entries []*Entry, reverse bool) (map[*Entry]int, error) {
	all := Stacks(t.WithUpstreams(ctx, entries))
	g := Graph(all)
	layers, err := g.Layers()
	order, before := slices.Concat(layers...), g.Upstreams
	if reverse {
		before = g.Downstreams
		slices.Reverse(order)
	}
	counts := map[string]int{}
	for _, e := range Stacks(entries) {
		counts[e.Name] = 1
	}
	layer := map[string]int{}
	for _, name := range order {
		for _, other := range before(name) {
			layer[name] = max(layer[name], layer[other]+counts[other])
		}
	}
	numbers := map[*Entry]int{}
	for _, e := range Stacks(entries) {
		numbers[e] = layer[e.Name]
	}
	return numbers, err
}
