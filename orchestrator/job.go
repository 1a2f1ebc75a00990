package orchestrator

import (
	"context"
	"errors"
	"slices"

	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/plan"
	"github.com/terrace-iac/terrace/internal/runner"
)

// runStack runs any command in a stack, on current outputs.
func (r *run) runStack(ctx context.Context, n *node, args engine.Args, console runner.Console) error {
	return r.withJob(ctx, n, args, config.Moment{}, console, func(job *runner.Job) error { return r.runIn(ctx, n, job, args) })
}

func (r *run) runIn(ctx context.Context, n *node, job *runner.Job, args engine.Args) error {
	changes, err := job.Run(ctx, args)
	r.noteAnnounced(n, job)
	if args.Command() == "plan" && err == nil {
		if n.result.Status = Unchanged; changes || n.result.OutputsChanged || len(n.result.Changes) > 0 {
			n.result.Status = Planned
		}
	}
	return err
}

// withJob opens a stack for a command on current outputs. Unless do sets a status, success is Succeeded.
func (r *run) withJob(ctx context.Context, n *node, args engine.Args, moment config.Moment, console runner.Console, do func(*runner.Job) error) error {
	site, err := r.runner.Ready(ctx, n.Header, args, moment)
	if (err != nil || len(site.Missing) > 0) && r.nothingToDestroy(ctx, n) {
		n.result.Status, n.result.Reason = Unchanged, "nothing to destroy"
		return nil
	}
	if err != nil {
		return err
	}
	if site.Exclude.Covers(args.Command()) && (r.runner.All || site.Exclude.NoRun) { // it may depend on outputs
		n.result.Status, n.result.Reason = Skipped, "excluded by its exclude block"
		return nil
	}
	if err := errors.Join(r.claim(n, site), r.guardPreventDestroy(site, args)); err != nil {
		return err
	}
	job, err := r.runner.Open(ctx, site, console)
	if err != nil {
		return err
	}
	defer job.Close()
	n.site = site
	err = do(job)
	n.hooks, n.result.Retried, n.result.Ignored = job.HookResults, job.Retried, job.Ignored
	if err == nil && n.result.Status == "" {
		n.result.Status = Succeeded
	}
	if err == nil && args.Applies() && job.Ignored == "" && !args.Partial() && !r.planned.Partial() {
		r.runner.UpToDate(n.File)
	}
	return err
}

// nothingToDestroy lets a destroy pass over a stack that is empty. Its upstreams' outputs may be
// gone by then, so that it could not even be evaluated.
func (r *run) nothingToDestroy(ctx context.Context, n *node) bool {
	if !r.reverse || (n.look != nil && n.look.Sketch != nil && n.look.HookChoseWorkspace()) {
		return false
	}
	state, err := r.runner.State(ctx, n.Header)
	return err == nil && state.ManagedCount() == 0
}

// noteAnnounced takes a stack's changes from what its engine printed.
func (r *run) noteAnnounced(n *node, job *runner.Job) {
	changes, announced := job.Changes()
	n.result.Changes, n.result.OutputsChanged = summarise(changes), announced && len(changes) == 0
}

func (n *node) notePlan(p *plan.Plan) {
	n.result.Changes, n.result.OutputsChanged = changesOf(p), len(p.ChangedOutputs) > 0
}

func changesOf(p *plan.Plan) []Change { return summarise(slices.Concat(p.Changes, p.Invocations)) }

func summarise(changes []plan.Change) []Change {
	var list []Change
	for _, c := range changes {
		list = append(list, Change{Address: c.Address, Action: Action(c.Action)})
	}
	return list
}
