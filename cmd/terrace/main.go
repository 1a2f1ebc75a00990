// Command terrace runs a tree of Terraform or OpenTofu stacks as one graph.
//
// This package turns a command line into a request, and picks a view for what comes back.
package main

import (
	"context"
	"errors"
	"os"
	"runtime/debug"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/broker"
	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/orchestrator"
)

func main() {
	broker.Main()
	collectAt(200) // loading a tree makes much garbage, and keeps little
	a := newApp(process.Environ())
	ctx, stop := process.OnSignals(context.Background(), a.interrupted)
	code := a.execute(ctx, os.Args[1:])
	broker.EndHelper()
	stop()
	os.Exit(code)
}

// collectAt sets by how many percent the heap may grow between collections, unless the user has.
func collectAt(percent int) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(percent)
	}
}

// exitCode ends a command that has said all there is to say.
type exitCode int

func (exitCode) Error() string { return "" }

func exitWith(code int) error {
	if code == orchestrator.ExitDone {
		return nil
	}
	return exitCode(code)
}

func (a *app) execute(ctx context.Context, argv []string) int {
	root := a.commands()
	normal, err := a.normalise(root, argv)
	if err == nil {
		root.SetArgs(normal)
		err = root.ExecuteContext(ctx)
	}
	if err != nil && !a.parsed {
		a.screenForMistake(root.PersistentFlags(), argv)
	}
	code, said := errors.AsType[exitCode](err)
	interrupted, bySignal := errors.AsType[process.Interrupted](context.Cause(ctx))
	switch {
	case bySignal:
		return interrupted.ExitCode()
	case err == nil || said:
		return int(code)
	}
	if err = a.tools.Secrets.Error(err); api.IsStop(err) {
		a.screen.Stop(err)
		return orchestrator.ExitStopped
	}
	a.screen.Error(err)
	return orchestrator.ExitError
}
