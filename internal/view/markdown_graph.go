package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/lists"
)

// A drawing of more boxes or arrows than this cannot be read in a comment.
const (
	graphBoxes  = 24
	graphArrows = 60
)

// boxStyles set the text's colour too, so that they suit a light page and a dark one.
var boxStyles = map[api.Status]string{
	api.Failed: "fill:#fee2e2,stroke:#dc2626", api.Stopped: "fill:#fce7f3,stroke:#db2777",
	api.Blocked: "fill:#f5f5f4,stroke:#78716c", api.Cancelled: "fill:#f5f5f4,stroke:#78716c",
	api.Deferred: "fill:#fef3c7,stroke:#d97706", api.Planned: "fill:#dbeafe,stroke:#2563eb",
	api.Previewed: "fill:#ede9fe,stroke:#7c3aed", api.Succeeded: "fill:#dcfce7,stroke:#16a34a",
}

// causeGraph draws, in Mermaid, which stacks change because of which.
func causeGraph(stacks []api.StackResult) string {
	boxes, boxOf := causeBoxes(stacks), map[string]int{}
	var out strings.Builder
	for i, box := range boxes {
		fmt.Fprintf(&out, "  s%d[\"%s\"]\n", i, boxLabel(box.stacks))
		for _, s := range box.stacks {
			boxOf[s.Path] = i
		}
	}
	arrows := causeArrows(boxes, boxOf, !slices.ContainsFunc(stacks, func(s api.StackResult) bool { return len(s.Causes) > 0 }))
	out.WriteString(strings.Join(arrows[:min(len(arrows), graphArrows)], ""))
	for _, status := range statusOrder {
		var ids []string
		for i, box := range boxes {
			if box.stacks[0].Status == status {
				ids = append(ids, fmt.Sprintf("s%d", i))
			}
		}
		if len(ids) > 0 && boxStyles[status] != "" {
			fmt.Fprintf(&out, "  classDef %s %s,color:#111827\n  class %s %[1]s\n", status, boxStyles[status], strings.Join(ids, ","))
		}
	}
	note := ""
	if len(arrows) > graphArrows {
		note = fmt.Sprintf("\n_%s left out._\n", plural(len(arrows)-graphArrows, "arrow"))
	}
	return "```mermaid\nflowchart LR\n" + out.String() + "```\n" + note
}

// causeBoxes gives each stack a box if they are few. Otherwise only the causes of the most others
// have their own, and the rest share one for each environment and status.
func causeBoxes(stacks []api.StackResult) []stackGroup {
	effects := map[string]int{}
	for _, s := range stacks {
		for _, cause := range s.Causes {
			effects[cause]++
		}
	}
	ranked := slices.SortedStableFunc(slices.Values(stacks), func(a, b api.StackResult) int { return effects[b.Path] - effects[a.Path] })
	if len(ranked) > graphBoxes {
		ranked = lists.Filter(ranked[:graphBoxes/3], func(s api.StackResult) bool { return effects[s.Path] > 1 })
	}
	return groupStacks(stacks, func(s api.StackResult) string {
		if slices.ContainsFunc(ranked, func(own api.StackResult) bool { return own.Path == s.Path }) {
			return s.Path
		}
		return s.Environment + "\x00" + string(s.Status)
	})
}

func boxLabel(stacks []api.StackResult) string {
	first := stacks[0]
	title, detail := first.Path, ""
	if len(stacks) > 1 {
		title = plural(len(stacks), "stack") + " in " + first.Environment
	}
	if first.Status == api.Planned || first.Status == api.Previewed || first.Status == api.Succeeded {
		detail = changeCounts(first.Status == api.Succeeded, stacks...)
	}
	return mermaidText(clipStart(title, 80)) + "<br>" + mermaidText(cmp.Or(detail, string(first.Status)))
}

// causeArrows lead from causes. In a result that has none, such as an apply's, they are dotted and show the order.
func causeArrows(boxes []stackGroup, boxOf map[string]int, dotted bool) (arrows []string) {
	linked := map[[2]int]bool{}
	for to, box := range boxes {
		for _, s := range box.stacks {
			sources, arrow := s.Causes, "-->"
			if dotted {
				sources, arrow = s.Upstreams, "-.->"
			}
			for _, source := range sources {
				from, drawn := boxOf[source]
				if !drawn || from == to || linked[[2]int{from, to}] {
					continue
				}
				label := ""
				if outputs := outputsOwedTo(s.Reason, source); outputs != "" && len(box.stacks) == 1 {
					label = `|"` + mermaidText(clipEnd(outputs, 40)) + `"|`
				}
				linked[[2]int{from, to}], arrows = true, append(arrows, fmt.Sprintf("  s%d %s%s s%d\n", from, arrow, label, to))
			}
		}
	}
	return arrows
}

// outputsOwedTo finds in a reason, like "id comes from vpc; zone changes in dns", the outputs of one upstream.
func outputsOwedTo(reason, upstream string) string {
	reason, _, _ = strings.Cut(reason, ", and ")
	for part := range strings.SplitSeq(reason, "; ") {
		for _, verb := range []string{" comes from ", " come from ", " changes in ", " change in "} {
			if outputs, ok := strings.CutSuffix(part, verb+upstream); ok {
				return outputs
			}
		}
	}
	return ""
}
