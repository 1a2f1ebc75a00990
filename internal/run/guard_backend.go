package run

import (
	"context"
	"slices"

	"github.com/kballard/go-shellquote"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/orphan"
	"github.com/terrace-iac/terrace/internal/tree"
)

// guardBackends stops a stack that would start from nothing, while git or the journal knows that its
// backend pointed to a state with resources. A fresh clone has no working copy that could tell.
func (r *Run) guardBackends(ctx context.Context) error {
	active := r.Stacks.Active()
	mayBeBlank := tree.Map(active, func(n *Node) bool {
		s, located := n.early()
		if !located || r.Runner.Reconfigured(s) {
			return false
		}
		current, known := r.Runner.StateWithoutEngine(ctx, n.Header)
		return !known || !current.Exists()
	})
	var blank []*config.Header
	for i, n := range active {
		if mayBeBlank[i] {
			blank = append(blank, n.Header)
		}
	}
	if len(blank) == 0 {
		return nil
	}
	orphans, _ := orphan.Redirected(ctx, tree.New(r.Runner.Locator), blank) // what it finds still counts
	return r.checkAll(func(n *Node) error {
		i := slices.IndexFunc(orphans, func(o orphan.Orphan) bool { return o.Path == r.Runner.Name(n.Dir) })
		if i < 0 {
			return nil
		}
		if current, err := r.Runner.State(ctx, n.Header); err != nil || current.Exists() {
			return err
		}
		return api.Stopf("the backend changed from %s to %s, and no state was found at the new place.\n"+
			"`terrace backend migrate %s %[3]s` moves the state. `terrace init -reconfigure` in the stack's folder leaves it behind",
			orphans[i].Location.Shown(), orphans[i].Now.Shown(), shellquote.Join(orphans[i].Path))
	})
}
