package workdir

import (
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/terrace-iac/terrace/internal/fsys"
)

// A working copy remembers its files, its last init and hooks, where the engine ran, and what its runs
// have written. It works without any of that.
const (
	recordVersion   = 1
	filesRecord     = "files.json"
	initRecord      = "init.json"
	dirRecord       = "dir.json"
	sentRecord      = "sent.json"
	madeRecord      = "made.json"
	hooksMadeRecord = "hooks-made.json"
	hooksRecord     = "hooks.json"
)

// Init describes the last init that succeeded.
type Init struct {
	// Code and Backend are digests of what it installed, and of the backend that it set up, if any.
	Code    string `json:"code"`
	Backend string `json:"backend,omitempty"`
	// Hooks is a digest of the hooks on init and of what they could read, if there are any.
	Hooks string `json:"hooks,omitempty"`
	// BackendFile is the BackendDigest that it left. Another means that someone else has run init.
	BackendFile string `json:"backend_file,omitempty"`
	// Reconfigured is the location that the user chose with init -reconfigure, whatever lay elsewhere.
	Reconfigured string `json:"reconfigured,omitempty"`
	// Location is where it pointed the backend, if that is known.
	Location string `json:"location,omitempty"`
	// BackendArgs are the -backend-config values of an init by hand.
	BackendArgs []string `json:"backend_args,omitempty"`
}

// HooksDue stands in Init.Hooks while the hooks have yet to run on the module as it is.
const HooksDue = "due"

type record[T any] struct {
	Version int `json:"format_version"`
	Content T   `json:"content"`
}

// RecallInit returns the last init, or the zero Init.
func (s *Spec) RecallInit() Init { return recall[Init](s, initRecord) }

// SaveInit records an init.
func (c *Copy) SaveInit(init Init) error { return save(c.Spec, initRecord, init) }

// RecallSourceHooks returns what SaveSourceHooks was last given.
func (c *Copy) RecallSourceHooks() string { return recall[string](c.Spec, hooksRecord) }

// SaveSourceHooks records a digest of the hooks that have run on the source.
func (c *Copy) SaveSourceHooks(digest string) error { return save(c.Spec, hooksRecord, digest) }

func (s *Spec) recallFiles() map[string]stamps {
	if files := recall[map[string]stamps](s, filesRecord); files != nil {
		return files
	}
	return map[string]stamps{}
}

func (c *Copy) saveFiles() error { return save(c.Spec, filesRecord, c.files) }

func recall[T any](s *Spec, name string) (content T) {
	var r record[T]
	data, _ := os.ReadFile(filepath.Join(s.Base(), name))
	if json.Unmarshal(data, &r) != nil || r.Version != recordVersion {
		return content
	}
	return r.Content
}

func save[T any](s *Spec, name string, content T) error {
	data, err := json.Marshal(record[T]{Version: recordVersion, Content: content})
	if err != nil {
		return err
	}
	return fsys.Replace(filepath.Join(s.Base(), name), data, 0o600)
}
