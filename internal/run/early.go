package run

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/capacity"
	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/job"
	"github.com/terrace-iac/terrace/internal/lists"
)

// earlyPlans starts plans before their upstreams' have ended, on the upstreams' current outputs. Such a
// plan is kept only if the stack resolves to the same thing when its turn comes. Until then nothing
// of it is shown.
type earlyPlans struct {
	planner *planner
	plans   map[*Node]*earlyPlan

	mu        sync.Mutex
	abandoned map[*Node]bool
}

type earlyPlan struct {
	cancel context.CancelFunc
	done   chan struct{}

	mu      sync.Mutex
	config  *config.Config // set once it has started
	started time.Time
	events  []api.Event

	plan *stackPlan // nil if it failed: its turn will show why
}

func newEarlyPlans(p *planner) *earlyPlans {
	return &earlyPlans{planner: p, plans: map[*Node]*earlyPlan{}, abandoned: map[*Node]bool{}}
}

// start offers an early plan for each stack that has to wait. stop ends those that are left.
func (all *earlyPlans) start(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var group sync.WaitGroup
	for _, n := range all.candidates() {
		e := &earlyPlan{done: make(chan struct{})}
		var own context.Context
		own, e.cancel = context.WithCancel(ctx)
		all.plans[n] = e
		group.Go(func() {
			defer close(e.done)
			all.plan(own, n, e)
		})
	}
	return func() {
		cancel()
		group.Wait()
	}
}

// candidates leaves out the stacks for which a plan has effects, or needs those of an upstream's.
func (all *earlyPlans) candidates() []*Node {
	r := all.planner.run
	if r.Request.NoEarlyStart || r.Request.FailFast || r.Stacks.Reverse || r.gate.Limit() < 2 {
		return nil
	}
	active := r.Stacks.Active()
	hasEffects := func(n *Node) bool {
		s, located := n.early()
		if !located {
			return true
		}
		args := s.FullArgs(all.planner.args(n))
		return s.HasSetupHooks() || s.HasHooks("plan") || args.Has("generate-config-out")
	}
	waits, barred := r.Stacks.below(active), r.Stacks.below(lists.Filter(active, hasEffects))
	return lists.Filter(active, func(n *Node) bool {
		s, _ := n.early()
		return waits[n] && !barred[n] && !hasEffects(n) && s.FullArgs(all.planner.args(n)).Value("out") == ""
	})
}

func (all *earlyPlans) plan(ctx context.Context, n *Node, e *earlyPlan) {
	p, r := all.planner, all.planner.run
	leave, err := r.gate.Enter(ctx, capacity.Work{Priority: r.Stacks.priority(n), Yield: e.cancel})
	if err != nil {
		return
	}
	defer leave()
	r.Runner.RenewCredentials(n.Dir)
	// Reading a state is never cut short: the rest of the run shares the result.
	c, err := r.Runner.Loader.Resolve(context.WithoutCancel(ctx), n.Header, config.Options{
		Args: p.args(n), Effects: config.HeaderEffects,
		Upstream: func(ctx context.Context, d config.Dependency, _ bool) (config.Outputs, error) {
			return p.offers.outputs(ctx, d, false)
		},
	})
	if err != nil || len(c.Missing)+len(c.Mocked) > 0 || !c.Known() || !e.begin(ctx, c) {
		return
	}
	// No upstream has had its say yet, so a lookup that fails is left to the stack's turn.
	if sp, err := p.planResolved(ctx, n, c, job.Options{Emit: e.hold}, func() bool { return false }, false); err == nil && ctx.Err() == nil {
		e.plan = sp
	}
}

// begin reports whether the plan is still wanted.
func (e *earlyPlan) begin(ctx context.Context, c *config.Config) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	if ctx.Err() == nil {
		e.config, e.started = c, time.Now()
	}
	return e.config != nil
}

func (e *earlyPlan) hold(event api.Event) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.events = append(e.events, event)
}

// take returns the early plan of a stack if it is the plan of c. Otherwise it ends it.
func (all *earlyPlans) take(ctx context.Context, t *Turn, c *config.Config) *stackPlan {
	e := all.plans[t.Node]
	if e == nil {
		return nil
	}
	s, _ := t.early() // each candidate has been located
	findsToday := all.planner.findsToday(ctx, t.Node, s.States)
	e.mu.Lock()
	usable := e.config != nil && e.config.Same(c) && len(c.Mocked) == 0 && findsToday
	if !usable {
		e.cancel()
	}
	e.mu.Unlock()
	if usable {
		t.begin(e.started)
		t.run.log.emit(api.Event{Kind: api.StackStep, Stack: t.Name, Text: "plan"})
	}
	<-e.done
	if !usable || e.plan == nil || !all.planner.findsToday(ctx, t.Node, e.plan.job.Reads) {
		return nil
	}
	for _, event := range e.events {
		t.run.log.emit(event)
	}
	return e.plan
}

// abandonBelow ends the early plans downstream of a stack whose outputs change, if they have not
// started. Those that have may not use these outputs, and are judged at their turn.
func (all *earlyPlans) abandonBelow(n *Node) {
	if len(all.plans) == 0 {
		return
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	stacks := all.planner.run.Stacks
	for queue := []*Node{n}; len(queue) > 0; queue = queue[1:] {
		below := slices.DeleteFunc(stacks.nodes(stacks.graph.Downstreams(queue[0].Name)), func(n *Node) bool { return all.abandoned[n] })
		for _, n := range below {
			if all.abandoned[n] = true; all.plans[n] != nil {
				all.plans[n].abandon()
			}
		}
		queue = append(queue, below...)
	}
}

func (e *earlyPlan) abandon() {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.config == nil {
		e.cancel()
	}
}
