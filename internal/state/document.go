package state

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/google/uuid"
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/plan"
	"github.com/terrace-iac/terrace/internal/value"
)

// Document is a whole state that can be edited, to be pushed back. It keeps every field that it does not
// know. Unlike `state mv`, it also keeps what objects depend on, can depose one, and needs only one write.
type Document struct {
	top     fields
	objects []*Object
	changed bool
}

type fields map[string]json.RawMessage

// Object is a managed object, or a data source, in a Document.
type Object struct {
	Resource
	// block and own are the fields of its resource and of its instance.
	block, own fields
}

// ParsePulled is Parse for what `state pull` printed. It keeps the whole, to be edited or pushed.
func ParsePulled(data []byte) (*State, error) {
	s, err := Parse(data)
	if err == nil {
		s.data = data
	}
	return s, err
}

// Document returns the state as the engine gave it. It fails for one that was read directly.
func (s *State) Document() (*Document, error) {
	if s.data == nil {
		return nil, errors.New("the whole state cannot be read")
	}
	d := &Document{}
	var file struct{ Resources []fields }
	if err := errors.Join(json.Unmarshal(s.data, &d.top), json.Unmarshal(s.data, &file)); err != nil {
		return nil, damaged("a field has the wrong type")
	}
	for _, block := range file.Resources {
		var instances []fields
		if json.Unmarshal(block["instances"], &instances) != nil {
			return nil, damaged("a resource has no instances")
		}
		delete(block, "instances")
		for _, own := range instances { // Parse has listed them in the same order
			d.objects = append(d.objects, &Object{Resource: s.Resources[len(d.objects)], block: block, own: own})
		}
	}
	return d, nil
}

// Objects lists what the state holds.
func (d *Document) Objects() []*Object { return d.objects }

// Find returns the object at an address, or nil. deposed is "" for the current one.
func (d *Document) Find(address, deposed string) *Object {
	i := slices.IndexFunc(d.objects, func(o *Object) bool { return o.Address == address && o.Deposed == deposed })
	if i < 0 {
		return nil
	}
	return d.objects[i]
}

var objectAddress = regexp.MustCompile(
	`^((?:module\.[^.\[]+(?:` + plan.KeySyntax + `)?\.)*)(data\.)?([^.\[]+)\.([^.\[]+)(` + plan.KeySyntax + `)?$`)

// Move gives a managed object another address. If that is taken, the object is deposed there, as the
// engine leaves one that it has replaced and has yet to delete.
func (d *Document) Move(o *Object, to string) error {
	taken := d.Find(to, o.Deposed) != nil
	if err := o.readdress(to); err != nil {
		return err
	}
	if d.changed = true; taken {
		o.Deposed = uuid.NewString()[:8]
		o.own["deposed"] = encode(o.Deposed)
	}
	return nil
}

// Add takes in a copy of another state's object, at an address that is free.
func (d *Document) Add(from *Object, address string) (*Object, error) {
	o := &Object{Resource: from.Resource, block: from.block, own: maps.Clone(from.own)}
	if err := o.readdress(address); err != nil {
		return nil, err
	}
	d.objects, d.changed = append(d.objects, o), true
	return o, nil
}

// Remove takes objects out.
func (d *Document) Remove(objects []*Object) {
	gone := map[*Object]bool{}
	for _, o := range objects {
		gone[o], d.changed = true, true
	}
	d.objects = lists.Filter(d.objects, func(o *Object) bool { return !gone[o] })
}

// Blank returns a new, empty state in the format of d.
func (d *Document) Blank() *Document {
	return &Document{top: fields{
		"version": d.top["version"], "terraform_version": d.top["terraform_version"], "serial": encode(0),
		"lineage": encode(uuid.NewString()), "outputs": encode(fields{}),
	}}
}

func (o *Object) readdress(to string) error {
	parts := objectAddress.FindStringSubmatch(to)
	if parts == nil || (parts[2] == "") != o.Managed || parts[3] != o.Type {
		return fmt.Errorf("cannot move %s to %s", o.Address, to)
	}
	delete(o.own, "index_key")
	if parts[5] != "" {
		expr, diags := hclsyntax.ParseExpression([]byte(parts[5][1:len(parts[5])-1]), "", hcl.InitialPos)
		if diags.HasErrors() {
			return fmt.Errorf("cannot read the key of %s", to)
		}
		key, _ := expr.Value(nil)
		o.own["index_key"] = value.JSON(key)
	}
	o.block = maps.Clone(o.block)
	o.block["name"] = encode(parts[4])
	if delete(o.block, "module"); parts[1] != "" {
		o.block["module"] = encode(strings.TrimSuffix(parts[1], "."))
	}
	o.Address = to
	return nil
}

// Restore makes a deposed object the current one at its address, unless there is one.
func (d *Document) Restore(o *Object) {
	if d.Find(o.Address, "") == nil {
		o.Deposed, d.changed = "", true
		delete(o.own, "deposed")
	}
}

// SetDependencies replaces the resources after which an object was made, and before which it is deleted.
func (d *Document) SetDependencies(o *Object, dependencies []string) {
	if !slices.Equal(o.Dependencies, dependencies) {
		o.Dependencies, o.own["dependencies"], d.changed = dependencies, encode(dependencies), true
	}
}

// TakeOutputs gives the state the outputs of an earlier version, if it lacks any.
func (d *Document) TakeOutputs(earlier *Document) {
	var now, then fields
	_, _ = json.Unmarshal(d.top["outputs"], &now), json.Unmarshal(earlier.top["outputs"], &then) // Parse has read both
	if len(now) < len(then) {
		d.top["outputs"], d.changed = earlier.top["outputs"], true
	}
}

// Next returns the version that follows the one that was read, or nil if nothing has been changed.
func (d *Document) Next() []byte {
	if !d.changed {
		return nil
	}
	var order []string
	blocks, instances := map[string]fields{}, map[string][]fields{}
	for _, o := range d.objects {
		name := string(encode([]json.RawMessage{o.block["module"], o.block["mode"], o.block["type"], o.block["name"]}))
		if blocks[name] == nil {
			order = append(order, name)
		}
		if blocks[name] == nil || o.Deposed == "" { // a current object has the provider that the code names now
			blocks[name] = maps.Clone(o.block)
		}
		instances[name] = append(instances[name], o.own)
	}
	resources := make([]fields, len(order))
	for i, name := range order {
		resources[i] = blocks[name]
		resources[i]["instances"] = encode(instances[name])
	}
	var serial uint64
	_ = json.Unmarshal(d.top["serial"], &serial) // Parse has read it
	top := maps.Clone(d.top)
	top["serial"], top["resources"] = encode(serial+1), encode(resources)
	return encode(top)
}
