package workdir

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/module"
)

// A stack with no source is written to run in its own folder, with paths such as ../modules/vpc. Its
// working copy therefore lies under the names of the folders that are above it in the tree. Those hold
// copies of the modules that it calls, so that path.module is what it would be in place, and links to
// all else that the real ones hold. What a run adds to them goes to the checkout: see Settle.
//
// No link leads to a folder with a stack in it. Every working copy would then lead to every other, and
// a fileset() over the tree, which follows links, would not end. Such a folder is rebuilt, entry by
// entry, but only if a path in the code or the inputs names it, a part of it, or a folder above it: to
// do that for all would give each of n stacks n folders. Beyond the tree, only what is named is linked.
//
// The links that nothing names go when the copy is let go, so that whatever walks the checkout between
// runs does not find its files again in each stack.

func (s *Spec) addCalledModules(c content, parser *module.Parser, m *module.Module) error {
	dir := s.moduleDir()
	for _, called := range parser.LocalModules(m) {
		rel, err := filepath.Rel(s.StackDir, called.Dir)
		to := path.Join(dir, filepath.ToSlash(rel))
		if err != nil || filepath.IsLocal(rel) || !filepath.IsLocal(to) {
			continue
		}
		w := s.walker(func(rel string, it item) {
			if name := path.Join(to, rel); !strings.HasPrefix(name, dir+"/") {
				c[name] = it
			}
		})
		w.enter = func(folder string) bool { return folder != s.StackDir }
		if err := w.walk(called.Dir, "", nil); err != nil {
			return err
		}
	}
	return nil
}

// original returns what an entry of the copy of a stack with no source stands for.
func (s *Spec) original(name string) string {
	return filepath.Join(s.StackDir, fsys.Rel(s.moduleDir(), name))
}

func (s *Spec) addLinks(c content) {
	dir, folders := s.moduleDir(), c.folders()
	for folder := dir; folder != "."; folder = path.Dir(folder) {
		folders[folder] = true
	}
	var named []string
	for _, p := range slices.Concat(s.outwardPaths(), s.InputPaths) {
		// A path written for Terragrunt's cache starts three folders deeper.
		if deeper := filepath.Join(s.StackDir, "_/_/_", p); !fsys.Exists(filepath.Join(s.StackDir, p)) && fsys.Exists(deeper) {
			c.link(folders, path.Join(dir, p), deeper)
		} else if name := path.Join(dir, p); filepath.IsLocal(name) {
			named = append(named, name)
		}
	}
	isNamed := func(name string) bool {
		return slices.ContainsFunc(named, func(other string) bool { return fsys.Inside(other, name) || fsys.Inside(name, other) })
	}
	var fill func(folder string)
	fill = func(folder string) {
		from := s.original(folder)
		entries, _ := os.ReadDir(from)
		for _, entry := range entries {
			name, target := path.Join(folder, entry.Name()), filepath.Join(from, entry.Name())
			_, taken := c[name]
			switch inTree := s.Tree.has(target); {
			case name == dir || taken || entry.Name() == CacheDir || entry.Name() == ".git" || IsOwnName(entry.Name()):
			case folders[name]:
				fill(name)
			case inTree && (!isFolder(target, entry) || !s.Tree.mayHoldStack(target, s.Plain)):
				c[name] = item{link: target, passing: !isNamed(name)}
			case !isNamed(name):
			case inTree && entry.IsDir():
				c[name] = item{folder: true}
				fill(name)
			default:
				c[name] = item{link: target}
			}
		}
	}
	fill(".")
}

func (c *Copy) removePassingLinks() error {
	var names []string
	for name, it := range c.content {
		if it.passing && c.files[name] == c.stamps(name, it) {
			names = append(names, name)
			delete(c.content, name)
		}
	}
	c.around = nil
	return c.renew(c.content, names)
}

// link makes name lead to target. It links the first step of the way that the copy lacks, or if
// name is a folder of the copy, whatever that lacks.
func (c content) link(folders map[string]bool, name, target string) {
	if !filepath.IsLocal(name) {
		return
	}
	if folders[name] {
		entries, _ := os.ReadDir(target)
		for _, entry := range entries {
			if inner := path.Join(name, entry.Name()); !folders[inner] && visible(entry) {
				c.link(folders, inner, filepath.Join(target, entry.Name()))
			}
		}
		return
	}
	for !folders[path.Dir(name)] {
		name, target = path.Dir(name), filepath.Dir(target)
	}
	if _, taken := c[name]; !taken && fsys.Exists(target) {
		c[name] = item{link: target}
	}
}

func visible(entry fs.DirEntry) bool { return !strings.HasPrefix(entry.Name(), ".") }
