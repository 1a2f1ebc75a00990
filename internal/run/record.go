package run

import (
	"context"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/journal"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/tree"
)

// command returns the run's command line as the journal keeps it. destroys is set if something other
// than that line makes the run a destroy.
func (p *reporter) command(destroys bool) []string {
	l, args := p.tree.Locator, p.args
	if (destroys || args.WithEnvironment(l.Environment()).Destroys()) && !args.Destroys() {
		args = args.Insert("-destroy")
	}
	return lists.Map(journal.WithoutValues(args), l.Secrets.Mask)
}

// noteBeginning enters an apply into the journal before it knows its stacks.
func (p *reporter) noteBeginning(req api.Request) {
	if !p.args.Applies() || req.Resume || (!req.Select.Narrows() && !fsys.IsDir(p.journal.Dir)) {
		return
	}
	run := journal.Run{ID: p.id, Started: p.started, Dir: p.tree.Project.Path(req.Dir), Command: p.command(false), Many: true}
	_ = p.journal.Start(journal.Beginning(run, req.Select.Narrows())) // writingPhase reports a journal that cannot be written
}

// unfinished returns the chosen stacks that --resume is to run.
func (p *reporter) unfinished(req api.Request, chosen []*tree.Entry) ([]*tree.Entry, error) {
	runs, err := p.journal.Runs()
	if err != nil {
		return nil, err
	}
	path := func(e *tree.Entry) string { return p.tree.Project.Path(e.Dir) }
	paths, startOver, err := journal.Resumption{
		Dir: p.tree.Project.Path(req.Dir), Chosen: lists.Map(chosen, path), Command: p.command(false), Narrowed: req.Select.Narrows(),
	}.Left(runs)
	switch {
	case err != nil:
		return nil, err
	case startOver:
		p.emit(api.Event{Kind: api.Notice, Text: "No run to resume got as far as a change, so all selected stacks are run."})
	case len(paths) == 0:
		p.emit(api.Event{Kind: api.Notice, Text: "The last run left nothing unfinished."})
	}
	left := map[string]bool{}
	for _, path := range paths {
		left[path] = true
	}
	return lists.Filter(chosen, func(e *tree.Entry) bool { return left[path(e)] }), nil
}

// writingPhase returns the phase of the run's own command. If that can change a state, it enters the
// run into the journal.
func (r *Run) writingPhase(ctx context.Context) Phase {
	phase, active := Phase{Name: r.Args.Command(), Applies: r.Args.Applies()}, r.Stacks.Active()
	if !r.Args.WritesState() || len(active) == 0 {
		return phase
	}
	entry := journal.Describe(ctx, r.log.id, r.log.started, r.log.tree.Project.Root, r.Runner.Environment())
	entry.Dir, entry.Command, entry.Many = r.Tree.Project.Path(r.Request.Dir), r.log.command(r.Stacks.Reverse), r.Runner.Many
	for _, n := range active {
		entry.Stacks = append(entry.Stacks, journal.Stack{Path: r.path(n), Status: journal.Unfinished})
	}
	if err := r.log.journal.Start(entry); err != nil {
		r.Say(nil, api.Warning, "This run cannot be entered into the journal: %v", err)
		return phase
	}
	r.log.recording, phase.Journal = true, true
	return phase
}

// record enters a stack's outcome into the journal. result is that outcome, masked.
func (r *Run) record(n *Node, o Outcome, result api.StackResult) {
	entry := journal.Stack{Path: r.path(n), Status: string(result.Status), Outputs: result.OutputsChanged}
	if o.HoldsDeletions && o.isDone() && !r.Request.HoldDeletions { // so that --resume comes back to it
		entry.Status = journal.Unfinished
	}
	if used := o.job.State; used.Type != "" && (o.job.Wrote || result.Status != api.Stopped) {
		entry.Backend, entry.State, entry.Changes = used.Type, r.Runner.Portable(used.Location.String()), result.Changes
	}
	for _, hook := range o.job.Hooks {
		entry.Hooks = append(entry.Hooks, journal.Hook(hook))
	}
	if err := r.log.journal.Record(r.log.id, entry); err != nil {
		r.Say(n, api.Warning, "The result cannot be entered into the journal: %v", err)
	}
}
