package tree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/diag"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/source"
	"github.com/terrace-iac/terrace/internal/stack"
)

// MaxBlueprintDepth bounds blueprints that generate blueprints.
const MaxBlueprintDepth = 20

// Blueprints returns those under the tree's folder that are written by hand.
func (t *Tree) Blueprints() ([]*Entry, error) {
	found, err := t.Find()
	return lists.Filter(found, func(e *Entry) bool {
		return e.Blueprint && !strings.Contains("/"+e.Name+"/", "/"+config.GeneratedDir+"/")
	}), err
}

// NotDownloaded is the summary of the problem that an offline Generate has with a remote source.
const NotDownloaded = "Source not downloaded"

// Generation says what Generate does.
type Generation struct {
	// NoValidate allows a template with no stack file.
	NoValidate bool
	// Filters choose among the blueprints, as far as they say type=stack.
	Filters []string
	// Disk, if set, takes the files in the place of the checkout.
	Disk Disk
}

// Generate writes the stacks that the blueprints describe, and marks the leftovers. If there are any of
// either, t is out of date, since it remembers files as they were. So it returns the tree to use from
// now on, even with an error.
func (t *Tree) Generate(ctx context.Context, how Generation) (*Tree, error) {
	before, err := t.search(t.Locator.Dir)
	if err != nil {
		return t, err
	}
	g, err := t.newGeneration(ctx, how)
	if err != nil {
		return t, err
	}
	if err = g.generateAll(ctx); err == nil && !g.passedOver { // else not all that is described is known
		err = g.markLeftovers(before)
	}
	hasLeftovers := slices.ContainsFunc(before, func(e *Entry) bool { return g.isLeftover(e.Dir) })
	if err == nil && !g.passedOver && !hasLeftovers {
		err = g.pruneSnapshots()
	}
	if len(g.done) > 0 || hasLeftovers {
		t = New(stack.NewLocator(t.Project, t.Locator.Scope, t.Locator.Tools))
	}
	return t, err
}

// Units returns the folders of all unit blocks, even with an error. It writes only the nested blueprints.
func (t *Tree) Units(ctx context.Context, disk Disk) ([]string, error) {
	g, err := t.newGeneration(ctx, Generation{Disk: disk})
	if err != nil {
		return nil, err
	}
	g.listing = true
	err = g.generateAll(ctx)
	return g.units, err
}

func (t *Tree) newGeneration(ctx context.Context, how Generation) (*generation, error) {
	chosen, err := t.blueprintTest(ctx, how.Filters)
	return &generation{
		Tree: t, disk: cmp.Or[Disk](how.Disk, checkout{}), validate: !how.NoValidate, chosen: chosen,
		done: map[string]bool{}, described: map[string]bool{}, snapshots: map[string][]string{},
	}, err
}

func (g *generation) generateAll(ctx context.Context) error {
	blueprints, err := g.Blueprints()
	for _, e := range blueprints {
		if !g.isLeftover(e.Dir) { // a blueprint can be generated among those written by hand
			err = errors.Join(err, g.generate(ctx, e.File, e.Dir, 0))
		}
	}
	return errors.Join(append(g.errs, err)...)
}

type generation struct {
	*Tree
	disk       Disk
	validate   bool
	chosen     func(blueprint string) bool
	passedOver bool
	done       map[string]bool // blueprints
	described  map[string]bool // their components' folders
	// snapshots has the files of their catalogs.
	snapshots map[string][]string
	// listing collects the units, and writes none.
	listing bool
	units   []string
	errs    []error
}

// generate ends at the first error, so a blueprint that generates itself twice does not fan out. top is the
// folder of the blueprint that is written by hand.
func (g *generation) generate(ctx context.Context, file, top string, depth int) error {
	if g.done[file] {
		return nil
	}
	if !g.chosen(file) {
		g.passedOver = true
		return nil
	}
	g.done[file] = true
	components, err := g.Locator.Loader.Blueprint(ctx, file)
	if err != nil {
		return err
	}
	for _, c := range components {
		if depth == MaxBlueprintDepth {
			return diag.At(c.Range, "Blueprints nested too deeply", fmt.Sprintf("The limit is %d. Does one generate itself?", MaxBlueprintDepth))
		}
		if g.described[c.Dir] = true; g.listing && !c.Blueprint {
			g.units = append(g.units, c.Dir)
			continue
		}
		names, err := g.write(ctx, filepath.Dir(file), top, c)
		if _, placed := errors.AsType[*diag.Error](err); placed {
			return err
		} else if errors.Is(err, stack.ErrNotFetched) {
			g.errs = append(g.errs, diag.At(c.Range, NotDownloaded, "`terrace stack generate` downloads it."))
		} else if err != nil {
			return diag.At(c.Range, "Cannot generate "+c.String(), err.Error())
		}
		for _, name := range lists.Filter(names, func(name string) bool { return path.Base(name) == config.BlueprintFile }) {
			if err := g.generate(ctx, filepath.Join(c.Dir, name), top, depth+1); err != nil {
				return err
			}
		}
	}
	return nil
}

// write generates a component of the blueprint in dir, and names the files of its template.
func (g *generation) write(ctx context.Context, dir, top string, c config.Component) ([]string, error) {
	origin, err := g.originOf(c, dir)
	if err != nil {
		return nil, err
	}
	from := template{origin: origin}
	if from.root, err = g.Locator.Obtain(ctx, origin); err != nil {
		return nil, err
	}
	names, err := listTemplate(from.dir(), c.Dir)
	if err != nil {
		return nil, err
	}
	expected := config.StackFile
	if c.Blueprint {
		expected = config.BlueprintFile
	}
	if g.validate && c.Validate && !slices.Contains(names, expected) && !slices.Contains(names, expected+".json") {
		return nil, fmt.Errorf("%s has no %s; if that is intended, set no_validation = true", origin, expected)
	}
	rebased, err := g.rebased(from, names, c, top)
	if err != nil {
		return nil, err
	}
	if err := g.disk.Remove(filepath.Join(c.Dir, leftoverMark)); err != nil {
		return nil, err
	}
	return names, g.mirror(from.dir(), c.Dir, names, append(rebased, c.Files...))
}

func (t *Tree) originOf(c config.Component, dir string) (source.Source, error) {
	raw, err := source.Rewrite(c.Source, "", false, t.Locator.SourceMap)
	if err != nil {
		return source.Source{}, err
	}
	return source.Parse(raw, dir)
}
