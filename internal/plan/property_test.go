package plan

import (
	"bytes"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/zclconf/go-cty/cty"
	ctymsgpack "github.com/zclconf/go-cty/cty/msgpack"
	"pgregory.net/rapid"

	"github.com/terrace-iac/terrace/internal/value"
)

// Few distinct leaves, so that members of a set often turn out equal.
var leaves = map[cty.Type][]cty.Value{
	cty.String: value.Items(val(`["a", "b", "10", "9", "é\n\"<"]`)),
	cty.Number: value.Items(val(`[1, -2, 1.5, 0.1, 9223372036854775808, 1e40]`)),
	cty.Bool:   {cty.True, cty.False},
}

var keys = rapid.SliceOfNDistinct(rapid.SampledFrom([]string{"a", "b", "value", "c d"}), 0, 3, rapid.ID)

func drawType(t *rapid.T, depth int) cty.Type {
	switch kind := rapid.IntRange(0, 6).Draw(t, "kind"); {
	case depth == 0 || kind == 6:
		return rapid.SampledFrom([]cty.Type{cty.String, cty.Number, cty.Bool}).Draw(t, "primitive")
	case kind <= 1:
		return cty.Set(drawType(t, depth-1))
	case kind == 2:
		return cty.List(drawType(t, depth-1))
	case kind == 3:
		return cty.Map(drawType(t, depth-1))
	case kind == 4:
		return cty.Tuple([]cty.Type{drawType(t, depth-1), drawType(t, depth-1)})
	}
	return cty.Object(map[string]cty.Type{"a": drawType(t, depth-1), "b": drawType(t, depth-1)})
}

// drawPair returns a partly unknown value, and one that it may become.
func drawPair(t *rapid.T, ty cty.Type) (planned, final cty.Value) {
	switch rapid.IntRange(0, 9).Draw(t, "state") {
	case 7, 8:
		_, final = drawKnownPair(t, ty)
		return drawUnknown(t, final), final
	case 9:
		return cty.NullVal(ty), cty.NullVal(ty)
	}
	return drawKnownPair(t, ty)
}

// drawUnknown returns an unknown that may become final.
func drawUnknown(t *rapid.T, final cty.Value) cty.Value {
	ty := final.Type()
	known := cty.UnknownVal(ty).Refine()
	if rapid.Bool().Draw(t, "not null") {
		known = known.NotNull()
	}
	switch {
	case rapid.Bool().Draw(t, "no more"):
	case ty == cty.String:
		known = known.StringPrefixFull(final.AsString())
	case ty == cty.Number:
		known = known.NumberRangeLowerBound(final, true)
	case ty.IsCollectionType():
		known = known.CollectionLengthUpperBound(final.LengthInt() + 1)
	}
	return known.NewValue()
}

func drawKnownPair(t *rapid.T, ty cty.Type) (planned, final cty.Value) {
	var plannedItems, finalItems []cty.Value
	plannedMembers, finalMembers := map[string]cty.Value{}, map[string]cty.Value{}
	addItem := func(ty cty.Type) {
		p, f := drawPair(t, ty)
		plannedItems, finalItems = append(plannedItems, p), append(finalItems, f)
	}
	switch {
	case ty.IsPrimitiveType():
		v := rapid.SampledFrom(leaves[ty]).Draw(t, "leaf")
		return v, v
	case ty.IsTupleType():
		for _, item := range ty.TupleElementTypes() {
			addItem(item)
		}
		return cty.TupleVal(plannedItems), cty.TupleVal(finalItems)
	case ty.IsObjectType():
		for _, key := range slices.Sorted(maps.Keys(ty.AttributeTypes())) {
			plannedMembers[key], finalMembers[key] = drawPair(t, ty.AttributeType(key))
		}
		return cty.ObjectVal(plannedMembers), cty.ObjectVal(finalMembers)
	}
	for _, key := range keys.Draw(t, "keys") {
		addItem(ty.ElementType())
		plannedMembers[key], finalMembers[key] = plannedItems[len(plannedItems)-1], finalItems[len(finalItems)-1]
	}
	return collection(ty, plannedItems, plannedMembers), collection(ty, finalItems, finalMembers)
}

func collection(ty cty.Type, items []cty.Value, members map[string]cty.Value) cty.Value {
	switch {
	case ty.IsMapType() && len(items) > 0:
		return cty.MapVal(members)
	case ty.IsMapType():
		return cty.MapValEmpty(ty.ElementType())
	case ty.IsSetType() && len(items) > 0:
		return cty.SetVal(items)
	case ty.IsSetType():
		return cty.SetValEmpty(ty.ElementType())
	case len(items) > 0:
		return cty.ListVal(items)
	}
	return cty.ListValEmpty(ty.ElementType())
}

func drawMarks(t *rapid.T, v cty.Value) cty.Value {
	seed := rapid.IntRange(0, 7).Draw(t, "marks")
	marked, _ := cty.Transform(v, func(path cty.Path, part cty.Value) (cty.Value, error) {
		return markIf((len(value.JSON(part))+len(path))%8 == seed, part), nil
	})
	return marked
}

