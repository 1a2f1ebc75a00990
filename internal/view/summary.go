package view

import (
	"cmp"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/lists"
)

// longTable is the number of stacks past which those at rest go first, so that the others stay in sight.
const longTable = 40

// Summary prints what a run deletes or replaces, a table of its stacks, its warnings and the verdict.
func (s *Screen) Summary(to io.Writer, r *api.Result) {
	columns, _ := s.size()
	if len(r.Stacks) == 0 {
		if len(r.Orphans) > 0 {
			s.report(to, s.verdictLine(r, columns))
		} else if r.Error == "" {
			s.Notice("No stack is selected.")
		}
		return
	}
	var parts []string
	warnings := warningsOf(r)
	if s.abridges() {
		if groups := groupDigest(digestOf(r)); len(groups) > 0 {
			parts = append(parts, s.digest(groups, columns))
		}
		warnings = append(warnings, engineRemarks(r)...)
	}
	for _, list := range lossesOf(r) {
		parts = append(parts, s.lossTable(list, columns))
	}
	parts = append(parts, s.stackTable(r.Stacks, columns))
	if !s.Silent {
		for _, warning := range warnings {
			parts = append(parts, s.remarkTitle(yellow, warning, columns)+indent(wrapLines(warning.Text, columns-2), "  ")+"\n")
		}
	}
	if line := costLine(r); line != "" {
		parts = append(parts, line+"\n")
	}
	s.report(to, "\n"+strings.Join(parts, "\n")+"\n"+s.verdictLine(r, columns))
}

func (s *Screen) report(to io.Writer, text string) {
	if s.LogFormat != "" && to == s.Stderr {
		s.tell(infoLevel, "", text)
	} else {
		s.write(to, text+"\n")
	}
}

func (s *Screen) verdictLine(r *api.Result, columns int) string {
	v := verdictOf(r)
	line := withDetail(s.paint(bold+";"+statusStyle(v.like), v.head), v.detail)
	if took := " (" + duration(r.Ended.Sub(r.Started)) + ")"; r.Ended.After(r.Started) && textWidth(line+took) <= columns {
		line += s.paint(faint, took)
	}
	return line
}

func (s *Screen) lossTable(list lossList, columns int) string {
	var rows [][]string
	for _, l := range list.Losses {
		rows = append(rows, []string{"", s.paint(red, string(l.Action)), l.Stack, l.Address})
	}
	text := table(rows)
	if slices.ContainsFunc(strings.Split(text, "\n"), func(line string) bool { return textWidth(line) > columns }) {
		var out strings.Builder // too wide to align: each stack's name gets a line of its own
		for i, l := range list.Losses {
			if i == 0 || list.Losses[i-1].Stack != l.Stack {
				out.WriteString("  " + l.Stack + "\n")
			}
			out.WriteString("    " + padRight(s.paint(red, string(l.Action)), 9) + l.Address + "\n")
		}
		text = out.String()
	}
	return s.paint(bold+";"+red, list.Title+":") + "\n" + text
}

// stackTable puts a reason in its stack's row where it fits, and else below. A later row may point there.
func (s *Screen) stackTable(stacks []api.StackResult, columns int) string {
	if len(stacks) > longTable {
		stacks = slices.Concat(lists.Filter(stacks, atRest), lists.Filter(stacks, func(s api.StackResult) bool { return !atRest(s) }))
	}
	rows := [][]string{{"STACK", "RESULT", "ADD", "CHANGE", "DELETE", "TIME"}}
	for _, stack := range stacks {
		rows = append(rows, s.stackRow(stack))
	}
	if hasCosts(stacks) {
		rows[0] = append(rows[0], "COST/MONTH")
		for i, stack := range stacks {
			rows[i+1][5] = cmp.Or(rows[i+1][5], "-")
			rows[i+1] = append(rows[i+1], costOf(stack))
		}
	}
	lines, used := strings.Split(strings.TrimSuffix(table(rows), "\n"), "\n"), 0
	for _, line := range lines {
		used = max(used, textWidth(line)+2)
	}
	var out strings.Builder
	out.WriteString(lines[0] + "\n")
	fits := func(note string) bool { return used+textWidth(note) <= columns }
	givenFor := map[string]string{} // the stack below whose row a long note stands
	for i, stack := range stacks {
		note := rowNote(stack)
		if first, given := givenFor[note]; given && fits("same reason as "+first) {
			note = "same reason as " + first
		}
		switch {
		case note == "":
			out.WriteString(lines[i+1] + "\n")
		case fits(note):
			out.WriteString(padRight(lines[i+1], used) + s.paint(faint, note) + "\n")
		default:
			givenFor[note] = oneLine(stack.Path)
			out.WriteString(lines[i+1] + "\n")
			for _, line := range wrapWords(note, columns-4) {
				out.WriteString("    " + s.paint(faint, line) + "\n")
			}
		}
	}
	return out.String()
}

func (s *Screen) stackRow(stack api.StackResult) []string {
	count := func(how style, n int) string {
		if n == 0 {
			how = faint
		}
		return s.paint(how, strconv.Itoa(n))
	}
	add, change, remove := stack.Counts()
	row := []string{oneLine(stack.Path), s.paint(statusStyle(stack.Status), oneLine(string(stack.Status))), count(green, add), count(yellow, change), count(red, remove), ""}
	if !stack.Started.IsZero() {
		row[5] = duration(stack.Ended.Sub(stack.Started))
	}
	return row
}

// rowNote explains a stack's row: its reason, or changes that the three counts do not show.
func rowNote(stack api.StackResult) string {
	switch add, change, remove := stack.Counts(); {
	case stack.Error != "":
		return ""
	case stack.Reason != "":
		return oneLine(stack.Reason)
	case len(stack.Drift) > 0:
		return findingCounts(stack)
	case add+change+remove == 0:
		return changeCounts(stack.Status == api.Succeeded, stack)
	}
	return ""
}

// wrapLines wraps prose. A line that is indented or holds a command stays whole, to be copied.
func wrapLines(text string, columns int) string {
	var lines []string
	for _, line := range cleanLines(text, false) {
		if strings.HasPrefix(line, " ") || strings.Contains(line, ": terrace ") {
			lines = append(lines, line)
		} else {
			lines = append(lines, wrapWords(line, columns)...)
		}
	}
	return strings.Join(lines, "\n")
}

func (s *Screen) remarkTitle(how style, m remark, columns int) string {
	var out strings.Builder
	for _, line := range wrapWords(m.title(itself)+":", columns) {
		out.WriteString(s.paint(how, line) + "\n")
	}
	return out.String()
}

// Cost prints the estimate for a single stack, which gets no table.
func (s *Screen) Cost(r *api.Result) {
	if line := costLine(r); line != "" {
		s.Notice(line)
	}
}

// Failures prints the cause of each failure and stop, once.
func (s *Screen) Failures(r *api.Result, single bool) {
	columns, _ := s.size()
	for _, failure := range failuresOf(r) {
		if single || len(failure.Stacks) == 0 {
			s.problem(failure.Label, failure.Text)
		} else {
			s.tell(errorLevel, "\n", s.remarkTitle(red, failure, columns)+indent(failure.Text, "  "))
		}
	}
}

// Bundle prints a saved plan for review.
func (s *Screen) Bundle(r *api.Result) {
	p := s.Progress(false)
	defer p.Close()
	p.phase = "plan"
	for _, stack := range r.Stacks {
		p.printBlock(stack.Path, stackOutcome(stack), p.planOutput(&stack))
	}
	s.Summary(s.Stdout, r)
}
