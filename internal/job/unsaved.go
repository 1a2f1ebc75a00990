package job

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/diag"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/state"
)

// An engine that cannot save its state writes errored.tfstate, and failing that prints the state.
// terrace keeps it in the stack's folder as errored-*.tfstate. While such a file is there, the backend
// lacks objects that exist, so a plan or an apply would make them a second time.

const (
	erroredFile   = "errored.tfstate"
	erroredPrefix = "errored-"
)

// An unsavedError is a failure that left its state in a file. No rule retries or ignores it.
type unsavedError struct {
	file string
	// lost is set if the file could take nothing, and the state was printed instead.
	lost bool
}

func (e *unsavedError) Error() string {
	where := "It is in " + diag.Path(e.file) + "."
	if e.lost {
		where = "No file could take it either: copy the JSON that was printed into " + diag.Path(e.file) + "."
	}
	return "the engine could not save the state\n" + where + " " + pushAdvice(e.file)
}

func isUnsaved(err error) bool {
	_, ok := errors.AsType[*unsavedError](err)
	return ok
}

func pushAdvice(file string) string {
	return "Before any other apply, run in the stack's folder: terrace state push " + filepath.Base(file)
}

// rescueState moves a state that the engine could not save out of the cache, and returns nil if there
// is none. dir is where the engine ran, and printed is what it printed.
func (j *Job) rescueState(dir, printed string) error {
	errored, dump := filepath.Join(dir, erroredFile), engine.DumpedState(printed)
	data, err := os.ReadFile(errored)
	if err != nil && dump == nil {
		return nil
	}
	j.r.hideUnsaved(j.Dir)
	unsaved := &unsavedError{file: filepath.Join(j.Dir, erroredPrefix+strings.ToLower(rand.Text()[:8])+".tfstate")}
	if dump != nil { // the engine's own file is cut short, if it is there
		data = dump
	} else if os.Chmod(errored, 0o600) == nil && os.Rename(errored, unsaved.file) == nil {
		return unsaved
	}
	if fsys.Replace(unsaved.file, data, 0o600) == nil {
		_ = fsys.Remove(errored) // if it stays, the next run keeps a second copy
		return unsaved
	}
	if dump == nil {
		return &unsavedError{file: errored}
	}
	_ = fsys.Remove(errored) // as above
	j.keepElsewhere(unsaved, data)
	return unsaved
}

// keepElsewhere saves a state for which the stack's disk has no room. A link or an empty file takes
// none, and still stops the next run.
func (j *Job) keepElsewhere(unsaved *unsavedError, data []byte) {
	cache, _ := os.UserCacheDir()
	for _, dir := range []string{filepath.Join(cache, "terrace"), os.TempDir()} {
		spare := filepath.Join(dir, filepath.Base(unsaved.file))
		if !filepath.IsAbs(dir) || fsys.Replace(spare, data, 0o600) != nil {
			continue
		}
		j.say(api.Warning, "There is no room for the state in the stack's folder. Its copy is "+spare+".")
		if os.Symlink(spare, unsaved.file) == nil {
			return
		}
		break
	}
	_ = os.WriteFile(unsaved.file, nil, 0o600) // the message names the file in any case
	unsaved.lost = true
	j.say(api.Data, string(data)+"\n") // unmasked, or it would be of no use
}

// unsavedFiles lists the states in a stack's folder that were rescued, and not pushed since.
func unsavedFiles(dir string) (files []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if name := entry.Name(); strings.HasPrefix(name, erroredPrefix) && strings.HasSuffix(name, ".tfstate") {
			files = append(files, filepath.Join(dir, name))
		}
	}
	return files
}

// HasUnsaved reports whether a state has been rescued into a stack's folder.
func HasUnsaved(dir string) bool { return len(unsavedFiles(dir)) > 0 }

// RequireSaved stops a stack whose newest state is not in its backend.
func (r *Runner) RequireSaved(ctx context.Context, h *config.Header) error {
	return requireSaved(unsavedFiles(h.Dir), func() (*state.State, error) { return r.State(ctx, h) })
}

// requireSaved puts aside the files that the bare engine has pushed, and stops for any other.
func requireSaved(files []string, current func() (*state.State, error)) error {
	for _, file := range files {
		rescued, _ := readStateFile(file)
		if !rescued.state.Empty() {
			if saved, err := current(); err == nil && saved.Digest() == rescued.state.Digest() && markPushed(file) == nil {
				continue
			}
		}
		return api.Stopf("its newest state is not in its backend, but in %s\n%s\nIf it is of no use, remove the file.",
			diag.Path(file), pushAdvice(file))
	}
	return nil
}

// markPushed keeps a rescued state as a backup, which stops nothing.
func markPushed(file string) error {
	if err := os.Rename(file, file+".backup"); err != nil {
		return fmt.Errorf("the state is pushed, but its file must be removed: %w", err)
	}
	return nil
}

// notePush marks the rescued state that a successful `state push` has named.
func (j *Job) notePush(args engine.Args) error {
	pushed, _ := os.Stat(fsys.Abs(j.copy.Dir(), args.Value("")))
	for _, file := range unsavedFiles(j.Dir) {
		if info, err := os.Stat(file); err == nil && pushed != nil && os.SameFile(info, pushed) {
			return markPushed(file)
		}
	}
	return nil
}
