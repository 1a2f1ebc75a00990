// Package providers keeps one copy of each provider package for all stacks, on both engines.
//
// The engines' own plugin cache is written in place, so it breaks under parallel inits, and under
// an init that runs beside a plan. Here no engine writes to a shared folder. Before an init, each
// stored package that the lock file pins is linked into the working copy, where the engine checks
// it and finds it installed. What the engine downloads is then moved to the store by a rename.
//
// That alone makes it safe. The turns that inits take, and the lock files that they borrow from
// each other, only save downloads.
//
// A large package that is linked and matches the lock file is hidden from init, which would only hash
// it again. Cache.Installed makes the same check for the commands that follow.
package providers

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/terrace-iac/terrace/internal/broker"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/memo"
	"github.com/terrace-iac/terrace/internal/process"
)

// Cache is a store of provider packages. It is safe for concurrent use, also across processes.
// Make one for each run: it remembers which versions were the newest.
type Cache struct {
	// Dir holds the store, and is absolute. If it is empty or cannot be written, each stack keeps its own packages.
	Dir string
	// Unshared leaves each stack the packages that the engine gives it. Dir then holds only their hashes.
	Unshared bool

	resolved resolvedLocks
	queues   memo.Map[string, *queue]
	hashes   memo.Map[string, string]
	mirrored memo.Map[string, *memo.Map[string, string]] // by settings.origin
	audits   memo.Map[string, bool]                      // by package folder: whether it was found damaged
}

// Request describes one init.
type Request struct {
	Dir  string // the working copy in which init runs; it may have a lock file
	Env  process.Env
	Tofu bool
	// Key is equal for stacks that ask for the same providers and modules. With none, the init
	// waits for no other to choose versions, and only the engine writes its lock file. Leave it
	// empty under -lockfile=readonly, and for a module that needs no provider.
	Key     string
	Upgrade bool // init -upgrade
	// Accepts reports, once init has installed the modules, whether they allow a version of a provider.
	// If it is nil, no package is hidden from init.
	Accepts func(address, version string) bool
}

// Init calls run, which runs the engine's init in r.Dir with the given environment, such that each
// package is stored once and downloaded as seldom as can be. If run fails and the cache may be to
// blame, it is called once more. Its error is returned as it is.
//
// A plugin cache of the user's takes the place of c.Dir as the store.
func (c *Cache) Init(ctx context.Context, r Request, run func(env process.Env) error) error {
	j, err := c.newJob(r, run)
	if err != nil {
		return err
	}
	defer j.endTurns()
	if err := j.takeTurns(ctx); err != nil {
		return err
	}
	start := j.startingLock()
	links, err := j.attempt(ctx, start, j.hides())
	if err != nil && ctx.Err() == nil && (errors.Is(err, errHidTooMuch) || j.foundDamage(links) || start.text != j.own.text) {
		_, err = j.attempt(ctx, j.own, false)
	}
	return err
}

// errHidTooMuch ends an init that had more to do than to check a hidden package: the modules do not
// allow its version, or the lock file had to be written anew.
var errHidTooMuch = errors.New("init must see every provider")

func (c *Cache) home() string {
	if c.Dir == "" {
		return ""
	}
	return filepath.Join(c.Dir, layoutVersion)
}

// job is one call of Init.
type job struct {
	Request
	cache    *Cache
	run      func(env process.Env) error
	settings settings
	store    store
	copy     workingCopy
	own      lockFile // as the stack had it
	question string   // equal for inits that must end with the same lock file

	leading  *turn
	fetching []*turn
	result   *lockFile // set once init has succeeded
}

func (c *Cache) newJob(r Request, run func(env process.Env) error) (j *job, err error) {
	if r.Env == nil {
		r.Env = process.Environ()
	}
	if r.Dir, err = filepath.Abs(r.Dir); err != nil {
		return nil, err
	}
	j = &job{Request: r, cache: c, run: run, settings: readSettings(r), copy: newWorkingCopy(r)}
	j.store = store{home: c.home(), users: j.settings.cacheDir, hashes: &c.hashes}
	if c.Unshared {
		j.store.users, j.store.closed = "", true
	}
	if j.hides() {
		j.store.mirrored, _ = c.mirrored.Get(j.settings.origin, func() (*memo.Map[string, string], error) {
			return &memo.Map[string, string]{}, nil
		})
	}
	if j.own, err = readLock(j.copy.lockPath); err != nil {
		return nil, err
	}
	j.question = digest(j.settings.origin, r.Key, fmt.Sprint(r.Upgrade), j.own.text)
	return j, nil
}

// hides reports whether packages may be hidden from this init.
func (j *job) hides() bool { return j.Accepts != nil && !j.Upgrade && !j.settings.overrides }

