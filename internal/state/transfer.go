package state

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"

	"github.com/terrace-iac/terrace/internal/value"
)

// Digest stands for its resources and outputs. Serial and lineage are left out, since some backends
// choose their own for a state that is new to them.
func (s *State) Digest() string {
	if s.Empty() {
		return ""
	}
	var texts []string
	for _, r := range s.Resources {
		var attributes bytes.Buffer
		_ = json.Compact(&attributes, r.Attributes) // it was parsed, unless there are none
		texts = append(texts, value.Digest(r.Address, r.Deposed, attributes.String()))
	}
	slices.Sort(texts)
	for _, name := range slices.Sorted(maps.Keys(s.Outputs)) {
		texts = append(texts, name, string(value.JSON(s.Outputs[name])))
	}
	return value.Digest(texts...)
}

// after returns the content of s as the version that follows previous. The engine takes that only
// if previous is still the latest, and it checks under the lock.
func (s *State) after(previous *State) ([]byte, error) {
	if !previous.Exists() {
		return s.data, nil
	}
	fields := map[string]json.RawMessage{}
	if err := json.Unmarshal(s.data, &fields); err != nil {
		return nil, err
	}
	fields["lineage"], _ = json.Marshal(previous.Lineage)
	fields["serial"], _ = json.Marshal(previous.Serial + 1)
	return json.Marshal(fields)
}

// nothing is a state without resources.
var nothing = &State{data: []byte(`{"version": 4, "outputs": {}, "resources": []}`)}

// SharesObjectWith reports whether two states manage an object of one type, id and ARN, or are versions of one.
func (s *State) SharesObjectWith(other *State) bool {
	ours := map[[3]string]bool{}
	for _, r := range s.Resources {
		ours[r.identity()] = true
	}
	return (s.ManagedCount() > 0 && !s.OutputsOnly && s.Lineage == other.Lineage) || slices.ContainsFunc(other.Resources, func(r Resource) bool {
		identity := r.identity()
		return identity != [3]string{} && ours[identity]
	})
}

// identity is zero for a data source, and for an object with no id.
func (r Resource) identity() [3]string {
	var object struct{ ID, ARN string }
	if _ = json.Unmarshal(r.Attributes, &object); !r.Managed || object.ID == "" { // a field of another type stays empty
		return [3]string{}
	}
	return [3]string{r.Type, object.ID, object.ARN}
}
