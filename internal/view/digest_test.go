package view

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/terrace-iac/terrace/internal/api"
)

const replacingDiff = `OpenTofu will perform the following actions:

  # aws_instance.new will be created
  + resource "aws_instance" "new" {
      + ami       = "ami-1"
      + subnet_id = (known after apply)
    }

  # aws_instance.web["a b"] must be replaced
-/+ resource "aws_instance" "web" {
      ~ arn       = "arn-ENV" -> (known after apply)
        ami       = "ami-1"
      ~ tags      = {
            "Kept"  = "same"
          ~ "Owner" = "a" -> "b"
        }
      ~ subnet_id = "subnet-ENV" -> (known after apply) # forces replacement
      ~ user_data = <<-EOT
            - kept
          - old
          + new
        EOT
        # (3 unchanged attributes hidden)

      ~ disk {
          ~ size = 1 -> 2 # forces replacement
            # (1 unchanged attribute hidden)
        }
    }

Plan: 2 to add, 0 to change, 1 to destroy.

Changes to Outputs:
  ~ id = "i-ENV" -> (known after apply)
╷
│ Warning: Deprecated attribute
│
│ Use another.
╵`

func sampleTwins() *api.Result {
	const web = `aws_instance.web["a b"]`
	r := &api.Result{Command: "plan"}
	for _, name := range []string{"dev", "prod"} {
		r.Stacks = append(r.Stacks, api.StackResult{
			Path: name + "/app", Environment: name, Status: api.Previewed, Diff: strings.ReplaceAll(replacingDiff, "ENV", name),
			Changes: []api.Change{{Address: "aws_instance.new", Action: api.Create}, {Address: web, Action: api.Replace}},
			Origins: []api.Origin{{Address: web, Attribute: "subnet_id", Stack: name + "/net", Output: "subnet"}},
		})
	}
	return r
}

func atTerminal(r *api.Result, full bool) string {
	var out bytes.Buffer
	(&Screen{Stdout: &out, Stderr: &out, Terminal: true, FullDiff: full}).Bundle(r)
	return out.String()
}

func TestDigest(t *testing.T) {
	text := atTerminal(sampleTwins(), false)
	wantInOrder(t, text, `
In dev/app, prod/app:
  replace aws_instance.web["a b"]
      ~ subnet_id = (known after apply) # forces replacement; from subnet of dev/net, subnet of prod/net
      ~ disk { # forces replacement
          ~ size = 1 -> 2
        }
      ~ tags = {
          ~ "Owner" = "a" -> "b"
        }
      ~ user_data = <<-EOT
          - old
          + new
        EOT

In dev/app, prod/app:
  create aws_instance.new

`, "STACK", "Warning of the engine in dev/app, prod/app:\n  Deprecated attribute\n  Use another.\n")
	wantText(t, fmt.Sprint(strings.Count(text, "Deprecated")), "1")
	wantInOrder(t, atTerminal(sampleTwins(), true), "arn-dev", "Deprecated", "arn-prod", "Deprecated", "STACK")
	wantInOrder(t, string(rendered(t, ".md", sampleTwins())), "Deprecated", "### Changes", "In `dev/app`, `prod/app`:", "# replace aws_instance.web", "\n!   subnet_id", "### Diffs")
}

func TestOtherValuesAreAnotherChange(t *testing.T) {
	r := sampleTwins()
	r.Stacks[1].Diff = strings.Replace(r.Stacks[1].Diff, "1 -> 2", "1 -> 3", 1)
	wantInOrder(t, atTerminal(r, false), "In dev/app:", "1 -> 2", "In prod/app:", "1 -> 3", "In dev/app, prod/app:\n  create")
}

