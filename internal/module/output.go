package module

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/terrace-iac/terrace/internal/value"
)

// maxOutputDepth bounds the chain of local modules through which an output is followed.
const maxOutputDepth = 4

// StaticOutput returns what the code alone tells of an output, whatever the module's inputs: its
// value where that is written out, else an unknown of its type, else cty.DynamicVal. Of a call to
// one of functions only the type of the result is taken.
func (m *Module) StaticOutput(name string, functions map[string]function.Function) cty.Value {
	return (&outputReader{Module: m, functions: functions, known: map[string]cty.Value{}}).output(name)
}

// AlwaysHasOutput reports whether some output cannot be null. A state leaves out those that are, so
// the state of any other module may have none.
func (m *Module) AlwaysHasOutput() bool {
	return slices.ContainsFunc(m.each("output"), func(b *block) bool {
		static := m.StaticOutput(b.name(), nil)
		return (static.Type() != cty.DynamicPseudoType && neverNull(static)) || isResourceID(b.attr("value"))
	})
}

func isResourceID(a *attribute) bool {
	if a == nil {
		return false
	}
	x, ok := a.expr.(*hclsyntax.ScopeTraversalExpr)
	return ok && len(x.Traversal) == 3 && step(x.Traversal, 2) == "id" &&
		!slices.Contains([]string{"var", "local", "module", "data"}, x.Traversal.RootName())
}

type outputReader struct {
	*Module
	functions map[string]function.Function
	known     map[string]cty.Value // by address
	depth     int
}

func (s *outputReader) output(name string) cty.Value {
	b := s.named["output."+name]
	if b == nil || b.attr("type") != nil { // the engine would convert it
		return cty.DynamicVal
	}
	return s.static(b.attr("value"))
}

func (s *outputReader) static(a *attribute) cty.Value {
	if a == nil {
		return cty.DynamicVal
	}
	ctx := &hcl.EvalContext{Variables: s.variables(a.expr)}
	v, diags := a.expr.Value(ctx)
	if diags.HasErrors() && s.functions != nil {
		ctx.Functions = s.functions
		if v, diags = a.expr.Value(ctx); !diags.HasErrors() {
			v = cty.UnknownVal(v.Type())
		}
	}
	if diags.HasErrors() || v.IsNull() {
		return cty.DynamicVal
	}
	return value.Plain(v)
}

func (s *outputReader) variables(expr hcl.Expression) map[string]cty.Value {
	members, opaque := map[string]map[string]cty.Value{}, map[string]bool{}
	for _, path := range expr.Variables() {
		root, name := path.RootName(), step(path, 1)
		if members[root] == nil {
			members[root] = map[string]cty.Value{}
		}
		members[root][name], opaque[root] = s.member(root, name), opaque[root] || name == ""
	}
	variables := map[string]cty.Value{}
	for root := range members {
		if variables[root] = cty.ObjectVal(members[root]); opaque[root] {
			variables[root] = cty.DynamicVal
		}
	}
	return variables
}

func (s *outputReader) member(root, name string) cty.Value {
	address := root + "." + name
	if v, met := s.known[address]; met {
		return v
	}
	s.known[address] = cty.DynamicVal // ends a cycle
	switch v := s.Variables[name]; {
	case root == "var" && v != nil && !v.Type.HasDynamicTypes():
		s.known[address] = cty.UnknownVal(v.Type.WithoutOptionalAttributesDeep())
	case root == "local":
		s.known[address] = s.static(s.locals[name])
	case root == "module":
		s.known[address] = s.call(s.named[address])
	}
	return s.known[address]
}

func (s *outputReader) call(b *block) cty.Value {
	if b == nil || s.depth == maxOutputDepth || b.attr("count") != nil || b.attr("for_each") != nil || len(ofKind(b.blocks, "lifecycle")) > 0 {
		return cty.DynamicVal
	}
	child := s.localChild(b)
	if child == nil {
		return cty.DynamicVal
	}
	inner := &outputReader{Module: child, functions: s.functions, known: map[string]cty.Value{}, depth: s.depth + 1}
	outputs := map[string]cty.Value{}
	for name := range child.Outputs {
		outputs[name] = inner.output(name)
	}
	return cty.ObjectVal(outputs)
}
