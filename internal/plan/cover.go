package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/value"
)

// Difference is one thing that a plan does beyond its review.
type Difference struct {
	Address string // a resource instance, an action, "output.NAME", or "plan" for the whole
	Detail  string // a short sentence, with secrets masked
}

// Uncovered lists what actual does beyond review. The review covers it, and the list is empty, when
// each change of actual is in the review with the same action or a stronger one, starts from the
// same object, and has every value that the review knew; likewise each output. To do less than
// the review showed is covered, and so is what has moved by itself and is not set.
func Uncovered(review, actual *Plan) []Difference {
	return uncovered(review, actual, changeBeyond)
}

// UncoveredOnResume is Uncovered for a plan made after an apply of review broke off. It also
// covers the remaining half of a replacement, the replacement of a tainted object that the review
// was to create, and the rest of an update that was partly made.
func UncoveredOnResume(review, actual *Plan) []Difference {
	return uncovered(review, actual, resumedChangeBeyond)
}

type objectKey struct{ address, deposed string }

type changeIndex map[objectKey]Change

func index(changes []Change) changeIndex {
	r := make(changeIndex, len(changes))
	for _, c := range changes {
		r[objectKey{c.Address, c.Deposed}] = c
	}
	return r
}

func uncovered(review, actual *Plan, beyond func(changeIndex, Change) []string) []Difference {
	var found []Difference
	if review = selfMoved(review, actual); actual.Incomplete {
		found = append(found, Difference{"plan", "is incomplete, so not all of its changes are known"})
	}
	found = append(found, changesBeyond(review.Changes, actual.Changes, beyond)...)
	if actual.Refreshes {
		found = append(found, changesBeyond(review.Drift, actual.Drift, changeBeyond)...)
	}
	found = append(found, invocationsBeyond(review.Invocations, actual.Invocations)...)
	return append(found, outputsBeyond(review, actual)...)
}

func changesBeyond(review, actual []Change, beyond func(changeIndex, Change) []string) []Difference {
	var found []Difference
	byKey := index(review)
	for _, c := range actual {
		for _, detail := range beyond(byKey, c) {
			if c.Deposed != "" {
				detail = "deposed object " + c.Deposed + ": " + detail
			}
			found = append(found, Difference{c.Address, detail})
		}
	}
	return found
}

var participles = map[Action]string{
	Create: "created", Update: "updated", Replace: "replaced", Delete: "deleted", Read: "read",
	Import: "imported", Move: "moved", Forget: "forgotten",
}

// milder lists what an action covers besides itself. A move or an import must also be in the
// review on its own account.
var milder = map[Action][]Action{
	Replace: {Update, Move, Import},
	Update:  {Move, Import},
	Import:  {Move},
}

func changeBeyond(review changeIndex, actual Change) []string {
	r, ok := review[objectKey{actual.Address, actual.Deposed}]
	switch {
	case !ok:
		return []string{fmt.Sprintf("would be %s, which the review did not show", participles[actual.Action])}
	case r.Action != actual.Action && !slices.Contains(milder[r.Action], actual.Action):
		return []string{fmt.Sprintf("was reviewed to be %s and would now be %s", participles[r.Action], participles[actual.Action])}
	case actual.PreviousAddress != "" && actual.PreviousAddress != r.PreviousAddress:
		return []string{fmt.Sprintf("would be moved from %s, which the review did not show", actual.PreviousAddress)}
	case actual.ImportID != "" && actual.ImportID != r.ImportID:
		return []string{"would be imported from an id that the review did not show"}
	}
	if details := beforeBeyond(r, actual); len(details) > 0 {
		return details
	}
	return afterBeyond(r, actual)
}

func beforeBeyond(r, actual Change) []string {
	return describe(resourceRules.mismatches(pair{r.Before, actual.Before, cty.NilVal}), changedSinceReview, r, actual)
}

func afterBeyond(r, actual Change) []string {
	p := pair{r.After, actual.After, cty.NilVal}
	if r.Action == Replace && slices.Contains(milder[Replace], actual.Action) {
		p.kept = actual.Before
	}
	return describe(resourceRules.mismatches(p), plannedOtherwise, r, actual)
}

