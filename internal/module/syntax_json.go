package module

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	hcljson "github.com/hashicorp/hcl/v2/json"
)

// JSON does not tell a block from an argument. jsonBlocks gives, for each kind of block, the
// nested blocks that matter here and how many labels they take. The rest is read as arguments.
var jsonBlocks = map[string]map[string]int{
	"": {
		"resource": 2, "data": 2, "ephemeral": 2, "action": 2,
		"variable": 1, "output": 1, "module": 1, "provider": 1, "check": 1, "run": 1,
		"terraform": 0, "locals": 0, "import": 0, "removed": 0,
	},
	"terraform": {"backend": 1, "state_store": 1, "cloud": 0, "required_providers": 0, "encryption": 0},
	"cloud":     {"workspaces": 0},
	"variable":  {"validation": 0},
	"resource":  {"lifecycle": 0},
	"check":     {"data": 2},
	"run":       {"module": 0},
}

// bareArguments are those whose JSON strings hold an expression without ${ }.
var bareArguments = map[string][]string{
	"resource":  {"depends_on", "provider"},
	"data":      {"depends_on", "provider"},
	"ephemeral": {"depends_on", "provider"},
	"action":    {"provider"},
	"module":    {"depends_on", "providers"},
	"output":    {"depends_on"},
	"import":    {"to", "provider"},
	"lifecycle": {"replace_triggered_by"},
}

func (f *file) parseJSON() hcl.Diagnostics {
	if jsonTooDeep(f.src) {
		return tooDeepError(f.name)
	}
	if _, diags := hcljson.Parse(f.src, f.name); diags.HasErrors() {
		return diags
	}
	root, diags := hcljson.ParseExpression(f.src, f.name)
	if diags.HasErrors() {
		return diags
	}
	top := &block{file: f}
	f.fillJSON(top, root)
	f.blocks = top.blocks
	return nil
}

func jsonTooDeep(src []byte) bool {
	depth, quoted := 0, false
	for i := 0; i < len(src) && depth <= maxDepth; i++ {
		switch c := src[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
		}
	}
	return depth > maxDepth
}

type property struct {
	name       string
	key, value hcl.Expression
}

// objects returns a JSON value as a list of objects: wherever one may stand, so may an array of them.
func objects(node hcl.Expression) []hcl.Expression {
	if items, diags := hcl.ExprList(node); !diags.HasErrors() {
		return items
	}
	if _, diags := hcl.ExprMap(node); !diags.HasErrors() {
		return []hcl.Expression{node}
	}
	return nil
}

func properties(node hcl.Expression) []property {
	var found []property
	for _, object := range objects(node) {
		pairs, _ := hcl.ExprMap(object) // what is no object has no properties
		for _, pair := range pairs {
			name, _ := pair.Key.Value(nil) // a key is always a string
			found = append(found, property{name.AsString(), pair.Key, pair.Value})
		}
	}
	return found
}

func (f *file) fillJSON(b *block, body hcl.Expression) {
	for _, p := range properties(body) {
		if labels, isBlock := jsonBlocks[b.kind][p.name]; isBlock {
			b.blocks = append(b.blocks, f.unpackJSON(block{file: f, kind: p.name, header: p.key.Range()}, labels, p.value)...)
		} else if p.name != "//" {
			b.attrs = append(b.attrs, f.jsonAttribute(b.kind, p))
		}
	}
}

// unpackJSON returns the blocks under node, which still holds so many labels.
func (f *file) unpackJSON(outline block, labels int, node hcl.Expression) []*block {
	var blocks []*block
	if labels == 0 {
		for _, body := range objects(node) {
			b := outline
			b.body = body.Range()
			f.fillJSON(&b, body)
			blocks = append(blocks, &b)
		}
		return blocks
	}
	for _, p := range properties(node) {
		b := outline
		b.labels = slices.Concat(b.labels, []string{p.name})
		b.header, b.label = p.key.Range(), p.key.Range()
		blocks = append(blocks, f.unpackJSON(b, labels-1, p.value)...)
	}
	return blocks
}

func (f *file) jsonAttribute(kind string, p property) *attribute {
	a := &attribute{file: f, name: p.name, expr: p.value, whole: hcl.RangeBetween(p.key.Range(), p.value.Range())}
	if evaluated(kind, p.name) {
		w := jsonWalker{
			src:     f.src,
			bare:    slices.Contains(bareArguments[kind], p.name),
			dynamic: kind != "locals" && kind != "module" && kind != "output",
		}
		a.refs = w.member(p, nil)
	}
	return a
}

