//go:build lab

package view

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/lists"
)

// sampleTroubled is a large plan with deletions, and with a deferred and a stopped stack.
func sampleTroubled() *api.Result {
	r := sampleEstate(132)
	r.Stacks[6].Status, r.Stacks[6].Reason = api.Deferred, "count must be known first"
	r.Stacks[10].Status, r.Stacks[10].Error = api.Stopped, "denied by policy"
	r.Stacks[0].Diff = strings.Repeat(r.Stacks[0].Diff, 10)
	return r
}

// sampleFailedApply has net fail, which blocks all but dns.
func sampleFailedApply() *api.Result {
	r := samplePlan()
	r.Command, r.ExitCode = "apply", 1
	r.Stacks[0].Status, r.Stacks[0].Error = api.Failed, strings.Repeat("a long error\n", 100)
	r.Stacks[1].Status, r.Stacks[2].Status, r.Stacks[3].Status = api.Succeeded, api.Blocked, api.Blocked
	return r
}

func sampleUnchecked() *api.Result {
	r := sampleFindings()
	r.Stacks = append(r.Stacks, api.StackResult{Path: "broken", Environment: "dev", Owner: "@data", Status: api.Failed, Reason: "no credentials", Error: "no credentials"})
	return r
}

// resize lasts until the test ends.
func (b *browser) resize(t *testing.T, width, height int) {
	b.t = t
	b.call("Emulation.setDeviceMetricsOverride", params{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false})
	t.Cleanup(func() { b.call("Emulation.clearDeviceMetricsOverride", params{}) })
}

func (b *browser) search(text string) {
	b.press("/")
	b.call("Input.insertText", params{"text": text})
}

// until waits for an expression to hold. Its deadline only ends a test that would hang.
func (b *browser) until(expression string) {
	b.t.Helper()
	wantText(b.t, b.eval(`new Promise(done => { const end = Date.now() + 30000, look = () => (`+expression+`) || Date.now() > end ? done(`+expression+`) : setTimeout(look, 10); look() })`), "true")
}

// inSight is an expression: whether the first match is on top at its own middle.
func inSight(selector string) string {
	return `(e => { const r = e.getBoundingClientRect(); return e.contains(document.elementFromPoint(r.x + r.width / 2, r.y + r.height / 2)) })(document.querySelector(` + quoted(selector) + `))`
}

func pageOnSmallScreens(t *testing.T, b *browser) {
	for _, size := range [][2]int{{390, 720}, {720, 450}, {960, 540}} { // the last two are desktops at 200%
		b.resize(t, size[0], size[1])
		b.open(t, rendered(t, ".html", sampleTroubled()), "")
		wantText(t, b.eval("document.documentElement.scrollWidth <= innerWidth"), "true")
		b.click(boxes, 0)
		wantText(t, b.each("#panel", "offsetHeight")+" "+b.eval(inSight("#panel h2")), fmt.Sprint(size[1], " true"))
		b.click(".close", 0)
		wantText(t, b.eval(inSight(boxes)), "true")
	}
}

func pageOverviewFollowsFilters(t *testing.T, b *browser) {
	r := sampleTroubled()
	b.open(t, rendered(t, ".html", r), "")
	b.choose("environment", "prod")
	all := lossesOf(r)[0].Losses
	own := lists.Filter(all, func(l loss) bool { return strings.HasPrefix(l.Stack, "envs/prod/") })
	if len(own) == 0 || len(own) == len(all) {
		t.Fatal("the sample needs losses in prod and elsewhere")
	}
	wantInOrder(t, b.each("#panel h3", "textContent"), "Environments1", fmt.Sprint("Deletes or replaces", len(own)))
	wantNone(t, b.text("panel"), "envs/dev/", "envs/test/")
	b.click(".legend summary", 0)
	wantInOrder(t, b.each(".legend", "innerText"), "stopped", "deferred", "until its upstreams", "From an upstream", "the cause")
}

func pageChain(t *testing.T, b *browser) {
	b.open(t, rendered(t, ".html", samplePlan()), "")
	b.choose("environment", "prod")
	b.search("db")
	b.click(boxes, 0)
	b.click(".narrow", 0)
	wantText(t, b.each(boxes, "dataset.stack")+"; "+b.each("#search, #environment", "value"), "net, prod/db, prod/app; , ")
	b.click("#clear", 0)
	wantText(t, b.each(boxes, "tagName")+" "+b.each("#clear", "hidden"), "BUTTON, BUTTON, BUTTON, BUTTON true")
}

func pageOfDriftWithAFailure(t *testing.T, b *browser) {
	b.open(t, rendered(t, ".html", sampleUnchecked()), "")
	b.search("@SRE")
	wantText(t, b.each("#view .card code", "innerText"), "aws_security_group.db")
	b.click("#clear", 0)
	b.click("#statuses [value=failed]", 0)
	wantInOrder(t, b.text("view"), "broken", "could not be checked", "no credentials")
	wantNone(t, b.text("view"), "No findings")
}

