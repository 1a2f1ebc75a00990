package plan

import (
	"maps"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/value"
)

// A review covers what an apply would set, and not what the cloud changes by itself, such as the time
// up to which a database can be restored. So before two plans are compared, the review is brought up
// to date with each value that a refresh has found changed, and that the new plan does not set.

// selfMoved returns review with the values of actual in those places.
func selfMoved(review, actual *Plan) *Plan {
	if len(review.Drift)+len(actual.Drift) == 0 {
		return review
	}
	updated, now := *review, index(actual.Changes)
	then, since := index(review.Drift), index(actual.Drift)
	updated.Changes = make([]Change, len(review.Changes))
	for i, r := range review.Changes {
		key := objectKey{r.Address, r.Deposed}
		if a, ok := now[key]; ok {
			r = rebased(r, a, func(name string) bool { return drifts(then[key], name) || drifts(since[key], name) })
		}
		updated.Changes[i] = r
	}
	moves := movesBetween(then, actual.Drift)
	updated.Outputs = maps.Clone(review.Outputs)
	for name, was := range review.Outputs {
		updated.Outputs[name] = withMoves(was, actual.output(name), moves)
	}
	return &updated
}

func drifts(drift Change, name string) bool {
	if drift.Action != Update {
		return false
	}
	before, _ := value.Attr(drift.Before, name)
	after, _ := value.Attr(drift.After, name)
	return !same(before, after)
}

// rebased goes by attributes: one that no refresh has found changed differs because the state does.
func rebased(r, actual Change, drifted func(name string) bool) Change {
	if !value.IsMapping(r.Before) || !value.IsMapping(actual.Before) {
		return r
	}
	before, after := value.Members(r.Before), value.Members(r.After)
	nowBefore, nowAfter := value.Members(actual.Before), value.Members(actual.After)
	for name, now := range nowBefore {
		switch was, had := before[name]; {
		case !had || !drifted(name):
		case actual.Action == Delete || actual.Action == Replace || actual.Action == Forget: // it goes, whatever it is like
			before[name] = now
		case after != nil && !isMissing(after[name]) && !isMissing(nowAfter[name]):
			before[name], after[name] = untouched(was, after[name], now, nowAfter[name])
		}
	}
	if r.Before = cty.ObjectVal(before); value.IsMapping(r.After) {
		r.After = cty.ObjectVal(after)
	}
	return r
}

// untouched takes a reviewed change from was to planned, and the actual one from now to next. It
// returns the reviewed one, up to date wherever the actual one sets nothing.
func untouched(was, planned, now, next cty.Value) (before, after cty.Value) {
	switch {
	case same(now, next) && same(was, planned):
		return now, next
	case same(now, next), !next.IsKnown():
		return now, planned
	}
	all := []cty.Value{was, planned, now, next}
	members, items := make([]map[string]cty.Value, len(all)), make([][]cty.Value, len(all))
	mappings, sequences := true, true
	for i, v := range all {
		members[i], items[i] = value.Members(v), value.Items(v)
		mappings = mappings && value.IsMapping(v)
		sequences = sequences && len(items[i]) == 1 // a nested block; the items of any longer list may be a set's
	}
	switch {
	case sequences:
		before, after = untouched(items[0][0], items[1][0], items[2][0], items[3][0])
		return cty.TupleVal([]cty.Value{before}), cty.TupleVal([]cty.Value{after})
	case !mappings:
		return was, planned
	}
	for name := range members[0] {
		if !isMissing(members[1][name]) && !isMissing(members[2][name]) && !isMissing(members[3][name]) {
			members[0][name], members[1][name] = untouched(members[0][name], members[1][name], members[2][name], members[3][name])
		}
	}
	return cty.ObjectVal(members[0]), cty.ObjectVal(members[1])
}

func same(a, b cty.Value) bool {
	return !isMissing(a) && !isMissing(b) && a.IsWhollyKnown() && b.IsWhollyKnown() && isState(a, b)
}

// A move is a string or a number as the review found it, and as it is now.
type move struct{ from, to string }

func moveOf(from, to cty.Value) (m move, ok bool) {
	for _, v := range []cty.Value{from, to} {
		if isMissing(v) || !v.IsKnown() || v.IsNull() || (v.Type() != cty.String && v.Type() != cty.Number) {
			return m, false
		}
	}
	return move{string(value.JSON(from)), string(value.JSON(to))}, true
}

func movesBetween(then changeIndex, since []Change) map[move]bool {
	moves := map[move]bool{}
	for _, drift := range since {
		was := drift.Before
		if earlier, ok := then[objectKey{drift.Address, drift.Deposed}]; ok {
			was = earlier.After
		}
		eachLeaf(was, drift.After, func(from, to cty.Value) cty.Value {
			if m, ok := moveOf(from, to); ok && m.from != m.to {
				moves[m] = true
			}
			return from
		})
	}
	return moves
}

// withMoves brings an output up to date that only passes such a value on. A downstream stack that
// would set something by it has a review of its own.
func withMoves(was, now cty.Value, moves map[move]bool) cty.Value {
	changed := false
	moved := eachLeaf(was, now, func(from, to cty.Value) cty.Value {
		if m, ok := moveOf(from, to); ok && moves[m] {
			changed = true
			return to
		}
		return from
	})
	if changed {
		return moved
	}
	return was
}

// eachLeaf walks two values as far as they have one shape, and returns the first with what visit makes
// of each place where they part.
func eachLeaf(a, b cty.Value, visit func(a, b cty.Value) cty.Value) cty.Value {
	members, others := value.Members(a), value.Members(b)
	items, otherItems := value.Items(a), value.Items(b)
	switch {
	case len(members) > 0 && len(others) > 0:
		for name, member := range members {
			members[name] = eachLeaf(member, others[name], visit)
		}
		return cty.ObjectVal(members)
	case len(items) > 0 && len(items) == len(otherItems) && !a.Type().IsSetType():
		for i, item := range items {
			items[i] = eachLeaf(item, otherItems[i], visit)
		}
		return cty.TupleVal(items)
	}
	return visit(a, b)
}
