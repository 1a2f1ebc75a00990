package check

import (
	"context"
	"slices"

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
			_, err = t.Locator.Loader.Blueprint(ctx, e.File)
		}
		if !slices.Contains(stacks, e) && (err == nil || t.Templates(ctx)(e)) {
			err = t.Locator.Loader.Check(e.File)
		}
		for _, d := range problemsIn(err, e.File) {
			report.Add(invalid(d))
		}
	}
	report.Add(checkEach(t, stacks, func(x *checker, e *tree.Entry) { x.validate(ctx, e, v) })...)
	report.Add(cycles(ctx, t, stacks)...)
	return report.mask(t.Locator.Secrets.Mask)
}

func (x *checker) validate(ctx context.Context, e *tree.Entry, v Validation) {
	err := e.Err
	switch {
	case e.Header == nil:
	case v.Inputs:
		if x.outline, err = x.l.Outline(ctx, e.Header); err == nil {
			x.located, err = x.outline.Located()
		}
	default:
		_, err = x.l.Loader.ResolveEarly(ctx, e.Header)
	}
	if why := moduleAbsence(err); why != "" {
		x.module(err)
		return
	}
	for _, d := range problemsIn(err, e.File) {
		x.add(invalid(d))
	}
	x.missingUpstreams(ctx)
	if err == nil && v.Inputs && !x.outline.Empty() {
		x.inputNames(ctx, v.Strict)
	}
}

func (x *checker) missingUpstreams(ctx context.Context) {
	for _, d := range x.header.Dependencies {
		if x.l.Loader.IsFile(d.File) {
			continue
		}
		_, err := x.l.Upstream(ctx, d)
		for _, problem := range problemsIn(err, x.header.File) {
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
	x.required(x.outline.Config, s)
	for name, input := range x.outline.Inputs {
		if x.located.Module.Variables[name] == nil {
			x.undeclared(name, input, severity)
		}
	}
	for _, name := range s.assigned {
		if _, isInput := x.outline.Inputs[name]; !isInput && x.located.Module.Variables[name] == nil {
			x.add(Finding{Rule: UndeclaredInput, Severity: severity, Place: startOf(x.header.File),
				Message:    "A var-file, -var or TF_VAR_" + name + " sets a variable that the module lacks.",
				Suggestion: "Remove the value, or declare the variable."})
		}
	}
}
