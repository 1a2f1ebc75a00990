package review

import (
	"fmt"
	"slices"
	"strings"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/plan"
	"github.com/terrace-iac/terrace/internal/value"
)

// Facts is what is true of a stack at its turn in an apply.
type Facts struct {
	// UpstreamChanged is set if a stack above it, however far, may have been applied since the plan.
	UpstreamChanged bool
	// FilesChanged is set if a file of its code is new, edited or gone.
	FilesChanged bool
	// ValueChanges names the inputs and settings that were known at the plan, and differ now.
	ValueChanges []string
	// SettingsChanged is set if anything in its stack file may have come out otherwise, however slightly.
	SettingsChanged bool
	// OtherCredentials is set if this job has a TF_VAR_, a role or a backend's password that the plan had not.
	OtherCredentials bool
	// Unset says which values a new plan would lack.
	Unset []string
	// OtherVariables names those whose TF_VAR_ is not the plan's.
	OtherVariables []string
	// HasApplyHooks is set if any hook fires on the apply.
	HasApplyHooks bool
	// Hooked is set if a hook has run since the plan, or will before the engine applies.
	Hooked bool
	// Location is where the engine finds the state, in portable form, or "" if that is not known.
	Location string
	// PathsMoved is set if a saved plan might not find its local state from the working copy.
	PathsMoved bool
}

// Allow is what the apply may do beyond the review.
type Allow struct {
	// Unreviewed applies deferred stacks unseen.
	Unreviewed bool
	// Ask is set if a person is there to look at a new plan.
	Ask bool
}

// Step is what an apply does with a stack.
type Step int

// The steps.
const (
	// Skip does nothing, and runs no hook.
	Skip Step = iota + 1
	// Apply applies the saved plan.
	Apply
	// Replan plans again after the hooks. Beyond then judges that plan.
	Replan
	// Stop waits for a new review.
	Stop
)

// Decision is a step, and why it is taken.
type Decision struct {
	Step   Step
	Reason string
}

// DecideUnseen gives the decisions that need no facts, so that the stack need not even be evaluated.
func DecideUnseen(r Stack, allow Allow) (d Decision, decided bool) {
	switch {
	case r.Progress.Phase == Applied:
		return Decision{Skip, "an earlier run applied its plan"}, true
	case allow.Ask || r.Status == api.Unchanged:
	case r.Status == api.Deferred && !allow.Unreviewed:
		return Decision{Stop, fmt.Sprintf("it is deferred, so its changes have not been reviewed\nAt the plan, %s.\n"+
			"Plan again now that its upstreams are applied, or pass --allow-unreviewed.", r.Reason)}, true
	case !r.Status.Pending():
		was := strings.TrimSuffix(fmt.Sprintf("%s (%s)", r.Status, r.Reason), " ()")
		return Decision{Stop, "it has no plan: at the plan it was " + was + "\nPlan again."}, true
	}
	return Decision{}, false
}

// Decide chooses the step for a stack. A saved plan is applied only if nothing that it could have
// seen has changed.
func Decide(r Stack, f Facts, allow Allow) Decision {
	if d, decided := DecideUnseen(r, allow); decided {
		return d
	}
	if len(f.ValueChanges) > 0 && !allow.Ask {
		return Decision{Stop, "its upstreams did not turn out as planned: " + strings.Join(f.ValueChanges, "; ") +
			"\nPlan again, and review the new plan."}
	}
	idle := r.Status == api.Unchanged && !f.HasApplyHooks
	switch {
	case r.File == nil:
		return Decision{Replan, "it has no saved plan"}
	case r.Progress.Phase == Started:
		return Decision{Replan, "an apply of its plan broke off"}
	case len(f.ValueChanges) > 0:
		return Decision{Replan, strings.Join(f.ValueChanges, "; ")}
	case f.FilesChanged:
		return Decision{Replan, "its files have changed since the plan"}
	case f.OtherCredentials:
		return Decision{Replan, "this job has other variables or credentials than the plan had"}
	case f.SettingsChanged:
		return Decision{Replan, "its settings are not quite those of the plan"}
	case f.UpstreamChanged && !r.SelfContained:
		return Decision{Replan, "its data sources, files or hooks may see what was applied upstream"}
	case r.movedTo(f.Location) != "":
		return Decision{Replan, "it was planned on another state"}
	case idle:
		return Decision{Step: Skip}
	case f.Hooked:
		return Decision{Replan, "a hook runs between its plan and its apply"}
	case f.PathsMoved:
		return Decision{Replan, "its saved plan may lead to another state"}
	}
	return Decision{Step: Apply}
}

// movedTo says that a state is another than the one that was planned, or returns "".
func (r Stack) movedTo(location string) string {
	if r.State == nil {
		return ""
	}
	return r.State.Change(StateVersion{Location: location, Lineage: r.State.Lineage, Serial: r.State.Serial})
}

// Beyond lists, a line for each, what a new plan does that the review did not show.
func Beyond(r Stack, actual *plan.Plan, f Facts, allow Allow) (lines []string) {
	switch {
	case r.Plan == nil && ((r.Status == api.Deferred && allow.Unreviewed) || actual.Empty()):
		return nil
	case r.Plan == nil:
		return []string{"it could not be planned before"}
	}
	// Two plans may look alike, and yet be for different states or accounts.
	if moved := r.movedTo(f.Location); moved != "" {
		lines = append(lines, moved)
	}
	if !actual.Empty() {
		lines = slices.Concat(lines, f.ValueChanges, f.Unset)
	}
	uncovered := plan.Uncovered
	if r.Progress.Phase == Started {
		uncovered = plan.UncoveredOnResume
	}
	for _, d := range uncovered(r.Plan, actual) {
		lines = append(lines, d.Address+": "+d.Detail)
	}
	return lines
}

// BeyondError is the stop for a plan that goes beyond the review.
func BeyondError(lines []string) error {
	return api.Stopf("its plan now goes beyond the review:\n  %s\nNothing of it was applied. Plan again, and review the new plan.",
		strings.Join(lines, "\n  "))
}

// ReplanArgs returns the plan that replaces a reviewed one: its flags, and those of the apply that
// change nothing in a plan or that no review keeps.
func ReplanArgs(r Stack, apply engine.Args, ephemeral func(engine.Arg) bool) engine.Args {
	flags := apply.AsPlan().Rewrite(func(arg engine.Arg) []string {
		if slices.Contains(engine.PlanFlags, arg.Name) && !ephemeral(arg) {
			return nil
		}
		return arg.Words
	})
	return r.Args.Insert(flags[1:]...)
}

// StillToReplace drops from args each -replace that an apply which broke off has carried out.
// actual is a plan of args.
func StillToReplace(r Stack, args engine.Args, actual *plan.Plan) engine.Args {
	if r.Plan == nil || r.Progress.Phase != Started {
		return args
	}
	return args.Rewrite(func(arg engine.Arg) []string {
		if arg.Name == "replace" && priorObject(actual, arg.Value) != priorObject(r.Plan, arg.Value) {
			return nil
		}
		return arg.Words
	})
}

func priorObject(p *plan.Plan, address string) string {
	for _, c := range p.Changes {
		if c.Address == address && c.Deposed == "" {
			return string(value.JSON(c.Before))
		}
	}
	return ""
}
