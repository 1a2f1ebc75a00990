package view

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/terrace-iac/terrace/internal/api"
)

// The stored sample has every field. Others' scripts read this format: a field may be added, but
// one that is renamed or dropped needs a new format_version.
func TestStoredSummary(t *testing.T) {
	stored, err := os.ReadFile(filepath.Join("testdata", "summary_v1.json"))
	must(t, err)
	r, err := ReadSummary(stored)
	must(t, err)
	wantText(t, string(rendered(t, "x.json", r)), strings.ReplaceAll(string(stored), "\r\n", "\n"))
}

func TestReadSummaryRefuses(t *testing.T) {
	for text, want := range map[string]string{
		``:                                    "not JSON",
		`<!-- terrace-summary -->`:            "not JSON",
		`[{"Name": "a"}]`:                     "no format_version",
		`{"format_version": "1.2"}`:           "no format_version",
		`{"format_version": 2, "stacks": {}}`: "use a newer terrace",
		`{"format_version": 1, "stacks": {}}`: "no summary",
		`{"format_version": 1, "runs": []}`:   "no command",
		`{"format_version": 1, "command": "plan", "stacks": [{"path": "a"}]}`: "no path or no status",
	} {
		_, err := ReadSummary([]byte(text))
		wantInOrder(t, fmt.Sprint(err), want)
	}
}

func TestMerge(t *testing.T) {
	later := &api.Result{Command: "apply", Started: second(20), Ended: second(30), Warnings: []string{"w"}, Stacks: []api.StackResult{
		{Path: "new", Status: api.Succeeded}, {Path: "dns", Status: api.Succeeded},
	}}
	r := Merge([]*api.Result{samplePlan(), later, later})
	var got []string
	for _, s := range r.Stacks {
		got = append(got, s.Path+"="+string(s.Status))
	}
	wantText(t, fmt.Sprint(r.Command, got, r.Warnings, r.Ended.Sub(r.Started)), "apply[net=planned dns=succeeded prod/db=previewed prod/app=deferred new=succeeded] [w] 30s")

	worseAndWorse := []int{0, 2, 3, 1, 130}
	for i, a := range worseAndWorse {
		for j, b := range worseAndWorse {
			wantText(t, fmt.Sprint(Merge([]*api.Result{{ExitCode: a}, {ExitCode: b}}).ExitCode), fmt.Sprint(worseAndWorse[max(i, j)]))
		}
	}
	twice := Merge([]*api.Result{sampleFindings(), sampleFindings()})
	wantText(t, string(rendered(t, ".json", twice)), string(rendered(t, ".json", sampleFindings())))
}

func dataOf(t *testing.T, page []byte) (data pageData) {
	t.Helper()
	must(t, json.Unmarshal(regexp.MustCompile(`id="data">([^<]*)</script>`).FindSubmatch(page)[1], &data))
	return data
}

func TestPageKeepsTextInItsData(t *testing.T) {
	r := sampleHostile("drift")
	r.Command = hostileTexts[1]
	page := rendered(t, ".html", r)
	wantText(t, fmt.Sprint(strings.Count(string(page), "<script"), strings.Count(string(page), "</script>")), "2 2")
	wantNone(t, string(page), "<img", "<svg", "##vso[")
	for i, stack := range dataOf(t, page).Stacks {
		wantText(t, stack.Path, oneLine(hostileTexts[i]))
	}
}

func TestPageLogs(t *testing.T) {
	dir, r := t.TempDir(), samplePlan()
	r.Stacks[0].LogFile, r.Stacks[1].LogFile, r.Stacks[2].LogFile = filepath.Join(dir, "engine.log"), filepath.Join(dir, "key"), filepath.Join(dir, "gone", "engine.log")
	must(t, os.WriteFile(r.Stacks[0].LogFile, []byte("first\n"+strings.Repeat("a line in between\n", 20_000)+"last\n"), 0o600))
	must(t, os.WriteFile(r.Stacks[1].LogFile, []byte("no log"), 0o600))
	stacks := dataOf(t, rendered(t, ".html", r)).Stacks
	wantInOrder(t, stacks[0].Log, "first\n", "between\n… ", "bytes left out …\na line", "last")
	wantText(t, fmt.Sprint(len(stacks[0].Log) < pageLogLimit+100)+stacks[1].Log+stacks[2].Log, "true")
}

func TestCriticalPath(t *testing.T) {
	r := samplePlan()
	wantText(t, fmt.Sprint(criticalPath(r.Stacks)), "[net prod/db prod/app]")
	for i, s := range r.Stacks { // as a destroy
		r.Stacks[i].Started, r.Stacks[i].Ended = second(9).Add(second(0).Sub(s.Ended)), second(9).Add(second(0).Sub(s.Started))
	}
	r.Stacks[1].Ended = second(4)
	wantText(t, fmt.Sprint(criticalPath(r.Stacks)), "[prod/app prod/db net]")

	r = samplePlan()
	r.Stacks[2] = api.StackResult{Path: "prod/db", Upstreams: []string{"net"}}
	r.Stacks[3].Upstreams = []string{"prod/db", "elsewhere"}
	wantText(t, fmt.Sprint(criticalPath(r.Stacks), criticalPath(nil)), "[net prod/app] []")
}

func TestDiffMarks(t *testing.T) {
	lines := strings.Split(`  # x.y must be replaced
-/+ resource "x" "y" {
      ~ yaml = <<-EOT
            - kept
          - - gone
          + - new

            EOT
            - kept too
        EOT
      ~ list = [
          ~ {
              - a = 1
        # (1 unchanged attribute hidden)`, "\n")
	wantText(t, diffMarks(lines), "#!~ -+    ~~- ")
}
