package plan

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/terrace-iac/terrace/internal/value"
)

// shown is the part of `show -json PLAN` that a Plan needs. tfjson.Plan would also decode the
// configuration and every resource twice more, and has no field for "errored".
type shown struct {
	FormatVersion   string                    `json:"format_version"`
	ResourceChanges []tfjson.ResourceChange   `json:"resource_changes"`
	ResourceDrift   []tfjson.ResourceChange   `json:"resource_drift"`
	OutputChanges   map[string]tfjson.Change  `json:"output_changes"`
	Invocations     []tfjson.ActionInvocation `json:"action_invocations"`
	PlannedValues   *shownValues              `json:"planned_values"`
	PriorState      struct {
		Values shownValues `json:"values"`
	} `json:"prior_state"`
	Deferred            []json.RawMessage `json:"deferred_changes"`
	DeferredInvocations []json.RawMessage `json:"deferred_action_invocations"`
	Timestamp           string            `json:"timestamp"`
	Errored             bool              `json:"errored"`
	Applyable           *bool             `json:"applyable"` // Terraform only
}

type shownValues struct {
	Outputs map[string]storedValue `json:"outputs"`
}

var shownActions = map[string]Action{
	"no-op": noChange, "create": Create, "read": Read, "update": Update, "delete": Delete, "forget": Forget,
	"delete,create": Replace, "create,delete": Replace, "forget,create": Replace, "create,forget": Replace,
}

// FromJSONAndFile reads the output of `show -json PLAN`. It is what to fall back on after ReadFile.
//
// The JSON says less than the plan file, so the outputs' types and prior values come from that file
// as far as it can be read. Without them, a partly unknown sequence that may be a set becomes unknown
// as a whole, and the PriorOutputs of a destroy are as the present code would make them. With OpenTofu,
// Refreshes is set only for drift.
func FromJSONAndFile(data []byte, path string) (*Plan, error) {
	inFile, _ := outputsInFile(path) // none if it is encrypted, say
	return fromJSON(data, inFile)
}

func fromJSON(data []byte, inFile outputFacts) (*Plan, error) {
	s, err := parseShown(data)
	if err != nil {
		return nil, fmt.Errorf("cannot read the plan's JSON: %w", err)
	}
	p, err := s.plan(inFile)
	if err != nil {
		return nil, fmt.Errorf("cannot read the plan's JSON: %w", err)
	}
	return p, nil
}

func parseShown(data []byte) (*shown, error) {
	var s shown
	if err := decodeJSON(data, &s); err != nil {
		return nil, err
	}
	if err := (&tfjson.Plan{FormatVersion: s.FormatVersion}).Validate(); err != nil {
		return nil, err
	}
	if s.PlannedValues == nil {
		return nil, errors.New("it has no planned_values; give `show -json` a plan file")
	}
	return &s, nil
}

func (s *shown) plan(inFile outputFacts) (p *Plan, err error) {
	p = &Plan{Timestamp: s.Timestamp, Incomplete: len(s.Deferred)+len(s.DeferredInvocations) > 0}
	if p.Changes, err = shownChanges(s.ResourceChanges, false); err != nil {
		return nil, err
	}
	if p.Drift, err = shownChanges(s.ResourceDrift, true); err != nil {
		return nil, err
	}
	if p.Invocations, err = shownInvocations(s.Invocations); err != nil {
		return nil, err
	}
	state, err := loadValues(s.PriorState.Values.Outputs)
	if err != nil {
		return nil, err
	}
	outputs, err := s.outputs(state, inFile.changes)
	if err != nil {
		return nil, err
	}
	p.finish(outputFacts{
		changes: outputs, refreshed: state, previous: inFile.previous,
		errored: s.Errored || inFile.errored, // Terraform 1.5 does not show it
		refused: s.Applyable != nil && !*s.Applyable,
	})
	// The mode is not shown, but in any other a drifted object would have a change, if only a no-op.
	refreshOnly := len(s.ResourceChanges) == 0
	p.Refreshes = refreshOnly && p.drifted() || p.Empty() && s.Applyable != nil && *s.Applyable
	return p, nil
}

func shownChanges(resources []tfjson.ResourceChange, drift bool) ([]Change, error) {
	var changes []Change
	for _, resource := range resources {
		change, err := shownChange(resource)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", resource.Address, err)
		}
		if change.Action != noChange {
			change.shareMarks(drift)
			changes = append(changes, change)
		}
	}
	return changes, nil
}

// shownChange gives the zero Change for one that does not belong in a Plan.
func shownChange(resource tfjson.ResourceChange) (c Change, err error) {
	if resource.Change == nil || modeOf(resource.Address) == "ephemeral" {
		return Change{}, nil
	}
	detail := resource.Change
	c = Change{
		Address:         resource.Address,
		PreviousAddress: resource.PreviousAddress,
		Deposed:         resource.DeposedKey,
		Tainted:         resource.ActionReason == tfjson.ActionReasonReplaceBecauseTainted,
		CreatesFirst:    detail.Actions.CreateBeforeDestroy(),
	}
	if c.Action, err = shownAction(detail.Actions); err != nil {
		return Change{}, err
	}
	if c.ImportID, err = shownImportID(detail.Importing); err != nil || !c.summarize() {
		return Change{}, err
	}
	if c.Before, err = (masked{Value: detail.Before, Sensitive: detail.BeforeSensitive}).schemaless(); err != nil {
		return Change{}, err
	}
	c.After, err = masked{detail.After, detail.AfterUnknown, detail.AfterSensitive}.schemaless()
	return c, err
}

func shownAction(actions tfjson.Actions) (Action, error) {
	words := make([]string, len(actions))
	for i, action := range actions {
		words[i] = string(action)
	}
	action, ok := shownActions[strings.Join(words, ",")]
	if !ok {
		return noChange, fmt.Errorf("the action %q is new to terrace; use a newer terrace or an older engine", words)
	}
	return action, nil
}

func shownImportID(importing *tfjson.Importing) (string, error) {
	switch {
	case importing == nil:
		return "", nil
	case importing.ID != "":
		return importing.ID, nil
	}
	identity, err := masked{Value: importing.Identity}.schemaless()
	return string(value.JSON(identity)), err
}

func shownInvocations(invocations []tfjson.ActionInvocation) ([]Change, error) {
	var changes []Change
	for _, call := range invocations {
		settings, err := masked{call.ConfigValues, call.ConfigUnknown, call.ConfigSensitive}.schemaless()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", call.Address, err)
		}
		changes = append(changes, Change{Address: call.Address, Action: Invoke, Before: null, After: settings})
	}
	return changes, nil
}
