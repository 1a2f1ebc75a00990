package view

import (
	"regexp"
	"slices"
	"strings"
)

var (
	chatter     = regexp.MustCompile(`^(\S.*: (Refreshing state\.\.\.|Reading\.\.\.|Still reading\.\.\.|Read complete after|Preparing import\.\.\.)|Acquiring state lock|\s*$)`)
	warningHead = regexp.MustCompile(`^(│ )?Warning(: |s:$)`)
	changeLine  = regexp.MustCompile(`^( *)(-/\+|\+/-|[-+~]) `)
)

// planText returns the engine's text of a plan without the lines on refreshing that lead it.
func planText(diff string) string {
	for line := range strings.Lines(diff) {
		if !chatter.MatchString(uncoloured(strings.TrimSuffix(line, "\n"))) {
			break
		}
		diff = diff[len(line):]
	}
	for diff != "" {
		last := strings.LastIndexByte(diff, '\n')
		if uncoloured(diff[last+1:]) != "" {
			break
		}
		diff = diff[:max(last, 0)]
	}
	return diff
}

// engineWarnings returns the warnings in the engine's text of a plan, which come last.
func engineWarnings(diff string) string {
	lines := strings.Split(diff, "\n")
	first := slices.IndexFunc(lines, func(line string) bool { return warningHead.MatchString(uncoloured(line)) })
	if first < 0 {
		return ""
	}
	if first > 0 && uncoloured(lines[first-1]) == "╷" {
		first--
	}
	return strings.Join(lines[first:], "\n")
}

// longestDiff is how much of one stack's diff a summary holds. Its log has the whole.
const longestDiff = 4 << 20

func boundedDiff(diff string) string {
	return excerpt(strings.NewReader(diff), int64(len(diff)), longestDiff)
}

// diffLines returns a plan's clean lines for a file, without the engine's legend.
func diffLines(diff string) []string {
	text := cleanText(boundedDiff(planText(diff)))
	if text == "" {
		return nil
	}
	lines := strings.Split(text, "\n")
	if !strings.Contains(lines[0], " used the selected providers") {
		return lines
	}
	end := slices.IndexFunc(lines, func(line string) bool { return strings.HasSuffix(line, " the following actions:") })
	if end < 0 || end+2 >= len(lines) || lines[end+1] != "" {
		return lines
	}
	return lines[end+2:]
}

// diffMarks has a character for each line of a plan: + - or ~ for a change, ! for a replacement,
// # for the title of a resource, and else a space.
func diffMarks(lines []string) string {
	marks := []byte(strings.Repeat(" ", len(lines)))
	// In a string of many lines, a dash as deep as the text is a part of the text.
	textColumn := 0
	for i, line := range lines {
		content := strings.TrimLeft(line, " ")
		column := len(line) - len(content)
		if textColumn > 0 && (column >= textColumn || content == "") {
			continue
		}
		if match := changeLine.FindStringSubmatch(line); match != nil {
			if marks[i], column = match[2][0], len(match[0]); len(match[2]) > 1 {
				marks[i] = '!'
			}
		} else if strings.HasPrefix(line, "  # ") {
			marks[i] = '#'
		}
		if textColumn == 0 && strings.HasSuffix(strings.TrimSuffix(line, " # forces replacement"), "<<-EOT") {
			textColumn = column + 4
		} else if strings.HasPrefix(content, "EOT") {
			textColumn = 0
		}
	}
	return string(marks)
}
