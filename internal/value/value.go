// Package value holds what every layer needs to say about a cty.Value: whether it is a secret,
// and how it reads as JSON.
package value

import (
	"github.com/zclconf/go-cty/cty"
)

type mark string

// Sensitive marks a value that must not be shown. It is the only mark that terrace uses.
const Sensitive = mark("sensitive")

// Plain returns v without marks at any depth.
func Plain(v cty.Value) cty.Value {
	plain, _ := v.UnmarkDeep()
	return plain
}

// Attr returns the named member of an object or a map, which keeps its container's marks.
// The second result is false if v is null, unknown, of another kind, or has no such member.
func Attr(v cty.Value, name string) (cty.Value, bool) {
	if !IsMapping(v) {
		return cty.NilVal, false
	}
	inner, marks := v.Unmark()
	if inner.Type().IsObjectType() {
		if !inner.Type().HasAttribute(name) {
			return cty.NilVal, false
		}
		return inner.GetAttr(name).WithMarks(marks), true
	}
	key := cty.StringVal(name)
	if inner.HasIndex(key).False() {
		return cty.NilVal, false
	}
	return inner.Index(key).WithMarks(marks), true
}

// Members returns the members of an object or a map, each with its container's marks.
// Any other value has none. The caller owns the result.
func Members(v cty.Value) map[string]cty.Value {
	members := map[string]cty.Value{}
	if !IsMapping(v) {
		return members
	}
	inner, marks := v.Unmark()
	for key, member := range inner.Elements() {
		members[key.AsString()] = member.WithMarks(marks)
	}
	return members
}

// Items returns the elements of a list, a set or a tuple, each with its container's marks.
// Any other value has none.
func Items(v cty.Value) []cty.Value {
	if !IsSequence(v) {
		return nil
	}
	inner, marks := v.Unmark()
	items := make([]cty.Value, 0, inner.LengthInt())
	for _, item := range inner.Elements() {
		items = append(items, item.WithMarks(marks))
	}
	return items
}

// IsMapping reports whether v is a known, non-null object or map.
func IsMapping(v cty.Value) bool {
	return present(v) && (v.Type().IsObjectType() || v.Type().IsMapType())
}

// IsSequence reports whether v is a known, non-null list, set or tuple.
func IsSequence(v cty.Value) bool {
	return present(v) && (v.Type().IsTupleType() || v.Type().IsListType() || v.Type().IsSetType())
}

func present(v cty.Value) bool {
	return v != cty.NilVal && v.IsKnown() && !v.IsNull()
}

// WithEmptyUnknowns returns v, without marks, with the emptiest value of its type for each unknown.
func WithEmptyUnknowns(v cty.Value) cty.Value {
	filled, _ := cty.Transform(Plain(v), func(_ cty.Path, part cty.Value) (cty.Value, error) { // it fails only if this does
		if part.IsKnown() {
			return part, nil
		}
		return emptyOf(part.Type()), nil
	})
	return filled
}

func emptyOf(ty cty.Type) cty.Value {
	switch {
	case ty == cty.String:
		return cty.StringVal("")
	case ty == cty.Number:
		return cty.Zero
	case ty == cty.Bool:
		return cty.False
	case ty.IsListType():
		return cty.ListValEmpty(ty.ElementType())
	case ty.IsSetType():
		return cty.SetValEmpty(ty.ElementType())
	case ty.IsMapType():
		return cty.MapValEmpty(ty.ElementType())
	case ty.IsObjectType():
		members := map[string]cty.Value{}
		for name, member := range ty.AttributeTypes() {
			members[name] = emptyOf(member)
		}
		return cty.ObjectVal(members)
	}
	return cty.NullVal(ty)
}

// Strings returns a list of strings as a value.
func Strings(list []string) cty.Value {
	if len(list) == 0 {
		return cty.ListValEmpty(cty.String)
	}
	items := make([]cty.Value, len(list))
	for i, s := range list {
		items[i] = cty.StringVal(s)
	}
	return cty.ListVal(items)
}
