package plan

import (
	"testing"
)

// wantSound checks what must hold for any plan that a parser accepts.
func wantSound(t *testing.T, p *Plan) {
	data, err := p.Marshal()
	if err != nil {
		t.Fatal(err)
	}
	back, err := Unmarshal(data)
	if err != nil {
		t.Fatalf("%v\n%s", err, data)
	}
	wantSame(t, p, back)
	if found := outputsBeyond(p, back); len(found) > 0 {
		t.Errorf("the outputs do not cover themselves: %v", found)
	}
	for _, c := range p.Changes {
		if found := Uncovered(planOf(c), planOf(c)); len(found) > 0 {
			t.Errorf("a change does not cover itself: %v", found)
		}
		describe(resourceRules.mismatches(pair{c.Before, c.After, c.After}), plannedOtherwise, c, c) // must not panic
	}
}

// The fuzzer gets the files inside the zip, whose checksums would stop nearly every mutation.
func FuzzPlanFile(f *testing.F) {
	f.Add(withSecrets, []byte(someState))
	f.Add(usual(integer(planMode, modeRefreshOnly), output(packedValue(`{ a = [1.5, 0.1, null, true], b = set(["a"]) }`))), []byte(someState))
	for _, c := range senselessRefinements {
		f.Add(usual(output(c.packed)), []byte(someState))
	}
	for _, c := range refused {
		if len(c.tfplan) < 1000 {
			f.Add(c.tfplan, []byte(someState))
		}
	}
	f.Fuzz(func(t *testing.T, tfplan, state []byte) {
		if p, err := parseFile(zipped(t, tfplan, state)); err == nil {
			wantSound(t, p)
		}
	})
}

func FuzzUnmarshal(f *testing.F) {
	p, err := parseFile(zipped(f, withSecrets, []byte(someState)))
	if err != nil {
		f.Fatal(err)
	}
	data, err := p.Marshal()
	if err != nil {
		f.Fatal(err)
	}
	f.Add(data)
	for text := range damagedPlans {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if p, err := Unmarshal(data); err == nil {
			wantSound(t, p)
		}
	})
}

func FuzzFromJSON(f *testing.F) {
	f.Add([]byte(`{"format_version": "1.2", "planned_values": {"outputs": {"k": {"type": ["map", "number"]}}},
		"resource_changes": [{"address": "a.b", "change": {"actions": ["delete", "create"], "before": {"a": [{"b": 0.1}]},
			"after": {"a": [null]}, "after_unknown": {"a": [true], "c": true}, "before_sensitive": {"a": [{"b": true}]}}}],
		"output_changes": {"k": {"actions": ["update"], "before": {}, "after": {"a": 1}},
			"u": {"actions": ["create"], "after": ["a", null], "after_unknown": [false, true], "after_sensitive": true}}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		if p, err := FromJSONAndFile(data, ""); err == nil {
			wantSound(t, p)
		}
	})
}
