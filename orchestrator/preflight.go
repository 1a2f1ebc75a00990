package orchestrator

import (
	"context"
	"errors"
	"fmt"

	"github.com/terrace-iac/terrace/internal/check"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/tree"
)

// preflight stops the run for the mistakes that are sure to fail it, before any engine runs.
func (r *run) preflight(ctx context.Context) error {
	if r.args.Command() != "plan" && !r.args.Applies() {
		return nil
	}
	if err := r.guardSharedState(ctx); err != nil {
		return err
	}
	if r.reverse || r.args.PlanFile() != "" || (r.args.Applies() && r.req.OutDir != "") {
		return nil // these run on what states and saved plans have, whatever the modules declare now
	}
	running := func(file string) bool { return r.byFile[file] != nil && r.byFile[file].runs && !r.req.IgnoreOrder }
	return r.checkAtOnce(func(n *node) error { return check.SureError(ctx, r.runner, n.Header, r.args, running) })
}

// checkRequest refuses what would be silently ignored.
func (r *run) checkRequest() error {
	switch {
	case (r.req.Verify || r.req.Resume) && !r.args.Applies():
		return fmt.Errorf("--verify and --resume are for apply and destroy, not %s", r.args.Command())
	case r.req.OutDir != "" && r.args.PlanFile() != "":
		return errors.New("give either --out-dir or a plan file, not both")
	}
	return nil
}

// checkEach fails each stack that is to run and does not pass a check. If any does not, the run ends.
func (r *run) checkEach(check func(*node) error) error {
	nodes := r.active()
	return r.failEach(nodes, lists.Map(nodes, check))
}

// checkAtOnce is checkEach on all cores.
func (r *run) checkAtOnce(check func(*node) error) error {
	nodes := r.active()
	return r.failEach(nodes, tree.Map(nodes, check))
}

func (r *run) failEach(nodes []*node, problems []error) (outcome error) {
	for i, err := range problems {
		if err != nil {
			r.fail(nodes[i], err)
			outcome = errReported
		}
	}
	return outcome
}
