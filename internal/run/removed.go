package run

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/bundle"
	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/job"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/orphan"
	"github.com/terrace-iac/terrace/internal/review"
	"github.com/terrace-iac/terrace/internal/stack"
	"github.com/terrace-iac/terrace/internal/state"
	"github.com/terrace-iac/terrace/internal/tree"
)

// A removal is a run that destroys stacks which are gone, in a shadow of the tree at a commit that had them.
// It has a journal entry of its own, and its results join those of the run of the present stacks.
type removal struct {
	*Run
	version *orphan.Version
	// last is set if its stacks had downstreams that stay. Those must let go first.
	last     bool
	outcomes Outcomes
	reviews  map[*Node]review.Stack
}

// past is what the run of a removal knows of the present.
type past struct {
	*orphan.Version
	present *Run
}

// findRemoved returns the stacks that a request is to destroy for being gone, or nil.
func findRemoved(ctx context.Context, t *tree.Tree, req api.Request) (*orphan.Removal, error) {
	args := t.Locator.Args.WithEnvironment(t.Locator.Environment())
	ref, _ := tree.GitRef(req.Select)
	switch {
	case args.Applies() && req.OutDir != "":
		return removedInBundle(ctx, t, req)
	case !req.Allow.Removed || (args.Command() != "plan" && !args.Applies()):
		return nil, nil
	case ref == "":
		t.Locator.Say("", api.Warning, "--filter-allow-destroy has no effect without --changed or a git filter.")
		return nil, nil
	case args.Partial() || args.Has("out") || args.PlanFile() != "" || req.Resume:
		return nil, errors.New("--filter-allow-destroy is for whole plans, without -target, -out, a plan file or --resume. To save the plan, use --out-dir")
	}
	return orphan.Removed(ctx, t, req.Select)
}

func removedInBundle(ctx context.Context, t *tree.Tree, req api.Request) (*orphan.Removal, error) {
	b, err := bundle.Open(fsys.Abs(req.Dir, req.OutDir), req.PlanKey)
	if err != nil || req.FinishDeletions {
		return nil, nil //nolint:nilerr // the apply reports that
	}
	commits := map[string]string{}
	for _, e := range lists.Filter(b.Entries(), func(e *bundle.Entry) bool { return e.Removed != "" }) {
		if dir := filepath.Join(t.Project.Root, e.Path); !fsys.Inside(req.Dir, dir) {
			continue
		} else if commits[dir] = e.Removed; !orphan.IsGone(ctx, t, dir) {
			return nil, api.Stopf("the bundle is stale: it destroys %s for being removed, which is there again. Plan again", t.Locator.Name(dir))
		}
	}
	if len(commits) == 0 {
		return nil, nil
	}
	return orphan.RemovedAt(ctx, t, req.Select, commits)
}

func hasRemoved(removed *orphan.Removal) bool {
	return removed != nil && slices.ContainsFunc(removed.Versions, func(v *orphan.Version) bool { return len(v.Stacks) > 0 })
}

// openRemovals makes the runs for the removed stacks, less those that have moved.
func (r *Run) openRemovals(ctx context.Context, removed *orphan.Removal) error {
	for _, v := range removed.Versions {
		whole, err := r.openRemoval(ctx, v, v.Stacks, false)
		if err != nil {
			return err
		}
		doomed, err := r.notMoved(ctx, whole, removed.Base)
		if err != nil {
			return err
		}
		all, err := v.Tree.Everywhere()
		if err != nil {
			return err
		}
		for _, last := range []bool{false, true} {
			part := lists.Filter(doomed, func(e *tree.Entry) bool {
				return last == slices.ContainsFunc(v.Tree.Downstreams(ctx, all, []*tree.Entry{e}), func(below *tree.Entry) bool {
					return !slices.Contains(doomed, below)
				})
			})
			if len(part) == 0 {
				continue
			}
			rm, err := r.openRemoval(ctx, v, part, last)
			if err != nil {
				return err
			}
			r.removals = append(r.removals, rm)
		}
	}
	return nil
}