func TestMarkdownSpendsItsRoomOnDeletionsAndUpdates(t *testing.T) {
	r := &api.Result{Command: "plan"}
	for i := range 10 {
		s := api.StackResult{Path: fmt.Sprint("s", i), Status: api.Planned}
		for n := range 200 {
			s.Changes = append(s.Changes, api.Change{Address: fmt.Sprint("a.new", n), Action: api.Create})
			s.Diff += fmt.Sprintf("  # a.new%d will be created\n  + resource \"a\" \"new\" {\n      + text = %q\n    }\n\n", n, strings.Repeat("x", 100))
		}
		s.Changes = append(s.Changes, api.Change{Address: "z.old", Action: api.Delete})
		s.Diff += fmt.Sprintf("  # z.old will be destroyed\n  - resource \"z\" \"old\" {\n      - id = \"lost-%d\" -> null\n    }\n", i)
		r.Stacks = append(r.Stacks, s)
	}
	text := string(rendered(t, ".md", r))
	wantText(t, fmt.Sprint(strings.Count(text, `"lost-`), strings.Contains(text, "a part of 10 diffs")), "10 true")
}

func TestMarkdownKeepsCaveatsAndCommands(t *testing.T) {
	r := samplePlan()
	r.Stacks[1].Reason = "unless its data sources see the changes in net"
	r.Warnings = []string{"If it moved, run `terrace mv app web`. Or else: terrace state push a.tfstate"}
	wantInOrder(t, string(rendered(t, ".md", r)), "run `terrace mv app web`. Or else: `terrace state push a.tfstate`\n", "No change in `dns`:** unless its data sources")
}

func TestCost(t *testing.T) {
	r := samplePlan()
	r.Stacks[0].Cost, r.Stacks[1].Cost = &api.Cost{Currency: "USD", MonthlyChange: new(12.5)}, &api.Cost{Currency: "USD", MonthlyChange: new(-0.001)}
	r.Stacks[2].Cost = &api.Cost{Unknown: "it failed"}
	wantInOrder(t, atTerminal(r, false), "COST/MONTH", "+12.50 USD", " 0.00 USD", "unknown", "unknown", "per month: +12.50 USD, and unknown for 2 stacks")
	wantInOrder(t, string(rendered(t, ".md", r)), "`+12.50` USD, and unknown for 2 stacks", "| Cost per month |", "| unknown |")
	data := dataOf(t, rendered(t, ".html", r))
	wantText(t, data.Stacks[0].Cost+"; "+data.Stacks[2].Cost, "+12.50 USD; unknown")
	wantInOrder(t, data.Cost, "unknown for 2 stacks")
}

func TestDigestKeepsWhatTellsAChangeApart(t *testing.T) {
	const update = "  # a.b will be updated in-place\n"
	for _, c := range []struct {
		action     api.Action
		diff, want string
	}{
		{api.Delete, "  # a.b (deposed object 1f) will be destroyed\n  # (left over)\n", "# deposed object; left over"},
		{api.Replace, "  # a.b is tainted, so it must be replaced\n+/- resource \"a\" \"b\" {\n", "# tainted; the new object is created first"},
		{api.Move, "  # a.old has moved to a.b\n", "# moved from a.old"},
		{api.Update, update + "  # (imported from \"i-1\")\n", `# imported from "i-1"`},
		{api.Replace, "  # a.b must be replaced\n  # Warning: this will destroy the imported resource\n-/+ resource \"a\" \"b\" {\n      ~ size = 1 -> 2\n", "this will destroy the imported resource\n      ~ size = 1 -> 2"},
		{api.Update, update + "      ~ text = jsonencode(\n            (sensitive value)\n        )\n", "(sensitive value)"},
		{api.Update, update + "      ~ rule {\n            name = \"ssh\"\n          ~ port = 1 -> 2\n        }\n", `name = "ssh"`},
		{api.Update, update + "      ~ text = <<-EOT\n" + strings.Repeat("          - old\n", 20) + strings.Repeat("          + new\n", 20) + "        EOT\n", "… 30 more lines\n          + new"},
	} {
		s := api.StackResult{Path: "app", Status: api.Planned, Diff: c.diff, Changes: []api.Change{{Address: "a.b", Action: c.action}}}
		wantInOrder(t, atTerminal(&api.Result{Command: "plan", Stacks: []api.StackResult{s}}, false), string(c.action)+" a.b", c.want, "--full-diff")
	}
}
