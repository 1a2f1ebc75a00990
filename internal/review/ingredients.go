package review

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/module"
	"github.com/terrace-iac/terrace/internal/stack"
	"github.com/terrace-iac/terrace/internal/value"
)

// ingredients returns Identity.Ingredients. planned is the plan's Binding.Values.
func (b *Binder) ingredients(s *stack.Located, bearings map[string]module.Bearing, planned map[string]string) map[string]map[string]string {
	isOpen := func(label string) bool {
		digest, bound := planned[label]
		return bound && digest == ""
	}
	all := map[string]map[string]string{}
	add := func(label, prefix string, parts config.Ingredients, bearing module.Bearing) {
		for key, v := range parts {
			all[label][prefix+key] = value.Digest(b.l.Portable(bearing.Place(string(value.JSON(withoutEmpties(v))))))
		}
	}
	for name := range s.Inputs {
		if label := "input " + name; isOpen(label) {
			all[label] = map[string]string{}
			add(label, "", s.InputIngredients(name), cmp.Or(bearings[name], module.OnWhere)) // with no bearing, all of it counts
		}
	}
	for _, g := range s.Generate {
		if label := "generated " + g.Path; isOpen(label) {
			contents, filled := s.GeneratedIngredients(g.Name)
			contents = module.WithoutIdentity(g.Path, contents)
			all[label] = map[string]string{"": value.Digest(b.l.Portable(contents))}
			for filler, parts := range filled {
				if strings.Contains(contents, filler) { // else it is in a credential
					add(label, filler, parts, module.OnWhere)
				}
			}
		}
	}
	return all
}

// ingredientChanges names the values of which a part was known at the plan, and is different now.
func ingredientChanges(was, is map[string]map[string]string) (changes []string) {
	for _, label := range slices.Sorted(maps.Keys(was)) {
		for key, digest := range was[label] {
			if now, known := is[label][key]; known && now != digest {
				changes = append(changes, "a part of "+label+" changed")
				break
			}
		}
	}
	return changes
}
