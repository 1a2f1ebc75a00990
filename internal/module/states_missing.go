package module

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/lists"
)

// MissingOutput is a use of an output that a state will not have.
type MissingOutput struct {
	Name  string
	Range hcl.Range
	// Sure is false if the block that uses it may have no instance.
	Sure bool
}

// MissingOutputs returns the uses that fail if the reads find these outputs, and that try, can, lookup
// or defaults do not make up for. outputs gives an object, or an unknown for a read that is of no concern.
func (m *Module) MissingOutputs(s Surroundings, outputs func(StateRead) cty.Value) []MissingOutput {
	anyway := m.failedLookups(s, func(StateRead) cty.Value { return cty.DynamicVal })
	return lists.Filter(lists.Distinct(m.failedLookups(s, outputs)), func(found MissingOutput) bool {
		return !slices.ContainsFunc(anyway, func(other MissingOutput) bool { return other.Range == found.Range })
	})
}

var missingName = regexp.MustCompile(`an attribute named "([^"]*)"`)

func (m *Module) failedLookups(s Surroundings, outputs func(StateRead) cty.Value) (found []MissingOutput) {
	var body func(in *instance, b *block, names bound, sure bool)
	body = func(in *instance, b *block, names bound, sure bool) {
		for _, a := range lists.Filter(b.attrs, func(a *attribute) bool { return len(a.refs) > 0 && a.name != "depends_on" }) {
			_, diags := a.expr.Value(in.context(a.expr, names))
			for _, d := range diags {
				if match := missingName.FindStringSubmatch(d.Detail); match != nil {
					found = append(found, MissingOutput{match[1], in.place(*d.Subject), sure})
				} else if strings.HasPrefix(d.Detail, "The given key does not identify an element in this collection value.") && !a.file.json {
					found = append(found, MissingOutput{strings.Trim(string(d.Subject.SliceBytes(a.file.src)), `[]"`), in.place(*d.Subject), sure})
				}
			}
		}
		for _, nested := range b.blocks {
			body(in, nested, names, sure && b.kind != "dynamic")
		}
	}
	w := newStateWalk(m, s)
	w.outputs = outputs
	w.each(func(in *instance) {
		body(in, &block{attrs: slices.Collect(maps.Values(in.locals))}, nil, true)
		for _, b := range in.blocks {
			body(in, &block{attrs: lists.Filter(b.attrs, func(a *attribute) bool { return a.name == "count" || a.name == "for_each" })}, nil, true)
			for _, names := range in.instancesOf(b) {
				body(in, b, names, names != nil)
			}
		}
	})
	return found
}
