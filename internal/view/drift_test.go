package view

import (
	"strings"
	"testing"

	"github.com/terrace-iac/terrace/internal/api"
)

func TestDriftReport(t *testing.T) {
	apply := []api.Remedy{{Title: "Apply the code", Text: "terrace apply"}}
	stack := func(path, owner string, findings ...api.Finding) api.StackResult {
		return api.StackResult{Path: path, Owner: owner, StackDrift: api.StackDrift{Drift: findings}}
	}
	result := &api.Result{Command: "drift", ExitCode: api.ExitChanges, Stacks: []api.StackResult{
		stack("web", "@web", api.Finding{Address: "a.b", Class: api.Ignored, Detail: "d", Attributes: []api.Attribute{
			{Path: "n", Before: "1", After: "2"}, {Path: "l[]", Before: "null", After: "3"}, {Path: "l[]", Before: "4", After: "null"},
		}}),
		stack("clean", ""),
		stack("db", "@data", api.Finding{Address: "a.c", Class: api.Unapplied, Detail: "d", Remedies: apply},
			api.Finding{Address: "a.d", Class: api.Unapplied, Detail: "d", Remedies: apply}),
	}}
	result.Unmanaged, result.Outdated = []api.Unmanaged{{ID: "x", Inventory: "list"}}, []string{"a line"}
	var out strings.Builder
	(&Screen{Stdout: &out}).Drift(result, false)
	const want = `
db  @data
  unapplied  a.c  (d)
  unapplied  a.d  (d)
    Apply the code:
      terrace apply

web  @web
  ignored  a.b  (d)
      n: 1 -> 2
      l: + 3
      l: - 4

inventory "list"
  unmanaged  x

Accepted, but no longer applies
  a line

Drift in 1 of 3 stacks: 2 findings, 1 unmanaged, 1 ignored
`
	if out.String() != want {
		t.Errorf("got:%s\nwant:%s", &out, want)
	}
}