func pageAddress(t *testing.T, b *browser) {
	const open = `document.querySelector("#panel h2")?.innerText`
	b.open(t, rendered(t, ".html", samplePlan()), "#prod/app")
	wantText(t, b.eval(open), "prod/app")
	b.click(`#panel [data-stack="net"]`, 0)
	wantText(t, b.eval(open), "net")
	b.eval("history.back()")
	b.until(open + ` === "prod/app"`)

	b.choose("environment", "prod")
	b.click("#tabs [value=Changes]", 0)
	b.loaded = false
	for b.call("Page.reload", params{}); !b.loaded; {
		b.receive()
	}
	wantText(t, b.eval(open)+"; "+b.each("#environment", "value")+"; "+b.each("#view code", "innerText"), "prod/app; prod; terraform_data.db")
}

func pageKeepsItsPlace(t *testing.T, b *browser) {
	const places = `[view.scrollTop, panel.scrollTop]`
	b.open(t, rendered(t, ".html", sampleTroubled()), "")
	b.press("ArrowDown", "Enter", "PageDown")
	b.until("panel.scrollTop > 300")
	b.press("Escape")

	b.click("#tabs [value=Changes]", 0)
	for _, list := range []string{"#view .row", "#panel .losses .link"} {
		b.eval(`(all => all[all.length - 1].focus())(document.querySelectorAll(` + quoted(list) + `))`)
		before := strings.Split(b.eval(places), ",")
		b.press("Enter", "Escape")
		after, i := strings.Split(b.eval(places), ","), slices.Index([]string{"#view", "#pane"}, list[:5])
		if before[i] == "0" || after[i] != before[i] {
			t.Errorf("%s was at %s, and is at %s", list, before[i], after[i])
		}
	}
}

func pageOfAFailedApply(t *testing.T, b *browser) {
	b.open(t, rendered(t, ".html", sampleFailedApply()), "#net")
	wantText(t, b.each("#panel section:first-of-type .link", "innerText")+" "+b.eval(inSight("#panel section .link")), "prod/db, prod/app true")
	wantInOrder(t, b.text("panel"), "Blocked by this", "a long error")
}

func pageLanes(t *testing.T, b *browser) {
	r := sampleTroubled()
	const long = "envs/prod/" + "a-folder-with-a-long-name/and-another-one-below-it/and-one-more-below-that/the-end"
	r.Stacks[131].Path, r.Stacks[131].Changes = long, r.Stacks[0].Changes
	b.resize(t, 900, 600)
	b.open(t, rendered(t, ".html", r), "")
	b.eval(`view.scrollTo(1e4, document.querySelectorAll(".lane")[1].offsetTop + 60)`)
	wantText(t, b.eval("view.scrollLeft > 0")+" "+b.eval(inSight(".lane:nth-of-type(2) h3")), "true true")
	for _, tab := range []string{"Changes", "Timeline"} {
		b.click("#tabs [value="+tab+"]", 0)
		wantText(t, b.eval(`[...document.querySelectorAll(".where")].filter(e => e.innerText.endsWith("the-end")).map(e => e.scrollWidth <= e.clientWidth)[0]`), "true")
	}
}

// faintTexts lists the texts whose contrast, as WCAG defines it, is below 4.5 to 1.
const faintTexts = `(() => {
	const pen = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true});
	const light = (colours) => {
		for (const colour of ["white", ...colours]) { pen.fillStyle = colour; pen.fillRect(0, 0, 1, 1) }
		const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map(c => (c /= 255) <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4);
		return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
	};
	return [...new Set([...document.body.querySelectorAll("*")].filter(e => e.checkVisibility() && [...e.childNodes].some(n => n.nodeType === 3 && n.data.trim())).flatMap(e => {
		const styles = [];
		for (let up = e; up; up = up.parentElement) styles.unshift(getComputedStyle(up));
		const grounds = styles.map(s => s.backgroundColor), [a, b] = [light(grounds), light([...grounds, styles.at(-1).color])];
		return Math.max(a / b, b / a) < 4.5 || styles.some(s => s.opacity < 1) ? e.className + ": " + e.textContent : [];
	}))].slice(0, 10).join("; ");
})()`

func pageContrast(t *testing.T, b *browser) {
	for _, scheme := range []string{"dark", "light"} {
		for _, r := range []*api.Result{sampleTroubled(), samplePlan(), sampleFailedApply(), sampleUnchecked()} {
			b.open(t, rendered(t, ".html", r), "")
			b.call("Emulation.setEmulatedMedia", params{"features": []params{{"name": "prefers-color-scheme", "value": scheme}}})
			b.click(".legend summary", 0)
			wantText(t, b.eval(faintTexts), "")
			b.click("#view [data-stack]", 0)
			for i := range strings.Count(b.each("#tabs button", "value"), ",") + 1 {
				b.click("#tabs button", i)
				wantText(t, b.eval(faintTexts), "")
			}
		}
	}
}
