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

// markdownMarker is the first line of a Markdown summary. A pipeline finds its comment by it.
const markdownMarker = "<!-- terrace-summary -->"

var statusSigns = map[api.Status]string{
	api.Failed: "❌", api.Stopped: "✋", api.Blocked: "⛔", api.Cancelled: "⚪",
	api.Deferred: "🟠", api.Planned: "🔵", api.Previewed: "🟣", api.Succeeded: "✅",
}

// summaryMarkdown writes the parts in the order of their weight. Each has a share of the size
// limit, so that no flood of one kind pushes out the others, and the diffs get what is left.
func summaryMarkdown(r *api.Result) []byte {
	d, v := &document{}, verdictOf(r)
	fmt.Fprintf(&d.text, "%s\n<!-- format_version %d -->\n## %s\n", markdownMarker, summaryVersion, strings.TrimSpace(statusSigns[v.like]+" "+mdProse(v.head)))
	if v.detail != "" {
		d.text.WriteString("\n**" + v.detail + "**\n")
	}
	d.losses(lossesOf(r))
	d.failures(failuresOf(r))
	d.warnings(warningsOf(r))
	if isDrift(r) {
		d.findings(r)
		return d.bytes()
	}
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
			s.Error != "", counts[api.Delete] > 0, counts[api.Replace] > 0, s.Status == api.Deferred, len(s.Changes) > 0, true,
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
	d.section("### Warnings\n\n", items, "", 5000, "warning")
}

func (d *document) environments(stacks []api.StackResult) {
	var rows []string
	for _, group := range groupStacks(stacks, func(s api.StackResult) string { return s.Environment }) {
		// A deferred stack's changes rest on mocks, and a failed one's may not have happened.
		counted := withStatus(group.stacks, api.Planned, api.Previewed, api.Succeeded, api.Stopped)
		rows = append(rows, mdRow(append([]string{mdProse(group.name), statusCounts(group.stacks)}, countCells(counted...)...)...))
	}
	d.section("### Environments\n\n| Environment | Stacks | Create | Update | Replace | Delete |\n|---|---|--:|--:|--:|--:|\n", rows, "", 4000, "environment")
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
		rows = append(rows, mdRow(slices.Concat([]string{mdName(s.Path), result}, countCells(s), []string{mdProse(rowNote(s))})...))
	}
	head, foot := "| Stack | Result | Create | Update | Replace | Delete | Why |\n|---|---|--:|--:|--:|--:|---|\n", ""
	if len(rows) > 20 {
		head, foot = foldStart(plural(len(rows), "stack"))+head, foldEnd
	}
	d.section("### Stacks\n\n"+head, rows, foot, d.room()*3/5, "stack row")
}

// diffs gives short diffs all they need, and the long ones equal parts of the rest.
func (d *document) diffs(stacks []api.StackResult) {
	const head, least, frame = "\n### Diffs\n\n", 1200, 250
	stacks = lists.Filter(stacks, func(s api.StackResult) bool { return planText(s.Diff) != "" })
	texts, sizes := make([][]string, len(stacks)), make([]int, len(stacks))
	for i, s := range stacks {
		texts[i] = markedAtMargin(diffLines(s.Diff))
		sizes[i] = len(strings.Join(texts[i], "\n"))
	}
	share, missing, cut := max(fairShare(sizes, d.room()-len(head)-frame*len(stacks)), least), 0, 0
	var body strings.Builder
	for i, s := range stacks {
		block, whole := mdBlock("diff", texts[i], share)
		item := mdFold(htmlName(s.Path)+" "+strings.ReplaceAll(entities(stackOutcome(s)), "&#58;", ":"), block)
		if len(head)+body.Len()+len(item) > d.room() {
			missing++
			continue
		}
		if body.WriteString(item); !whole {
			cut++
		}
	}
	if body.Len() > 0 {
		d.text.WriteString(head + body.String())
	}
	d.omit(missing, "diff")
	if cut > 0 {
		d.leftOut = append(d.leftOut, "a part of "+plural(cut, "diff"))
	}
}

// fairShare returns the largest limit under which the sizes add up to no more than total.
func fairShare(sizes []int, total int) int {
	for i, size := range slices.Sorted(slices.Values(sizes)) {
		if share := total / (len(sizes) - i); size > share {
			return share
		}
		total -= size
	}
	return slices.Max(append([]int{0}, sizes...)) + 1
}

// markedAtMargin moves each change's sign to the start of its line, where a diff is coloured by it.
func markedAtMargin(lines []string) []string {
	moved := slices.Clone(lines)
	for i, mark := range diffMarks(lines) {
		margin, rest, _ := strings.Cut(lines[i], string(mark))
		switch mark {
		case '+', '-':
			moved[i] = string(mark) + margin + rest
		case '~':
			moved[i] = "!" + margin + rest
		}
	}
	return moved
}
