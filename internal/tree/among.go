package tree

import (
	"context"
	"slices"
	"strings"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/lists"
)

// GitRef returns the ref since which a selection takes changes, or "". workTree says that it also takes
// those that are not committed.
func GitRef(s api.Selection) (ref string, workTree bool) {
	if s.Changed != "" {
		return s.Changed, true
	}
	for _, text := range s.Filters {
		f, _ := parseFilter(text) // Select reports a bad one
		if i := slices.IndexFunc(f.terms, func(t term) bool { return t.key == "git" && !t.negated }); i >= 0 {
			from, _, _ := strings.Cut(f.terms[i].value, "...")
			return strings.TrimSpace(from), false
		}
	}
	return "", false
}

// SelectAmong returns those of some stacks that a selection would take, if they were the ones that have
// changed. The first shard takes them all.
func (t *Tree) SelectAmong(ctx context.Context, s api.Selection, changed []*Entry) ([]*Entry, error) {
	if s.Shard > 1 || len(changed) == 0 {
		return nil, nil
	}
	s.Changed, s.Shard, s.Shards = "", 0, 0
	t.Lenient, t.assumed = true, setOf(changed)
	chosen, err := t.Select(ctx, s)
	return lists.Filter(chosen, func(e *Entry) bool { return t.assumed[e] }), err
}
