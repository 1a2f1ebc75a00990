package deletion

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/plan"
	"github.com/terrace-iac/terrace/internal/value"
)

// marks are the values by which an object is known in other states.
type marks struct {
	all []string
	// exposed is set if an output of its stack has one of them.
	exposed bool
}

var (
	idAttributes = []string{"id", "arn", "self_link"}
	// nameAttributes stand in for the outputs, once an apply that broke off has changed those.
	nameAttributes = []string{"name", "bucket", "filename", "endpoint", "address", "fqdn", "url", "output", "result", "hex"}
)

// marksOf returns none for an object that no other stack can have had from p's outputs.
func marksOf(p *plan.Plan, c plan.Change) (m marks) {
	if !destroys(c) {
		return m
	}
	before, after := value.JSON(cty.ObjectVal(p.PriorOutputs)), value.JSON(cty.ObjectVal(p.Outputs))
	for name, attribute := range value.Members(c.Before) {
		for _, text := range stringsIn(attribute) {
			wasOutput, isID := holds(before, text), slices.Contains(idAttributes, name)
			if isID || (!holds(after, text) && (wasOutput || (c.Action == plan.Delete && slices.Contains(nameAttributes, name)))) {
				m.all, m.exposed = append(m.all, text), m.exposed || wasOutput
			}
		}
	}
	if !m.exposed && c.Action != plan.Delete {
		return marks{}
	}
	m.all = lists.Distinct(m.all)
	return m
}

// Concerns reports whether a plan deletes anything that another stack may use. If not, no state need be read.
func Concerns(p *plan.Plan) bool {
	return p != nil && slices.ContainsFunc(p.Changes, func(c plan.Change) bool { return len(marksOf(p, c).all) > 0 || isUpdatedAway(p, c) })
}

// isUpdatedAway reports whether a plan destroys an object before it has updated another that uses it. In one
// state, a create_before_destroy in any stack below that other one would turn this around.
func isUpdatedAway(p *plan.Plan, c plan.Change) bool {
	if c.Action != plan.Replace || c.CreatesFirst {
		return false
	}
	id, _ := value.Attr(c.Before, "id")
	return isTelling(stringOf(id)) && slices.ContainsFunc(p.Changes, func(other plan.Change) bool {
		return other.Action == plan.Update && holds(value.JSON(other.Before), stringOf(id))
	})
}

func stringOf(v cty.Value) string {
	if v == cty.NilVal {
		return ""
	}
	if v, _ = v.Unmark(); v.IsKnown() && !v.IsNull() && v.Type() == cty.String {
		return v.AsString()
	}
	return ""
}

func stringsIn(v cty.Value) (texts []string) {
	for _, part := range cty.DeepValues(value.Plain(v)) {
		if text := stringOf(part); isTelling(text) {
			texts = append(texts, text)
		}
	}
	return texts
}

// isTelling is false for such values as "0" and "-", which stand for nothing.
func isTelling(text string) bool { return len(text) > 1 }

// shortMark is the length below which a mark counts only as a whole value.
const shortMark = 6

// holds reports whether some JSON has a mark as a value, or as a whole word within one.
func holds(document []byte, mark string) bool {
	inStates, _ := json.Marshal(mark) // the engines escape more than package value does
	own := value.JSON(cty.StringVal(mark))
	return holdsSpelled(document, own, len(mark) < shortMark) || (!bytes.Equal(own, inStates) && holdsSpelled(document, inStates, len(mark) < shortMark))
}

func holdsSpelled(document, needle []byte, short bool) bool {
	if !short {
		needle = needle[1 : len(needle)-1]
	}
	for from := 0; ; {
		i := bytes.Index(document[from:], needle)
		if i < 0 {
			return false
		}
		start, end := from+i, from+i+len(needle)
		startsWord := start == 0 || !isWordPart(document[start-1]) || (start > 1 && document[start-2] == '\\')
		if startsWord && (end == len(document) || !isWordPart(document[end])) && (!short || !bytes.HasPrefix(document[end:], []byte(":"))) {
			return true
		}
		from = start + 1
	}
}

func holdsAny(document []byte, marks []string) bool {
	return slices.ContainsFunc(marks, func(mark string) bool { return holds(document, mark) })
}

func isWordPart(c byte) bool {
	return '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
}
