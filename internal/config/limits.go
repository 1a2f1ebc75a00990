package config

import (
	"fmt"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/terrace-iac/terrace/internal/diag"
	"github.com/terrace-iac/terrace/internal/funcs"
)

// Values share memory, so a few lines that double one at each step can stand for more than any
// later step could walk through. These limits end that early.
const (
	// MaxReadDepth bounds a chain of files that read one another.
	MaxReadDepth = 50
	maxReads     = 2_000 // files evaluated for one stack
)

// checkSize refuses a value that is too large. Only an expression that can repeat its operands is
// worth a walk through its value: any other is about as large as what has passed already.
func (x *expression) checkSize(v cty.Value) error {
	if !x.repeats && v.Type() != cty.String {
		return nil
	}
	if left := (allowance{funcs.MaxValues, funcs.MaxText}); left.admits(v) {
		return nil
	}
	return diag.OverLimit(x.Range(), "Value too large", fmt.Sprintf("%q passes the limit of %d values or %d MiB of text. Does it double at each step?",
		x.name, funcs.MaxValues, funcs.MaxText>>20))
}

type allowance struct{ values, bytes int }

func (a *allowance) admits(v cty.Value) bool {
	a.values--
	switch v, _ = v.Unmark(); {
	case !v.IsKnown() || v.IsNull():
		return a.admitsType(v.Type())
	case v.Type() == cty.String:
		a.bytes -= len(v.AsString())
	case v.CanIterateElements():
		for key, item := range v.Elements() {
			if v.Type().IsObjectType() || v.Type().IsMapType() {
				a.bytes -= len(key.AsString())
			}
			if !a.admits(item) {
				return false
			}
		}
	}
	return a.values >= 0 && a.bytes >= 0
}

// admitsType measures a value that is unknown or null, whose type can still be large.
func (a *allowance) admitsType(kind cty.Type) bool {
	switch {
	case kind.IsCollectionType():
		return a.admits(cty.NullVal(kind.ElementType()))
	case kind.IsTupleType():
		for _, part := range kind.TupleElementTypes() {
			if !a.admits(cty.NullVal(part)) {
				return false
			}
		}
	case kind.IsObjectType():
		for _, part := range kind.AttributeTypes() {
			if !a.admits(cty.NullVal(part)) {
				return false
			}
		}
	}
	return a.values >= 0
}

// rangeBinder bounds the numbers that range gives one expression in all, as loops within loops multiply them.
func rangeBinder(*frame, *expression) function.Function {
	left, numbers := funcs.MaxValues, funcs.Pure()["range"]
	return dynamic(numbers.Params(), numbers.VarParam(), func(args []cty.Value) (cty.Value, error) {
		if left < 0 {
			return cty.NilVal, funcs.Fault(fmt.Errorf("loops within loops have taken more than the limit of %d numbers", funcs.MaxValues))
		}
		list, err := numbers.Call(args)
		if err == nil && list.IsKnown() {
			plain, _ := list.Unmark()
			left -= plain.LengthInt()
		}
		return list, err
	})
}
