package module

import (
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/terrace-iac/terrace/internal/funcs"
	"github.com/terrace-iac/terrace/internal/secret"
	"github.com/terrace-iac/terrace/internal/value"
)

// A frame evaluates one instance of a module with the marks of its secrets. What comes from a resource
// or from another module is unknown, and is marked if its place there holds a secret.
type frame struct {
	*Module
	flow   *flow
	parent *frame
	prefix string // of its addresses, such as "module.db."

	variables cty.Value
	evaluated map[string]cty.Value // locals
	self      *secret.Place
}

func newFrame(f *flow, m *Module, parent *frame, prefix string, given map[string]cty.Value) *frame {
	variables := map[string]cty.Value{}
	for name, v := range m.Variables {
		variables[name] = cty.DynamicVal
		if received, ok := given[name]; !ok && !v.Required {
			variables[name] = v.Default
			if a := m.named["variable."+name].attr("default"); parent == nil && f.isWritten(a, a.expr) {
				variables[name] = v.Default.Mark(value.Sensitive)
			}
		} else if ok {
			if converted, err := v.Convert(received); err == nil {
				variables[name] = converted
			}
			variables[name] = markLike(variables[name], received)
		}
	}
	return &frame{Module: m, flow: f, parent: parent, prefix: prefix, variables: cty.ObjectVal(variables), evaluated: map[string]cty.Value{}}
}

func (f *flow) isWritten(a *attribute, expr hcl.Expression) bool {
	return f.Written != nil && f.Written(a.file.name, string(expr.Range().SliceBytes(a.file.src)))
}

// argument evaluates one, and keeps what it makes of a secret.
func (in *frame) argument(a *attribute, names bound) cty.Value {
	if message, ok := a.expr.(*hclsyntax.TemplateExpr); ok && a.name == "error_message" { // its own words stay readable
		for _, part := range message.Parts {
			in.evaluate(a, part, names)
		}
		return cty.DynamicVal
	}
	return in.evaluate(a, a.expr, names)
}

func (in *frame) evaluate(a *attribute, expr hcl.Expression, names bound) cty.Value {
	if parts, ok := constructed(expr); ok && len(parts) > 0 { // one that fails must not take the others along
		members, items := map[string]cty.Value{}, make([]cty.Value, len(parts))
		for i, part := range parts {
			items[i] = in.evaluate(a, part.value, names)
			members[part.name] = items[i]
		}
		if _, diags := hcl.ExprList(expr); !diags.HasErrors() {
			return cty.TupleVal(items)
		}
		return cty.ObjectVal(members)
	}
	ctx := in.context(expr, names)
	v, ok := valueOf(expr, ctx)
	if native, isNative := expr.(hclsyntax.Expression); !ok && isNative {
		in.keepParts(native, ctx)
	}
	switch {
	case in.parent == nil && in.flow.isWritten(a, expr):
		v = v.Mark(value.Sensitive)
	case !v.IsWhollyKnown() && in.flow.PlanTime != "" && hasPlanTime(ctx):
		v = markUnknowns(v)
	case v.ContainsMarked() && len(in.flow.States) > 0 && isReference(expr): // its marks are where they belong
	case !v.IsWhollyKnown() && slices.ContainsFunc(mentions(expr), func(path hcl.Traversal) bool { return in.isSecret(path, ctx) }):
		v = markUnknowns(v)
	}
	if v.ContainsMarked() {
		in.flow.derived = append(in.flow.derived, v)
	}
	return v
}

func isReference(expr hcl.Expression) bool {
	_, is := expr.(*hclsyntax.ScopeTraversalExpr)
	return is
}

// stateValue tells the secret outputs of a read from the others, so that a local can hold them all.
func (in *frame) stateValue(name string) cty.Value {
	outputs, ok := in.flow.States[in.prefix+stateBlock+name]
	if b := in.named[stateBlock+name]; !ok || b == nil || b.repeats() || b.attr("defaults") != nil {
		return cty.DynamicVal
	}
	return stateObject(outputs)
}

