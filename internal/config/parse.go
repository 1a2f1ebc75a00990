package config

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/terrace-iac/terrace/internal/diag"
	"github.com/terrace-iac/terrace/internal/lists"
)

// A node is a parsed file or block, checked against its schema and not yet evaluated. Stacks
// share the nodes of the files that they have in common.
type node struct {
	kind, name string
	schema     *schema
	attrs      []*expression // in the file's order
	children   []*node
	place      hcl.Range
	text       []byte // of the whole file
	// iteration is set in a copy that an expansion has made.
	iteration *iteration
	// readers has a whole file's expressions that may call read_terragrunt_config.
	readers []*expression
}

// An expression is the right side of an attribute.
type expression struct {
	hcl.Expression
	name      string
	iteration *iteration

	analysed sync.Once
	refs     []hcl.Traversal
	calls    []string // of functions that depend on the stack
	repeats  bool     // its value can hold another several times
}

func (n *node) attr(name string) *expression {
	for _, x := range n.attrs {
		if x.name == name {
			return x
		}
	}
	return nil
}

func (n *node) child(kind string) *node {
	for _, c := range n.children {
		if c.kind == kind {
			return c
		}
	}
	return nil
}

// analyse finds what x refers to, so that only that much is prepared for it.
func (x *expression) analyse() {
	x.analysed.Do(func() {
		native, ok := x.Expression.(hclsyntax.Expression)
		if template, isTemplate := native.(*hclsyntax.TemplateExpr); isTemplate && template.IsStringLiteral() {
			return
		}
		x.refs = x.Variables()
		if !ok { // JSON keeps its templates to itself
			x.calls, x.repeats = boundNames(), true
			return
		}
		operands := len(x.refs)
		_ = hclsyntax.VisitAll(native, func(n hclsyntax.Node) hcl.Diagnostics {
			switch n := n.(type) {
			case *hclsyntax.ForExpr:
				x.repeats = true
			case *hclsyntax.FunctionCallExpr:
				if _, bound := slices.BinarySearch(boundNames(), n.Name); bound && !slices.Contains(x.calls, n.Name) {
					x.calls = append(x.calls, n.Name)
				}
				if slices.Contains([]string{"read_terragrunt_config", "templatefile", "templatestring", "setproduct"}, n.Name) {
					operands++
				}
			}
			return nil
		})
		x.repeats = x.repeats || operands > 1
	})
}

// A document is a file, and the schema that it is read with.
type document struct {
	path   string
	schema *schema
}

// documentAt tells the schema by the file's name.
func documentAt(path string) document {
	switch filepath.Base(path) {
	case BlueprintFile:
		return document{path, blueprintSchema}
	case BlueprintAutoincludeFile:
		return document{path, partsSchema}
	case ValuesFile:
		return document{path, localsSchema}
	}
	return document{path, stackSchema}
}

func (d document) parse() (*node, error) {
	path, s := d.path, d.schema
	file, err := diag.ParseFile(path)
	if err != nil {
		return nil, err
	}
	root := &node{schema: s, place: hcl.Range{Filename: path}, text: file.Bytes}
	if diags := root.fill(file.Body, bodySchema(file, s)); diags.HasErrors() {
		return nil, diag.From(diags)
	}
	if engine := root.child("engine"); engine != nil {
		return nil, diag.At(engine.place, "The engine block is not supported",
			"terrace runs tofu or terraform itself. Choose the program with terraform_binary or --tf-path.")
	}
	if word := []byte("read_terragrunt_config"); bytes.Contains(file.Bytes, word) {
		root.readers = root.mentioning(word, file.Bytes)
	}
	return root, nil
}

// mentioning returns the expressions in and below n whose code has a word in it.
func (n *node) mentioning(word, text []byte) []*expression {
	found := lists.Filter(n.attrs, func(x *expression) bool { return bytes.Contains(x.Range().SliceBytes(text), word) })
	for _, child := range n.children {
		found = append(found, child.mentioning(word, text)...)
	}
	return found
}

// bodySchema adapts the schema of a file to what HCL cannot express: an include with no label,
// and in JSON one name for both an attribute and a block.
func bodySchema(file *hcl.File, s *schema) *hcl.BodySchema {
	if body, ok := file.Body.(*hclsyntax.Body); ok {
		for _, b := range body.Blocks {
			if b.Type == "include" && len(b.Labels) == 0 {
				b.Labels, b.LabelRanges = []string{""}, []hcl.Range{b.TypeRange}
			}
		}
		return s.body
	}
	if s != stackSchema {
		return s.body
	}
	adapted := &hcl.BodySchema{Attributes: s.body.Attributes}
	for _, header := range s.body.Blocks {
		if header.Type == "include" && hasBareInclude(file.Bytes) {
			header.LabelNames = nil
		}
		if _, isAttr := s.attrs[header.Type]; !isAttr {
			adapted.Blocks = append(adapted.Blocks, header)
		}
	}
	return adapted
}

// hasBareInclude reports whether a JSON file has an include with no label, alone or in a list.
func hasBareInclude(src []byte) bool {
	var alone struct{ Include struct{ Path string } }
	var listed struct{ Include []struct{ Path string } }
	_, _ = json.Unmarshal(src, &alone), json.Unmarshal(src, &listed) // any other form leaves Path empty
	return alone.Include.Path != "" || (len(listed.Include) == 1 && listed.Include[0].Path != "")
}

func (n *node) fill(body hcl.Body, layout *hcl.BodySchema) hcl.Diagnostics {
	if n.schema.freeform {
		attrs, diags := body.JustAttributes()
		n.setAttrs(attrs)
		return diags
	}
	content, diags := body.Content(layout)
	n.setAttrs(content.Attributes)
	for _, b := range content.Blocks {
		child := &node{kind: b.Type, schema: n.schema.blocks[b.Type], place: b.DefRange, text: n.text}
		if len(b.Labels) > 0 {
			child.name = b.Labels[0]
		}
		diags = append(diags, n.checkUnique(child)...)
		diags = append(diags, child.fill(b.Body, child.schema.body)...)
		n.children = append(n.children, child)
	}
	return diags
}

func (n *node) setAttrs(attrs hcl.Attributes) {
	n.attrs = make([]*expression, 0, len(attrs))
	for name, a := range attrs {
		n.attrs = append(n.attrs, &expression{Expression: a.Expr, name: name})
	}
	slices.SortFunc(n.attrs, func(a, b *expression) int { return a.Range().Start.Byte - b.Range().Start.Byte })
}

func (n *node) checkUnique(child *node) hcl.Diagnostics {
	for _, other := range n.children {
		// As in Terragrunt, each include of one name is merged in its turn, and the name means the last.
		if other.kind != child.kind || other.name != child.name || child.schema.repeats || (child.kind == "include" && child.name != "") {
			continue
		}
		detail := fmt.Sprintf("Line %d has one already.", other.place.Start.Line)
		if child.schema.labelled {
			detail += " Give each a name of its own."
		}
		return hcl.Diagnostics{{Severity: hcl.DiagError, Summary: "Duplicate " + title(child.kind, child.name), Detail: detail, Subject: &child.place}}
	}
	return nil
}

func title(kind, name string) string {
	if name == "" {
		return kind + " block"
	}
	return fmt.Sprintf("%s block %q", kind, name)
}
