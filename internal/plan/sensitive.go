package plan

import (
	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/value"
)

// The fields of a path in the tfplan protobuf.
const (
	pathSteps     = 1
	stepAttribute = 1
	stepKey       = 2
)

var (
	pathLayout = layout{name: "a path", data: numbers{pathSteps}}
	stepLayout = layout{name: "a step of a path", data: numbers{stepAttribute, stepKey}}
)

// A path leads into a schemaless value: a string for a member, a number for an item. A step into a
// set is the member itself.
type path []cty.Value

// mark marks the places in v that the encoded paths lead to.
func (t *tfplan) mark(v cty.Value, encoded [][]byte) (_ cty.Value, err error) {
	paths := make([]path, len(encoded))
	for i, data := range encoded {
		if paths[i], err = t.path(data); err != nil {
			return null, err
		}
	}
	return markPaths(v, paths), nil
}

func (t *tfplan) path(data []byte) (path, error) {
	m, err := pathLayout.parse(data, t.budget)
	if err != nil {
		return nil, err
	}
	var steps path
	for _, data := range m.repeated(pathSteps) {
		step, err := stepLayout.parse(data, t.budget)
		if err != nil {
			return nil, err
		}
		key := cty.StringVal(step.text(stepAttribute))
		if step.has(stepKey) {
			if key, err = t.value(step.bytes(stepKey), unpack); err != nil {
				return nil, err
			}
		}
		steps = append(steps, key)
	}
	return steps, nil
}

// markPaths marks only the outermost place of a secret, and a set as a whole, as `show -json` does.
func markPaths(v cty.Value, paths []path) cty.Value {
	if len(paths) == 0 {
		return v
	}
	below := map[string][]path{}
	for _, p := range paths {
		if len(p) == 0 || value.IsSequence(v) && p[0].Type() != cty.Number {
			return secret(v)
		}
		step := string(value.JSON(p[0]))
		below[step] = append(below[step], p[1:])
	}
	descend := func(step, part cty.Value) cty.Value { return markPaths(part, below[string(value.JSON(step))]) }
	switch {
	case value.IsMapping(v):
		members := value.Members(v)
		for key, member := range members {
			members[key] = descend(cty.StringVal(key), member)
		}
		return cty.ObjectVal(members)
	case value.IsSequence(v):
		items := value.Items(v)
		for i, item := range items {
			items[i] = descend(cty.NumberIntVal(int64(i)), item)
		}
		return cty.TupleVal(items)
	}
	return v
}

// shareMarks completes the marks that a plan file leaves out. The engine adds those of the
// provider's schema only when it shows a plan: the file lacks them for the new object of a
// replacement, and for an old object whose state predates them. Both readers do this, so that
// they agree. It reports whether the other side could vouch for all of a replacement or a drift.
func (c *Change) shareMarks(drift bool) (sure bool) {
	switch {
	case c.Action == Replace:
		c.After, sure = markLike(c.After, c.Before)
		return sure
	case c.Action == Update, drift:
		c.Before, sure = markLike(c.Before, c.After)
		return sure || !drift
	}
	return true
}

// markLike marks v wherever model, a value of the same schema, is marked. A schema marks only
// attributes, so the result is sure unless v has a mapping with known values where model has none.
func markLike(v, model cty.Value) (_ cty.Value, sure bool) {
	switch {
	case v.IsMarked():
		return v, true
	case model.IsMarked():
		return secret(v), true
	case value.IsMapping(v):
		return markMembersLike(value.Members(v), model)
	case value.IsSequence(v):
		return markItemsLike(value.Items(v), value.Items(model))
	}
	return v, true
}

func markMembersLike(members map[string]cty.Value, model cty.Value) (cty.Value, bool) {
	sure, models := true, value.Members(model)
	for key, member := range members {
		var ok bool
		members[key], ok = markLike(member, models[key])
		sure = sure && ok && (value.IsMapping(model) || !shows(member))
	}
	return cty.ObjectVal(members), sure
}

func markItemsLike(items, models []cty.Value) (cty.Value, bool) {
	sure, model := true, null
	for i, item := range items {
		if i < len(models) {
			model = models[i] // and the last one serves for those beyond
		}
		var ok bool
		items[i], ok = markLike(item, model)
		sure = sure && ok
	}
	return cty.TupleVal(items), sure
}

// shows reports whether printing v could give anything away.
func shows(v cty.Value) bool { return !v.IsMarked() && v.IsKnown() && !isEmpty(v) }
