package funcs

import (
	"errors"
	"fmt"
	"slices"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/terrace-iac/terrace/internal/value"
)

var errWithheld = errors.New("the reason is not shown, because it could reveal a sensitive value; " +
	"to see it, put nonsensitive() around that value")

// guard makes f's errors fit to print: the libraries quote their arguments, and report a panic
// with its stack. The guard checks nothing itself, and leaves unknowns and marks to f.
func guard(f function.Function) function.Function {
	return wrap(f, wideOpen, func(args []cty.Value) (cty.Value, error) {
		result, err := call(f, args)
		switch {
		case err == nil || !slices.ContainsFunc(args, cty.Value.ContainsMarked):
			return result, err
		case IsFault(err):
			return result, Fault(discreetError(f, args, err))
		}
		return result, discreetError(f, args, err)
	})
}

func call(f function.Function, args []cty.Value) (cty.Value, error) {
	result, err := f.Call(args)
	if panicked, ok := errors.AsType[function.PanicError](err); ok {
		return cty.NilVal, fmt.Errorf("it has no result for these arguments (%v)", panicked.Value)
	}
	return result, err
}

// discreetError says as much about a failed call as cannot depend on its secrets.
func discreetError(f function.Function, args []cty.Value, err error) error {
	blind := value.Items(withoutSecrets(cty.TupleVal(args)))
	if _, blindErr := call(f, blind); blindErr != nil {
		return blindErr
	}
	if failure, ok := errors.AsType[*templateError](err); ok && !args[0].IsMarked() {
		return fmt.Errorf("%s: %w", failure.headline, errWithheld)
	}
	if arg, ok := errors.AsType[function.ArgError](err); ok {
		return function.NewArgError(arg.Index, errWithheld)
	}
	return errWithheld
}

// withoutSecrets replaces each sensitive part of v by an unknown. Of a container, not even the type
// is kept, since that holds an object's keys.
func withoutSecrets(v cty.Value) cty.Value {
	switch kind := v.Type(); {
	case !v.ContainsMarked():
		return v
	case kind.IsPrimitiveType():
		return cty.UnknownVal(kind)
	case v.IsMarked() || !v.IsKnown():
	case kind.IsTupleType():
		items := value.Items(v)
		for i, item := range items {
			items[i] = withoutSecrets(item)
		}
		return cty.TupleVal(items)
	case kind.IsObjectType():
		members := value.Members(v)
		for name, member := range members {
			members[name] = withoutSecrets(member)
		}
		return cty.ObjectVal(members)
	}
	return cty.DynamicVal
}
