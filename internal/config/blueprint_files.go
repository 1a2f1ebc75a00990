package config

import (
	"bytes"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/diag"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/value"
)

// File is one that a blueprint writes.
type File struct {
	Name   string
	Text   []byte
	Secret bool
}

const generatedHeader = "# Generated from " + BlueprintFile + ". Edit that file instead.\n"

func valuesFile(values attr) (File, error) {
	if !value.IsMapping(values.value) {
		return File{}, diag.At(values.place, "Wrong type", "values must be an object.")
	}
	file, members := hclwrite.NewEmptyFile(), value.Members(values.value)
	for _, name := range slices.Sorted(maps.Keys(members)) {
		if !hclsyntax.ValidIdentifier(name) {
			return File{}, diag.At(values.place, "Invalid name", fmt.Sprintf("%q cannot be the name of a value.", name))
		}
		tokens := value.Literal(value.Plain(members[name]))
		if members[name].ContainsMarked() {
			tokens = hclwrite.TokensForFunctionCall("sensitive", tokens)
		}
		file.Body().SetAttributeRaw(name, tokens)
	}
	return File{Name: ValuesFile, Text: append([]byte(generatedHeader), file.Bytes()...), Secret: values.value.ContainsMarked()}, nil
}

// autoincludeFile writes out an autoinclude block, with all filled in that the blueprint can tell.
func (e *evaluation) autoincludeFile(n *node, slot Slot) (File, error) {
	w := &autoincludeWriter{frame: e.own, dir: slot.Dir}
	w.text.WriteString(generatedHeader)
	file := File{Name: AutoincludeFile}
	if slot.Blueprint {
		file.Name = BlueprintAutoincludeFile
	}
	err := w.body(n, leftOpen{})
	file.Text, file.Secret = hclwrite.Format(w.text.Bytes()), w.secret
	return file, err
}

type autoincludeWriter struct {
	frame  *frame
	dir    string // where the file will lie
	text   bytes.Buffer
	secret bool
	// injected has the blocks that are given to a nested blueprint.
	injected []*node
}

// leftOpen tells the references that only the generated file's reader can resolve.
type leftOpen struct {
	names []string
	// components is set within a block for a nested blueprint, whose own blocks it may name.
	components bool
}

func (o leftOpen) with(names ...string) leftOpen {
	o.names = append(slices.Clip(o.names), names...)
	return o
}

func (w *autoincludeWriter) body(n *node, open leftOpen) error {
	switch n.schema {
	case autoincludeSchema:
		open = open.with("dependency")
	case partsSchema:
		open.components, w.injected = true, append(w.injected, n.children...)
	}
	within := open
	if n.expands() {
		within = open.with("count", "each")
	}
	for _, x := range n.attrs {
		code, err := w.attribute(n, x, within)
		if err != nil {
			return err
		}
		fmt.Fprintf(&w.text, "%s = %s\n", x.name, code)
	}
	for _, child := range n.children {
		w.text.WriteString(child.kind)
		if child.schema.labelled {
			fmt.Fprintf(&w.text, " %s", value.Literal(cty.StringVal(child.name)).Bytes())
		}
		w.text.WriteString(" {\n")
		seen := within
		if child.kind == "expansion" {
			seen = open
		}
		if err := w.body(child, seen); err != nil {
			return err
		}
		w.text.WriteString("}\n")
	}
	return nil
}

func (w *autoincludeWriter) attribute(n *node, x *expression, open leftOpen) (string, error) {
	p := &partial{frame: w.frame, of: x, text: n.text, isOpen: func(t hcl.Traversal) bool { return w.isOpen(t, open) }}
	defer func() { w.secret = w.secret || p.secret }()
	native, isNative := x.Expression.(hclsyntax.Expression)
	if isNative && p.waits(native, nil) {
		return p.code(native, nil)
	}
	v, err := p.value(x.Expression)
	if err != nil {
		return "", err
	}
	// Paths between generated folders are written relative, so that the tree can be moved or copied.
	switch {
	case open.components: // only the nested blueprint knows the folder of the unit that it is given
	case n.kind == "dependency" && x.name == "config_path":
		v = w.relative(v)
	case n.kind == "dependencies" && value.IsSequence(v):
		v = cty.TupleVal(lists.Map(value.Items(v), w.relative))
	}
	return p.literal(v), nil
}

func (w *autoincludeWriter) relative(path cty.Value) cty.Value {
	if path.Type() != cty.String || path.IsMarked() || path.IsNull() || !filepath.IsAbs(path.AsString()) {
		return path
	}
	return cty.StringVal(fsys.Rel(w.dir, path.AsString()))
}

// isOpen leaves unit.NAME to a nested blueprint if that is given such a block, or this blueprint has none.
func (w *autoincludeWriter) isOpen(t hcl.Traversal, open leftOpen) bool {
	kind := t.RootName()
	if !open.components || (kind != "unit" && kind != "stack") {
		return slices.Contains(open.names, kind)
	}
	name, _ := reference{steps: t[1:]}.next()
	named := &node{kind: kind, name: name}
	return w.frame.node.indexOf(named) < 0 || (&node{children: w.injected}).indexOf(named) >= 0
}
