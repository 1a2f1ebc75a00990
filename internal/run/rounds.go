package run

import (
	"context"
	"errors"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/review"
)

// An apply goes in rounds. A stack whose plan goes beyond the review pauses with that plan made, between
// its hooks, and the round goes on with whatever does not wait for it. Then one question is asked for all
// that have paused, and the next round applies those very plans. So every answer makes progress, even
// where a hook or a command gives something new each time. A stack pauses for its deletions likewise.

// A pause has one of these: what goes beyond the review, or a plan whose deletions concern other stacks.
type pause struct {
	beyond []string
	doomed *doomedPlan
}

// A stackApply takes one stack through its turn. wait is false if the run ends without an answer.
type stackApply func(ctx context.Context, t *Turn, wait func(pause) bool) error

// A pausedTurn is a stack's apply as a coroutine.
type pausedTurn struct {
	pause
	turn *Turn
	// next lets it run until it pauses, or ends with err. refuse makes its wait fail.
	next     func() (pause, bool)
	refuse   func()
	answered bool
	err      error
}

// rounds holds the stacks that wait.
type rounds struct {
	run       *Run
	deletions *deletions
	apply     stackApply
	// unseen, if set, may end a turn before it has begun.
	unseen func(*Turn) (decided bool, err error)

	mu     sync.Mutex
	paused map[*Node]*pausedTurn
}

// all goes on until nothing waits.
func (all *rounds) all(ctx context.Context, phase Phase) (_ Outcomes, err error) {
	r := all.run
	all.paused = map[*Node]*pausedTurn{}
	for {
		if phase.Done, err = r.Walk(ctx, phase, all.visit); len(all.paused) == 0 {
			return all.deletions.finish(ctx, phase), err
		}
		if err := all.answer(ctx, phase); err != nil {
			phase.Done, err = all.refuse(ctx, phase, err)
			return all.deletions.finish(ctx, phase), err
		}
	}
}

func (all *rounds) visit(ctx context.Context, t *Turn) error {
	all.mu.Lock()
	p := all.paused[t.Node]
	all.mu.Unlock()
	if p != nil && !p.answered {
		return errWaiting
	}
	if all.unseen != nil {
		if decided, err := all.unseen(t); decided {
			return err
		}
	}
	return Gated(all.advance)(ctx, t)
}

// advance starts a stack's apply, or goes on with one that has its answer.
func (all *rounds) advance(ctx context.Context, t *Turn) error {
	all.mu.Lock()
	p := all.paused[t.Node]
	delete(all.paused, t.Node)
	all.mu.Unlock()
	if p == nil {
		p = &pausedTurn{turn: t}
		p.next, p.refuse = iter.Pull(func(wait func(pause) bool) { p.err = all.apply(ctx, t, wait) })
	}
	var waits bool
	if p.pause, waits = p.next(); !waits {
		t.Outcome = p.turn.Outcome
		t.Changes = all.deletions.withEarly(t.Node, t.Changes)
		return p.err
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	all.paused[t.Node], p.answered = p, false
	return errWaiting
}

func (all *rounds) waiting() []*Node {
	return lists.Filter(all.run.Stacks.Selected, func(n *Node) bool { return all.paused[n] != nil })
}

var errNotAsked = errors.New("the run ends without a further question")

// answer lets some of the stacks that wait go on, or says why none can. A person is asked only once
// nothing else can be done.
func (all *rounds) answer(ctx context.Context, phase Phase) error {
	r := all.run
	if ctx.Err() != nil || (r.Request.FailFast && phase.Done.has(func(_ *Node, o Outcome) bool { return o.blocks() })) ||
		slices.ContainsFunc(all.waiting(), func(n *Node) bool { return all.paused[n].answered }) {
		return errNotAsked
	}
	doomed := map[*Node]*doomedPlan{}
	for n, p := range all.paused {
		if p.doomed != nil {
			doomed[n], p.answered = p.doomed, true
		}
	}
	if len(doomed) > 0 {
		failed := all.deletions.resolve(ctx, doomed, phase)
		for n, o := range failed {
			if phase.Journal {
				r.record(n, o, r.resultOf(n, o))
			}
		}
		maps.Copy(phase.Done, failed)
		return nil
	}
	for _, p := range all.paused {
		p.answered = true
	}
	return all.ask(ctx)
}

// ask shows the plans of the stacks that wait, and returns nil if they are approved.
func (all *rounds) ask(ctx context.Context) error {
	r, plans := all.run, Outcomes{}
	for _, n := range all.waiting() {
		p := all.paused[n]
		o := p.turn.Outcome
		o.End(api.Planned, p.beyond[0])
		if all.deletions.reviewed.reviews[n].Plan != nil {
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
	r := all.run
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

func (a *reviewedApply) applyAll(ctx context.Context) (Outcomes, error) {
	phase := a.run.writingPhase(ctx)
	phase.Ordered, phase.Strict = true, true
	a.deletions = newDeletions(a.run, a)
	return (&rounds{run: a.run, deletions: a.deletions, apply: a.applyStack, unseen: func(t *Turn) (bool, error) {
		decision, decided := review.DecideUnseen(a.reviewOf(t.Node), a.allow)
		if decided && decision.Step == review.Stop {
			return true, api.Stopf("%s", decision.Reason)
		} else if decided {
			if a.run.Request.FinishDeletions { // each counts as applied, whether it is or not
				decision.Reason = ""
			}
			t.End(api.Unchanged, decision.Reason)
			t.HoldsDeletions = a.reviewOf(t.Node).Progress.Holds
		}
		return decided, nil
	}}).all(ctx, phase)
}
