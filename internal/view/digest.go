package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/lists"
)

// A digest is a plan of many stacks as a reviewer reads it: each change once, however many stacks have it.

// attributeLines is how many lines one attribute gets in a digest.
const attributeLines = 12

// A sharedChange is one that some stacks have alike.
type sharedChange struct {
	api.Change
	stacks     []string
	reasons    []string
	attributes []attributeDiff
	// origins has the upstream outputs behind the attributes, by the attributes' names.
	origins map[string][]string
}

var byWeight = []api.Action{api.Delete, api.Replace, api.Forget, api.Update, api.Import, api.Move, api.Invoke, api.Create, api.Read}

// digestOf returns the changes that are still to be applied, the gravest first. A deferred stack's rest on mocks.
func digestOf(r *api.Result) (digest []*sharedChange) {
	alike := map[string]*sharedChange{}
	for _, s := range r.Stacks {
		if isDrift(r) || (s.Status != api.Planned && s.Status != api.Previewed && (s.Status != api.Stopped || r.Command != "plan")) {
			continue
		}
		parts, origins := map[api.Change]diffPart{}, map[string][]api.Origin{}
		for _, part := range diffParts(s) {
			parts[part.Change] = part
		}
		for _, o := range s.Origins {
			origins[o.Address] = append(origins[o.Address], o)
		}
		for _, c := range s.Changes {
			attributes := worthShowing(parts[c], origins[c.Address])
			reasons := parts[c].reasons()
			key := fmt.Sprintf("%q %q %#v", c, reasons, attributes)
			if alike[key] == nil {
				alike[key] = &sharedChange{Change: c, reasons: reasons, attributes: attributes, origins: map[string][]string{}}
				digest = append(digest, alike[key])
			}
			shared := alike[key]
			shared.stacks = append(shared.stacks, oneLine(s.Path))
			for _, o := range origins[c.Address] {
				shared.origins[o.Attribute] = append(shared.origins[o.Attribute], oneLine(o.Output+" of "+o.Stack))
			}
		}
	}
	slices.SortStableFunc(digest, func(a, b *sharedChange) int {
		return cmp.Compare(slices.Index(byWeight, a.Action), slices.Index(byWeight, b.Action))
	})
	return digest
}

// worthShowing leaves out what every new object has: its own settings, and ids that are not known yet.
func worthShowing(part diffPart, origins []api.Origin) (shown []attributeDiff) {
	for _, a := range part.attributes() {
		fromUpstream := slices.ContainsFunc(origins, func(o api.Origin) bool { return o.Attribute == a.name })
		switch {
		case part.Action == api.Delete, part.Action == api.Create && !fromUpstream:
			continue
		case a.unknown && part.Action == api.Replace && !a.forces && !fromUpstream:
			continue
		case a.unknown:
			a.lines = []string{a.lines[0][:2] + a.name + " = " + unknownText}
		}
		shown = append(shown, a)
	}
	return slices.Concat(lists.Filter(shown, func(a attributeDiff) bool { return a.forces }), lists.Filter(shown, func(a attributeDiff) bool { return !a.forces }))
}

// lines words the attributes, each with its notes on its first line.
func (c *sharedChange) lines() (lines []string) {
	if len(c.reasons) > 0 {
		lines = append(lines, "  # "+clipBytes(strings.Join(c.reasons, "; "), 400))
	}
	for _, a := range c.attributes {
		var notes []string
		if a.forces {
			notes = append(notes, "forces replacement")
		}
		if origins := lists.Distinct(c.origins[a.name]); len(origins) > 0 {
			notes = append(notes, "from "+firstFew(origins, itself))
		}
		own := lists.Map(a.lines, func(line string) string { return clipBytes(line, 400) })
		if len(notes) > 0 {
			own[0] += " # " + strings.Join(notes, "; ")
		}
		if cut := len(own) - attributeLines; cut > 0 { // the old text of a rewrite is at the start, and the new at the end
			own = slices.Replace(own, attributeLines/2, attributeLines/2+cut, "    … "+plural(cut, "more line"))
		}
		lines = append(lines, own...)
	}
	return lines
}

// A digestGroup is the changes of a digest that have the same action and the same stacks.
type digestGroup struct {
	stacks  []string
	changes []*sharedChange
}

func groupDigest(digest []*sharedChange) (groups []*digestGroup) {
	byKey := map[string]*digestGroup{}
	for _, c := range digest {
		stacks := lists.Distinct(c.stacks)
		key := fmt.Sprintf("%q %q", c.Action, stacks)
		if byKey[key] == nil {
			byKey[key] = &digestGroup{stacks: stacks}
			groups = append(groups, byKey[key])
		}
		byKey[key].changes = append(byKey[key].changes, c)
	}
	return groups
}

func actionStyle(action api.Action) style {
	return cmp.Or(map[api.Action]style{api.Delete: red, api.Replace: red, api.Update: yellow, api.Create: green}[action], cyan)
}

// abridges reports whether a plan's digest stands in for the engine's text.
func (s *Screen) abridges() bool { return s.Terminal && !s.FullDiff && !s.Bare }

func (s *Screen) digest(groups []*digestGroup, columns int) string {
	var out strings.Builder
	for _, g := range groups {
		for _, line := range wrapWords("In "+strings.Join(g.stacks, ", ")+":", columns) {
			out.WriteString(s.paint(bold, line) + "\n")
		}
		for _, c := range g.changes {
			out.WriteString("  " + s.paint(actionStyle(c.Action), oneLine(string(c.Action))) + " " + oneLine(c.Address) + "\n")
			for _, line := range c.lines() {
				out.WriteString("      " + line + "\n")
			}
		}
		out.WriteString("\n")
	}
	return out.String() + s.paint(faint, "For the engine's whole text, add --full-diff.") + "\n"
}

// engineRemarks returns the warnings in the engine's texts, each once.
func engineRemarks(r *api.Result) []remark {
	var found remarks
	for _, s := range r.Stacks {
		var texts []string
		for _, line := range cleanLines(engineWarnings(planText(s.Diff)), false) {
			text := strings.TrimPrefix(strings.TrimPrefix(line, "│"), " ")
			if warningHead.MatchString(line) {
				texts = append(texts, strings.TrimPrefix(text, "Warning: "))
			} else if len(texts) > 0 && text != "" && !strings.ContainsAny(line, "╷╵") {
				texts[len(texts)-1] += "\n" + strings.TrimPrefix(line, "│ ")
			}
		}
		for _, text := range lists.Distinct(texts) {
			found.add("Warning of the engine", text, s.Path)
		}
	}
	return found.list
}
