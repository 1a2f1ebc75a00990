package run

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/bundle"
	"github.com/terrace-iac/terrace/internal/deletion"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/memo"
	"github.com/terrace-iac/terrace/internal/plan"
	"github.com/terrace-iac/terrace/internal/review"
	"github.com/terrace-iac/terrace/internal/state"
	"github.com/terrace-iac/terrace/internal/tree"
)

// A deletionSurvey is some stacks that delete, and all below them, as package deletion wants them.
type deletionSurvey struct {
	// stacks has upstreams first.
	stacks []*deletion.Stack
	byNode map[*Node]*deletion.Stack
}

func (s deletionSurvey) of(n *Node) *deletion.Stack { return s.byNode[n] }

func (s deletionSurvey) order(waitForOutside bool) map[string]deletion.Steps {
	return deletion.Order(s.stacks, waitForOutside)
}

// survey reads the states below some stacks. plans has what those will do, as far as that is known.
func (r *Run) survey(ctx context.Context, deleting map[*Node]*doomedPlan, plans map[*Node]*plan.Plan) deletionSurvey {
	s, below := deletionSurvey{byNode: map[*Node]*deletion.Stack{}}, r.Stacks.below(slices.Collect(maps.Keys(deleting)))
	nodes := lists.Filter(r.Stacks.Active(), func(n *Node) bool { return below[n] || deleting[n] != nil })
	s.stacks = tree.Map(nodes, func(n *Node) *deletion.Stack {
		if doomed := deleting[n]; doomed != nil && doomed.state != nil {
			return &deletion.Stack{Name: n.Name, Plan: doomed.plan, State: doomed.state}
		}
		return &deletion.Stack{Name: n.Name, Plan: plans[n], State: r.stateOrNil(ctx, n)}
	})
	for i, n := range nodes {
		s.byNode[n] = s.stacks[i]
	}
	for n, own := range s.byNode {
		below := r.Stacks.below([]*Node{n})
		own.Below = lists.Map(lists.Filter(nodes, func(other *Node) bool { return below[other] }), s.of)
		if deletion.Concerns(own.Plan) {
			own.Below = append(own.Below, r.outsideBelow(ctx, n)...)
		}
	}
	return s
}

func (r *Run) stateOrNil(ctx context.Context, n *Node) *state.State {
	current, err := r.Runner.State(ctx, n.Header)
	if err != nil {
		return nil
	}
	return current
}

// outsideBelow returns the downstreams of a stack that are not in the run. Their states are read only
// where that takes no engine and no hook.
func (r *Run) outsideBelow(ctx context.Context, n *Node) (outside []*deletion.Stack) {
	if !r.Request.Select.Narrows() && !r.Request.Resume && len(r.Stacks.left) == 0 && r.Request.Dir == r.Tree.Project.Root {
		return nil
	}
	whole, err := r.outsiders.repository.Get(struct{}{}, func() (wholeRepository, error) {
		offline, everywhere, err := r.repository(ctx)
		if err != nil {
			return wholeRepository{}, err
		}
		return wholeRepository{offline, offline.WithUpstreams(ctx, everywhere)}, nil
	})
	if err != nil {
		return nil
	}
	active, own := r.activeFiles(), realFile(n.File)
	for _, e := range whole.tree.Downstreams(ctx, whole.entries, lists.Filter(whole.entries, func(e *tree.Entry) bool { return realFile(e.File) == own })) {
		if e.Parent || active[realFile(e.File)] {
			continue
		}
		s, _ := r.outsiders.stacks.Get(e.File, func() (*deletion.Stack, error) {
			s := &deletion.Stack{Name: e.Name, Outside: true}
			if h, err := r.Runner.Loader.Load(ctx, e.File); err == nil {
				s.State, _ = r.Runner.StateWithoutEngine(ctx, h)
			}
			return s, nil
		})
		outside = append(outside, s)
	}
	return outside
}

// unselectedBelow returns the downstreams of a stack that have changes in the bundle, and are not in the run.
func (a *reviewedApply) unselectedBelow(ctx context.Context, n *Node) (stacks []*deletion.Stack) {
	r, active := a.run, a.run.activeFiles()
	below := map[string]bool{r.path(n): true}
	for _, e := range bundle.InOrder(a.bundle.Entries()) {
		if !slices.ContainsFunc(e.Upstreams, func(path string) bool { return below[path] }) {
			continue
		}
		dir := filepath.Join(r.Tree.Project.Root, e.Path)
		if below[e.Path] = true; !e.Status.Pending() || active[realFile(r.Tree.FileIn(dir))] {
			continue
		}
		reviewed, _ := a.bundle.Review(e) // without its plan, any of its objects may be a user
		s := &deletion.Stack{Name: r.Runner.Name(dir), Plan: reviewed.Plan}
		if h, err := r.Runner.Loader.Load(ctx, r.Tree.FileIn(dir)); err == nil {
			s.State, _ = r.Runner.State(ctx, h) // one that cannot be read may hold a user
		}
		if s.State != nil || reviewed.Progress.Phase != review.Applied {
			stacks = append(stacks, s)
		}
	}
	return stacks
}

// outsiders holds what has been read of the stacks that are not in the run.
type outsiders struct {
	repository memo.Map[struct{}, wholeRepository]
	stacks     memo.Map[string, *deletion.Stack] // by stack file
}

type wholeRepository struct {
	tree    *tree.Tree
	entries []*tree.Entry
}

// withSteps adds to the outcomes of a plan the order that its apply would give to deletions.
func (r *Run) withSteps(ctx context.Context, planned Outcomes) Outcomes {
	deleting, plans := map[*Node]*doomedPlan{}, map[*Node]*plan.Plan{}
	for n, o := range planned {
		if plans[n] = o.plan; r.ordersDeletions() && deletion.Concerns(o.plan) && ctx.Err() == nil {
			deleting[n] = &doomedPlan{}
		}
	}
	maps.DeleteFunc(deleting, func(n *Node, _ *doomedPlan) bool { // it has no downstream, so its state need not be read
		return len(r.Stacks.below([]*Node{n}))+len(r.outsideBelow(ctx, n)) == 0
	})
	steps := r.survey(ctx, deleting, plans).order(r.Request.HoldDeletions)
	for n, o := range planned {
		o.Steps = r.describeOrder(n, steps[n.Name])
		planned[n] = o
	}
	return planned
}

func (r *Run) sayOrder(n *Node, steps deletion.Steps) {
	for _, line := range r.describeOrder(n, steps) {
		r.Say(n, api.Notice, "%s.", line)
	}
}

// describeOrder gives a line for each step.
func (r *Run) describeOrder(n *Node, steps deletion.Steps) (lines []string) {
	add := func(steps []deletion.Step, format string) {
		for _, s := range steps {
			object := r.Runner.Secrets.Of(n.Dir).Addresses(plan.Unparked(s.Address))
			if s.Action == plan.Replace || s.Deposed != "" || plan.IsParked(s.Address) {
				object = "the old " + object
			}
			lines = append(lines, fmt.Sprintf(format, object, listed(s.Stacks)))
		}
	}
	add(steps.First, "%s is deleted first, before %s")
	add(steps.Last, "%s is deleted last, after %s")
	add(steps.Unordered, "%s is deleted although %s, outside this run, may use it")
	return lines
}
