package tree

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/diag"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/project"
	"github.com/terrace-iac/terrace/internal/stack"
)

// In a project with no stack file, each root module is a stack. The setting roots, if there is one, names
// them instead, and only that does so beside stack files.

// MayHavePlainRoots reports whether a folder can be a stack without a stack file.
func (t *Tree) MayHavePlainRoots() bool {
	if len(t.Project.Roots) > 0 || t.Locator.StackFile != "" {
		return len(t.Project.Roots) > 0
	}
	s, err := t.walk(t.Project.Root)
	return err == nil && len(s.files) == 0
}

// RootFile returns the file that stands for the stack in dir, if that may run as a plain root, or "". As
// with the bare engine, one that is run by itself needs no backend and no state.
func (t *Tree) RootFile(dir string) string {
	file := t.Project.RootFile(dir)
	if file == "" || (len(t.Project.Roots) > 0 && !t.Project.NamesRoot(dir)) || !t.MayHavePlainRoots() {
		return ""
	}
	return file
}

// FileIn returns the file of the stack in dir, which need not exist.
func (t *Tree) FileIn(dir string) string {
	if t.Locator.StackFile != "" {
		return filepath.Join(dir, filepath.Base(t.Locator.StackFile))
	}
	file := t.Locator.Loader.FileIn(dir)
	if !t.Locator.Loader.IsFile(file) {
		return cmp.Or(t.RootFile(dir), file)
	}
	return file
}

// plainRoots returns the files that stand for the project's plain roots.
func (t *Tree) plainRoots() ([]string, error) {
	if !t.MayHavePlainRoots() || t.roots != nil {
		return t.roots, nil
	}
	s, err := t.walk(t.Project.Root)
	if err != nil {
		return nil, err
	}
	folders, called := Map(s.modules, t.readFolder), map[string]bool{}
	for _, f := range folders {
		for _, dir := range f.calls {
			called[dir] = true
		}
	}
	t.roots = []string{}
	for _, f := range folders {
		if t.isRoot(f, called[fsys.Physical(f.dir)]) {
			t.roots = append(t.roots, lists.Map(t.Project.RootDirs(f.dir), t.Project.RootFile)...)
		}
	}
	t.roots = slices.DeleteFunc(t.roots, func(file string) bool { return file == "" })
	return t.roots, nil
}

// IsPlainRoot reports whether a search finds a plain root in dir.
func (t *Tree) IsPlainRoot(dir string) bool {
	roots, _ := t.plainRoots() // a search reports that
	file := t.Project.RootFile(dir)
	return file != "" && slices.Contains(roots, file)
}

// A moduleFolder is one with a module's files.
type moduleFolder struct {
	dir string
	// calls has the physical folders of the other modules that it calls.
	calls []string
	// hasState is set if it has a backend, or a local state.
	hasState bool
}

// backendBlock also matches one with a slip in it.
var backendBlock = regexp.MustCompile(`\bbackend\s*"|\b(backend\s+\w+|cloud)\s*\{|(?m:^\s*(backend|cloud)\b[^=\n]*$)|"(backend|cloud)"\s*:`)

func (t *Tree) readFolder(dir string) moduleFolder {
	f := moduleFolder{dir: dir}
	f.hasState = fsys.Exists(filepath.Join(dir, stack.StateFile)) || fsys.IsDir(filepath.Join(dir, stack.StateFile+".d"))
	m, err := t.Locator.Modules.Load(dir, true)
	if err != nil { // a broken root is to be reported, and not left out
		entries, _ := os.ReadDir(dir)
		f.hasState = f.hasState || slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
			if !config.IsPlain(entry.Name()) {
				return false
			}
			text, _ := os.ReadFile(filepath.Join(dir, entry.Name()))
			return backendBlock.Match(bytes.ReplaceAll(text, []byte{0}, nil)) // UTF-16 is one way to be broken
		})
		return f
	}
	f.hasState = f.hasState || m.Backend != nil || m.StateInProvider
	f.calls = slices.DeleteFunc(m.LocalDirs(), func(called string) bool { return called == fsys.Physical(dir) })
	return f
}

