package view

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/terrace-iac/terrace/internal/api"
)

var sampleStart = time.Date(2026, 3, 2, 9, 30, 0, 0, time.UTC)

func second(n int) time.Time { return sampleStart.Add(time.Duration(n) * time.Second) }

const sampleDiff = `terraform_data.old: Refreshing state... [id=1]

OpenTofu used the selected providers to generate the following execution
plan. Resource actions are indicated with the following symbols:
  - destroy

OpenTofu will perform the following actions:

  # terraform_data.old will be destroyed
  - resource "terraform_data" "old" {
      - id = "1" -> null
    }

Plan: 0 to add, 0 to change, 1 to destroy.`

// samplePlan has net upstream of db and dns, and db of app.
func samplePlan() *api.Result {
	return &api.Result{Command: "plan", ExitCode: 2, Started: second(0), Ended: second(9), Stacks: []api.StackResult{
		{Path: "net", Environment: "shared", Owner: "@platform", Status: api.Planned, Diff: sampleDiff, Started: second(0), Ended: second(2),
			Changes: []api.Change{{Address: "terraform_data.vpc", Action: api.Replace}, {Address: "terraform_data.old", Action: api.Delete}}},
		{Path: "dns", Environment: "shared", Upstreams: []string{"net"}, Status: api.Unchanged, Started: second(2), Ended: second(3)},
		{Path: "prod/db", Environment: "prod", Upstreams: []string{"net"}, Status: api.Previewed, Started: second(2), Ended: second(6),
			Reason: "vpc_id comes from net", Causes: []string{"net"}, Warnings: []string{"This reverts a change made by hand."},
			Changes: []api.Change{{Address: "terraform_data.db", Action: api.Update}}},
		{Path: "prod/app", Environment: "prod", Upstreams: []string{"prod/db", "dns"}, Status: api.Deferred, Started: second(6), Ended: second(9),
			Reason: "hosts comes from prod/db, and count must be known first", Causes: []string{"prod/db"}},
	}}
}

func sampleFindings() *api.Result {
	finding := func(address string, class api.DriftClass) []api.Finding {
		return []api.Finding{{
			Address: address, Class: class, Detail: "changed outside", Attributes: []api.Attribute{{Path: "port", Before: "443", After: "22"}},
			Remedies: []api.Remedy{{Title: "Undo it", Text: "terrace apply -target=" + address}},
		}}
	}
	stack := func(path, owner string, drift api.StackDrift) api.StackResult {
		return api.StackResult{Path: path, Environment: "prod", Owner: owner, Status: api.Unchanged, StackDrift: drift}
	}
	return &api.Result{Command: "drift", ExitCode: 2, Started: second(0), Ended: second(5),
		Stacks: []api.StackResult{
			stack("stray", "", api.StackDrift{Drift: finding("aws_sqs_queue.jobs", api.Unapplied)}),
			stack("db", "@sre", api.StackDrift{Drift: finding("aws_security_group.db", api.WouldRevert), Accepted: finding("aws_instance.known", api.Ignored)}),
			stack("web", "@apps", api.StackDrift{Drift: finding("aws_instance.web", api.Silent)}),
			stack("quiet", "@apps", api.StackDrift{Drift: []api.Finding{}}),
		},
		DriftReport: api.DriftReport{
			Unmanaged:         []api.Unmanaged{{ID: "vol-1", Inventory: "aws", Remedies: []api.Remedy{{Title: "Import it", Text: "import {\n  id = \"vol-1\"\n}"}}}},
			AcceptedUnmanaged: []api.Unmanaged{{ID: "vol-2", Inventory: "aws"}},
			Outdated:          []string{"db aws_instance.gone"},
		}}
}

