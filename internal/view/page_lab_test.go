//go:build lab

package view

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/lists"
)

func TestPageScriptTypes(t *testing.T) {
	if out, err := exec.Command("tsc", "--checkJs", "--project", "page").CombinedOutput(); err != nil {
		t.Fatalf("tsc, which scripts/browser.sh gets: %v\n%s", err, out)
	}
}

func TestPageInBrowser(t *testing.T) {
	b := startBrowser(t)
	for name, test := range map[string]func(*testing.T, *browser){
		"mouse": pageByMouse, "keyboard": pageByKeyboard, "filters": pageFilters, "timeline": pageTimeline, "schemes": pageSchemes, "findings": pageFindings,
		"graph": pageOfGraph, "large": pageOf500, "hostile": pageWithHostileNames, "policy": pagePolicy, "odd": pageOfOddResults,
		"small screens": pageOnSmallScreens, "overview": pageOverviewFollowsFilters, "chain": pageChain, "unchecked": pageOfDriftWithAFailure,
		"address": pageAddress, "scroll": pageKeepsItsPlace, "blocked": pageOfAFailedApply, "lanes": pageLanes, "contrast": pageContrast,
	} {
		t.Run(name, func(t *testing.T) { test(t, b) })
	}
}

const (
	boxes   = "#view .box"
	focused = "document.activeElement.dataset.stack"
)

func (b *browser) text(id string) string { b.t.Helper(); return b.each("#"+id, "innerText") }

func pageByMouse(t *testing.T, b *browser) {
	r := samplePlan()
	r.Stacks[0].LogFile = filepath.Join(t.TempDir(), "engine.log")
	must(t, os.WriteFile(r.Stacks[0].LogFile, []byte("--- init\nInitializing the backend\n"), 0o600))
	b.open(t, rendered(t, ".html", r), "")
	wantInOrder(t, b.each("h1", "innerText"), "Changes in 3 of 4 stacks", "1 to delete")
	wantInOrder(t, b.text("panel"), "made by hand", "Deletes or replaces", "terraform_data.old", "terraform_data.vpc")
	wantText(t, b.each("#arrows path", "dataset.tone ?? 'plain'"), "plain, planned, previewed, plain")

	b.click(boxes+`[data-stack="prod/app"]`, 0)
	wantInOrder(t, b.text("panel"), "prod/app", "deferred", "Why", "count must be known first", "prod/db", "1 to update", "net", "1 to delete")
	b.click(`#panel [data-stack="net"]`, 0)
	wantInOrder(t, b.text("panel"), "@platform", "Changes", "terraform_data.old", "Diff", "will be destroyed", "Log")
	wantNone(t, b.text("panel"), "Initializing", "Refreshing")
	wantInOrder(t, b.each(`#panel .diff [data-tone=delete]`, "textContent"), `- resource`, `- id`)
	b.click("#panel summary", 1)
	wantInOrder(t, b.text("panel"), "Initializing the backend")

	wantText(t, b.eval("location.hash"), "#net")
	b.open(t, rendered(t, ".html", r), "#prod%2Fdb")
	wantText(t, b.each("#panel h2", "innerText"), "prod/db")
}

func pageByKeyboard(t *testing.T, b *browser) {
	b.open(t, rendered(t, ".html", samplePlan()), "")
	for range 20 {
		if b.press("Tab"); b.eval(focused) != "undefined" {
			break
		}
	}
	wantText(t, b.eval(focused), "net")
	b.press("ArrowRight", "ArrowRight")
	wantText(t, b.eval(focused), "prod/app")
	b.press("ArrowUp", "Enter")
	wantText(t, b.each("#panel h2", "innerText"), "prod/db")
	wantText(t, b.eval("document.activeElement.closest('aside')?.id"), "panel")
	b.press("Escape")
	wantText(t, b.each("#panel h2", "innerText")+b.eval(focused), "prod/db")
	b.press("/", "d", "n", "s", "Enter", "Enter")
	wantText(t, b.each(boxes, "dataset.stack")+" "+b.each("#panel h2", "innerText"), "dns dns")
}

func pageFilters(t *testing.T, b *browser) {
	b.open(t, rendered(t, ".html", samplePlan()), "")
	b.choose("environment", "prod")
	wantText(t, b.each(boxes, "dataset.stack")+"; "+b.text("count"), "prod/db, prod/app; 2 of 4 stacks")
	b.choose("action", "delete")
	wantText(t, b.text("view"), "No stack matches.")
	b.choose("environment", "")
	wantText(t, b.each(boxes, "dataset.stack"), "net")
	b.click("#tabs [value=Changes]", 0)
	wantText(t, b.each("#view code", "innerText"), "terraform_data.old")
	b.choose("action", "")
	wantText(t, b.each("#view .badge", "innerText"), "delete, replace, update")
	b.click("#statuses [value=previewed]", 0)
	wantText(t, b.each("#view code", "innerText"), "terraform_data.db")
}

func pageTimeline(t *testing.T, b *browser) {
	b.open(t, rendered(t, ".html", samplePlan()), "")
	b.click("#tabs [value=Timeline]", 0)
	wantInOrder(t, b.text("view"), "Critical path", "net", "prod/db", "4.0s", "prod/app", "By start", "dns")
	wantText(t, b.each("button.span:not(.critical)", "dataset.stack"), "dns")
	wantText(t, b.each(`[data-stack=dns] .bar`, "offsetLeft * 9 / e.parentElement.clientWidth + 0.5 | 0"), "2")
}

