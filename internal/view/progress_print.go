package view

import (
	"cmp"
	"io"
	"strings"
	"time"
)

// printBlock prints a stack's lines, in a CI system as a group. A runner reads the two streams
// apart, so the group holds only stdout, and stderr follows in plain sight.
func (p *Progress) printBlock(name, title string, lines []outputLine) {
	if !p.folds() {
		p.printLines(name, lines)
		return
	}
	var folded strings.Builder
	var rest []outputLine
	for _, line := range lines {
		if line.stderr {
			rest = append(rest, line)
		} else {
			folded.WriteString(p.named(name, line))
		}
	}
	from, to := time.Now(), time.Now()
	if stack := p.find(name); stack != nil {
		from = stack.started
	}
	if folded.Len() > 0 {
		p.groups++
		p.put(p.screen.Stdout, p.ci.group(p.groups, name+" "+title, folded.String(), from, to))
	}
	p.printLines(name, rest)
}

// printLines prints each run of lines for one stream in one piece.
func (p *Progress) printLines(name string, lines []outputLine) {
	var out strings.Builder
	for i, line := range lines {
		if out.WriteString(p.named(name, line)); i+1 < len(lines) && lines[i+1].stderr == line.stderr && out.Len() < pieceLength {
			continue
		}
		if line.stderr {
			p.put(p.screen.Stderr, out.String())
		} else {
			p.put(p.screen.Stdout, out.String())
		}
		out.Reset()
	}
}

func (p *Progress) say(name, text string) { p.tell(infoLevel, name, "", text) }

// tell prints a message of terrace's own.
func (p *Progress) tell(l level, name, label, text string) {
	if p.screen.LogFormat == "" {
		p.printLines(name, []outputLine{{text: label + text, stderr: true}})
		return
	}
	if p.single && name == "." {
		name = ""
	}
	p.put(p.screen.Stderr, p.screen.logLines(time.Now(), l, name, cmp.Or(text, "output:")))
}

// named makes text fit to print, with the stack's name before each line.
func (p *Progress) named(name string, line outputLine) string {
	prefix := ""
	if name != "" && (!p.single || name != ".") && (!p.screen.Bare || line.stderr) {
		prefix = p.screen.paint(faint, "["+oneLine(name)+"]") + " "
	}
	var out strings.Builder
	for _, text := range cleanLines(line.text, p.screen.Color) {
		out.WriteString(defuse(strings.TrimRight(prefix+text, " ")) + "\n")
	}
	return out.String()
}

// data prints an answer that a program may read, so its value changes only for a terminal.
func (p *Progress) data(name, text string) {
	if stack := p.find(name); stack != nil {
		p.release(stack)
	}
	p.say(name, "")
	if p.screen.Terminal {
		text = safeText(strings.TrimSuffix(text, "\n"), p.screen.Color) + "\n"
	}
	p.put(p.screen.Stdout, string(defuseJSON([]byte(text))))
}

// put writes where the live view was.
func (p *Progress) put(to io.Writer, text string) {
	p.erase()
	_, _ = io.WriteString(to, text) // a closed pipe must not stop a run
}
