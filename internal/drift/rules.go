package drift

import (
	"maps"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/plan"
	"github.com/terrace-iac/terrace/internal/state"
	"github.com/terrace-iac/terrace/internal/value"
)

// Any apply writes a rule that was added by hand to the state, and no refresh finds it again. So where
// the code leaves a list of rules open, the state vouches for none: each needs a resource that makes it.

// ruleLists names those lists by the resource's type. None has an item that the cloud adds by itself.
var ruleLists = map[string][]string{
	"aws_security_group":             {"ingress", "egress"},
	"aws_network_acl":                {"ingress", "egress"},
	"aws_route_table":                {"route"},
	"aws_iam_role":                   {"managed_policy_arns", "inline_policy"},
	"azurerm_network_security_group": {"security_rule"},
	"azurerm_route_table":            {"route"},
}

// ruleHolders returns the resources of a state that have such a list.
func ruleHolders(s *state.State) []state.Resource {
	if s == nil {
		return nil
	}
	return lists.Filter(s.Resources, func(r state.Resource) bool { return r.Managed && r.Deposed == "" && ruleLists[r.Type] != nil })
}

// withRecordedRules returns what the refresh would have found, had the state recorded no open rule.
func (c *classifier) withRecordedRules() []plan.Change {
	found := slices.Clone(c.drift)
	for _, r := range ruleHolders(c.State) {
		recorded, err := value.FromJSON(r.Attributes)
		planned, _ := find(c.changes, r.Address)
		if err != nil || c.Code[r.Address] == nil || planned.Action == plan.Replace {
			continue
		}
		i := slices.IndexFunc(found, func(drift plan.Change) bool { return drift.Address == r.Address })
		if recorded = c.conceal(recorded); i < 0 {
			i, found = len(found), append(found, plan.Change{Address: r.Address, Action: plan.Update, Before: recorded, After: recorded})
		}
		before := maps.Clone(value.Members(found[i].Before))
		for _, name := range ruleLists[r.Type] {
			rules := member(found[i].After, name)
			stays := planned.Action != plan.Update || same(rules, member(planned.After, name))
			if before != nil && stays && !isZero(rules) && c.Code[r.Address].LeavesOpen(name) {
				before[name] = cty.EmptyTupleVal
				found[i].Before = cty.ObjectVal(before)
			}
		}
	}
	return found
}

// isAboutRules reports whether recording a finding in the state would not end it.
func (f Finding) isAboutRules() bool {
	return slices.ContainsFunc(f.Attributes, func(a Attribute) bool {
		return slices.Contains(ruleLists[typeOf(f.Address)], strings.TrimSuffix(a.Path, "[]"))
	})
}
