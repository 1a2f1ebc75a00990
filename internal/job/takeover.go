package job

import (
	"bytes"
	"crypto/sha1" //nolint:gosec // Terragrunt names its cache folders with it
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/diag"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/stack"
	"github.com/terrace-iac/terrace/internal/state"
	"github.com/terrace-iac/terrace/internal/workdir"
)

// Adopt copies local states that Terragrunt left in its cache to their safe places, once per run.
func (r *Runner) Adopt(s *stack.Located) error {
	if !s.State.Local() || s.Plain != nil {
		return nil
	}
	_, err := r.adopted.Get(s.Dir, func() (bool, error) {
		var errs []error
		for safe, found := range cachedStates(s) {
			errs = append(errs, r.adoptState(s, safe, found))
		}
		return true, errors.Join(errs...)
	})
	return err
}

// cachedStates maps the safe place of each workspace's state to the files in Terragrunt's cache.
func cachedStates(s *stack.Located) map[string][]string {
	found := map[string][]string{}
	note := func(safe, cached string) {
		if cached != safe && fsys.Exists(cached) && !slices.Contains(found[safe], cached) {
			found[safe] = append(found[safe], cached)
		}
	}
	for _, dir := range terragruntDirs(s) {
		if safe, written, ok := s.State.LocalPath("path"); ok {
			note(safe, fsys.Abs(dir, written))
		}
		if safe, written, ok := s.State.LocalPath("workspace_dir"); ok {
			for _, folder := range fsys.Subfolders(fsys.Abs(dir, written)) {
				note(filepath.Join(safe, filepath.Base(folder), "terraform.tfstate"), filepath.Join(folder, "terraform.tfstate"))
			}
		}
	}
	return found
}

// terragruntDirs returns the folders in which Terragrunt has run the engine for a stack.
func terragruntDirs(s *stack.Located) []string {
	tops := fsys.Subfolders(filepath.Join(s.Dir, workdir.CacheDir))
	if s.Spec.DownloadDir != "" {
		sum := sha1.Sum([]byte(filepath.ToSlash(s.Dir))) //nolint:gosec // as above
		tops = append(tops, filepath.Join(s.Spec.DownloadDir, base64.RawURLEncoding.EncodeToString(sum[:])))
	}
	var dirs []string
	for _, top := range tops {
		if name := filepath.Base(top); name != "terrace" && name != "terrace-sources" {
			for _, dir := range fsys.Subfolders(top) {
				dirs = append(dirs, filepath.Join(dir, s.Spec.Subdir))
			}
		}
	}
	return dirs
}

type stateFile struct {
	path  string
	data  []byte
	state *state.State // nil if only the engine can read it
}

func readStateFile(path string) (stateFile, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, os.ErrNotExist) {
		err = nil
	}
	parsed, _ := state.Parse(data)
	return stateFile{path: path, data: bytes.TrimSpace(data), state: parsed}, err
}

// outdates reports whether f is other, or a later version of it.
func (f stateFile) outdates(other stateFile) bool {
	if f.state == nil || other.state == nil {
		return bytes.Equal(f.data, other.data)
	}
	return f.state.Lineage == other.state.Lineage && f.state.Serial >= other.state.Serial
}

func (f stateFile) String() string {
	if f.state == nil {
		return diag.Path(f.path)
	}
	return fmt.Sprintf("%s (serial %d, %d resources)", diag.Path(f.path), f.state.Serial, f.state.ManagedCount())
}

func (r *Runner) adoptState(s *stack.Located, safe string, cached []string) error {
	chosen, err := readStateFile(safe)
	if err != nil {
		return err
	}
	for _, path := range cached {
		other, err := readStateFile(path)
		switch {
		case err != nil:
			return err
		case len(other.data) == 0:
		case len(chosen.data) == 0:
			chosen = other
		case chosen.path == safe && (chosen.outdates(other) || (other.state == nil && isOlder(path, safe))):
		case chosen.path != safe && chosen.outdates(other) && other.outdates(chosen):
		default:
			return fmt.Errorf("this stack has two local states, and terrace cannot tell which is right:\n  %s\n  %s\n"+
				"Put the right one at %s, and move those in the cache away", chosen, other, diag.Path(safe))
		}
	}
	if chosen.path == safe {
		return nil
	}
	r.hideStates(s)
	if err := fsys.Replace(safe, append(chosen.data, '\n'), 0o600); err != nil {
		return err
	}
	r.Say(s.Dir, api.Notice, fmt.Sprintf("Copied the state from Terragrunt's cache, %s, to %s. The copy is the one in use from now on.",
		diag.Path(chosen.path), diag.Path(safe)))
	return nil
}

func isOlder(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && !first.ModTime().After(second.ModTime())
}
