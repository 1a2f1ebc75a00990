package view

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/terrace-iac/terrace/internal/api"
)

func summaryIn(columns int, r *api.Result) string {
	var out bytes.Buffer
	s := &Screen{Stderr: &out, window: func() (int, int) { return columns, 24 }}
	s.Summary(&out, r)
	s.Failures(r, false)
	return out.String()
}

func TestSummary(t *testing.T) {
	wantText(t, summaryIn(80, samplePlan()), `
Deletes or replaces:
  delete   net  terraform_data.old
  replace  net  terraform_data.vpc

STACK     RESULT     ADD  CHANGE  DELETE  TIME
net       planned    1    0       2       2.0s
dns       unchanged  0    0       0       1.0s
prod/db   previewed  0    1       0       4.0s  vpc_id comes from net
prod/app  deferred   0    0       0       3.0s
    hosts comes from prod/db, and count must be known first

Warning in prod/db:
  This reverts a change made by hand.

Changes in 3 of 4 stacks (1 deferred): 1 to update, 1 to replace, 1 to delete
`)
}

func TestSummaryOfAFailedApply(t *testing.T) {
	deletes := func(name string) []api.Change {
		return []api.Change{{Address: name, Action: api.Delete}}
	}
	text := summaryIn(100, &api.Result{Command: "apply", ExitCode: 1, Stacks: []api.StackResult{
		{Path: "a", Status: api.Stopped, Changes: deletes("x.kept"), Error: "it is protected"},
		{Path: "b", Status: api.Failed, Changes: deletes("x.maybe"), Reason: "No credentials", Error: "Error: No credentials"},
		{Path: "c", Status: api.Failed, Reason: "No credentials", Error: "Error: No credentials"},
		{Path: "d", Status: api.Succeeded, Changes: deletes("x.gone")},
		{Path: "e", Status: api.Succeeded, Changes: []api.Change{{Address: "x.y", Action: api.Import}}},
	}})
	wantInOrder(t, text, "Deleted or replaced:", "x.gone", "did not finish:", "x.maybe", "Deletes or replaces:", "x.kept", "STACK", "1 imported",
		"Apply failed: 2 failed, 1 stopped, 2 succeeded\n", "Stopped in a:\n  it is protected", "Error in b, c:\n  No credentials")
	wantText(t, fmt.Sprint(strings.Count(text, "No credentials")), "1")
}

func TestLargeSummaryFits(t *testing.T) {
	r := sampleEstate(200)
	for i := range r.Stacks {
		r.Stacks[i].Warnings = []string{strings.Repeat("The same warning. ", 9)}
	}
	for _, columns := range []int{80, 100} {
		text := summaryIn(columns, r)
		for line := range strings.SplitSeq(text, "\n") {
			if textWidth(line) > columns && !strings.HasPrefix(line, "Changes in ") { // the verdict is one line
				t.Errorf("wider than %d: %s", columns, line)
			}
		}
		wantInOrder(t, text, "Deletes or replaces", "\ninfra/iam ", "\ninfra/vpc ", "in 200 stacks (", "more):", "Changes in ")
		rows, _, _ := strings.Cut(text, "Warning in")
		wantText(t, fmt.Sprint(strings.Count(rows, "\nenvs/")), "197")
	}
}

func TestALongReasonIsGivenOnce(t *testing.T) {
	const reason = "subnets, vpc come from infra/vpc; zone comes from infra/dns"
	r := &api.Result{Command: "plan", Stacks: []api.StackResult{
		{Path: "a", Status: api.Previewed, Reason: reason}, {Path: "b", Status: api.Unchanged}, {Path: "c", Status: api.Previewed, Reason: reason},
	}}
	wantInOrder(t, summaryIn(80, r), "\na ", "\n    "+reason+"\nb ", "\nc ", "  same reason as a\n")
	wantInOrder(t, summaryIn(50, r), "\na ", "\n    subnets", "\nc ", "\n    subnets")
}

func TestIgnoredIsNoDrift(t *testing.T) {
	r := sampleFindings()
	r.Stacks[0].Drift[0].Class = api.Ignored
	v := verdictOf(r)
	wantText(t, withDetail(v.head, v.detail), "Drift in 2 of 4 stacks: 2 findings, 1 unmanaged, 1 ignored, 2 accepted")
	wantText(t, rowNote(r.Stacks[0]), "1 ignored")
	wantText(t, stackOutcome(r.Stacks[0]), string(r.Stacks[0].Status)+": 1 ignored")
}

func TestVerdict(t *testing.T) {
	for _, c := range []struct {
		command  string
		exitCode int
		statuses []api.Status
		want     string
	}{
		{"plan", 0, []api.Status{"unchanged", "unchanged"}, "Nothing to change in 2 stacks"},
		{"plan", 0, []api.Status{"unchanged", "skipped"}, "Nothing to do: 1 unchanged, 1 skipped"},
		{"plan", 0, []api.Status{"unchanged", "deferred"}, "Changes in 1 of 2 stacks (1 deferred)"},
		{"plan", 1, []api.Status{"unchanged"}, "Plan failed: 1 unchanged"},
		{"plan", 0, nil, "No stack is selected"},
		{"apply", 0, []api.Status{"succeeded"}, "Apply done in 1 stack"},
		{"apply", 3, []api.Status{"planned"}, "Apply stopped for a person: 1 planned"},
		{"apply", 130, []api.Status{"succeeded", "cancelled"}, "Apply interrupted: 1 cancelled, 1 succeeded"},
		{"drift", 0, []api.Status{"unchanged"}, "No drift in 1 stack"},
		{"drift", 1, []api.Status{"failed"}, "Drift check failed: 1 failed"},
	} {
		r := &api.Result{Command: c.command, ExitCode: c.exitCode}
		for _, status := range c.statuses {
			r.Stacks = append(r.Stacks, api.StackResult{Status: status})
		}
		v := verdictOf(r)
		wantText(t, withDetail(v.head, v.detail), c.want)
	}
}
