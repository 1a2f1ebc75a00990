package state

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/terrace-iac/terrace/internal/fsys"
)

// danglingLinks ends the walk along symlinks that form a loop.
const danglingLinks = 8

// localPath returns the state file of a workspace, or "" if that depends on where the engine runs.
func localPath(s *settings, workspace string) string {
	path, workspaces := s.text("path"), s.text("workspace_dir")
	if !isDefault(workspace) {
		path = filepath.Join(workspaces, workspace, "terraform.tfstate")
	}
	if !filepath.IsAbs(path) {
		return ""
	}
	return path
}

// realPath resolves the symlinks in an absolute path whose end need not exist yet. It follows no
// more than links of those that lead nowhere.
func realPath(path string, links int) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	// Split, unlike Dir, keeps a ".." that follows a symlink.
	parent, name := filepath.Split(path)
	if above := parent[:len(parent)-1]; filepath.IsAbs(above) {
		parent = realPath(above, links)
	}
	target, err := os.Readlink(filepath.Join(parent, name))
	if err != nil || links == 0 {
		return filepath.Join(parent, name)
	}
	if !filepath.IsAbs(target) {
		target = filepath.Join(parent, target)
	}
	return realPath(target, links-1)
}

// localStore is a local backend whose paths are absolute.
type localStore struct{ Backend }

func (l localStore) Workspaces(context.Context) ([]string, error) {
	names := []string{Default}
	for _, dir := range fsys.Subfolders(newSettings(l.Settings).text("workspace_dir")) {
		names = append(names, filepath.Base(dir))
	}
	return names, nil
}

func (l localStore) Read(_ context.Context, workspace string) (*State, error) {
	s := newSettings(l.Settings)
	path := localPath(s, workspace)
	if unknown := s.unasked(); len(unknown) > 0 {
		return nil, fmt.Errorf("%w: it has the setting %q", ErrNeedsEngine, unknown[0])
	}
	if path == "" || *s.err != nil {
		return nil, fmt.Errorf("%w: its path is not absolute", ErrNeedsEngine)
	}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return &State{}, nil
	}
	var state *State
	if err == nil {
		state, err = parseAt(path, data)
	}
	// The engine rewrites the file in place, so under its lock an empty or torn one proves nothing.
	if !state.Exists() && locked(path) {
		return nil, fmt.Errorf("%w: %s is being written", ErrNeedsEngine, path)
	}
	return state, err
}

func locked(path string) bool {
	dir, name := filepath.Split(path)
	return fsys.Exists(dir + "." + name + ".lock.info")
}
