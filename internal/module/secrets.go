package module

import (
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/secret"
	"github.com/terrace-iac/terrace/internal/value"
)

// Flow is where the secrets among a module's inputs go.
type Flow struct {
	Places secret.Places
	// Derived holds, marked, what the module makes of them, as far as the code alone tells.
	Derived cty.Value
}

// FlowOptions says what FlowOf may go by.
type FlowOptions struct {
	// Written, if set, tells whether the code of an argument in the root module spells a secret.
	Written func(file, code string) bool
	// BeforeInit says that a module which cannot be read is not installed yet. Its outputs then count
	// as no secrets, or all those of a database would.
	BeforeInit bool
	// PlanTime, if set, is what plantimestamp() gives, and is followed as if it were a secret.
	PlanTime string
	// States has, by the address of a terraform_remote_state, its outputs with the secret ones marked.
	States map[string]cty.Value
}

// FlowOf follows the marked parts of inputs through m and the modules that it calls, as the engine
// would had their variables been sensitive. It goes further than that in two ways: all that a data
// source makes of a secret is one, and so is the output of a terraform_data. A variable that inputs
// lack has its default.
func (m *Module) FlowOf(inputs map[string]cty.Value, opts FlowOptions) Flow {
	f := &flow{places: secret.Places{}, installed: m.installed(), FlowOptions: opts, children: map[string]*Module{}}
	given := map[string]cty.Value{}
	for name, input := range inputs {
		if v := m.Variables[name]; v != nil {
			received, _ := v.Receive(input)
			given[name] = markLike(received, input)
		}
	}
	// A block may refer to one that comes later, so places are added until there are no more.
	for before := secret.Places(nil); !reflect.DeepEqual(before, f.places); {
		before, f.derived = f.places.With(nil), nil
		newFrame(f, m, nil, "", given).visit()
	}
	return Flow{Places: f.places, Derived: cty.TupleVal(f.derived)}
}

// markLike marks a value that has been converted where the original was.
func markLike(v, original cty.Value) cty.Value {
	members, items, originals := value.Members(v), value.Items(v), value.Items(original)
	switch {
	case !original.ContainsMarked():
		return v
	case original.IsMarked():
	case value.IsMapping(v) && value.IsMapping(original):
		for name, member := range members {
			if from, ok := value.Attr(original, name); ok {
				members[name] = markLike(member, from)
			}
		}
		return cty.ObjectVal(members)
	case len(items) > 0 && len(items) == len(originals) && !v.Type().IsSetType():
		for i, item := range items {
			items[i] = markLike(item, originals[i])
		}
		return cty.TupleVal(items)
	}
	return v.Mark(value.Sensitive)
}

type flow struct {
	places    secret.Places
	derived   []cty.Value
	installed map[string]string
	FlowOptions
	children map[string]*Module // by prefix; nil for one that cannot be read
}

// bound holds each, count, self and the iterators of dynamic blocks.
type bound map[string]cty.Value

func (b bound) with(name string, v cty.Value) bound {
	inner := bound{name: v}
	for other, v := range b {
		if other != name {
			inner[other] = v
		}
	}
	return inner
}

// visit follows the secrets through one instance of a module.
func (in *frame) visit() {
	for _, b := range in.blocks {
		switch in.self = nil; {
		case len(b.labels) == 1 && b.kind == "module":
			in.call(b)
		case len(b.labels) == 1 && b.kind == "output":
			place := in.flow.places.Entry(in.prefix + "output." + b.name())
			if a := b.attr("value"); a != nil {
				place.Take(in.argument(a, nil))
			}
			in.body(b, &secret.Place{}, nil)
		case len(b.labels) == 2:
			in.resource(b)
		case b.kind == "provider":
			in.body(b, in.flow.places.Entry(secret.Providers), nil)
		case b.kind == "import":
			in.imported(b)
		default: // for what their messages make of a secret
			in.body(b, &secret.Place{}, nil)
		}
	}
}

// imported makes a secret of the id of a resource that is imported by one.
func (in *frame) imported(b *block) {
	to, id := b.attr("to"), b.attr("id")
	if to == nil || id == nil || len(to.refs) == 0 {
		return
	}
	address := instanceKeys.ReplaceAllString(string(to.expr.Range().SliceBytes(to.file.src)), "")
	for _, names := range in.instances(b, &secret.Place{}) {
		if in.argument(id, names).ContainsMarked() {
			in.flow.places.Entry(address).Member("id").Raise(secret.Secret)
		}
	}
}

var instanceKeys = regexp.MustCompile(`\[[^\]]*\]|"`)

func (in *frame) resource(b *block) {
	place := in.flow.places.Entry(in.prefix + strings.TrimPrefix(b.address(), "resource."))
	in.self = place
	for _, names := range in.instances(b, place) {
		in.body(b, place, names)
	}
	switch {
	case b.readsState(): // a password in its settings is no part of its outputs
		if outputs, ok := in.flow.States[in.prefix+b.address()]; ok {
			place.Member("outputs").Take(outputs)
		}
	case b.kind != "resource" && hasSecretArgument(place), place.Members["dynamic"].HasSecret(): // the last is JSON, whose blocks are not told apart
		place.Raise(secret.Secret)
	case b.labels[0] == "terraform_data" && place.Members["input"] != nil:
		place.Member("output").Join(place.At("input"))
	}
}

