package config

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/diag"
	"github.com/terrace-iac/terrace/internal/lists"
)

// GeneratedDir is the folder beside a blueprint that holds what is generated from it.
const GeneratedDir = ".terragrunt-stack"

// Slot is the place that a unit or stack block of a blueprint fills, or one instance of such a block.
type Slot struct {
	Name string
	// Key is that of an instance, if the block is Expanded.
	Key      string
	Expanded bool

	Blueprint bool   // from a stack block: it holds a further blueprint
	Dir       string // absolute: where it is generated
	Range     hcl.Range
}

// String names the block, and the instance.
func (s Slot) String() string {
	if s.Expanded {
		return fmt.Sprintf("%q[%q]", s.Name, s.Key)
	}
	return fmt.Sprintf("%q", s.Name)
}

// Component is what a blueprint, that is a terragrunt.stack.hcl, generates into a slot.
type Component struct {
	Slot
	Source string
	// Files are those that are written beside the template's own.
	Files    []File
	Validate bool
	// Reads is what the blueprint read to get this far.
	Reads Reads
}

// Blueprint evaluates a terragrunt.stack.hcl. It leaves out what is not enabled.
func (l *Loader) Blueprint(ctx context.Context, file string) ([]Component, error) {
	e, err := l.newPass(ctx, file, Options{}).open(file)
	if err != nil {
		return nil, err
	}
	if err := e.allLocals(); err != nil {
		return nil, err
	}
	var list []Component
	err = e.eachSlot(func(n *node, slot Slot) error {
		c, err := e.component(n, slot)
		e.reads = e.reads.distinct()
		c.Reads = e.reads
		list = append(list, c)
		return err
	})
	if err != nil {
		return nil, err
	}
	return list, nil
}

// addParts adds the blocks of a blueprint's included files and of its autoinclude, as if it had them itself.
func (e *evaluation) addParts() error {
	whole := *e.own.node
	whole.children = slices.Clone(whole.children)
	e.own.node = &whole
	for _, n := range lists.Filter(whole.children, func(n *node) bool { return n.kind == "include" }) {
		_, included, err := e.parseInclude(n, partsSchema)
		if err != nil {
			return err
		}
		for _, part := range included.children {
			if i := whole.indexOf(part); i >= 0 {
				return diag.At(whole.children[i].place, "Duplicate "+title(part.kind, part.name),
					diag.Place(part.place)+" has one too. An include only adds blocks.")
			}
			whole.children = append(whole.children, part)
		}
	}
	path := filepath.Join(e.dir, BlueprintAutoincludeFile)
	if e.noteProbe(path); !e.opts.Cache.isFile(path) {
		return nil
	}
	e.noteRead(path)
	overlay, err := e.loader.parse(e.opts.Cache, path)
	if err != nil {
		return err
	}
	for _, part := range overlay.children {
		if i := whole.indexOf(part); i >= 0 {
			whole.children[i] = part
		} else {
			whole.children = append(whole.children, part)
		}
	}
	return nil
}

// indexOf finds the child with the kind and the name of another block.
func (n *node) indexOf(like *node) int {
	return slices.IndexFunc(n.children, func(child *node) bool { return child.kind == like.kind && child.name == like.name })
}

// eachSlot visits the enabled instances of the unit and stack blocks, and evaluates only where each lies.
func (e *evaluation) eachSlot(visit func(*node, Slot) error) error {
	taken := map[string]Slot{}
	for _, written := range lists.Filter(e.own.node.children, func(n *node) bool { return n.kind == "unit" || n.kind == "stack" }) {
		instances, err := e.own.instances(written)
		if err != nil {
			return err
		}
		for _, n := range instances {
			if b, err := e.settings(n, "enabled"); err != nil {
				return err
			} else if !b.flagOr("enabled", true) {
				continue
			}
			slot, err := e.slot(n)
			if err != nil {
				return err
			}
			if other, ok := taken[slot.Dir]; ok {
				return diag.At(n.place, "Duplicate path", fmt.Sprintf("%s and %s have the same path.", other, slot))
			}
			taken[slot.Dir] = slot
			if err := visit(n, slot); err != nil {
				return err
			}
		}
	}
	return nil
}

