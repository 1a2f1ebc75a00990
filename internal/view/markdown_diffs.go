package view

import (
	"cmp"
	"slices"
	"strings"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/lists"
)

// A stackDiff is a stack's diff, whole and in two halves: what changes or loses an object, and the rest.
type stackDiff struct {
	title                 string
	whole, weighty, light []string
}

func newStackDiff(s api.StackResult) stackDiff {
	diff := stackDiff{title: htmlName(s.Path) + " " + strings.ReplaceAll(entities(stackOutcome(s)), "&#58;", ":")}
	parts := diffParts(s)
	for _, part := range parts {
		diff.whole = append(diff.whole, part.lines...)
	}
	slices.SortStableFunc(parts, func(a, b diffPart) int {
		return cmp.Compare(uint(slices.Index(byWeight, a.Action)), uint(slices.Index(byWeight, b.Action))) // -1 comes last
	})
	for _, part := range parts {
		if part.weighs() {
			diff.weighty = append(diff.weighty, part.lines...)
		} else {
			diff.light = append(diff.light, part.lines...)
		}
	}
	return diff
}

func sizeOf(lines []string) (size int) {
	for _, line := range lines {
		size += len(line) + 1
	}
	return size
}

// diffs spends the room on deletions and updates first, and what is left on creations and outputs. Within
// each, short diffs get all they need, and long ones equal parts.
func (d *document) diffs(stacks []api.StackResult) {
	const head, least, frame = "\n### Diffs\n\n", 1200, 250
	diffs := lists.Map(lists.Filter(stacks, func(s api.StackResult) bool { return planText(s.Diff) != "" }), newStackDiff)
	weighty := lists.Map(diffs, func(diff stackDiff) int { return sizeOf(diff.weighty) })
	room := d.room() - len(head) - frame*len(lists.Filter(weighty, func(size int) bool { return size > 0 }))
	weightyShare := max(fairShare(weighty, room), least)
	for _, size := range weighty {
		if room -= min(size, weightyShare); size == 0 {
			room -= frame
		}
	}
	lightShare := max(fairShare(lists.Map(diffs, func(diff stackDiff) int { return sizeOf(diff.light) }), room), 0)
	var body strings.Builder
	missing, cut := 0, 0
	for i, diff := range diffs {
		lines, share := diff.whole, min(weighty[i], weightyShare)+lightShare
		if weighty[i] == 0 {
			share = max(share, least)
		}
		if sizeOf(lines) > share {
			lines = slices.Concat(diff.weighty, diff.light)
		}
		block, whole := mdBlock("diff", markedAtMargin(lines), share)
		item := mdFold(diff.title, block)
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
