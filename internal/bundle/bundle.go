// Package bundle stores the plans of many stacks for a later apply, with what binds each to the
// code, inputs, engine and state from which it was made.
//
//	manifest.json            an Entry for each stack, with the digests of its files
//	STACK/tfplan.tfplan      the engine's plan, if it can be applied
//	STACK/review.json        the changes and planned outputs, and the diff as it was shown
//	STACK/progress.json      how far an apply has come
//	key.age                  with a passphrase: the key of all the above but the progress
package bundle

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/plan"
)

const (
	formatVersion = 1
	planFile      = "tfplan.tfplan"
	reviewFile    = "review.json"
	progressFile  = "progress.json"
)

// Bundle is an open bundle. It is safe for concurrent use.
type Bundle struct {
	dir    string // "" for one that lives in memory
	cipher *cipher

	mu       sync.Mutex
	manifest manifest
	put      map[string]*Entry // since it was opened
	memory   map[string][]byte
}

// Entry is one stack's part of a bundle.
type Entry struct {
	// Path names the stack from the root of the tree.
	Path string `json:"path"`
	// Folder holds its files, from the top of the bundle.
	Folder string `json:"folder"`
	ID     string `json:"id"`

	Status      string   `json:"status"`
	Reason      string   `json:"reason,omitempty"`
	Environment string   `json:"environment,omitempty"`
	Upstreams   []string `json:"upstreams,omitempty"`

	// Args is the command line that was planned.
	Args   []string      `json:"args"`
	Moment config.Moment `json:"moment"`
	Binding

	Files map[string]string `json:"files,omitempty"`
}

// Review is what a plan showed.
type Review struct {
	// Plan is nil if the stack could not be planned.
	Plan *plan.Plan
	// Text is the engine's diff, and Shown its changes, both with secrets masked.
	Text  string
	Shown []api.Change
	// File is the engine's plan, if it can be applied, and LockFile its providers.
	File, LockFile []byte
}

type storedReview struct {
	Version  int             `json:"format_version"`
	Plan     json.RawMessage `json:"plan,omitempty"`
	Text     string          `json:"text"`
	Shown    []api.Change    `json:"changes,omitempty"`
	LockFile string          `json:"lock_file,omitempty"`
}

// DamagedError is a bundle that cannot be trusted.
type DamagedError struct{ File, Problem string }

func (e *DamagedError) Error() string { return fmt.Sprintf("%s %s", e.File, e.Problem) }

// InMemory returns a bundle for a review and an apply within one run.
func InMemory() *Bundle {
	return &Bundle{manifest: newManifest(), put: map[string]*Entry{}, memory: map[string][]byte{}}
}

// Stored reports whether the bundle is on disk.
func (b *Bundle) Stored() bool { return b.dir != "" }

// Entry returns the entry for a stack's path from the root, or nil.
func (b *Bundle) Entry(path string) *Entry {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.manifest.Stacks[path]
}

// Put adds a stack, or replaces it. The entry is kept once Save is called. e.Folder is a wish.
func (b *Bundle) Put(e *Entry, review Review) error {
	stored := storedReview{Version: formatVersion, Text: review.Text, Shown: review.Shown, LockFile: string(review.LockFile)}
	var err error
	if review.Plan != nil {
		if stored.Plan, err = review.Plan.Marshal(); err != nil {
			return err
		}
	}
	files := map[string][]byte{planFile: review.File, progressFile: nil}
	if files[reviewFile], err = json.Marshal(stored); err != nil {
		return err
	}
	e.ID, e.Files = rand.Text(), map[string]string{}
	b.place(e)
	for name, data := range files {
		if data == nil {
			err = errors.Join(err, b.remove(e, name))
			continue
		}
		e.Files[name], err = digest(data), errors.Join(err, b.write(e, name, data, b.cipher))
	}
	return err
}

// place gives an entry a folder that no other stack has.
func (b *Bundle) place(e *Entry) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if old := b.manifest.Stacks[e.Path]; old != nil {
		e.Folder = old.Folder
	} else if owner, taken := b.manifest.folders[e.Folder]; !filepath.IsLocal(e.Folder) || (taken && owner != e.Path) {
		e.Folder = "_" + digest([]byte(e.Path))[:12] + "/" + filepath.Base(filepath.Join("/", e.Path))
	}
	b.manifest.Stacks[e.Path], b.manifest.folders[e.Folder], b.put[e.Path] = e, e.Path, e
}

// Review reads a stack's files, and checks them against the manifest.
func (b *Bundle) Review(e *Entry) (Review, error) {
	var review Review
	data, err := b.verified(e, reviewFile)
	if err != nil {
		return review, err
	}
	var stored storedReview
	if err := json.Unmarshal(data, &stored); err != nil || stored.Version != formatVersion {
		return review, &DamagedError{b.path(e, reviewFile), "is not in a format that this terrace reads"}
	}
	review.Text, review.Shown, review.LockFile = stored.Text, stored.Shown, []byte(stored.LockFile)
	if stored.Plan != nil {
		if review.Plan, err = plan.Unmarshal(stored.Plan); err != nil {
			return review, &DamagedError{b.path(e, reviewFile), "is damaged: " + err.Error()}
		}
	}
	if _, applicable := e.Files[planFile]; applicable {
		review.File, err = b.verified(e, planFile)
	}
	return review, err
}

func (b *Bundle) verified(e *Entry, name string) ([]byte, error) {
	data, err := b.read(e, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, &DamagedError{b.path(e, name), "is missing"}
	} else if err != nil {
		return nil, err
	}
	if data, err = b.cipher.open(data); err != nil || digest(data) != e.Files[name] {
		return nil, &DamagedError{b.path(e, name), "is damaged, or is not the file that was saved"}
	}
	return data, nil
}

func (b *Bundle) path(e *Entry, name string) string {
	return filepath.Join(b.dir, filepath.FromSlash(e.Folder), name)
}

func (b *Bundle) read(e *Entry, name string) ([]byte, error) {
	if b.Stored() {
		return os.ReadFile(b.path(e, name))
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if data, ok := b.memory[b.path(e, name)]; ok {
		return data, nil
	}
	return nil, fs.ErrNotExist
}

func (b *Bundle) write(e *Entry, name string, data []byte, with *cipher) error {
	if !b.Stored() {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.memory[b.path(e, name)] = data
		return nil
	}
	sealed, err := with.seal(data)
	if err != nil {
		return err
	}
	return fsys.Replace(b.path(e, name), sealed, 0o600)
}

func (b *Bundle) remove(e *Entry, name string) error {
	if !b.Stored() {
		return nil // nothing is put twice into one of these
	}
	if err := os.Remove(b.path(e, name)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
