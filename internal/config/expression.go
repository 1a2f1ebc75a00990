package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/terrace-iac/terrace/internal/diag"
	"github.com/terrace-iac/terrace/internal/funcs"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/suggest"
)

var pureContext = sync.OnceValue(func() *hcl.EvalContext {
	return &hcl.EvalContext{Functions: funcs.Pure()}
})

// evaluate returns the value of x in this file, converted to typ. It is computed once.
func (f *frame) evaluate(x *expression, typ cty.Type) (attr, error) {
	if r, ok := f.results[x]; ok {
		if !r.done {
			return attr{}, diag.At(x.Range(), "Cycle of references", fmt.Sprintf("The value of %q depends on itself.", x.name))
		}
		f.uses = append(f.uses, r.uses...)
		return r.attr, r.err
	}
	r := &result{attr: attr{place: x.Range()}}
	f.results[x] = r
	start := len(f.uses)
	if r.value, r.err = f.compute(x); r.err == nil {
		r.value, r.err = conform(x.name, r.value, typ, r.place)
	}
	r.uses, r.done = lists.Distinct(f.uses[start:]), true
	f.uses = append(f.uses[:start], r.uses...)
	return r.attr, r.err
}

func conform(name string, v cty.Value, typ cty.Type, place hcl.Range) (cty.Value, error) {
	if typ == cty.DynamicPseudoType {
		return v, nil
	}
	converted, err := convert.Convert(v, typ)
	if err != nil {
		return cty.NilVal, diag.At(place, "Wrong type", fmt.Sprintf("%s must be a %s: %v.", name, typ.FriendlyName(), err))
	}
	return converted, nil
}

func (f *frame) compute(x *expression) (cty.Value, error) {
	x, err := f.lessOverlaid(x)
	if err != nil {
		return cty.NilVal, err
	}
	x.analyse()
	for {
		s := &scope{frame: f, iteration: x.iteration}
		ctx := pureContext().NewChild()
		if ctx.Variables, err = s.variables(x.refs); err != nil {
			return cty.NilVal, err
		}
		ctx.Functions = f.bind(x)
		v, diags := x.Value(ctx)
		if !diags.HasErrors() {
			return v, x.checkSize(v)
		}
		if !s.repair(diags) {
			return cty.NilVal, s.explain(diags)
		}
	}
}

// A miss is a reference to something that does not exist. That is no error inside try or can, so
// it waits until HCL complains at its place.
type miss struct {
	place   hcl.Range
	summary string
	detail  func() string
	// repair, if set, tries to supply a value after all.
	repair func() bool
}

func (s *scope) missAt(d *hcl.Diagnostic) *miss {
	for i, m := range s.misses {
		if d.Subject != nil && m.place.Overlaps(*d.Subject) {
			return &s.misses[i]
		}
	}
	return nil
}

func (s *scope) repair(diags hcl.Diagnostics) bool {
	return slices.ContainsFunc(diags, func(d *hcl.Diagnostic) bool {
		m := s.missAt(d)
		return m != nil && m.repair != nil && m.repair()
	})
}

// explain rewords HCL's complaints where terrace knows the cause better.
func (s *scope) explain(diags hcl.Diagnostics) error {
	var problems hcl.Diagnostics
	for _, d := range diags {
		if call, ok := hcl.DiagnosticExtra[hclsyntax.FunctionCallDiagExtra](d); ok {
			cause := call.FunctionCallError()
			if uncaught, ok := errors.AsType[*funcs.Uncaught](cause); ok {
				cause = s.explain(uncaught.Faults)
			}
			// A problem that is no fault by itself stays within the call that knows it to be one.
			if inner, ok := errors.AsType[*diag.Error](cause); ok && funcs.IsFault(inner) == funcs.IsFault(cause) {
				problems = append(problems, inner.Problems...)
				continue
			}
			if call.FunctionCallError() != nil {
				d.Summary, d.Detail = call.CalledFunctionName()+" failed", call.FunctionCallError().Error()
			}
		} else if unknown, ok := hcl.DiagnosticExtra[hclsyntax.FunctionCallUnknownDiagExtra](d); ok {
			names := slices.AppendSeq(slices.Clone(boundNames()), maps.Keys(funcs.Pure()))
			name := unknown.CalledFunctionName()
			d.Detail = fmt.Sprintf("There is no function %q.%s", name, suggest.Hint(name, names))
		} else if m := s.missAt(d); m != nil {
			d.Summary, d.Detail, d.Subject = m.summary, m.detail(), &m.place
		}
		problems = append(problems, d)
	}
	return diag.From(lists.Distinct(problems))
}

// MayPassLater reports whether err, from an early evaluation, came from a function call, which might
// succeed once the upstreams are applied.
func MayPassLater(err error) bool { return cameFrom(err, func(string) bool { return true }) }

// FailedToRead reports whether err came only from functions that read a file or run a command. What
// they look for may be an upstream's to write.
func FailedToRead(err error) bool {
	readers := []string{"read_terragrunt_config", "read_tfvars_file", "sops_decrypt_file", "run_cmd", "find_in_parent_folders"}
	return cameFrom(err, func(name string) bool {
		return slices.Contains(readers, name) || slices.Contains(funcs.FileNames(), name)
	})
}

// cameFrom reports whether each problem in err is in a call of one of some functions.
func cameFrom(err error, among func(function string) bool) bool {
	found, ok := errors.AsType[*diag.Error](err)
	return ok && !slices.ContainsFunc(found.Problems, func(d *hcl.Diagnostic) bool {
		call, isCall := hcl.DiagnosticExtra[hclsyntax.FunctionCallDiagExtra](d)
		return !isCall || !among(call.CalledFunctionName())
	})
}
