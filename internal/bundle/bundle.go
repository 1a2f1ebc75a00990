// Package bundle stores the plans of many stacks for a later apply, with what binds each to the
// code, inputs, engine and state from which it was made.
//
//	manifest.json            an Entry for each stack, with the digests of its files
//	STACK/tfplan.tfplan      the engine's plan, if it can be applied
//	STACK/review.json        the changes and planned outputs, and the diff as it was shown
//	STACK/files.tar          the files that the plan made in its working copy, if any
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
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/plan"
	"github.com/terrace-iac/terrace/internal/review"
)

const (
	formatVersion = 1
	planFile      = "tfplan.tfplan"
	reviewFile    = "review.json"
	madeFile      = "files.tar"
	progressFile  = "progress.json"
)

// verifiedFiles are those of a stack whose digests the manifest has.
var verifiedFiles = []string{planFile, reviewFile, madeFile}

// Bundle is an open bundle. It is safe for concurrent use.
type Bundle struct {
	dir    string
	cipher *cipher

	mu       sync.Mutex
	manifest manifest
	put      map[string]*Entry // since it was opened
	dropped  []string
}

// Entry is one stack's part of a bundle.
type Entry struct {
	// Path names the stack from the root of the tree.
	Path string `json:"path"`
	// Folder holds its files, from the top of the bundle.
	Folder string `json:"folder"`
	ID     string `json:"id"`

	Status      api.Status `json:"status"`
	Reason      string     `json:"reason,omitempty"`
	Environment string     `json:"environment,omitempty"`
	Upstreams   []string   `json:"upstreams,omitempty"`

	// Removed is set for a stack that is destroyed for being gone. It is the commit that has its code.
	Removed string `json:"removed,omitempty"`
	// Args is the command line that was planned.
	Args   engine.Args   `json:"args"`
	Moment config.Moment `json:"moment"`
	review.Binding

	Files map[string]string `json:"files,omitempty"`
}

type storedReview struct {
	Version  int             `json:"format_version"`
	Plan     json.RawMessage `json:"plan,omitempty"`
	Text     string          `json:"text"`
	Changes  []api.Change    `json:"changes,omitempty"`
	Origins  []api.Origin    `json:"origins,omitempty"`
	Cost     *api.Cost       `json:"cost,omitempty"`
	LockFile string          `json:"lock_file,omitempty"`
	// MadeElsewhere and MadeTooMuch are as in workdir.Made.
	MadeElsewhere map[string]string `json:"made_elsewhere,omitempty"`
	MadeTooMuch   bool              `json:"made_too_much,omitempty"`
}

// DamagedError is a bundle that cannot be trusted.
type DamagedError struct{ File, Problem string }

func (e *DamagedError) Error() string { return fmt.Sprintf("%s %s", e.File, e.Problem) }

// Unusable turns the error of a bundle that cannot be trusted into a stop.
func Unusable(err error) error {
	if _, damaged := errors.AsType[*DamagedError](err); damaged {
		return api.Stopf("the bundle cannot be used: %v", err)
	}
	return err
}

// Entry returns the entry for a stack's path from the root, or nil.
func (b *Bundle) Entry(path string) *Entry {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.manifest.Stacks[path]
}

// Put adds a stack, or replaces it. e says which, and takes the rest from r; its Folder is a wish.
// The entry is kept once Save is called.
func (b *Bundle) Put(e *Entry, r review.Stack) error {
	e.Status, e.Reason, e.Args, e.Moment, e.Binding = r.Status, r.Reason, r.Args, r.Moment, r.Binding
	stored := storedReview{Version: formatVersion, Text: r.Text, Changes: r.Changes, Origins: r.Origins, Cost: r.Cost, LockFile: string(r.LockFile)}
	stored.MadeElsewhere, stored.MadeTooMuch = r.Made.Elsewhere, r.Made.Incomplete
	var err error
	if r.Plan != nil {
		if stored.Plan, err = r.Plan.Marshal(); err != nil {
			return err
		}
	}
	files := map[string][]byte{planFile: r.File, progressFile: nil}
	if files[reviewFile], err = json.Marshal(stored); err != nil {
		return err
	}
	if files[madeFile], err = pack(r.Made.Files); err != nil {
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
func (b *Bundle) Review(e *Entry) (r review.Stack, err error) {
	r = review.Stack{Status: e.Status, Reason: e.Reason, Args: e.Args, Moment: e.Moment, Binding: e.Binding}
	if r.Progress, err = b.Progress(e); err != nil {
		return r, err
	}
	data, err := b.verified(e, reviewFile)
	if err != nil {
		return r, err
	}
	var stored storedReview
	if err := json.Unmarshal(data, &stored); err != nil || stored.Version != formatVersion {
		return r, &DamagedError{b.path(e, reviewFile), "is not in a format that this terrace reads"}
	}
	r.Text, r.Changes, r.LockFile = stored.Text, stored.Changes, []byte(stored.LockFile)
	r.Origins, r.Cost = stored.Origins, stored.Cost
	if stored.Plan != nil {
		if r.Plan, err = plan.Unmarshal(stored.Plan); err != nil {
			return r, &DamagedError{b.path(e, reviewFile), "is damaged: " + err.Error()}
		}
	}
	r.Made.Elsewhere, r.Made.Incomplete = stored.MadeElsewhere, stored.MadeTooMuch
	if r.Made.Files, err = b.madeFiles(e); err != nil {
		return r, err
	}
	if _, applicable := e.Files[planFile]; applicable {
		r.File, err = b.verified(e, planFile)
	}
	return r, err
}

func (b *Bundle) verified(e *Entry, name string) ([]byte, error) {
	data, err := os.ReadFile(b.path(e, name))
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

func (b *Bundle) write(e *Entry, name string, data []byte, with *cipher) error {
	sealed, err := with.seal(data)
	if err != nil {
		return err
	}
	return fsys.Replace(b.path(e, name), sealed, 0o600)
}

func (b *Bundle) remove(e *Entry, name string) error {
	return fsys.Remove(b.path(e, name))
}

func (b *Bundle) removeAll(e *Entry) error {
	err := b.remove(e, progressFile)
	for _, name := range verifiedFiles {
		err = errors.Join(err, b.remove(e, name))
	}
	return err
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
