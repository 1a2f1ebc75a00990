package workdir

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/module"
)

// Code is where a stack's behaviour comes from, beyond its stack files. A source may be a whole
// repository, of which only this much matters.
type Code struct {
	// Dirs count with all that they hold, except other stacks: the stack's folder, its module's, and
	// those of the modules that it calls.
	Dirs []string
	// Files are named by the modules' own relative paths.
	Files []string
}

// Code finds the stack's code. m is its module.
func (s *Spec) Code(parser *module.Parser, m *module.Module) Code {
	code := Code{Dirs: []string{s.StackDir, s.ModuleSource()}}
	for _, called := range parser.LocalModules(m) {
		code.Dirs = append(code.Dirs, called.Dir)
	}
	for _, call := range m.Calls { // one that is missing or broken still counts
		if filepath.IsAbs(call.Source) || (len(call.Source) > 0 && call.Source[0] == '.') {
			code.Dirs = append(code.Dirs, fsys.Abs(m.Dir, call.Source))
		}
	}
	for _, p := range s.outwardPaths() {
		switch full := filepath.Join(s.ModuleSource(), p); {
		case IsState(filepath.Base(full)) || filepath.Base(p) == "..":
		case fsys.IsDir(full):
			code.Dirs = append(code.Dirs, full)
		default:
			code.Files = append(code.Files, full)
		}
	}
	slices.Sort(code.Dirs)
	code.Dirs = slices.Compact(code.Dirs)
	return code
}

// List returns the files of the code that exist.
func (s *Spec) List(code Code) ([]string, error) {
	files := lists.Filter(code.Files, fsys.Exists)
	w := s.walker(func(_ string, it item) { files = append(files, it.from) })
	w.enter = func(dir string) bool { return !fsys.Exists(filepath.Join(dir, config.StackFile)) }
	for _, dir := range code.Dirs {
		if !fsys.IsDir(dir) {
			continue
		}
		if err := w.walk(dir, "", nil); err != nil {
			return nil, err
		}
	}
	slices.Sort(files)
	return slices.Compact(files), nil
}

// HasModule reports whether a folder has files that an engine would read as a module.
func HasModule(dir string) bool {
	entries, _ := os.ReadDir(dir)
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return module.IsFile(entry.Name(), true) })
}
