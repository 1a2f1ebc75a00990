package view

import (
	"bytes"
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"

	"github.com/terrace-iac/terrace/internal/check"
)

func checkReport(root string) *check.Report {
	place := hcl.Range{Filename: filepath.Join(root, "my app", "a#b.hcl"), Start: hcl.Pos{Line: 3, Column: 5}, End: hcl.Pos{Line: 3, Column: 9}}
	return &check.Report{Stacks: 2, Findings: []check.Finding{
		{Rule: check.WrongType, Severity: check.Error, Place: place, Message: "A \x1b[2J{0}\n::error::x", Suggestion: "ids[0] [a](b)", Stacks: []string{"a", "b"}},
		{Rule: check.Orphan, Severity: check.Warning, Place: hcl.Range{Filename: filepath.Join(root, "gone")}, Message: "B"},
		{Rule: check.NotChecked, Severity: check.Unchecked, Place: hcl.Range{Filename: filepath.Join(root, "..", "c.hcl"), Start: hcl.InitialPos, End: hcl.InitialPos}, Message: "C"},
	}}
}

func TestCheckTextStaysText(t *testing.T) {
	var out bytes.Buffer
	(&Screen{Stdout: &out}).Check(checkReport(t.TempDir()))
	for _, want := range []string{"a#b.hcl:3: error: A ", "\n  In a, b.\n", "gone: warning: B [orphan]\n", "c.hcl:1: not checked: C\n", "Checked 2 stacks: 1 error, 1 warning, 1 thing not checked.\n"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("%q is not in:\n%s", want, &out)
		}
	}
	if strings.Contains(out.String(), "\x1b") || strings.Contains(out.String(), " ::error") {
		t.Errorf("a command got through:\n%q", &out)
	}
}

func TestCheckJSONKeepsWhatWasNotCheckedApart(t *testing.T) {
	var out bytes.Buffer
	var doc checkDocument
	root := t.TempDir()
	if err := CheckJSON(&out, checkReport(root), root); err != nil || json.Unmarshal(out.Bytes(), &doc) != nil {
		t.Fatal(err, &out)
	}
	if doc.Version != 1 || doc.Errors != 1 || len(doc.Findings) != 2 || doc.Findings[0].File != "my app/a#b.hcl" || len(doc.Unchecked) != 1 {
		t.Error(&out)
	}
}

func TestCheckSARIF(t *testing.T) {
	var out, compact bytes.Buffer
	root := t.TempDir()
	if err := CheckSARIF(&out, checkReport(root), root); err != nil || json.Compact(&compact, out.Bytes()) != nil {
		t.Fatal(err, &out)
	}
	for _, want := range []string{
		`"rules":[{"id":"wrong-type","shortDescription":{"text":"Input of the wrong type"}},{"id":"orphan"`,
		`"ruleId":"wrong-type","ruleIndex":0,"level":"error"`, `{{0}}`, `ids[0] [a] (b)`,
		`{"uri":"my%20app/a%23b.hcl"},"region":{"startLine":3,"startColumn":5,"endLine":3,"endColumn":9}`,
		`{"uri":"gone"}}`, `"ruleIndex":2,"level":"note"`, `{"uri":"file:///`, `"region":{"startLine":1}`,
	} {
		if !strings.Contains(compact.String(), want) {
			t.Errorf("%s is not in:\n%s", want, &compact)
		}
	}
}