var metaArguments = []string{"count", "for_each", "depends_on", "provider", "providers", "lifecycle", "source", "version"}

func hasSecretArgument(place *secret.Place) bool {
	for name, member := range place.Members {
		if member.HasSecret() && !slices.Contains(metaArguments[:6], name) {
			return true
		}
	}
	return false
}

// instances returns what each instance of a block binds.
func (in *frame) instances(b *block, place *secret.Place) (all []bound) {
	a := b.attr("for_each")
	if a == nil {
		return []bound{{"count": cty.DynamicVal}}
	}
	collection := in.argument(a, nil)
	if path, diags := hcl.AbsTraversalForExpr(a.expr); !diags.HasErrors() && !collection.IsKnown() {
		if other, rest := in.placeOf(path); other != nil && len(rest) == 0 && !other.Keys { // it has the keys of another block
			return []bound{{"each": cty.ObjectVal(map[string]cty.Value{"key": cty.DynamicVal, "value": collection})}}
		}
	}
	place.Keys = place.Keys || collection.IsMarked()
	for _, each := range iterations(collection, true) {
		all = append(all, bound{"each": each})
	}
	return all
}

// iterations returns the key and the value of each element. One unknown pair stands for those of a
// collection that is unknown, and for the former ones of a collection that is empty.
func iterations(collection cty.Value, itemsAreKeys bool) (all []cty.Value) {
	marks := collection.Marks()
	pair := func(key, v cty.Value) cty.Value {
		return cty.ObjectVal(map[string]cty.Value{"key": key.WithMarks(marks), "value": v.WithMarks(marks)})
	}
	for key, member := range value.Members(collection) {
		all = append(all, pair(cty.StringVal(key), member))
	}
	for i, item := range value.Items(collection) {
		if itemsAreKeys || collection.Type().IsSetType() {
			all = append(all, pair(item, item))
		} else {
			all = append(all, pair(cty.NumberIntVal(int64(i)), item))
		}
	}
	if all == nil {
		return []cty.Value{pair(cty.DynamicVal, cty.DynamicVal)}
	}
	return all
}

// body notes what the arguments of a block get. What they do not set is the provider's.
func (in *frame) body(b *block, place *secret.Place, names bound) {
	place.Raise(secret.Unsure)
	for _, a := range b.attrs {
		if evaluated(b.kind, a.name) && a.name != "for_each" && a.name != "depends_on" {
			place.Member(a.name).Take(in.argument(a, names))
		}
	}
	for _, nested := range b.blocks {
		switch each := nested.attr("for_each"); {
		case nested.kind == "dynamic" && each != nil:
			in.dynamic(nested, in.argument(each, names), place.Member(nested.name()), names)
		case nested.kind == "connection": // a provisioner prints it
			in.body(nested, &secret.Place{}, names)
		default:
			in.body(nested, place.Member(nested.kind), names)
		}
	}
}

func (in *frame) dynamic(b *block, collection cty.Value, place *secret.Place, names bound) {
	iterator := b.name()
	if a := b.attr("iterator"); a != nil {
		iterator = hcl.ExprAsKeyword(a.expr)
	}
	for _, each := range iterations(collection, false) {
		for _, content := range ofKind(b.blocks, "content") {
			in.body(content, place, names.with(iterator, each))
		}
	}
}

// call visits each instance of a module block. Its own place is that of the blocks which are not
// found in the module: they are gone, or the module cannot be read.
func (in *frame) call(b *block) {
	address := in.prefix + b.address()
	place, child := in.flow.places.Entry(address), in.child(b, address)
	place.Raise(secret.Unsure)
	for _, names := range in.instances(b, place) {
		given := map[string]cty.Value{}
		for _, a := range b.attrs {
			if !slices.Contains(metaArguments, a.name) {
				if given[a.name] = in.argument(a, names); given[a.name].ContainsMarked() {
					place.Raise(secret.Secret)
				}
			}
		}
		if child != nil {
			newFrame(in.flow, child, in, address+".", given).visit()
		}
	}
}

// child returns the module of a call, or nil if it cannot be read.
func (in *frame) child(call *block, address string) *Module {
	child, met := in.flow.children[address]
	if met {
		return child
	}
	dir, found := in.localDir(in.text(call.attr("source")))
	if !found {
		dir, found = in.flow.installed[callKey(address)]
	}
	for outer := in; found && outer != nil; outer = outer.parent {
		found = realPath(outer.Dir) != realPath(dir) // a module that calls itself
	}
	if found {
		child, _ = in.parser.Load(dir, in.tofu) // the engine reports a broken one
	}
	in.flow.children[address] = child
	return child
}
