package view

import (
	"io"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/terrace-iac/terrace/internal/check"
	"github.com/terrace-iac/terrace/internal/fsys"
)

type sarifLog struct {
	Schema  string     `json:"$schema"`
	Version string     `json:"version"`
	Runs    []sarifRun `json:"runs"`
}

type sarifRun struct {
	Tool struct {
		Driver struct {
			Name  string      `json:"name"`
			Rules []sarifRule `json:"rules"`
		} `json:"driver"`
	} `json:"tool"`
	ColumnKind string        `json:"columnKind"`
	Results    []sarifResult `json:"results"`
}

type sarifRule struct {
	ID          check.Rule `json:"id"`
	Description sarifText  `json:"shortDescription"`
}

type sarifText struct {
	Text string `json:"text"`
}

type sarifResult struct {
	Rule       check.Rule      `json:"ruleId"`
	RuleIndex  int             `json:"ruleIndex"`
	Level      string          `json:"level"`
	Message    sarifText       `json:"message"`
	Locations  []sarifLocation `json:"locations"`
	Properties struct {
		Stacks []string `json:"stacks,omitempty"`
	} `json:"properties"`
}

type sarifLocation struct {
	Physical struct {
		Artifact struct {
			URI string `json:"uri"`
		} `json:"artifactLocation"`
		Region sarifRegion `json:"region,omitzero"`
	} `json:"physicalLocation"`
}

type sarifRegion struct {
	StartLine   int `json:"startLine"`
	StartColumn int `json:"startColumn,omitempty"`
	EndLine     int `json:"endLine,omitempty"`
	EndColumn   int `json:"endColumn,omitempty"`
}

// CheckSARIF writes a report as SARIF 2.1.0. Files are named from root, the top of the repository,
// as code hosts expect. What was not checked has the level "note".
func CheckSARIF(to io.Writer, report *check.Report, root string) error {
	run := sarifRun{ColumnKind: "unicodeCodePoints", Results: []sarifResult{}}
	driver := &run.Tool.Driver
	driver.Name, driver.Rules = "terrace", []sarifRule{}
	for _, f := range report.Findings {
		rule := sarifRule{ID: f.Rule, Description: sarifText{f.Rule.Title()}}
		if !slices.Contains(driver.Rules, rule) {
			driver.Rules = append(driver.Rules, rule)
		}
		result := sarifResult{Rule: f.Rule, RuleIndex: slices.Index(driver.Rules, rule), Level: string(f.Severity),
			Message: sarifText{sarifEscaper.Replace(strings.TrimSpace(f.Message + " " + f.Suggestion))}, Locations: []sarifLocation{sarifLocate(f, root)}}
		if result.Properties.Stacks = f.Stacks; f.Severity == check.Unchecked {
			result.Level = "note"
		}
		run.Results = append(run.Results, result)
	}
	return writeJSON(to, sarifLog{Schema: "https://json.schemastore.org/sarif-2.1.0.json", Version: "2.1.0", Runs: []sarifRun{run}})
}

// sarifEscaper keeps text from reading as a placeholder or a link. Outside a link SARIF 2.1.0 gives a
// backslash no meaning, so a viewer would show one that stood before a bracket.
var sarifEscaper = strings.NewReplacer("{", "{{", "}", "}}", "](", "] (")

func sarifLocate(f check.Finding, root string) (l sarifLocation) {
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(f.Place.Filename), "/")}
	if rel, ok := fsys.Below(root, f.Place.Filename); ok {
		uri = url.URL{Path: filepath.ToSlash(rel)}
	}
	l.Physical.Artifact.URI = uri.String()
	start, end := f.Place.Start, f.Place.End
	if l.Physical.Region.StartLine = start.Line; start != end && start.Line > 0 {
		l.Physical.Region = sarifRegion{StartLine: start.Line, StartColumn: start.Column, EndLine: end.Line, EndColumn: end.Column}
	}
	return l
}
