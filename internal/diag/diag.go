// Package diag reads users' HCL files within limits, and words what is wrong with them: file,
// line, the source snippet, and what to do.
package diag

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2"

	"github.com/terrace-iac/terrace/internal/funcs"
)

const (
	shownProblems = 3
	snippetWidth  = 160
)

// Error is one or more problems in users' files.
type Error struct{ Problems hcl.Diagnostics }

// From returns the errors among diags as an *Error, or nil if there are none.
func From(diags hcl.Diagnostics) error {
	var problems hcl.Diagnostics
	for _, d := range diags {
		if d.Severity == hcl.DiagError {
			problems = append(problems, d)
		}
	}
	if len(problems) == 0 {
		return nil
	}
	return &Error{Problems: problems}
}

// At returns an *Error for one place.
func At(place hcl.Range, summary, detail string) error {
	return &Error{Problems: hcl.Diagnostics{{Severity: hcl.DiagError, Summary: summary, Detail: detail, Subject: &place}}}
}

// OverLimit is At for a limit of terrace's own, which try and can do not catch.
func OverLimit(place hcl.Range, summary, detail string) error {
	cause := funcs.Fault(errors.New(summary))
	return &Error{Problems: hcl.Diagnostics{{Severity: hcl.DiagError, Summary: summary, Detail: detail, Subject: &place, Extra: cause}}}
}

// Diagnostics makes e a funcs.Problems.
func (e *Error) Diagnostics() hcl.Diagnostics { return e.Problems }

func (e *Error) Error() string {
	var parts []string
	lastLine := ""
	for _, d := range e.Problems {
		if d.Subject != nil && Place(*d.Subject) == lastLine {
			continue // a parser's further complaints about one line follow from the first
		}
		if len(parts) == shownProblems {
			parts = append(parts, "(and more)")
			break
		}
		parts = append(parts, describe(d))
		if d.Subject != nil {
			lastLine = Place(*d.Subject)
		}
	}
	return strings.Join(parts, "\n")
}

func describe(d *hcl.Diagnostic) string {
	text := d.Summary
	if d.Subject != nil {
		text = Place(*d.Subject) + ": " + text + snippet(*d.Subject)
	}
	if d.Detail != "" {
		text += "\n" + d.Detail
	}
	return text
}

// Place names a range as FILE:LINE.
func Place(r hcl.Range) string {
	if r.Start.Line == 0 {
		return Path(r.Filename)
	}
	return fmt.Sprintf("%s:%d", Path(r.Filename), r.Start.Line)
}

// Path shortens an absolute path for people, to one from the current folder if that is shorter.
func Path(path string) string {
	if cwd, err := os.Getwd(); err == nil {
		if rel, err := filepath.Rel(cwd, path); err == nil && len(rel) < len(path) {
			return filepath.ToSlash(rel)
		}
	}
	return path
}

// snippet returns the first line of r with a marker under r, or "" if it cannot be shown.
func snippet(r hcl.Range) string {
	src, err := Read(r.Filename)
	lines := strings.Split(string(src), "\n")
	if err != nil || r.Start.Line < 1 || r.Start.Line > len(lines) {
		return ""
	}
	line := strings.ReplaceAll(strings.TrimSuffix(lines[r.Start.Line-1], "\r"), "\t", " ")
	width := utf8.RuneCountInString(line)
	if width > snippetWidth || strings.TrimSpace(line) == "" {
		return ""
	}
	start, end := min(max(r.Start.Column-1, 0), width), width
	if r.End.Line == r.Start.Line {
		end = min(r.End.Column-1, width)
	}
	return fmt.Sprintf("\n%5d | %s\n      | %s%s", r.Start.Line, line,
		strings.Repeat(" ", start), strings.Repeat("^", max(end-start, 1)))
}
