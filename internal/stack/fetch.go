package stack

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/source"
	"github.com/terrace-iac/terrace/internal/workdir"
)

// ErrNotFetched is Locate's answer, offline, for a remote module that is not in the cache.
var ErrNotFetched = errors.New("its module has not been downloaded yet")

type fetcherKey struct{ tofu, update bool }

// fetch returns the folder of a stack's source. Downloads are kept beside the working copies, so
// that wiping those wipes them too. A stack with no working copy gets a moving ref afresh.
func (l *Locator) fetch(ctx context.Context, s *Located, offline bool) (string, error) {
	key := fetcherKey{tofu: s.Engine.Tofu, update: l.UpdateSources || (!s.Origin.Pinned() && !fsys.Exists(s.Spec.Base()))}
	return l.obtain(ctx, key, s.Origin, offline)
}

// Obtain returns the folder of a source that is no stack's module.
func (l *Locator) Obtain(ctx context.Context, origin source.Source) (string, error) {
	e, _ := l.engineFor(ctx, l.Dir, "", true)
	return l.obtain(ctx, fetcherKey{tofu: e.Tofu, update: l.UpdateSources || !origin.Pinned()}, origin, l.Offline())
}

// obtain downloads a source. Offline it answers from the cache, or with ErrNotFetched.
func (l *Locator) obtain(ctx context.Context, key fetcherKey, origin source.Source, offline bool) (string, error) {
	fetcher := l.fetcher(key)
	if offline && !origin.Local {
		if dir, ok := fetcher.Cached(origin); ok {
			return dir, nil
		}
		return "", ErrNotFetched
	}
	dir, err := fetcher.Fetch(ctx, origin)
	if !origin.Local || origin.File() != "" {
		fsys.HideFromGit(fetcher.CacheDir)
	}
	return dir, err
}

func (l *Locator) fetcher(key fetcherKey) *source.Fetcher {
	fetcher, _ := l.fetchers.Get(key, func() (*source.Fetcher, error) {
		cache := filepath.Join(l.Root, workdir.CacheDir)
		if l.DownloadDir != "" {
			cache = fsys.Abs(l.Dir, l.DownloadDir)
		}
		report := func(text string) { l.Say("", api.Notice, text) }
		return &source.Fetcher{CacheDir: filepath.Join(cache, "terrace-sources"), Env: l.env, Tofu: key.tofu, Update: key.update, Report: report}, nil
	})
	return fetcher
}
