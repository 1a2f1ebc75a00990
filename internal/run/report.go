package run

import (
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/journal"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/project"
	"github.com/terrace-iac/terrace/internal/tree"
)

// A reporter sends events to the caller, and keeps a run's logs, warnings and part in the journal.
type reporter struct {
	onEvent func(api.Event)
	args    engine.Args
	started time.Time
	id      string

	// These are set by attach, before anything is emitted.
	tree    *tree.Tree
	journal journal.Journal
	logs    *journal.Logs // nil if none are kept

	mu       sync.Mutex
	warnings map[string][]string // by stack
	orphans  []api.Orphan
	// recording is set once the run is in the journal.
	recording bool
}

func newReporter(req api.Request) *reporter {
	now := time.Now()
	return &reporter{onEvent: req.OnEvent, args: req.Args, started: now, id: journal.NewID(now), warnings: map[string][]string{}}
}

// attach tells the reporter where the tree is.
func (p *reporter) attach(t *tree.Tree, args engine.Args) {
	p.tree, p.journal = t, journal.Journal{Dir: filepath.Join(t.Project.Root, project.DataDir)}
	if args.NeedsInputs() || args.WritesState() {
		p.logs = &journal.Logs{Journal: p.journal, ID: p.id}
	}
}

// logged lists the kinds of event that go into a stack's log as they are.
var logged = []api.EventKind{api.Stdout, api.Stderr, api.Notice, api.Warning, api.Debug, api.Log}

func (p *reporter) emit(e api.Event) {
	if p.logs != nil && e.Stack != "" {
		if e.Kind == api.StackStep {
			p.writeLog(e.Stack, "--- "+e.Text)
		} else if slices.Contains(logged, e.Kind) {
			p.writeLog(e.Stack, engine.Uncoloured(e.Text))
		}
	}
	if e.Kind == api.Log {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if e.Kind == api.Warning {
		p.warnings[e.Stack] = append(p.warnings[e.Stack], e.Text)
	}
	if e.Time = time.Now(); p.onEvent != nil {
		p.onEvent(e)
	}
}

func (p *reporter) writeLog(stack, line string) {
	p.logs.Write(p.tree.Project.Path(fsys.Abs(p.tree.Locator.Dir, stack)), line)
}

func (p *reporter) warningsOf(stack string) []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return lists.Distinct(p.warnings[stack])
}

// addWarnings takes in those of the whole run that another reporter has emitted.
func (p *reporter) addWarnings(texts []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.warnings[""] = append(p.warnings[""], texts...)
}

func (p *reporter) hasWarned(stack, text string) bool {
	return slices.Contains(p.warningsOf(stack), text)
}

// report tells that a stack's part in a phase has ended.
func (r *Run) report(n *Node, o Outcome, toJournal bool) {
	result := r.resultOf(n, o)
	if toJournal {
		r.record(n, o, result)
	}
	if r.log.logs != nil {
		r.log.logs.Close(r.path(n))
	}
	r.log.emit(api.Event{Kind: api.StackEnded, Stack: n.Name, Result: &result})
}

// resultOf completes an outcome for the user, and masks it.
func (r *Run) resultOf(n *Node, o Outcome) api.StackResult {
	s, p, secrets := o.StackResult, r.Tree.Project, r.Runner.Secrets.Of(n.Dir)
	s.Path, s.Environment, s.Owner = n.Name, p.Environment(n.Dir).Name, p.Owner(n.Dir)
	for _, upstream := range n.Upstreams() {
		s.Upstreams = append(s.Upstreams, upstream.Name)
	}
	if s.Removed = r.past != nil; s.Removed && s.Reason == "" {
		s.Reason = fmt.Sprintf("it was removed; its code is that of %.12s", r.past.Commit)
	}
	if o.unresolved {
		s.Reason, s.Error = r.Runner.Secrets.Mask(s.Reason), r.Runner.Secrets.Mask(s.Error)
	}
	if s.Error != "" {
		s.Reason, s.Error = secrets.Mask(s.Reason), secrets.Mask(s.Error)
	}
	s.Reason, s.Warnings = secrets.Addresses(s.Reason), r.log.warningsOf(n.Name)
	s.Changes = lists.Map(s.Changes, func(c api.Change) api.Change {
		return api.Change{Address: secrets.Addresses(c.Address), Action: c.Action}
	})
	s.Origins = slices.Clone(s.Origins)
	for i := range s.Origins {
		s.Origins[i].Address = secrets.Addresses(s.Origins[i].Address)
	}
	if r.log.logs != nil && !s.Started.IsZero() {
		s.LogFile = r.log.journal.LogFile(r.log.id, r.path(n))
	}
	return s
}