func pageSchemes(t *testing.T, b *browser) {
	b.open(t, rendered(t, ".html", samplePlan()), "")
	const colours = `new Set([...document.querySelectorAll(".box")].map(e => getComputedStyle(e).borderLeftColor)).size`
	for scheme, bright := range map[string]string{"light": "true", "dark": "false"} {
		b.call("Emulation.setEmulatedMedia", params{"features": []params{{"name": "prefers-color-scheme", "value": scheme}}})
		wantText(t, b.eval(`getComputedStyle(document.body).backgroundColor.match(/\d+/)[0] > 128`), bright)
		wantText(t, b.eval(colours), "4")
	}
}

func pageFindings(t *testing.T, b *browser) {
	b.open(t, rendered(t, ".html", sampleFindings()), "")
	wantInOrder(t, b.text("view"), "@apps", "aws_instance.web", "@sre", "would undo it", "- port = 443", "No owner", "Unmanaged", "vol-1", "aws_instance.gone", "Accepted")
	wantNone(t, b.text("view"), "aws_instance.known", "vol-2", "-target")
	b.click("#view .card summary", 0)
	b.click("#view .fold > summary", 0)
	wantInOrder(t, b.text("view"), "terrace apply -target=aws_instance.web", "Accepted", "aws_instance.known", "vol-2")
	b.choose("action", "would-revert")
	wantText(t, b.each("#view .card code", "innerText"), "aws_security_group.db")
}

func pageOfGraph(t *testing.T, b *browser) {
	var page bytes.Buffer
	must(t, Listing(&page, "html", []Listed{
		{Type: "unit", Path: "net", Environment: "shared"}, {Type: "unit", Path: "app", Environment: "dev", Dependencies: []string{"net", "../outside"}},
	}))
	b.open(t, page.Bytes(), "")
	wantText(t, b.each("#tabs button", "innerText")+"; "+b.each(boxes, "dataset.stack")+"; "+b.each("#arrows path", "tagName"), "Graph; net, app; path")
	b.click(boxes, 1)
	wantInOrder(t, b.text("panel"), "app", "dev", "Upstreams", "net", "../outside")
}

func pageOf500(t *testing.T, b *browser) {
	r := sampleEstate(500)
	b.open(t, rendered(t, ".html", r), "")
	count := func(selector string) string {
		return b.eval("document.querySelectorAll(" + quoted(selector) + ").length")
	}
	wantText(t, count(boxes)+" "+count(`#view [tabindex="0"]`)+" "+count("#arrows path"), "500 1 0")
	wantText(t, b.eval(`(rs => rs.some((a, i) => rs.some((b, j) => i < j && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom)))(
		[...document.querySelectorAll(".box")].map(e => e.getBoundingClientRect()))`), "false")

	const path = "envs/prod/service-40/app"
	b.click(boxes+`[data-stack="`+path+`"]`, 0)
	wantText(t, b.each("#panel h2", "innerText")+" "+count(".box:not(.faded)")+" "+count("#arrows path"), path+" 7 8")
	b.click(".narrow", 0)
	wantText(t, count(boxes)+" "+count(".dense"), "7 0")
	b.click("#clear", 0)
	b.choose("action", "delete")
	deleting := lists.Filter(r.Stacks, func(s api.StackResult) bool { return countActions(s)[api.Delete] > 0 })
	wantText(t, count(boxes), fmt.Sprint(len(deleting)))
}

func pageWithHostileNames(t *testing.T, b *browser) {
	for _, command := range []string{"plan", "drift"} {
		b.open(t, rendered(t, ".html", sampleHostile(command)), "")
		check := func() {
			b.eval(`(document.querySelectorAll("details").forEach(e => e.open = true), new Promise(requestAnimationFrame))`)
			wantText(t, b.eval(`[window.hacked, document.querySelectorAll("img, a, svg:not(#arrows), [onerror], [onload]").length, document.scripts.length]`), ",0,2")
		}
		for i := range strings.Count(b.each("#tabs button", "value"), ",") + 1 {
			b.click("#tabs button", i)
			check()
		}
		b.click("#tabs [value=Graph]", 0)
		for i, text := range hostileTexts {
			b.click(boxes, i)
			check()
			wantText(t, b.each("#panel h2", "textContent"), oneLine(text))
		}
	}
}

// pagePolicy shows that the policy would hold even if markup did get into the page.
func pagePolicy(t *testing.T, b *browser) {
	const markup = `<script>window.hacked = 1</script><img src="file:///nothing.png" onerror="window.hacked = 2"></body>`
	b.open(t, bytes.Replace(rendered(t, ".html", samplePlan()), []byte("</body>"), []byte(markup), 1), "")
	wantText(t, b.eval("window.hacked"), "undefined")
	wantInOrder(t, strings.Join(b.complaints, "\n"), "Content Security Policy")
	b.complaints = nil
}

func pageOfOddResults(t *testing.T, b *browser) {
	b.open(t, rendered(t, ".html", &api.Result{Command: "plan", ExitCode: 1, Error: "a cycle: a -> b -> a"}), "")
	b.press("ArrowDown", "Escape", "/", "Enter")
	wantInOrder(t, b.each("body", "innerText"), "Plan failed", "a cycle: a -> b -> a")
	b.open(t, rendered(t, ".html", &api.Result{Command: "plan", Stacks: []api.StackResult{
		{Path: "a", Status: "later", Upstreams: []string{"b"}, Causes: []string{"b"}}, {Path: "b", Status: api.Planned, Upstreams: []string{"a"}, Causes: []string{"a"}},
	}}), "#a")
	wantText(t, b.each(boxes, "dataset.stack")+"; "+b.each("#panel h2", "innerText"), "b, a; a")
}
