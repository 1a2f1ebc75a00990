package view

import (
	"fmt"
	"io"
	"strings"

	"github.com/terrace-iac/terrace/internal/check"
	"github.com/terrace-iac/terrace/internal/diag"
	"github.com/terrace-iac/terrace/internal/fsys"
)

// Check prints a report for people. Each finding starts FILE:LINE:, which editors and terminals link.
func (s *Screen) Check(report *check.Report) {
	var out strings.Builder
	styles := map[check.Severity]style{check.Error: red, check.Warning: yellow, check.Unchecked: faint}
	for _, f := range report.Findings {
		label, rule := string(f.Severity), " "+s.paint(faint, "["+string(f.Rule)+"]")
		if f.Severity == check.Unchecked {
			label, rule = "not checked", ""
		}
		first, rest, _ := strings.Cut(f.Message, "\n")
		fmt.Fprintf(&out, "%s: %s %s%s\n", s.paint(bold, oneLine(diag.Place(f.Place))), s.paint(styles[f.Severity], label+":"), oneLine(first), rule)
		if advice := strings.TrimSpace(rest + "\n" + f.Suggestion); advice != "" {
			out.WriteString(indent(cleanText(advice), "  ") + "\n")
		}
		if len(f.Stacks) > 1 && f.Rule != check.Cycle && f.Rule != check.SharedState {
			out.WriteString("  " + s.paint(faint, "In "+firstFew(f.Stacks, oneLine)+".") + "\n")
		}
	}
	if len(report.Findings) > 0 {
		out.WriteString("\n")
	}
	verdict := plural(report.Count(check.Error), "error") + ", " + plural(report.Count(check.Warning), "warning")
	if n := report.Count(check.Unchecked); n > 0 {
		verdict += ", " + plural(n, "thing") + " not checked"
	}
	s.write(s.Stdout, fmt.Sprintf("%sChecked %s: %s.\n", &out, plural(report.Stacks, "stack"), verdict))
}

const checkFormatVersion = 1

type checkDocument struct {
	Version   int            `json:"format_version"`
	Stacks    int            `json:"stacks"`
	Errors    int            `json:"errors"`
	Warnings  int            `json:"warnings"`
	Findings  []checkFinding `json:"findings"`
	Unchecked []checkFinding `json:"unchecked"`
}

type checkFinding struct {
	Rule       check.Rule     `json:"rule"`
	Severity   check.Severity `json:"severity"`
	File       string         `json:"file"`
	Line       int            `json:"line,omitempty"`
	Column     int            `json:"column,omitempty"`
	Message    string         `json:"message"`
	Suggestion string         `json:"suggestion,omitempty"`
	Stacks     []string       `json:"stacks"`
}

// CheckJSON writes a report for programs, with files named from dir.
func CheckJSON(to io.Writer, report *check.Report, dir string) error {
	doc := checkDocument{Version: checkFormatVersion, Stacks: report.Stacks, Errors: report.Count(check.Error), Warnings: report.Count(check.Warning),
		Findings: []checkFinding{}, Unchecked: []checkFinding{}}
	for _, f := range report.Findings {
		list := &doc.Findings
		if f.Severity == check.Unchecked {
			list = &doc.Unchecked
		}
		*list = append(*list, checkFinding{Rule: f.Rule, Severity: f.Severity, File: fsys.Rel(dir, f.Place.Filename), Line: f.Place.Start.Line,
			Column: f.Place.Start.Column, Message: f.Message, Suggestion: f.Suggestion, Stacks: append([]string{}, f.Stacks...)})
	}
	return writeJSON(to, doc)
}
