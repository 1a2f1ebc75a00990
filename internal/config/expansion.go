package config

import (
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strconv"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/terrace-iac/terrace/internal/diag"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/value"
)

// MaxInstances bounds what one expansion makes.
const MaxInstances = 10_000

// An iteration is what one instance of an expanded block knows of itself: count, or each.
type iteration struct {
	key, variable string
	value         cty.Value
}

func (n *node) expands() bool { return n.child("expansion") != nil }

// instances returns a copy of a block for each step of its expansion, or without one the block itself.
func (f *frame) instances(n *node) ([]*node, error) {
	if !n.expands() {
		return []*node{n}, nil
	}
	if copies, ok := f.copies[n]; ok {
		return copies, nil
	}
	b, err := f.block(n.child("expansion"))
	if err != nil {
		return nil, err
	}
	steps, err := iterations(b)
	if err != nil {
		return nil, err
	}
	if f.copies == nil {
		f.copies = map[*node][]*node{}
	}
	once := *n
	once.children = lists.Filter(n.children, func(child *node) bool { return child.kind != "expansion" })
	f.copies[n] = lists.Map(steps, once.within)
	return f.copies[n], nil
}

// within returns a copy of n whose expressions see an iteration.
func (n *node) within(step *iteration) *node {
	instance := *n
	instance.iteration = step
	instance.attrs = lists.Map(n.attrs, func(x *expression) *expression {
		return &expression{Expression: x.Expression, name: x.name, iteration: step}
	})
	instance.children = lists.Map(n.children, func(child *node) *node { return child.within(step) })
	return &instance
}

// expand evaluates the instances of n into b.
func (f *frame) expand(n *node, b *block) error {
	copies, err := f.instances(n)
	if err != nil {
		return err
	}
	for _, one := range copies {
		instance, err := f.block(one)
		if err != nil {
			return err
		}
		b.instances = append(b.instances, instance)
	}
	b.expanded, f.blocks[n] = true, b
	return nil
}

// each returns the instances of an expanded block, and of any other the block itself.
func (b *block) each() []*block {
	if b.expanded {
		return b.instances
	}
	return []*block{b}
}

func iterations(b *block) ([]*iteration, error) {
	if len(b.attrs) != 1 {
		return nil, diag.At(b.place, "Invalid expansion", "It needs either count or for_each.")
	}
	if unknown := b.unknown(PartSettings); unknown != nil {
		return nil, diag.At(unknown.Range, "The expansion is not known yet",
			"It decides the graph, so it cannot come from outputs, nor in a check from commands or credentials.")
	}
	if count, ok := b.attrs["count"]; ok {
		return counted(count)
	}
	return keyed(b.attrs["for_each"])
}

func counted(count attr) ([]*iteration, error) {
	number := value.Plain(count.value).AsBigFloat()
	if !number.IsInt() || number.Sign() < 0 {
		return nil, diag.At(count.place, "Invalid count", "count must be a whole number, 0 or more.")
	}
	if number.Cmp(big.NewFloat(MaxInstances)) > 0 {
		return nil, tooManyInstances(count)
	}
	n, _ := number.Int64()
	var steps []*iteration
	for i := range n {
		steps = append(steps, &iteration{strconv.FormatInt(i, 10), "count", cty.ObjectVal(map[string]cty.Value{"index": cty.NumberIntVal(i)})})
	}
	return steps, nil
}

func keyed(forEach attr) ([]*iteration, error) {
	all := forEach.value
	members := value.Members(all)
	switch {
	case all.IsMarked():
		return nil, diag.At(forEach.place, "Invalid for_each", "Its keys are shown, so for_each cannot be sensitive.")
	case all.Type().IsSetType():
		for _, item := range value.Items(all) {
			key, err := convert.Convert(item, cty.String)
			if err != nil || key.IsNull() {
				return nil, diag.At(forEach.place, "Invalid for_each", "A set in for_each must hold strings or numbers, and no null.")
			}
			members[key.AsString()] = item
		}
	case !value.IsMapping(all):
		return nil, diag.At(forEach.place, "Invalid for_each", "for_each must be a map or a set. toset makes a set of a list.")
	}
	if len(members) > MaxInstances {
		return nil, tooManyInstances(forEach)
	}
	return lists.Map(slices.Sorted(maps.Keys(members)), func(key string) *iteration {
		return &iteration{key, "each", cty.ObjectVal(map[string]cty.Value{"key": cty.StringVal(key), "value": members[key]})}
	}), nil
}

func tooManyInstances(a attr) error {
	return diag.OverLimit(a.place, "Too many instances", fmt.Sprintf("The limit is %d for one block.", MaxInstances))
}

// byInstance gives what one makes of b, or if b is expanded, an object with that for each key that refs reach.
func (s *scope) byInstance(b *block, refs []reference, one func(*block, []reference) (cty.Value, error)) (cty.Value, error) {
	if !b.expanded {
		return one(b, refs)
	}
	keys, byKey := make([]string, len(b.instances)), make(map[string]*block, len(b.instances))
	for i, instance := range b.instances {
		keys[i], byKey[instance.key] = instance.key, instance
	}
	return s.object("instance", keys, refs, func(key string, refs []reference) (cty.Value, error) { return one(byKey[key], refs) })
}
