package review

import (
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/module"
	"github.com/terrace-iac/terrace/internal/stack"
	"github.com/terrace-iac/terrace/internal/value"
)

// ingredients returns Identity.Ingredients. planned is the plan's Binding.Values.
func (b *Binder) ingredients(s *stack.Located, bearings map[string]module.Bearing, planned map[string]string) map[string][]string {
	isOpen := func(label string) bool {
		digest, bound := planned[label]
		return bound && digest == ""
	}
	digests := func(values []cty.Value, bearing module.Bearing) []string {
		return lists.Map(values, func(v cty.Value) string {
			if !v.IsWhollyKnown() {
				return ""
			}
			return value.Digest(b.l.Portable(bearing.Place(string(value.JSON(withoutEmpties(v))))))
		})
	}
	all := map[string][]string{}
	for name := range s.Inputs {
		bearing := bearings[name]
		if bearing == "" { // all of it counts
			bearing = module.OnWhere
		}
		if label := "input " + name; isOpen(label) {
			all[label] = digests(s.InputIngredients(name), bearing)
		}
	}
	for _, g := range s.Generate {
		if label := "generated " + g.Path; isOpen(label) {
			contents, others := s.GeneratedIngredients(g.Name)
			all[label] = append(digests(others, module.OnWhere), value.Digest(b.l.Portable(module.WithoutIdentity(g.Path, contents))))
		}
	}
	return all
}

// ingredientChanges names the values of which a part was known at the plan, and is different now.
func ingredientChanges(was, is map[string][]string) (changes []string) {
	for _, label := range slices.Sorted(maps.Keys(was)) {
		now, exists := is[label]
		if exists && !slices.EqualFunc(was[label], now, func(a, b string) bool { return a == b || a == "" || b == "" }) {
			changes = append(changes, "a part of "+label+" changed")
		}
	}
	return changes
}
