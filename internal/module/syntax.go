package module

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
)

// file is a configuration file in either syntax. It and its parts are never changed once parsed.
type file struct {
	name   string
	src    []byte
	json   bool
	blocks []*block
}

type block struct {
	file   *file
	kind   string
	labels []string
	attrs  []*attribute
	blocks []*block

	header hcl.Range // what an error points at
	label  hcl.Range // the last label, with its quotes
	body   hcl.Range // from brace to brace
}

type attribute struct {
	file  *file
	name  string
	expr  hcl.Expression
	whole hcl.Range
	refs  []reference
}

// reference is a use of something that the module declares. Iterators are not references.
type reference struct {
	path hcl.Traversal
	// head spans the first two names of path in the file, such as var.x, or the three of a remote state.
	head hcl.Range
	// noLocals is set where an iterator named "local" hides the module's locals.
	noLocals bool
}

// iterators are the names that enclosing dynamic blocks and for-expressions bind.
type iterators []string

func (outer iterators) with(names ...string) iterators {
	return slices.Concat(outer, names)
}

func parseFile(name string, src []byte) (*file, hcl.Diagnostics) {
	f := &file{name: name, src: src, json: strings.HasSuffix(name, ".json")}
	if f.json {
		return f, f.parseJSON()
	}
	if tooDeep(src) {
		return nil, tooDeepError(name)
	}
	parsed, diags := hclsyntax.ParseConfig(src, name, hcl.InitialPos)
	if diags.HasErrors() {
		return nil, diags
	}
	for _, b := range parsed.Body.(*hclsyntax.Body).Blocks {
		f.blocks = append(f.blocks, f.nativeBlock(b, nil))
	}
	return f, nil
}

func (f *file) nativeBlock(from *hclsyntax.Block, outer iterators) *block {
	b := &block{
		file: f, kind: from.Type, labels: from.Labels,
		header: from.DefRange(), body: hcl.RangeBetween(from.OpenBraceRange, from.CloseBraceRange),
	}
	if n := len(from.LabelRanges); n > 0 {
		b.label = from.LabelRanges[n-1]
	}
	inner := outer
	if b.kind == "dynamic" {
		inner = outer.with(b.name())
		if named := from.Body.Attributes["iterator"]; named != nil {
			inner = outer.with(hcl.ExprAsKeyword(named.Expr))
		}
	}
	for _, given := range from.Body.Attributes {
		a := &attribute{file: f, name: given.Name, expr: given.Expr, whole: given.SrcRange}
		switch {
		case !evaluated(b.kind, a.name):
		case a.name == "for_each":
			a.refs = references(given.Expr, outer)
		default:
			a.refs = references(given.Expr, inner)
		}
		b.attrs = append(b.attrs, a)
	}
	slices.SortFunc(b.attrs, func(x, y *attribute) int { return x.whole.Start.Byte - y.whole.Start.Byte })
	for _, nested := range from.Body.Blocks {
		b.blocks = append(b.blocks, f.nativeBlock(nested, inner))
	}
	return b
}

// evaluated is false for the arguments that may look like references and are not.
func evaluated(kind, argument string) bool {
	switch kind {
	case "variable":
		return argument != "type" && argument != "default" && argument != "description"
	case "output":
		return argument != "type" && argument != "description"
	case "lifecycle":
		return argument != "ignore_changes"
	case "dynamic":
		return argument != "iterator"
	}
	return true
}

func references(expr hclsyntax.Expression, outer iterators) []reference {
	w := &referenceWalker{scopes: []iterators{outer}}
	_ = hclsyntax.Walk(expr, w) // the walker reports nothing
	return w.found
}

// referenceWalker does the work of hcl's Variables, and also notes where "local" is hidden.
type referenceWalker struct {
	scopes []iterators
	found  []reference
}

func (w *referenceWalker) Enter(node hclsyntax.Node) hcl.Diagnostics {
	bound := w.scopes[len(w.scopes)-1]
	switch node := node.(type) {
	case hclsyntax.ChildScope:
		w.scopes = append(w.scopes, bound.with(sortedKeys(node.LocalNames)...))
	case *hclsyntax.ScopeTraversalExpr:
		if path := node.Traversal; !slices.Contains(bound, path.RootName()) {
			head := path[:min(2, len(path))].SourceRange()
			if stateNameOf(path) != "" {
				head = path[:3].SourceRange()
			}
			w.found = append(w.found, reference{path: path, head: head, noLocals: slices.Contains(bound, "local")})
		}
	}
	return nil
}

