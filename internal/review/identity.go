package review

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/module"
	"github.com/terrace-iac/terrace/internal/plan"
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
	// Places has the digests of values less their credentials. Its labels are those of Binding.Values,
	// roleLabel, and envVarLabel with a name.
	Places map[string]string `json:"places,omitempty"`
	// Ingredients has, for each of Binding.Values that the plan did not know, the digests of its ingredients
	// less their credentials, by their keys.
	Ingredients map[string]map[string]string `json:"ingredients,omitempty"`
}

const (
	roleLabel   = "the account of its role"
	envVarLabel = "env_vars."
)

// placeName matches the environment variables by which providers are told where to act.
var placeName = regexp.MustCompile(`(^|_)(REGION|ZONE|LOCATION|PROJECT|SUBSCRIPTION|TENANT|ACCOUNT_ID|ENDPOINT|HOST|HOSTNAME|ADDR|URL|NAMESPACE|OWNER|ORG|ORGANIZATION|CTX)(_|$)`)

// Identity describes a stack as this job sees it. The bearings and the values are those from its plan.
func (b *Binder) Identity(s *stack.Located, bearings map[string]module.Bearing, planned map[string]string) *Identity {
	digest := func(text string) string { return value.Digest(b.l.Portable(text)) }
	id := &Identity{Variables: map[string]string{}, Bearings: bearings, Places: map[string]string{}, Ingredients: b.ingredients(s, bearings, planned)}
	added := map[string]string{}
	for _, x := range s.ExtraArgs {
		if x.Unknown == nil && slices.Contains(x.Commands, "plan") {
			maps.Copy(added, x.Env)
		}
	}
	for name, variable := range s.Module.Variables {
		text, set := added["TF_VAR_"+name]
		if !set {
			text, set = s.Environment()["TF_VAR_"+name]
		}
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
	for name, text := range added {
		// The address of an OIDC token differs in each job.
		if placeName.MatchString(name) && !strings.Contains(name, "OIDC") && !strings.HasPrefix(name, "TF_VAR_") {
			id.Places[envVarLabel+name] = digest(text)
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
	changes := append(b.ValueChanges(values), ingredientChanges(was.Ingredients, is.Ingredients)...)
	for _, name := range b.OtherVariables(now) {
		if is.Places["input "+name] != was.Places["input "+name] {
			changes = append(changes, "TF_VAR_"+name+" changed, and may lead to another state, account or region")
		}
	}
	for _, label := range slices.Sorted(maps.Keys(was.Places)) {
		if place := is.Places[label]; strings.HasPrefix(label, envVarLabel) && place != "" && place != was.Places[label] {
			changes = append(changes, label+" changed")
		}
	}
	switch before, after := was.Places[roleLabel], is.Places[roleLabel]; {
	case before == after:
	case before == "":
		changes = append(changes, "this job names a role, and it was planned under none")
	case after == "":
		changes = append(changes, "it was planned under a role, and this job names none")
	default:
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
	return len(b.OtherVariables(now)) > 0 || len(b.ValueChanges(now.Values)) > 0
}

// Unset names the TF_VAR_ values, other than credentials, that a new plan would have to do without.
func (b Binding) Unset(now Binding) (lines []string) {
	if b.Identity == nil || now.Identity == nil {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(b.Identity.Variables)) {
		if now.Identity.Variables[name] == "" && b.Identity.Bearings[name] != module.OnWho {
			lines = append(lines, "TF_VAR_"+name+" was set for the plan, and is not set now")
		}
	}
	return lines
}

// OtherVariables names the variables for which this job has another TF_VAR_ than the plan had.
func (b Binding) OtherVariables(now Binding) []string {
	if b.Identity == nil || now.Identity == nil {
		return nil
	}
	return lists.Filter(slices.Sorted(maps.Keys(now.Identity.Variables)), func(name string) bool {
		return now.Identity.Variables[name] != b.Identity.Variables[name]
	})
}

// HiddenByUnknowns says where another value of a variable would pass unseen, since the review has
// only "known after apply" there. m is the module as init has installed it.
func HiddenByUnknowns(reviewed *plan.Plan, parser *module.Parser, m *module.Module, variable string) (lines []string) {
	if reviewed == nil {
		return nil
	}
	note := func(place string, v cty.Value, planned bool) {
		if planned && !v.IsWhollyKnown() {
			lines = append(lines, place+" was not known at the review, and TF_VAR_"+variable+" has changed")
		}
	}
	reach, outputs := parser.DirectReach(m, variable)
	for _, c := range reviewed.Changes {
		for _, attribute := range reach(c.Address) {
			v, planned := value.Attr(c.After, attribute)
			note(c.Address+": "+attribute, v, planned)
		}
	}
	for _, name := range outputs {
		v, planned := reviewed.Outputs[name]
		note("output."+name, v, planned)
	}
	return lines
}
