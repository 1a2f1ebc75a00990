package plan

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/value"
)

// Version 2 added the refinements of outputs, and which replacements create first.
const (
	oldestVersion = 1
	formatVersion = 2
)

type storedPlan struct {
	FormatVersion  int                    `json:"format_version"`
	Changes        []storedChange         `json:"changes,omitempty"`
	Drift          []storedChange         `json:"drift,omitempty"`
	Invocations    []storedChange         `json:"invocations,omitempty"`
	Outputs        map[string]storedValue `json:"outputs,omitempty"`
	PriorOutputs   map[string]storedValue `json:"prior_outputs,omitempty"`
	ChangedOutputs []string               `json:"changed_outputs,omitempty"`
	Incomplete     bool                   `json:"incomplete,omitempty"`
	Refreshes      bool                   `json:"refreshes,omitempty"`
}

type storedChange struct {
	Address         string `json:"address"`
	PreviousAddress string `json:"previous_address,omitempty"`
	Deposed         string `json:"deposed,omitempty"`
	Action          Action `json:"action"`
	ImportID        string `json:"import_id,omitempty"`
	Tainted         bool   `json:"tainted,omitempty"`
	CreatesFirst    bool   `json:"creates_first,omitempty"`
	Before          masked `json:"before"`
	After           masked `json:"after"`
}

// storedValue is an output as Marshal writes it, and also as a state and `show -json` hold it.
type storedValue struct {
	masked
	Type        any `json:"type,omitempty"`
	Refinements any `json:"refinements,omitempty"` // only from Marshal
}

var storedActions = []Action{Create, Update, Replace, Delete, Read, Import, Move, Forget, Invoke}

// Marshal returns p as versioned JSON, with its secrets in clear. Equal plans give equal bytes.
func (p *Plan) Marshal() ([]byte, error) {
	return json.Marshal(storedPlan{
		FormatVersion:  formatVersion,
		Changes:        storeChanges(p.Changes),
		Drift:          storeChanges(p.Drift),
		Invocations:    storeChanges(p.Invocations),
		Outputs:        storeValues(p.Outputs),
		PriorOutputs:   storeValues(p.PriorOutputs),
		ChangedOutputs: p.ChangedOutputs,
		Incomplete:     p.Incomplete,
		Refreshes:      p.Refreshes,
	})
}

func storeChanges(changes []Change) []storedChange {
	stored := make([]storedChange, len(changes))
	for i, c := range changes {
		stored[i] = storedChange{
			Address: c.Address, PreviousAddress: c.PreviousAddress, Deposed: c.Deposed,
			Action: c.Action, ImportID: c.ImportID, Tainted: c.Tainted, CreatesFirst: c.CreatesFirst,
			Before: store(c.Before), After: store(c.After),
		}
	}
	return stored
}

func storeValues(values map[string]cty.Value) map[string]storedValue {
	stored := make(map[string]storedValue, len(values))
	for name, v := range values {
		stored[name] = storedValue{masked: store(v), Type: v.Type(), Refinements: storeRefinements(v)}
	}
	return stored
}

// store leaves a mask nil where nothing below is true.
func store(v cty.Value) masked {
	v, marks := v.Unmark()
	var m masked
	switch {
	case !v.IsKnown():
		m.Unknown = true
	case value.IsMapping(v):
		m = storeMembers(value.Members(v))
	case value.IsSequence(v):
		m = storeItems(value.Items(v))
	default:
		m.Value = json.RawMessage(value.JSON(v))
	}
	if len(marks) > 0 {
		m.Sensitive = true
	}
	return m
}

func storeMembers(members map[string]cty.Value) masked {
	values, unknown, sensitive := map[string]any{}, map[string]any{}, map[string]any{}
	m := masked{Value: values}
	for key, member := range members {
		part := store(member)
		values[key] = part.Value
		if part.Unknown != nil {
			unknown[key], m.Unknown = part.Unknown, unknown
		}
		if part.Sensitive != nil {
			sensitive[key], m.Sensitive = part.Sensitive, sensitive
		}
	}
	return m
}

func storeItems(items []cty.Value) masked {
	values, unknown, sensitive := make([]any, len(items)), make([]any, len(items)), make([]any, len(items))
	m := masked{Value: values}
	for i, item := range items {
		part := store(item)
		values[i] = part.Value
		if part.Unknown != nil {
			unknown[i], m.Unknown = part.Unknown, unknown
		}
		if part.Sensitive != nil {
			sensitive[i], m.Sensitive = part.Sensitive, sensitive
		}
	}
	return m
}

// Unmarshal reads what Marshal wrote.
func Unmarshal(data []byte) (*Plan, error) {
	var head struct {
		FormatVersion int `json:"format_version"`
	}
	if err := json.Unmarshal(data, &head); err != nil {
		return nil, damaged(err)
	}
	if head.FormatVersion < oldestVersion || head.FormatVersion > formatVersion {
		return nil, fmt.Errorf("the saved plan has format version %d, and this terrace reads versions %d to %d; plan again",
			head.FormatVersion, oldestVersion, formatVersion)
	}
	var stored storedPlan
	if err := decodeJSON(data, &stored); err != nil {
		return nil, damaged(err)
	}
	p, err := stored.load()
	if err != nil {
		return nil, damaged(err)
	}
	return p, nil
}

func damaged(cause error) error {
	return fmt.Errorf("the saved plan is damaged (%w); plan again", cause)
}

func (s storedPlan) load() (p *Plan, err error) {
	p = &Plan{ChangedOutputs: s.ChangedOutputs, Incomplete: s.Incomplete, Refreshes: s.Refreshes}
	if p.Changes, err = loadChanges(s.Changes); err != nil {
		return nil, err
	}
	if p.Drift, err = loadChanges(s.Drift); err != nil {
		return nil, err
	}
	if p.Invocations, err = loadChanges(s.Invocations); err != nil {
		return nil, err
	}
	if p.Outputs, err = loadValues(s.Outputs); err != nil {
		return nil, err
	}
	p.PriorOutputs, err = loadValues(s.PriorOutputs)
	return p, err
}

func loadChanges(stored []storedChange) (changes []Change, err error) {
	for _, s := range stored {
		if s.Address == "" || !slices.Contains(storedActions, s.Action) {
			return nil, fmt.Errorf("a change has address %q and action %q", s.Address, s.Action)
		}
		c := Change{
			Address: s.Address, PreviousAddress: s.PreviousAddress, Deposed: s.Deposed,
			Action: s.Action, ImportID: s.ImportID, Tainted: s.Tainted, CreatesFirst: s.CreatesFirst,
		}
		if c.Before, err = s.Before.exact(); err != nil {
			return nil, fmt.Errorf("%s: %w", s.Address, err)
		}
		if c.After, err = s.After.exact(); err != nil {
			return nil, fmt.Errorf("%s: %w", s.Address, err)
		}
		changes = append(changes, c)
	}
	return changes, nil
}

func loadValues(stored map[string]storedValue) (values map[string]cty.Value, err error) {
	values = make(map[string]cty.Value, len(stored))
	for name, s := range stored {
		if values[name], err = s.typed(); err != nil {
			return nil, fmt.Errorf("output %q: %w", name, err)
		}
	}
	return values, nil
}
