package config

import (
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/diag"
	"github.com/terrace-iac/terrace/internal/suggest"
	"github.com/terrace-iac/terrace/internal/value"
)

// A block is an evaluated node, or the merge of several. It never changes.
type block struct {
	kind, name string
	schema     *schema
	attrs      map[string]attr // those that are set and not null
	children   []*block
	place      hcl.Range
	// An expanded block has nothing but its instances, each of which has a key.
	expanded  bool
	instances []*block
	key       string
	// unit tells apart the copies of a dependency on a blueprint's folder, one for each stack in there.
	unit string
}

// An attr is an evaluated attribute.
type attr struct {
	value cty.Value
	place hcl.Range
	uses  []Use
	// pieces has the parts of generated code that is not known as a whole.
	pieces []attr
}

func (a attr) known() bool { return a.value == cty.NilVal || a.value.IsWhollyKnown() }

func (f *frame) block(n *node) (*block, error) {
	if b, ok := f.blocks[n]; ok {
		return b, nil
	}
	b := &block{kind: n.kind, name: n.name, schema: n.schema, place: n.place, attrs: make(map[string]attr, len(n.attrs))}
	if n.iteration != nil {
		b.key = n.iteration.key
	}
	if n.expands() {
		return b, f.expand(n, b)
	}
	for _, x := range n.attrs {
		a, err := f.evaluate(x, n.schema.attrs[x.name].typ)
		if err != nil {
			return nil, err
		}
		if n.kind == "generate" && x.name == "contents" && !a.known() {
			a.pieces = f.pieces(x)
		}
		b.set(x.name, a)
	}
	for _, childNode := range n.children {
		if childNode.kind == "autoinclude" { // it is written out, not evaluated
			continue
		}
		child, err := f.block(childNode)
		if err != nil {
			return nil, err
		}
		b.children = append(b.children, child)
	}
	f.blocks[n] = b
	return b, nil
}

func (b *block) set(name string, a attr) {
	if !a.value.IsNull() {
		b.attrs[name] = a
	}
}

// section evaluates the file's top-level attribute or blocks of one name, or if label is set just
// that block. It returns a block for the file that holds only those.
func (f *frame) section(name, label string) (*block, error) {
	part := &block{schema: f.node.schema}
	for _, n := range f.node.children {
		if n.kind == name && (label == "" || n.name == label) && !f.replaced(n) {
			b, err := f.block(n)
			if err != nil {
				return nil, err
			}
			part.children = append(part.children, b)
		}
	}
	x := f.node.attr(name)
	if x == nil {
		return part, nil
	}
	a, err := f.evaluate(x, f.node.schema.attrs[name].typ)
	if err != nil {
		return nil, err
	}
	part.attrs = map[string]attr{}
	if f.node.schema.blocks[name] == nil || !a.value.IsKnown() || a.value.IsNull() {
		part.set(name, a)
		return part, nil
	}
	return part, part.addWrittenAsAttribute(name, a)
}

// addWrittenAsAttribute adds the blocks that `remote_state = {...}` or `generate = {...}` stands for.
func (b *block) addWrittenAsAttribute(kind string, a attr) error {
	s := b.schema.blocks[kind]
	a.value = unlisted(a.value)
	objects := map[string]cty.Value{"": a.value}
	if s.labelled && value.IsMapping(a.value) {
		objects = value.Members(a.value)
	}
	for _, name := range slices.Sorted(maps.Keys(objects)) {
		child, err := blockFrom(s, kind, name, attr{value: unlisted(objects[name]), place: a.place, uses: a.uses})
		if err != nil {
			return err
		}
		b.children = append(b.children, child)
	}
	return nil
}

// unlisted joins a list of objects into one, since JSON may write blocks either way.
func unlisted(v cty.Value) cty.Value {
	items := value.Items(v)
	if !value.IsSequence(v) || slices.ContainsFunc(items, func(item cty.Value) bool { return !value.IsMapping(item) }) {
		return v
	}
	joined := cty.EmptyObjectVal
	for _, item := range items {
		joined = mergeTop(joined, item)
	}
	return joined
}

