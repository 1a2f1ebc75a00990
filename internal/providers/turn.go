package providers

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/terrace-iac/terrace/internal/fsys"
)

const (
	// patience bounds a wait for another init, which may hang or be asking a question. To go on
	// without it costs only a download.
	patience = 5 * time.Minute
	// maxFailures bounds the inits that fail one after another, as all do without credentials.
	maxFailures = 3
	lockRetry   = 20 * time.Millisecond
)

// queue lines up the inits of a run that would download the same thing.
type queue struct {
	slot     chan struct{} // full while one has the turn, which guards failures
	failures int
	over     chan struct{} // closed once waiting can gain nothing
}

// turn is the right to download first.
type turn struct {
	queue   *queue
	file    *flock.Flock // keeps other processes waiting; may be nil
	address string       // of the provider, if the turn is for one
}

// take waits for the turn in a queue. It returns nil if the init should go on without.
func (c *Cache) take(ctx context.Context, name string) *turn {
	q, _ := c.queues.Get(name, func() (*queue, error) {
		return &queue{slot: make(chan struct{}, 1), over: make(chan struct{})}, nil
	})
	select {
	case q.slot <- struct{}{}:
	case <-q.over:
		return nil
	case <-ctx.Done():
		return nil
	}
	select {
	case <-q.over:
		<-q.slot
		return nil
	default:
		return &turn{queue: q}
	}
}

// pass hands the turn on. If last is set, all who wait go on at once.
func (t *turn) pass(last bool) {
	if t.file != nil {
		_ = t.file.Unlock()
	}
	if last {
		close(t.queue.over)
	}
	<-t.queue.slot
}

// lockPath locks a file across processes. It returns nil if it cannot, or if ctx ends first.
func lockPath(ctx context.Context, path string) *flock.Flock {
	if os.MkdirAll(filepath.Dir(path), 0o755) != nil {
		return nil
	}
	file := flock.New(path, flock.SetPermissions(0o666))
	if locked, _ := file.TryLockContext(ctx, lockRetry); !locked {
		return nil
	}
	return file
}

// takeTurns waits for the inits that are about to download what this one needs. All take their
// turns in one order, so none can wait for another in a circle.
func (j *job) takeTurns(parent context.Context) error {
	ctx, cancel := context.WithTimeout(parent, patience)
	defer cancel()
	if j.choosesVersions() && !j.store.noted(j.question) {
		j.leading = j.cache.take(ctx, j.question)
	}
	for _, p := range j.startingLock().pins {
		name := j.queueFor(p)
		if !j.lacks(p.address) || j.store.noted(name) {
			continue
		}
		t := j.cache.take(ctx, name)
		if t == nil {
			continue
		}
		if j.store.home != "" {
			t.file = lockPath(ctx, filepath.Join(j.store.home, "turns", digest(p.address, p.version)))
		}
		if !j.lacks(p.address) || j.store.noted(name) {
			t.pass(false)
			continue
		}
		t.address = p.address
		j.fetching = append(j.fetching, t)
	}
	return context.Cause(parent)
}

// choosesVersions reports whether the init would choose versions that others could start from.
func (j *job) choosesVersions() bool { return j.Key != "" && (len(j.own.pins) == 0 || j.Upgrade) }

func (j *job) queueFor(p pin) string { return digest(j.settings.origin, p.address, p.version) }

// lacks reports whether the engine would have to fetch a provider that the lock file pins.
func (j *job) lacks(address string) bool {
	p, pinned := j.startingLock().pin(address)
	return pinned && !j.store.has(p) && !slices.ContainsFunc(p.under(j.copy.packages), func(pkg stored) bool {
		return !isLink(pkg.dir) || !j.store.holds(pkg.dir)
	})
}

// endTurns lets the next in each queue go on, or all of them if they have nothing to wait for.
func (j *job) endTurns() {
	if j.result == nil {
		for _, t := range append(j.fetching, j.leading) {
			if t != nil {
				t.queue.failures++
				t.pass(t.queue.failures == maxFailures)
			}
		}
		return
	}
	for _, p := range j.result.pins {
		if len(p.under(j.copy.packages)) > 0 {
			j.store.note(j.queueFor(p), j.onlyLinked(p))
		}
	}
	for _, t := range j.fetching {
		p, _ := j.startingLock().pin(t.address)
		t.pass(!j.store.has(p))
	}
	if j.choosesVersions() {
		j.store.note(j.question, !slices.ContainsFunc(j.result.pins, func(p pin) bool { return !j.onlyLinked(p) }))
	}
	if j.leading != nil {
		j.leading.pass(true)
	}
}

// onlyLinked reports whether the engine took a provider from an unpacked mirror, at a cost that is not
// worth waiting to be spared.
func (j *job) onlyLinked(p pin) bool {
	return slices.ContainsFunc(p.under(j.copy.packages), func(pkg stored) bool {
		return isLink(pkg.dir) && !j.store.holds(pkg.dir) && (!j.hides() || !isLarge(pkg.dir))
	})
}

// note records for later runs whether the queue of this name is needless, because its inits
// download nothing. A note that has become wrong goes with the next download.
func (s store) note(name string, needless bool) {
	switch path := filepath.Join(s.home, "needless", name); {
	case s.home == "" || s.noted(name) == needless:
	case needless:
		_ = fsys.Replace(path, nil, 0o644)
	default:
		_ = os.Remove(path)
	}
}

func (s store) noted(name string) bool {
	return s.home != "" && fsys.Exists(filepath.Join(s.home, "needless", name))
}
