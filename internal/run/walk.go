package run

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/terrace-iac/terrace/graph"
	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/capacity"
	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/job"
	"github.com/terrace-iac/terrace/internal/lists"
)

// Phase says how one walk goes.
type Phase struct {
	// Name is shown to the user. A phase with none only tells the stacks that are blocked.
	Name string
	// Ordered keeps the order whatever the request says. Strict also lets every failure block.
	Ordered, Strict bool
	// Upwards goes downstream first, whichever way the run goes.
	Upwards bool
	// Applies is set for the phase that applies. Journal enters each outcome into the journal.
	Applies, Journal bool
	// Done has the stacks that an earlier round of the phase has finished.
	Done Outcomes
}

// A Visit does one phase's work on a stack, and leaves the outcome in its turn. Unless it sets a
// status or returns an error, the stack has succeeded.
type Visit func(context.Context, *Turn) error

// Turn is one stack's part in a phase. One goroutine uses it at a time.
type Turn struct {
	*Node
	Outcome
	// Cache is the world as the stacks above have left it.
	Cache *config.Cache
	// UpstreamChanged is set if a hook or an apply has run above it since the plan.
	UpstreamChanged bool

	run  *Run
	walk *walk
}

var (
	// errNotStarted is a visit's answer if the run ended while it waited for its turn at the engine.
	errNotStarted = errors.New("not started")
	// errWaiting leaves a stack, and all after it, to the next round.
	errWaiting = errors.New("waiting for an answer")
	errBlocks  = errors.New("it ended badly in an earlier round")
)

// A walk is one pass over the graph.
type walk struct {
	Phase
	run *Run
	// halted is set once --fail-fast has struck.
	halted atomic.Bool

	mu       sync.Mutex
	outcomes Outcomes
}

// Walk visits the stacks that are to run. Stacks between them that are not run still pass the order
// on. It returns an outcome for each, but for those that wait.
func (r *Run) Walk(ctx context.Context, phase Phase, visit Visit) (Outcomes, error) {
	w := &walk{Phase: phase, run: r, outcomes: phase.Done.with(nil)}
	w.halted.Store(r.Request.FailFast && phase.Done.has(func(_ *Node, o Outcome) bool { return o.blocks() }))
	due := lists.Filter(r.Stacks.Active(), func(n *Node) bool { return phase.Done[n].Status == "" })
	if phase.Name != "" {
		r.log.emit(api.Event{Kind: api.PhaseStarted, Text: phase.Name, Stacks: names(due)})
		defer r.log.emit(api.Event{Kind: api.PhaseEnded, Text: phase.Name})
	}
	g := w.graph()
	options := graph.WalkOptions{Parallelism: r.gate.Limit(), Reverse: r.Stacks.Reverse || phase.Upwards, KeepGoing: r.Request.KeepGoing && !phase.Strict}
	states, err := g.Walk(ctx, options, func(ctx context.Context, name string) error {
		n := r.Stacks.byName[name]
		var above []*Node
		if !options.Reverse { // a stack is destroyed as it stands, whatever went before it
			above = r.Stacks.nodes(g.Upstreams(name))
		}
		t := &Turn{Node: n, run: r, walk: w}
		t.Cache, t.UpstreamChanged = r.effects.inherit(n, above)
		switch done, isDone := phase.Done[n]; {
		case isDone && done.blocks():
			return errBlocks
		case isDone:
			return nil
		case !r.Stacks.runs(n):
			return w.passOver(ctx, t)
		}
		return w.visit(ctx, t, visit)
	})
	for _, n := range due {
		if _, visited := w.outcomes[n]; !visited {
			w.notRun(n, states)
		}
	}
	return w.outcomes, err
}

func (w *walk) graph() *graph.Graph[string] {
	if !w.run.Request.IgnoreOrder || w.Ordered {
		return w.run.Stacks.graph
	}
	g := graph.New[string]()
	for name := range w.run.Stacks.byName {
		g.Add(name)
	}
	return g
}

