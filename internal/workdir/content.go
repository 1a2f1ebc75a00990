package workdir

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/hashicorp/hcl/v2"

	"github.com/terrace-iac/terrace/internal/diag"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/module"
)

// An item is one entry of a working copy: a copy of a file, given bytes, a link, or a folder that is
// there even if it is empty. A download's link to a file has that file in from.
type item struct {
	from   string
	info   fs.FileInfo
	data   []byte
	link   string
	folder bool
	// passing is set for a link that is there only while the copy is held.
	passing bool
}

// content maps slash-separated paths from the root of a working copy to their items.
type content map[string]item

func (it item) isFile() bool { return it.from != "" || (it.link == "" && !it.folder) }

func (it item) bytes() ([]byte, error) {
	if it.from == "" {
		return it.data, nil
	}
	return os.ReadFile(it.from)
}

// A walker lists the files of a folder that belong in a working copy.
type walker struct {
	include, exclude []string
	skip             string // a folder
	shallow          bool
	// whole also takes hidden files and empty folders, and keeps links as links.
	whole bool
	visit func(rel string, it item)
	// enter, if set, can keep the walk out of a folder.
	enter func(dir string) bool
}

func (s *Spec) walker(visit func(string, item)) *walker {
	return &walker{include: s.Include, exclude: s.Exclude, skip: s.DownloadDir, visit: visit}
}

// walk follows links, unless it keeps them. above holds the folders on the way here, to end a loop of them.
func (w *walker) walk(dir, prefix string, above []fs.FileInfo) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	if w.whole && len(entries) == 0 {
		w.visit(prefix, item{folder: true})
	}
	for _, entry := range entries {
		full, rel := filepath.Join(dir, entry.Name()), path.Join(prefix, entry.Name())
		if !w.wants(rel, entry.Name()) || full == w.skip {
			continue
		}
		info, err := os.Stat(full)
		switch {
		case w.whole && entry.Type() == fs.ModeSymlink:
			var it item
			if err == nil && info.Mode().IsRegular() {
				it = item{from: full, info: info}
			}
			if it.link, err = os.Readlink(full); err != nil {
				return err
			}
			w.visit(rel, it)
		case errors.Is(err, fs.ErrNotExist): // a dangling link, or a file that another stack's run just removed
		case err != nil:
			return err
		case info.Mode().IsRegular():
			w.visit(rel, item{from: full, info: info})
		case !info.IsDir() || w.shallow || (w.enter != nil && !w.enter(full)):
		case !slices.ContainsFunc(above, func(other fs.FileInfo) bool { return os.SameFile(info, other) }):
			if err := w.walk(full, rel, append(above, info)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *walker) wants(rel, name string) bool {
	if name == CacheDir || IsOwnName(name) || IsState(name) || matchesAny(w.exclude, rel) {
		return false
	}
	if !strings.HasPrefix(name, ".") || name == LockFile || name == ".tflint.hcl" || (w.whole && name != dataFolder) {
		return true
	}
	return matchesAny(w.include, rel) || slices.ContainsFunc(w.include, func(pattern string) bool {
		// A hidden folder on the way to an included file.
		return strings.HasPrefix(pattern, rel+"/") || strings.Contains(pattern, "/"+name+"/")
	})
}

// IsState is true of files that must have one copy only.
func IsState(name string) bool {
	return strings.HasSuffix(name, ".tfstate") || name == "terraform.tfstate.d" || (strings.HasPrefix(name, ".") && strings.HasSuffix(name, ".lock.info")) ||
		(strings.HasSuffix(name, ".backup") && strings.Contains(name, ".tfstate."))
}

// matchesAny reports whether a pattern matches rel or a folder above it.
func matchesAny(patterns []string, rel string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		pattern = path.Clean(pattern)
		return doublestar.MatchUnvalidated(pattern, rel) || doublestar.MatchUnvalidated(pattern+"/**", rel)
	})
}