// erased is v as a resource's value in a plan file: packed by cty, and unpacked with no schema.
func erased(t *rapid.T, v cty.Value) cty.Value {
	packed, err := ctymsgpack.Marshal(v, v.Type())
	if err != nil {
		t.Fatal(err)
	}
	if v, err = unpack(packed, &budget{}); err != nil {
		t.Fatal(err)
	}
	return cty.ObjectVal(map[string]cty.Value{"v": v})
}

func creating(after cty.Value) *Plan {
	return planOf(Change{Address: "a.b", Action: Create, Before: null, After: after})
}

func TestAPlanCoversAnyRefinementOfItself(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		planned, final := drawPair(t, drawType(t, 3))
		review, actual := creating(drawMarks(t, erased(t, planned))), creating(drawMarks(t, erased(t, final)))
		review.Outputs = map[string]cty.Value{"o": drawMarks(t, planned)}
		actual.Outputs = map[string]cty.Value{"o": drawMarks(t, final)}
		if found := slices.Concat(Uncovered(review, review), Uncovered(review, actual), UncoveredOnResume(review, actual)); len(found) > 0 {
			t.Fatalf("%#v does not cover %#v: %v", planned, final, found)
		}
	})
}

func TestAnyChangeOfAKnownLeafIsCaught(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		planned, final := drawPair(t, drawType(t, 3))
		review, actual := erased(t, planned), erased(t, final)
		// The review claims, at one place, a secret that is nowhere in the actual value.
		var places []cty.Path
		for path, part := range cty.DeepValues(review) {
			if !value.IsMapping(part) && !value.IsSequence(part) {
				places = append(places, path.Copy())
			}
		}
		for _, place := range places {
			claim, _ := cty.Transform(review, func(path cty.Path, part cty.Value) (cty.Value, error) {
				if path.Equals(place) {
					return cty.StringVal("hunter2").Mark(value.Sensitive), nil
				}
				return part, nil
			})
			found := report(Uncovered(creating(claim), creating(actual)))
			if found == "" || strings.Contains(found, "hunter2") {
				t.Fatalf("%#v against %#v: %q", claim, actual, found)
			}
		}
	})
}

func TestMatchingAgreesWithTryingEverything(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		reviews, actuals := rapid.IntRange(0, 5).Draw(t, "reviews"), rapid.IntRange(0, 5).Draw(t, "actuals")
		edges := rapid.SliceOfN(rapid.Bool(), 25, 25).Draw(t, "edges")
		covers := func(review, actual int) bool { return edges[review*5+actual] }
		// Each reviewed member becomes an actual one, and none of those is left out.
		var possible func(review, reached int) bool
		possible = func(review, reached int) bool {
			if review == reviews {
				return reached == 1<<actuals-1
			}
			for actual := range actuals {
				if covers(review, actual) && possible(review+1, reached|1<<actual) {
					return true
				}
			}
			return false
		}
		if got := coversAsSet(reviews, actuals, covers); got != possible(0, 0) {
			t.Fatalf("got %v", got)
		}
	})
}

func TestUnpackingAgreesWithCty(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		v, _ := drawPair(t, drawType(t, 3))
		wrapped, err := ctymsgpack.Marshal(v, cty.DynamicPseudoType)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := unpackTyped(wrapped, &budget{}); err != nil || !got.RawEquals(v) {
			t.Fatalf("%#v came back as %#v, %v", v, got, err)
		}
		if got, err := unpack(wrapped, &budget{}); err != nil || !got.RawEquals(erased(t, v).GetAttr("v")) {
			t.Fatalf("with its type, %#v reads as %#v, %v", v, got, err)
		}
	})
}

func TestMarshalKeepsEverything(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		planned, final := drawPair(t, drawType(t, 3))
		text, truth := rapid.StringMatching(`[a-z."\\]{0,3}`), rapid.Bool()
		c := Change{
			Address: "a.b", PreviousAddress: text.Draw(t, "previous"), Deposed: text.Draw(t, "deposed"),
			Action: rapid.SampledFrom(storedActions).Draw(t, "action"), ImportID: text.Draw(t, "id"), Tainted: truth.Draw(t, "tainted"),
			Before: drawMarks(t, erased(t, final)), After: drawMarks(t, erased(t, planned)),
		}
		p := &Plan{
			Changes: []Change{c}, Drift: []Change{c, c}, Invocations: []Change{c, c, c},
			Outputs:        map[string]cty.Value{"o": drawMarks(t, planned), "any": cty.DynamicVal},
			PriorOutputs:   map[string]cty.Value{"o": drawMarks(t, final)},
			ChangedOutputs: []string{"o"}, Incomplete: truth.Draw(t, "incomplete"), Refreshes: truth.Draw(t, "refreshes"),
		}
		back := roundTrip(t, p)
		wantSame(t, p, back)
		first, _ := p.Marshal()
		if second, _ := back.Marshal(); !bytes.Equal(first, second) {
			t.Fatalf("two encodings:\n%s\n%s", first, second)
		}
	})
}