func (w *referenceWalker) Exit(node hclsyntax.Node) hcl.Diagnostics {
	if _, ok := node.(hclsyntax.ChildScope); ok {
		w.scopes = w.scopes[:len(w.scopes)-1]
	}
	return nil
}

// step returns the name at one place in a path, or "" if there is an index or nothing. The
// engines refuse var["x"], so an index never names a declaration.
func step(path hcl.Traversal, i int) string {
	if i < len(path) {
		if attr, ok := path[i].(hcl.TraverseAttr); ok {
			return attr.Name
		}
	}
	return ""
}

func (b *block) name() string {
	if len(b.labels) == 0 {
		return ""
	}
	return b.labels[len(b.labels)-1]
}

func (b *block) attr(name string) *attribute {
	for _, a := range b.attrs {
		if a.name == name {
			return a
		}
	}
	return nil
}

// flag returns a boolean argument.
func (b *block) flag(name string, absent bool) bool {
	if a := b.attr(name); a != nil {
		if v, err := convert.Convert(a.literal(), cty.Bool); err == nil && v.IsKnown() && !v.IsNull() {
			return v.True()
		}
	}
	return absent
}

// refs returns the references in a block at any depth.
func (b *block) refs() []reference {
	var refs []reference
	for _, a := range b.attrs {
		refs = append(refs, a.refs...)
	}
	for _, nested := range b.blocks {
		refs = append(refs, nested.refs()...)
	}
	return refs
}

// refsOf returns the references in the named arguments.
func (b *block) refsOf(names ...string) []reference {
	var refs []reference
	for _, name := range names {
		if a := b.attr(name); a != nil {
			refs = append(refs, a.refs...)
		}
	}
	return refs
}

func ofKind(blocks []*block, kind string) []*block {
	var found []*block
	for _, b := range blocks {
		if b.kind == kind {
			found = append(found, b)
		}
	}
	return found
}

// literal evaluates an argument with nothing in scope. It is unknown if that fails.
func (a *attribute) literal() cty.Value {
	v, diags := a.expr.Value(nil)
	if diags.HasErrors() {
		return cty.DynamicVal
	}
	return v
}

// maxDepth bounds nesting: HCL's parsers recurse, and an exhausted stack cannot be recovered from.
const maxDepth = 1000

// tooDeep reports whether native syntax nests brackets or unary operators beyond maxDepth.
func tooDeep(src []byte) bool {
	if !mayBeTooDeep(src) {
		return false
	}
	tokens, _ := hclsyntax.LexConfig(src, "", hcl.InitialPos) // the parser reports what is wrong
	depth, unary := 0, 0
	for _, token := range tokens {
		switch token.Type {
		case hclsyntax.TokenMinus, hclsyntax.TokenBang:
			unary++
		case hclsyntax.TokenOBrace, hclsyntax.TokenOBrack, hclsyntax.TokenOParen, hclsyntax.TokenTemplateInterp, hclsyntax.TokenTemplateControl:
			depth++
		case hclsyntax.TokenCBrace, hclsyntax.TokenCBrack, hclsyntax.TokenCParen, hclsyntax.TokenTemplateSeqEnd:
			depth = max(0, depth-1)
		case hclsyntax.TokenNewline, hclsyntax.TokenComment:
		default:
			unary = 0
		}
		if depth+unary > maxDepth {
			return true
		}
	}
	return false
}

// mayBeTooDeep spares most texts a second pass through the lexer.
func mayBeTooDeep(src []byte) bool {
	openers := 0
	for _, opener := range []byte("{[(-!") {
		openers += bytes.Count(src, []byte{opener})
	}
	return openers > maxDepth
}

func tooDeepError(name string) hcl.Diagnostics {
	return hcl.Diagnostics{{
		Severity: hcl.DiagError,
		Summary:  "Nesting is too deep",
		Detail:   fmt.Sprintf("terrace reads at most %d levels. Flatten the expression.", maxDepth),
		Subject:  &hcl.Range{Filename: name, Start: hcl.InitialPos, End: hcl.InitialPos},
	}}
}