// jsonWalker finds the references in the strings of one argument.
type jsonWalker struct {
	src     []byte
	bare    bool // strings are expressions, not templates
	dynamic bool // a "dynamic" property may be a dynamic block
}

func (w jsonWalker) value(node hcl.Expression, bound iterators) []reference {
	var refs []reference
	switch w.src[node.Range().Start.Byte] {
	case '"':
		return w.text(node.Range(), bound)
	case '[':
		for _, item := range objects(node) {
			refs = append(refs, w.value(item, bound)...)
		}
	case '{':
		for _, p := range properties(node) {
			refs = slices.Concat(refs, w.text(p.key.Range(), bound), w.member(p, bound))
		}
	}
	return refs
}

func (w jsonWalker) member(p property, bound iterators) []reference {
	if !w.dynamic || p.name != "dynamic" || !isDynamicBlocks(p.value) {
		return w.value(p.value, bound)
	}
	var refs []reference
	for _, labelled := range properties(p.value) {
		for _, body := range objects(labelled.value) {
			refs = append(refs, w.dynamicBlock(labelled.name, properties(body), bound)...)
		}
	}
	return refs
}

// isDynamicBlocks tells dynamic blocks from a member of a map that happens to be named "dynamic".
func isDynamicBlocks(node hcl.Expression) bool {
	return slices.ContainsFunc(properties(node), func(labelled property) bool {
		return slices.ContainsFunc(properties(labelled.value), func(p property) bool { return p.name == "for_each" })
	})
}

func (w jsonWalker) dynamicBlock(iterator string, body []property, outer iterators) []reference {
	for _, p := range body {
		if p.name == "iterator" {
			iterator = hcl.ExprAsKeyword(p.value)
		}
	}
	var refs []reference
	for _, p := range body {
		if p.name == "for_each" {
			refs = append(refs, w.value(p.value, outer)...)
		} else {
			refs = append(refs, w.value(p.value, outer.with(iterator))...)
		}
	}
	return refs
}

// text returns the references in one JSON string, placed in the file.
func (w jsonWalker) text(quoted hcl.Range, bound iterators) []reference {
	raw := quoted.SliceBytes(w.src)
	if !w.bare && !bytes.ContainsAny(raw, `{\`) {
		return nil
	}
	text, offsets := unquoteJSON(raw)
	expr := w.parse(text, quoted.Filename)
	if expr == nil {
		return nil
	}
	inFile := func(pos hcl.Pos) hcl.Pos {
		offset := offsets[pos.Byte]
		return hcl.Pos{Line: quoted.Start.Line, Column: quoted.Start.Column + offset, Byte: quoted.Start.Byte + offset}
	}
	refs := references(expr, bound)
	for i := range refs {
		head := &refs[i].head
		head.Start, head.End = inFile(head.Start), inFile(head.End)
	}
	return refs
}

// parse returns nil for a text that is not valid, which the engine reports if it evaluates it.
func (w jsonWalker) parse(text []byte, name string) hclsyntax.Expression {
	if tooDeep(text) {
		return nil
	}
	if w.bare {
		if expr, diags := hclsyntax.ParseExpression(text, name, hcl.InitialPos); !diags.HasErrors() {
			return expr
		}
	}
	if expr, diags := hclsyntax.ParseTemplate(text, name, hcl.InitialPos); !diags.HasErrors() {
		return expr
	}
	return nil
}

var jsonEscape = regexp.MustCompile(`^\\(?:u[dD][89abAB]..\\u[dD][c-fC-F]..|u....|.)`)

// unquoteJSON decodes a valid JSON string. offsets gives the place in raw of each byte of text,
// and of its end, which hcl does not: its ranges are wrong after an escape.
func unquoteJSON(raw []byte) (text []byte, offsets []int) {
	for i := 1; i < len(raw)-1; {
		r, size := utf8.DecodeRune(raw[i:])
		unit := string(r)
		if r == '\\' {
			escape := jsonEscape.Find(raw[i:])
			size = len(escape)
			_ = json.Unmarshal([]byte(`"`+string(escape)+`"`), &unit) // the string has been parsed before
		}
		text = append(text, unit...)
		for range len(unit) {
			offsets = append(offsets, i)
		}
		i += size
	}
	return text, append(offsets, len(raw)-1)
}
