package review

import (
	"fmt"
	"slices"
	"strings"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/engine"
)

// Stale says how the present differs from what a stack was planned from, before an apply has changed
// anything. Of now only Code is needed: any other part that is zero is not compared.
func Stale(r Stack, now Binding) []string {
	if r.Engine == "" { // it was deferred before its module was looked at, or with less of it
		return r.CodeChanges(onlyBound(now.Code, r.Code))
	}
	changes := r.CodeChanges(now.Code)
	if len(changes) == 0 && now.Values != nil && r.Status != api.Deferred {
		changes = r.Differences(now)
	}
	if now.Engine != "" && now.Engine != r.Engine {
		changes = append(changes, fmt.Sprintf("it was planned with %s, and this is %s", r.Engine, now.Engine))
	}
	if want := r.ExpectedState(); want != nil && now.State != nil {
		if change := want.Change(*now.State); change != "" {
			changes = append(changes, change)
		}
	}
	return changes
}

// ExpectedState returns the state that an apply should find, or nil if that is not known.
func (r Stack) ExpectedState() *StateVersion {
	if r.Progress.Phase == Started {
		return r.Progress.State
	}
	return r.State
}

func onlyBound(now, bound map[string]string) map[string]string {
	kept := map[string]string{}
	for file := range bound {
		if digest, ok := now[file]; ok {
			kept[file] = digest
		}
	}
	return kept
}

// UnplannedFlags names the flags of an apply that would have made another plan.
func UnplannedFlags(planned, apply engine.Args, ephemeral func(engine.Arg) bool) (changes []string) {
	for _, arg := range apply.OnlyPlanFlags().Without("destroy", "refresh").Parse() {
		was, now := planned.Values(arg.Name), apply.Values(arg.Name)
		same := slices.Contains(was, arg.Value)
		switch arg.Name {
		case "refresh-only":
			same = planned.Has(arg.Name) == apply.Has(arg.Name)
		case "var":
			same = lastAssignment(was, arg.Value) == lastAssignment(now, arg.Value)
		case "target", "exclude", "replace": // a part of them would plan something else
			same = same && !slices.ContainsFunc(was, func(address string) bool { return !slices.Contains(now, address) })
		}
		if !same && !ephemeral(arg) {
			changes = append(changes, "it was not planned with this -"+arg.Name)
		}
	}
	return changes
}

// lastAssignment returns the one that counts for the variable that like sets, or "".
func lastAssignment(assignments []string, like string) string {
	name, _, _ := strings.Cut(like, "=")
	for _, assignment := range slices.Backward(assignments) {
		if strings.HasPrefix(assignment, name+"=") {
			return assignment
		}
	}
	return ""
}

// StaleError is the stop for a plan that is out of date.
func StaleError(changes ...string) error {
	const shown = 5
	if len(changes) > shown {
		changes = append(changes[:shown:shown], fmt.Sprintf("%d more changes", len(changes)-shown))
	}
	return api.Stopf("its plan is stale: %s\nPlan again, and review the new plan.", strings.Join(changes, "; "))
}

// Destroys reports whether reviews, by their stacks' names, are applied downstream first. asked is
// set if the apply itself is a destroy.
func Destroys(planned map[string]engine.Args, asked bool) (bool, error) {
	var destroying, building []string
	for name, args := range planned {
		if args.Destroys() {
			destroying = append(destroying, name)
		} else {
			building = append(building, name)
		}
	}
	switch {
	case len(building) > 0 && len(destroying) > 0:
		return false, api.Stopf("the bundle destroys %s but not %s. Select one kind, or plan into separate folders",
			slices.Min(destroying), slices.Min(building))
	case len(building) > 0 && asked:
		return false, api.Stopf("the bundle does not destroy. Plan with `terrace run-all plan -destroy`")
	}
	return asked || len(destroying) > 0, nil
}
