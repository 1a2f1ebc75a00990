package orchestrator

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/backend"
	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/plan"
	"github.com/terrace-iac/terrace/internal/runner"
	"github.com/terrace-iac/terrace/internal/tree"
)

// guardDestroy stops a destroy that would hit a protected environment, or pull the ground from under
// a stack that is not destroyed with it.
func (r *run) guardDestroy(ctx context.Context) error {
	if !r.reverse || r.args.Has("target") {
		return nil
	}
	err := r.checkEach(func(n *node) error {
		if r.atRisk(ctx, n) {
			return protectedError(r.project.Environment(n.Dir).Name, nil)
		}
		return nil
	})
	if err != nil || r.req.Allow.Downstream {
		return err
	}
	return r.guardDownstreams(ctx, slices.DeleteFunc(r.active(), func(n *node) bool {
		state, known := r.peek(ctx, n)
		return known && state.ManagedCount()+len(state.Outputs) == 0
	}))
}

func (r *run) guardDownstreams(ctx context.Context, nodes []*node) error {
	if len(nodes) == 0 {
		return nil
	}
	offline := r.newTree(true)
	everywhere, err := offline.Everywhere()
	if err != nil {
		return err
	}
	var doomed []*tree.Entry
	for _, n := range nodes {
		doomed = append(doomed, offline.Entry(n.File))
	}
	for e, c := range offline.Configs(ctx, everywhere) {
		if c != nil {
			offline.AddIndirect(ctx, e, c.Indirect)
		} else if n := r.nodes[e.Name]; !e.Parent && (n == nil || !n.runs) && e.Header == nil {
			r.say(nil, runner.Warning, "%s does not load, so terrace cannot tell whether it depends on what is destroyed.", e.Name)
		}
	}
	var standing []string
	for _, e := range offline.Downstreams(ctx, everywhere, doomed) {
		if n := r.nodes[e.Name]; e.Parent || (n != nil && n.runs && r.reverse) {
			continue
		}
		if count, err := r.resourceCount(ctx, e.File); err != nil {
			standing = append(standing, fmt.Sprintf("%s: its state cannot be read: %v", e.Name, err))
		} else if count > 0 {
			standing = append(standing, fmt.Sprintf("%s still has resources (%d)", e.Name, count))
		}
	}
	if len(standing) == 0 {
		return nil
	}
	return api.Stopf("stacks that depend on what would be destroyed are still there:\n  %s\nDestroy them first, or with it, or pass --allow-downstream.", strings.Join(standing, "\n  "))
}

func (r *run) resourceCount(ctx context.Context, file string) (int, error) {
	stack, err := r.runner.Loader.Load(ctx, file)
	if err != nil {
		return 0, err
	}
	state, err := r.runner.State(ctx, stack)
	if err != nil {
		return 0, err
	}
	return state.ManagedCount(), nil
}

func (r *run) peek(ctx context.Context, n *node) (*backend.State, bool) {
	if n.look == nil || n.look.Sketch == nil || len(n.look.Hooks) > 0 {
		return nil, false
	}
	return r.runner.Peek(ctx, n.look)
}

// atRisk reports whether a stack is protected, and may have resources to lose.
func (r *run) atRisk(ctx context.Context, n *node) bool {
	if r.req.Allow.Destroy || !r.project.Environment(n.Dir).Protected {
		return false
	}
	if n.look == nil || len(n.look.Hooks) > 0 { // a hook may lead the engine to another state
		return true
	}
	state, err := r.runner.State(ctx, n.Header)
	return err != nil || state.ManagedCount() > 0
}

func (r *run) guardProtected(n *node, changes []Change) error {
	environment := r.project.Environment(n.Dir)
	lost := lists.Filter(changes, Change.Destructive)
	if r.req.Allow.Destroy || !environment.Protected || len(lost) == 0 {
		return nil
	}
	return protectedError(environment.Name, lost)
}

func protectedError(environment string, lost []Change) error {
	var lines strings.Builder
	for _, c := range lost {
		fmt.Fprintf(&lines, "\n  %s %s", c.Action, c.Address)
	}
	return api.Stopf("it would delete or replace resources, and %s is protected%s\nIf that is intended, pass --allow-destroy.", environment, &lines)
}

// guardReview holds the plans that were just made against the guards.
func (r *run) guardReview() error {
	return r.checkEach(func(n *node) error {
		if n.result.Status == Deferred {
			return nil
		}
		return r.guardProtected(n, n.result.Changes)
	})
}

var errPreventDestroy = api.Stopf("prevent_destroy is set\nTo destroy the stack, take that out of its %s first.", config.StackFile)

func (r *run) guardPreventDestroy(site *runner.Site, args engine.Args) error {
	if site.PreventDestroy && args.Applies() && r.runner.FullArgs(site, args).Destroys() {
		return errPreventDestroy
	}
	return nil
}

// guardSavedPlan treats a plan file that leaves nothing of its stack as the destroy that it is.
func (r *run) guardSavedPlan(ctx context.Context, n *node, job *runner.Job, p *runner.Planned) error {
	if r.reverse || len(p.Outputs) > 0 || len(p.Changes) == 0 || slices.ContainsFunc(p.Changes, func(c plan.Change) bool { return c.Action != plan.Delete }) {
		return nil
	}
	state, err := job.State(ctx)
	switch {
	case err != nil || state.ManagedCount() > len(p.Changes):
		return err
	case job.PreventDestroy:
		return errPreventDestroy
	case r.req.Allow.Downstream:
		return nil
	}
	return r.guardDownstreams(ctx, []*node{n})
}
