// Package orchestrator runs a tree of Terraform or OpenTofu stacks as one graph.
//
// A run takes a Request, emits Events, and returns a Result. It never prints, and never reads the
// terminal. The terrace command is one caller; a Go test that deploys a tree is another.
package orchestrator

import (
	"context"
	"encoding/json"

	"github.com/terrace-iac/terrace/internal/bundle"
	"github.com/terrace-iac/terrace/internal/drift"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/review"
	"github.com/terrace-iac/terrace/internal/run"
)

// inspectors look at each plan, after the guards and the policies.
var inspectors = review.Inspectors{drift.Warnings{}}

// Run runs the engine's command in every selected stack, in the order of their dependencies.
//
// The error is nil only if all went well; changes in a plan are no error. The result is never nil.
// When ctx ends, nothing new starts, and Run returns once the running engines have saved and unlocked.
func Run(ctx context.Context, req Request) (*Result, error) {
	return run.Do(ctx, req, run.Options{Inspectors: inspectors}, run.Command)
}

// RunStack runs the engine's command in the one stack in req.Dir, on its upstreams' current outputs.
// The engine has the terminal for itself, and its exit status is the result's. With OutDir,
// JSONOutDir or Verify, the stack is run as Run would run it.
func RunStack(ctx context.Context, req Request, terminal Terminal) (*Result, error) {
	return run.Do(ctx, req, run.Options{One: true, Inspectors: inspectors}, run.AtTerminal(terminal))
}

// Outputs returns the current outputs of the selected stacks, by path and name, as JSON. Sensitive
// ones are included. req.Args is not used.
func Outputs(ctx context.Context, req Request) (map[string]map[string]json.RawMessage, error) {
	req.Args, req.IgnoreOrder = []string{"output", "-json"}, true
	all := map[string]map[string]json.RawMessage{}
	_, err := run.Do(ctx, req, run.Options{}, run.ReadOutputs(all))
	return all, err
}

// Show returns the plan that the bundle in req.OutDir holds. It needs no tree, engine or state.
func Show(req Request) (*Result, error) {
	b, err := bundle.Open(fsys.Abs(req.Dir, req.OutDir), req.PlanKey)
	if err != nil {
		return nil, bundle.Unusable(err)
	}
	result, err := b.Result()
	return result, bundle.Unusable(err)
}

// Drift finds what changed outside the code in the selected stacks, and what no stack manages.
// It changes no state, takes no lock, and shares no working copy with an apply. req.Args is not used.
//
// The result is never nil. Its ExitCode is ExitError if anything could not be checked, and else
// ExitChanges if there is a finding that the baseline does not accept. Findings are no error.
func Drift(ctx context.Context, req Request, opts DriftOptions) (*Result, error) {
	return drift.Check(ctx, req, opts)
}
