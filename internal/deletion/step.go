package deletion

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/plan"
	"github.com/terrace-iac/terrace/internal/state"
)

// Each step has a plan of its own, which is held against the plan that it is a part of.

// Holding returns what is left of a plan for its stack's turn, when some of its deletions are held.
func Holding(whole *plan.Plan, held []plan.Change) *plan.Plan {
	part := *whole
	part.Changes = nil
	for _, c := range whole.Changes {
		switch {
		case !slices.ContainsFunc(held, func(h plan.Change) bool { return h.Address == c.Address && h.Deposed == c.Deposed }):
			part.Changes = append(part.Changes, c)
		case c.Action == plan.Replace:
			part.Changes = append(part.Changes, plan.Change{Address: c.Address, Action: plan.Create, Before: cty.NullVal(cty.DynamicPseudoType), After: c.After})
		}
	}
	return &part
}

// Targets returns the flags for a plan of all but what is parked. blocks lists those of the root module.
func Targets(part *plan.Plan, blocks []string) (flags []string) {
	for _, block := range blocks {
		flags = append(flags, "-target="+block)
	}
	for _, c := range part.Changes {
		flags = append(flags, "-target="+c.Address)
		if c.PreviousAddress != "" {
			flags = append(flags, "-target="+c.PreviousAddress)
		}
		if c.Action == plan.Replace { // replace_triggered_by does not fire for what is now only created
			flags = append(flags, "-replace="+c.Address)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(flags)))
}

// BeyondPart lists what a step does to resources beyond a part of a plan.
func BeyondPart(part, step *plan.Plan) (lines []string) {
	resources := *step
	resources.Outputs = part.Outputs
	for _, d := range plan.Uncovered(part, &resources) {
		lines = append(lines, d.Address+": "+d.Detail)
	}
	return lines
}

// OnlyActions returns a plan that covers any other with the same actions. Where no one has reviewed a plan,
// its step may have other values, as from a data source that gives a new one at each read.
func OnlyActions(p *plan.Plan) *plan.Plan {
	actions := *p
	actions.Changes = slices.Clone(p.Changes)
	for i := range actions.Changes {
		actions.Changes[i].After = cty.DynamicVal
	}
	return &actions
}

// LeavesOutputs reports whether a step leaves out an output that the whole plan changes. A plan with
// targets passes over those that come from no resource.
func LeavesOutputs(whole, step *plan.Plan) bool {
	return slices.ContainsFunc(whole.ChangedOutputs, func(name string) bool { return !slices.Contains(step.ChangedOutputs, name) })
}

// BeyondDeleting lists what a step does but delete these objects. An update that the whole plan had may
// come again, since some code changes a value each time.
func BeyondDeleting(objects []*state.Object, whole, step *plan.Plan) (lines []string) {
	for _, c := range step.Changes {
		wanted := slices.ContainsFunc(objects, func(o *state.Object) bool { return o.Address == c.Address && o.Deposed == c.Deposed })
		again := slices.ContainsFunc(whole.Changes, func(r plan.Change) bool { return r.Address == c.Address && plan.Repeats(r, c) })
		if !again && c.Action != plan.Read && (!wanted || c.Action != plan.Delete) {
			lines = append(lines, fmt.Sprintf("%s %s", c.Action, c.Address))
		}
	}
	return lines
}

// AsInspected returns the JSON of a step for policies. It lacks the deletions that are one half of a
// replacement: a policy has seen those as that in the whole plan, and may forbid only plain ones.
func AsInspected(whole *plan.Plan, stepJSON []byte) []byte {
	var document map[string]json.RawMessage
	var changes []json.RawMessage
	if json.Unmarshal(stepJSON, &document) != nil || json.Unmarshal(document["resource_changes"], &changes) != nil {
		return stepJSON // there is none, or it changes no resource
	}
	document["resource_changes"], _ = json.Marshal(slices.DeleteFunc(changes, func(data json.RawMessage) bool {
		var c struct {
			Address string
			Change  struct{ Actions []string }
		}
		return json.Unmarshal(data, &c) == nil && slices.Equal(c.Change.Actions, []string{"delete"}) &&
			slices.ContainsFunc(whole.Changes, func(r plan.Change) bool { return r.Action == plan.Replace && r.Address == plan.Unparked(c.Address) })
	}))
	data, _ := json.Marshal(document) // it has been read as JSON
	return data
}
