package main

import (
	"os"

	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/terrace-iac/terrace/internal/testkit/probe"
)

type use int

const (
	required use = iota
	optional
	computed
)

// shape is the attributes of a type, all of which are strings.
type shape map[string]use

var (
	resourceTypes = []string{"probe_item", "probe_spare", "probe_former", "probe_nested", "probe_imported", "probe_forgotten"}
	resourceShape = shape{"name": required, "action": optional, "planned_by": computed, "made_by": computed}
	fileShape     = shape{"path": required, "content": computed}
)

func settingsShape() shape {
	s := shape{"label": optional, "file": optional, "token": optional}
	if os.Getenv(probe.TokenVariable) == "" {
		s["token"] = required
	}
	return s
}

// object is a value of a shape. A nil one is null, and so is an attribute that it lacks.
type object map[string]tftypes.Value

func text(s string) tftypes.Value { return tftypes.NewValue(tftypes.String, s) }

// get returns "" for what is null or unknown.
func (o object) get(name string) (s string) {
	if v, ok := o[name]; ok && v.IsKnown() {
		must(v.As(&s))
	}
	return s
}

func (s shape) typ() tftypes.Type {
	attributes := map[string]tftypes.Type{}
	for name := range s {
		attributes[name] = tftypes.String
	}
	return tftypes.Object{AttributeTypes: attributes}
}

// encoded is a value or a state, in either protocol.
type encoded interface {
	Unmarshal(tftypes.Type) (tftypes.Value, error)
}

func (s shape) decode(from encoded) object {
	v, err := from.Unmarshal(s.typ())
	if must(err); v.IsNull() {
		return nil
	}
	var attributes map[string]tftypes.Value
	must(v.As(&attributes))
	return attributes
}

func (s shape) value(o object) tftypes.Value {
	if o == nil {
		return tftypes.NewValue(s.typ(), nil)
	}
	attributes := map[string]tftypes.Value{}
	for name := range s {
		v, ok := o[name]
		if !ok {
			v = tftypes.NewValue(tftypes.String, nil)
		}
		attributes[name] = v
	}
	return tftypes.NewValue(s.typ(), attributes)
}

// must ends the provider on what no test means to happen, and the trace shows in that test.
func must(err error) {
	if err != nil {
		panic(err)
	}
}
