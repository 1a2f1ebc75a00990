package review

import (
	"fmt"
	"slices"
	"strings"

	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/lists"
)

// namedOutputs is how many outputs of one upstream a reason names.
const namedOutputs = 3

// Offer is what a stack will give its downstreams once it is applied.
type Offer struct {
	config.Outputs
	// Changed names the outputs that will differ.
	Changed []string
}

// Use is a reference to an output of an upstream that has been planned.
type Use struct {
	// Stack is the upstream's name. Output is "" if all are taken at once.
	Stack, Output string
	Offer         Offer
}

// ChangeReason names the changing outputs that a plan with known inputs is owed to, and their stacks.
func ChangeReason(uses []Use) (reason string, stacks []string) {
	return explain(uses, false, "change", "in")
}

// UnknownReason names the outputs that a stack waits for, and their stacks.
func UnknownReason(uses []Use) (reason string, stacks []string) {
	return explain(uses, true, "come", "from")
}

func explain(uses []Use, onlyUnknown bool, verb, preposition string) (string, []string) {
	var stacks, parts []string
	outputs := map[string][]string{}
	for _, use := range uses {
		if names := use.culprits(onlyUnknown); len(names) > 0 {
			stacks, outputs[use.Stack] = append(stacks, use.Stack), append(outputs[use.Stack], names...)
		}
	}
	stacks = lists.Distinct(stacks)
	for _, stack := range stacks {
		names, verb := lists.Distinct(outputs[stack]), verb
		if len(names) == 1 {
			verb += "s"
		}
		if len(names) > namedOutputs {
			names = append(names[:namedOutputs], fmt.Sprintf("%d more", len(names)-namedOutputs))
		}
		parts = append(parts, fmt.Sprintf("%s %s %s %s", strings.Join(names, ", "), verb, preposition, stack))
	}
	return strings.Join(parts, "; "), stacks
}

// Changing names the outputs of the use that will differ.
func (u Use) Changing() []string { return u.culprits(false) }

func (u Use) culprits(onlyUnknown bool) []string {
	switch {
	case u.Offer.Unknown && u.Output == "":
		return []string{"every output"}
	case u.Offer.Unknown:
		return []string{u.Output}
	}
	return slices.DeleteFunc(slices.Clone(u.Offer.Changed), func(name string) bool {
		v, exists := u.Offer.Values[name]
		return (u.Output != "" && name != u.Output) || (onlyUnknown && (!exists || v.IsWhollyKnown()))
	})
}
