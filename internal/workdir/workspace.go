package workdir

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/process"
)

// The engine keeps the backend and the selected workspace in its data folder. Two things could part
// a stack from them: a TF_DATA_DIR that other stacks use too, and an edit that moves the engine to
// another folder of the working copy.

const (
	dataVariable = "TF_DATA_DIR"
	dataFolder   = ".terraform"
	// selectionFile is the engine's. seenFile is a copy of a shared one, as the stack last took it over.
	selectionFile = "environment"
	seenFile      = "environment.shared"
)

// DataDir returns the engine's data folder. Within a TF_DATA_DIR that could be another stack's too,
// each has a folder of its own.
func (s *Spec) DataDir(env process.Env) string {
	if shared := s.sharedDataDir(env); shared != "" {
		return filepath.Join(shared, s.ownName())
	}
	return fsys.Abs(s.Dir(), cmp.Or(env[dataVariable], dataFolder))
}

// WithDataDir returns env for a program that runs in the working copy.
func (s *Spec) WithDataDir(env process.Env) process.Env {
	if s.sharedDataDir(env) == "" {
		return env
	}
	return env.With(process.Env{dataVariable: s.DataDir(env)})
}

func (s *Spec) sharedDataDir(env process.Env) string {
	named := env[dataVariable]
	if named == "" || filepath.IsLocal(named) {
		return ""
	}
	dir := fsys.Abs(s.Dir(), named)
	if IsOwnName(filepath.Base(dir)) { // this terrace runs in a hook of another
		return filepath.Dir(dir)
	}
	return dir
}

// Workspace returns the workspace in which the engine would run now, or "" for the default one.
func (s *Spec) Workspace(env process.Env) string {
	if name := cmp.Or(env["TF_WORKSPACE"], s.selection(env)); name != "default" {
		return name
	}
	return ""
}

func (s *Spec) selection(env process.Env) string {
	shared := s.sharedDataDir(env)
	if shared == "" && s.SharesFolder() {
		return readName(s.BareDataDir(env), selectionFile)
	}
	if shared == "" {
		return readName(fsys.Abs(s.LastDir(), cmp.Or(env[dataVariable], dataFolder)), selectionFile)
	}
	if name := readName(shared, selectionFile); name != readName(s.DataDir(env), seenFile) {
		return name // the bare engine has chosen since
	}
	return readName(s.DataDir(env), selectionFile)
}

func readName(dir, file string) string {
	text, _ := os.ReadFile(filepath.Join(dir, file)) // no file is no choice
	return strings.TrimSpace(string(text))
}

func writeName(dir, file, name string) error {
	if readName(dir, file) == name {
		return nil
	}
	return fsys.Replace(filepath.Join(dir, file), []byte(cmp.Or(name, "default")), 0o644)
}

// LastDir returns the folder in which the engine last ran.
func (s *Spec) LastDir() string {
	if last := recall[string](s, dirRecord); last != "" {
		return filepath.Join(s.root(), filepath.FromSlash(last))
	}
	last := s.Dir()
	if fsys.IsDir(filepath.Join(last, dataFolder)) {
		return last
	}
	_ = filepath.WalkDir(s.root(), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == dataFolder {
			last = filepath.Dir(path)
			return filepath.SkipAll
		}
		return nil
	})
	return last
}

// Select selects a workspace, in a working copy that no run holds.
func (s *Spec) Select(workspace string, env process.Env) error {
	return errors.Join(writeName(s.DataDir(env), selectionFile, workspace), save(s, dirRecord, s.moduleDir()))
}

// KeepWorkspace selects, where the engine runs now, the workspace that was last selected in from: this
// working copy, or the one that it stands in for.
func (c *Copy) KeepWorkspace(env process.Env, from *Spec, fromEnv process.Env) error {
	err := writeName(c.DataDir(env), selectionFile, from.selection(fromEnv))
	if shared := c.sharedDataDir(env); shared != "" && readName(shared, selectionFile) != "" {
		err = errors.Join(err, writeName(c.DataDir(env), seenFile, readName(shared, selectionFile)))
	} else if shared != "" {
		err = errors.Join(err, fsys.Remove(filepath.Join(c.DataDir(env), seenFile)))
	}
	if err != nil || recall[string](c.Spec, dirRecord) == c.moduleDir() {
		return err
	}
	return save(c.Spec, dirRecord, c.moduleDir())
}

// BackendDigest stands for the backend that the engine's data folder is set up for, or is "".
func (s *Spec) BackendDigest(env process.Env) string {
	data, err := os.ReadFile(filepath.Join(s.DataDir(env), "terraform.tfstate"))
	if err != nil {
		return ""
	}
	return digest(data)
}

// BackendSettings returns the JSON of the settings that init has recorded, which a saved plan keeps too.
func (s *Spec) BackendSettings(env process.Env) string {
	var record struct {
		Backend struct{ Config json.RawMessage }
	}
	data, _ := os.ReadFile(filepath.Join(s.DataDir(env), "terraform.tfstate"))
	_ = json.Unmarshal(data, &record) // with no record there are none
	return string(record.Backend.Config)
}
