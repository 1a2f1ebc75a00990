package tree

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/fsys"
)

// A leftover is a generated stack or blueprint that no block describes any more. It gets a mark, for
// which searches pass over it, as a new checkout would lack it. Nothing in it is deleted: it may hold
// a state, and its stack file is the way to destroy what it made.
const (
	leftoverMark = ".terrace-leftover"
	markText     = "No block of a " + config.BlueprintFile + " describes this folder any more.\n"
	// terragruntList is Terragrunt's generatedList.
	terragruntList = ".terragrunt-stack-manifest"
)

func isMarked(dir string) bool { return fsys.Exists(filepath.Join(dir, leftoverMark)) }

// IsGenerated reports whether a blueprint has written this very folder.
func IsGenerated(dir string) bool {
	return fsys.Exists(filepath.Join(dir, generatedList)) || fsys.Exists(filepath.Join(dir, terragruntList))
}

// IsLeftover reports whether a stack lies in a folder that no block describes any more.
func (t *Tree) IsLeftover(file string) bool { return isMarked(filepath.Dir(file)) }

// markLeftovers gives the mark to exactly those of the entries that are left over.
func (g *generation) markLeftovers(entries []*Entry) error {
	var errs []error
	var names []string
	for _, e := range entries {
		switch mark := filepath.Join(e.Dir, leftoverMark); {
		case g.isLeftover(e.Dir):
			errs, names = append(errs, g.writeIfChanged(mark, []byte(markText), 0o644)), append(names, e.Name)
		case e.leftover && g.isDescribed(e.Dir):
			errs = append(errs, g.disk.Remove(mark))
		}
	}
	if len(names) > 0 {
		g.Locator.Say("", api.Warning, fmt.Sprintf("Left out, since no unit or stack block describes them any more: %s\n"+
			"Destroy what each has made from its own folder, or move its state. Then delete the folder.", strings.Join(names, ", ")))
	}
	return errors.Join(errs...)
}

func (g *generation) isDescribed(dir string) bool {
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if g.described[dir] {
			return true
		}
	}
	return false
}

// isLeftover judges by the nearest generated folder at or above dir, and only where the blueprints
// that could describe that have been read.
func (g *generation) isLeftover(dir string) bool {
	for ; len(dir) > len(g.Locator.Dir); dir = filepath.Dir(dir) {
		switch {
		case g.described[dir]:
			return false
		case filepath.Base(dir) == config.GeneratedDir:
			return true
		case g.owns(dir) && IsGenerated(dir):
			return true
		}
	}
	return false
}

// owns reports whether there is a blueprint above dir, and none that has not been read.
func (g *generation) owns(dir string) bool {
	read := false
	for len(g.done) > 0 && dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
		file := filepath.Join(dir, config.BlueprintFile)
		read = read || g.done[file]
		if read && len(dir) < len(g.Locator.Dir) && g.Locator.Loader.IsFile(file) {
			return false
		}
	}
	return read
}

// refuseLeftover stops a plan or an apply in a leftover's own folder. A destroy may go on.
func (t *Tree) refuseLeftover(dir string) error {
	args := t.Locator.Args.WithEnvironment(t.Locator.Environment())
	if len(args) == 0 || !slices.Contains([]string{"plan", "apply"}, args.Command()) || args.Destroys() || !isMarked(dir) {
		return nil
	}
	return errors.New("no unit block describes this stack any more, so it can only be destroyed. Put the block back, and generate again")
}
