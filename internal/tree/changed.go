package tree

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/stack"
	"github.com/terrace-iac/terrace/internal/value"
	"github.com/terrace-iac/terrace/internal/workdir"
)

// changedSince returns the chosen stacks that a change since the merge base with ref can reach.
func (t *Tree) changedSince(ctx context.Context, ref string, chosen []*Entry) ([]*Entry, error) {
	changes, err := t.changes(ctx, ref, true)
	if err != nil {
		return nil, fmt.Errorf("--changed: %w", err)
	}
	if len(changes.files) == 0 {
		return nil, nil
	}
	chosen = Stacks(chosen)
	all := t.withAllUpstreams(ctx, chosen)
	touched := t.touched(ctx, changes, all)
	reached := t.downstreams(ctx, all, touched, -1)
	for _, e := range all {
		if e.Why != "" || !reached[e] {
			continue
		}
		i := slices.IndexFunc(e.upstreams, func(upstream *Entry) bool { return reached[upstream] || upstream.Why != "" })
		if e.Why = "it reads a changed stack's outputs"; i >= 0 {
			e.Why = "downstream of " + e.upstreams[i].Name
		}
	}
	return lists.Filter(chosen, func(e *Entry) bool { return e.Why != "" }), nil
}

// changedBetween serves the filter [FROM...TO], which takes only commits, and nothing downstream.
func (t *Tree) changedBetween(ctx context.Context, refs string, candidates []*Entry) ([]*Entry, error) {
	if t.assumed != nil {
		return lists.Filter(candidates, func(e *Entry) bool { return t.assumed[e] }), nil
	}
	from, to, hasEnd := strings.Cut(refs, "...")
	changes, err := t.changes(ctx, strings.TrimSpace(from), false)
	if err == nil && hasEnd {
		end, endErr := changes.repo.Commit(ctx, strings.TrimSpace(to))
		if head, _ := changes.repo.Commit(ctx, "HEAD"); endErr == nil && end != head {
			endErr = fmt.Errorf("terrace runs what is checked out, so the range must end at HEAD: check out %s first", to)
		}
		err = endErr
	}
	if err != nil {
		return nil, fmt.Errorf("the filter [%s]: %w", refs, err)
	}
	t.Load(ctx, candidates)
	return t.touched(ctx, changes, Stacks(candidates)), nil
}

// withAllUpstreams is WithUpstreams with the upstreams of the files that stacks read.
func (t *Tree) withAllUpstreams(ctx context.Context, entries []*Entry) []*Entry {
	for done := (set{}); ; {
		all := t.WithUpstreams(ctx, entries)
		pending := lists.Filter(all, func(e *Entry) bool { return !done[e] })
		if len(pending) == 0 {
			return all
		}
		configs := t.Configs(ctx, pending)
		for _, e := range pending { // in order, since of two edges that close a cycle the first is kept
			if done[e] = true; configs[e] != nil {
				t.AddIndirect(ctx, e, configs[e].Indirect)
			}
		}
	}
}

// touched returns the stacks that read a changed file themselves, and notes why.
func (t *Tree) touched(ctx context.Context, changes *changeSet, stacks []*Entry) []*Entry {
	origins := t.origins(ctx)
	Each(stacks, func(e *Entry) {
		if e.Why = ""; !e.Parent && len(changes.files) > 0 {
			e.Why = t.why(ctx, changes, e, origins)
		}
	})
	return lists.Filter(stacks, func(e *Entry) bool { return e.Why != "" })
}

// A reach is paths through which a change gets to a stack, and how to tell that one has changed.
type reach struct {
	role    string
	changed func(path string) string
	paths   []string
}