func resumedChangeBeyond(review changeIndex, actual Change) []string {
	if IsParked(actual.Address) && actual.Action == Delete { // it was to be deleted, or to be replaced
		if actual.Address = Unparked(actual.Address); len(changeBeyond(review, actual)) == 0 {
			return nil
		}
		actual.Deposed = cmp.Or(actual.Deposed, "held")
	}
	details := changeBeyond(review, actual)
	if actual.Action == Delete && actual.Deposed != "" && deletesItsLike(review, actual) {
		return nil
	}
	r, ok := review[objectKey{address: actual.Address}]
	if len(details) == 0 || !ok || actual.PreviousAddress != "" || actual.ImportID != "" {
		return details
	}
	makes := r.Action == Create || r.Action == Replace
	switch {
	case actual.Deposed != "":
		// The object that the review was to replace, or one that an earlier attempt left tainted.
		if makes && actual.Action == Delete && (isState(r.Before, actual.Before) || isState(r.After, actual.Before)) {
			return nil
		}
	case makes && (actual.Action == Create || actual.Action == Replace && actual.Tainted),
		r.Action == Update && actual.Action == Update && isUnderWay(r, actual.Before):
		return afterBeyond(r, actual)
	}
	return details
}

// deletesItsLike reports whether the review does away with an object at that address that has its id.
func deletesItsLike(review changeIndex, actual Change) bool {
	id, _ := value.Attr(actual.Before, "id")
	for key, r := range review {
		if key.address != actual.Address || (r.Action != Delete && r.Action != Replace) {
			continue
		}
		if reviewed, _ := value.Attr(r.Before, "id"); same(reviewed, id) && !isEmpty(id) {
			return true
		}
	}
	return false
}

// Repeats reports whether a change only updates an object again to what an earlier one has made it.
func Repeats(earlier, c Change) bool { return c.Action == Update && isState(earlier.After, c.After) }

func isState(reviewed, state cty.Value) bool {
	return resourceRules.covers(pair{reviewed, state, cty.NilVal})
}

// isUnderWay reports whether each attribute of state is as r found it or as r would leave it.
func isUnderWay(r Change, state cty.Value) bool {
	before, after := value.Members(r.Before), value.Members(r.After)
	for name, v := range value.Members(state) {
		if !isState(before[name], v) && !isState(after[name], v) {
			return false
		}
	}
	return true
}

// invocationsBeyond wants a reviewed invocation of its own for each actual one: an action may be
// triggered many times.
func invocationsBeyond(review, actual []Change) []Difference {
	m := newMatching(len(review), func(r, a int) bool {
		return review[r].Address == actual[a].Address && isState(review[r].After, actual[a].After)
	})
	var found []Difference
	for a, c := range actual {
		if !m.add(a) {
			found = append(found, Difference{c.Address, "would be invoked in a way that the review did not show"})
		}
	}
	return found
}

func outputsBeyond(review, actual *Plan) []Difference {
	var kept map[string]cty.Value
	if sparesAnObject(review, actual) {
		kept = actual.PriorOutputs
	}
	var found []Difference
	for _, name := range keysOfBoth(review.Outputs, actual.Outputs) {
		r, a := Change{After: review.output(name)}, Change{After: actual.output(name)}
		for _, detail := range describe(outputRules.mismatches(pair{r.After, a.After, kept[name]}), plannedOtherwise, r, a) {
			found = append(found, Difference{"output." + name, detail})
		}
	}
	return found
}

func (p *Plan) output(name string) cty.Value {
	if v, ok := p.Outputs[name]; ok {
		return v
	}
	return null
}

// sparesAnObject reports whether a reviewed replacement is no longer to be made.
func sparesAnObject(review, actual *Plan) bool {
	changes := index(actual.Changes)
	return slices.ContainsFunc(review.Changes, func(r Change) bool {
		return r.Action == Replace && changes[objectKey{address: r.Address}].Action != Replace
	})
}

func keysOfBoth(a, b map[string]cty.Value) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}