// startingLock returns the stack's lock file with what earlier inits have shown that the engine
// would make of it. Without a hash in the lock file, an engine uses no package that it already has.
func (j *job) startingLock() lockFile {
	if j.Key == "" {
		return j.own
	}
	return j.cache.resolved.apply(j.settings.origin, j.question, j.own)
}

// attempt runs init from the lock file start. It returns the stored packages that it offered.
func (j *job) attempt(ctx context.Context, start lockFile, hide bool) (links []stored, err error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if links, err = j.copy.prepare(start, j.store); err != nil {
		return nil, fmt.Errorf("cannot link the cached providers: %w", err)
	}
	env, err := j.engineEnv()
	if err != nil {
		return nil, fmt.Errorf("cannot prepare a folder for provider downloads: %w", err)
	}
	borrowed := start.text != j.own.text
	if borrowed {
		if err := start.write(j.copy.lockPath); err != nil {
			return nil, err
		}
	}
	var hidden []Package
	if hide {
		hidden = j.copy.installed(start, j.store, OnlyLarge)
	}
	in := installation{began: time.Now(), present: packagesIn(j.copy.packages)}
	failure := j.run(broker.Unchecked(env, lists.Map(hidden, func(p Package) string { return p.Address })))
	// A wrapper, or -lockfile=readonly, may keep the engine from writing the hashes that it has found.
	in.recorded = failure == nil && j.Accepts != nil && j.Key != ""
	end, err := j.collect(ctx, links, in)
	again := failure == nil && len(hidden) > 0 &&
		(end.text != start.text || slices.ContainsFunc(hidden, func(p Package) bool { return !j.Accepts(p.Address, p.Version) }))
	if again {
		failure = errHidTooMuch
	}
	// Pins for another stack's state may have been all that the borrowed file held.
	if again || (borrowed && (failure != nil || len(end.pins)+len(j.own.pins) == 0)) {
		err = errors.Join(err, j.own.write(j.copy.lockPath))
	}
	if failure != nil {
		return links, failure
	}
	if err != nil {
		return nil, fmt.Errorf("cannot cache the providers in %s: %w", j.copy.packages, err)
	}
	j.result = &end
	// A lock file makes the engine hash more, so one that saves no download is not handed on.
	if j.Key != "" && slices.ContainsFunc(end.pins, j.store.has) {
		j.cache.resolved.record(j.settings.origin, j.question, j.own, end)
	}
	return links, nil
}

// engineEnv keeps the engine from writing to the user's plugin cache, by giving it a private one.
func (j *job) engineEnv() (process.Env, error) {
	if j.store.users == "" {
		return j.Env, nil
	}
	var offered []stored
	if j.settings.mayBreakLock {
		offered = packagesIn(j.store.users) // the user wants these used even without a pin
	}
	return j.Env.With(process.Env{"TF_PLUGIN_CACHE_DIR": j.copy.downloads}), j.copy.openDownloads(offered)
}

// collect moves what the engine downloaded to the store, and returns the lock file that it left.
func (j *job) collect(ctx context.Context, links []stored, in installation) (lockFile, error) {
	if err := j.copy.closeDownloads(); err != nil {
		return lockFile{}, err
	}
	end, err := readLock(j.copy.lockPath)
	if err != nil {
		return lockFile{}, err
	}
	for _, p := range end.pins {
		for _, pkg := range p.under(j.copy.packages) {
			offered := slices.ContainsFunc(links, func(link stored) bool { return link.name == pkg.name })
			if ctx.Err() != nil || offered {
				continue
			}
			if pkg.hash = in.hashOf(pkg, p); isLink(pkg.dir) || j.store.closed {
				j.store.learn(pkg)
				j.noteMirrored(pkg)
				continue
			}
			if err := j.store.adopt(ctx, p, pkg); err != nil {
				return end, err
			}
		}
	}
	return end, nil
}

// noteMirrored lets later inits link a package as this one has, and so be spared its hash.
func (j *job) noteMirrored(pkg stored) {
	target, err := os.Readlink(pkg.dir)
	if err == nil && j.store.mirrored != nil && filepath.IsAbs(target) && !fsys.Inside(j.Dir, target) && !j.store.holds(pkg.dir) && isLarge(target) {
		_, _ = j.store.mirrored.Get(pkg.name, func() (string, error) { return target, nil })
	}
}

// foundDamage reads the packages of a failed init in full, once for each run, for damage that
// their sizes and times do not show.
func (j *job) foundDamage(links []stored) (found bool) {
	for _, link := range links {
		damaged, _ := j.cache.audits.Get(link.dir, func() (bool, error) { return j.store.audit(link), nil })
		found = found || damaged
	}
	return found
}
