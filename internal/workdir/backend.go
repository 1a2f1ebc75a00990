package workdir

import (
	"bytes"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/terrace-iac/terrace/internal/module"
)

const localBackend = "\nterraform {\n  backend \"local\" {} # terrace keeps this state in the stack's own folder\n}\n"

// addLocalBackend appends to a file that is there, since a new one would show in fileset().
func (c content) addLocalBackend(dir string, m *module.Module) error {
	i := slices.IndexFunc(m.Files, func(name string) bool { return !strings.HasSuffix(name, ".json") })
	if i < 0 {
		c[path.Join(dir, "terrace_backend.tf")] = item{data: []byte(localBackend)}
		return nil
	}
	name := path.Join(dir, m.Files[i])
	data, err := c[name].bytes()
	c[name] = item{data: append(slices.Clip(data), localBackend...), info: c[name].info}
	return err
}

// YieldBackend takes back the block that Compare added, if a hook has brought another. It returns the
// module as the hooks have left it, without that block, or nil if it cannot be read.
func (c *Copy) YieldBackend(parser *module.Parser) (*module.Module, error) {
	entries, _ := os.ReadDir(c.Dir())
	files, added := map[string][]byte{}, ""
	for _, entry := range entries {
		if !module.IsFile(entry.Name(), c.Tofu) {
			continue
		}
		data, _ := os.ReadFile(filepath.Join(c.Dir(), entry.Name())) // the engine reports one that is unreadable
		if before, after, found := bytes.Cut(data, []byte(localBackend)); found {
			data, added = slices.Concat(before, after), entry.Name()
		}
		files[entry.Name()] = data
	}
	m, err := parser.LoadFiles(c.ModuleSource(), files, c.Tofu)
	switch {
	case err != nil:
		return nil, nil //nolint:nilerr // a later hook may mend it
	case m.Backend == nil || added == "":
		return m, nil
	}
	return m, c.replace(path.Join(c.moduleDir(), added), item{data: files[added]})
}
