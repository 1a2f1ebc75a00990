package run

import (
	"context"
	"slices"
	"sync"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/orphan"
	"github.com/terrace-iac/terrace/internal/tree"
)

// warnOfOrphans looks for states that have lost their stacks. wait returns once it has reported them.
func (r *Run) warnOfOrphans(ctx context.Context) (wait func()) {
	headers := lists.Map(r.Stacks.Active(), func(n *Node) *config.Header { return n.Header })
	var (
		orphans []orphan.Orphan
		err     error
		search  sync.WaitGroup
	)
	// A tree of its own, on the locator that has outlined the run's stacks already.
	search.Go(func() { orphans, err = orphan.FindBeside(ctx, tree.New(r.Runner.Locator), headers) })
	return func() {
		search.Wait()
		for _, o := range orphans {
			if slices.ContainsFunc(r.removals, func(rm *removal) bool { return rm.Stacks.runs(rm.Stacks.byName[o.Path]) }) {
				continue
			}
			message := o.Message()
			if !r.Request.Allow.Removed {
				message += o.HowToDestroy()
			}
			r.Say(nil, api.Warning, "%s", message)
			found := api.Orphan{Path: o.Path, State: r.Runner.Secrets.Mask(o.Location.Shown())}
			if o.Resources >= 0 {
				found.Resources = &o.Resources
			}
			r.log.orphans = append(r.log.orphans, found)
		}
		if err != nil && ctx.Err() == nil {
			r.Say(nil, api.Warning, "The search for states without a stack is incomplete: %v", err)
		}
	}
}
