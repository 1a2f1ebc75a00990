package view

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/terrace-iac/terrace/internal/api"
)

// The cursor rests on an empty line above the live view. To erase from there down is right however
// the terminal has rewrapped the view, and the echo of a key lands on no line that matters.
const (
	// eraseBelow steps aside first: from the top left corner, some terminals save what they erase.
	eraseBelow = "\r\x1b[K\x1b[C\x1b[J\r"
	wrapOff    = "\x1b[?7l"
	wrapOn     = "\x1b[?7h"
)

var spinner = []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")

// A board is the state of one phase.
type board struct {
	phase string
	began time.Time
	// done counts the failed too.
	total, done, failed int
	running             []*runningStack // the oldest first
}

type runningStack struct {
	name, step string
	// latest is its last line in this step.
	latest          string
	started, pulsed time.Time
	held            []outputLine
}

func (b *board) find(name string) *runningStack {
	if i := slices.IndexFunc(b.running, func(s *runningStack) bool { return s.name == name }); i >= 0 {
		return b.running[i]
	}
	return nil
}

func (b *board) finish(r *api.StackResult) {
	b.running = slices.DeleteFunc(b.running, func(s *runningStack) bool { return s.name == r.Path })
	if b.done++; r.Status == api.Failed {
		b.failed++
	}
}

// activity is the stack's step, and its last words.
func (s *runningStack) activity() string {
	return withDetail(oneLine(s.step), strings.Join(strings.Fields(cleanText(s.latest)), " "))
}

func (p *Progress) draw(now time.Time) {
	if p.ticker == nil || !p.screen.Terminal {
		return
	}
	columns, rows := p.screen.size()
	// The last column stays free, and half the window is left to what has been printed.
	lines := p.frame(now, columns-1, rows/2)
	if len(lines) == 0 {
		p.erase()
		return
	}
	frame := fmt.Sprintf("%s%s\n%s%s\r\x1b[%dA", eraseBelow, wrapOff, strings.Join(lines, "\n"), wrapOn, len(lines))
	if frame != p.drawn {
		p.drawn = frame
		_, _ = io.WriteString(p.screen.Stderr, frame)
	}
}

func (p *Progress) erase() {
	if p.drawn != "" {
		p.drawn = ""
		_, _ = io.WriteString(p.screen.Stderr, eraseBelow)
	}
}

// frame returns the live view, within the columns and rows given.
func (p *Progress) frame(now time.Time, columns, rows int) []string {
	if rows < 1 || columns < 1 {
		return nil
	}
	lines, shown := []string{p.headline(now, columns)}, p.running
	if len(shown) > rows-1 {
		shown = shown[:max(rows-2, 0)]
	}
	nameColumns := 0
	for _, stack := range shown {
		nameColumns = max(nameColumns, textWidth(oneLine(stack.name)))
	}
	for _, stack := range shown {
		lines = append(lines, p.runningLine(stack, now, min(nameColumns, max(columns-22, columns/2)), columns))
	}
	if hidden := len(p.running) - len(shown); hidden > 0 && rows > 1 {
		lines = append(lines, p.screen.paint(faint, clipEnd(fmt.Sprintf("  and %d more", hidden), columns)))
	}
	return lines
}

func (p *Progress) headline(now time.Time, columns int) string {
	s := p.screen
	counts := fmt.Sprintf("%d done, %d running, %d waiting", p.done, len(p.running), max(p.total-p.done-len(p.running), 0))
	if p.failed > 0 {
		counts = strings.Replace(counts, " done", " done ("+s.paint(red, fmt.Sprintf("%d failed", p.failed))+")", 1)
	}
	phase, rest := s.paint(bold, oneLine(p.phase)), counts+"  "+s.paint(faint, clock(now.Sub(p.began)))
	room := columns - textWidth(phase+rest) - 4
	switch {
	case room >= 8:
		return phase + "  " + p.bar(min(room, 24)) + "  " + rest
	case room >= -2:
		return phase + "  " + rest
	}
	return clipEnd(uncoloured(counts), columns)
}

func (p *Progress) bar(columns int) string {
	share := func(stacks int) int { return min(columns*stacks/max(p.total, 1), columns) }
	done, begun := share(p.done), share(p.done+len(p.running))
	return p.screen.paint(green, strings.Repeat("━", done)) + p.screen.paint(cyan, strings.Repeat("╍", begun-done)) +
		p.screen.paint(faint, strings.Repeat("─", columns-begun))
}

func (p *Progress) runningLine(stack *runningStack, now time.Time, nameColumns, columns int) string {
	elapsed := max(now.Sub(stack.started), 0)
	turn := p.screen.paint(cyan, string(spinner[int(elapsed/frameEvery)%len(spinner)]))
	line := fmt.Sprintf("%s %s  %5s", turn, padRight(clipStart(oneLine(stack.name), nameColumns), nameColumns), clock(elapsed))
	if textWidth(line) > columns {
		return clipEnd(uncoloured(line), columns)
	}
	if activity := clipEnd(stack.activity(), columns-textWidth(line)-2); activity != "" {
		line += "  " + p.screen.paint(faint, activity)
	}
	return line
}

func clock(d time.Duration) string {
	seconds := int(max(d, 0).Seconds())
	return fmt.Sprintf("%d:%02d", seconds/60, seconds%60)
}