// keepParts keeps what the parts of a failing expression make of a secret, since its error may quote them.
func (in *frame) keepParts(expr hclsyntax.Expression, ctx *hcl.EvalContext) {
	_ = hclsyntax.VisitAll(expr, func(node hclsyntax.Node) hcl.Diagnostics {
		if call, ok := node.(*hclsyntax.FunctionCallExpr); ok {
			if v, _ := valueOf(call, ctx); v.ContainsMarked() {
				in.flow.derived = append(in.flow.derived, v)
			}
		}
		return nil
	})
}

// valueOf gives an unknown for an expression that does not evaluate here.
func valueOf(expr hcl.Expression, ctx *hcl.EvalContext) (v cty.Value, ok bool) {
	defer func() { // HCL panics on a mark in a few places, as in the key of an index
		if recover() != nil {
			v = cty.DynamicVal
		}
	}()
	v, diags := expr.Value(ctx)
	if diags.HasErrors() {
		return cty.DynamicVal, false
	}
	return v, true
}

// unknownResult stands for a function that reaches outside. Were it missing, try would take its fallback.
var unknownResult = function.New(&function.Spec{
	VarParam: &function.Parameter{Type: cty.DynamicPseudoType, AllowNull: true, AllowUnknown: true, AllowDynamicType: true, AllowMarked: true},
	Type:     function.StaticReturnType(cty.DynamicPseudoType),
	Impl:     func([]cty.Value, cty.Type) (cty.Value, error) { return cty.DynamicVal, nil },
})

// standIns returns unknownResult for each function in an expression that is not pure.
func standIns(expr hcl.Expression) map[string]function.Function {
	found := map[string]function.Function{}
	native, ok := expr.(hclsyntax.Expression)
	if !ok {
		for _, template := range jsonTemplates(expr) {
			maps.Copy(found, standIns(template))
		}
		return found
	}
	_ = hclsyntax.VisitAll(native, func(node hclsyntax.Node) hcl.Diagnostics {
		if call, ok := node.(*hclsyntax.FunctionCallExpr); ok {
			if _, pure := funcs.Pure()[call.Name]; !pure || call.Name == "plantimestamp" {
				found[call.Name] = unknownResult
			}
		}
		return nil
	})
	return found
}

func markUnknowns(v cty.Value) cty.Value {
	marked, _ := cty.Transform(v, func(_ cty.Path, part cty.Value) (cty.Value, error) { // it fails only if this does
		if !part.IsKnown() {
			return part.Mark(value.Sensitive), nil
		}
		return part, nil
	})
	return marked
}

func (in *frame) context(expr hcl.Expression, names bound) *hcl.EvalContext {
	variables, locals := map[string]cty.Value{}, map[string]cty.Value{}
	for _, path := range expr.Variables() {
		variables[path.RootName()] = cty.DynamicVal
		if name := step(path, 1); path.RootName() == "local" && in.locals[name] != nil {
			if _, met := in.evaluated[name]; !met {
				in.evaluated[name] = cty.DynamicVal // ends a cycle
				in.evaluated[name] = in.argument(in.locals[name], nil)
			}
			locals[name] = in.evaluated[name]
		}
	}
	variables["var"], variables["local"] = in.variables, cty.ObjectVal(locals)
	if len(in.flow.States) > 0 {
		variables["data"] = dataVariable(expr, in.stateValue)
	}
	maps.Copy(variables, names)
	ctx := (&hcl.EvalContext{Functions: funcs.Pure()}).NewChild()
	ctx.Variables, ctx.Functions = variables, standIns(expr)
	if in.flow.PlanTime != "" && hasPlanTime(ctx) {
		ctx.Functions["plantimestamp"] = function.New(&function.Spec{
			Type: function.StaticReturnType(cty.String),
			Impl: func([]cty.Value, cty.Type) (cty.Value, error) {
				return cty.StringVal(in.flow.PlanTime).Mark(value.Sensitive), nil
			},
		})
	}
	return ctx
}

