package source

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/terrace-iac/terrace/internal/testkit"
)

func TestLocalSource(t *testing.T) {
	f, dir := &Fetcher{}, testkit.Tree(t, "-- modules/network/main.tf --\nx\n")
	if got := wantModule(t, f, dir+"//modules/network", "x\n"); got != dir {
		t.Errorf("got %s, want %s itself", got, dir)
	}
	wantRefusal(t, f, dir+"//modules/netwrok", `does not exist. Did you mean "network"?`)
	wantRefusal(t, f, dir+"/module//network", `Did you mean "modules"?`)
	wantRefusal(t, f, dir+"/modules/network/main.tf", "is a file")
}

func TestOneDownloadServesEveryStackAndRun(t *testing.T) {
	var downloads atomic.Int32
	archive := zipOf(t, item{name: "a/main.tf", text: "a"}, item{name: "b/main.tf", text: "b"})
	url := serve(t, func(w http.ResponseWriter, _ *http.Request) { downloads.Add(1); send(w, archive) }) + "/m-1.0.zip"
	f := newFetcher(t)
	fetchAtOnce := func(fetchers ...*Fetcher) {
		var all sync.WaitGroup
		for i := range 24 {
			subdir := []string{"a", "b"}[i%2]
			all.Go(func() {
				dir, err := fetchers[i%len(fetchers)].Fetch(t.Context(), Source{Root: url, Subdir: subdir})
				if err != nil {
					t.Error(err)
				}
				wantFile(t, filepath.Join(dir, subdir, "main.tf"), subdir)
			})
		}
		all.Wait()
	}
	if _, ok := f.Cached(Source{Root: url}); ok {
		t.Error("cached before any download")
	}
	fetchAtOnce(f, nextRun(f, false), nextRun(f, false))
	// Credentials are no part of an entry's name.
	dir := wantModule(t, nextRun(f, false), strings.Replace(url, "://", "://job:"+secret+"@", 1)+"//a", "a")
	if cached, _ := nextRun(f, true).Cached(Source{Root: url}); cached != dir || downloads.Load() != 1 {
		t.Errorf("Cached = %q, want %q; %d downloads", cached, dir, downloads.Load())
	}
	updating := nextRun(f, true)
	fetchAtOnce(updating)
	fetchAtOnce(updating)
	if downloads.Load() != 2 {
		t.Errorf("an update took %d downloads", downloads.Load()-1)
	}
	wantRefusal(t, f, url+"//elsewhere", `has no folder "elsewhere"`)
}

func TestUpdate(t *testing.T) {
	var revision atomic.Int32
	url := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		if revision.Load() < 0 {
			w.Header().Set("Content-Length", "1000") // the connection breaks
		}
		send(w, moduleZip(t, fmt.Sprint(revision.Load())))
	}) + "/m-1.0.zip"
	f := newFetcher(t)
	first := wantModule(t, f, url, "0")
	longAgo := time.Now().Add(-2 * retention)
	must(t, os.Chtimes(first, longAgo, longAgo))

	revision.Store(1)
	wantModule(t, nextRun(f, false), url, "0")
	second := wantModule(t, nextRun(f, true), url, "1")
	wantModule(t, nextRun(f, false), url, "1")
	wantModule(t, f, url, "0") // a run under way keeps what it had

	revision.Store(-1)
	_, err := nextRun(f, true).Fetch(t.Context(), Source{Root: url})
	wantError(t, err, "unexpected EOF")
	wantModule(t, nextRun(f, false), url, "1")

	revision.Store(1)
	must(t, os.Chtimes(first, longAgo, longAgo))
	testkit.Write(t, filepath.Join(second, "main.tf"), "edited by hand")
	wantModule(t, nextRun(f, true), url, "1")
	if _, err := os.Stat(first); err == nil {
		t.Error("content that was replaced long ago is still kept")
	}

	must(t, os.RemoveAll(second))
	wantModule(t, nextRun(f, false), url, "1")
}

