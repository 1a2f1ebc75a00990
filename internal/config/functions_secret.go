package config

import (
	"slices"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
)

// quietOnSecrets keeps run_cmd from showing what a program makes of a secret argument.
func quietOnSecrets(bind binder) binder {
	return func(f *frame, x *expression) function.Function {
		run := bind(f, x)
		return dynamic(nil, anyValue, func(args []cty.Value) (cty.Value, error) {
			if !slices.ContainsFunc(args, cty.Value.ContainsMarked) {
				return run.Call(args)
			}
			f.loader.Secret(cty.TupleVal(args)) // for its stderr
			return run.Call(slices.Insert(args, 0, cty.StringVal("--terragrunt-quiet")))
		})
	}
}
