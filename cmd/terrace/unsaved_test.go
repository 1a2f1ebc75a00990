//go:build unix

package main

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/terrace-iac/terrace/internal/testkit"
)

const unsavedTree = `
-- db/main.tf --
resource "terraform_data" "it" {
  provisioner "local-exec" { command = "echo made >>\"$WORK/made\"" }
}
-- db/terragrunt.hcl --
include { path = "../root.hcl" }
`

// Both rules match every error. A retry would make the resource again, and to ignore would report success.
const (
	retryAnything = `errors {
  retry "any" {
    retryable_errors   = [".*"]
    max_attempts       = 2
    sleep_interval_sec = 0
  }
}`
	ignoreAnything = `errors {
  ignore "any" { ignorable_errors = [".*"] }
}`
)

func TestAnUnsavedStateStopsTheStackUntilItIsPushed(t *testing.T) {
	t.Parallel()
	testkit.EachEngine(t, func(t *testing.T, engine string) {
		e, file := failToSave(t, engine, retryAnything)
		for _, rerun := range []string{
			"run-all apply --non-interactive --resume",
			"run-all apply --non-interactive",
			"run-all destroy --non-interactive",
			"apply -auto-approve --working-dir db",
		} {
			t.Log(rerun)
			e.command(strings.Fields(rerun)...).start().exits(3, filepath.Base(file))
			e.expectMade(1, "")
		}
		e.command("state", "push", filepath.Base(file), "--working-dir", "db").start().exits(0)
		e.command(applyAll...).start().exits(0)
		e.expectMade(1, "it")
	})
}

func TestAnUnsavedStateStopsTheStackUntilItIsRemoved(t *testing.T) {
	t.Parallel()
	engine := testkit.Engine(t)
	e, file := failToSave(t, engine, ignoreAnything)
	e.command(applyAll...).start().exits(3, filepath.Base(file))
	e.expectMade(1, "")
	if err := os.Remove(file); err != nil {
		t.Fatal(err)
	}
	e.command(applyAll...).start().exits(0)
	e.expectMade(2, "it") // the user has given up the first
}

// failToSave applies a stack while its backend refuses to write, and returns the file that holds the state.
// The backend works again afterwards.
func failToSave(t *testing.T, engine, rule string) (*estate, string) {
	e := newEstate(t, engine, true, unsavedTree+rule)
	refusing := e.refuseWrites()
	e.command(applyAll...).start().exits(1)
	refusing.Store(false)
	e.expectMade(1, "")
	files, err := filepath.Glob(filepath.Join(e.dir, "db", "errored-*.tfstate"))
	if err != nil || len(files) != 1 {
		t.Fatalf("the stack's folder has the unsaved states %q, want one: %v", files, err)
	}
	return e, files[0]
}

// refuseWrites puts a proxy before the backend, which turns away new states while the result is true.
func (e *estate) refuseWrites() *atomic.Bool {
	target, err := url.Parse(e.server.URL)
	if err != nil {
		e.Fatal(err)
	}
	refusing, pass := &atomic.Bool{}, httputil.NewSingleHostReverseProxy(target)
	refusing.Store(true)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost && refusing.Load() {
			w.WriteHeader(http.StatusForbidden) // after a 5xx the engine would wait and try again
			return
		}
		pass.ServeHTTP(w, r)
	}))
	e.Cleanup(proxy.Close)
	e.write("root.hcl", strings.ReplaceAll(e.read("root.hcl"), e.server.URL, proxy.URL))
	return refusing
}

func (e *estate) expectMade(times int, saved string) {
	e.Helper()
	if got := strings.Count(e.read("made"), "\n"); got != times || e.resources("db") != saved {
		e.Fatalf("made %d times, want %d; the backend has %q, want %q", got, times, e.resources("db"), saved)
	}
}