func (w *walk) visit(ctx context.Context, t *Turn, visit Visit) error {
	err := errNotStarted
	if !w.halted.Load() {
		w.run.Runner.RenewCredentials(t.Dir)
		err = visit(ctx, t)
	}
	if errors.Is(err, errWaiting) {
		return err
	}
	if ignored, ok := errors.AsType[*job.IgnoredError](err); ok {
		t.End(api.Succeeded, "its error is ignored")
		t.Ignored, err = ignored.Rule, nil
	}
	if t.conclude(ctx, err); t.Status == api.Failed || t.Status == api.Stopped {
		w.haltIfAsked()
	}
	if t.job.HadEffects() {
		w.run.effects.add(t.Node)
	}
	w.end(t.Node, t.Outcome)
	return err
}

// passOver is the turn of a stack that does not run. An apply stops at one whose exclude block no longer
// holds, now that the stacks above it have run: nothing has checked or planned it.
func (w *walk) passOver(ctx context.Context, t *Turn) error {
	r, command := w.run, w.run.Args.Command()
	left, isLeft := r.Stacks.left[t.Node]
	if !w.Applies || !t.UpstreamChanged || !isLeft || t.Header == nil || (left.Reason != excludedReason && !t.Header.Exclude.Covers(command)) {
		return nil
	}
	c, err := r.Runner.Loader.Resolve(ctx, t.Header, config.Options{Upstream: r.Runner.Current, Args: r.Args, Cache: t.Cache})
	if err != nil || c.Exclude.Covers(command) || c.HasUnknown(config.PartSettings) {
		return nil //nolint:nilerr // an excluded stack need not evaluate
	}
	err = api.Stopf("it was excluded when the run began, and no longer is\nRun the command again to take it in.")
	t.fail(err)
	w.end(t.Node, t.Outcome)
	return err
}

func (w *walk) haltIfAsked() {
	if w.run.Request.FailFast {
		w.halted.Store(true)
	}
}

// conclude completes an outcome by the error of its visit.
func (o *Outcome) conclude(ctx context.Context, err error) {
	switch {
	case errors.Is(err, errNotStarted) || (err != nil && ctx.Err() != nil && o.Started.IsZero()):
		o.Status = api.Cancelled
	case err != nil && ctx.Err() != nil:
		if o.End(api.Cancelled, "interrupted"); !errors.Is(err, context.Canceled) {
			o.Error = err.Error()
		}
	case err != nil:
		o.fail(err)
	case o.Status == "":
		o.Status = api.Succeeded
	}
	if !o.Started.IsZero() {
		o.Ended = time.Now()
	}
}

// notRun ends a stack whose visit left no outcome, unless it waits, or comes after one that does.
func (w *walk) notRun(n *Node, states map[string]graph.Outcome[string]) {
	own, o := states[n.Name], ended(api.Cancelled, "")
	switch cause := w.run.Stacks.byName[own.Cause]; {
	case errors.Is(own.Err, errWaiting) || (own.State == graph.Blocked && errors.Is(states[own.Cause].Err, errWaiting)):
		return
	case own.State == graph.Failed: // it panicked
		o.fail(own.Err)
	case own.State == graph.Blocked && w.outcomes[cause].Status != api.Cancelled:
		how := " failed"
		if w.outcomes[cause].Status == api.Stopped {
			how = " was stopped"
		}
		o.End(api.Blocked, cause.Name+how)
		o.Causes = []string{cause.Name}
	}
	w.end(n, o)
}

func (w *walk) end(n *Node, o Outcome) {
	w.mu.Lock()
	w.outcomes[n] = o
	w.mu.Unlock()
	w.run.report(n, o, w.Journal)
}

// Gated makes a visit wait for its turn at the engine.
func Gated(visit Visit) Visit {
	return func(ctx context.Context, t *Turn) error {
		leave, err := t.run.gate.Enter(ctx, capacity.Work{Priority: t.run.Stacks.priority(t.Node)})
		if err != nil {
			return errNotStarted
		}
		defer leave()
		if t.walk.halted.Load() {
			return errNotStarted
		}
		t.begin(time.Now())
		if err = visit(ctx, t); err != nil && !errors.Is(err, errWaiting) && !errors.As(err, new(*job.IgnoredError)) {
			t.walk.haltIfAsked() // before the next one is let in
		}
		return err
	}
}

func (t *Turn) begin(at time.Time) {
	if t.Started.IsZero() {
		t.Started = at
		t.run.log.emit(api.Event{Kind: api.StackStarted, Stack: t.Name})
	}
}
