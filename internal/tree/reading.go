package tree

import (
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/source"
)

// Reading returns the files that a stack counts as reading: those that its stack file reads, and the code
// in and below the folder of a local source.
func (t *Tree) Reading(c *config.Config) []string {
	origin, err := source.Parse(c.Source, c.Dir)
	if err != nil || !origin.Local { // the run reports a source that does not parse
		return c.Reads.Files
	}
	dir := Original(filepath.Join(origin.Root, origin.Subdir))
	code, _ := t.codeIn.Get(dir, func() (files []string, _ error) {
		_ = filepath.WalkDir(dir+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
				return nil //nolint:nilerr // the run reports that too
			case entry.IsDir() && isMachinery(entry.Name()):
				return filepath.SkipDir
			case !entry.IsDir() && (config.IsPlain(path) || filepath.Ext(path) == ".hcl"):
				files = append(files, path)
			}
			return nil
		})
		return files, nil
	})
	return lists.Distinct(slices.Concat(c.Reads.Files, code))
}
