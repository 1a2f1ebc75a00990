package source

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/terrace-iac/terrace/internal/cloud"
	"github.com/terrace-iac/terrace/internal/memo"
	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/suggest"
)

// Fetcher downloads sources into a cache. One Fetcher serves one run, in which no source is
// downloaded twice. It is used by pointer, and is safe for concurrent use.
type Fetcher struct {
	CacheDir string
	Env      process.Env  // for git, credentials and certificates; nil is this process's
	Tofu     bool         // picks the default registry and the CLI configuration files
	Update   bool         // download each source again, once, even if it is cached
	Report   func(string) // told of downloads and waits, from any goroutine; may be nil

	// fetched has this run's downloads, and reused what it has taken from earlier runs.
	fetched, reused memo.Map[entry, string]
	aws             cloud.AWS

	httpOnce   sync.Once
	httpClient *http.Client
	httpErr    error
}

// Fetch returns the folder that holds s.Root, in which s.Subdir is sure to exist. A downloaded
// folder is shared: the caller must not change it. An earlier run's download serves unless the
// source is one that moves, as a branch does.
func (f *Fetcher) Fetch(ctx context.Context, s Source) (rootDir string, err error) {
	return f.fetch(ctx, s, exact, release)
}

// FetchAnew is Fetch, but asks for a tag again too. Only if that fails does the earlier download serve.
func (f *Fetcher) FetchAnew(ctx context.Context, s Source) (rootDir string, err error) {
	return f.fetch(ctx, s, exact)
}

// fetch takes from the cache only content of a trusted revision.
func (f *Fetcher) fetch(ctx context.Context, s Source, trusted ...revision) (rootDir string, err error) {
	rootDir = s.Root
	if !s.Local {
		if rootDir, err = f.fetchRemote(ctx, s.Root, trusted); err != nil {
			return "", fmt.Errorf("cannot fetch %s: %w", Source{Root: s.Root}, err)
		}
	}
	if err := checkFolder(s, rootDir); err != nil {
		return "", err
	}
	return rootDir, nil
}

// Cached returns the last download of a source, however old.
func (f *Fetcher) Cached(s Source) (rootDir string, ok bool) {
	rootDir = s.Root
	if !s.Local {
		_, e, err := f.locate(s.Root)
		if err != nil {
			return "", false
		}
		if rootDir, ok = f.fetched.Peek(e); !ok {
			if rootDir, ok = e.current(); !ok {
				return "", false
			}
		}
	}
	if checkFolder(s, rootDir) != nil {
		return "", false
	}
	return rootDir, true
}

// fetchRemote shares one attempt among all who ask meanwhile. A failure is not remembered, so that
// a stack's retry is one.
func (f *Fetcher) fetchRemote(ctx context.Context, root string, trusted []revision) (string, error) {
	a, e, err := f.locate(root)
	if err != nil {
		return "", err
	}
	if dir, ok := f.fetched.Peek(e); ok {
		return dir, nil
	}
	if dir, ok := f.reusable(a, e, trusted); ok {
		return f.reused.Get(e, func() (string, error) { return dir, nil })
	}
	for {
		ours := false
		dir, err := f.fetched.Get(e, func() (string, error) {
			ours = true
			dir, err := f.fill(ctx, a, e, trusted)
			if err != nil {
				f.fetched.Forget(e)
			}
			return dir, err
		})
		if ours || ctx.Err() != nil || !errors.Is(err, context.Canceled) { // else another caller gave up
			return dir, err
		}
	}
}

func (f *Fetcher) reusable(a address, e entry, trusted []revision) (dir string, ok bool) {
	if r, sure := e.revision(a); f.Update || !sure || !slices.Contains(trusted, r) {
		return "", false
	}
	return e.current()
}

// fill returns the entry's content, downloading it unless another process has meanwhile.
func (f *Fetcher) fill(ctx context.Context, a address, e entry, trusted []revision) (string, error) {
	shown := a.prefix() + redactURL(a.url)
	unlock, err := e.lock(ctx, func() { f.report("Waiting for another run to fetch " + shown) })
	if err != nil {
		return "", err
	}
	defer unlock()
	if dir, ok := f.reusable(a, e, trusted); ok {
		return dir, nil
	}
	f.report("Fetching " + shown)
	scratch, err := e.scratch()
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	d := &download{Fetcher: f, env: f.environment(), scratch: scratch}
	content, err := d.get(ctx, a)
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	if err != nil {
		earlier, ok := e.current()
		if r, _ := e.revision(a); !ok || f.Update || r == moving {
			return "", err
		}
		f.report(fmt.Sprintf("Using the earlier download of %s, which cannot be fetched now: %v", shown, err))
		return earlier, nil
	}
	dir, err := e.publish(content)
	if err != nil || a.kind != kindGit {
		return dir, err
	}
	return dir, e.noteRevision(dir, d.told)
}

// locate names the cache entry of a root. The name covers all that decides the content, and leaves
// out credentials, which change from one CI job to the next.
func (f *Fetcher) locate(root string) (address, entry, error) {
	a, err := parseAddress(root)
	if err != nil {
		return a, entry{}, err
	}
	u, extra := a.without(), ""
	switch a.kind {
	case kindGit:
		u = a.without("depth", "sshkey")
	case kindS3:
		u = a.without("aws_access_key_id", "aws_access_key_secret", "aws_access_token")
	case kindRegistry:
		u.Host = f.registryHost(a)
	case kindFile:
		if extra, err = digestFile(pathOfURL(a.url), sha256.New()); err != nil {
			return a, entry{}, err
		}
	}
	if isHTTP(u) {
		u.User = nil
	}
	if f.CacheDir == "" {
		return a, entry{}, errors.New("no folder is set for downloads")
	}
	sum := sha256.Sum256([]byte(a.prefix() + u.String() + "\n" + extra))
	dir, err := filepath.Abs(filepath.Join(f.CacheDir, cacheVersion, hex.EncodeToString(sum[:12])))
	return a, entry{dir}, err
}

func (f *Fetcher) environment() process.Env {
	if f.Env == nil {
		return process.Environ()
	}
	return f.Env
}

func (f *Fetcher) report(message string) {
	if f.Report != nil {
		f.Report(message)
	}
}

// checkFolder makes sure that the module's folder exists.
func checkFolder(s Source, rootDir string) error {
	dir := filepath.Join(rootDir, filepath.FromSlash(s.Subdir))
	info, err := os.Stat(dir)
	switch {
	case err == nil && info.IsDir():
		return nil
	case err == nil:
		return fmt.Errorf("source %s is a file; name the module's folder", s)
	case !errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("source %s: %w", s, err)
	case s.Local:
		return fmt.Errorf("source %s does not exist.%s", s, similarFolder(dir))
	}
	return fmt.Errorf("source %s has no folder %q.%s", Source{Root: s.Root}, s.Subdir, similarFolder(dir))
}

// similarFolder suggests a name for the first part of a path that is missing.
func similarFolder(missing string) string {
	parent := filepath.Dir(missing)
	entries, err := os.ReadDir(parent)
	if errors.Is(err, fs.ErrNotExist) && parent != missing {
		return similarFolder(parent)
	}
	var names []string
	for _, found := range entries {
		if !found.Type().IsRegular() {
			names = append(names, found.Name())
		}
	}
	return suggest.Hint(filepath.Base(missing), names)
}
