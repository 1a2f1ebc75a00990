package view

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/terrace-iac/terrace/internal/api"
)

func TestMarkdown(t *testing.T) {
	text := string(rendered(t, ".md", samplePlan()))
	wantText(t, strings.Split(text, "\n")[0], "<!-- terrace-summary -->")
	wantInOrder(t, text, "## ", "Changes in 3 of 4 stacks", "| **delete** | `net` | `terraform_data.old` |", "| **replace** |", "made by hand",
		"| shared | 1 planned, 1 unchanged |  |  | **1** | **1** |", "| prod | ", "```mermaid", `s0 -->|"vpc_id"| s1`, `s1 -->|"hosts"| s2`,
		"count must be known first", "<details><summary><code>net</code>", "```diff\n  # terraform_data.old", "\n-   resource")
	wantNone(t, text, "dns", "Left out", "Refreshing")
}

func TestMarkdownOfDrift(t *testing.T) {
	text := string(rendered(t, ".md", sampleFindings()))
	wantInOrder(t, text, "Drift in 3 of 4 stacks", "3 findings, 1 unmanaged, 2 accepted", "### `@apps`", "aws_instance.web", "### `@sre`", "would undo it",
		"- port = 443\n+ port = 22", "terrace apply -target=aws_security_group.db", "### No owner", "### Unmanaged", `id = "vol-1"`, "aws_instance.gone", "### Accepted")
	open, accepted, _ := strings.Cut(text, "### Accepted")
	wantInOrder(t, accepted, "aws_instance.known", "vol-2")
	wantNone(t, open, "aws_instance.known", "vol-2")
}

func TestMarkdownOfALargePlan(t *testing.T) {
	r := sampleEstate(200)
	text := string(rendered(t, ".md", r))
	for _, l := range lossesOf(r)[0].Losses {
		if !regexp.MustCompile(regexp.QuoteMeta("**"+string(l.Action)+"** | `"+l.Stack+"`") + ".*" + regexp.QuoteMeta(l.Address)).MatchString(text) {
			t.Fatalf("%v is missing", l)
		}
	}
	wantInOrder(t, text, "```mermaid", "infra/vpc<br>", "stacks in prod<br>", "### Diffs", "Left out to fit a comment:** ", " diffs")
}

// outsideCode returns what a renderer would read as Markdown. It fails if a fence is left open.
func outsideCode(t *testing.T, text string) string {
	t.Helper()
	var out strings.Builder
	fence, span := "", regexp.MustCompile("`[^`|]+`|<code>[^<`|*_[\\]\\\\]*</code>")
	for line := range strings.Lines(text) {
		trimmed := strings.TrimSpace(line)
		switch ticks := trimmed[:len(trimmed)-len(strings.TrimLeft(trimmed, "`"))]; {
		case strings.HasPrefix(line, "/"):
			t.Fatalf("GitLab may run %q", line)
		case fence == "" && len(ticks) >= 3:
			fence = ticks
		case fence == "":
			out.WriteString(span.ReplaceAllString(line, ""))
		case ticks == trimmed && len(ticks) >= len(fence):
			fence = ""
		}
	}
	if fence != "" {
		t.Fatal("a fence is left open")
	}
	return out.String()
}

func TestMarkdownKeepsTextText(t *testing.T) {
	for _, command := range []string{"plan", "drift"} {
		text := string(rendered(t, ".md", sampleHostile(command)))
		wantHarmless(t, text)
		markup := outsideCode(t, text)
		wantNone(t, markup, "`", "<script", "<img", "<svg", "@", "](", "://", "#1", "# title", "__", "\\")
		wantText(t, fmt.Sprint(strings.Count(markup, "</details>")), fmt.Sprint(strings.Count(markup, "<details>")))
		wantNone(t, regexp.MustCompile("(?s)```mermaid.*?```").FindString(text), `click x "`, "__", "<script", "<img")
	}
}

func TestMarkdownFitsAComment(t *testing.T) {
	results := rapid.Custom(func(t *rapid.T) *api.Result {
		r := sampleHostile(rapid.SampledFrom([]string{"plan", "apply", "drift"}).Draw(t, "command"))
		long := strings.Repeat(hostileMix.Draw(t, "text"), rapid.SampledFrom([]int{1, 30}).Draw(t, "length"))
		for i := range rapid.SampledFrom([]int{0, 10, 60}).Draw(t, "stacks") {
			s := r.Stacks[i%len(hostileTexts)]
			s.Path, s.Environment, s.Status, s.Diff = fmt.Sprint(i, long), fmt.Sprint(i%7), statusOrder[i%len(statusOrder)], long
			s.Error, s.Warnings = s.Path[:i%2*len(s.Path)], []string{s.Path}
			r.Stacks = append(r.Stacks, s)
		}
		return r
	})
	cut := 0
	seeded(t, 12, results, func(r *api.Result) {
		text := string(rendered(t, ".md", r))
		if cut += strings.Count(text, "Left out to fit"); len(text) > commentLimit || !utf8.ValidString(text) {
			t.Errorf("%d bytes, valid: %t", len(text), utf8.ValidString(text))
		}
		markup := outsideCode(t, text)
		wantText(t, fmt.Sprint(strings.Count(markup, "</details>")), fmt.Sprint(strings.Count(markup, "<details>")))
	})
	if cut == 0 {
		t.Error("no result was large enough to be cut")
	}
}
