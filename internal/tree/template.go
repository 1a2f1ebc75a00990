package tree

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/workdir"
)

// generatedList names the files that were generated into a folder, so that they alone are removed.
const generatedList = ".terrace-generated.json"

type generatedFiles struct {
	Version int      `json:"format_version"`
	Files   []string `json:"files"`
}

// listTemplate names the files that a blueprint copies from a folder into another. It follows links.
func listTemplate(from, to string) ([]string, error) {
	var names []string
	var walk func(prefix string, above []string) error
	walk = func(prefix string, above []string) error {
		dir := fsys.Physical(filepath.Join(from, prefix))
		if prefix != "" && (fsys.Inside(dir, to) || slices.ContainsFunc(above, func(other string) bool { return fsys.Inside(dir, other) })) {
			return nil // a copy of that would hold itself
		}
		entries, err := os.ReadDir(dir)
		for _, entry := range entries {
			name := entry.Name()
			switch info, statErr := os.Stat(filepath.Join(dir, name)); {
			case isMachinery(name) || workdir.IsState(name) || name == config.GeneratedDir || name == generatedList:
			case errors.Is(statErr, fs.ErrNotExist): // a dangling link
			case statErr != nil:
				return statErr
			case info.IsDir():
				err = errors.Join(err, walk(path.Join(prefix, name), append(above, dir)))
			case info.Mode().IsRegular():
				names = append(names, path.Join(prefix, name))
			}
		}
		return err
	}
	to = fsys.Physical(to)
	err := walk("", nil)
	return names, err
}

// A Disk takes what is generated.
type Disk interface {
	// Write makes the folders too.
	Write(path string, data []byte, mode fs.FileMode) error
	// Remove takes away a file or an empty folder, which need not exist.
	Remove(path string) error
}

type checkout struct{}

func (checkout) Write(path string, data []byte, mode fs.FileMode) error {
	return fsys.Replace(path, data, mode)
}

func (checkout) Remove(path string) error { return fsys.Remove(path) }

// mirror copies the named files and writes the others, which win. It removes those that were generated
// before and are not now, but for the spared.
func (g *generation) mirror(from, to string, names []string, others []config.File, spared ...string) error {
	written := lists.Map(others, func(f config.File) string { return f.Name })
	names = lists.Filter(names, func(name string) bool { return !slices.Contains(written, name) })
	if err := g.removeStale(to, slices.Concat(names, written, spared)); err != nil {
		return err
	}
	for _, f := range others {
		mode := fs.FileMode(0o644)
		if f.Secret {
			mode = 0o600
		}
		if err := g.writeIfChanged(filepath.Join(to, f.Name), f.Text, mode); err != nil {
			return err
		}
	}
	for _, name := range names {
		info, statErr := os.Stat(filepath.Join(from, name))
		data, err := os.ReadFile(filepath.Join(from, name))
		if err = errors.Join(statErr, err); err == nil {
			err = g.writeIfChanged(filepath.Join(to, name), data, info.Mode().Perm()|0o200)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (g *generation) writeIfChanged(path string, data []byte, mode fs.FileMode) error {
	info, err := os.Stat(path)
	if old, _ := os.ReadFile(path); err == nil && info.Mode().Perm() == mode && bytes.Equal(old, data) {
		return nil
	}
	return g.disk.Write(path, data, mode)
}

// generatedIn names the files that were last generated into dir.
func generatedIn(dir string) []string {
	var last generatedFiles
	data, _ := os.ReadFile(filepath.Join(dir, generatedList))
	_ = json.Unmarshal(data, &last) // without the list, nothing is known to be stale
	return last.Files
}

func (g *generation) removeStale(dir string, current []string) error {
	kept := map[string]bool{}
	for _, name := range current {
		kept[name] = true
	}
	for _, name := range append(generatedIn(dir), terragruntsAutoincludes(dir)...) {
		if kept[name] || !filepath.IsLocal(name) || slices.ContainsFunc(strings.Split(name, "/"), workdir.IsState) {
			continue
		}
		if err := g.removeWithFolders(dir, name); err != nil {
			return err
		}
	}
	data, _ := json.Marshal(generatedFiles{Version: 1, Files: current})
	return g.writeIfChanged(filepath.Join(dir, generatedList), data, 0o644)
}

// removeWithFolders also removes the folders under dir that are left empty.
func (g *generation) removeWithFolders(dir, name string) error {
	if err := g.disk.Remove(filepath.Join(dir, name)); err != nil {
		return err
	}
	if folder := path.Dir(name); folder != "." && isEmptyFolder(filepath.Join(dir, folder)) {
		return g.removeWithFolders(dir, folder)
	}
	return nil
}

func isEmptyFolder(dir string) bool {
	entries, err := os.ReadDir(dir)
	return err == nil && len(entries) == 0
}

// terragruntsAutoincludes names those that Terragrunt has generated into dir. It leaves them in force when
// their block goes.
func terragruntsAutoincludes(dir string) []string {
	return lists.Filter([]string{config.AutoincludeFile, config.BlueprintAutoincludeFile}, func(name string) bool {
		text, _ := os.ReadFile(filepath.Join(dir, name))
		return bytes.HasPrefix(text, []byte("# Generated by Terragrunt"))
	})
}
