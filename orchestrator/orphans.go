package orchestrator

import (
	"context"

	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/orphan"
	"github.com/terrace-iac/terrace/internal/runner"
	"github.com/terrace-iac/terrace/internal/tree"
)

// warnOfOrphans looks for states that have lost their stacks. wait returns once it has reported them.
func (r *run) warnOfOrphans(ctx context.Context) (wait func()) {
	var stacks []*config.Header
	for _, n := range r.active() {
		if n.Header != nil {
			stacks = append(stacks, n.Header)
		}
	}
	var (
		orphans []orphan.Orphan
		err     error
	)
	done := make(chan struct{})
	go func() {
		defer close(done)
		// A tree of its own, on the runner that has looked at the run's stacks already.
		orphans, err = orphan.FindBeside(ctx, tree.New(r.project, r.runner), stacks)
	}()
	return func() {
		<-done
		for _, o := range orphans {
			r.say(nil, runner.Warning, "%s", o.Message())
		}
		if err != nil && ctx.Err() == nil {
			r.say(nil, runner.Warning, "The search for states without a stack is incomplete: %v", err)
		}
	}
}