// openRemoval is given entries of the version's own tree.
func (r *Run) openRemoval(ctx context.Context, v *orphan.Version, entries []*tree.Entry, last bool) (*removal, error) {
	req, args := r.Request, r.Args
	if !args.Destroys() {
		args = args.Insert("-destroy")
	}
	for _, dir := range []*string{&req.OutDir, &req.JSONOutDir} {
		if *dir != "" {
			*dir = fsys.Abs(req.Dir, *dir)
		}
	}
	req.Args, req.Dir, req.Verify, req.Allow.Downstream = args, v.Path(req.Dir), false, true // guardRemovals looks downstream
	log := newReporter(req)
	log.attach(r.Tree, args)
	scope := v.Scope(r.Runner.Scope, config.AllEffects)
	scope.Args, scope.Emit = args, log.emit
	t := tree.New(stack.NewLocator(v.Tree.Project, scope, r.Runner.Tools))
	chosen := lists.Map(entries, func(e *tree.Entry) *tree.Entry { return t.Entry(e.File) })
	t.Load(ctx, chosen)
	skipped := map[*tree.Entry]string{}
	for _, command := range []string{"destroy", args.Command()} {
		for e, block := range tree.Excluded(chosen, command) {
			skipped[e] = "excluded by " + block
		}
	}
	stacks, err := buildStacks(ctx, t, chosen, skipped)
	if err != nil {
		return nil, err
	}
	for _, n := range stacks.Active() {
		if n.Err != nil {
			return nil, fmt.Errorf("%s was removed, and does not load as it was at %.12s:\n%s", n.Name, v.Commit, v.Shown(n.Err.Error()))
		}
	}
	own := &Run{
		Request: req, Args: args, Tree: t, Runner: job.NewRunner(t, job.UsualCopies), Stacks: stacks,
		inspectors: r.inspectors, gate: r.gate, log: log, effects: newEffects(), past: &past{Version: v, present: r},
	}
	own.owners, own.Runner.Elsewhere = newStateOwners(own), own.past.state
	return &removal{Run: own, version: v, last: last}, nil
}

// state reads that of an upstream which is still there, as that is now. The answer is kept, so a stack
// is destroyed on the outputs that it was planned with, even if the run takes them away.
func (p *past) state(ctx context.Context, h *config.Header) (*state.State, error) {
	r := p.present
	file := r.Runner.Loader.FileIn(p.Real(h.Dir))
	if !r.Runner.Loader.IsFile(file) {
		file = r.Tree.Project.RootFile(p.Real(h.Dir))
	}
	if file == "" {
		return nil, nil
	}
	now, err := r.Runner.Loader.Load(ctx, file)
	if err != nil {
		return nil, err
	}
	return r.Runner.State(ctx, now)
}

// take keeps the outcomes of a phase. It returns what that means for the run of the present stacks.
func (rm *removal) take(outcomes Outcomes, err error) error {
	rm.outcomes = rm.outcomes.with(outcomes)
	refused, ok := errors.AsType[refusal](err)
	if !ok {
		return err
	}
	rm.outcomes = rm.outcomes.with(refused.over(rm.outcomes))
	return refusal{}
}

// removedResults returns those of the removed stacks, with the paths of the shadow turned into real ones.
func (r *Run) removedResults() (results []api.StackResult) {
	for _, rm := range r.removals {
		for _, s := range rm.results(rm.Stacks.Selected, rm.Stacks.left.with(rm.outcomes)) {
			if !job.HasUnsaved(fsys.Abs(rm.Request.Dir, s.Path)) {
				s.Error, s.Reason = rm.version.Shown(s.Error), rm.version.Shown(s.Reason)
			}
			results = append(results, s)
		}
	}
	return results
}

// closeRemovals ends their entries in the journal. It keeps a shadow into which a state has been rescued.
func (r *Run) closeRemovals(ctx context.Context) {
	for _, rm := range r.removals {
		result, _ := rm.log.finish(ctx, rm.ending(rm.Stacks.left.with(rm.outcomes)), nil) // the run's own result has its stacks
		r.log.addWarnings(result.Warnings)
		if slices.ContainsFunc(rm.Stacks.Selected, func(n *Node) bool { return job.HasUnsaved(n.Dir) }) {
			rm.version.Keep()
		}
	}
}
