// Package run takes the selected stacks through the phases of a command, in the order of their
// dependencies: a plan, an apply, or any other command of the engine.
//
// A phase is one walk over the graph, and returns the outcome of each stack. What an apply may do is
// decided in package review, and one stack's engine is driven by package job.
package run

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/capacity"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/job"
	"github.com/terrace-iac/terrace/internal/orphan"
	"github.com/terrace-iac/terrace/internal/policy"
	"github.com/terrace-iac/terrace/internal/review"
	"github.com/terrace-iac/terrace/internal/stack"
	"github.com/terrace-iac/terrace/internal/tree"
)

// Run is one request with its stacks selected.
type Run struct {
	Request api.Request
	// Args is the engine's command line.
	Args   engine.Args
	Tree   *tree.Tree
	Runner *job.Runner
	Stacks *Stacks

	inspectors review.Inspectors
	gate       *capacity.Gate
	log        *reporter
	effects    *effects
	owners     *stateOwners
	outsiders  outsiders
	// removals destroy the stacks that are gone. past is set in the run of one of those.
	removals []*removal
	past     *past
}

// Options says what kind of run a request is for.
type Options struct {
	// One runs the stack in the request's folder, and no selection.
	One bool
	// Survey is for a run that changes nothing: it works in second copies, and a broken stack fails alone.
	Survey bool
	// Inspectors look at each plan, after the guards and the policies.
	Inspectors review.Inspectors
}

// Work is what a run does with its stacks. The outcomes count even with an error.
type Work func(context.Context, *Run) (Outcomes, error)

// newMeter is replaced by the tests, to which the CPU is always idle.
var newMeter = capacity.NewMeter

// Do selects the stacks of a request, and does work on them. The result is never nil.
func Do(ctx context.Context, req api.Request, opts Options, work Work) (*api.Result, error) {
	log := newReporter(req)
	r, cleanUp, err := open(ctx, req, opts, log)
	defer cleanUp()
	if r == nil {
		return log.finish(ctx, ending{}, err)
	}
	outcomes := r.Stacks.left
	if err == nil {
		var done Outcomes
		done, err = work(ctx, r)
		outcomes = r.Stacks.left.with(done)
	}
	if refused, ok := errors.AsType[refusal](err); ok {
		outcomes, err = outcomes.with(refused.over(outcomes)), nil
	}
	r.closeRemovals(ctx)
	return log.finish(ctx, r.ending(outcomes), r.Runner.Secrets.Error(err))
}

// open returns no run if it did not get as far as the stacks.
func open(ctx context.Context, req api.Request, opts Options, log *reporter) (r *Run, cleanUp func(), err error) {
	cleanUp = func() {}
	if len(req.Args) == 0 {
		return nil, cleanUp, errors.New("the request has no command for the engine")
	}
	if req.Dir, err = filepath.Abs(req.Dir); err != nil {
		return nil, cleanUp, err
	}
	if !fsys.IsDir(req.Dir) {
		return nil, cleanUp, fmt.Errorf("there is no folder %s", req.Dir)
	}
	args, removeCopies, err := copyPipes(req)
	gate := capacity.NewGate(req.Parallelism, newMeter())
	var removed *orphan.Removal
	cleanUp = func() {
		gate.Close()
		removed.Close()
		removeCopies()
	}
	if err != nil {
		return nil, cleanUp, err
	}
	tools := stack.NewTools(gate.Limit())
	t, err := tree.Open(stack.Scope{Settings: req.Settings, Dir: req.Dir, Args: args, Many: !opts.One, Emit: log.emit}, tools)
	if err != nil {
		return nil, cleanUp, err
	}
	log.attach(t, args)
	inspectors, err := loadInspectors(ctx, t, args)
	if err != nil {
		return nil, cleanUp, err
	}
	if !opts.One {
		if log.noteBeginning(req); !req.NoGenerate {
			t, err = t.Generate(ctx, tree.Generation{NoValidate: req.NoValidate})
		}
		if err == nil && !opts.Survey {
			removed, err = findRemoved(ctx, t, req)
		}
		if err != nil {
			return nil, cleanUp, tools.Secrets.Error(err)
		}
	}
	t.Lenient = hasRemoved(removed)
	stacks, err := selectStacks(ctx, t, req, opts, log)
	if stacks == nil {
		return nil, cleanUp, tools.Secrets.Error(err)
	}
	copies := job.UsualCopies
	if opts.Survey {
		copies, err = job.SecondCopies, nil
	}
	r = &Run{
		Request: req, Args: args, Tree: t, Runner: job.NewRunner(t, copies), Stacks: stacks,
		inspectors: append(inspectors, opts.Inspectors...), gate: gate, log: log, effects: newEffects(),
	}
	if r.owners = newStateOwners(r); err == nil && hasRemoved(removed) {
		err = r.openRemovals(ctx, removed)
	}
	return r, cleanUp, err
}

func loadInspectors(ctx context.Context, t *tree.Tree, args engine.Args) (review.Inspectors, error) {
	paths := t.Project.PolicyPaths()
	if len(paths) == 0 || (args.Command() != "plan" && !args.Applies()) {
		return review.Inspectors{review.Protection{}}, nil
	}
	policies, err := policy.Load(ctx, paths)
	return review.Inspectors{review.Protection{}, policies}, err
}

// Started returns when the run began.
func (r *Run) Started() time.Time { return r.log.started }

// Say emits an event of a stack, or for nil of the whole run.
func (r *Run) Say(n *Node, kind api.EventKind, format string, args ...any) {
	dir := ""
	if n != nil {
		dir = n.Dir
	}
	r.Runner.Say(dir, kind, fmt.Sprintf(format, args...))
}

// subject describes a stack to the inspectors.
func (r *Run) subject(n *Node, applying bool) review.Subject {
	p := r.Tree.Project
	environment := p.Environment(n.Dir)
	if r.past != nil { // today's protection counts too
		if now := r.past.present.Tree.Project.Environment(r.past.Real(n.Dir)); now.Protected {
			environment = now
		}
	}
	return review.Subject{
		Path: p.Path(n.Dir), Environment: environment.Name, Owner: p.Owner(n.Dir),
		Protected: environment.Protected && !r.Request.Allow.Destroy, Applying: applying, Mask: r.Runner.Secrets.Of(n.Dir).Mask,
	}
}

// inspect is the one place at which guards and policies see a plan.
func (r *Run) inspect(ctx context.Context, n *Node, p *job.Plan, applying bool) error {
	subject := r.subject(n, applying)
	subject.Cost, subject.State = r.price(ctx, n, p), p.State
	warnings, err := r.inspectors.Inspect(ctx, subject, p.Plan, p.JSON)
	for _, warning := range warnings {
		if !r.log.hasWarned(n.Name, r.Runner.Secrets.Of(n.Dir).Mask(warning)) { // the review may have said so
			r.Say(n, api.Warning, "%s", warning)
		}
	}
	return err
}

// needs returns how much of a stack's plan the inspectors must see.
func (r *Run) needs(n *Node) review.Need { return r.inspectors.Needs(r.subject(n, true)) }
