package plan

import (
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/value"
)

// A Relocation is an object, or all of a block or a module, that changes its address.
type Relocation struct{ From, To string }

// Relocations returns what one plan deletes and another creates, by the objects. Two are taken for one if they
// have one address. Failing that they must have the same values, as far as those are known, and either one name
// or no rival.
func Relocations(deleting, creating *Plan) (found []Relocation) {
	gone := lists.Filter(deleting.Changes, func(c Change) bool { return c.Action == Delete && c.Deposed == "" && !IsParked(c.Address) })
	made := lists.Filter(creating.Changes, func(c Change) bool { return c.Action == Create })
	for _, pass := range []struct {
		group  func(address string) string
		agrees func(gone, made Change) bool
	}{
		{func(address string) string { return address }, func(Change, Change) bool { return true }},
		{withoutModules, func(gone, made Change) bool { return agrees(made.After, gone.Before) }},
		{TypeOf, func(gone, made Change) bool { return agrees(made.After, gone.Before) && saysSomething(made.After) }},
	} {
		groups := map[string][]Change{}
		for _, c := range made {
			groups[pass.group(c.Address)] = append(groups[pass.group(c.Address)], c)
		}
		var pairs []Relocation
		uses := map[string]int{}
		for _, c := range gone {
			group := groups[pass.group(c.Address)]
			if len(group) > maxRivals {
				continue
			}
			for _, other := range lists.Filter(group, func(other Change) bool { return pass.agrees(c, other) }) {
				pairs = append(pairs, Relocation{c.Address, other.Address})
				uses["-"+c.Address]++
				uses["+"+other.Address]++
			}
		}
		taken := map[string]bool{}
		for _, pair := range lists.Filter(pairs, func(r Relocation) bool { return uses["-"+r.From]+uses["+"+r.To] == 2 }) {
			found, taken["-"+pair.From], taken["+"+pair.To] = append(found, pair), true, true
		}
		gone = slices.DeleteFunc(gone, func(c Change) bool { return taken["-"+c.Address] })
		made = slices.DeleteFunc(made, func(c Change) bool { return taken["+"+c.Address] })
	}
	return found
}

// maxRivals bounds the comparisons for one object.
const maxRivals = 200

func withoutModules(address string) string { return address[len(modulesPattern.FindString(address)):] }

// agrees reports whether an object has each value that a plan sets for a new one.
func agrees(planned, object cty.Value) bool {
	for name, v := range value.Members(planned) {
		if actual, _ := value.Attr(object, name); v.IsKnown() && !isZero(v) && (actual == cty.NilVal || !isState(v, actual)) {
			return false
		}
	}
	return true
}

func saysSomething(planned cty.Value) bool {
	for _, v := range cty.DeepValues(value.Plain(planned)) {
		if v.IsKnown() && !v.IsNull() && v.Type() == cty.String && v.AsString() != "" {
			return true
		}
	}
	return false
}

// Fold names whole blocks and modules in the place of their objects, where all of those move alike. all has
// the addresses of the managed objects in the state that they leave.
func Fold(moves []Relocation, all []string) (folded []Relocation) {
	to := map[string]string{}
	for _, r := range moves {
		to[r.From] = r.To
	}
	judged := map[Relocation]bool{}
	whole := func(r Relocation) bool {
		if _, met := judged[r]; !met {
			judged[r] = !slices.ContainsFunc(all, func(address string) bool {
				rest, within := Within(r.From, address)
				return within && to[address] != r.To+rest
			})
		}
		return judged[r]
	}
	for _, r := range moves {
		from, onto := parts(r.From), parts(r.To)
		for len(from) > 1 && len(onto) > 1 && from[len(from)-1] == onto[len(onto)-1] {
			from, onto = from[:len(from)-1], onto[:len(onto)-1]
			if wider := (Relocation{strings.Join(from, ""), strings.Join(onto, "")}); whole(wider) {
				r = wider
			}
		}
		folded = append(folded, r)
	}
	return lists.Distinct(folded)
}
