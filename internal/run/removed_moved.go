package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/orphan"
	"github.com/terrace-iac/terrace/internal/plan"
	"github.com/terrace-iac/terrace/internal/stack"
	"github.com/terrace-iac/terrace/internal/state"
	"github.com/terrace-iac/terrace/internal/tree"
)

// notMoved returns the stacks of a removal that are really gone, as entries of its version. It passes over
// one whose state is empty, and says so of one that may live on under another name.
func (r *Run) notMoved(ctx context.Context, rm *removal, base *orphan.Version) (doomed []*tree.Entry, err error) {
	others, err := r.possibleHeirs(ctx, base)
	if err != nil {
		return nil, err
	}
	for _, n := range rm.Stacks.Selected {
		if _, left := rm.Stacks.left[n]; left {
			r.Say(nil, api.Notice, "%s was removed, and is not destroyed: %s.", n.Name, rm.Stacks.left[n].Reason)
			continue
		}
		current, err := rm.Runner.State(ctx, n.Header)
		if err != nil {
			return nil, fmt.Errorf("%s was removed, and its state cannot be read: %s", n.Name, rm.version.Shown(err.Error()))
		}
		if !current.MayManage() || r.Runner.Owners(ctx).Of(current.Location) != "" {
			continue
		}
		if heirs := lists.Filter(others, func(h heir) bool { return h.inherits(n, current) }); len(heirs) > 0 {
			likeliest := slices.MaxFunc(heirs, func(a, b heir) int { return likeness(a.name, n.Name) - likeness(b.name, n.Name) }).name
			r.Say(nil, api.Warning, "%s is not destroyed, since %s may be the same stack under a new name. If it is, run `%s`. "+
				"If it is not, remove the one and add the other in separate changes.", n.Name, likeliest, shellquote.Join("terrace", "mv", n.Name, likeliest))
			continue
		}
		doomed = append(doomed, rm.version.Tree.Entry(n.File))
	}
	return doomed, nil
}

// likeness counts the folders' names that two paths share.
func likeness(a, b string) int {
	return len(lists.Filter(strings.Split(a, "/"), func(name string) bool { return slices.Contains(strings.Split(b, "/"), name) }))
}

// An heir is a present stack that may have taken over from a removed one.
type heir struct {
	name string
	// isNew is set if it was not there before the change.
	isNew bool
	// outline and state are nil if they are not to be had.
	outline *stack.Outline
	state   *state.State
}

// possibleHeirs returns the stacks that the run has, and the new ones of the whole repository.
func (r *Run) possibleHeirs(ctx context.Context, base *orphan.Version) ([]heir, error) {
	all, err := r.Tree.Everywhere()
	before, beforeErr := base.Tree.Everywhere()
	was := map[string]bool{}
	for _, e := range before {
		was[base.Real(e.Dir)] = true
	}
	all = lists.Filter(tree.Stacks(all), func(e *tree.Entry) bool { return !was[e.Dir] || r.Stacks.runs(r.Stacks.byFile[e.File]) })
	r.Tree.Load(ctx, all)
	return tree.Map(lists.Filter(all, func(e *tree.Entry) bool { return !e.Parent }), func(e *tree.Entry) heir {
		h := heir{name: e.Name, isNew: !was[e.Dir]}
		if e.Header != nil {
			h.outline, _ = r.Runner.Outline(ctx, e.Header)
			if current, err := r.Runner.State(ctx, e.Header); err == nil {
				h.state = current
			}
		}
		return h
	}), errors.Join(err, beforeErr)
}

// inherits reports whether a stack has an object of the removed one's, or is new, has nothing yet, and may be
// about to make the same. Where that cannot be told, it does.
func (h heir) inherits(removed *Node, left *state.State) bool {
	switch {
	case h.state != nil && h.state.SharesObjectWith(left):
		return true
	case !h.isNew || (h.state != nil && h.state.ManagedCount() > 0):
		return false
	case h.outline == nil || left.OutputsOnly:
		return true
	}
	s, err := h.outline.Located()
	if err != nil || s.HasSetupHooks() || (s.Source != "" && removed.outline != nil && s.Source == removed.outline.Source) {
		return true
	}
	return slices.ContainsFunc(s.Module.Blocks(), func(block string) bool {
		return slices.ContainsFunc(left.Resources, func(r state.Resource) bool {
			_, within := plan.Within(block, r.Address)
			return within && r.Managed
		})
	})
}
