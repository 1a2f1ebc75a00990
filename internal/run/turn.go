package run

import (
	"context"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/job"
	"github.com/terrace-iac/terrace/internal/stack"
)

const nothingToDestroy = "nothing to destroy"

// withJob opens a stack for a command, on current outputs, unless it has nothing to do.
func (t *Turn) withJob(ctx context.Context, args engine.Args, terminal api.Terminal, do func(*job.Job) error) error {
	s, err := t.ready(ctx, args, config.Moment{})
	if s == nil {
		return err
	}
	return t.open(ctx, s, args, terminal, do)
}

// ready resolves a stack at its turn. It returns nil if that fails, or has ended the turn.
func (t *Turn) ready(ctx context.Context, args engine.Args, moment config.Moment) (*stack.Located, error) {
	r := t.run
	s, err := r.Runner.Ready(ctx, t.Header, config.Options{Args: args, Moment: moment, Cache: t.Cache})
	switch {
	case (err != nil || len(s.Missing) > 0) && t.isEmptyDestroy(ctx, args.Command()):
		t.End(api.Unchanged, nothingToDestroy)
		return nil, nil
	case err != nil:
		return nil, err
	case s.Exclude.Covers(args.Command()) && (r.Runner.Many || s.Exclude.NoRun): // it may depend on outputs
		t.End(api.Skipped, excludedReason)
		return nil, nil
	}
	t.detailed = s.FullArgs(args).Has("detailed-exitcode")
	return s, nil
}

func (t *Turn) open(ctx context.Context, s *stack.Located, args engine.Args, terminal api.Terminal, do func(*job.Job) error) error {
	if err := t.run.guardDestroyAtTurn(ctx, t.Node, s, args); err != nil {
		return err
	}
	j, err := t.run.Runner.Open(ctx, s, job.Options{Terminal: terminal, Claim: t.run.ClaimFor(t.Node)})
	if err != nil {
		return err
	}
	defer j.Close()
	defer t.NoteJob(j)
	return do(j)
}

// runDirect runs a command as it is, and takes the stack's changes from what its engine prints.
func (t *Turn) runDirect(ctx context.Context, j *job.Job, args engine.Args) error {
	pending, err := j.Run(ctx, args)
	changes, announced := j.Changes()
	t.Changes, t.OutputsChanged = changes, announced && len(changes) == 0
	if args.Command() == "plan" && err == nil {
		if t.Status = api.Unchanged; pending || announced || len(changes) > 0 {
			t.Status = api.Planned
		}
	}
	return err
}

// isEmptyDestroy lets a destroy pass over a stack that is empty. Its upstreams' outputs may be gone
// by then, so that it could not even be evaluated. command is the one whose hooks may be run, if
// they are needed to find the state.
func (t *Turn) isEmptyDestroy(ctx context.Context, command string) bool {
	runner := t.run.Runner
	if !t.run.Stacks.Reverse || runner.RequireSaved(ctx, t.Header) != nil {
		return false
	}
	s, located := t.early()
	if !located || !s.HasBeforeHooks(command) || !s.State.Known() {
		current, err := runner.State(ctx, t.Header)
		return err == nil && !current.MayManage()
	}
	j, err := runner.Open(ctx, s, job.Options{Quiet: true})
	if err != nil {
		return false
	}
	defer j.Close()
	current, err := j.StateFor(ctx, command)
	return err == nil && !current.MayManage()
}
