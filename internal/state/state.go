package state

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/terrace-iac/terrace/internal/value"
)

// stateFormat is the version that both engines have written since Terraform 0.12.
const stateFormat = 4

// ErrNeedsEngine says that a store or a format cannot be read directly. Ask the engine instead.
var ErrNeedsEngine = errors.New("only the engine can read this state")

// State is what terrace needs of a state. The zero value means that there is none.
type State struct {
	Lineage   string
	Serial    uint64
	Outputs   map[string]cty.Value // sensitive ones are marked value.Sensitive
	Resources []Resource           // one for each instance, deposed ones too
	// Location is where it was read, if its reader says.
	Location Location
	// OutputsOnly is set if no more could be read, so that Resources says nothing.
	OutputsOnly bool

	data []byte // as the engine gave it, if it did
}

// Resource is one instance of a resource or of a data source.
type Resource struct {
	Address, Type string
	// Provider is like provider["registry.opentofu.org/hashicorp/aws"].alias.
	Provider   string
	Managed    bool            // false for a data source
	Deposed    string          // the key of a replaced object that awaits deletion; it shares its Address
	Attributes json.RawMessage // with secrets in clear
	// Dependencies lists the resources, without keys, that it depended on at its last apply, at any distance.
	Dependencies        []string
	CreateBeforeDestroy bool
}

// Exists reports whether a state was ever written, even if it is empty now.
func (s *State) Exists() bool {
	return s != nil && (s.Lineage != "" || len(s.Outputs) > 0 || len(s.Resources) > 0)
}

// Empty reports whether there is nothing in it to lose.
func (s *State) Empty() bool {
	return s == nil || (len(s.Resources)+len(s.Outputs) == 0 && !s.OutputsOnly)
}

// MayManage reports whether it holds an object, or might.
func (s *State) MayManage() bool { return s.ManagedCount() > 0 || (s != nil && s.OutputsOnly) }

// ManagedCount returns how many objects would be lost track of along with the state.
func (s *State) ManagedCount() int {
	if s == nil {
		return 0
	}
	count := 0
	for _, resource := range s.Resources {
		if resource.Managed {
			count++
		}
	}
	return count
}

type stateFile struct {
	Version   *int   `json:"version"`
	Encrypted string `json:"encryption_version"`
	Lineage   string `json:"lineage"`
	Serial    uint64 `json:"serial"`
	Outputs   map[string]struct {
		Value     json.RawMessage `json:"value"`
		Type      json.RawMessage `json:"type"`
		Sensitive bool            `json:"sensitive"`
	} `json:"outputs"`
	Resources []stateResource `json:"resources"`
}

type stateResource struct {
	Module    string `json:"module"`
	Mode      string `json:"mode"`
	Type      string `json:"type"`
	Name      string `json:"name"`
	Provider  string `json:"provider"`
	Instances []struct {
		Key          json.RawMessage `json:"index_key"`
		Provider     string          `json:"provider"` // in the place of the resource's, where a provider has for_each
		Deposed      string          `json:"deposed"`
		Attributes   json.RawMessage `json:"attributes"`
		Dependencies []string        `json:"dependencies"`
		CreatesFirst bool            `json:"create_before_destroy"`
		Flat         json.RawMessage `json:"attributes_flat"` // until an object from Terraform 0.11 is refreshed
	} `json:"instances"`
}

// Parse reads a state file, or what `state pull` printed. Empty data is no state. One that is
// encrypted or of another format gives ErrNeedsEngine. No error quotes a value.
func Parse(data []byte) (*State, error) {
	if len(bytes.TrimSpace(data)) == 0 {
		return &State{}, nil
	}
	var file stateFile
	err := json.Unmarshal(data, &file) // goes on past a field of the wrong type, so the version is known
	syntax, unreadable := errors.AsType[*json.SyntaxError](err)
	switch {
	case unreadable:
		return nil, damaged("it is not JSON from byte %d on", syntax.Offset)
	case file.Encrypted != "":
		return nil, fmt.Errorf("%w: it is encrypted", ErrNeedsEngine)
	case file.Version != nil && *file.Version > 0 && *file.Version != stateFormat:
		return nil, fmt.Errorf("%w: it has format %d", ErrNeedsEngine, *file.Version)
	case file.Version == nil || *file.Version != stateFormat:
		return nil, damaged("it has no version")
	case err != nil:
		return nil, damaged("a field has the wrong type")
	}
	return file.state()
}

func damaged(format string, args ...any) error {
	return fmt.Errorf("the state is damaged (%s); restore it from a backup or an earlier version", fmt.Sprintf(format, args...))
}

func (f *stateFile) state() (*State, error) {
	state := &State{Lineage: f.Lineage, Serial: f.Serial, Outputs: make(map[string]cty.Value, len(f.Outputs))}
	for name, output := range f.Outputs {
		v, ok := typedValue(output.Value, output.Type)
		if !ok {
			return nil, damaged("the output %q does not fit its type", name)
		}
		if output.Sensitive {
			v = v.Mark(value.Sensitive)
		}
		state.Outputs[name] = v
	}
	for _, resource := range f.Resources {
		instances, err := resource.instances()
		if err != nil {
			return nil, err
		}
		state.Resources = append(state.Resources, instances...)
	}
	return state, nil
}

func typedValue(data, typeData json.RawMessage) (v cty.Value, ok bool) {
	// cty panics on some types and values that contradict themselves, such as a list of mixed types.
	defer func() { ok = recover() == nil && ok }()
	kind, err := ctyjson.UnmarshalType(typeData)
	if err != nil {
		return cty.NilVal, false
	}
	v, err = ctyjson.Unmarshal(data, kind)
	return v, err == nil
}

func (r stateResource) instances() ([]Resource, error) {
	address := r.Type + "." + r.Name
	switch r.Mode {
	case "managed":
	case "data":
		address = "data." + address
	default:
		return nil, fmt.Errorf("%w: %s has the mode %q", ErrNeedsEngine, address, r.Mode)
	}
	if r.Module != "" {
		address = r.Module + "." + address
	}
	resources := make([]Resource, len(r.Instances))
	for i, instance := range r.Instances {
		index, ok := indexOf(instance.Key)
		if !ok {
			return nil, damaged("an instance of %s has a key that is neither a number nor a string", address)
		}
		resources[i] = Resource{
			Address: address + index, Type: r.Type, Provider: cmp.Or(instance.Provider, r.Provider), Managed: r.Mode == "managed",
			Deposed: instance.Deposed, Attributes: instance.Attributes,
			Dependencies: instance.Dependencies, CreateBeforeDestroy: instance.CreatesFirst,
		}
		if instance.Attributes == nil {
			resources[i].Attributes = instance.Flat
		}
	}
	return resources, nil
}

// indexOf returns the end of an instance's address, as the engine writes it.
func indexOf(key json.RawMessage) (string, bool) {
	var (
		number int
		text   string
	)
	switch {
	case key == nil || string(key) == "null":
		return "", true
	case json.Unmarshal(key, &number) == nil:
		return fmt.Sprintf("[%d]", number), true
	case json.Unmarshal(key, &text) == nil:
		return "[" + quote(text) + "]", true
	}
	return "", false
}
