package plan

import (
	"errors"
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/value"
)

// maxSetDepth bounds sets within sets, whose cost in cty multiplies at each level.
const maxSetDepth = 6

var (
	errType     = errors.New("a type is malformed or nested too deep")
	errMismatch = errors.New("a value does not have its stated type")
)

var primitiveTypes = map[string]cty.Type{
	"string": cty.String, "number": cty.Number, "bool": cty.Bool, "dynamic": cty.DynamicPseudoType,
}

// typed returns the value with its type, or as it is if it has none.
func (s storedValue) typed() (cty.Value, error) {
	v, err := s.exact()
	if err != nil || s.Type == nil {
		return v, err
	}
	ty, err := parseType(s.Type, 0, 0)
	if err != nil {
		return null, err
	}
	return withType(withStandIns(v, s.Refinements), ty)
}

// parseType stands in for cty's own parser, which has no limits and panics on some input.
func parseType(description any, depth, sets int) (cty.Type, error) {
	name, _ := description.(string)
	if ty, ok := primitiveTypes[name]; ok {
		return ty, nil
	}
	pair, _ := description.([]any)
	if len(pair) != 2 || depth > maxDepth || sets > maxSetDepth {
		return cty.DynamicPseudoType, errType
	}
	switch pair[0] {
	case "list":
		element, err := parseType(pair[1], depth+1, sets)
		return cty.List(element), err
	case "map":
		element, err := parseType(pair[1], depth+1, sets)
		return cty.Map(element), err
	case "set":
		element, err := parseType(pair[1], depth+1, sets+1)
		return cty.Set(element), err
	case "tuple":
		return parseTupleType(pair[1], depth+1, sets)
	case "object":
		return parseObjectType(pair[1], depth+1, sets)
	}
	return cty.DynamicPseudoType, errType
}

func parseTupleType(description any, depth, sets int) (ty cty.Type, err error) {
	raw, _ := description.([]any)
	items := make([]cty.Type, len(raw))
	for i, item := range raw {
		if items[i], err = parseType(item, depth, sets); err != nil {
			return cty.DynamicPseudoType, err
		}
	}
	return cty.Tuple(items), nil
}

func parseObjectType(description any, depth, sets int) (ty cty.Type, err error) {
	raw, _ := description.(map[string]any)
	members := make(map[string]cty.Type, len(raw))
	for key, member := range raw {
		if members[key], err = parseType(member, depth, sets); err != nil {
			return cty.DynamicPseudoType, err
		}
	}
	return cty.Object(members), nil
}

// withType gives a schemaless value its type back. Unlike a conversion, it changes no value.
func withType(v cty.Value, ty cty.Type) (cty.Value, error) {
	v, marks := v.Unmark()
	v, err := retype(v, ty)
	if err != nil {
		return null, err
	}
	return v.WithMarks(marks), nil
}

func retype(v cty.Value, ty cty.Type) (cty.Value, error) {
	switch {
	case v.Type() == packedUnknown:
		return unpackUnknown(v, ty), nil
	case ty == cty.DynamicPseudoType && (value.IsMapping(v) || value.IsSequence(v)):
		return retype(v, v.Type()) // no stand-in may stay
	case ty == cty.DynamicPseudoType, ty.IsPrimitiveType() && v.Type() == ty:
		return v, nil
	case !v.IsKnown():
		return cty.UnknownVal(ty), nil
	case v.IsNull():
		return cty.NullVal(ty), nil
	case ty == cty.Number && v.Type() == cty.String:
		return parseNumber(v.AsString())
	case value.IsSequence(v) && (ty.IsListType() || ty.IsSetType()):
		return retypeCollection(value.Items(v), ty)
	case value.IsSequence(v) && ty.IsTupleType() && v.LengthInt() == ty.Length():
		items, err := retypeItems(value.Items(v), ty.TupleElementType)
		return cty.TupleVal(items), err
	case value.IsMapping(v) && ty.IsMapType():
		return retypeMap(value.Members(v), ty.ElementType())
	case value.IsMapping(v) && ty.IsObjectType():
		return retypeObject(value.Members(v), ty.AttributeTypes())
	}
	return null, errMismatch
}

func retypeItems(items []cty.Value, typeAt func(int) cty.Type) (_ []cty.Value, err error) {
	for i, item := range items {
		if items[i], err = withType(item, typeAt(i)); err != nil {
			return nil, err
		}
	}
	return items, nil
}

func retypeCollection(items []cty.Value, ty cty.Type) (cty.Value, error) {
	items, err := retypeItems(items, func(int) cty.Type { return ty.ElementType() })
	switch {
	case err != nil:
		return null, err
	case !allOfType(items, ty.ElementType()):
		return null, errMismatch
	case ty.IsSetType() && len(items) == 0:
		return cty.SetValEmpty(ty.ElementType()), nil
	case ty.IsSetType():
		return cty.SetVal(items), nil
	case len(items) == 0:
		return cty.ListValEmpty(ty.ElementType()), nil
	}
	return cty.ListVal(items), nil
}

func retypeMap(members map[string]cty.Value, element cty.Type) (v cty.Value, err error) {
	if len(members) == 0 {
		return cty.MapValEmpty(element), nil
	}
	for key, member := range members {
		if members[key], err = withType(member, element); err != nil {
			return null, err
		}
	}
	if !allOfType(slices.Collect(maps.Values(members)), element) {
		return null, errMismatch
	}
	return cty.MapVal(members), nil
}

func retypeObject(members map[string]cty.Value, types map[string]cty.Type) (v cty.Value, err error) {
	if len(members) != len(types) {
		return null, errMismatch
	}
	for key, member := range members {
		ty, ok := types[key]
		if !ok {
			return null, errMismatch
		}
		if members[key], err = withType(member, ty); err != nil {
			return null, err
		}
	}
	return cty.ObjectVal(members), nil
}

func allOfType(items []cty.Value, ty cty.Type) bool {
	return !slices.ContainsFunc(items, func(item cty.Value) bool { return !item.Type().Equals(ty) })
}