// hasPlanTime reports whether the expression of a context calls plantimestamp().
func hasPlanTime(ctx *hcl.EvalContext) bool {
	_, called := ctx.Functions["plantimestamp"]
	return called
}

// isSecret reports whether what a path selects holds a secret.
func (in *frame) isSecret(path hcl.Traversal, ctx *hcl.EvalContext) bool {
	if v, ok := ctx.Variables[path.RootName()]; ok && v.IsKnown() && path.RootName() != "data" {
		for _, part := range path[1:] {
			inner, diags := part.TraversalStep(v)
			if diags.HasErrors() || !inner.IsKnown() && !inner.IsMarked() {
				return !diags.HasErrors() && v.IsMarked() || diags.HasErrors() && v.ContainsMarked()
			}
			v = inner
		}
		return v.ContainsMarked()
	}
	place, rest := in.placeOf(path)
	if place != nil && place.Keys && len(rest) == 0 {
		return true
	}
	for _, name := range rest {
		place = place.At(name)
	}
	return place.HasSecret()
}

// placeOf returns the place of the block that a path names, and the names that follow.
func (in *frame) placeOf(path hcl.Traversal) (place *secret.Place, rest []string) {
	names, length := []string{path.RootName()}, 2
	for i := range path {
		if name := step(path, i); name != "" {
			names = append(names, name)
		}
	}
	switch names[0] {
	case "self":
		return in.self, names[1:]
	case "resource":
		names = names[1:]
	case "data", "ephemeral":
		length = 3
	}
	if len(names) < length {
		return nil, nil
	}
	address := in.prefix + strings.Join(names[:length], ".")
	child := in.flow.children[address]
	if child == nil && names[0] == "module" && in.flow.BeforeInit {
		return nil, nil
	}
	if child == nil { // a call whose module cannot be read may hand back whatever it got
		return in.flow.places[address], names[length:]
	}
	outputs := &secret.Place{Members: map[string]*secret.Place{}, Keys: in.flow.places[address].Keys}
	for name := range child.Outputs {
		outputs.Members[name] = in.flow.places[address+".output."+name]
	}
	if len(names) > length && child.Outputs[names[length]] == nil { // an instance's key
		length++
	}
	return outputs, names[length:]
}

// mentions returns the references in an expression. Unlike its Variables, it follows that of a
// resource past an index or a splat, so that aws_db_instance.main[*].id mentions no password.
func mentions(expr hcl.Expression) []hcl.Traversal {
	paths := expr.Variables()
	native, ok := expr.(hclsyntax.Expression)
	if !ok {
		return paths
	}
	longer := map[hcl.Range]hcl.Traversal{}
	_ = hclsyntax.VisitAll(native, func(node hclsyntax.Node) hcl.Diagnostics {
		if base, after := pastInstance(node); base != nil && !slices.Contains([]string{"var", "local", "each"}, base.Traversal.RootName()) {
			longer[base.Traversal.SourceRange()] = slices.Concat(base.Traversal, after)
		}
		return nil
	})
	for i, path := range paths {
		if whole, ok := longer[path.SourceRange()]; ok && len(path) <= 3 && (len(path) == 2 || path.RootName() == "data") {
			paths[i] = whole
		}
	}
	return paths
}

// pastInstance takes base[...].after and base[*].after apart.
func pastInstance(node hclsyntax.Node) (base *hclsyntax.ScopeTraversalExpr, after hcl.Traversal) {
	switch node := node.(type) {
	case *hclsyntax.RelativeTraversalExpr:
		if index, ok := node.Source.(*hclsyntax.IndexExpr); ok {
			base, _ = index.Collection.(*hclsyntax.ScopeTraversalExpr)
			return base, node.Traversal
		}
	case *hclsyntax.SplatExpr:
		if each, ok := node.Each.(*hclsyntax.RelativeTraversalExpr); ok && each.Source == hclsyntax.Expression(node.Item) {
			base, _ = node.Source.(*hclsyntax.ScopeTraversalExpr)
			return base, each.Traversal
		}
	}
	return nil, nil
}
