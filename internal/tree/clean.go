package tree

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/diag"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/state"
)

// Clean removes what was generated beside the blueprints. It stops if a local state would go too.
func (t *Tree) Clean() ([]string, error) {
	blueprints, err := t.Blueprints()
	var dirs []string
	for _, e := range blueprints {
		if dir := filepath.Join(e.Dir, config.GeneratedDir); fsys.Exists(dir) {
			dirs, err = append(dirs, dir), errors.Join(err, checkNoState(dir))
		}
	}
	for _, dir := range dirs {
		if err == nil {
			err = os.RemoveAll(dir)
		}
	}
	return dirs, err
}

func checkNoState(dir string) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == ".terraform" && entry.IsDir():
			return filepath.SkipDir
		case !strings.HasSuffix(path, ".tfstate"):
			return nil
		}
		data, err := os.ReadFile(path)
		if found, unreadable := state.Parse(data); err == nil && (unreadable != nil || found.ManagedCount() > 0) {
			return api.Stopf("%s holds resources, and would be deleted. Destroy them first, or move the file away", diag.Path(path))
		}
		return err
	})
}
