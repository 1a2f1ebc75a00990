package view

import (
	"regexp"
	"slices"
	"strings"

	"github.com/terrace-iac/terrace/internal/api"
)

// The engine's text is taken apart here, and not its plan: the text has its secrets masked, says what
// forces a replacement, and is in every summary and bundle. What is not understood is only left unabridged.

// A diffPart is the lines about one resource, or those between two. The latter have no change.
type diffPart struct {
	api.Change
	lines []string
	marks string
}

// weighs reports whether the part is about something that exists and is changed or lost.
func (p diffPart) weighs() bool {
	return p.Destructive() || p.Action == api.Update || p.Action == api.Forget
}

func diffParts(s api.StackResult) (parts []diffPart) {
	actions := map[string]api.Action{}
	for _, c := range s.Changes {
		if _, met := actions[c.Address]; !met { // a deposed object follows the current one
			actions[c.Address] = c.Action
		}
	}
	lines := diffLines(s.Diff)
	marks := diffMarks(lines)
	// What comes before this is about changes outside the code.
	actionsFrom := slices.IndexFunc(lines, func(line string) bool { return strings.HasSuffix(line, " will perform the following actions:") })
	var starts []int
	for i, line := range lines {
		title := marks[i] == '#' && !strings.HasPrefix(line, "  # (") && !strings.HasPrefix(line, "  # Warning: ")
		if i == 0 || title || (line != "" && line[0] != ' ' && marks[i] == ' ' && parts[len(parts)-1].Address != "") {
			part := diffPart{}
			if title && i > actionsFrom {
				part.Change = changeNamed(line[len("  # "):], actions)
			}
			parts, starts = append(parts, part), append(starts, i)
		}
	}
	for i, start := range starts {
		end := append(starts, len(lines))[i+1]
		parts[i].lines, parts[i].marks = lines[start:end], marks[start:end]
	}
	return parts
}

// changeNamed finds the change with whose address a title begins. A key may hold spaces.
func changeNamed(title string, actions map[string]api.Action) api.Change {
	if _, to, moved := strings.Cut(title, movedTo); moved && actions[to] == api.Move {
		return api.Change{Address: to, Action: api.Move}
	}
	for i, c := range title {
		if action := actions[title[:i]]; c == ' ' && action != "" {
			if strings.HasPrefix(title[i:], " (deposed") {
				action = api.Delete
			}
			return api.Change{Address: title[:i], Action: action}
		}
	}
	return api.Change{}
}

// reasons returns what the engine says of a change as a whole, beyond its action.
func (p diffPart) reasons() (found []string) {
	for i, line := range p.lines {
		text, comment := strings.CutPrefix(line, "  # ")
		from, _, moved := strings.Cut(text, movedTo)
		switch reason := titleReason.FindString(strings.TrimPrefix(text, p.Address)); {
		case i == 0 && moved && p.Action == api.Move:
			found = append(found, "moved from "+from)
		case i == 0 && reason != "":
			found = append(found, reason)
		case i > 0 && comment:
			found = append(found, strings.TrimSuffix(strings.TrimPrefix(text, "("), ")"))
		case strings.HasPrefix(line, "+/- "):
			found = append(found, "the new object is created first")
		}
	}
	return found
}

const (
	movedTo     = " has moved to "
	forcesNote  = " # forces replacement"
	unknownText = "(known after apply)"
	// attributeColumn is where the names of a resource's own attributes start.
	attributeColumn = len("      ~ ")
)

// An attributeDiff is the lines of one attribute or nested block, without those that stay the same.
type attributeDiff struct {
	name            string
	lines           []string
	forces, unknown bool
}

var (
	attributeHead = regexp.MustCompile(`^      [-+~] ([\w-]+)`)
	paddedEquals  = regexp.MustCompile(`^( *[-+~] (?:[\w-]+|"[^"]*")) +=`)
	titleReason   = regexp.MustCompile(`deposed object|tainted|due to changes in replace_triggered_by|as requested`)
	// tellingLine has no mark, and yet says which item changes, or stands for the change.
	tellingLine = regexp.MustCompile(`^ *((name|id|key) += ".*"|\(sensitive value\))$`)
	closingLine = regexp.MustCompile(`^ *([]})]|EOT)`)
)

// attributes returns those that a part changes.
func (p diffPart) attributes() (found []attributeDiff) {
	var open []int // the columns of the changed values that are not closed yet
	for i, line := range p.lines {
		column, changed := len(line)-len(strings.TrimLeft(line, " ")), strings.ContainsRune("+-~", rune(p.marks[i]))
		if head := attributeHead.FindStringSubmatch(line); head != nil && changed {
			found, open = append(found, attributeDiff{name: head[1]}), nil
		} else if len(open) == 0 {
			continue
		}
		text := strings.TrimSuffix(line, forcesNote)
		switch last := len(open) - 1; {
		case changed && (strings.HasSuffix(text, "<<-EOT") || strings.ContainsAny(text[len(text)-1:], "{[(")):
			open = append(open, column+2)
		case changed:
		case column == open[last] && closingLine.MatchString(line):
			open = open[:last]
		case text == line && !tellingLine.MatchString(line):
			continue
		}
		a := &found[len(found)-1]
		a.lines, a.forces = append(a.lines, paddedEquals.ReplaceAllString(text, "$1 =")[min(column, attributeColumn-2):]), a.forces || text != line
		a.unknown = len(open) == 0 && strings.HasSuffix(text, unknownText)
	}
	return found
}
