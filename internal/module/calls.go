package module

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	"github.com/terrace-iac/terrace/internal/fsys"
)

// LocalModules returns every module that m calls by a local path, directly or not, each once and
// without m itself. One that is missing or broken is left out.
func (p *Parser) LocalModules(m *Module) []*Module {
	all := []*Module{m}
	seen := map[string]bool{realPath(m.Dir): true}
	for i := 0; i < len(all); i++ {
		for _, call := range all[i].Calls {
			dir, local := all[i].localDir(call.Source)
			if !local || seen[realPath(dir)] {
				continue
			}
			seen[realPath(dir)] = true
			if child, err := p.Load(dir, m.tofu); err == nil {
				all = append(all, child)
			}
		}
	}
	return all[1:]
}

// LocalDirs returns the folders, with no link in them, of the modules that m itself calls by a local path.
func (m *Module) LocalDirs() (dirs []string) {
	for _, call := range m.Calls {
		if dir, local := m.localDir(call.Source); local {
			dirs = append(dirs, realPath(dir))
		}
	}
	return dirs
}

// localDir returns the folder of a source, if that is a local path.
func (m *Module) localDir(source string) (string, bool) {
	source = strings.ReplaceAll(source, `\`, "/")
	if !strings.HasPrefix(source, "./") && !strings.HasPrefix(source, "../") {
		return "", false
	}
	// The engine counts ".." from where a link leads. The caller's spelling is kept if it agrees.
	spelled, actual := filepath.Join(m.Dir, source), filepath.Join(realPath(m.Dir), source)
	if fsys.Exists(actual) && realPath(spelled) != realPath(actual) {
		return actual, true
	}
	return spelled, true
}

// localChild returns the module that a block calls by a local path, or nil.
func (m *Module) localChild(call *block) *Module {
	dir, local := m.localDir(m.text(call.attr("source")))
	if !local {
		return nil
	}
	child, _ := m.parser.Load(dir, m.tofu) // the engine reports a broken one
	return child
}

func realPath(path string) string {
	if abs, err := filepath.Abs(path); err == nil {
		path = abs
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

// installed returns the folders of the modules that init has installed, by the names of the calls
// that lead to each, joined with dots. Before init there are none.
func (m *Module) installed() map[string]string { return installedIn(m.Dir, m.DataDir) }

func installedIn(dir, dataDir string) map[string]string {
	root := realPath(dir)
	var manifest struct{ Modules []struct{ Key, Dir string } }
	data, err := os.ReadFile(filepath.Join(fsys.Abs(root, dataDir), "modules", "modules.json"))
	if err != nil || json.Unmarshal(data, &manifest) != nil {
		return nil
	}
	dirs := map[string]string{}
	for _, entry := range manifest.Modules {
		dirs[entry.Key] = fsys.Abs(root, entry.Dir)
	}
	return dirs
}
