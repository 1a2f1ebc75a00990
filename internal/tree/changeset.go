package tree

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/git"
	"github.com/terrace-iac/terrace/internal/workdir"
)

// maxLinks ends a loop of links.
const maxLinks = 40

// A changeSet holds changed files by their physical paths. Its questions may be asked in parallel,
// and each is answered with a changed file, or "".
type changeSet struct {
	repo   *git.Repo
	top    string
	files  []string // sorted
	routes sync.Map // a path to its route
}

func (t *Tree) changes(ctx context.Context, ref string, workTree bool) (*changeSet, error) {
	repo, err := git.Open(t.Locator.Dir, t.Locator.Environment())
	if err != nil {
		return nil, err
	}
	base, err := repo.MergeBase(ctx, ref)
	if err != nil {
		return nil, err
	}
	files, err := repo.Changed(ctx, base, workTree)
	if err == nil && workTree {
		files, err = t.withoutGenerated(ctx, repo, files)
	}
	c := &changeSet{repo: repo, top: fsys.Physical(repo.Dir)}
	for _, file := range files {
		name := fsys.Rel(repo.Dir, file)
		if !slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool { return isMachinery(part) || workdir.IsState(part) }) {
			c.files = append(c.files, filepath.Join(c.top, name))
		}
	}
	slices.Sort(c.files)
	return c, err
}

// withoutGenerated leaves out the generated files that are neither committed nor ignored. They change
// only with what they are generated from.
func (t *Tree) withoutGenerated(ctx context.Context, repo *git.Repo, files []string) ([]string, error) {
	origins := t.origins(ctx)
	if len(origins) == 0 {
		return files, nil
	}
	untracked, err := repo.Untracked(ctx)
	generated := map[string]bool{}
	for _, file := range untracked {
		for dir := file; dir != filepath.Dir(dir) && !generated[file]; dir = filepath.Dir(dir) {
			generated[file] = origins[dir].blueprint != ""
		}
	}
	return slices.DeleteFunc(files, func(file string) bool { return generated[file] }), err
}

// first words the first change that any of the reaches has.
func (c *changeSet) first(reaches ...reach) string {
	for _, r := range reaches {
		for _, path := range r.paths {
			if file := r.changed(path); file != "" {
				return r.role + fsys.Rel(c.top, file) + " changed"
			}
		}
	}
	return ""
}

// A route is where a path leads, and the first changed thing on the way: a link, a submodule or the
// file itself.
type route struct{ target, changed string }

func (c *changeSet) route(path string, links int) route {
	if known, ok := c.routes.Load(path); ok {
		return known.(route)
	}
	if path == filepath.Dir(path) || links == maxLinks {
		return route{target: path}
	}
	r := c.route(filepath.Dir(path), links)
	r.target = filepath.Join(r.target, filepath.Base(path))
	if _, found := slices.BinarySearch(c.files, r.target); found && r.changed == "" {
		r.changed = r.target
	}
	if target, ok := leadsTo(r.target); ok {
		onward := c.route(target, links+1)
		if r.target = onward.target; r.changed == "" {
			r.changed = onward.changed
		}
	}
	c.routes.Store(path, r)
	return r
}

// leadsTo follows a link, and takes the snapshot of a catalog for one.
func leadsTo(path string) (string, bool) {
	if text, err := os.Readlink(path); err == nil {
		return fsys.Abs(filepath.Dir(path), text), true
	}
	return catalogOf(path)
}

// at looks at one file.
func (c *changeSet) at(path string) string { return c.route(path, 0).changed }

// below returns the changed files in a folder, at any depth.
func (c *changeSet) below(dir string) []string {
	start, _ := slices.BinarySearch(c.files, dir+string(filepath.Separator))
	end, _ := slices.BinarySearch(c.files, dir+string(filepath.Separator+1))
	return c.files[start:end]
}

// under looks at a file, or at all in a folder that belongs to no other stack.
func (c *changeSet) under(path string) string {
	r := c.route(path, 0)
	if r.changed != "" {
		return r.changed
	}
	for _, file := range c.below(r.target) {
		nested := false
		for at := filepath.Dir(file); at != r.target && !nested; at = filepath.Dir(at) {
			nested = fsys.Exists(filepath.Join(at, config.StackFile)) || fsys.Exists(filepath.Join(at, config.StackFile+".json"))
		}
		if !nested {
			return file
		}
	}
	return ""
}

// matching looks at the files of a pattern, which may have come or gone.
func (c *changeSet) matching(pattern string) string {
	base, rest := doublestar.SplitPattern(pattern)
	r := c.route(filepath.FromSlash(base), 0)
	if r.changed != "" {
		return r.changed
	}
	for _, file := range c.below(r.target) {
		if doublestar.MatchUnvalidated(rest, fsys.Rel(r.target, file)) {
			return file
		}
	}
	return ""
}
