package job

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/module"
	"github.com/terrace-iac/terrace/internal/plan"
	"github.com/terrace-iac/terrace/internal/secret"
	"github.com/terrace-iac/terrace/internal/value"
)

// blurPlanTime makes unknown each new value that comes from plantimestamp(). The stack may be planned
// again for its apply, and a later time is then no departure from the review.
func (j *Job) blurPlanTime(c *call, p *plan.Plan) {
	if p.Empty() {
		return
	}
	needs, err := c.module.Needs()
	if err != nil || !slices.ContainsFunc(needs.Sources, func(src []byte) bool { return bytes.Contains(src, []byte("plantimestamp")) }) {
		return
	}
	variables := j.variables(c)
	for name, v := range variables {
		variables[name] = value.Plain(v)
	}
	flow := c.module.FlowOf(variables, module.FlowOptions{PlanTime: p.Timestamp})
	times := blurring{p.Timestamp: true}
	for _, v := range cty.DeepValues(flow.Derived) {
		if plain, marks := v.Unmark(); len(marks) > 0 && plain.Type() == cty.String && plain.IsKnown() && !plain.IsNull() {
			times[plain.AsString()] = true
		}
	}
	for i, change := range p.Changes {
		if change.Action != plan.Update { // a replacement may be planned again as a creation
			change.Before = cty.NilVal
		}
		p.Changes[i].After = times.blur(change.After, change.Before, flow.Places.Of(change.Address), false)
	}
	for _, name := range p.ChangedOutputs {
		if v, ok := p.Outputs[name]; ok {
			p.Outputs[name] = times.blur(v, p.PriorOutputs[name], flow.Places.Of("output."+name), false)
		}
	}
}

// blurring has the strings that the code makes of the time.
type blurring map[string]bool

// reaches reports whether the time is in a leaf. The items of a list share one place, so there the text must
// tell. It does too for what a provider copies, as into tags_all.
func (times blurring) reaches(leaf cty.Value, place *secret.Place, shared bool) bool {
	switch {
	case place.HasSecret() && !shared:
		return true
	case place == nil || leaf.Type() != cty.String:
		return false
	case !place.HasSecret():
		return times[leaf.AsString()]
	}
	return slices.ContainsFunc(slices.Collect(maps.Keys(times)), func(text string) bool { return text != "" && strings.Contains(leaf.AsString(), text) })
}

// blur goes down to the leaves, so that the shape of a value stays known.
func (times blurring) blur(v, before cty.Value, place *secret.Place, shared bool) cty.Value {
	plain, marks := v.Unmark()
	members, items := value.Members(plain), value.Items(plain)
	switch {
	case !plain.IsKnown() || plain.IsNull() || (before != cty.NilVal && value.Plain(v).RawEquals(value.Plain(before))):
		return v
	case plain.Type().IsPrimitiveType():
		if times.reaches(plain, place, shared) {
			return cty.UnknownVal(plain.Type()).RefineNotNull().WithMarks(marks)
		}
		return v
	}
	for name, member := range members {
		was, _ := value.Attr(before, name)
		members[name] = times.blur(member, was, place.At(name), shared)
	}
	for i, item := range items {
		items[i] = times.blur(item, cty.NilVal, place, shared || len(items) > 1)
	}
	switch ty := plain.Type(); {
	case len(members)+len(items) == 0:
		return v
	case ty.IsObjectType():
		return cty.ObjectVal(members).WithMarks(marks)
	case ty.IsMapType():
		return cty.MapVal(members).WithMarks(marks)
	case ty.IsListType():
		return cty.ListVal(items).WithMarks(marks)
	case ty.IsSetType():
		return cty.SetVal(items).WithMarks(marks)
	}
	return cty.TupleVal(items).WithMarks(marks)
}
