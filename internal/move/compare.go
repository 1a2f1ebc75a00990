package move

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/diag"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/module"
	"github.com/terrace-iac/terrace/internal/stack"
	"github.com/terrace-iac/terrace/internal/value"
)

// A comparison is one stack on both sides of the move.
type comparison struct {
	*Move
	file          string // before the move
	before, after *stack.Outline
	// broken is why it does not evaluate before the move.
	broken error
	// redirected is set if its backend's settings differ, or may.
	redirected      bool
	notes, problems []string
}

func (c *comparison) moves() bool { return fsys.Inside(c.rename.from, c.file) }

func (c *comparison) name() string { return c.r.Name(filepath.Dir(c.rename.forward(c.file))) }

func (c *comparison) note(format string, args ...any) {
	c.notes = append(c.notes, c.name()+": "+fmt.Sprintf(format, args...))
}

// problem notes what the move would break. place is in the world after it.
func (c *comparison) problem(place hcl.Range, format string, args ...any) {
	text := c.name() + ": " + fmt.Sprintf(format, args...)
	if place.Filename = c.worlds.after.Real(place.Filename); place.Filename != "" {
		text += " (" + diag.Place(place) + ")"
	}
	c.problems = append(c.problems, text)
}

// expected returns what a path in the stack before the move should be after it.
func (c *comparison) expected(path string) string {
	return c.rename.forward(c.worlds.before.Real(path))
}

func (c *comparison) actual(path string) string { return c.worlds.after.Real(path) }

func (c *comparison) compare(ctx context.Context, changed footprint) {
	online := c.moves()
	c.before, c.broken = c.worlds.before.outline(ctx, c.file, online)
	if !online && (c.before == nil || c.before.HasUnknown(config.PartSource)) { // a command may give the path
		online = true
		c.before, c.broken = c.worlds.before.outline(ctx, c.file, online)
	}
	if !online && c.broken == nil && !changed.reaches(c.before, c.modulesOf(c.before)) {
		c.after = c.before
		return
	}
	var err error
	switch c.after, err = c.worlds.after.outline(ctx, c.rename.forward(c.file), online); {
	case err != nil && (c.broken == nil || c.moves()):
		c.problem(hcl.Range{}, "it would no longer load:\n%s", "    "+strings.ReplaceAll(strings.TrimSpace(err.Error()), "\n", "\n    "))
		return
	case c.after == nil:
		return
	}
	c.compareUpstreams()
	if c.before == nil {
		return
	}
	c.compareRootSettings()
	c.compareModules()
	c.compareFiles()
	c.compareValues()
	if c.redirected = c.backend(c.before, c.worlds.before) != c.backend(c.after, c.worlds.after); c.moves() {
		c.compareEnvironments()
	}
}

func (c *comparison) compareUpstreams() {
	var before []config.Dependency
	if c.before != nil {
		before = slices.Concat(c.before.Dependencies, c.before.Indirect)
	}
	after := slices.Concat(c.after.Dependencies, c.after.Indirect)
	for i, d := range after {
		now := c.actual(d.File)
		switch {
		case c.rename.done: // what was meant before is no longer certain, but a path to nothing is wrong
			if !c.rename.existsAfter(now) && (c.moves() || fsys.Inside(c.rename.from, now)) {
				c.problem(d.Range, "a computed path leads to %s, where there is no stack", diag.Path(filepath.Dir(now)))
			}
		case len(before) == len(after) && c.expected(before[i].File) != now && c.rename.existsBefore(before[i].File):
			c.problem(d.Range, "a path that cannot be rewritten would lead to %s instead of %s", diag.Path(filepath.Dir(now)), diag.Path(filepath.Dir(c.expected(before[i].File))))
		}
	}
	if c.before != nil && !c.rename.done && len(before) != len(after) {
		c.problem(hcl.Range{}, "it would have %d upstreams instead of %d", len(after), len(before))
	}
}

func (c *comparison) compareModules() {
	was, now := c.before.Source, c.after.Source
	before, absentBefore := c.before.Located()
	after, absentAfter := c.after.Located()
	atHand := absentBefore == nil && absentAfter == nil
	if atHand && before.Origin.Local {
		was, now = c.expected(before.Spec.ModuleSource()), c.actual(after.Spec.ModuleSource())
	}
	switch {
	case was != now && filepath.IsAbs(was):
		c.problem(c.after.SourceRange, "its source would be %s instead of %s", diag.Path(now), diag.Path(was))
	case was != now: // an address may hold a token
		c.problem(c.after.SourceRange, "its source comes from its path, and would change")
	case atHand:
		before, after := c.modulesOf(c.before), c.modulesOf(c.after)
		for _, address := range slices.Sorted(maps.Keys(after)) {
			dir, now := c.expected(before[address]), c.actual(after[address])
			if before[address] != "" && dir != now && c.rename.existsAfter(dir) {
				c.problem(hcl.Range{}, "%s would come from %s instead of %s", address, diag.Path(now), diag.Path(dir))
			}
		}
	}
}

