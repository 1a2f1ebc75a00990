package review

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/terrace-iac/terrace/internal/module"
	"github.com/terrace-iac/terrace/internal/stack"
	"github.com/terrace-iac/terrace/internal/value"
)

// Identity tells whether an apply acts under other credentials than its plan, and whether those lead to
// the same place. A saved plan would keep the old credentials, so such a stack is planned again.
type Identity struct {
	// Backend is a digest of the backend's settings as init has recorded them, passwords included.
	Backend string `json:"backend,omitempty"`
	// Variables has the digests of the TF_VAR_ values, by the variables' names.
	Variables map[string]string         `json:"variables,omitempty"`
	Bearings  map[string]module.Bearing `json:"bearings,omitempty"`
	// Places has the digests of values less their credentials. Its labels are those of Binding.Values.
	Places map[string]string `json:"places,omitempty"`
}

const roleLabel = "the account of its role"

// Identity describes a stack as this job sees it. The bearings are those from its plan.
func (b *Binder) Identity(s *stack.Located, bearings map[string]module.Bearing) *Identity {
	digest := func(text string) string { return value.Digest(b.l.Portable(text)) }
	id := &Identity{Variables: map[string]string{}, Bearings: bearings, Places: map[string]string{}}
	for name, variable := range s.Module.Variables {
		text, set := s.Environment()["TF_VAR_"+name]
		if variable.Ephemeral {
			continue
		}
		if input, given := s.Inputs[name]; set {
			id.Variables[name] = digest(text)
		} else if set = given && input.Value.IsWhollyKnown(); set {
			text = strings.Trim(string(value.JSON(input.Value)), `"`)
		}
		if bearing := bearings[name]; bearing == module.OnWho || (set && bearing != "") {
			id.Places["input "+name] = digest(bearing.Place(text))
		}
	}
	for _, g := range s.Generate {
		if !g.Partial && !g.Disabled && IsCode(g.Path) {
			id.Places["generated "+g.Path] = digest(module.WithoutIdentity(g.Path, g.Contents))
		}
	}
	if role := cmp.Or(b.l.RoleARN, s.Role.ARN); role != "" {
		id.Places[roleLabel] = digest(module.OnRole.Place(role))
	}
	return id
}

// Differences is ValueChanges that excuses a change of credentials, and adds the changes of place.
func (b Binding) Differences(now Binding) []string {
	if b.Identity == nil || now.Identity == nil {
		return b.ValueChanges(now.Values)
	}
	was, is, values := b.Identity, now.Identity, maps.Clone(now.Values)
	for label, place := range was.Places {
		if _, bound := values[label]; bound && place == is.Places[label] && !was.placedBy(label, is) {
			values[label] = b.Values[label]
		}
	}
	changes := b.ValueChanges(values)
	for _, name := range slices.Sorted(maps.Keys(is.Variables)) {
		if is.Variables[name] != was.Variables[name] && is.Places["input "+name] != was.Places["input "+name] {
			changes = append(changes, "TF_VAR_"+name+" changed, and may lead a provider to another account or region")
		}
	}
	if before, after := was.Places[roleLabel], is.Places[roleLabel]; before != after && before != "" && after != "" {
		changes = append(changes, roleLabel+" changed")
	}
	return changes
}

// placedBy reports whether a label's place comes from a TF_VAR_, and so says nothing of the input.
func (id *Identity) placedBy(label string, now *Identity) bool {
	name, isInput := strings.CutPrefix(label, "input ")
	return isInput && (id.Variables[name] != "" || now.Variables[name] != "")
}

// OtherCredentials reports whether this job has values that a saved plan would pass over. A TF_VAR_ that
// only the plan had is none: the saved plan holds it.
func (b Binding) OtherCredentials(now Binding) bool {
	if b.Identity == nil || now.Identity == nil {
		return false
	}
	for name, digest := range now.Identity.Variables {
		if digest != b.Identity.Variables[name] {
			return true
		}
	}
	return len(b.ValueChanges(now.Values)) > 0
}

// Unset names the TF_VAR_ values that led a provider somewhere, and that a new plan would have to do without.
func (b Binding) Unset(now Binding) (lines []string) {
	if b.Identity == nil || now.Identity == nil {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(b.Identity.Variables)) {
		if now.Identity.Variables[name] == "" && now.Identity.Places["input "+name] != b.Identity.Places["input "+name] {
			lines = append(lines, "TF_VAR_"+name+" was set for the plan, and is not set now")
		}
	}
	return lines
}
