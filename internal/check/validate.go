package check

import (
	"context"
	"slices"

	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/tree"
)

// Validation says how far Validate goes.
type Validation struct {
	// Inputs holds the names of the inputs against each module's variables, and fetches the modules.
	Inputs bool
	// Strict makes an error of a value that no variable takes.
	Strict bool
}

// Validate reports the chosen stacks and blueprints that do not evaluate, with all outputs unknown.
// Its errors are those of Terragrunt's `hcl validate`, so that a script which passes there passes here.
func Validate(ctx context.Context, t *tree.Tree, chosen []*tree.Entry, v Validation) *Report {
	stacks := runnable(ctx, t, chosen)
	report := &Report{Stacks: len(stacks)}
	for _, e := range chosen {
		var err error
		if e.Blueprint {
			_, err = t.Runner.Loader.Blueprint(ctx, e.File)
		}
		if !slices.Contains(stacks, e) && (err == nil || t.Templates(ctx)(e)) {
			err = t.Runner.Loader.Check(e.File)
		}
		for _, d := range problemsIn(err, e.File) {
			report.Add(invalid(d))
		}
	}
	report.Add(checkEach(t, stacks, func(x *checker, e *tree.Entry) { x.validate(ctx, e, v) })...)
	report.Add(cycles(ctx, t, stacks)...)
	return report.mask(t.Runner.Secrets.Mask)
}

func (x *checker) validate(ctx context.Context, e *tree.Entry, v Validation) {
	err := e.Err
	switch {
	case e.Header == nil:
	case v.Inputs:
		x.site, err = x.r.Look(ctx, e.Header)
	default:
		_, err = x.r.Loader.Resolve(ctx, e.Header, config.Options{Ahead: true})
	}
	if why := moduleAbsence(err); why != "" {
		x.module(err)
		return
	}
	for _, d := range problemsIn(err, e.File) {
		x.add(invalid(d))
	}
	x.missingUpstreams(ctx)
	if err == nil && v.Inputs && !x.site.Empty() {
		x.inputNames(ctx, v.Strict)
	}
}

func (x *checker) missingUpstreams(ctx context.Context) {
	for _, d := range x.stack.Dependencies {
		if x.r.Loader.IsFile(d.File) {
			continue
		}
		_, err := x.r.Upstream(ctx, d)
		for _, problem := range problemsIn(err, x.stack.File) {
			x.warn(Invalid, *problem.Subject, problem.Summary, problem.Detail)
		}
	}
}

// inputNames counts every value that no variable takes: also a parent's, a var-file's and the environment's.
func (x *checker) inputNames(ctx context.Context, strict bool) {
	s, severity := x.supply(ctx), Warning
	if strict {
		severity = Error
	}
	x.required(x.site.Config, s)
	for name, input := range x.site.Inputs {
		if x.site.Module.Variables[name] == nil {
			x.undeclared(name, input, severity)
		}
	}
	for _, name := range s.assigned {
		if _, isInput := x.site.Inputs[name]; !isInput && x.site.Module.Variables[name] == nil {
			x.add(Finding{Rule: UndeclaredInput, Severity: severity, Place: startOf(x.stack.File),
				Message:    "A var-file, -var or TF_VAR_" + name + " sets a variable that the module lacks.",
				Suggestion: "Remove the value, or declare the variable."})
		}
	}
}
