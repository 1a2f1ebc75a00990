package main

import (
	"testing"

	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/testkit/httpstate"
)

// TestMoveOverHTTP runs its scripts with a locking backend at $STATES.
func TestMoveOverHTTP(t *testing.T) {
	t.Parallel()
	runScripts(t, "mv_http", func(t testing.TB) process.Env { return process.Env{"STATES": httpstate.Start(t).URL} })
}