// settings evaluates some attributes of a unit or stack block, which must be known.
func (e *evaluation) settings(n *node, names ...string) (*block, error) {
	b := &block{kind: n.kind, name: n.name, schema: n.schema, place: n.place, attrs: map[string]attr{}}
	for _, x := range lists.Filter(n.attrs, func(x *expression) bool { return slices.Contains(names, x.name) }) {
		a, err := e.own.evaluate(x, n.schema.attrs[x.name].typ)
		if err != nil {
			return nil, err
		}
		if !a.known() {
			return nil, notKnownInBlueprint(a.place)
		}
		b.set(x.name, a)
	}
	return b, nil
}

func notKnownInBlueprint(place hcl.Range) error {
	return diag.At(place, "Not known yet", "What a blueprint generates cannot come from outputs, nor in a check from commands or credentials.")
}

func (e *evaluation) slot(n *node) (Slot, error) {
	b, err := e.settings(n, "path", "no_dot_terragrunt_stack")
	if err != nil {
		return Slot{}, err
	}
	path := b.text("path")
	s := Slot{Name: n.name, Blueprint: n.kind == "stack", Dir: filepath.Join(e.dir, GeneratedDir, path), Range: n.place}
	if n.iteration != nil {
		s.Key, s.Expanded = n.iteration.key, true
	}
	if !filepath.IsLocal(path) || filepath.Clean(path) == "." {
		return s, diag.At(n.place, "Invalid path", fmt.Sprintf("The path of %s %s must name a folder below the blueprint's, and %q does not.", n.kind, s, path))
	}
	if b.flag("no_dot_terragrunt_stack") {
		s.Dir = filepath.Join(e.dir, path)
	}
	return s, nil
}

func (e *evaluation) component(n *node, slot Slot) (Component, error) {
	b, err := e.settings(n, n.schema.names()...)
	if err != nil {
		return Component{}, err
	}
	c := Component{Slot: slot, Source: b.text("source"), Validate: !b.flag("no_validation") && !b.flag("no_dot_terragrunt_stack")}
	if c.Source == "" {
		return c, diag.At(n.place, "Empty source", fmt.Sprintf("%s %s needs a source.", n.kind, slot))
	}
	if values, ok := b.attrs["values"]; ok {
		file, err := valuesFile(values)
		if err != nil {
			return c, err
		}
		c.Files = append(c.Files, file)
	}
	if autoinclude := n.child("autoinclude"); autoinclude != nil {
		file, err := e.autoincludeFile(autoinclude, slot)
		if err != nil {
			return c, err
		}
		c.Files = append(c.Files, file)
	}
	return c, nil
}

// componentVariable serves unit.NAME.path and stack.NAME.path.
func (s *scope) componentVariable(kind string, refs []reference) (cty.Value, error) {
	place := func(n *node, refs []reference) (cty.Value, error) {
		return s.object("part of a block", []string{"path"}, refs, func(string, []reference) (cty.Value, error) {
			slot, err := s.slot(n)
			return cty.StringVal(filepath.ToSlash(slot.Dir)), err
		})
	}
	return s.object(kind, s.labels(kind), refs, func(name string, refs []reference) (cty.Value, error) {
		n := s.node.children[s.node.indexOf(&node{kind: kind, name: name})]
		if !n.expands() {
			return place(n, refs)
		}
		instances, err := s.instances(n)
		if err != nil {
			return cty.NilVal, err
		}
		keys := lists.Map(instances, func(n *node) string { return n.iteration.key })
		return s.object("instance", keys, refs, func(key string, refs []reference) (cty.Value, error) {
			return place(instances[slices.Index(keys, key)], refs)
		})
	})
}
