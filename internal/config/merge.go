package config

import (
	"fmt"
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/diag"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/value"
)

// A strategy is how a parent merges with what follows it.
type strategy int

const (
	shallow strategy = iota
	deep
	noMerge
)

func parseStrategy(include *block) (strategy, error) {
	word, err := include.choice("merge_strategy", "shallow", "deep", "no_merge")
	switch word {
	case "deep":
		return deep, nil
	case "no_merge":
		return noMerge, nil
	}
	return shallow, err
}

// merged is section over all the files of the evaluation. The file itself wins over its last
// parent, and that over the one before.
func (e *evaluation) merged(name, label string) (*block, error) {
	result, err := e.own.section(name, label)
	if err != nil {
		return nil, err
	}
	for _, parent := range slices.Backward(e.parents) {
		if parent.include.strategy == noMerge {
			continue
		}
		part, err := parent.section(name, label)
		if err != nil {
			return nil, err
		}
		if name == "generate" {
			if err := e.checkGenerateNames(part, result); err != nil {
				return nil, err
			}
		}
		result = merge(part, result, parent.include.strategy)
	}
	if e.overlay == nil {
		return result, nil
	}
	over, err := e.overlay.section(name, label)
	if err != nil {
		return nil, err
	}
	return merge(result, over, shallow), nil
}

// checkGenerateNames allows a stack to override its parent's generate block, and no parent another's.
func (e *evaluation) checkGenerateNames(parent, later *block) error {
	for _, a := range parent.children {
		for _, b := range later.children {
			if a.name == b.name && b.place.Filename != e.path && b.place != a.place {
				return diag.At(b.place, "Duplicate "+title(b.kind, b.name), fmt.Sprintf("%s has one too, and both files are included.", diag.Place(a.place)))
			}
		}
	}
	return nil
}

// document merges the given sections into one block.
func (e *evaluation) document(names ...string) (*block, error) {
	doc := &block{schema: stackSchema, attrs: map[string]attr{}}
	for _, name := range names {
		part, err := e.merged(name, "")
		if err != nil {
			return nil, err
		}
		maps.Copy(doc.attrs, part.attrs)
		doc.children = append(doc.children, part.children...)
	}
	return doc, nil
}

// labels returns the names of the blocks of a kind that this file can refer to.
func (f *frame) labels(kind string) []string {
	var names []string
	for _, other := range f.frames() {
		if other == f || other.include == nil || other.include.strategy != noMerge {
			for _, n := range other.node.children {
				if n.kind == kind {
					names = append(names, n.name)
				}
			}
		}
	}
	return lists.Distinct(names)
}

// find returns the merged block with one of the labels. A parent that is not merged has its own.
func (f *frame) find(kind, label string) (*block, error) {
	if f.include != nil && f.include.strategy == noMerge {
		if part, err := f.section(kind, label); err != nil || len(part.children) > 0 {
			return firstChild(part, err)
		}
	}
	return firstChild(f.merged(kind, label))
}

// firstChild refuses two dependencies of one name that lead to different stacks: Terragrunt gives
// now one's outputs, and now the other's.
func firstChild(b *block, err error) (*block, error) {
	if err != nil {
		return nil, err
	}
	for _, other := range b.children[1:] {
		if first := b.children[0]; other.text("config_path") != first.text("config_path") || other.expanded || first.expanded {
			return nil, diag.At(other.place, "Duplicate "+title(other.kind, other.name),
				fmt.Sprintf("%s has one that leads to another stack. Give each a name of its own.", diag.Place(first.place)))
		}
	}
	return b.children[0], nil
}

func merge(parent, child *block, how strategy) *block {
	if len(parent.attrs)+len(parent.children) == 0 {
		return child
	}
	out := *child
	out.attrs = maps.Clone(parent.attrs)
	if out.attrs == nil {
		out.attrs = map[string]attr{}
	}
	for name, a := range child.attrs {
		if inherited, ok := parent.attrs[name]; ok {
			a = mergeAttr(name, inherited, a, how)
		}
		out.attrs[name] = a
	}
	out.children = slices.Clone(parent.children)
	for _, c := range child.children {
		i := slices.IndexFunc(parent.children, func(p *block) bool { return p.kind == c.kind && p.name == c.name })
		switch {
		case i < 0:
			out.children = append(out.children, c)
		case c.expanded || out.children[i].expanded:
			out.children[i] = c
		case c.schema.merge == mergeAlways || (c.schema.merge == mergeIfDeep && how == deep):
			out.children[i] = merge(out.children[i], c, how)
		default:
			out.children[i] = c
		}
	}
	return &out
}

func mergeAttr(name string, parent, child attr, how strategy) attr {
	switch {
	case (name == "config_path" || stackSchema.attrs[name].typ == cty.String) && child.value.RawEquals(cty.StringVal("")):
		return parent
	case how == deep && slices.Contains(childFirst, name):
		child.value = joinOnce(child.value, parent.value)
	case name == "paths":
		child.value = joinOnce(parent.value, child.value)
	case how != deep && (name == "include_in_copy" || name == "exclude_from_copy"): // as in Terragrunt
		return parent
	case how == deep:
		child.value = mergeValues(parent.value, child.value, true)
	case name == "inputs":
		child.value = mergeTop(parent.value, child.value)
	default:
		return child
	}
	child.uses = lists.Distinct(slices.Concat(parent.uses, child.uses))
	return child
}

// childFirst names the lists that a deep merge joins the other way round, as Terragrunt does.
var childFirst = []string{"paths", "include_in_copy", "exclude_from_copy", "retryable_errors", "ignorable_errors"}

// joinOnce joins two lists of strings, with each string once.
func joinOnce(first, second cty.Value) cty.Value {
	joined := mergeValues(first, second, true)
	if !joined.IsWhollyKnown() {
		return joined
	}
	return cty.TupleVal(lists.Distinct(value.Items(value.Plain(joined))))
}

// mergeTop merges two objects by their top-level keys.
func mergeTop(parent, child cty.Value) cty.Value {
	if !parent.IsKnown() || !child.IsKnown() {
		return cty.DynamicVal
	}
	if !value.IsMapping(child) {
		return child
	}
	members := value.Members(parent)
	maps.Copy(members, value.Members(child))
	return cty.ObjectVal(members)
}

// mergeValues merges objects at every depth, and joins lists or lets the child's win.
func mergeValues(parent, child cty.Value, joinLists bool) cty.Value {
	switch {
	case !child.IsKnown() && child.Type().IsPrimitiveType():
		return child
	case !child.IsKnown():
		return cty.DynamicVal.WithSameMarks(child)
	case !parent.IsKnown() && (value.IsMapping(child) || (joinLists && value.IsSequence(child))):
		return cty.DynamicVal.WithSameMarks(parent, child)
	case value.IsMapping(parent) && value.IsMapping(child):
		members := value.Members(parent)
		for key, v := range value.Members(child) {
			if inherited, ok := members[key]; ok {
				v = mergeValues(inherited, v, joinLists)
			}
			members[key] = v
		}
		return cty.ObjectVal(members)
	case joinLists && value.IsSequence(parent) && value.IsSequence(child):
		return cty.TupleVal(append(value.Items(parent), value.Items(child)...))
	}
	return child
}