func blockFrom(s *schema, kind, name string, a attr) (*block, error) {
	if a.value.IsKnown() && !value.IsMapping(a.value) {
		return nil, diag.At(a.place, "Wrong type", "A "+title(kind, name)+" written as an attribute must be an object.")
	}
	b := &block{kind: kind, name: name, schema: s, place: a.place, attrs: map[string]attr{}}
	members := value.Members(a.value)
	for _, key := range slices.Sorted(maps.Keys(members)) {
		f, ok := s.attrs[key]
		if !ok { // Terragrunt passes over it too
			continue
		}
		v, err := conform(key, members[key], f.typ, a.place)
		if err != nil {
			return nil, err
		}
		b.set(key, attr{value: v, place: a.place, uses: a.uses})
	}
	for _, key := range s.names() {
		switch _, isSet := b.attrs[key]; {
		case isSet || !s.attrs[key].required:
		case a.value.IsKnown():
			return nil, diag.At(a.place, "Missing required argument", fmt.Sprintf("The %s needs %q.", title(kind, name), key))
		default:
			b.attrs[key] = attr{value: cty.UnknownVal(s.attrs[key].typ), place: a.place, uses: a.uses}
		}
	}
	return b, nil
}

// child returns the first child of a kind. Without one, it returns an empty block.
func (b *block) child(kind string) *block {
	for _, c := range b.children {
		if c.kind == kind {
			return c
		}
	}
	return &block{schema: b.schema.blocks[kind]}
}

func (b *block) present() bool { return b.kind != "" }

func (b *block) all(kind string) []*block {
	return slices.DeleteFunc(slices.Clone(b.children), func(c *block) bool { return c.kind != kind })
}

// plain returns an attribute without marks, or its default, if it is wholly known.
func (b *block) plain(name string) (cty.Value, bool) {
	v := b.attrs[name].value
	if v == cty.NilVal {
		v = b.schema.attrs[name].absent
	}
	if v == cty.NilVal || v.IsNull() || !v.IsWhollyKnown() {
		return cty.NilVal, false
	}
	return value.Plain(v), true
}

func (b *block) text(name string) string {
	if v, ok := b.plain(name); ok {
		return v.AsString()
	}
	return ""
}

func (b *block) flag(name string) bool { return b.flagOr(name, false) }

func (b *block) flagOr(name string, fallback bool) bool {
	if v, ok := b.plain(name); ok {
		return v.True()
	}
	return fallback
}

func (b *block) number(name string, fallback int) int {
	if v, ok := b.plain(name); ok {
		n, _ := v.AsBigFloat().Int64()
		return int(n)
	}
	return fallback
}

// texts returns a list of strings, less its nulls.
func (b *block) texts(name string) []string {
	v, _ := b.plain(name)
	var list []string
	for _, item := range value.Items(v) {
		if !item.IsNull() {
			list = append(list, item.AsString())
		}
	}
	return list
}

// choice returns a string attribute that must be one of a few words.
func (b *block) choice(name string, allowed ...string) (string, error) {
	v, ok := b.plain(name)
	if !ok {
		return "", nil
	}
	if word := v.AsString(); !slices.Contains(allowed, word) {
		return "", diag.At(b.attrs[name].place, "Invalid "+name, fmt.Sprintf("%q is none of %q.%s", word, allowed, suggest.Hint(word, allowed)))
	}
	return v.AsString(), nil
}

// unknown returns the first of the named attributes, or of all, that is not wholly known.
func (b *block) unknown(part Part, names ...string) *Unknown {
	if len(names) == 0 {
		names = slices.Sorted(maps.Keys(b.attrs))
	}
	for _, name := range names {
		if a := b.attrs[name]; !a.known() {
			return &Unknown{Part: part, Range: a.place, Uses: a.uses}
		}
	}
	return nil
}
