package run

import (
	"context"
	"errors"
	"iter"
	"strings"
	"sync"
	"time"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/review"
)

// A reviewed apply goes in rounds. A stack whose plan goes beyond the review pauses with that plan
// made, between its hooks, and the round goes on with whatever does not wait for it. Then one question
// is asked for all that have paused, and the next round applies those very plans. So every answer
// makes progress, even where a hook or a command gives something new each time.

// A pausedTurn is a stack's apply as a coroutine.
type pausedTurn struct {
	turn *Turn
	// next lets it run until it asks, or ends with err. refuse makes its question fail.
	next   func() (beyond []string, asks bool)
	refuse func()
	beyond []string
	err    error
}

// rounds holds the stacks that wait for an answer.
type rounds struct {
	apply *reviewedApply

	mu     sync.Mutex
	paused map[*Node]*pausedTurn
}

func (a *reviewedApply) applyAll(ctx context.Context) (Outcomes, error) {
	r := a.run
	all, phase := &rounds{apply: a, paused: map[*Node]*pausedTurn{}}, r.writingPhase(ctx)
	phase.Ordered, phase.Strict = true, true
	for {
		var err error
		if phase.Done, err = r.Walk(ctx, phase, all.visit); err != nil || len(all.paused) == 0 {
			return phase.Done, err
		}
		if err := all.ask(ctx, phase.Done); err != nil {
			return all.refuse(ctx, phase, err)
		}
	}
}

func (all *rounds) visit(ctx context.Context, t *Turn) error {
	switch decision, decided := review.DecideUnseen(all.apply.reviews[t.Node], all.apply.allow); {
	case !decided:
		return Gated(all.advance)(ctx, t)
	case decision.Step == review.Stop:
		return api.Stopf("%s", decision.Reason)
	default:
		t.End(api.Unchanged, decision.Reason)
		return nil
	}
}

// advance starts a stack's apply, or goes on with one that was approved.
func (all *rounds) advance(ctx context.Context, t *Turn) error {
	all.mu.Lock()
	p := all.paused[t.Node]
	delete(all.paused, t.Node)
	all.mu.Unlock()
	if p == nil {
		p = all.start(ctx, t)
	}
	var asks bool
	if p.beyond, asks = p.next(); !asks {
		t.Outcome = p.turn.Outcome
		return p.err
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	all.paused[t.Node] = p
	return errWaiting
}

func (all *rounds) start(ctx context.Context, t *Turn) *pausedTurn {
	p := &pausedTurn{turn: t}
	p.next, p.refuse = iter.Pull(func(yield func([]string) bool) {
		p.err = all.apply.applyStack(ctx, t, func(beyond []string) error {
			if !yield(beyond) {
				return review.BeyondError(beyond)
			}
			return nil
		})
	})
	return p
}

func (all *rounds) waiting() []*Node {
	return lists.Filter(all.apply.run.Stacks.Selected, func(n *Node) bool { return all.paused[n] != nil })
}

var errNotAsked = errors.New("the run ends without a further question")

// ask shows the plans of the stacks that wait, and returns nil if they are approved.
func (all *rounds) ask(ctx context.Context, done Outcomes) error {
	r := all.apply.run
	if ctx.Err() != nil || (r.Request.FailFast && done.has(func(_ *Node, o Outcome) bool { return o.blocks() })) {
		return errNotAsked
	}
	plans := Outcomes{}
	for _, n := range all.waiting() {
		p := all.paused[n]
		o := p.turn.Outcome
		o.End(api.Planned, p.beyond[0])
		if all.apply.reviews[n].Plan != nil {
			o.Reason = "its plan now goes beyond the review"
			r.Say(n, api.Warning, "Its plan now goes beyond the review:\n  %s", strings.Join(p.beyond, "\n  "))
		}
		o.Ended = time.Now()
		plans[n] = o
	}
	defer r.Runner.ForgetStates()
	return r.Request.Confirm(ctx, r.log.result(r.results(all.waiting(), plans)))
}

// refuse stops the stacks that wait, and blocks those after them. why is the answer to the question.
func (all *rounds) refuse(ctx context.Context, phase Phase, why error) (Outcomes, error) {
	r := all.apply.run
	for _, n := range all.waiting() {
		p := all.paused[n]
		p.refuse()
		p.turn.conclude(ctx, p.err)
		phase.Done[n] = p.turn.Outcome
		r.report(n, p.turn.Outcome, phase.Journal)
	}
	phase.Name = ""
	done, err := r.Walk(ctx, phase, func(context.Context, *Turn) error { return errNotStarted })
	if errors.Is(why, errNotAsked) {
		return done, err
	}
	return done, errors.Join(why, err)
}
