package view

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/lists"
)

// markdownMarker is the first line of a Markdown summary.
const markdownMarker = "<!-- terrace-summary -->"

var statusSigns = map[api.Status]string{
	api.Failed: "❌", api.Stopped: "✋", api.Blocked: "⛔", api.Cancelled: "⚪",
	api.Deferred: "🟠", api.Planned: "🔵", api.Previewed: "🟣", api.Succeeded: "✅",
}

// Markdown writes a result's parts in the order of their weight, in at most limit bytes. Each has a
// share of those, so that no flood of one kind pushes out the others, and the diffs get what is left.
func Markdown(r *api.Result, limit int) []byte {
	d, v := &document{limit: limit}, verdictOf(r)
	fmt.Fprintf(&d.text, "%s\n<!-- format_version %d -->\n## %s\n", markdownMarker, summaryVersion, strings.TrimSpace(statusSigns[v.like]+" "+mdProse(v.head)))
	if v.detail != "" {
		d.text.WriteString("\n**" + v.detail + "**\n")
	}
	if line := costLine(r); line != "" {
		d.text.WriteString("\n" + mdProse(line) + "\n")
	}
	d.losses(lossesOf(r))
	d.failures(failuresOf(r))
	d.warnings(slices.Concat(warningsOf(r), caveatsOf(r), engineRemarks(r)))
	if isDrift(r) {
		d.findings(r)
		return d.bytes()
	}
	d.digest(groupDigest(digestOf(r)))
	d.environments(r.Stacks)
	active := lists.Filter(r.Stacks, func(s api.StackResult) bool {
		return !atRest(s) && (s.Status != api.Succeeded || len(s.Changes) > 0 || s.OutputsChanged)
	})
	if len(active) > 0 {
		d.section("### What changes, and why\n\n", []string{causeGraph(active)}, "", 8000, "graph")
	}
	slices.SortStableFunc(active, byUrgency)
	d.stacks(active)
	d.diffs(active)
	return d.bytes()
}

// byUrgency puts trouble first, and then the stacks that lose something.
func byUrgency(a, b api.StackResult) int {
	rank := func(s api.StackResult) int {
		counts := countActions(s)
		return slices.Index([]bool{
			s.Error != "", counts[api.Delete] > 0, counts[api.Replace] > 0, s.Status == api.Deferred, counts[api.Update] > 0, len(s.Changes) > 0, true,
		}, true)
	}
	return cmp.Compare(rank(a), rank(b))
}

// losses has a row for each stack and action, which keeps a long list short.
func (d *document) losses(lists []lossList) {
	const perRow = 12
	for _, list := range lists {
		var rows []string
		for rest := list.Losses; len(rest) > 0; {
			first, addresses := rest[0], []string{}
			for len(rest) > 0 && len(addresses) < perRow && rest[0].Stack == first.Stack && rest[0].Action == first.Action {
				addresses, rest = append(addresses, mdName(rest[0].Address)), rest[1:]
			}
			rows = append(rows, mdRow("**"+string(first.Action)+"**", mdName(first.Stack), strings.Join(addresses, ", ")))
		}
		head := fmt.Sprintf("### ⚠️ %s: %d\n\n| Action | Stack | Resources |\n|---|---|---|\n", list.Title, len(list.Losses))
		d.section(head, rows, "", 24_000/len(lists), "deletion row")
	}
}

func (d *document) failures(failures []remark) {
	var items []string
	for _, failure := range failures {
		block, _ := mdBlock("text", cleanLines(failure.Text, false), max(8000/len(failures), 600))
		items = append(items, "\n**"+failure.title(mdName)+"**\n\n"+block)
	}
	d.section("### Failures and stops\n", items, "", 12_000, "failure")
}

func (d *document) warnings(warnings []remark) {
	var items []string
	for _, warning := range warnings {
		items = append(items, "- **"+warning.title(mdName)+":** "+mdProse(warning.Text)+"\n")
	}
	d.section("### Warnings\n\n", items, "", d.room()/2, "warning")
}

// digest gives a group one block, or several if it is long, so that a part of it can be left out.
func (d *document) digest(groups []*digestGroup) {
	const perBlock = 20
	var items []string
	for _, g := range groups {
		for changes := range slices.Chunk(g.changes, perBlock) {
			var lines []string
			for _, c := range changes {
				lines = append(lines, "# "+oneLine(string(c.Action)+" "+c.Address))
				lines = append(lines, markedAtMargin(lists.Map(c.lines(), func(line string) string { return "  " + line }))...)
			}
			block, _ := mdBlock("diff", lines, 6000)
			items = append(items, "\nIn "+remark{Stacks: g.stacks}.where(mdName)+":\n\n"+block)
		}
	}
	d.section("### Changes\n", items, "", d.room()/2, "change group")
}

// withCost adds a column to a table's head, if there are estimates.
func withCost(head string, stacks []api.StackResult) string {
	if !hasCosts(stacks) {
		return head
	}
	return strings.NewReplacer(" Delete |", " Delete | Cost per month |", "|--:|--:|--:|--:|", "|--:|--:|--:|--:|--:|").Replace(head)
}

func costCells(all []api.StackResult, own ...api.StackResult) []string {
	if !hasCosts(all) {
		return nil
	}
	return []string{mdProse(costOf(own...))}
}

func (d *document) environments(stacks []api.StackResult) {
	var rows []string
	for _, group := range groupStacks(stacks, func(s api.StackResult) string { return s.Environment }) {
		// A deferred stack's changes rest on mocks, and a failed one's may not have happened.
		counted := withStatus(group.stacks, api.Planned, api.Previewed, api.Succeeded, api.Stopped)
		rows = append(rows, mdRow(slices.Concat([]string{mdProse(group.name), statusCounts(group.stacks)}, countCells(counted...), costCells(stacks, group.stacks...))...))
	}
	d.section(withCost("### Environments\n\n| Environment | Stacks | Create | Update | Replace | Delete |\n|---|---|--:|--:|--:|--:|\n", stacks), rows, "", 4000, "environment")
}

func countCells(stacks ...api.StackResult) (cells []string) {
	counts := countActions(stacks...)
	for _, action := range actionOrder[:4] {
		cell := ""
		if n := counts[action]; n > 0 && (api.Change{Action: action}).Destructive() {
			cell = "**" + strconv.Itoa(n) + "**"
		} else if n > 0 {
			cell = strconv.Itoa(n)
		}
		cells = append(cells, cell)
	}
	return cells
}

func (d *document) stacks(stacks []api.StackResult) {
	var rows []string
	for _, s := range stacks {
		result := strings.TrimSpace(statusSigns[s.Status] + " " + mdProse(string(s.Status)))
		rows = append(rows, mdRow(slices.Concat([]string{mdName(s.Path), result}, countCells(s), costCells(stacks, s), []string{mdProse(rowNote(s))})...))
	}
	head, foot := withCost("| Stack | Result | Create | Update | Replace | Delete | Why |\n|---|---|--:|--:|--:|--:|---|\n", stacks), ""
	if len(rows) > 20 {
		head, foot = foldStart(plural(len(rows), "stack"))+head, foldEnd
	}
	d.section("### Stacks\n\n"+head, rows, foot, d.room()*3/5, "stack row")
}
