package main

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/terrace-iac/terrace/internal/testkit/httpstate"
)

func init() {
	// servestates serves the http backend until the script ends. $STATES/NAME is a state's address.
	scriptCommands["servestates"] = func(ts *testscript.TestScript, _ bool, _ []string) {
		ts.Setenv("STATES", httpstate.Start(scriptTB{script: ts}).URL)
	}
}

// scriptTB is as much of a test as a server needs, since a script's commands are not given theirs.
type scriptTB struct {
	testing.TB
	script *testscript.TestScript
}

func (scriptTB) Helper() {}

func (s scriptTB) Cleanup(f func()) { s.script.Defer(f) }
