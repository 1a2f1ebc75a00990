//go:build unix

package source

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestTheRemoteSaysWhetherARefMoves(t *testing.T) {
	t.Parallel()
	r := newRepository(t, filepath.Join(t.TempDir(), "repo"))
	first := r.commit("first")
	r.git("tag", "develop")
	r.git("branch", "v1.2")
	r.git("branch", first[:5])
	r.git("update-ref", "refs/pull/1/head", first)
	refs := map[string]revision{
		"develop": release, "refs/tags/develop": release, first: exact, first[:9]: exact,
		"HEAD": moving, "main": moving, "v1.2": moving, "origin/v1.2": moving, first[:5]: moving, "refs/pull/1/head": moving,
	}
	at := func(ref string) string { return "git::" + r.dir + "//m?ref=" + ref }
	f := newFetcher(t)
	for ref, kind := range refs {
		if wantModule(t, f, at(ref), "first"); f.Pinned(mustParse(t, at(ref))) != (kind != moving) {
			t.Errorf("%s is not taken as %s", ref, kind)
		}
	}

	second := r.commit("second")
	for _, ref := range []string{"refs/tags/develop", "refs/heads/v1.2", "refs/heads/" + first[:5], "refs/pull/1/head"} {
		r.git("update-ref", ref, second)
	}
	for ref, kind := range refs {
		wantModule(t, nextRun(f, false), at(ref), map[revision]string{exact: "first", release: "first", moving: "second"}[kind])
		dir, err := nextRun(f, false).FetchAnew(t.Context(), mustParse(t, at(ref)))
		must(t, err)
		wantFile(t, filepath.Join(dir, "m/main.tf"), map[revision]string{exact: "first", release: "second", moving: "second"}[kind])
	}

	must(t, os.RemoveAll(r.dir))
	for ref, kind := range refs {
		if _, err := nextRun(f, false).FetchAnew(t.Context(), mustParse(t, at(ref))); (err != nil) != (kind == moving) {
			t.Errorf("%s without its remote: %v", ref, err)
		}
	}
}

func TestAnEntryWithoutTheRemotesWordIsFetchedAgain(t *testing.T) {
	t.Parallel()
	r := newRepository(t, filepath.Join(t.TempDir(), "repo"))
	r.commit("first")
	r.git("tag", "v1.0")
	r.git("switch", "--quiet", "--create", "v2.0")
	f, tag, branch := newFetcher(t), "git::"+r.dir+"//m?ref=v1.0", "git::"+r.dir+"//m?ref=v2.0"
	for _, raw := range []string{tag, branch} {
		must(t, os.Remove(filepath.Join(wantModule(t, f, raw, "first"), "../revision")))
	}
	r.commit("second")
	wantModule(t, nextRun(f, false), branch, "second")
	must(t, os.RemoveAll(r.dir))
	wantModule(t, nextRun(f, false), tag, "first")
}

func TestAHoldOutlastsUpdates(t *testing.T) {
	t.Parallel()
	r := newRepository(t, t.TempDir())
	r.commit("first")
	f, raw, hold := newFetcher(t), "git::"+r.dir+"//m", filepath.Join(t.TempDir(), "hold")
	s, first := mustParse(t, raw), wantModule(t, f, raw, "first")
	must(t, Hold(s, first, hold))
	update := func(text string) {
		longAgo := time.Now().Add(-2 * retention)
		must(t, os.Chtimes(first, longAgo, longAgo))
		r.commit(text)
		wantModule(t, nextRun(f, false), raw, text)
	}
	update("second")
	update("third")
	if dir, ok := f.Held(s, hold); !ok || dir != first {
		t.Errorf("Held = %q, %t; want %q", dir, ok, first)
	}
	for _, other := range []string{"git::" + r.dir, raw + "?ref=main", r.dir + "//m"} {
		if _, ok := f.Held(mustParse(t, other), hold); ok {
			t.Errorf("the hold serves %s too", other)
		}
	}
	must(t, Hold(Source{}, "", hold))
	update("fourth")
	if _, err := os.Stat(first); err == nil {
		t.Error("content that nobody holds is still kept")
	}
}
