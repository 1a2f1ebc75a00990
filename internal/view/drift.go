package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/lists"
)

// longestValue is the most columns that a value gets. A summary file has it whole.
const longestValue = 240

var driftStyles = map[api.DriftClass]style{
	api.WouldRevert: red, api.Silent: yellow, api.Unapplied: cyan, api.Ignored: faint,
}

// Drift prints the findings of a look for drift by owner and stack, each with its ways out unless
// brief is set. Then come what is unmanaged, the baseline's outdated lines, and the verdict.
func (s *Screen) Drift(r *api.Result, brief bool) {
	if len(r.Stacks) == 0 && len(r.Unmanaged) == 0 && r.Error != "" {
		return
	}
	var parts []string
	drifted := lists.Filter(r.Stacks, func(stack api.StackResult) bool { return len(stack.Drift) > 0 })
	slices.SortStableFunc(drifted, func(a, b api.StackResult) int { return cmp.Compare(a.Owner, b.Owner) })
	for _, stack := range drifted {
		parts = append(parts, s.driftOfStack(stack, brief))
	}
	if len(r.Unmanaged) > 0 {
		parts = append(parts, s.driftUnmanaged(r.Unmanaged, brief))
	}
	if len(r.Outdated) > 0 {
		parts = append(parts, s.paint(bold, "Accepted, but no longer applies")+"\n"+indent(strings.Join(r.Outdated, "\n"), "  ")+"\n")
	}
	s.write(s.Stdout, "\n"+strings.Join(append(parts, s.driftVerdict(r)), "\n")+"\n")
}

func (s *Screen) driftOfStack(stack api.StackResult, brief bool) string {
	var out strings.Builder
	out.WriteString(s.paint(bold, oneLine(stack.Path)))
	if stack.Owner != "" {
		out.WriteString("  " + oneLine(stack.Owner))
	}
	out.WriteString("\n")
	for i, f := range stack.Drift {
		fmt.Fprintf(&out, "  %s  %s  %s\n", s.paint(driftStyles[f.Class], string(f.Class)), oneLine(f.Address), s.paint(faint, "("+oneLine(f.Detail)+")"))
		for _, a := range f.Attributes {
			out.WriteString("      " + s.driftAttribute(a) + "\n")
		}
		// One apply serves all that is unapplied.
		if repeated := i+1 < len(stack.Drift) && slices.Equal(f.Remedies, stack.Drift[i+1].Remedies); !brief && !repeated {
			out.WriteString(s.driftRemedies(f.Remedies))
		}
	}
	return out.String()
}

func (s *Screen) driftAttribute(a api.Attribute) string {
	before, after := clipEnd(oneLine(a.Before), longestValue), clipEnd(oneLine(a.After), longestValue)
	switch path, isItem := strings.CutSuffix(oneLine(a.Path), "[]"); {
	case isItem && a.Before == "null":
		return path + ": " + s.paint(green, "+ ") + after
	case isItem && a.After == "null":
		return path + ": " + s.paint(red, "- ") + before
	}
	return oneLine(a.Path) + ": " + before + " -> " + after
}

func (s *Screen) driftRemedies(remedies []api.Remedy) string {
	var out strings.Builder
	for _, remedy := range remedies {
		out.WriteString("    " + s.paint(faint, remedy.Title+":") + "\n" + indent(cleanText(remedy.Text), "      ") + "\n")
	}
	return out.String()
}

func (s *Screen) driftUnmanaged(list []api.Unmanaged, brief bool) string {
	var out strings.Builder
	for i, u := range list {
		if i == 0 || list[i-1].Inventory != u.Inventory {
			out.WriteString(s.paint(bold, fmt.Sprintf("inventory %q", u.Inventory)) + "\n")
		}
		out.WriteString("  " + s.paint(yellow, "unmanaged") + "  " + oneLine(u.ID) + "\n")
		if !brief {
			out.WriteString(s.driftRemedies(slices.DeleteFunc(slices.Clone(u.Remedies), func(remedy api.Remedy) bool {
				return i+1 < len(list) && slices.Contains(list[i+1].Remedies, remedy)
			})))
		}
	}
	return out.String()
}

// driftVerdict still counts the findings if a part could not be checked.
func (s *Screen) driftVerdict(r *api.Result) string {
	v := findingsVerdict(r)
	if unchecked := withStatus(r.Stacks, api.Failed, api.Cancelled); r.ExitCode != api.ExitDone && r.ExitCode != api.ExitChanges {
		var parts []string
		if len(unchecked) > 0 {
			parts = append(parts, fmt.Sprintf("%d of %s not checked", len(unchecked), plural(len(r.Stacks), "stack")))
		}
		v = verdict{"Not all could be checked", strings.TrimSuffix(strings.Join(append(parts, v.detail), ", "), ", "), api.Failed}
	}
	return withDetail(s.paint(bold+";"+statusStyle(v.like), v.head), v.detail)
}
