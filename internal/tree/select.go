package tree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/diag"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/project"
	"github.com/terrace-iac/terrace/internal/suggest"
	"github.com/terrace-iac/terrace/internal/workdir"
)

// Select returns the chosen stacks and blueprints, sorted. They need not be loaded yet.
func (t *Tree) Select(ctx context.Context, s api.Selection) ([]*Entry, error) {
	all, err := t.candidates(ctx, s)
	if err != nil {
		return nil, err
	}
	filters, err := t.filters(s)
	if err != nil {
		return nil, err
	}
	chosen, err := t.applyFilters(ctx, filters, all, s)
	if err != nil {
		return nil, err
	}
	if chosen, err = t.inEnvironments(s.Environments, chosen, all); err != nil {
		return nil, err
	}
	// The graph can lead to a leftover that no search has seen.
	chosen = lists.Filter(chosen, func(e *Entry) bool { return !e.leftover && (!e.External || !isMarked(e.Dir)) })
	t.findParents(ctx, chosen, all)
	if s.Changed != "" {
		if chosen, err = t.changedSince(ctx, s.Changed, chosen); err != nil {
			return nil, err
		}
	}
	if s.Shards > 0 || s.Shard > 0 {
		return t.shard(ctx, chosen, s.Shard, s.Shards)
	}
	return chosen, nil
}

var includesParent = regexp.MustCompile(`find_in_parent_folders\(\s*("terragrunt\.hcl"\s*)?\)|\.\./terragrunt\.hcl"`)

// findParents tells the chosen files that only serve stacks which are not chosen, as a root
// terragrunt.hcl does under --env shared. For each it loads one stack that seems to include it.
func (t *Tree) findParents(ctx context.Context, chosen, all []*Entry) {
	byDir, isChosen := map[string]*Entry{}, setOf(chosen)
	for _, e := range Stacks(chosen) {
		byDir[e.Dir] = e
	}
	for _, e := range Stacks(all) {
		for dir := filepath.Dir(e.Dir); !isChosen[e] && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			if above := byDir[dir]; above == nil || above.Parent {
				continue
			}
			if workdir.HasModule(dir) {
				delete(byDir, dir)
			} else if text, _ := diag.Read(e.File); includesParent.Match(text) {
				t.Load(ctx, []*Entry{e})
				delete(byDir, dir)
			}
		}
	}
}

func (t *Tree) candidates(ctx context.Context, s api.Selection) ([]*Entry, error) {
	if len(s.Stacks) > 0 {
		named := lists.Map(s.Stacks, func(dir string) *Entry { return t.Entry(t.FileIn(fsys.Abs(t.Locator.Dir, dir))) })
		return t.WithUpstreams(ctx, named), nil
	}
	if s.DownstreamIn == "" {
		return t.Find()
	}
	own, err := t.Own(s.Environments)
	if err != nil {
		return nil, err
	}
	all, err := t.FindUnder(fsys.Abs(t.Locator.Dir, s.DownstreamIn))
	reached := t.downstreams(ctx, all, []*Entry{own}, -1)
	reached[own] = true
	return reached.sorted(), err
}

// Own returns the stack in the tree's folder itself. If that has one for each of several environments,
// environments must name one.
func (t *Tree) Own(environments []string) (*Entry, error) {
	r := t.Locator
	file := r.Loader.FileIn(r.Dir)
	if r.StackFile != "" {
		file = fsys.Abs(r.Dir, r.StackFile)
	}
	if r.Loader.IsFile(file) {
		return t.Entry(file), t.refuseLeftover(filepath.Dir(file))
	}
	if own, err := t.ownRoot(environments); own != nil || err != nil {
		return own, err
	}
	advice := "Change to a stack's folder, or pass --working-dir."
	if found, _ := t.Find(); len(found) > 0 && len(r.Args) > 0 {
		advice = fmt.Sprintf("To run the stacks below this folder, use `terrace run-all %s`.", r.Args.Command())
	} else if workdir.HasModule(r.Dir) && r.StackFile == "" {
		advice += fmt.Sprintf(" If this is a plain root module, name it with roots in %s.", project.File)
	}
	return nil, fmt.Errorf("there is no %s here. %s", diag.Path(file), advice)
}