// isRoot decides on a folder. A pattern in roots also takes one that has no state yet, unless it lies in a
// folder named modules. A path takes it in any case.
func (t *Tree) isRoot(f moduleFolder, called bool) bool {
	name, patterns := t.Project.Path(f.dir), t.Project.RootPatterns(f.dir)
	switch {
	case len(t.Project.Roots) == 0:
		return !called && (f.hasState || t.Project.HasRootSettings(f.dir))
	case slices.ContainsFunc(patterns, func(pattern string) bool { return path.Clean(pattern) == name }):
		return true
	}
	return len(patterns) > 0 && !called && (f.hasState || !slices.Contains(strings.Split(name, "/"), "modules"))
}

// IdleRoots returns a sentence for each entry of roots, and each root block, that matches no plain root.
func (t *Tree) IdleRoots() (sentences []string) {
	if len(t.Project.Roots)+len(t.Project.RootSettings) == 0 {
		return nil
	}
	files, _ := t.plainRoots() // a search reports that
	for _, pattern := range t.Project.Roots {
		if !slices.ContainsFunc(files, func(file string) bool { return slices.Contains(t.Project.RootPatterns(filepath.Dir(file)), pattern) }) {
			sentences = append(sentences, fmt.Sprintf("In %s, %q in roots matches no root module.", project.File, pattern))
		}
	}
	for _, r := range t.Project.RootSettings {
		if !slices.ContainsFunc(files, func(file string) bool { return t.Project.Matches(r.Pattern, t.Project.FolderOf(filepath.Dir(file))) }) {
			sentences = append(sentences, fmt.Sprintf("In %s, the block root %q matches no root module.", project.File, r.Pattern))
		}
	}
	return sentences
}

// NothingFound is the error for a tree with no stack in or below its folder.
func (t *Tree) NothingFound() error {
	if len(t.Project.Roots) == 0 && t.MayHavePlainRoots() {
		return fmt.Errorf("there is no %s in or below %s, and no root module with a backend block or a local state. "+
			"If there are root modules with neither, name them with roots in a %s", config.StackFile, t.Locator.Dir, project.File)
	}
	if s, err := t.walk(t.Locator.Dir); err == nil && len(s.modules) > 0 {
		return fmt.Errorf("there is no %s in or below %s. To run plain root modules here, name them with roots in %s", config.StackFile, t.Locator.Dir, project.File)
	}
	return fmt.Errorf("there is no %s in or below %s", config.StackFile, t.Locator.Dir)
}

// ownRoot returns the plain root in the tree's folder, or nil. environments picks one of several.
func (t *Tree) ownRoot(environments []string) (*Entry, error) {
	dirs := t.Project.RootDirs(t.Locator.Dir)
	if t.RootFile(dirs[0]) == "" {
		return nil, nil
	}
	if dirs[0] == t.Locator.Dir {
		return t.Entry(t.RootFile(dirs[0])), nil
	}
	names := lists.Map(dirs, func(dir string) string { return t.Project.Environment(dir).Name })
	if len(environments) != 1 || !slices.Contains(names, environments[0]) {
		return nil, fmt.Errorf("this folder has a stack for each of %s: choose one with --env", strings.Join(names, ", "))
	}
	return t.Entry(t.RootFile(dirs[slices.Index(names, environments[0])])), nil
}

// addOrder puts a plain root after the stacks that its root blocks name. Where those are in several
// environments, the ones in another than its own are left out.
func (t *Tree) addOrder(e *Entry) {
	plain := e.Header.Plain
	if plain == nil || len(plain.After) == 0 {
		return
	}
	all, err := t.FindUnder(t.Project.Root)
	e.Err = cmp.Or(e.Err, err)
	own := t.Project.Environment(e.Dir)
	for _, pattern := range plain.After {
		matched := lists.Filter(Stacks(all), func(other *Entry) bool { return t.Project.Matches(pattern, other.Dir) })
		if len(matched) == 0 {
			e.Err = cmp.Or(e.Err, diag.At(plain.Range, "Missing upstream stack", fmt.Sprintf("%q in after matches no stack.", pattern)))
		}
		severalEnvironments := len(t.Environments(matched)) > 1
		for _, other := range matched {
			theirs := t.Project.Environment(other.Dir)
			foreign := severalEnvironments && !own.IsShared() && !theirs.IsShared() && own.Name != theirs.Name
			if other != e && !foreign && !slices.Contains(e.upstreams, other) {
				e.upstreams = append(e.upstreams, other)
			}
		}
	}
}
