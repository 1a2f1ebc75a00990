package source

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/gofrs/flock"

	"github.com/terrace-iac/terrace/internal/fsys"
)

const (
	// cacheVersion is the folder of the cache that holds entries in this layout.
	cacheVersion = "v1"
	// retention is how long content outlives the update that replaced it, since a run that began
	// earlier may still be copying from it.
	retention = 7 * 24 * time.Hour
	lockPoll  = 50 * time.Millisecond
)

var contentName = regexp.MustCompile(`^[0-9a-f]{24}$`)

// entry is the cache's folder for one source. Readers take no lock: content arrives whole, by a
// rename, under the digest of its files, and is never changed.
//
//	lock      held by the one process that is downloading
//	scratch/  that download
//	DIGEST/   content, marked when it is used
//	current   the DIGEST that was downloaded last
//	revision  that DIGEST, and what the remote said its git ref is
//	holders/  the paths of the holds on any content
type entry struct{ dir string }

// current returns the content that was downloaded last, and marks it as used.
func (e entry) current() (dir string, ok bool) {
	name, err := os.ReadFile(filepath.Join(e.dir, "current"))
	if err != nil || !contentName.Match(name) {
		return "", false
	}
	dir = filepath.Join(e.dir, string(name))
	fsys.MarkUsed(dir) // first, so that a prune either sees the mark or has removed the folder by now
	if !fsys.IsDir(dir) {
		return "", false
	}
	return dir, true
}

func (e entry) lock(ctx context.Context, onWait func()) (unlock func(), err error) {
	if err := os.MkdirAll(e.dir, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(e.dir, "lock"))
	locked, err := lock.TryLock()
	if err == nil && !locked {
		onWait()
		_, err = lock.TryLockContext(ctx, lockPoll)
	}
	if err != nil {
		return nil, fmt.Errorf("locking %s: %w", e.dir, err)
	}
	return func() { _ = lock.Close() }, nil
}

// scratch returns an empty folder to the holder of the lock, clearing what a killed run left. Its
// name is new each time, because that run's git may still be writing.
func (e entry) scratch() (string, error) {
	parent := filepath.Join(e.dir, "scratch")
	_ = os.RemoveAll(parent)
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return "", err
	}
	return os.MkdirTemp(parent, "")
}

// publish makes a downloaded folder the current content. The caller holds the lock.
func (e entry) publish(content string) (string, error) {
	name, err := digestTree(content)
	if err != nil {
		return "", err
	}
	dir := filepath.Join(e.dir, name)
	if existing, err := digestTree(dir); err != nil || existing != name { // absent, or edited by hand
		if err := os.RemoveAll(dir); err != nil {
			return "", err
		}
		if err := os.Rename(content, dir); err != nil {
			return "", err
		}
	}
	fsys.MarkUsed(dir)
	e.current() // the mark starts the retention of what is replaced
	if err := fsys.Replace(filepath.Join(e.dir, "current"), []byte(name), 0o600); err != nil {
		return "", err
	}
	e.prune(name)
	return dir, nil
}

// prune removes content that was replaced long ago, and is not held. A failure only costs disk space.
func (e entry) prune(current string) {
	found, _ := os.ReadDir(e.dir)
	held := e.held()
	for _, old := range found {
		if old.Name() == current || held[filepath.Join(e.dir, old.Name())] || !contentName.MatchString(old.Name()) {
			continue
		}
		if info, err := old.Info(); err == nil && time.Since(info.ModTime()) > retention {
			_ = os.RemoveAll(filepath.Join(e.dir, old.Name()))
		}
	}
}
