package orchestrator

import (
	"context"
	"strings"

	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/journal"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/runner"
)

// record is a run's part in the journal.
type record struct {
	journal.Journal
	id string
	// open is set once the run is in the journal, and paused while a phase changes nothing.
	open, paused bool
}

// startRecord enters the run into the journal, if it can change a state.
func (r *run) startRecord(ctx context.Context) {
	if !r.args.WritesState() || len(r.active()) == 0 {
		return
	}
	entry := journal.Describe(ctx, r.record.id, r.started, r.project.Root, r.runner.Environment())
	entry.Dir, entry.Command, entry.Many = r.project.Path(r.req.Dir), r.withoutValues(), r.runner.All
	for _, n := range r.active() {
		entry.Stacks = append(entry.Stacks, journal.Stack{Path: r.project.Path(n.Dir), Status: journal.Unfinished})
	}
	if err := r.record.Start(entry); err != nil {
		r.say(nil, runner.Warning, "This run cannot be entered into the journal: %v", err)
		return
	}
	r.record.open = true
}

// withoutValues returns the command line with the values of variables and settings left out.
func (r *run) withoutValues() []string {
	args := engine.Args(r.req.Args)
	if r.reverse && !args.Destroys() { // a bundle said so
		args = args.Insert("-destroy")
	}
	words := args.Rewrite(func(arg engine.Arg) []string {
		if name, _, assigns := strings.Cut(arg.Value, "="); assigns && (arg.Name == "var" || arg.Name == "backend-config") {
			return []string{"-" + arg.Name + "=" + name + "=..."}
		}
		return arg.Words
	})
	return lists.Map(words, r.runner.Secrets.Mask)
}

func (r *run) recordStack(n *node, result StackResult) {
	if !r.record.open || r.record.paused {
		return
	}
	stack := journal.Stack{Path: r.project.Path(n.Dir), Status: string(result.Status), Outputs: result.OutputsChanged}
	if n.site != nil && !result.Started.IsZero() && result.Status != Stopped {
		stack.Backend, stack.State = n.site.Store.Type, r.runner.Portable(n.site.Store.Location)
		for _, c := range result.Changes {
			stack.Changes = append(stack.Changes, c)
		}
	}
	for _, hook := range n.hooks {
		stack.Hooks = append(stack.Hooks, journal.Hook(hook))
	}
	if err := r.record.Record(r.record.id, stack); err != nil {
		r.say(n, runner.Warning, "The result cannot be entered into the journal: %v", err)
	}
}

func (r *run) endRecord(result *Result) {
	if r.record.open {
		_ = r.record.End(r.record.id, journal.End{Time: result.Ended, ExitCode: result.ExitCode}) // without it, the run reads as killed
	}
}
