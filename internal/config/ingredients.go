package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/value"
)

// Ingredients are the known parts of a value that may not be known as a whole. One unknown output makes all of
// "${get_env("TEAM")}-${dependency.a.outputs.id}" unknown, and only they show a change of TEAM. They are the
// largest parts of the expression that use no output, and the outputs that are known. A key is the way to its
// part, which no comment or layout changes.
type Ingredients map[string]cty.Value

// InputIngredients returns those of an input whose name is written out.
func (c *Config) InputIngredients(name string) Ingredients {
	all, overridden := Ingredients{}, false
	for i, f := range slices.Backward(c.frames) {
		if item := f.input(name); item.x != nil && (!overridden || (f.include != nil && f.include.strategy == deep)) {
			all.gather(fmt.Sprint(i), item)
			overridden = true
		}
	}
	return all
}

// A part is an expression within an attribute, and within some loops.
type part struct {
	frame *frame
	of    *expression
	loops []*hclsyntax.ForExpr
	x     hcl.Expression
}

func (p part) inner(x hcl.Expression) part {
	if loop, ok := p.x.(*hclsyntax.ForExpr); ok && x != loop.CollExpr {
		around := *loop
		if x == loop.CondExpr {
			around.CondExpr = nil
		}
		p.loops = append(slices.Clip(p.loops), &around)
	}
	p.x = x
	return p
}

// input returns an item of a file's inputs. Its x is nil if there is none.
func (f *frame) input(name string) (item part) {
	if x := f.node.attr("inputs"); x != nil {
		item = part{frame: f, of: x, x: writtenItems(x.Expression)[name].Value}
	}
	return item
}

// GeneratedIngredients returns the contents of a generate block with a filler for each part that uses an
// output, and the ingredients of those parts by their fillers.
func (c *Config) GeneratedIngredients(name string) (contents string, filled map[string]Ingredients) {
	for _, f := range slices.Backward(c.frames) {
		for _, n := range f.node.children {
			if x := n.attr("contents"); n.kind == "generate" && n.name == name && x != nil {
				return f.fillTemplate(x)
			}
		}
	}
	return "", nil
}

func (f *frame) fillTemplate(x *expression) (string, map[string]Ingredients) {
	template, ok := x.Expression.(*hclsyntax.TemplateExpr)
	if !ok {
		return "", nil
	}
	var text strings.Builder
	filled := map[string]Ingredients{}
	for i, piece := range template.Parts {
		p := part{frame: f, of: x, x: piece}
		if v, own := p.attempt(); own {
			if s, err := convert.Convert(value.Plain(v), cty.String); err == nil && !s.IsNull() {
				text.WriteString(s.AsString())
				continue
			}
		}
		filler := fmt.Sprintf("terrace_%d_", i)
		text.WriteString(filler)
		filled[filler] = Ingredients{}
		filled[filler].gather("", p)
	}
	return text.String(), filled
}

func (all Ingredients) gather(key string, p part) {
	v, own := p.attempt()
	if name, defined := p.definition(); defined.x != nil && !own {
		if _, met := all[name]; !met {
			all[name] = cty.True
			all.gather(name+"=", defined)
		}
		return
	}
	inner := innerOf(p.x)
	if own || len(inner) == 0 {
		if v != cty.NilVal && v.IsWhollyKnown() {
			all[key] = v
		}
		return
	}
	from, to := p.untaken()
	for i, x := range inner {
		if i < from || i >= to {
			all.gather(fmt.Sprint(key, ".", i), p.inner(x))
		}
	}
}

// untaken returns the range of the operands that the value does not use: the branch that is not chosen, or what
// follows an argument of try that does not fail.
func (p part) untaken() (from, to int) {
	switch x := p.x.(type) {
	case *hclsyntax.ConditionalExpr:
		switch chosen, _ := p.inner(x.Condition).attempt(); {
		case chosen == cty.NilVal:
		case value.Plain(chosen).RawEquals(cty.False):
			return 1, 2
		case value.Plain(chosen).RawEquals(cty.True):
			return 2, 3
		}
	case *hclsyntax.FunctionCallExpr:
		for next := 1; x.Name == "try" && next < len(x.Args); next++ {
			if v, _ := p.inner(x.Args[next-1]).attempt(); v != cty.NilVal {
				return next, len(x.Args)
			}
		}
	}
	return 0, 0
}

