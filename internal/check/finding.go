// Package check holds stacks against their modules' variables and outputs, with no engine, state
// or credentials.
//
// Check reports on a tree, Validate serves `hcl validate`, and SureError stops a run. They checkEach a
// stack in the same way, and differ in how sure they must be: whatever could put an apparent mistake
// right, such as a hook that writes a var-file, is a doubt, and a doubt is never an error.
package check

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/terrace-iac/terrace/internal/diag"
)

// Severity says what a finding means for the verdict.
type Severity string

// The severities. Only an Error fails a check.
const (
	Error     Severity = "error"
	Warning   Severity = "warning"
	Unchecked Severity = "unchecked"
)

// Rule names a kind of finding.
type Rule string

// The rules.
const (
	Invalid          Rule = "invalid"
	UnknownOutput    Rule = "unknown-output"
	UnknownState     Rule = "unknown-state"
	IdleRoot         Rule = "idle-root"
	MissingVariable  Rule = "missing-variable"
	WrongType        Rule = "wrong-type"
	Cycle            Rule = "cycle"
	SharedState      Rule = "shared-state"
	UndeclaredInput  Rule = "undeclared-input"
	PassedAsText     Rule = "passed-as-text"
	UnmatchedMock    Rule = "unmatched-mock"
	SensitiveOutput  Rule = "sensitive-output"
	CrossEnvironment Rule = "cross-environment"
	EmptyEnvironment Rule = "empty-environment"
	UnpinnedSource   Rule = "unpinned-source"
	Orphan           Rule = "orphan"
	NotChecked       Rule = "not-checked"
)

var titles = map[Rule]string{
	Invalid:          "Invalid stack file",
	UnknownOutput:    "Unknown output",
	UnknownState:     "State that no stack has",
	IdleRoot:         "Setting that matches no root module",
	MissingVariable:  "Required variable not set",
	WrongType:        "Input of the wrong type",
	Cycle:            "Dependency cycle",
	SharedState:      "Shared state",
	UndeclaredInput:  "Undeclared input",
	PassedAsText:     "Collection passed as text",
	UnmatchedMock:    "Mock that matches no output",
	SensitiveOutput:  "Sensitive output in an unmarked variable",
	CrossEnvironment: "Dependency on another environment",
	EmptyEnvironment: "Protected environment with no stack",
	UnpinnedSource:   "Unpinned source",
	Orphan:           "State without a stack",
	NotChecked:       "Not checked",
}

// Title names the rule for people.
func (r Rule) Title() string { return titles[r] }

// Finding is one mistake, or one thing that could not be checked.
type Finding struct {
	Rule     Rule
	Severity Severity
	// Place has an absolute file name. It has no line if the finding is about a whole file or folder.
	Place               hcl.Range
	Message, Suggestion string
	// Stacks names the stacks concerned: several, for a file that they share.
	Stacks []string
}

// Diagnostic returns the finding in the form that errors in stack files have.
func (f Finding) Diagnostic() *hcl.Diagnostic {
	d := &hcl.Diagnostic{Severity: hcl.DiagWarning, Subject: &f.Place, Summary: f.Rule.Title(), Detail: strings.TrimSpace(f.Message + " " + f.Suggestion)}
	if f.Severity == Error {
		d.Severity = hcl.DiagError
	}
	if f.Rule == Invalid {
		d.Summary, d.Detail = f.Message, f.Suggestion
	}
	return d
}

// Report is the findings about so many stacks: errors first, then by place.
type Report struct {
	Stacks   int
	Findings []Finding
}

// Count returns how many findings have a severity.
func (r *Report) Count(severity Severity) (n int) {
	for _, f := range r.Findings {
		if f.Severity == severity {
			n++
		}
	}
	return n
}

// Add adds findings, and folds those that differ only in their stacks.
func (r *Report) Add(findings ...Finding) {
	rank := func(f Finding) int { return slices.Index([]Severity{Error, Warning, Unchecked}, f.Severity) }
	compare := func(a, b Finding) int {
		return cmp.Or(rank(a)-rank(b), cmp.Compare(a.Place.Filename, b.Place.Filename), a.Place.Start.Line-b.Place.Start.Line,
			cmp.Compare(a.Message, b.Message), cmp.Compare(a.Suggestion, b.Suggestion))
	}
	var folded []Finding
	for _, f := range slices.SortedStableFunc(slices.Values(slices.Concat(r.Findings, findings)), compare) {
		if last := len(folded) - 1; last >= 0 && compare(folded[last], f) == 0 {
			folded[last].Stacks = append(folded[last].Stacks, f.Stacks...)
		} else {
			f.Stacks = slices.Clone(f.Stacks)
			folded = append(folded, f)
		}
	}
	for i := range folded {
		slices.Sort(folded[i].Stacks)
		folded[i].Stacks = slices.Compact(folded[i].Stacks)
	}
	r.Findings = folded
}

func (r *Report) mask(mask func(string) string) *Report {
	for i, f := range r.Findings {
		r.Findings[i].Message, r.Findings[i].Suggestion = mask(f.Message), mask(f.Suggestion)
	}
	return r
}

// problemsIn takes an error apart. Whatever names no place gets the start of file.
func problemsIn(err error, file string) hcl.Diagnostics {
	if err == nil {
		return nil
	}
	var problems hcl.Diagnostics
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, part := range joined.Unwrap() {
			problems = append(problems, problemsIn(part, file)...)
		}
		return problems
	}
	given := hcl.Diagnostics{{Summary: err.Error()}}
	if found, ok := errors.AsType[*diag.Error](err); ok {
		given = found.Problems
	}
	for _, shared := range given {
		d := *shared
		if d.Subject == nil || d.Subject.Filename == "" {
			d.Subject = new(startOf(file))
		}
		// A parser's further complaints about one line follow from the first.
		if last := len(problems) - 1; last < 0 || d.Summary == UnknownOutput.Title() || diag.Place(*problems[last].Subject) != diag.Place(*d.Subject) {
			problems = append(problems, &d)
		}
	}
	return problems
}

func invalid(d *hcl.Diagnostic) Finding {
	return Finding{Rule: Invalid, Severity: Error, Place: *d.Subject, Message: d.Summary, Suggestion: d.Detail}
}