// assemble lists the whole working copy, or if shallow just the files of the module's own folder.
func (s *Spec) assemble(shallow bool) (content, error) {
	c, dir := content{}, s.moduleDir()
	layer := func(from, to string) error {
		w := s.walker(func(rel string, it item) { c[path.Join(to, rel)] = it })
		w.shallow, w.whole = shallow, s.downloaded && from != s.StackDir
		if from == s.Root && dir != "." { // patterns count from the module as well as from the root
			w.include, w.exclude = withPrefix(s.Include, dir), withPrefix(s.Exclude, dir)
			w.include = append(w.include, dir+"/"+LockFile) // leads the walk to a module in a hidden folder
		}
		info, err := os.Stat(from)
		if err != nil {
			return err
		}
		return w.walk(from, "", []fs.FileInfo{info})
	}
	var err error
	switch {
	case s.Root != "" && shallow:
		err = layer(s.ModuleSource(), dir)
	case s.Root != "":
		err = layer(s.Root, ".")
	}
	if err := errors.Join(err, layer(s.StackDir, dir)); err != nil {
		return nil, fmt.Errorf("cannot copy the stack's files: %w", err)
	}
	for _, g := range s.Generate {
		if rel, own := fsys.Below(s.StackDir, g.Path); own && shallow && g.IfExists != "error" {
			g.Path = rel // it is written to the stack's folder, and copied from there
		}
		if err := c.generate(dir, g); err != nil {
			return nil, err
		}
	}
	if s.downloaded && !shallow {
		return c, s.openLinks(c)
	}
	return c, nil
}

// openLinks turns each link of a download below which the stack puts a file into a folder, so that
// the file does not land where the link leads.
func (s *Spec) openLinks(c content) error {
	for folder := range c.folders() {
		if c[folder].link == "" {
			continue
		}
		delete(c, folder)
		from := filepath.Join(s.Root, filepath.FromSlash(folder))
		if !fsys.IsDir(from) {
			continue
		}
		w := s.walker(func(rel string, it item) {
			if _, taken := c[path.Join(folder, rel)]; !taken {
				c[path.Join(folder, rel)] = it
			}
		})
		w.include = []string{"**"}
		if err := w.walk(from, "", nil); err != nil {
			return err
		}
	}
	return nil
}

// folders returns the folders that hold the items, at any distance.
func (c content) folders() map[string]bool {
	folders := map[string]bool{".": true}
	for name := range c {
		for folder := path.Dir(name); !folders[folder]; folder = path.Dir(folder) {
			folders[folder] = true
		}
	}
	return folders
}

func withPrefix(patterns []string, dir string) []string {
	all := slices.Clone(patterns)
	for _, pattern := range patterns {
		all = append(all, path.Join(dir, pattern))
	}
	return all
}

// top reads the files in dir for which keep is true.
func (c content) top(dir string, keep func(name string) bool) (map[string][]byte, error) {
	files := map[string][]byte{}
	for name, it := range c {
		if path.Dir(name) == dir && it.isFile() && keep(path.Base(name)) {
			data, err := it.bytes()
			if err != nil {
				return nil, err
			}
			files[path.Base(name)] = data
		}
	}
	return files, nil
}

// ReadModule reads the module as the engine would see it, and writes nothing. assigned names the
// variables that are set by the var-files which the engine loads by itself.
func (s *Spec) ReadModule(parser *module.Parser) (m *module.Module, assigned []string, err error) {
	c, err := s.assemble(true)
	if err != nil {
		return nil, nil, err
	}
	if m, err = s.load(parser, c); err != nil {
		return nil, nil, err
	}
	varFiles, err := c.top(s.moduleDir(), isAutoVarFile)
	for name, data := range varFiles {
		assigned = append(assigned, assignedIn(name, data)...)
	}
	return m, assigned, err
}

func (s *Spec) load(parser *module.Parser, c content) (*module.Module, error) {
	files, err := c.top(s.moduleDir(), func(name string) bool { return module.IsFile(name, s.Tofu) })
	if err != nil {
		return nil, err
	}
	m, err := parser.LoadFiles(s.ModuleSource(), files, s.Tofu)
	if problems, ok := errors.AsType[hcl.Diagnostics](err); ok {
		problems = slices.Clone(problems)
		for i, shared := range problems { // a file may come from the stack, or be generated
			d := *shared
			problems[i] = &d
			if d.Subject != nil {
				name := filepath.Base(d.Subject.Filename)
				d.Subject = &hcl.Range{Filename: cmp.Or(c[path.Join(s.moduleDir(), name)].from, name+" (generated)"), Start: d.Subject.Start, End: d.Subject.End}
			}
		}
		return nil, diag.From(problems)
	}
	return m, err
}
