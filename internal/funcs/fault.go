package funcs

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"syscall"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty/function"
)

// A fault is a failure of the surroundings: a missing program, credentials, an interrupt, a limit.
// It says nothing about the expression, which would have a value elsewhere. So try and can, which
// would put another in its place, let it through.
type fault struct{ error }

func (f fault) Unwrap() error { return f.error }

// Fault marks an error, unless it is nil, as one that try and can do not catch.
func Fault(err error) error {
	if err == nil {
		return nil
	}
	return fault{err}
}

// Problems is an error that stands for diagnostics, any of which may be a fault. A diagnostic is one
// if a function call that it reports failed with one, or if its Extra is one.
type Problems interface {
	error
	Diagnostics() hcl.Diagnostics
}

// Uncaught is the error of a try or a can that has met faults.
type Uncaught struct{ Faults hcl.Diagnostics }

func (u *Uncaught) Error() string { return u.Faults.Error() }

// Diagnostics returns the faults.
func (u *Uncaught) Diagnostics() hcl.Diagnostics { return u.Faults }

// aboutThePath has the system's answers that any machine would give for the same files.
var aboutThePath = []error{fs.ErrNotExist, syscall.ENOTDIR, syscall.EISDIR, syscall.ENAMETOOLONG, syscall.EINVAL, syscall.ELOOP}

// IsFault reports whether err is marked as a fault, is an interrupt, or is the system's refusal.
func IsFault(err error) bool {
	if _, marked := errors.AsType[fault](err); marked || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return true
	}
	if problems, ok := errors.AsType[Problems](err); ok {
		return uncaught(problems.Diagnostics()) != nil
	}
	code, ok := errors.AsType[syscall.Errno](err)
	return ok && !slices.ContainsFunc(aboutThePath, func(answer error) bool { return errors.Is(code, answer) })
}

// uncaught returns an *Uncaught if there is a fault among diags.
func uncaught(diags hcl.Diagnostics) error {
	var faults hcl.Diagnostics
	for _, d := range diags {
		cause, _ := d.Extra.(error)
		if call, ok := hcl.DiagnosticExtra[hclsyntax.FunctionCallDiagExtra](d); ok {
			cause = call.FunctionCallError()
		}
		if IsFault(cause) {
			faults = append(faults, d)
		}
	}
	if faults == nil {
		return nil
	}
	return &Uncaught{faults}
}

// blame puts an error down to the first argument, unless it is a fault: cty's ArgError hides what it wraps.
func blame(err error) error {
	if IsFault(err) {
		return err
	}
	return function.NewArgError(0, err)
}