func (t *Tree) why(ctx context.Context, c *changeSet, e *Entry, origins map[string]origin) string {
	if why := c.first(reach{"", c.under, []string{t.Project.FolderOf(e.Dir)}}); why != "" {
		return why
	}
	if why := c.first(c.generating(e.Dir, origins)...); why != "" {
		return why
	}
	if e.Header == nil {
		return "it does not load, so what it reads is not known"
	}
	o, err := t.Locator.OutlineLocally(ctx, e.Header)
	if err != nil {
		return "it does not evaluate, so what it reads is not known"
	}
	var gone []string
	for _, d := range e.Header.Dependencies {
		if t.IsLeftover(d.File) || (!t.Locator.Loader.IsFile(d.File) && strings.Contains(d.File, config.GeneratedDir) && !t.Ungenerated(ctx, d.File)) {
			return "an upstream is not generated any more"
		}
		if !t.Locator.Loader.IsFile(d.File) {
			gone = append(gone, d.File)
		}
	}
	why := c.first(
		reach{"among the files that it reads, ", c.at, slices.Concat(o.Reads.Files, o.Reads.Probes, o.VarFiles(t.Locator.Args), []string{e.File})},
		reach{"in a set of files that it lists, ", c.matching, o.Reads.Globs},
		reach{"an upstream is missing, and ", c.at, gone},
		reach{"in its module, ", c.under, t.code(o)},
		reach{"among the paths that it passes on, ", c.under, namedPaths(o)})
	switch _, err := o.Located(); {
	case why != "" || err == nil || errors.Is(err, stack.ErrNotFetched): // a remote module changes only with its address
		return why
	case errors.Is(err, stack.ErrSourceUnknown):
		return "its source is not known ahead of its turn"
	}
	return "its module cannot be read"
}

// generating lists what the folders on the way to dir are generated from.
func (c *changeSet) generating(dir string, origins map[string]origin) (reaches []reach) {
	const role = "it is generated, and "
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		o, generated := origins[dir]
		if !generated {
			continue
		}
		reaches = append(reaches, reach{role, c.at, slices.Concat([]string{o.blueprint}, o.reads.Files, o.reads.Probes)}, reach{role, c.matching, o.reads.Globs})
		if o.template != "" {
			files, _ := listTemplate(o.template, dir) // generating reports its errors
			for i, name := range files {
				files[i] = filepath.Join(o.template, name)
			}
			reaches = append(reaches, reach{role, c.under, []string{o.template}}, reach{role, c.at, files})
		}
	}
	return reaches
}

// code lists the folders of a stack's modules, and their files, since one may be a link to elsewhere.
func (t *Tree) code(o *stack.Outline) []string {
	spec, code := &workdir.Spec{StackDir: o.Folder()}, workdir.Code{Dirs: []string{o.Folder()}}
	var archives []string
	if s, err := o.Located(); err == nil {
		spec, code = s.Spec, s.Spec.Code(t.Locator.Modules, s.Module)
		if archive := s.Origin.File(); archive != "" {
			archives = []string{archive}
		}
	}
	files, _ := spec.List(code) // the run reports a folder that cannot be read
	return slices.Concat(code.Dirs, code.Files, files, archives)
}

// namedPaths returns the paths in inputs, hooks and extra arguments, which a module or a program may
// well read. A folder above the stack is left out: it stands for the tree, not for all that is in it.
func namedPaths(o *stack.Outline) []string {
	var texts, paths []string
	for _, input := range o.Inputs {
		for _, v := range cty.DeepValues(value.Plain(input.Value)) {
			if v.Type() == cty.String && v.IsKnown() && !v.IsNull() {
				texts = append(texts, v.AsString())
			}
		}
	}
	for _, h := range o.Hooks {
		texts = append(texts, slices.Concat(h.Execute, strings.Fields(strings.Join(h.Execute, " ")))...)
	}
	for _, x := range o.ExtraArgs {
		texts = append(texts, append(engine.Args{"init"}, x.Arguments...).Values("backend-config")...)
	}
	for _, text := range texts {
		if !filepath.IsAbs(text) && !strings.HasPrefix(text, "../") {
			continue
		}
		paths = append(paths, fsys.Abs(o.Folder(), text))
		if s, err := o.Located(); err == nil {
			paths = append(paths, fsys.Abs(s.Spec.ModuleSource(), text))
		}
	}
	slices.Sort(paths)
	return slices.DeleteFunc(slices.Compact(paths), func(path string) bool { return fsys.Inside(path, o.Dir) })
}