// definition follows local.NAME, include.NAME.locals.NAME and include.NAME.inputs.NAME. Otherwise its x is nil.
func (p part) definition() (name string, defined part) {
	reference, ok := p.x.(*hclsyntax.ScopeTraversalExpr)
	if !ok {
		return "", defined
	}
	f, names := p.frame, []string{reference.Traversal.RootName()}
	for _, step := range reference.Traversal[1:] {
		if attr, ok := step.(hcl.TraverseAttr); ok {
			names = append(names, attr.Name)
		}
	}
	if i := slices.IndexFunc(f.parents, func(f *frame) bool { return len(names) == 4 && f.include.Name == names[1] }); i >= 0 && names[0] == "include" {
		f, names = f.parents[i], names[2:]
	}
	switch locals := f.node.child("locals"); {
	case len(names) != 2:
	case names[0] == "inputs":
		defined = f.input(names[1])
	case (names[0] == "local" || names[0] == "locals") && locals != nil && locals.attr(names[1]) != nil:
		defined = part{frame: f, of: locals.attr(names[1]), x: locals.attr(names[1]).Expression}
	}
	return fmt.Sprint(slices.Index(f.frames(), f), names), defined
}

// attempt evaluates a part, or if it needs a loop's variables, the list of its values in that loop. It gives
// NilVal if that fails. own is set if the value is known and uses no output.
func (p part) attempt() (v cty.Value, own bool) {
	x, ok := p.x.(hclsyntax.Expression)
	if !ok {
		return cty.NilVal, false
	}
	for _, loop := range slices.Backward(p.loops) {
		if slices.ContainsFunc(x.Variables(), func(t hcl.Traversal) bool { return t.RootName() == loop.KeyVar || t.RootName() == loop.ValVar }) {
			x = &hclsyntax.ForExpr{KeyVar: loop.KeyVar, ValVar: loop.ValVar, CollExpr: loop.CollExpr, ValExpr: x, CondExpr: loop.CondExpr, SrcRange: loop.SrcRange}
		}
	}
	guarded := func(function string) (cty.Value, error) { // an error that is caught calls for no mock
		call := &hclsyntax.FunctionCallExpr{Name: function, NameRange: x.Range(), CloseParenRange: x.Range(), Args: []hclsyntax.Expression{x}}
		return p.frame.compute(&expression{Expression: call, name: p.of.name, iteration: p.of.iteration})
	}
	if can, err := guarded("can"); err != nil || value.Plain(can).RawEquals(cty.False) {
		return cty.NilVal, false
	}
	start := len(p.frame.uses)
	v, err := guarded("try")
	if err != nil {
		return cty.NilVal, false
	}
	return v, len(p.frame.uses) == start && v.IsWhollyKnown()
}

// innerOf adds to operandsOf the kinds of expression whose parts have no text of their own.
func innerOf(x hcl.Expression) []hclsyntax.Expression {
	switch x := x.(type) {
	case *hclsyntax.TemplateExpr:
		return x.Parts
	case *hclsyntax.TemplateWrapExpr:
		return []hclsyntax.Expression{x.Wrapped}
	case *hclsyntax.TemplateJoinExpr:
		return []hclsyntax.Expression{x.Tuple}
	case *hclsyntax.ConditionalExpr:
		return []hclsyntax.Expression{x.Condition, x.TrueResult, x.FalseResult}
	case *hclsyntax.ForExpr:
		return lists.Filter([]hclsyntax.Expression{x.CollExpr, x.KeyExpr, x.ValExpr, x.CondExpr}, func(x hclsyntax.Expression) bool { return x != nil })
	case hclsyntax.Expression:
		return operandsOf(x)
	}
	return nil
}
