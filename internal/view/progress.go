package view

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/terrace-iac/terrace/internal/api"
)

const (
	frameEvery = 100 * time.Millisecond
	// pulseEvery is how often a CI log hears of a stack whose lines are held back.
	pulseEvery = time.Minute
	// heldLimit is the most lines held back for one stack.
	heldLimit = 50_000
)

// foldedPhases are the commands whose output is a log, not an answer that someone may parse.
var foldedPhases = []string{"plan", "apply", "destroy", "refresh", "init", "verify", "drift"}

// Progress shows the events of a run as they come. It is safe for concurrent use.
//
// At a terminal and in a CI system it holds a stack's lines back, and prints them in one piece.
type Progress struct {
	screen *Screen
	// single is set if the one stack's engine has the screen, so that only terrace's own words show.
	single bool
	ci     ciSystem

	mu sync.Mutex
	board
	// ticker is set while a phase holds lines back.
	ticker *time.Timer
	// hurried is set after an interrupt: terrace may be killed, and must not take lines with it.
	hurried bool
	// drawn is the live view that is on the screen.
	drawn  string
	groups int
}

// An outputLine is one line or more from the engine or a hook.
type outputLine struct {
	text         string
	stderr, hook bool
}

// Progress returns a view of a run of many stacks, or of a single one. The caller must Close it.
func (s *Screen) Progress(single bool) *Progress {
	p := &Progress{screen: s, single: single}
	if !s.Terminal && !single {
		p.ci = ciSystemOf(s.Env)
	}
	return p
}

// Close prints what is held back, and takes the live view off the screen.
func (p *Progress) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.endPhase()
}

// Notice tells of an interrupt, in between events. From then on no line is held back.
func (p *Progress) Notice(text string) {
	p.mu.Lock()
	p.hurried = true
	p.releaseAll()
	p.mu.Unlock()
	p.Event(api.Event{Kind: api.Warning, Text: text})
}

// Event shows one event.
func (p *Progress) Event(e api.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if e.Time.IsZero() {
		e.Time = time.Now()
	}
	s := p.screen
	switch e.Kind {
	case api.PhaseStarted:
		p.startPhase(e)
	case api.PhaseEnded:
		p.endPhase()
	case api.StackStarted:
		p.running = append(p.running, &runningStack{name: e.Stack, started: e.Time, pulsed: e.Time})
	case api.StackStep:
		if stack := p.find(e.Stack); stack != nil {
			stack.step, stack.latest = e.Text, ""
		}
	case api.StackEnded:
		p.endStack(e.Result)
	case api.Stdout, api.Stderr:
		p.output(e.Stack, outputLine{text: e.Text, stderr: e.Kind == api.Stderr})
	case api.Data:
		p.data(e.Stack, e.Text)
	case api.Notice:
		if !s.Quiet {
			p.say(e.Stack, e.Text)
		}
	case api.Debug:
		if s.Debug {
			p.tell(debugLevel, e.Stack, "", s.paint(faint, e.Text))
		}
	case api.Warning:
		if !s.Silent && (!s.abridges() || p.phase != "plan" || e.Stack == "") { // the summary has each of those once
			p.tell(warnLevel, e.Stack, s.paint(yellow, "Warning: "), e.Text)
		}
	}
	if p.drawn == "" {
		p.draw(e.Time)
	}
}

func (p *Progress) startPhase(e api.Event) {
	p.endPhase()
	p.board = board{phase: e.Text, began: e.Time, total: len(e.Stacks)}
	if p.single {
		return
	}
	if !p.screen.Quiet {
		p.say("", p.screen.paint(bold, fmt.Sprintf("%s: %s", oneLine(e.Text), plural(len(e.Stacks), "stack"))))
	}
	if p.screen.Terminal || p.folds() {
		p.ticker = time.AfterFunc(frameEvery, func() { p.tick(time.Now()) })
	}
}

func (p *Progress) folds() bool {
	return p.ci != "" && !p.screen.Bare && slices.Contains(foldedPhases, p.phase)
}

func (p *Progress) endPhase() {
	if p.ticker != nil {
		p.ticker.Stop()
		p.ticker = nil
	}
	p.releaseAll()
	p.running = nil
	p.erase()
}

func (p *Progress) tick(now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ticker == nil {
		return
	}
	p.ticker.Reset(frameEvery)
	p.draw(now)
	for _, stack := range p.running {
		if p.ci != "" && !p.screen.Quiet && now.Sub(stack.pulsed) >= pulseEvery {
			stack.pulsed = now
			p.say(stack.name, withDetail("still running after "+duration(now.Sub(stack.started)), stack.activity()))
		}
	}
}

func (p *Progress) output(name string, line outputLine) {
	stack := p.find(name)
	if stack == nil {
		p.printLines(name, []outputLine{line})
		return
	}
	if strings.TrimSpace(uncoloured(line.text)) != "" {
		stack.latest = line.text
	}
	line.hook = strings.HasPrefix(stack.step, "hook ")
	// A hook before the engine may wait for someone to read its words, as a login does.
	if p.ticker == nil || p.hurried || (line.hook && len(stack.held) == 0 && p.screen.Terminal) {
		p.printLines(name, []outputLine{line})
	} else if stack.held = append(stack.held, line); len(stack.held) >= heldLimit {
		p.release(stack)
	}
}

func (p *Progress) release(stack *runningStack) {
	p.printBlock(stack.name, "so far", stack.held)
	stack.held = nil
}

func (p *Progress) releaseAll() {
	for _, stack := range p.running {
		p.release(stack)
	}
}

func (p *Progress) endStack(r *api.StackResult) {
	if p.single || r == nil {
		return
	}
	var held []outputLine
	if stack := p.find(r.Path); stack != nil {
		held = stack.held
	}
	if p.screen.Terminal && r.Status == api.Succeeded && len(r.Changes) == 0 && !r.OutputsChanged {
		held = withoutIdleApply(held)
	}
	p.printBlock(r.Path, stackOutcome(*r), append(held, p.planOutput(r)...))
	p.finish(r)
	if p.screen.Quiet {
		return
	}
	status := oneLine(string(r.Status))
	line := p.screen.paint(statusStyle(r.Status), status) + strings.TrimPrefix(stackOutcome(*r), status)
	p.say(r.Path, line)
}

// planOutput is what is worth showing of a stack's plan.
func (p *Progress) planOutput(r *api.StackResult) (pieces []outputLine) {
	if p.screen.abridges() {
		return nil
	}
	text := planText(r.Diff)
	if r.Status == api.Unchanged {
		text = engineWarnings(text)
	}
	for p.phase == "plan" && text != "" { // in pieces, so that printing copies little at a time
		cut := min(len(text), pieceLength)
		rest, after, _ := strings.Cut(text[cut:], "\n")
		pieces, text = append(pieces, outputLine{text: text[:cut+len(rest)]}), after
	}
	return pieces
}

const pieceLength = 1 << 20

// withoutIdleApply drops the engine's account of an apply that had nothing to do, if it holds no warning.
func withoutIdleApply(lines []outputLine) []outputLine {
	says := func(test func(string) bool) bool {
		return slices.ContainsFunc(lines, func(l outputLine) bool { return !l.hook && test(uncoloured(l.text)) })
	}
	if says(warningHead.MatchString) || !says(func(text string) bool { return strings.HasPrefix(text, "No changes. ") }) {
		return lines
	}
	return slices.DeleteFunc(lines, func(l outputLine) bool { return !l.hook && !l.stderr })
}
