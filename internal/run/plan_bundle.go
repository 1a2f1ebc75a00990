package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/terrace-iac/terrace/internal/bundle"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/review"
)

// planIntoBundle plans into the request's bundle. It also enters the stacks that get no plan, so that
// an earlier one cannot pass for theirs.
func (r *Run) planIntoBundle(ctx context.Context, opts planOptions) (Outcomes, error) {
	b, err := bundle.Extend(fsys.Abs(r.Request.Dir, r.Request.OutDir), r.Request.PlanKey)
	if err != nil {
		return nil, fmt.Errorf("cannot add to the bundle: %w; remove the folder to start afresh", err)
	}
	var kept sync.Map
	opts.into = b
	opts.keep = func(n *Node, s review.Stack) error {
		kept.Store(n, true)
		s.Args = lists.Map(s.Args, r.Runner.Portable)
		e := &bundle.Entry{
			Path: r.path(n), Folder: n.Name, Environment: r.Tree.Project.Environment(n.Dir).Name,
			Upstreams: lists.Map(r.Stacks.upstreams(n), r.path),
		}
		if r.past != nil {
			e.Removed = r.past.Commit
		}
		return b.Put(e, s)
	}
	outcomes, err := r.planAll(ctx, opts)
	all := r.Stacks.left.with(outcomes)
	for _, n := range r.Stacks.Selected {
		if _, ok := kept.Load(n); !ok {
			err = errors.Join(err, opts.keep(n, r.shown(n, all[n], r.Args, nil)))
		}
	}
	for _, e := range b.Entries() { // an environment that is planned again is planned without them
		if r.past == nil && slices.Contains(r.Request.Select.Environments, e.Environment) && r.isGone(e) {
			b.Drop(e)
		}
	}
	whole := ""
	if r.Runner.Many && !r.Request.Select.Narrows() {
		whole = r.Tree.Project.Path(r.Request.Dir)
	}
	return outcomes, errors.Join(err, b.Save(whole))
}
