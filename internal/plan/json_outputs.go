package plan

import (
	"bytes"
	"fmt"

	tfjson "github.com/hashicorp/terraform-json"
	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/value"
)

// outputs returns the output changes. `show -json` gives a type only for a new value that is
// wholly known; the rest come from inFile where it agrees, or are done without.
func (s *shown) outputs(state map[string]cty.Value, inFile []outputChange) ([]outputChange, error) {
	typed := map[string]outputChange{}
	for _, output := range inFile {
		typed[output.name] = output
	}
	var outputs []outputChange
	for name, change := range s.OutputChanges {
		output, err := shownOutput(name, change, s.PlannedValues.Outputs[name].Type)
		if err != nil {
			return nil, fmt.Errorf("output %q: %w", name, err)
		}
		if twin, ok := typed[name]; ok && readAlike(twin.before, output.before) && readAlike(twin.after, output.after) {
			output.before = value.Plain(twin.before).WithSameMarks(output.before)
			output.after = value.Plain(twin.after).WithSameMarks(output.after)
		} else {
			output.before = typedLike(output.before, state[name])
			output.after = withoutDoubtfulSets(output.after, state[name])
		}
		outputs = append(outputs, output)
	}
	return outputs, nil
}

func shownOutput(name string, change tfjson.Change, newType any) (outputChange, error) {
	action, err := shownAction(change.Actions)
	if err != nil {
		return outputChange{}, err
	}
	output := outputChange{name: name, changed: action != noChange}
	if output.before, err = (masked{Value: change.Before, Sensitive: change.BeforeSensitive}).exact(); err != nil {
		return outputChange{}, err
	}
	output.after, err = storedValue{masked: masked{change.After, change.AfterUnknown, change.AfterSensitive}, Type: newType}.typed()
	return output, err
}

// readAlike reports whether two values differ at most in types and marks.
func readAlike(a, b cty.Value) bool {
	return bytes.Equal(value.Display(value.Plain(a)), value.Display(value.Plain(b)))
}

// typedLike gives v the type of model, if it fits.
func typedLike(v, model cty.Value) cty.Value {
	if isMissing(model) {
		return v
	}
	if typed, err := withType(v, model.Type()); err == nil && readAlike(typed, v) {
		return typed
	}
	return v
}

// withoutDoubtfulSets makes unknown each sequence with unknown members that may be a set, since
// neither the order nor the length of such a set is known. One that was a list before is taken to
// be a list still.
func withoutDoubtfulSets(v, before cty.Value) cty.Value {
	v, marks := v.Unmark()
	switch {
	case !v.IsKnown() || !hasUnknown(v):
	case value.IsMapping(v):
		members, earlier := value.Members(v), value.Members(before)
		for key, member := range members {
			members[key] = withoutDoubtfulSets(member, earlier[key])
		}
		v = cty.ObjectVal(members)
	default:
		v = sequenceUnlessDoubtful(value.Items(v), before)
	}
	return v.WithMarks(marks)
}

func sequenceUnlessDoubtful(items []cty.Value, before cty.Value) cty.Value {
	wasList := before.Type().IsListType() || before.Type().IsTupleType()
	if len(items) > 1 && !wasList && mayBeSet(items) {
		return cty.DynamicVal
	}
	earlier := make([]cty.Value, len(items))
	copy(earlier, value.Items(before))
	for i, item := range items {
		items[i] = withoutDoubtfulSets(item, earlier[i])
	}
	return cty.TupleVal(items)
}
