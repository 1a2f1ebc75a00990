package cache

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"time"

	"github.com/gofrs/flock"
)

// leftoverPrefix begins the name that an entry has while it is deleted.
const leftoverPrefix = ".terrace-pruned-"

var leftoverName = regexp.MustCompile(`^` + regexp.QuoteMeta(leftoverPrefix) + `[A-Z2-7]+$`)

// Pruning says what to remove.
type Pruning struct {
	// Before is the time since which an entry must have been used, to stay.
	Before time.Time
	// DryRun only counts.
	DryRun bool
}

// Pruned is what became of a cache's entries.
type Pruned struct {
	Kind    Kind   `json:"name"`
	Dir     string `json:"folder"`
	Removed Amount `json:"removed"`
	Kept    Amount `json:"kept"`
	// Held is the part of Kept that is old enough to go, but is held or locked.
	Held Amount `json:"held"`
}

// A fate is what a prune does with an entry.
type fate int

const (
	kept fate = iota
	held
	removed
)

// Prune removes the entries that have not been used. It waits for no run, and goes on after a failure.
func (c Cache) Prune(ctx context.Context, p Pruning) (Pruned, error) {
	result := Pruned{Kind: c.Kind, Dir: c.Dir}
	var failures []error
	for _, e := range c.Entries {
		if ctx.Err() != nil {
			return result, context.Cause(ctx)
		}
		amount := e.amount()
		f, err := p.prune(e)
		switch {
		case errors.Is(err, fs.ErrNotExist): // another prune has taken it
			continue
		case err != nil:
			failures = append(failures, fmt.Errorf("cannot remove %s: %w", e.Path, err))
		}
		switch f {
		case removed:
			result.Removed = result.Removed.Plus(amount)
		case held:
			result.Held, result.Kept = result.Held.Plus(amount), result.Kept.Plus(amount)
		case kept:
			result.Kept = result.Kept.Plus(amount)
		}
	}
	return result, errors.Join(failures...)
}

func (p Pruning) prune(e Entry) (fate, error) {
	if e.usedSince(p.Before) {
		return kept, nil
	}
	if e.Held {
		return held, nil
	}
	f, aside, err := p.setAside(e)
	if aside == "" {
		return f, err
	}
	if err := os.RemoveAll(aside); err != nil {
		return kept, err
	}
	return removed, nil
}

// setAside renames an entry under its locks, so that a run sees all of it or none.
func (p Pruning) setAside(e Entry) (f fate, aside string, err error) {
	var locks []*flock.Flock
	unlock := func() {
		for _, lock := range locks {
			_ = lock.Close()
		}
	}
	defer unlock()
	for _, path := range e.Locks {
		lock := flock.New(path, flock.SetFlag(os.O_RDWR)) // to create it would count as a use
		locks = append(locks, lock)
		switch locked, err := lock.TryLock(); {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return kept, "", err
		case !locked:
			return held, "", nil
		}
	}
	if e.usedSince(p.Before) {
		return kept, "", nil
	}
	if p.DryRun {
		return removed, "", nil
	}
	if runtime.GOOS == "windows" { // it renames no folder with an open file in it
		unlock()
	}
	aside = filepath.Join(filepath.Dir(e.Path), leftoverPrefix+rand.Text())
	if err := os.Rename(e.Path, aside); err != nil {
		return kept, "", err
	}
	// Readers take no lock, so one may have marked the entry since it was last looked at.
	if (Entry{Path: aside}).usedSince(p.Before) && os.Rename(aside, e.Path) == nil {
		return kept, "", nil
	}
	return removed, aside, nil
}
