package tree

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/glob"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/suggest"
)

// evaluate returns what a filter leaves of the candidates, and adds along the graph.
func (t *Tree) evaluate(ctx context.Context, f filter, candidates, all []*Entry) ([]*Entry, error) {
	f.lenient = f.lenient || t.Lenient
	mayBeEmpty := f.lenient
	for _, term := range f.terms {
		among := candidates
		if term.negated {
			among = setOf(slices.Concat(all, candidates)).sorted() // !vpc... must find vpc even if it is not among the candidates
		}
		matched, err := t.targets(ctx, term, among)
		if err != nil {
			return nil, err
		}
		mayBeEmpty = mayBeEmpty || term.key == "git" || term.key == "reading"
		if len(matched) == 0 && !f.lenient && t.isMistake(ctx, term, all) {
			return nil, t.noMatch(f, term, all)
		}
		if matched, err = t.expand(ctx, term, f.boundary, matched); err != nil {
			return nil, err
		}
		if term.negated {
			dropped := setOf(matched)
			matched = lists.Filter(candidates, func(e *Entry) bool { return !dropped[e] })
		}
		candidates = matched
	}
	if len(candidates) == 0 && !mayBeEmpty && !f.terms[0].negated {
		return nil, fmt.Errorf("the filter %q matches no stack", f.text)
	}
	return candidates, nil
}

// isMistake reports whether a term names something that is nowhere in the tree.
func (t *Tree) isMistake(ctx context.Context, term term, all []*Entry) bool {
	switch term.key {
	case "reading":
		return !strings.ContainsAny(term.value, "*?[{") && !fsys.Exists(fsys.Abs(t.Locator.Dir, term.value))
	case "name", "path", "source":
		known := slices.Concat(all, t.known())
		matched, _ := t.targets(ctx, term, known)
		return len(matched) == 0
	}
	return false
}

func (t *Tree) known() []*Entry {
	var entries []*Entry
	for _, e := range t.byFile {
		entries = append(entries, e)
	}
	return entries
}

func (t *Tree) noMatch(f filter, term term, all []*Entry) error {
	var names []string
	for _, e := range all {
		switch term.key {
		case "name":
			names = append(names, path.Base(e.Name))
		case "path":
			for name := e.Name; name != "." && name != ".." && name != "/"; name = path.Dir(name) {
				if name == e.Name {
					names = append(names, "./"+name)
				} else {
					names = append(names, "./"+name+"/**")
				}
			}
		}
	}
	given := term.value
	if term.key == "path" {
		given = "./" + path.Clean(given)
	}
	hint := suggest.Hint(given, names)
	if below := "./" + path.Clean(term.value) + "/**"; slices.Contains(names, below) {
		hint = fmt.Sprintf(" Did you mean %q?", below)
	}
	return fmt.Errorf("the filter %q matches no stack.%s", f.text, hint)
}

// targets returns the candidates that a term names, before it follows the graph.
func (t *Tree) targets(ctx context.Context, term term, candidates []*Entry) ([]*Entry, error) {
	matches := t.matcher(term)
	switch term.key {
	case "name":
		return lists.Filter(candidates, func(e *Entry) bool {
			return matches(filepath.Base(e.Dir)) || matches(filepath.Base(t.Project.FolderOf(e.Dir)))
		}), nil
	case "path":
		return lists.Filter(candidates, func(e *Entry) bool { return matches(e.Dir) || matches(t.Project.FolderOf(e.Dir)) }), nil
	case "type":
		return lists.Filter(candidates, func(e *Entry) bool { return e.Blueprint == (term.value == "stack") }), nil
	case "external":
		return lists.Filter(candidates, func(e *Entry) bool { return e.External == (term.value == "true") }), nil
	case "git":
		return t.changedBetween(ctx, term.value, candidates)
	}
	configs := t.Configs(ctx, candidates)
	return lists.Filter(candidates, func(e *Entry) bool {
		c := configs[e]
		switch {
		case c == nil:
			return !e.Blueprint && !e.Parent // it may match, so the run must report it
		case term.key == "source":
			return c.Source != "" && matches(c.WrittenSource)
		}
		return slices.ContainsFunc(t.Reading(c), matches)
	}), nil
}

// Configs resolves stacks ahead of their turn. One that fails has none, and gets an Err unless
// an upstream may yet mend that.
func (t *Tree) Configs(ctx context.Context, entries []*Entry) map[*Entry]*config.Config {
	t.Load(ctx, entries)
	var mu sync.Mutex
	configs := map[*Entry]*config.Config{}
	Each(lists.Filter(entries, func(e *Entry) bool { return e.Header != nil }), func(e *Entry) {
		c, err := t.Locator.Loader.ResolveEarly(ctx, e.Header)
		mu.Lock()
		defer mu.Unlock()
		if configs[e] = c; err != nil && (len(e.Header.Dependencies) == 0 || !config.MayPassLater(err)) {
			e.Err = err
		}
	})
	return configs
}

// matcher returns the test of a term's pattern. For paths, it takes absolute ones.
func (t *Tree) matcher(term term) func(string) bool {
	if term.key != "path" && term.key != "reading" {
		return glob.Matcher(term.value)
	}
	pattern := path.Clean(filepath.ToSlash(term.value))
	matches := glob.Matcher(pattern)
	if filepath.IsAbs(term.value) {
		return func(file string) bool { return matches(filepath.ToSlash(file)) }
	}
	below := strings.HasPrefix(term.value, "./") && !strings.HasPrefix(pattern, "..")
	return func(file string) bool {
		name := fsys.Rel(t.Locator.Dir, file)
		return matches(name) && (!below || filepath.IsLocal(name))
	}
}
