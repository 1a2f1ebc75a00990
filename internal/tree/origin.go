package tree

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/fsys"
)

// An origin is what a generated folder comes from.
type origin struct {
	blueprint string
	reads     config.Reads
	template  string // the folder that is copied, if it is local
}

// blueprintFiles returns the blueprints that are known so far, or lie above a stack that is.
func (t *Tree) blueprintFiles() []string {
	var files []string
	seen := map[string]bool{}
	for _, e := range t.byFile {
		for dir := e.Dir; !seen[dir]; dir = filepath.Dir(dir) {
			seen[dir] = true
			if file := filepath.Join(dir, config.BlueprintFile); fsys.Inside(t.Project.Root, dir) && t.Locator.Loader.IsFile(file) {
				files = append(files, file)
			}
		}
	}
	slices.Sort(files)
	return files
}

// origins maps each folder that those blueprints generate to its origin.
func (t *Tree) origins(ctx context.Context) map[string]origin {
	origins := map[string]origin{}
	for _, file := range t.blueprintFiles() {
		components, _ := t.Locator.Loader.Blueprint(ctx, file) // generating reports its errors
		for _, c := range components {
			o := origin{blueprint: file, reads: c.Reads}
			if from, err := t.originOf(c, filepath.Dir(file)); err == nil && from.Local {
				o.template = Original(filepath.Join(from.Root, from.Subdir))
			}
			origins[c.Dir] = o
		}
	}
	return origins
}

// Templates returns a test for the entries that blueprints copy. Those are written for the places
// to which they are copied, and need not evaluate where they are.
func (t *Tree) Templates(ctx context.Context) func(*Entry) bool {
	origins, templates := t.origins(ctx), map[string]bool{}
	for _, o := range origins {
		templates[o.template] = !fsys.Inside(o.template, o.blueprint) || origins[filepath.Dir(o.blueprint)].blueprint != ""
	}
	return func(e *Entry) bool {
		for dir := e.Dir; dir != filepath.Dir(dir) && origins[dir].blueprint == ""; dir = filepath.Dir(dir) {
			if templates[dir] {
				return true
			}
		}
		return false
	}
}

// Ungenerated reports whether a file would lie in a folder that a blueprint describes, and that has
// not been generated.
func (t *Tree) Ungenerated(ctx context.Context, file string) bool {
	for dir := filepath.Dir(file); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		blueprint := filepath.Join(dir, config.BlueprintFile)
		if !fsys.Exists(blueprint) {
			continue
		}
		components, err := t.Locator.Loader.Blueprint(ctx, blueprint)
		if (err != nil && fsys.Inside(filepath.Join(dir, config.GeneratedDir), file)) ||
			slices.ContainsFunc(components, func(c config.Component) bool { return fsys.Inside(c.Dir, file) && !fsys.Exists(c.Dir) }) {
			return true
		}
	}
	return false
}
