package tree

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/source"
	"github.com/terrace-iac/terrace/internal/value"
)

// A snapshot is a copy of a catalog, the part of a component's source before //. The sources that a
// template marks with update_source_with_cas are made to lead there. So a generated stack has the module
// that it was generated with, and neither its source nor its working copy moves when the catalog changes.
const (
	snapshotsDir = "terrace-sources"
	// originSuffix ends the name of a file beside a snapshot, with the way from there to a local catalog.
	originSuffix = ".origin"
)

func isSnapshot(dir string) bool {
	parent := filepath.Dir(dir)
	return filepath.Base(parent) == snapshotsDir && filepath.Base(filepath.Dir(parent)) == config.GeneratedDir
}

// catalogOf returns the local folder that dir is a snapshot of.
func catalogOf(dir string) (string, bool) {
	if !isSnapshot(dir) {
		return "", false
	}
	way, err := os.ReadFile(dir + originSuffix)
	return fsys.Abs(dir, string(way)), err == nil
}

// Original returns a path, or if it lies in the snapshot of a local catalog, what it is a copy of.
func Original(path string) string {
	for dir := path; strings.Contains(dir, snapshotsDir); dir = filepath.Dir(dir) {
		if catalog, ok := catalogOf(dir); ok {
			return filepath.Join(catalog, fsys.Rel(dir, path))
		}
	}
	return path
}

// A template is the folder that a component is copied from.
type template struct {
	origin source.Source
	// root is where the origin's Root lies on this machine.
	root string
}

func (t template) dir() string { return filepath.Join(t.root, t.origin.Subdir) }

// rebased returns those files of a template in which a source counts from the catalog, as they are to be generated.
func (g *generation) rebased(from template, names []string, c config.Component, top string) (files []config.File, err error) {
	for _, name := range names {
		base := filepath.Base(name)
		if base != config.BlueprintFile && base != config.StackFile && base != config.StackFile+".json" {
			continue
		}
		text, err := config.RebaseSources(filepath.Join(from.dir(), name), func(written string) (string, error) {
			return g.rebase(written, from, name, c.Dir, top)
		})
		if err != nil {
			return nil, err
		}
		if text != nil {
			files = append(files, config.File{Name: name, Text: text})
		}
	}
	return files, nil
}

// rebase rewrites a source in the template's file of this name, for the copy in the folder to.
func (g *generation) rebase(written string, from template, name, to, top string) (string, error) {
	target, err := source.Parse(written, filepath.Dir(filepath.Join(from.dir(), name)))
	if err != nil || !target.Local || filepath.IsAbs(written) || fsys.Inside(from.dir(), target.Root) {
		return written, err
	}
	within, ok := fsys.Below(from.root, target.Root)
	if !ok {
		return "", fmt.Errorf("It leads out of %s. Put a // into the blueprint's source, after the folder that holds the whole catalog.", //nolint:revive,staticcheck // the detail of a diagnostic
			source.Source{Root: from.origin.Root, Local: from.origin.Local})
	}
	snapshot, err := g.snapshot(from, top)
	if err != nil {
		return "", err
	}
	root, subdir := filepath.Join(snapshot, within), target.Subdir
	if filepath.Base(name) == config.BlueprintFile { // what that generates may reach all of the catalog too
		root, subdir = snapshot, filepath.ToSlash(filepath.Join(within, subdir))
	}
	way := fsys.Rel(filepath.Dir(filepath.Join(to, name)), root)
	if !strings.HasPrefix(way, "../") {
		way = "./" + way
	}
	if subdir == "" {
		return way, nil
	}
	return way + "//" + subdir, nil
}

// snapshot brings the copy of a catalog up to date, once, among what the blueprint in top generates.
func (g *generation) snapshot(of template, top string) (string, error) {
	if of.origin.Local && isSnapshot(of.root) {
		return of.root, nil
	}
	name := source.Source{Root: of.origin.Root}.String() // without credentials, which change from job to job
	if of.origin.Local {
		name = fsys.Rel(top, of.root)
	}
	dir := filepath.Join(top, config.GeneratedDir, snapshotsDir, value.Digest(name)[:12])
	if _, met := g.snapshots[dir]; met {
		return dir, nil
	}
	names, err := listTemplate(of.root, dir)
	if g.snapshots[dir] = names; err == nil && of.origin.Local {
		err = g.writeIfChanged(dir+originSuffix, []byte(fsys.Rel(dir, of.root)), 0o644)
	}
	if err != nil {
		return "", err
	}
	lost := lists.Filter(generatedIn(dir), func(name string) bool { return !fsys.IsDir(filepath.Dir(filepath.Join(of.root, name))) })
	return dir, g.mirror(of.root, dir, names, nil, lost...)
}

// pruneSnapshots removes the folders that the catalogs have lost. They stay while a leftover may need one to be destroyed.
func (g *generation) pruneSnapshots() (err error) {
	for dir, names := range g.snapshots {
		err = errors.Join(err, g.removeStale(dir, names))
	}
	return err
}
