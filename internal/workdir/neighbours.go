package workdir

import (
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/module"
)

// A stack with no source is written to run in its own folder, with paths such as ../modules/vpc.
// Its working copy therefore gets the surroundings that those paths name: copies of the modules
// that it calls, so that path.module is what it would be in place, and links to everything else.
//
// To link all that is around the stack would need no reading of its strings. But then every working
// copy would lead to every other, and a fileset() over the tree, which follows links, would not end.

func (s *Spec) addNeighbours(c content, parser *module.Parser, m *module.Module) error {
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
	folders := map[string]bool{".": true}
	for _, name := range append(slices.Collect(maps.Keys(c)), dir+"/") {
		for folder := path.Dir(name); !folders[folder]; folder = path.Dir(folder) {
			folders[folder] = true
		}
	}
	for _, p := range s.outwardPaths() {
		from := filepath.Join(s.StackDir, p)
		if _, err := os.Stat(from); err != nil {
			// A path written for Terragrunt's cache starts three folders deeper.
			if deeper := filepath.Join(s.StackDir, "_/_/_", p); fsys.Exists(deeper) {
				from = deeper
			}
		}
		c.link(folders, path.Join(dir, p), from)
	}
	return nil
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
