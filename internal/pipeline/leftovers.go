package pipeline

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/terrace-iac/terrace/internal/bundle"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/project"
	"github.com/terrace-iac/terrace/internal/value"
	"github.com/terrace-iac/terrace/internal/workdir"
)

// A job's checkout is thrown away, with its logs and any state that the engine could not save.

const (
	rescuedFolder = "rescued"
	sealedSuffix  = ".age"
)

// Keep copies the logs of the tree at root into a folder, and its unsaved states too, encrypted with key.
// It returns the names of those states.
func Keep(root, into, key string) (states []string, err error) {
	if data := filepath.Join(root, project.DataDir); into == data || fsys.Inside(filepath.Join(data, "logs"), into) {
		return nil, fmt.Errorf("the logs cannot be copied into %s, where they lie: name another folder", fsys.Rel(root, into))
	}
	err = filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() && (entry.Name() == ".git" || entry.Name() == ".terraform" || entry.Name() == project.DataDir) {
			return fs.SkipDir //nolint:nilerr // one folder that cannot be read must not cost the other states
		}
		if unsaved, _ := filepath.Match("errored*.tfstate", entry.Name()); unsaved && !entry.IsDir() {
			states = append(states, name)
		}
		return nil
	})
	for i, file := range states {
		states[i] = fsys.Rel(root, file)
		// One that a killed terrace has left in a working copy belongs into the stack's folder.
		if stack, _, inCopy := strings.Cut(states[i], workdir.CacheDir+"/"); inCopy || filepath.Base(file) == "errored.tfstate" {
			states[i] = strings.TrimSuffix(stack, "errored.tfstate") + "errored-" + value.Digest(states[i])[:8] + ".tfstate"
		}
		err = errors.Join(err, convert(file, filepath.Join(into, rescuedFolder, states[i]+sealedSuffix), key, bundle.Seal))
	}
	if logs := filepath.Join(root, project.DataDir, "logs"); fsys.IsDir(logs) {
		err = errors.Join(err, os.RemoveAll(filepath.Join(into, "logs")), os.CopyFS(filepath.Join(into, "logs"), os.DirFS(logs)))
	}
	return states, err
}

// Restore puts the states that Keep has written into their stacks' folders, and returns their names.
func Restore(root, from, key string) (states []string, err error) {
	from = filepath.Join(from, rescuedFolder)
	if !fsys.IsDir(from) {
		return nil, fmt.Errorf("there is no folder %s: name the downloaded artifact of the job that failed", from)
	}
	err = filepath.WalkDir(from, func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		name, sealed := strings.CutSuffix(fsys.Rel(from, file), sealedSuffix)
		if unsaved, _ := filepath.Match("errored-*.tfstate"+sealedSuffix, entry.Name()); !sealed || !unsaved {
			return nil
		}
		states = append(states, name)
		return convert(file, filepath.Join(root, name), key, bundle.Unseal)
	})
	return states, err
}

func convert(from, to, key string, change func(string, []byte) ([]byte, error)) error {
	data, err := os.ReadFile(from)
	if err == nil {
		data, err = change(key, data)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", from, err)
	}
	return fsys.Replace(to, data, 0o600)
}