func TestCancellingOneCallerLeavesTheOthers(t *testing.T) {
	var requests atomic.Int32
	started := make(chan struct{})
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1) == 1 {
			close(started)
			<-r.Context().Done()
			return
		}
		send(w, moduleZip(t, "x"))
	}) + "/m-1.0.zip"
	f, s := newFetcher(t), Source{Root: url}
	ctx, cancel := context.WithCancel(t.Context())
	first, second := make(chan error), make(chan error)
	go func() { _, err := f.Fetch(ctx, s); first <- err }()
	<-started
	go func() { _, err := f.Fetch(t.Context(), s); second <- err }()

	// Another process says that it waits, and can be interrupted.
	waitCtx, stopWaiting := context.WithCancel(t.Context())
	defer stopWaiting()
	other, told := nextRun(f, false), ""
	other.Report = func(message string) { told = message; stopWaiting() }
	if _, err := other.Fetch(waitCtx, s); !errors.Is(err, context.Canceled) || !strings.HasPrefix(told, "Waiting for another run") {
		t.Errorf("the other process got %v, and said %q", err, told)
	}

	cancel()
	if err := <-first; !errors.Is(err, context.Canceled) {
		t.Errorf("the cancelled caller got %v", err)
	}
	must(t, <-second)
}

func TestHTTP(t *testing.T) {
	var busy atomic.Int32
	archive := gzipOf(t, tarOf(t, item{name: "repo-1a2b/main.tf", text: "top"}, item{name: "repo-1a2b/sub/main.tf", text: "sub"}))
	elsewhere := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" || r.Referer() != "" {
			t.Errorf("another host was sent %v", r.Header)
		}
		send(w, archive)
	})
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		switch r.URL.RequestURI() {
		case "/signed?X-Sig=%2f&a=1":
			w.Header().Set("Content-Encoding", "gzip")
			send(w, archive)
		case "/a/header?terraform-get=1":
			w.Header().Set(locationHeader, "../signed//*?X-Sig=%2f&archive=tar.gz&a=1")
		case "/meta?terraform-get=1":
			fmt.Fprintf(w, `<html><meta charset=utf-8><META content="%s/m.tgz//*/sub" name="terraform-get">`, elsewhere)
		case "/loop?terraform-get=1":
			w.Header().Set(locationHeader, "/loop")
		case "/file?terraform-get=1":
			w.Header().Set(locationHeader, "git::file://"+t.TempDir())
		case "/page?terraform-get=1":
		case "/private.tgz?token=" + secret:
			if password != secret {
				w.WriteHeader(http.StatusUnauthorized)
				return
			}
			http.Redirect(w, r, elsewhere, http.StatusFound)
		case "/busy.tgz":
			if busy.Add(1) == 1 {
				w.WriteHeader(http.StatusTooManyRequests)
			}
			send(w, archive)
		default:
			http.NotFound(w, r)
		}
	})
	f := newFetcher(t)
	wantModule(t, f, url+"/a/header", "top")
	wantModule(t, f, url+"/a/header//sub", "sub")
	wantModule(t, f, url+"/meta", "sub")
	wantModule(t, f, url+"/busy.tgz//repo-1a2b", "top")
	wantRefusal(t, f, url+"/loop", "following 10 locations")
	wantRefusal(t, f, url+"/file", "a path on this machine")
	wantRefusal(t, f, url+"/page", "put git:: before")

	private := url + "/private.tgz//repo-1a2b?token=" + secret
	wantModule(t, newFetcher(t), strings.Replace(private, "://", "://u:"+secret+"@", 1), "top")
	netrc := filepath.Join(f.Env["HOME"], ".netrc")
	testkit.Write(t, netrc, "default login u password "+secret+"\n")
	wantRefusal(t, f, private, "401 Unauthorized")
	testkit.Write(t, netrc, "machine 127.0.0.1 login u password "+secret+"\n")
	wantModule(t, f, private, "top")
}
