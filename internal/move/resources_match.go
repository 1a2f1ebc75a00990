package move

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/plan"
	"github.com/terrace-iac/terrace/internal/state"
	"github.com/terrace-iac/terrace/internal/value"
)

// parseResources reads values of --resource: ADDRESS, or ADDRESS=NEW.
func parseResources(texts []string) (all []plan.Relocation, err error) {
	for _, text := range texts {
		r, err := parseResource(text)
		if err != nil {
			return nil, err
		}
		for _, other := range all {
			_, inside := plan.Within(other.From, r.From)
			if _, around := plan.Within(r.From, other.From); inside || around {
				return nil, fmt.Errorf("%s and %s overlap: name each object once", other.From, r.From)
			}
		}
		all = append(all, r)
	}
	return all, nil
}

// twoAddresses finds an equals sign that is in no key.
var twoAddresses = regexp.MustCompile(`^((?:[^="]|"(?:[^"\\]|\\.)*")*)=(.*)$`)

func parseResource(text string) (r plan.Relocation, err error) {
	from, to := text, text
	if match := twoAddresses.FindStringSubmatch(text); match != nil {
		from, to = match[1], match[2]
	}
	if r.From, err = plan.ParseAddress(from); err != nil {
		return r, err
	}
	if r.To, err = plan.ParseAddress(to); err != nil {
		return r, err
	}
	if plan.IsModule(r.From) != plan.IsModule(r.To) || (!plan.IsModule(r.From) && plan.TypeOf(r.From) != plan.TypeOf(r.To)) {
		return r, fmt.Errorf("%s cannot become %s: a module stays a module, and a resource keeps its type", r.From, r.To)
	}
	return r, nil
}

func spell(r plan.Relocation) string {
	if r.From == r.To {
		return r.From
	}
	return r.From + "=" + r.To
}

// relocate returns the new address of an object, if it moves.
func relocate(all []plan.Relocation, address string) (string, bool) {
	for _, r := range all {
		if rest, within := plan.Within(r.From, address); within {
			return r.To + rest, true
		}
	}
	return "", false
}

// handOver edits two states: the objects are in to afterwards, and not in from. It returns the managed ones.
// resumed says that an earlier attempt may have put them there, where they may have been used since.
func handOver(all []plan.Relocation, from, to *state.Document, resumed bool) (moved []plan.Relocation, err error) {
	type slot struct{ address, deposed string }
	there, blocks := map[slot]*state.Object{}, map[string]string{}
	for _, o := range to.Objects() {
		there[slot{o.Address, o.Deposed}] = o
	}
	var leaving, added []*state.Object
	for _, o := range from.Objects() {
		address, moves := relocate(all, o.Address)
		if !moves {
			continue
		}
		leaving, blocks[plan.BlockOf(o.Address)] = append(leaving, o), plan.BlockOf(address)
		if o.Managed && o.Deposed == "" {
			moved = append(moved, plan.Relocation{From: o.Address, To: address})
		}
		switch rival := there[slot{address, o.Deposed}]; {
		case rival == nil:
			if rival, err = to.Add(o, address); err != nil {
				return nil, err
			}
			there[slot{address, o.Deposed}], added = rival, append(added, rival)
		case slices.Contains(added, rival):
			return nil, fmt.Errorf("two objects would become %s", address)
		case o.Managed && !sameObject(o, rival, resumed):
			return nil, api.Stopf("another object is at %s already. Give this one another address, with --resource OLD=NEW", address)
		}
	}
	for _, o := range added { // what stays behind is no longer in the same graph
		kept := lists.Filter(o.Dependencies, func(block string) bool { return blocks[block] != "" })
		to.SetDependencies(o, lists.Map(kept, func(block string) string { return blocks[block] }))
	}
	from.Remove(leaving)
	return moved, nil
}

// sameObject trusts an id only for a copy that this move has made: a name may be one id in two accounts.
func sameObject(a, b *state.Object, copied bool) bool {
	first, _ := value.FromJSON(a.Attributes) // what does not parse is like nothing
	second, _ := value.FromJSON(b.Attributes)
	if first == cty.NilVal || second == cty.NilVal {
		return false
	}
	id, has := value.Attr(first, "id")
	other, hasOther := value.Attr(second, "id")
	return first.RawEquals(second) || (copied && has && hasOther && !id.IsNull() && id.RawEquals(other))
}

func hasWithin(d *state.Document, outer string) bool {
	return slices.ContainsFunc(d.Objects(), func(o *state.Object) bool {
		_, within := plan.Within(outer, o.Address)
		return within
	})
}
