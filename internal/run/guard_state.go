package run

import (
	"context"
	"path/filepath"
	"slices"
	"sync"

	"github.com/terrace-iac/terrace/internal/journal"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/memo"
	"github.com/terrace-iac/terrace/internal/review"
	"github.com/terrace-iac/terrace/internal/state"
	"github.com/terrace-iac/terrace/internal/tree"
)

// stateOwners guards against two stacks with one state: among those of the run, and for an apply
// anywhere in the repository.
type stateOwners struct {
	run    *Run
	claims review.Claims
	// ledger is the journal as the run found it.
	ledger func() journal.Ledger
	// others has the stacks outside the run by their locations, found once for the run.
	others memo.Map[struct{}, map[state.Location]string]
	// cleared has the location at which a stack was held against the others before the run.
	cleared sync.Map
}

func newStateOwners(r *Run) *stateOwners {
	return &stateOwners{run: r, ledger: sync.OnceValue(func() (ledger journal.Ledger) {
		_ = r.log.journal.Update(&ledger) // without a journal, nothing has been seen
		return ledger
	})}
}

// guard stops the run before it starts, for the stacks whose states no hook can move. The others are
// only expected where they point now, and are judged when their hooks have run.
func (o *stateOwners) guard(ctx context.Context) error {
	r, refused := o.run, refusal{}
	if err := r.guardHandovers(); err != nil || r.Request.Allow.SharedState {
		return err
	}
	var hooked []*Node
	for _, n := range r.Stacks.Active() {
		switch {
		case n.outline == nil:
		case r.mayChooseState(n):
			hooked = append(hooked, n)
		default:
			if err := o.claims.Claim(n.Name, n.outline.State.Location); err != nil {
				refused[n] = err
			}
		}
	}
	for _, n := range hooked {
		o.claims.Expect(n.Name, n.outline.State.Location)
	}
	if len(refused) > 0 {
		return refused
	}
	return r.checkAll(func(n *Node) error {
		if r.mayChooseState(n) || !o.isUnseen(n, n.outline.State.Location) {
			return nil
		}
		o.cleared.Store(n, n.outline.State.Location)
		if current, known := r.Runner.StateWithoutEngine(ctx, n.Header); known && !current.MayManage() {
			return nil
		}
		return o.checkOthers(ctx, n, n.outline.State.Location)
	})
}

// ClaimFor returns what a stack's job asks before its engine uses a state.
func (r *Run) ClaimFor(n *Node) func(context.Context, state.Location) error {
	o := r.owners
	return func(ctx context.Context, location state.Location) error {
		if r.Request.Allow.SharedState {
			return nil
		}
		if err := o.claims.Claim(n.Name, location); err != nil {
			return err
		}
		if cleared, _ := o.cleared.Load(n); cleared == location || !o.isUnseen(n, location) {
			return nil
		}
		return o.checkOthers(ctx, n, location)
	}
}

// isUnseen reports whether an apply meets a state that this checkout has not seen the stack write.
// Only then is it worth loading the rest of the repository.
func (o *stateOwners) isUnseen(n *Node, location state.Location) bool {
	r := o.run
	return r.Args.Applies() && location.Known() && (n.outline == nil || !n.outline.State.InOwnFolder()) &&
		o.ledger().Holdings[r.Runner.Portable(location.String())].Path != r.path(n)
}

func (o *stateOwners) checkOthers(ctx context.Context, n *Node, location state.Location) error {
	others, err := o.others.Get(struct{}{}, func() (map[state.Location]string, error) { return o.findOthers(ctx) })
	if other := others[location]; other != "" {
		return review.SharedStateError(location, n.Name, other)
	}
	return err
}

func (o *stateOwners) findOthers(ctx context.Context) (map[state.Location]string, error) {
	offline, everywhere, err := o.run.repository(ctx)
	if err != nil {
		return nil, err
	}
	// A unit that has only changed its path may keep its state, which its leftover then names too.
	entries := lists.Filter(tree.Stacks(everywhere), func(e *tree.Entry) bool { return !offline.IsLeftover(e.File) })
	active, others := o.run.activeFiles(), map[state.Location]string{}
	for i, location := range tree.Map(entries, func(e *tree.Entry) state.Location {
		if active[realFile(e.File)] || e.Header == nil || e.Parent || e.Header.Exclude.Covers("apply") {
			return state.Location{}
		}
		if outline := offline.OutlineForState(ctx, o.run.Runner.Locator, e); outline != nil && !outline.Empty() {
			return outline.State.Location
		}
		return state.Location{}
	}) {
		if location.Known() && others[location] == "" {
			others[location] = entries[i].Name
		}
	}
	return others, nil
}

// guardHandovers stops a run that has a stack at either end of a move of resources that broke off.
func (r *Run) guardHandovers() error {
	handovers, err := r.log.journal.Handovers()
	for _, h := range handovers {
		if slices.ContainsFunc(r.Stacks.Active(), func(n *Node) bool { return r.path(n) == h.From || r.path(n) == h.To }) {
			return h.Unfinished(func(path string) string { return r.Runner.Name(filepath.Join(r.Runner.Root, path)) })
		}
	}
	return err
}
