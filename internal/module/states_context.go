package module

import (
	"cmp"
	"maps"
	"path/filepath"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/funcs"
	"github.com/terrace-iac/terrace/internal/value"
)

// surround adds to the context of an expression what only a stateWalk knows: where the engine runs,
// files, the outputs of called modules, and what reads find.
func (in *instance) surround(ctx *hcl.EvalContext, expr hcl.Expression) *hcl.EvalContext {
	w, calls := in.walk, map[string]cty.Value{}
	for _, path := range expr.Variables() {
		if name := step(path, 1); path.RootName() == "module" {
			calls[name] = in.once("module."+name, in.callValue)
		}
	}
	ctx.Variables["module"] = cty.ObjectVal(calls)
	ctx.Variables["data"] = dataVariable(expr, func(name string) cty.Value { return in.once(stateBlock+name, in.stateValue) })
	ctx.Variables["terraform"] = cty.ObjectVal(map[string]cty.Value{
		"workspace": cty.StringVal(cmp.Or(w.Workspace, "default")), "applying": cty.DynamicVal,
	})
	ctx.Variables["path"] = cty.ObjectVal(map[string]cty.Value{
		"root": cty.StringVal("."), "cwd": cty.StringVal(filepath.ToSlash(w.Dir)),
		"module": cty.StringVal(fsys.Rel(realPath(w.root.Dir), realPath(in.Dir))),
	})

	inner := ctx.NewChild()
	inner.Functions = standIns(expr)
	for name := range inner.Functions {
		switch name {
		case "abspath":
			inner.Functions[name] = absolutePath(w.Dir)
		case "file":
			inner.Functions[name] = fileOrUnknown(w.root.Dir)
		}
	}
	return inner
}

func absolutePath(dir string) function.Function {
	return textFunction(func(path cty.Value) cty.Value { return cty.StringVal(filepath.ToSlash(fsys.Abs(dir, path.AsString()))) })
}

// fileOrUnknown never fails, since the engine may well find a file that is not here yet.
func fileOrUnknown(dir string) function.Function {
	file, _ := funcs.Files{Dir: dir}.Function("file")
	return textFunction(func(path cty.Value) cty.Value {
		if text, err := file.Call([]cty.Value{path}); err == nil {
			return text
		}
		return cty.UnknownVal(cty.String)
	})
}

func textFunction(impl func(cty.Value) cty.Value) function.Function {
	return function.New(&function.Spec{
		Params: []function.Parameter{{Type: cty.String}}, Type: function.StaticReturnType(cty.String),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) { return impl(args[0]), nil },
	})
}

// once returns the value of the block at an address. It is unknown if there is none, and within a cycle.
func (in *instance) once(address string, compute func(*block) cty.Value) cty.Value {
	if _, met := in.blockValues[address]; !met {
		if in.blockValues[address] = cty.DynamicVal; in.named[address] != nil {
			in.blockValues[address] = compute(in.named[address])
		}
	}
	return in.blockValues[address]
}

func (in *instance) callValue(call *block) cty.Value {
	if call.repeats() {
		return cty.DynamicVal
	}
	child := in.enter(call, nil)
	if child == nil {
		return cty.DynamicVal
	}
	outputs := map[string]cty.Value{}
	for _, b := range child.each("output") {
		outputs[b.name()] = child.argument(b, "value", nil)
	}
	return cty.ObjectVal(outputs)
}

func (in *instance) stateValue(b *block) cty.Value {
	if in.walk.outputs == nil {
		return cty.DynamicVal
	}
	var items []cty.Value
	members := map[string]cty.Value{}
	for _, names := range in.instancesOf(b) {
		v := stateObject(withDefaults(in.walk.outputs(in.stateRead(b, names)), in.argument(b, "defaults", names)))
		switch {
		case names == nil:
			return cty.DynamicVal
		case !b.repeats():
			return v
		case b.attr("count") != nil:
			items = append(items, v)
		default:
			members[names.key()] = v
		}
	}
	if b.attr("count") != nil {
		return cty.TupleVal(items)
	}
	return cty.ObjectVal(members)
}

func withDefaults(outputs, defaults cty.Value) cty.Value {
	if !outputs.IsKnown() || !defaults.IsKnown() {
		return cty.DynamicVal
	}
	members := value.Members(defaults)
	maps.Copy(members, value.Members(outputs))
	return cty.ObjectVal(members)
}

// stateObject is an instance of terraform_remote_state of which only the outputs are known.
func stateObject(outputs cty.Value) cty.Value {
	return cty.ObjectVal(map[string]cty.Value{
		"outputs": outputs, "backend": cty.DynamicVal, "config": cty.DynamicVal, "workspace": cty.DynamicVal, "defaults": cty.DynamicVal,
	})
}

// dataVariable returns the data sources that an expression names. All but remote states are unknown.
func dataVariable(expr hcl.Expression, state func(name string) cty.Value) cty.Value {
	types, states := map[string]cty.Value{}, map[string]cty.Value{}
	for _, path := range expr.Variables() {
		if name := stateNameOf(path); name != "" {
			states[name] = state(name)
		} else if path.RootName() == "data" {
			types[step(path, 1)] = cty.DynamicVal
		}
	}
	types[remoteState] = cty.ObjectVal(states)
	return cty.ObjectVal(types)
}