func (t *Tree) filters(s api.Selection) ([]filter, error) {
	var filters []filter
	add := func(lenient bool, texts ...string) error {
		for _, text := range texts {
			f, err := parseFilter(text)
			if err != nil {
				return err
			}
			f.lenient, f.boundary = lenient, s.Boundary
			filters = append(filters, f)
		}
		return nil
	}
	excluded, err := t.readList(s.ExcludesFile, ".terragrunt-excludes")
	if err != nil {
		return nil, err
	}
	for _, dir := range s.IncludeDirs {
		filters = append(filters, filter{text: dir, terms: []term{{key: "path", value: dir}}, lenient: len(s.IncludeDirs) > 1})
	}
	for _, dir := range slices.Concat(s.ExcludeDirs, excluded) {
		filters = append(filters, filter{text: dir, terms: []term{{negated: true, key: "path", value: dir}}, lenient: true})
	}
	var listed []string
	if !s.NoFiltersFile {
		listed, err = t.readList(s.FiltersFile, ".terragrunt-filters")
	}
	err = errors.Join(err, add(false, s.Filters...), add(true, listed...))
	return filters, err
}

// readList returns the lines of a file, less blanks and comments. Only a file that is named must exist.
func (t *Tree) readList(named, fallback string) ([]string, error) {
	data, err := diag.Read(fsys.Abs(t.Locator.Dir, cmp.Or(named, fallback)))
	if errors.Is(err, fs.ErrNotExist) && named == "" {
		return nil, nil
	}
	var lines []string
	for line := range strings.Lines(string(data)) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			lines = append(lines, line)
		}
	}
	return lines, err
}

// applyFilters takes the union of the filters that choose, and then applies those that start with !.
func (t *Tree) applyFilters(ctx context.Context, filters []filter, all []*Entry, s api.Selection) ([]*Entry, error) {
	within, err := t.boundary(s.Boundary)
	if err != nil {
		return nil, err
	}
	chosen, union := all, set{}
	for _, f := range filters {
		if f.terms[0].negated {
			continue
		}
		matched, err := t.evaluate(ctx, f, all, all)
		if err != nil {
			return nil, err
		}
		for _, e := range matched {
			union[e] = true
		}
		chosen = union.sorted()
	}
	if s.External {
		own := setOf(chosen)
		chosen = lists.Filter(t.WithUpstreams(ctx, chosen), func(e *Entry) bool {
			return own[e] || (e.External && (within == "" || fsys.Inside(within, e.Dir)))
		})
	}
	for _, f := range filters {
		if !f.terms[0].negated {
			continue
		}
		if chosen, err = t.evaluate(ctx, f, chosen, setOf(slices.Concat(all, chosen)).sorted()); err != nil {
			return nil, err
		}
	}
	return chosen, nil
}

// Environments names the environments that have any of these stacks.
func (t *Tree) Environments(entries []*Entry) []string {
	var names []string
	for _, e := range Stacks(entries) {
		names = append(names, t.Project.Environment(e.Dir).Name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (t *Tree) inEnvironments(names []string, chosen, all []*Entry) ([]*Entry, error) {
	if len(names) == 0 {
		return chosen, nil
	}
	present := t.Environments(slices.Concat(all, chosen))
	for _, name := range names {
		if !t.Lenient && !slices.Contains(present, name) && (name != project.Shared || len(names) == 1) {
			return nil, fmt.Errorf("no stack here is in an environment %q.%s The environments are: %s", name, suggest.Hint(name, present), strings.Join(present, ", "))
		}
	}
	return lists.Filter(chosen, func(e *Entry) bool { return slices.Contains(names, t.Project.Environment(e.Dir).Name) }), nil
}

// Excluded returns the loaded stacks that exclude blocks keep out of a command, with the reason.
func Excluded(entries []*Entry, command string) map[*Entry]string {
	reasons := map[*Entry]string{}
	for _, e := range entries {
		if e.Header == nil || !e.Header.Exclude.Covers(command) {
			continue
		}
		reasons[e] = "its exclude block"
		for _, upstream := range e.upstreams {
			named := slices.ContainsFunc(e.Header.Dependencies, func(d config.Dependency) bool { return d.File == upstream.File })
			if named && e.Header.Exclude.Dependencies && reasons[upstream] == "" {
				reasons[upstream] = "the exclude block of " + e.Name
			}
		}
	}
	return reasons
}
