package run

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/review"
	"github.com/terrace-iac/terrace/internal/stack"
	"github.com/terrace-iac/terrace/internal/tree"
)

// guardApply holds an apply against the guards that need no plan, before its first change.
func (r *Run) guardApply(ctx context.Context) error {
	if err := r.guardDestroy(ctx); err != nil {
		return err
	}
	return r.guardBackends(ctx)
}

// destroysAll reports whether a stack is known, before its turn, to be destroyed as a whole.
func (r *Run) destroysAll(n *Node) bool {
	args := n.fullArgs(r.Runner.Locator)
	return (r.Stacks.Reverse || args.Destroys()) && !args.Has("target")
}

// guardDestroy stops a destroy that would hit a protected environment, or pull the ground from under
// a stack that is not destroyed before it.
func (r *Run) guardDestroy(ctx context.Context) error {
	doomed := lists.Filter(r.Stacks.Active(), r.destroysAll)
	if len(doomed) == 0 {
		return nil
	}
	err := r.checkAll(func(n *Node) error {
		if r.destroysAll(n) && r.atRisk(ctx, n) {
			return review.ProtectedError(r.subject(n, true), nil)
		}
		return nil
	})
	if err != nil || r.Request.Allow.Downstream {
		return err
	}
	return r.guardDownstreams(ctx, slices.DeleteFunc(doomed, func(n *Node) bool {
		if r.mayChooseState(n) {
			return false
		}
		current, known := r.Runner.StateWithoutEngine(ctx, n.Header)
		return known && current.Empty()
	}))
}

// guardDestroyAtTurn is for what only the stack's turn tells: prevent_destroy, or a -destroy among
// arguments that come from outputs.
func (r *Run) guardDestroyAtTurn(ctx context.Context, n *Node, s *stack.Located, args engine.Args) error {
	full := s.FullArgs(args)
	switch {
	case !args.Applies() || (!full.Destroys() && !r.Stacks.Reverse):
		return nil
	case s.PreventDestroy:
		return review.ErrPreventDestroy
	case r.destroysAll(n) || full.Has("target") || r.Request.Allow.Downstream:
		return nil
	}
	return r.guardDownstreams(ctx, []*Node{n})
}

// mayChooseState reports whether the stack's state cannot be told before its hooks have run.
func (r *Run) mayChooseState(n *Node) bool {
	return n.outline == nil || n.outline.HasHooksBefore("plan", r.Args.Command())
}

// atRisk reports whether a stack is protected, and may have resources to lose.
func (r *Run) atRisk(ctx context.Context, n *Node) bool {
	if !r.subject(n, true).Protected {
		return false
	}
	if r.mayChooseState(n) {
		return true
	}
	current, err := r.Runner.State(ctx, n.Header)
	return err != nil || current.MayManage()
}

// guardDownstreams stops the destruction of stacks on which others with resources depend, unless the
// run destroys those first.
func (r *Run) guardDownstreams(ctx context.Context, doomed []*Node) error {
	if len(doomed) == 0 {
		return nil
	}
	offline, everywhere, err := r.repository(ctx)
	if err != nil {
		return err
	}
	active := r.activeFiles()
	for e, c := range offline.Configs(ctx, everywhere) {
		if c != nil {
			offline.AddIndirect(ctx, e, c.Indirect)
		}
	}
	for _, e := range tree.Stacks(everywhere) {
		if e.Header == nil && !e.Parent && !active[realFile(e.File)] {
			r.Say(nil, api.Warning, "%s does not load, so terrace cannot tell whether it depends on what is destroyed.", e.Name)
		}
	}
	files := map[string]bool{}
	for _, n := range doomed {
		files[realFile(n.File)] = true
	}
	all := offline.WithUpstreams(ctx, everywhere) // a dependency may name a stack through a link too
	var standing []string
	for _, e := range offline.Downstreams(ctx, all, lists.Filter(all, func(e *tree.Entry) bool { return files[realFile(e.File)] })) {
		if !e.Parent && (!r.Stacks.Reverse || !active[realFile(e.File)]) {
			standing = append(standing, r.standing(ctx, e)...)
		}
	}
	return standingError(standing)
}

func standingError(standing []string) error {
	if len(standing) == 0 {
		return nil
	}
	return api.Stopf("stacks that depend on what would be destroyed are still there:\n  %s\n"+
		"Destroy them first, or with it, or pass --allow-downstream.", strings.Join(standing, "\n  "))
}

// standing says, in one line or none, that a stack has resources or may have.
func (r *Run) standing(ctx context.Context, e *tree.Entry) []string {
	h, err := r.Runner.Loader.Load(ctx, e.File)
	if err != nil {
		return []string{fmt.Sprintf("%s: its state cannot be read: %v", e.Name, err)}
	}
	switch current, err := r.Runner.State(ctx, h); {
	case err != nil:
		return []string{fmt.Sprintf("%s: its state cannot be read: %v", e.Name, err)}
	case current.OutputsOnly:
		return []string{e.Name + ": only the outputs of its state can be read"}
	case current.ManagedCount() > 0:
		return []string{fmt.Sprintf("%s still has resources (%d)", e.Name, current.ManagedCount())}
	case r.Runner.RequireSaved(ctx, h) != nil:
		return []string{e.Name + " has a state that could not be saved"}
	}
	return nil
}
