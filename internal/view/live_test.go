package view

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/terrace-iac/terrace/internal/api"
)

// An emulator is as much of a terminal as the live view uses. The cursor cannot go back into lines
// that have scrolled out of the window, and a sequence that it does not know is kept as text.
type emulator struct {
	mu            sync.Mutex
	columns, rows int
	lines         []string
	top, row      int
}

var emulatorToken = regexp.MustCompile(`(?s)\r\x1b\[K\x1b\[C\x1b\[J\r|\r\x1b\[(\d+)A|\x1b\[[0-9;]*m|\x1b\[\?7[hl]|[^\r\n\x1b]+|.`)

func (e *emulator) Write(data []byte) (int, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, token := range emulatorToken.FindAllStringSubmatch(string(data), -1) {
		for len(e.lines) <= e.row {
			e.lines = append(e.lines, "")
		}
		switch up, _ := strconv.Atoi(token[1]); {
		case up > 0:
			e.row = max(e.row-up, e.top)
		case strings.HasSuffix(token[0], "J\r"):
			e.lines = e.lines[:e.row]
		case token[0] == "\n":
			e.row++
			e.top = max(e.top, e.row-e.rows+1)
		case !strings.HasPrefix(token[0], "\x1b["):
			e.lines[e.row] += token[0]
		}
	}
	return len(data), nil
}

// String is the scrollback and the window.
func (e *emulator) String() string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return strings.TrimRight(strings.Join(e.lines, "\n"), "\n")
}

func (e *emulator) resize(columns, rows int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.columns, e.rows = columns, rows
}

func (e *emulator) progress() *Progress {
	return (&Screen{Stdout: e, Stderr: e, Terminal: true, Color: true, window: func() (int, int) {
		e.mu.Lock()
		defer e.mu.Unlock()
		return e.columns, e.rows
	}}).Progress(false)
}

func TestLiveViewLeavesACleanScrollback(t *testing.T) {
	e := &emulator{columns: 80, rows: 8}
	p := e.progress()
	defer p.Close()
	startStacks(p, "apply", 3, "a", "b", "c", "d", "e")
	tell(p, api.StackStep, "b", "hook login")
	tell(p, api.Stdout, "b", "open this page")
	tell(p, api.StackStep, "b", "apply")
	tell(p, api.Stdout, "a", "one")
	tell(p, api.Stdout, "b", "No changes. All is well.")
	p.tick(time.Now())
	wantInOrder(t, e.String(), "[b] open this page\n\n", "0 done, 5 running, 3 waiting", " a ", "apply: one", "and 3 more")

	e.resize(30, 4)
	p.tick(time.Now())
	tell(p, api.Warning, "c", "careful")
	tell(p, api.Stdout, "a", "two")
	endWith(p, api.StackResult{Path: "b", Status: api.Succeeded})
	endWith(p, api.StackResult{Path: "a", Status: api.Failed})
	tell(p, api.PhaseEnded, "", "apply")
	p.tick(time.Now())
	tell(p, api.Notice, "", "between phases")
	wantText(t, e.String(), "apply: 8 stacks\n[b] open this page\n[c] Warning: careful\n[b] succeeded\n[a] one\n[a] two\n[a] failed\nbetween phases")
}

func TestFrame(t *testing.T) {
	p := (&Screen{}).Progress(false)
	p.board = board{phase: "apply", began: second(0), total: 8, done: 4, failed: 1, running: []*runningStack{
		{name: "envs/prod/k8s", step: "apply", latest: "\x1b[1mx.cluster: Still creating... [1m10s elapsed]\x1b[0m", started: second(5)},
		{name: "dns", step: "init", started: second(79)},
	}}
	wantText(t, strings.Join(p.frame(second(80), 70, 5), "\n"), `apply  ━━━━━━━━╍╍╍╍────  4 done (1 failed), 2 running, 2 waiting  1:20
⠋ envs/prod/k8s   1:15  apply: x.cluster: Still creating... [1m10s el…
⠋ dns             0:01  init`)
}

func TestFrameFitsAnyWindow(t *testing.T) {
	type window struct {
		columns, rows int
		names         []string
	}
	windows := rapid.Custom(func(t *rapid.T) window {
		return window{rapid.IntRange(0, 120).Draw(t, "columns"), rapid.IntRange(0, 12).Draw(t, "rows"), rapid.SliceOfN(hostileMix, 0, 12).Draw(t, "names")}
	})
	seeded(t, 200, windows, func(w window) {
		p := (&Screen{Color: true}).Progress(false)
		p.board = board{phase: "plan", began: second(0), total: len(w.names) + 2, done: 1}
		for _, name := range w.names {
			p.running = append(p.running, &runningStack{name: name, step: cmp.Or(name, "x"), latest: name, started: second(0)})
		}
		lines := p.frame(second(7), w.columns, w.rows)
		for _, line := range lines {
			if len(lines) > w.rows || textWidth(line) > w.columns || strings.ContainsAny(uncoloured(line), "\x1b\r\n\t") {
				t.Fatalf("in %s: %q", fmt.Sprint(w.columns, "x", w.rows), lines)
			}
		}
	})
}
