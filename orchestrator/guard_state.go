package orchestrator

import (
	"context"
	"slices"
	"sync"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/journal"
	"github.com/terrace-iac/terrace/internal/runner"
	"github.com/terrace-iac/terrace/internal/tree"
)

// claims holds which stack each state belongs to in this run.
type claims struct {
	sync.Mutex
	owners map[string]*node
}

func sharedStateError(location, a, b string) error {
	return api.Stopf("%s and %s resolve to one state, %s\nEach would destroy the other's resources. "+
		"Give each a key of its own, as with path_relative_to_include(), or pass --allow-shared-state.", a, b, location)
}

// claim stops a stack whose state is another's. Most are found before the run; this catches those
// whose backend settings come from outputs.
func (r *run) claim(n *node, site *runner.Site) error {
	location := site.Store.Location
	if location == "" || r.req.Allow.SharedState || (!r.args.NeedsInputs() && !r.args.WritesState()) {
		return nil
	}
	r.claims.Lock()
	defer r.claims.Unlock()
	if owner := r.claims.owners[location]; owner != nil && owner != n {
		return sharedStateError(location, owner.Name, n.Name)
	}
	if r.claims.owners == nil {
		r.claims.owners = map[string]*node{}
	}
	r.claims.owners[location] = n
	return nil
}

func (r *run) guardSharedState(ctx context.Context) error {
	err := r.checkEach(func(n *node) error {
		if n.look == nil {
			return nil
		}
		return r.claim(n, n.look)
	})
	if err != nil || !r.args.Applies() || r.req.Allow.SharedState || !r.mayBeAnothers(ctx) {
		return err
	}
	offline := r.newTree(true)
	everywhere, err := offline.Everywhere()
	if err != nil {
		return err
	}
	others := slices.DeleteFunc(tree.Stacks(everywhere), func(e *tree.Entry) bool { return r.nodes[e.Name] != nil && r.nodes[e.Name].runs })
	offline.Load(ctx, everywhere)
	locations := tree.Map(others, func(e *tree.Entry) string { return r.locationOf(ctx, offline, e) })
	for i, other := range others {
		if owner := r.claims.owners[locations[i]]; owner != nil {
			r.fail(owner, sharedStateError(locations[i], owner.Name, other.Name))
			err = errReported
		}
	}
	return err
}

// mayBeAnothers reports whether a selected stack has a state that this checkout has not seen it
// write. Only then is it worth loading the rest of the repository.
func (r *run) mayBeAnothers(ctx context.Context) bool {
	var ledger journal.Ledger
	_ = r.record.Update(&ledger) // without a journal, nothing has been seen
	return slices.ContainsFunc(r.active(), func(n *node) bool {
		if n.look == nil || n.look.Store.Location == "" || n.look.OwnState() || ledger.Holdings[r.runner.Portable(n.look.Store.Location)].Path == r.project.Path(n.Dir) {
			return false
		}
		state, known := r.runner.Peek(ctx, n.look)
		return !known || state.ManagedCount() > 0
	})
}

// locationOf runs no command of a stack that is not selected, unless its backend settings need one.
func (r *run) locationOf(ctx context.Context, offline *tree.Tree, e *tree.Entry) string {
	if e.Header == nil || e.Parent || e.Header.Exclude.Covers("apply") {
		return ""
	}
	site, _ := offline.Runner.Look(ctx, e.Header)
	if site != nil && site.HasUnknown(config.PartBackend) {
		if stack, err := r.runner.Loader.Load(ctx, e.File); err == nil {
			site, _ = r.runner.Glance(ctx, stack)
		}
	}
	if site == nil || (site.Sketch != nil && site.Empty()) {
		return ""
	}
	return r.runner.Location(site)
}
