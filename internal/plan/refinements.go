package plan

import (
	"encoding/base64"
	"reflect"

	"github.com/zclconf/go-cty/cty"
	ctymsgpack "github.com/zclconf/go-cty/cty/msgpack"

	"github.com/terrace-iac/terrace/internal/value"
)

// packedUnknown is the type of a stand-in for an unknown with refinements: that it is not null, how
// it begins, or its bounds. It holds cty's msgpack, which can be read only once withType has the type.
var packedUnknown = cty.Capsule("packed unknown", reflect.TypeFor[[]byte]())

func standIn(packed []byte) cty.Value { return cty.CapsuleVal(packedUnknown, &packed) }

// unpackUnknown turns a stand-in into an unknown. Refinements that make no sense are dropped, which
// only makes less known.
func unpackUnknown(v cty.Value, ty cty.Type) cty.Value {
	if ty == packedUnknown {
		return cty.DynamicVal
	}
	packed := *v.EncapsulatedValue().(*[]byte)
	// cty would make a list of any stated length. It makes no map that way.
	if ty.IsListType() && isMissing(decodeUnknown(packed, cty.Map(cty.String), hasOpenLength)) {
		return cty.UnknownVal(ty)
	}
	if refined := decodeUnknown(packed, ty, hasUsableBounds); !isMissing(refined) {
		return refined
	}
	return cty.UnknownVal(ty)
}

// decodeUnknown returns NilVal for anything but an unknown that passes the test.
func decodeUnknown(packed []byte, ty cty.Type, test func(cty.ValueRange) bool) cty.Value {
	defer func() { _ = recover() }() // cty panics on refinements that contradict each other
	if v, err := ctymsgpack.Unmarshal(packed, ty); err == nil && !v.IsKnown() && test(v.Range()) {
		return v
	}
	return cty.NilVal
}

func hasOpenLength(r cty.ValueRange) bool {
	return r.CouldBeNull() || r.LengthLowerBound() < r.LengthUpperBound()
}

func hasUsableBounds(r cty.ValueRange) bool {
	if r.TypeConstraint() != cty.Number {
		return true
	}
	lower, _ := r.NumberLowerBound()
	upper, _ := r.NumberUpperBound()
	return hasUsableExponent(lower.AsBigFloat()) && hasUsableExponent(upper.AsBigFloat())
}

// storeRefinements returns a mask that follows the shape of v, with the msgpack of each refined
// unknown in base64. It is nil where there is none below.
func storeRefinements(v cty.Value) (mask any) {
	v, _ = v.Unmark()
	if !v.IsKnown() {
		packed, err := ctymsgpack.Marshal(v, v.Type())
		if err != nil || v.RawEquals(cty.UnknownVal(v.Type())) {
			return nil
		}
		return base64.StdEncoding.EncodeToString(packed)
	}
	members := map[string]any{}
	for key, member := range value.Members(v) {
		if part := storeRefinements(member); part != nil {
			members[key], mask = part, members
		}
	}
	items := value.Items(v)
	parts := make([]any, len(items))
	for i, item := range items {
		if parts[i] = storeRefinements(item); parts[i] != nil {
			mask = parts
		}
	}
	return mask
}

// withStandIns puts what storeRefinements gave into a schemaless value, for withType to read.
func withStandIns(v cty.Value, mask any) cty.Value {
	if mask == nil {
		return v
	}
	v, marks := v.Unmark()
	switch {
	case !v.IsKnown():
		text, _ := mask.(string)
		if packed, err := base64.StdEncoding.DecodeString(text); err == nil {
			v = standIn(packed)
		}
	case value.IsMapping(v):
		members := value.Members(v)
		parts, _ := mask.(map[string]any)
		for key, member := range members {
			members[key] = withStandIns(member, parts[key])
		}
		v = cty.ObjectVal(members)
	case value.IsSequence(v):
		items := value.Items(v)
		for i, item := range items {
			items[i] = withStandIns(item, maskItem(mask, i))
		}
		v = cty.TupleVal(items)
	}
	return v.WithMarks(marks)
}
