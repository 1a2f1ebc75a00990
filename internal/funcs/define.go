package funcs

import (
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
)

// body computes a function's result. Unless a parameter says otherwise, cty hands it arguments that
// are unmarked, not null, and known at the top, and puts their marks on the result. An argument
// may still have unknown parts.
type body func(args []cty.Value) (cty.Value, error)

// define makes a function with a fixed result type. If that is a definite one, the result is
// never null, so that `f(x) != null` is known even while x is not.
func define(result cty.Type, compute body, params ...function.Parameter) function.Function {
	return function.New(&function.Spec{
		Params:       params,
		Type:         function.StaticReturnType(result),
		RefineResult: neverNull(result),
		Impl:         func(args []cty.Value, _ cty.Type) (cty.Value, error) { return compute(args) },
	})
}

func neverNull(result cty.Type) func(*cty.RefinementBuilder) *cty.RefinementBuilder {
	if result == cty.DynamicPseudoType {
		return nil
	}
	return (*cty.RefinementBuilder).NotNull
}

// derive makes a function whose result type depends on its arguments.
func derive(result function.TypeFunc, compute function.ImplFunc, params ...function.Parameter) function.Function {
	return function.New(&function.Spec{Params: params, Type: result, Impl: compute})
}

// wrap makes a function that takes f's parameters, each as change leaves it.
func wrap(f function.Function, change func(function.Parameter) function.Parameter, compute body) function.Function {
	spec := &function.Spec{
		Params:   f.Params(),
		VarParam: f.VarParam(),
		Type:     function.StaticReturnType(cty.DynamicPseudoType),
		Impl:     func(args []cty.Value, _ cty.Type) (cty.Value, error) { return compute(args) },
	}
	for i, p := range spec.Params {
		spec.Params[i] = change(p)
	}
	if spec.VarParam != nil {
		*spec.VarParam = change(*spec.VarParam)
	}
	return function.New(spec)
}

// mapText makes a function from one string to another.
func mapText(name string, change func(string) (string, error)) function.Function {
	return define(cty.String, func(args []cty.Value) (cty.Value, error) {
		text, err := change(args[0].AsString())
		if err != nil {
			return cty.NilVal, blame(err)
		}
		return cty.StringVal(text), nil
	}, param(name, cty.String))
}

func infallible(change func(string) string) func(string) (string, error) {
	return func(text string) (string, error) { return change(text), nil }
}

func param(name string, kind cty.Type) function.Parameter {
	return function.Parameter{Name: name, Type: kind}
}

func textParams(names ...string) []function.Parameter {
	params := make([]function.Parameter, len(names))
	for i, name := range names {
		params[i] = param(name, cty.String)
	}
	return params
}

func maybeUnknown(p function.Parameter) function.Parameter {
	p.AllowUnknown, p.AllowDynamicType = true, true
	return p
}

func maybeMarked(p function.Parameter) function.Parameter {
	p.AllowMarked = true
	return p
}

func maybeNull(p function.Parameter) function.Parameter {
	p.AllowNull, p.AllowDynamicType = true, true
	return p
}

// wideOpen lets an argument through as it is.
func wideOpen(p function.Parameter) function.Parameter {
	return maybeUnknown(maybeMarked(maybeNull(p)))
}
