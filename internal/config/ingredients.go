package config

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/value"
)

// One unknown output makes all of "${get_env("TEAM")}-${dependency.a.outputs.id}" unknown. To see a change
// of TEAM, a review keeps the value's ingredients: the largest parts of its expression that use no output,
// and the references to outputs. They come in the same order whichever outputs are known.

// InputIngredients returns those of an input whose name is written out.
func (c *Config) InputIngredients(name string) (all []cty.Value) {
	for _, f := range c.frames {
		if x := f.node.attr("inputs"); x != nil {
			if item, written := writtenItems(x.Expression)[name]; written {
				all = append(all, f.ingredients(x, item.Value)...)
			}
		}
	}
	return all
}

// GeneratedIngredients returns the contents of a generate block with a filler for each part that uses an
// output, and the ingredients of those parts.
func (c *Config) GeneratedIngredients(name string) (contents string, others []cty.Value) {
	for _, f := range slices.Backward(c.frames) {
		for _, n := range f.node.children {
			if x := n.attr("contents"); n.kind == "generate" && n.name == name && x != nil {
				return f.templateIngredients(x)
			}
		}
	}
	return "", nil
}

func (f *frame) templateIngredients(x *expression) (string, []cty.Value) {
	template, ok := x.Expression.(*hclsyntax.TemplateExpr)
	if !ok {
		return "", f.ingredients(x, x.Expression)
	}
	var text strings.Builder
	var others []cty.Value
	for _, part := range template.Parts {
		v, own := f.attempt(x, part)
		if s, err := convert.Convert(value.Plain(v), cty.String); own && err == nil && !s.IsNull() {
			text.WriteString(s.AsString())
			continue
		}
		text.WriteString("_")
		others = append(others, f.ingredients(x, part)...)
	}
	return text.String(), others
}

func (f *frame) ingredients(of *expression, x hcl.Expression) []cty.Value {
	native, ok := x.(hclsyntax.Expression)
	if !ok {
		return nil
	}
	v, own := f.attempt(of, native)
	inner := innerOf(native)
	if own || len(inner) == 0 {
		return []cty.Value{v}
	}
	return slices.Concat(lists.Map(inner, func(x hclsyntax.Expression) []cty.Value { return f.ingredients(of, x) })...)
}

// attempt evaluates a part of an expression. One that cannot stand alone, such as the body of a loop, is
// unknown. own is set if it is known and uses no output.
func (f *frame) attempt(of *expression, x hclsyntax.Expression) (v cty.Value, own bool) {
	tried := &hclsyntax.FunctionCallExpr{ // an error that try catches calls for no mock
		Name: "try", NameRange: x.Range(), CloseParenRange: x.Range(),
		Args: []hclsyntax.Expression{x, &hclsyntax.LiteralValueExpr{Val: cty.DynamicVal, SrcRange: x.Range()}},
	}
	start := len(f.uses)
	v, err := f.compute(&expression{Expression: tried, name: of.name, iteration: of.iteration})
	if err != nil {
		return cty.DynamicVal, false
	}
	return v, len(f.uses) == start && v.IsWhollyKnown()
}

// innerOf adds to operandsOf the kinds of expression whose parts have no text of their own.
func innerOf(x hclsyntax.Expression) []hclsyntax.Expression {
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
	}
	return operandsOf(x)
}
