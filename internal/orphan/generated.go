package orphan

import (
	"context"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/git"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/stack"
	"github.com/terrace-iac/terrace/internal/tree"
	"github.com/terrace-iac/terrace/internal/tree/shadow"
	"github.com/terrace-iac/terrace/internal/value"
)

// git has no file of a generated stack. So the blueprints of an old commit are run again, in its shadow.

// blueprintVersions bounds the old blueprints that a search evaluates. Each may have a catalog to download.
const blueprintVersions = 10

// shadowDisk takes the paths of a shadow, and writes through none of its links.
type shadowDisk struct{ past *shadow.Shadow }

func (d shadowDisk) Write(path string, data []byte, mode fs.FileMode) error {
	return d.past.Write(d.past.Real(path), data, mode)
}

func (d shadowDisk) Remove(path string) error { return d.past.Remove(d.past.Real(path)) }

// generator returns a shadow's tree. It downloads templates if a run of like would.
func generator(past *shadow.Shadow, like *stack.Locator, effects config.Effects) *tree.Tree {
	l := past.Locator(like, effects)
	l.Download = like.Download || !like.Offline()
	return tree.New(l)
}

func generate(ctx context.Context, past *shadow.Shadow, like *stack.Locator, effects config.Effects) error {
	_, err := generator(past, like, effects).Generate(ctx, tree.Generation{NoValidate: true, Disk: shadowDisk{past}})
	return err
}

// unitsAt returns the real folders of the unit blocks at a commit, as far as they can be told.
func unitsAt(ctx context.Context, like *stack.Locator, repo *git.Repo, commit string, effects config.Effects) ([]string, error) {
	past, err := shadow.At(ctx, repo, commit, shadow.Part{})
	if err != nil {
		return nil, err
	}
	defer past.Close()
	units, err := generator(past, like, effects).Units(ctx, shadowDisk{past})
	return lists.Map(units, past.Real), err
}

// removedUnits returns the stacks under dir that a blueprint used to generate, each as it last was.
func (f *finder) removedUnits(ctx context.Context, dir string) (suspects []*suspect) {
	h := f.history
	inputs, pending := f.blueprintsToday(ctx)
	isGone := func(folder string) bool {
		return !f.hasStack(folder) && !slices.ContainsFunc(pending, func(dir string) bool { return fsys.Inside(dir, folder) }) &&
			!f.t.Ungenerated(ctx, filepath.Join(folder, config.StackFile))
	}
	files := h.scan(ctx, f.memory, h.changes, append([]string{"--diff-filter=DM", "--", "*" + config.BlueprintFile}, inputs...)...)
	changes := lists.Filter(h.changes, func(c *change) bool { return len(files[c]) > 0 })
	changes = changes[:min(len(changes), blueprintVersions)]
	question := value.Digest(setting(f.l), f.l.Dir)[:8]
	seen := map[string]bool{}
	for _, c := range changes {
		key := question + c.before[:idLength]
		names, known := f.memory.Scans[key]
		if !known {
			units, err := unitsAt(ctx, f.l, h.Repo, c.before, config.NoEffects)
			if names = lists.Map(units, func(unit string) string { return fsys.Rel(h.Dir, unit) }); err == nil {
				f.memory.Scans[key], f.memory.changed = names, true
			}
		}
		for _, name := range names {
			folder := filepath.Join(h.Dir, name)
			if !seen[folder] && fsys.Inside(dir, folder) && isGone(folder) {
				suspects = append(suspects, &suspect{file: filepath.Join(folder, config.StackFile), change: c, generated: true})
			}
			seen[folder] = true
		}
	}
	return suspects
}

// blueprintsToday returns the pathspecs of the files that the blueprints read, such as a list for for_each, and the
// folders that they describe and have yet to generate.
func (f *finder) blueprintsToday(ctx context.Context) (inputs, pending []string) {
	blueprints, _ := f.t.Blueprints() // the run reports a search that fails, and a broken blueprint
	scope := f.l.Scope
	scope.Effects, scope.Emit = config.NoEffects, nil
	loader := stack.NewLocator(f.l.Project, scope, f.l.Tools).Loader
	for _, e := range blueprints {
		components, _ := loader.Blueprint(ctx, e.File)
		var read []string
		for _, c := range components {
			if read = c.Reads.Files; !fsys.Exists(c.Dir) { // each has the reads of those before it
				pending = append(pending, c.Dir)
			}
		}
		for _, file := range lists.Filter(read, func(file string) bool { return fsys.Inside(f.history.Dir, file) }) {
			inputs = append(inputs, ":(literal)"+fsys.Rel(f.history.Dir, file))
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(inputs))), pending
}
