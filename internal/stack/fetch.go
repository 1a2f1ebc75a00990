package stack

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/source"
	"github.com/terrace-iac/terrace/internal/workdir"
)

// ErrNotFetched is Locate's answer, offline, for a remote module that is not in the cache.
var ErrNotFetched = errors.New("its module has not been downloaded yet")

// holdFile keeps a working copy on the download that it was made from.
func holdFile(s *Located) string { return filepath.Join(s.Spec.Base(), "download") }

// DownloadError is a source that could not be fetched, in as many attempts as its stack allows.
type DownloadError struct {
	Engine *engine.Engine
	// Handled is set if an error hook or an ignore block of the stack is to hear of it.
	Handled bool
	err     error
}

func (e *DownloadError) Error() string { return e.err.Error() }
func (e *DownloadError) Unwrap() error { return e.err }

type stackSource struct{ dir, source string }

// fetchWithRetries keeps the last failure for the run, since a stack is located more than once.
func (l *Locator) fetchWithRetries(ctx context.Context, s *Located, offline bool) (string, error) {
	offline = offline && !l.Download
	key := stackSource{s.Dir, s.Source}
	if failed, ok := l.failedDownloads.Peek(key); ok {
		return "", failed
	}
	for attempt := 1; ; attempt++ {
		dir, err := l.fetch(ctx, s, offline)
		switch {
		case err == nil:
			return dir, nil
		case offline || s.Origin.Local || ctx.Err() != nil:
			return "", sourceError(s.Config, err)
		}
		announce := func(_, message string) { l.Say(s.Dir, api.Warning, err.Error()+"\n"+message) }
		if !l.AwaitRetry(ctx, s.Config, err.Error(), attempt, announce) {
			failed := &DownloadError{Engine: s.Engine, err: sourceError(s.Config, err)}
			failed.Handled = s.HasHooks(config.InitFromModule) || s.IgnoreFor(err.Error()) != nil
			failed, _ = l.failedDownloads.Get(key, func() (*DownloadError, error) { return failed, nil })
			return "", failed
		}
	}
}

// fetch returns the folder of a stack's source. A working copy keeps its download for as long as the
// source stays the same, as in Terragrunt. Any other stack gets what the source names now.
func (l *Locator) fetch(ctx context.Context, s *Located, offline bool) (string, error) {
	fetcher := l.fetcher(s.Engine.Tofu)
	if dir, ok := fetcher.Held(s.Origin, holdFile(s)); ok && !l.UpdateSources {
		return dir, nil
	}
	// An upstream that is only read may never get a working copy, and would ask for its tag in every run.
	mayRun := s.Dir == l.Dir || (l.Many && fsys.Inside(l.Dir, s.Dir))
	return obtain(ctx, fetcher, s.Origin, mayRun, offline)
}

// HoldSource notes in a stack's working copy, which the caller has locked, which download it is made from.
func (s *Located) HoldSource() error { return source.Hold(s.Origin, s.Spec.Root, holdFile(s)) }

// Obtain returns the folder of a source that is no stack's module.
func (l *Locator) Obtain(ctx context.Context, origin source.Source) (string, error) {
	return obtain(ctx, l.usualFetcher(ctx), origin, false, l.Offline() && !l.Download)
}

// Pinned reports whether a source names a fixed revision, as far as that is known without a download.
func (l *Locator) Pinned(origin source.Source) bool {
	return l.usualFetcher(context.Background()).Pinned(origin)
}

// obtain downloads a source. Offline it answers from the cache, or with ErrNotFetched.
func obtain(ctx context.Context, fetcher *source.Fetcher, origin source.Source, anew, offline bool) (string, error) {
	if offline && !origin.Local {
		if dir, ok := fetcher.Cached(origin); ok {
			return dir, nil
		}
		return "", ErrNotFetched
	}
	fetch := fetcher.Fetch
	if anew {
		fetch = fetcher.FetchAnew
	}
	dir, err := fetch(ctx, origin)
	if !origin.Local || origin.File() != "" {
		fsys.HideFromGit(fetcher.CacheDir)
	}
	return dir, err
}

func (l *Locator) usualFetcher(ctx context.Context) *source.Fetcher {
	e, _ := l.engineFor(ctx, l.Dir, "", true)
	return l.fetcher(e.Tofu)
}

// SourceCacheDir returns where a run in dir keeps the downloads of the tree at root. They lie beside the
// working copies, so that wiping those wipes them too.
func SourceCacheDir(root, dir, downloadDir string) string {
	copies := filepath.Join(root, workdir.CacheDir)
	if downloadDir != "" {
		copies = fsys.Abs(dir, downloadDir)
	}
	return filepath.Join(copies, "terrace-sources")
}

func (l *Locator) fetcher(tofu bool) *source.Fetcher {
	fetcher, _ := l.fetchers.Get(tofu, func() (*source.Fetcher, error) {
		report := func(text string) { l.Say("", api.Notice, text) }
		return &source.Fetcher{CacheDir: SourceCacheDir(l.Root, l.Dir, l.DownloadDir), Env: l.env, Tofu: tofu, Update: l.UpdateSources, Report: report}, nil
	})
	return fetcher
}
