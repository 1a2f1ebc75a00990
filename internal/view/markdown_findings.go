package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/lists"
)

// classMeanings say what the next apply would do about a finding.
var classMeanings = map[api.DriftClass]string{
	api.WouldRevert: "the next apply would undo it",
	api.Silent:      "no plan shows it",
	api.Ignored:     "it is under ignore_changes",
	api.Unapplied:   "the code is ahead of the state",
}

// findings writes a drift result: by owner, then what no stack manages, then what is accepted.
func (d *document) findings(r *api.Result) {
	drifted := lists.Filter(r.Stacks, func(s api.StackResult) bool { return len(s.Drift) > 0 })
	owners := groupStacks(drifted, func(s api.StackResult) string { return s.Owner })
	slices.SortStableFunc(owners, func(a, b stackGroup) int { return cmp.Compare(cmp.Or(a.name, "\xff"), cmp.Or(b.name, "\xff")) })
	var rows, items []string
	for _, owner := range owners {
		name, classes := cmp.Or(mdName(owner.name), "No owner"), map[api.DriftClass]int{}
		head := "\n### " + name + "\n"
		for _, s := range owner.stacks {
			for _, f := range s.Drift {
				classes[f.Class]++
				items, head = append(items, head+mdFinding(s.Path, f)), ""
			}
		}
		rows = append(rows, mdRow(name, fmt.Sprint(len(owner.stacks)), fmt.Sprint(classes[api.WouldRevert]),
			fmt.Sprint(classes[api.Silent]), fmt.Sprint(classes[api.Ignored]), fmt.Sprint(classes[api.Unapplied])))
	}
	d.section("| Owner | Stacks | Would revert | Silent | Ignored | Unapplied |\n|---|--:|--:|--:|--:|--:|\n", rows, "", 5000, "owner")
	d.section("", items, "", d.room()*3/4, "finding")

	items = nil
	for _, u := range r.Unmanaged {
		items = append(items, "\n"+mdName(u.ID)+" in the inventory "+mdName(u.Inventory)+"\n"+mdRemedies(u.Remedies))
	}
	d.section("### Unmanaged\n", items, "", d.room()*3/4, "unmanaged resource")
	d.accepted(r)
}

func mdFinding(stack string, f api.Finding) string {
	text := fmt.Sprintf("\n**%s** in %s: %s", mdName(f.Address), mdName(stack), mdProse(string(f.Class)))
	if meaning := classMeanings[f.Class]; meaning != "" {
		text += " (" + meaning + ")"
	}
	if f.Detail != "" {
		text += ", " + mdProse(f.Detail)
	}
	var lines []string
	for _, a := range f.Attributes {
		if a.Before != "null" {
			lines = append(lines, "- "+oneLine(a.Path+" = "+a.Before))
		}
		if a.After != "null" {
			lines = append(lines, "+ "+oneLine(a.Path+" = "+a.After))
		}
	}
	if text += "\n"; len(lines) > 0 {
		block, _ := mdBlock("diff", lines, 2000)
		text += "\n" + block
	}
	return text + mdRemedies(f.Remedies)
}

func mdRemedies(remedies []api.Remedy) string {
	var parts []string
	for _, remedy := range remedies {
		block, _ := mdBlock("text", cleanLines(strings.TrimRight(remedy.Text, "\n"), false), 3000)
		parts = append(parts, "→ "+mdProse(remedy.Title)+"\n\n"+block)
	}
	if len(parts) == 0 {
		return ""
	}
	return "\n" + mdFold("What to do", strings.Join(parts, "\n"))
}

func (d *document) accepted(r *api.Result) {
	var outdated, rows []string
	for _, line := range r.Outdated {
		outdated = append(outdated, "- "+mdName(line)+"\n")
	}
	d.section("### Lines of the baseline that no longer apply\n\n", outdated, "", d.room()/2, "outdated line")
	for _, s := range r.Stacks {
		for _, f := range s.Accepted {
			rows = append(rows, mdRow(mdName(s.Path), mdName(f.Address), mdProse(string(f.Class))))
		}
	}
	for _, u := range r.AcceptedUnmanaged {
		rows = append(rows, mdRow("", mdName(u.ID), "unmanaged"))
	}
	head := "### Accepted\n\n" + foldStart(plural(len(rows), "finding")+" that the baseline accepts") + "| Stack | Resource | Class |\n|---|---|---|\n"
	d.section(head, rows, foldEnd, d.room(), "accepted finding")
}
