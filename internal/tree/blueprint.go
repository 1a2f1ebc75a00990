package tree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"

	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/diag"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/source"
	"github.com/terrace-iac/terrace/internal/stack"
	"github.com/terrace-iac/terrace/internal/value"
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

// Generate writes the stacks that the blueprints describe, and marks the leftovers. If there are any of
// either, t is out of date, since it remembers files as they were. So it returns the tree to use from
// now on, even with an error.
func (t *Tree) Generate(ctx context.Context, validate bool) (*Tree, error) {
	before, err := t.search(t.Locator.Dir)
	if err != nil {
		return t, err
	}
	blueprints, err := t.Blueprints()
	g := &generation{Tree: t, validate: validate, done: map[string]bool{}, described: map[string]bool{}, errs: []error{err}}
	for _, e := range blueprints {
		if !g.isLeftover(e.Dir) { // a blueprint can be generated among those written by hand
			g.errs = append(g.errs, g.generate(ctx, e.File, 0))
		}
	}
	if err = errors.Join(g.errs...); err == nil { // else not all that is described is known
		err = g.markLeftovers(before)
	}
	if len(blueprints) > 0 || slices.ContainsFunc(before, func(e *Entry) bool { return g.isLeftover(e.Dir) }) {
		t = New(stack.NewLocator(t.Project, t.Locator.Scope, t.Locator.Tools))
		t.Lenient = g.Lenient
	}
	return t, err
}

type generation struct {
	*Tree
	validate  bool
	done      map[string]bool // blueprints
	described map[string]bool // their components' folders
	errs      []error
}

// generate ends at the first error, so a blueprint that generates itself twice does not fan out.
func (g *generation) generate(ctx context.Context, file string, depth int) error {
	if g.done[file] {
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
		g.described[c.Dir] = true
		switch err := g.writeComponent(ctx, filepath.Dir(file), c, g.validate); {
		case errors.Is(err, stack.ErrNotFetched):
			g.errs = append(g.errs, diag.At(c.Range, NotDownloaded, "`terrace stack generate` downloads it."))
			continue
		case err != nil:
			return diag.At(c.Range, fmt.Sprintf("Cannot generate %q", c.Name), err.Error())
		}
		if nested := filepath.Join(c.Dir, config.BlueprintFile); fsys.Exists(nested) {
			if err := g.generate(ctx, nested, depth+1); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *Tree) writeComponent(ctx context.Context, dir string, c config.Component, validate bool) error {
	raw, err := source.Rewrite(c.Source, "", false, t.Locator.SourceMap)
	if err != nil {
		return err
	}
	origin, err := source.Parse(raw, dir)
	if err != nil {
		return err
	}
	root, err := t.Locator.Obtain(ctx, origin)
	if err != nil {
		return err
	}
	from, expected := filepath.Join(root, origin.Subdir), config.StackFile
	if c.Blueprint {
		expected = config.BlueprintFile
	}
	if validate && c.Validate && !fsys.Exists(filepath.Join(from, expected)) && !fsys.Exists(filepath.Join(from, expected+".json")) {
		return fmt.Errorf("%s has no %s; if that is intended, set no_validation = true", origin, expected)
	}
	names, err := listTemplate(from, c.Dir)
	if err := errors.Join(err, fsys.Remove(filepath.Join(c.Dir, leftoverMark))); err != nil {
		return err
	}
	if c.Values == nil {
		return mirror(from, c.Dir, names)
	}
	names = slices.DeleteFunc(names, func(name string) bool { return name == config.ValuesFile })
	if err := mirror(from, c.Dir, names, config.ValuesFile); err != nil {
		return err
	}
	return writeValues(c)
}

func writeValues(c config.Component) error {
	file, mode := hclwrite.NewEmptyFile(), fs.FileMode(0o644)
	for _, name := range slices.Sorted(maps.Keys(c.Values)) {
		if !hclsyntax.ValidIdentifier(name) {
			return fmt.Errorf("%q cannot be the name of a value", name)
		}
		tokens := value.Literal(value.Plain(c.Values[name]))
		if c.Values[name].ContainsMarked() {
			tokens, mode = hclwrite.TokensForFunctionCall("sensitive", tokens), 0o600
		}
		file.Body().SetAttributeRaw(name, tokens)
	}
	header := "# Generated from " + config.BlueprintFile + ". Edit that file instead.\n"
	return writeIfChanged(filepath.Join(c.Dir, config.ValuesFile), append([]byte(header), file.Bytes()...), mode)
}