// modulesOf maps the addresses of the local modules that a stack calls, directly or not, to their folders.
func (c *comparison) modulesOf(o *stack.Outline) map[string]string {
	s, err := o.Located()
	if err != nil {
		return nil
	}
	return c.calls(s.Module, "", nil)
}

func (c *comparison) calls(m *module.Module, prefix string, above []string) map[string]string {
	dirs := map[string]string{}
	for _, call := range m.Calls {
		dir, address := filepath.Join(m.Dir, call.Source), prefix+"module."+call.Name
		if !isRelative(call.Source) || slices.Contains(above, dir) || len(above) > maxLocalDepth {
			continue
		}
		dirs[address] = dir
		if child, err := c.r.Modules.Load(dir, true); err == nil {
			maps.Copy(dirs, c.calls(child, address+".", append(slices.Clip(above), dir)))
		}
	}
	return dirs
}

// compareFiles tells of other files being read, as find_in_parent_folders is meant to bring about.
func (c *comparison) compareFiles() {
	read := func(o *stack.Outline, place func(string) string) (files []string) {
		for _, file := range slices.Concat(o.Reads.Files, o.VarFiles(nil)) {
			if fsys.Exists(file) {
				files = append(files, diag.Path(place(file)))
			}
		}
		slices.Sort(files)
		return slices.Compact(files)
	}
	before, after := read(c.before, c.expected), read(c.after, c.actual)
	if lost := without(before, after); len(lost) > 0 {
		c.note("no longer reads %s", strings.Join(lost, ", "))
	}
	if gained := without(after, before); len(gained) > 0 {
		c.note("now reads %s", strings.Join(gained, ", "))
	}
}

func without(list, others []string) []string {
	return slices.DeleteFunc(slices.Clone(list), func(text string) bool { return slices.Contains(others, text) })
}

const maxShown = 80

func (c *comparison) compareValues() {
	names := slices.AppendSeq(slices.Collect(maps.Keys(c.before.Inputs)), maps.Keys(c.after.Inputs))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		was, wasShown := inputText(c.before, name, c.worlds.before)
		now, nowShown := inputText(c.after, name, c.worlds.after)
		if was == now {
			continue
		}
		if wasShown, nowShown = c.r.Secrets.Mask(wasShown), c.r.Secrets.Mask(nowShown); wasShown == nowShown || max(len(was), len(now)) > maxShown {
			c.note("the input %s changes", name)
		} else {
			c.note("the input %s changes from %s to %s", name, wasShown, nowShown)
		}
	}
	for _, g := range c.after.Generate {
		i := slices.IndexFunc(c.before.Generate, func(other config.Generate) bool { return other.Name == g.Name })
		if (i < 0 || c.worlds.before.Real(c.before.Generate[i].Contents) != c.actual(g.Contents)) && !strings.Contains(g.Contents, `backend "`) {
			c.note("the generated file %s changes", g.Path)
		}
	}
}

// inputText returns an input in full, and as it may be shown.
func inputText(o *stack.Outline, name string, w *world) (full, shown string) {
	input, ok := o.Inputs[name]
	if !ok {
		return "", "nothing"
	}
	return w.Real(string(value.Display(value.Plain(input.Value)))), w.Real(string(value.Display(input.Value)))
}

// backend stands for all that a stack has to say about its backend.
func (c *comparison) backend(o *stack.Outline, w *world) string {
	texts := []string{o.State.Type, string(value.Display(cty.ObjectVal(o.State.Settings)))}
	if o.RemoteState != nil {
		texts = append(texts, o.RemoteState.Backend, string(value.Display(cty.ObjectVal(o.RemoteState.Settings))))
	}
	return w.Real(strings.Join(texts, "\n"))
}

func (c *comparison) compareEnvironments() {
	dir := filepath.Dir(c.file)
	before, after := c.t.Project.Environment(dir), c.t.Project.Environment(c.rename.forward(dir))
	if before.Name != after.Name {
		c.note("it leaves the environment %s for %s", before.Name, after.Name)
	}
	if before.Protected && !after.Protected {
		c.note("it is no longer protected")
	}
}