// sampleEstate is a plan of n stacks: three shared ones, and services of four stacks in three environments.
func sampleEstate(n int) *api.Result {
	random := rand.New(rand.NewPCG(1, 2))
	r := &api.Result{Command: "plan", Started: sampleStart}
	add := func(path, environment string, changes bool, upstreams ...string) {
		s := api.StackResult{Path: path, Environment: environment, Upstreams: upstreams, Status: api.Unchanged, Started: second(len(r.Stacks) / 3)}
		for _, name := range upstreams {
			upstream := r.Stack(name)
			if upstream.Ended.After(s.Started) {
				s.Started = upstream.Ended
			}
			if upstream.Status.Pending() && random.IntN(2) == 0 {
				s.Status, s.Causes, s.Reason = api.Previewed, []string{name}, "private_subnet_ids, security_group_id, endpoint, 2 more come from "+name
			}
		}
		if changes && s.Status == api.Unchanged {
			s.Status = api.Planned
		}
		for i := 0; s.Status.Pending() && i < 1+random.IntN(4); i++ {
			s.Changes = append(s.Changes, api.Change{Address: fmt.Sprintf("module.main.aws_instance.node[%d]", i), Action: actionOrder[random.IntN(7)%4]})
			s.Diff += strings.Repeat(strings.Join(diffLines(sampleDiff), "\n")+"\n", 4)
		}
		if s.Ended = s.Started.Add(time.Duration(2+random.IntN(20)) * time.Second); s.Ended.After(r.Ended) {
			r.Ended = s.Ended
		}
		r.Stacks = append(r.Stacks, s)
	}
	add("infra/vpc", "shared", true)
	add("infra/iam", "shared", false)
	add("infra/dns", "shared", false, "infra/vpc")
	for i := 0; len(r.Stacks) < n; i++ {
		environment := []string{"dev", "test", "prod"}[i%3]
		at := fmt.Sprintf("envs/%s/service-%02d/", environment, i/3)
		add(at+"network", environment, false, "infra/vpc")
		add(at+"database", environment, random.IntN(9) == 0, at+"network", "infra/iam")
		add(at+"queue", environment, false, at+"network")
		add(at+"app", environment, random.IntN(9) == 0, at+"database", at+"queue", "infra/dns")
	}
	r.Stacks = r.Stacks[:n]
	return r
}

// hostileTexts would each be markup, a command or a movement of the cursor if printed as they are.
var hostileTexts = []string{
	`</script><script>window.hacked=1</script>`, `<img src=x onerror="window.hacked=1">`, `"'><svg onload=window.hacked=1>`, "<!--<script>",
	"{{script}}", "__proto__", "javascript:window.hacked=1", "a|b\\|c", "`` ` ```\n```\n# title", "</details>\n\n/merge", "@everyone [x](https://example.com) #1",
	`"] --> x; click x "https://example.com"`, "::set-output name=x::1", " \x1b[31m:\u200b:error::x", "x\n::add-mask::y", "x\r::stop-commands::y",
	"a ##vso[task.setvariable variable=x]1", "##[error]x", "\x1b[0Ksection_end:1:terrace_1\r\x1b[0K", "\x1b[2J\x1b[3A\x1b]0;title\a\u009b1A\b\v", "a\u202eb\xff",
}

// sampleHostile has each hostile text in every place that takes a user's text.
func sampleHostile(command string) *api.Result {
	r := &api.Result{Command: command, Started: second(0), Ended: second(99), Warnings: hostileTexts, Error: strings.Join(hostileTexts, "\n")}
	for i, text := range hostileTexts {
		remedies := []api.Remedy{{Title: text, Text: text}}
		findings := []api.Finding{{Address: text, Class: api.DriftClass(text), Detail: text, Remedies: remedies,
			Attributes: []api.Attribute{{Path: text, Before: text, After: text}}}}
		s := api.StackResult{Path: text, Environment: text, Owner: text, Status: api.Planned, Reason: text, Diff: text, Warnings: []string{text},
			Changes: []api.Change{{Address: text, Action: api.Delete}}, Started: second(i), Ended: second(i + 1)}
		if i > 0 {
			s.Upstreams, s.Causes, s.Reason = hostileTexts[i-1:i], hostileTexts[i-1:i], text+" comes from "+hostileTexts[i-1]
		}
		if i%2 == 1 {
			s.Status, s.Error = api.Failed, text
		}
		if command == "drift" {
			s.Drift, s.Accepted, r.Outdated = findings, findings, hostileTexts
			r.Unmanaged = append(r.Unmanaged, api.Unmanaged{ID: text, Inventory: text, Remedies: remedies})
		}
		r.Stacks = append(r.Stacks, s)
	}
	return r
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func rendered(t *testing.T, name string, r *api.Result) []byte {
	t.Helper()
	data, err := SummaryFile(name, r)
	must(t, err)
	return data
}

func wantText(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

// wantInOrder checks that text holds the parts, one after the other.
func wantInOrder(t *testing.T, text string, parts ...string) {
	t.Helper()
	rest := text
	for _, part := range parts {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Fatalf("%q is missing, or out of order, in:\n%s", part, clipBytes(text, 6000))
		}
	}
}

func wantNone(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q is in:\n%s", part, clipBytes(text, 6000))
		}
	}
}
