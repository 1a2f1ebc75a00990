package plan

import (
	"testing"

	"github.com/zclconf/go-cty/cty"
)

func TestWhatMovesByItselfIsCovered(t *testing.T) {
	const then, now = `{id = "i", size = 1, seen = "t1"}`, `{id = "i", size = 1, seen = "t2"}`
	refreshed := []Change{change(Update, then, now)}
	for name, c := range map[string]struct {
		review, actual Change
		drift          []Change
		covered        bool
	}{
		"beside an update": {
			change(Update, then, `{id = "i", size = 2, seen = "t1"}`), change(Update, now, `{id = "i", size = 2, seen = "t2"}`), refreshed, true,
		},
		"computed anew": {
			change(Update, then, `{id = "i", size = 2, seen = U}`), change(Update, now, `{id = "i", size = 2, seen = U}`), refreshed, true,
		},
		"in an object that is deleted":  {change(Delete, then, "null"), change(Delete, now, "null"), refreshed, true},
		"in an object that is replaced": {change(Replace, then, `{id = U}`), change(Replace, now, `{id = U}`), refreshed, true},
		"within a block": {
			change(Update, `{b = [{size = 1, seen = "t1"}]}`, `{b = [{size = 2, seen = "t1"}]}`),
			change(Update, `{b = [{size = 1, seen = "t2"}]}`, `{b = [{size = 2, seen = "t2"}]}`),
			[]Change{change(Update, `{b = [{size = 1, seen = "t1"}]}`, `{b = [{size = 1, seen = "t2"}]}`)}, true,
		},
		"by another apply, and no refresh": {change(Delete, then, "null"), change(Delete, now, "null"), nil, false},
		"in another object":                {change(Delete, then, "null"), change(Delete, `{id = "j", size = 1, seen = "t2"}`, "null"), refreshed, false},
		"that the apply would undo": {
			change(Update, then, `{id = "i", size = 2, seen = "t1"}`), change(Update, now, `{id = "i", size = 2, seen = "t1"}`), refreshed, false,
		},
		"that the apply would overwrite": {
			change(Update, then, `{id = "i", size = 1, seen = "t3"}`), change(Update, now, `{id = "i", size = 1, seen = "t3"}`), refreshed, false,
		},
		"beside another value than was reviewed": {
			change(Update, then, `{id = "i", size = 2, seen = "t1"}`), change(Update, now, `{id = "i", size = 3, seen = "t2"}`), refreshed, false,
		},
	} {
		found := Uncovered(planOf(c.review), &Plan{Changes: []Change{c.actual}, Drift: c.drift})
		if (len(found) == 0) != c.covered {
			t.Errorf("%s: got %q", name, report(found))
		}
	}
	for output, covered := range map[string]bool{`{at = ["t2"]}`: true, `{at = ["t3"]}`: false} {
		found := Uncovered(&Plan{Outputs: map[string]cty.Value{"o": val(`{at = ["t1"]}`)}}, &Plan{Drift: refreshed, Outputs: map[string]cty.Value{"o": val(output)}})
		if (len(found) == 0) != covered {
			t.Errorf("the output %s: got %q", output, report(found))
		}
	}
}

func TestAParkedObjectIsCoveredOnResume(t *testing.T) {
	for _, reviewed := range []Action{Delete, Replace, Update} {
		for id, same := range map[string]bool{`"i"`: true, `"j"`: false} {
			actual := Change{Address: Parked("a.b"), Action: Delete, Before: val(`{seen = 2, id = ` + id + `}`), After: val("null")}
			found := UncoveredOnResume(planOf(change(reviewed, `{seen = 1, id = "i"}`, `{id = "k"}`)), planOf(actual))
			if (len(found) == 0) != (same && reviewed != Update) {
				t.Errorf("%s of %s: got %q", reviewed, id, report(found))
			}
		}
	}
}
