package tree

import (
	"context"
	"fmt"
	"slices"

	"github.com/terrace-iac/terrace/internal/lists"
)

// blueprintTest returns the test of whether filters choose a blueprint, which need not exist yet. Only those
// that say type=stack count: any other is about the stacks that are generated.
func (t *Tree) blueprintTest(ctx context.Context, texts []string) (func(file string) bool, error) {
	var filters []filter
	for _, text := range texts {
		f, err := parseFilter(text)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(f.terms, term{key: "type", value: "stack"}) {
			continue
		}
		if slices.ContainsFunc(f.terms, func(t term) bool { return t.key != "type" && t.key != "name" && t.key != "path" || t.followsGraph() }) {
			return nil, fmt.Errorf("the filter %q cannot choose among blueprints: only names and paths can", text)
		}
		filters = append(filters, f)
	}
	return func(file string) bool {
		return len(filters) == 0 || t.chooses(ctx, filters, t.Entry(file))
	}, nil
}

// chooses reports whether some filter that does not start with ! keeps an entry, if there is one, and all others do.
func (t *Tree) chooses(ctx context.Context, filters []filter, e *Entry) bool {
	keeps := func(f filter) bool {
		return !slices.ContainsFunc(f.terms, func(term term) bool {
			matched, _ := t.targets(ctx, term, []*Entry{e}) // names, paths and types cannot fail
			return (len(matched) == 0) != term.negated
		})
	}
	choosing := lists.Filter(filters, func(f filter) bool { return !f.terms[0].negated })
	return (len(choosing) == 0 || slices.ContainsFunc(choosing, keeps)) &&
		!slices.ContainsFunc(filters, func(f filter) bool { return f.terms[0].negated && !keeps(f) })
}
