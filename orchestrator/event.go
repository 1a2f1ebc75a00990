package orchestrator

import (
	"sync"
	"time"

	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/journal"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/project"
	"github.com/terrace-iac/terrace/internal/runner"
)

// A reporter sends events to the caller, and keeps the stacks' logs and warnings.
type reporter struct {
	onEvent func(Event)
	project *project.Project
	name    func(dir string) string
	logs    *journal.Logs // nil if none are kept

	mu       sync.Mutex
	warnings map[string][]string // by stack
}

func (p *reporter) emit(e Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if e.Kind == Warning {
		p.warnings[e.Stack] = append(p.warnings[e.Stack], e.Text)
	}
	if e.Time = time.Now(); p.onEvent != nil {
		p.onEvent(e)
	}
}

func (p *reporter) warningsOf(stack string) []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return lists.Distinct(p.warnings[stack])
}

var eventKinds = map[runner.Kind]EventKind{
	runner.Stdout: Stdout, runner.Stderr: Stderr, runner.Data: Data, runner.Step: StackStep, runner.Info: Notice, runner.Warning: Warning,
}

func (p *reporter) message(m runner.Message) {
	e := Event{Kind: eventKinds[m.Kind], Text: m.Text}
	if m.Dir != "" {
		e.Stack = p.name(m.Dir)
		switch {
		case p.logs == nil || m.Kind == runner.Data:
		case m.Kind == runner.Step:
			p.logs.Write(p.project.Path(m.Dir), "--- "+m.Text)
		default:
			p.logs.Write(p.project.Path(m.Dir), engine.Uncoloured(m.Text))
		}
	}
	if e.Kind != "" {
		p.emit(e)
	}
}
