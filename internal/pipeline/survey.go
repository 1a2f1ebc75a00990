package pipeline

import (
	"context"
	"fmt"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/stack"
	"github.com/terrace-iac/terrace/internal/tree"
)

// Survey finds the stacks of a tree in the repository at top. It fails if one does not load, since
// its upstreams might change the order.
func Survey(ctx context.Context, t *tree.Tree, top string) (Tree, error) {
	found, err := t.Find()
	if err != nil {
		return Tree{}, err
	}
	entries := tree.Stacks(found)
	t.Link(ctx, entries)
	entries = slices.DeleteFunc(entries, func(e *tree.Entry) bool { return e.Parent })
	for _, e := range entries {
		if e.Err != nil {
			return Tree{}, fmt.Errorf("%s does not load:\n%w", e.Name, e.Err)
		}
	}
	survey := Tree{Project: t.Project, Folder: fsys.Rel(top, t.Project.Root)}
	for _, e := range entries {
		o, _ := t.Locator.OutlineLocally(ctx, e.Header) // what it lacks, such as a variable, a job may have
		if o != nil {
			t.AddIndirect(ctx, e, o.Indirect)
			s, err := o.Located()
			survey.ReadsStates = survey.ReadsStates || (err == nil && len(s.States) > 0)
		}
		survey.Stacks = append(survey.Stacks, Stack{
			Path: e.Name, Environment: t.Project.Environment(e.Dir).Name, StateInCheckout: stateIn(top, o),
			Upstreams: each(e.Upstreams(), func(upstream *tree.Entry) string { return upstream.Name }),
		})
	}
	return survey, nil
}

func stateIn(top string, o *stack.Outline) bool {
	if o == nil || !o.State.Local() || !o.State.Location.Known() || o.Empty() {
		return false
	}
	path := o.State.Settings["path"]
	return path != cty.NilVal && path.Type() == cty.String && path.IsKnown() && !path.IsNull() && fsys.Inside(top, path.AsString())
}
