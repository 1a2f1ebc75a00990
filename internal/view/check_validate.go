package view

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/terrace-iac/terrace/internal/check"
	"github.com/terrace-iac/terrace/internal/diag"
)

// Validation says how `hcl validate` prints its errors. The JSON is Terragrunt's.
type Validation struct {
	JSON bool
	// Paths prints only the files that have errors.
	Paths bool
	// Mask hides the secrets in lines of code.
	Mask func(string) string
}

type validationProblem struct {
	Range struct {
		Filename string        `json:"filename"`
		Start    validationPos `json:"start"`
		End      validationPos `json:"end"`
	} `json:"range"`
	Snippet  *validationSnippet `json:"snippet,omitempty"`
	Summary  string             `json:"summary"`
	Detail   string             `json:"detail"`
	Severity check.Severity     `json:"severity"`
}

type validationPos struct {
	Line   int `json:"line"`
	Column int `json:"column"`
	Byte   int `json:"byte"`
}

type validationSnippet struct {
	Context        string   `json:"context"`
	Code           string   `json:"code"`
	Values         []string `json:"values"`
	StartLine      int      `json:"start_line"`
	HighlightStart int      `json:"highlight_start_offset"`
	HighlightEnd   int      `json:"highlight_end_offset"`
}

// Validation prints a report's errors to stdout, which stays empty if there are none, and the rest to stderr.
func (s *Screen) Validation(report *check.Report, v Validation) error {
	var paths []string
	var problems []validationProblem
	for _, f := range report.Findings {
		d := f.Diagnostic()
		text := v.Mask((&diag.Error{Problems: hcl.Diagnostics{d}}).Error())
		switch {
		case f.Severity != check.Error:
			s.Warning(text)
		case v.JSON || v.Paths:
			paths, problems = append(paths, f.Place.Filename), append(problems, newValidationProblem(d, v.Mask))
		default:
			s.write(s.Stdout, s.paint(red, "Error:")+" "+text+"\n\n")
		}
	}
	switch paths = slices.Compact(paths); {
	case len(paths) == 0:
		return nil
	case v.JSON && v.Paths:
		return writeJSON(s.Stdout, paths)
	case v.JSON:
		return writeJSON(s.Stdout, problems)
	}
	s.write(s.Stdout, strings.Join(paths, "\n")+"\n")
	return nil
}

func newValidationProblem(d *hcl.Diagnostic, mask func(string) string) validationProblem {
	p := validationProblem{Summary: d.Summary, Detail: d.Detail, Severity: check.Error}
	place := *d.Subject
	p.Range.Filename, p.Range.Start, p.Range.End = place.Filename, validationPos(place.Start), validationPos(place.End)
	src, _ := diag.Read(place.Filename)
	if place.Start.Line == 0 || place.Start.Byte >= len(src) {
		return p
	}
	start := strings.LastIndexByte(string(src[:place.Start.Byte]), '\n') + 1
	line, _, _ := strings.Cut(string(src[start:]), "\n")
	line = mask(strings.TrimSuffix(line, "\r"))
	p.Snippet = &validationSnippet{Code: line, Values: []string{}, StartLine: place.Start.Line,
		HighlightStart: min(place.Start.Byte-start, len(line)), HighlightEnd: min(place.End.Byte-start, len(line))}
	return p
}
