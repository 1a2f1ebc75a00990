package funcs

import (
	"errors"
	"fmt"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/customdecode"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/terrace-iac/terrace/internal/value"
)

// try stands in for HCL's own, which evaluates each expression twice: a command inside would run
// twice, and the work would double with each level of nesting. It catches no fault.
func try() function.Function {
	return function.New(&function.Spec{
		VarParam: &function.Parameter{Name: "expressions", Type: customdecode.ExpressionClosureType},
		Type:     function.StaticReturnType(cty.DynamicPseudoType),
		Impl:     firstSuccess,
	})
}

func firstSuccess(args []cty.Value, _ cty.Type) (cty.Value, error) {
	if len(args) == 0 {
		return cty.NilVal, errors.New("it needs at least one expression")
	}
	var failures hcl.Diagnostics
	for _, arg := range args {
		result, diags := customdecode.ExpressionClosureFromVal(arg).Value()
		if err := uncaught(diags); err != nil {
			return cty.NilVal, err
		}
		switch {
		case diags.HasErrors():
			failures = append(failures, diags...)
		case result.IsWhollyKnown():
			return result, nil
		default: // it may yet fail, and the next expression may give anything
			_, marks := result.UnmarkDeep()
			return cty.DynamicVal.WithMarks(marks), nil
		}
	}
	reasons := make([]string, len(failures))
	for i, failure := range failures {
		reasons[i] = strings.TrimSuffix(failure.Error(), ".")
	}
	return cty.NilVal, fmt.Errorf("no expression succeeded:\n- %s", strings.Join(reasons, "\n- "))
}

// can differs from HCL's in that it catches no fault.
func can() function.Function {
	return function.New(&function.Spec{
		Params: []function.Parameter{param("expression", customdecode.ExpressionClosureType)},
		Type:   function.StaticReturnType(cty.Bool),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			result, diags := customdecode.ExpressionClosureFromVal(args[0]).Value()
			if !diags.HasErrors() && !result.IsWhollyKnown() { // it may yet fail
				return cty.UnknownVal(cty.Bool), nil
			}
			return cty.BoolVal(!diags.HasErrors()), uncaught(diags)
		},
	})
}

// lookup differs from cty's in that the default may be null or left out, and in that an unknown
// member does not hide the known ones.
func lookup() function.Function {
	return function.New(&function.Spec{
		Params: []function.Parameter{
			maybeUnknown(maybeMarked(param("inputMap", cty.DynamicPseudoType))),
			maybeUnknown(maybeMarked(param("key", cty.String))),
		},
		VarParam: new(wideOpen(param("default", cty.DynamicPseudoType))),
		Type:     lookupType,
		Impl:     lookupMember,
	})
}

func lookupType(args []cty.Value) (cty.Type, error) {
	kind := args[0].Type()
	switch {
	case len(args) > 3:
		return cty.NilType, function.NewArgErrorf(3, "there can be only one default")
	case kind == cty.DynamicPseudoType:
		return kind, nil
	case kind.IsObjectType():
		if key, _ := args[1].Unmark(); key.IsKnown() && kind.HasAttribute(key.AsString()) {
			return kind.AttributeType(key.AsString()), nil
		}
		return cty.DynamicPseudoType, nil
	case !kind.IsMapType():
		return cty.NilType, wrongKind("a map or an object", args[0])
	}
	if len(args) == 3 {
		if _, err := convert.Convert(args[2], kind.ElementType()); err != nil {
			return cty.NilType, function.NewArgErrorf(2, "must have the type of the map's elements, %s", kind.ElementType().FriendlyName())
		}
	}
	return kind.ElementType(), nil
}

func lookupMember(args []cty.Value, result cty.Type) (cty.Value, error) {
	if !args[0].IsKnown() || !args[1].IsKnown() {
		return cty.UnknownVal(result).WithSameMarks(args[0], args[1]), nil
	}
	key, _ := args[1].Unmark()
	if member, ok := value.Attr(args[0], key.AsString()); ok {
		return member.WithSameMarks(args[1]), nil
	}
	if len(args) == 2 {
		return cty.NilVal, fmt.Errorf("there is no key %q, and no default was given", key.AsString())
	}
	fallback, err := convert.Convert(args[2], result)
	if err != nil {
		return cty.NilVal, function.NewArgError(2, err)
	}
	return fallback.WithSameMarks(args[0], args[1]), nil
}

// coalesce differs from cty's in that it passes over empty strings. That of go-cty-funcs does
// too, but returns "" when a later argument is of an unknown type.
func coalesce() function.Function {
	return function.New(&function.Spec{
		VarParam:     new(maybeNull(maybeUnknown(param("vals", cty.DynamicPseudoType)))),
		Type:         commonType,
		RefineResult: (*cty.RefinementBuilder).NotNull,
		Impl:         firstPresent,
	})
}

func commonType(args []cty.Value) (cty.Type, error) {
	kinds := make([]cty.Type, len(args))
	for i, arg := range args {
		kinds[i] = arg.Type()
	}
	kind, _ := convert.UnifyUnsafe(kinds)
	if kind == cty.NilType {
		return kind, errors.New("it needs one or more arguments, all of one type")
	}
	return kind, nil
}

func firstPresent(args []cty.Value, result cty.Type) (cty.Value, error) {
	for i, arg := range args {
		candidate, err := convert.Convert(arg, result)
		switch {
		case err != nil:
			return cty.NilVal, function.NewArgError(i, err)
		case !candidate.IsKnown():
			return cty.UnknownVal(result), nil
		case !candidate.IsNull() && (result != cty.String || candidate.AsString() != ""):
			return candidate, nil
		}
	}
	return cty.NilVal, errors.New("every argument is null or an empty string")
}
