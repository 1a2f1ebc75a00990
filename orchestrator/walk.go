package orchestrator

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"time"

	"github.com/terrace-iac/terrace/graph"
	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/capacity"
)

// A visitor does one phase's work on a stack. It sets the stack's status, unless it returns an error.
type visitor func(ctx context.Context, n *node) error

// errNotStarted is a visit's answer if the run ended while it waited for its turn at the engine.
var errNotStarted = errors.New("not started")

// walk runs one phase over the active stacks. Stacks between them that are not run still pass the
// order on.
func (r *run) walk(ctx context.Context, phase string, visit visitor) error {
	g := r.graph
	if r.req.IgnoreOrder && !r.ordered {
		g = graph.New[string]()
		for name := range r.nodes {
			g.Add(name)
		}
	}
	var names []string
	for _, n := range r.active() {
		names, n.result, n.hooks = append(names, n.Name), StackResult{}, nil
	}
	r.emit(Event{Kind: PhaseStarted, Text: phase, Stacks: names})
	defer r.emit(Event{Kind: PhaseEnded, Text: phase})
	r.halted = &atomic.Bool{}
	options := graph.WalkOptions{Parallelism: r.gate.Limit(), Reverse: r.reverse, FailFast: r.req.FailFast, KeepGoing: r.req.KeepGoing && !r.bound}
	outcomes, err := g.Walk(ctx, options, func(ctx context.Context, name string) error {
		if n := r.nodes[name]; n.runs {
			return r.visit(ctx, n, visit)
		}
		return nil
	})
	for _, n := range r.active() {
		if n.result.Status == "" {
			r.notRun(n, outcomes[n.Name])
		}
	}
	return err
}

func (r *run) visit(ctx context.Context, n *node, visit visitor) error {
	err := visit(ctx, n)
	switch {
	case errors.Is(err, errNotStarted) || (err != nil && ctx.Err() != nil && n.result.Started.IsZero()):
		n.result.Status = Cancelled
	case err != nil && ctx.Err() != nil:
		n.result.Status, n.result.Reason = Cancelled, "interrupted"
		if !errors.Is(err, context.Canceled) {
			n.result.Error = err.Error()
		}
	case err != nil:
		r.fail(n, err)
		r.halted.Store(r.req.FailFast)
	}
	if !n.result.Started.IsZero() {
		n.result.Ended = time.Now()
	}
	r.ended(n)
	return err
}

func (r *run) notRun(n *node, outcome graph.Outcome[string]) {
	n.result.Status = Cancelled
	if cause := r.nodes[outcome.Cause]; outcome.State == graph.Blocked && cause.result.Status != Cancelled {
		how := " failed"
		if cause.result.Status == Stopped {
			how = " was stopped"
		}
		n.result = StackResult{Status: Blocked, Reason: cause.Name + how, Causes: []string{cause.Name}}
	} else if outcome.State == graph.Failed { // it panicked
		r.fail(n, outcome.Err)
	}
	r.ended(n)
}

func (r *run) ended(n *node) {
	result := r.resultOf(n)
	r.recordStack(n, result)
	if r.logs != nil {
		r.logs.Close(r.project.Path(n.Dir))
	}
	r.emit(Event{Kind: StackEnded, Stack: n.Name, Result: &result})
}

// fail records a stack's error, with its first line as the reason.
func (r *run) fail(n *node, err error) {
	n.result.Status, n.result.Error, n.result.Causes = Failed, err.Error(), nil
	if api.IsStop(err) {
		n.result.Status = Stopped
	}
	first, _, _ := strings.Cut(err.Error(), "\n")
	n.result.Reason = strings.TrimRight(strings.TrimPrefix(first, "Error: "), ":.")
}

// gated makes a visitor wait for its turn at the engine.
func (r *run) gated(visit visitor) visitor {
	return func(ctx context.Context, n *node) error {
		leave, err := r.gate.Enter(ctx, capacity.Work{Priority: n.height})
		if err != nil {
			return errNotStarted
		}
		defer leave()
		if r.halted.Load() {
			return errNotStarted
		}
		r.begin(n, time.Now())
		if err = visit(ctx, n); err != nil && r.req.FailFast {
			r.halted.Store(true) // before the next one is let in
		}
		return err
	}
}

func (r *run) begin(n *node, at time.Time) {
	if n.result.Started.IsZero() {
		n.result.Started = at
		r.emit(Event{Kind: StackStarted, Stack: n.Name})
	}
}
