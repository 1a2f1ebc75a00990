package module

import (
	"maps"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/terrace-iac/terrace/internal/value"
)

// instance is a module with the values of its variables, as far as they follow from the root's inputs.
type instance struct {
	*Module
	variables map[string]cty.Value // nil if none is known
	evaluated map[string]cty.Value // locals
	functions map[string]function.Function

	// walk is set for one in a search for reads of states. prefix then starts its addresses.
	walk        *stateWalk
	prefix      string
	blockValues map[string]cty.Value
}

func newInstance(m *Module, given map[string]cty.Value, functions map[string]function.Function) *instance {
	in := &instance{Module: m, variables: map[string]cty.Value{}, evaluated: map[string]cty.Value{}, functions: functions}
	in.blockValues = map[string]cty.Value{}
	for name, v := range m.Variables {
		in.variables[name] = cty.DynamicVal
		if received, ok := given[name]; !ok && !v.Required {
			in.variables[name] = v.Default
		} else if ok {
			if converted, err := v.Convert(received); err == nil {
				in.variables[name] = value.Plain(converted)
			}
		}
	}
	return in
}

func (in *instance) child(name, installed string) *instance {
	call := in.named["module."+name]
	if call == nil {
		return nil
	}
	m := in.localChild(call)
	if m == nil && installed != "" {
		m, _ = in.parser.Load(installed, in.tofu) // the engine reports a broken one
	}
	if m == nil {
		return nil
	}
	given := map[string]cty.Value{}
	for _, a := range call.attrs {
		given[a.name] = in.evaluate(a.expr)
	}
	return newInstance(m, given, in.functions)
}

// evaluate gives an unknown for all that does not follow from variables, locals and pure functions.
func (in *instance) evaluate(expr hcl.Expression) cty.Value { return in.evaluateWith(expr, nil) }

func (in *instance) evaluateWith(expr hcl.Expression, names bound) cty.Value {
	v, _ := valueOf(expr, in.context(expr, names))
	return value.Plain(v)
}

func (in *instance) context(expr hcl.Expression, names bound) *hcl.EvalContext {
	ctx := &hcl.EvalContext{Variables: map[string]cty.Value{}, Functions: in.functions}
	for _, path := range expr.Variables() {
		ctx.Variables[path.RootName()] = cty.DynamicVal
		name := step(path, 1)
		if _, met := in.evaluated[name]; !met && path.RootName() == "local" && in.locals[name] != nil {
			in.evaluated[name] = cty.DynamicVal // ends a cycle
			in.evaluated[name] = in.evaluate(in.locals[name].expr)
		}
	}
	ctx.Variables["local"] = cty.ObjectVal(in.evaluated)
	if in.variables != nil {
		ctx.Variables["var"] = cty.ObjectVal(in.variables)
	}
	if maps.Copy(ctx.Variables, names); in.walk != nil {
		return in.surround(ctx, expr)
	}
	return ctx
}
