package orchestrator

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/terrace-iac/terrace/internal/capacity"
	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/runner"
)

// An earlyPlan is a plan that starts before its upstreams' have ended, on their current outputs.
// It is kept only if the stack resolves to the same thing when its turn comes. Until then nothing
// of it is shown.
type earlyPlan struct {
	cancel context.CancelFunc
	done   chan struct{}

	mu     sync.Mutex
	config *config.Config // set once it has started

	started  time.Time
	outcome  *outcome // nil if it failed: its turn will show why
	messages []runner.Message
}

// startEarly offers an early plan for each stack that has to wait. stop ends those that are left.
func (p *planning) startEarly(ctx context.Context) (stop func()) {
	p.early = map[*node]*earlyPlan{}
	ctx, cancel := context.WithCancel(ctx)
	var all sync.WaitGroup
	for _, n := range p.earlyCandidates() {
		e := &earlyPlan{done: make(chan struct{})}
		var own context.Context
		own, e.cancel = context.WithCancel(ctx)
		p.early[n] = e
		all.Go(func() {
			defer close(e.done)
			p.planEarly(own, n, e)
		})
	}
	return func() {
		cancel()
		all.Wait()
	}
}

// earlyCandidates leaves out the stacks for which a plan has effects, or needs those of an upstream's.
func (p *planning) earlyCandidates() []*node {
	if p.req.NoEarlyStart || p.req.FailFast || p.reverse || p.gate.Limit() < 2 || p.args.Value("out") != "" || p.args.Has("generate-config-out") {
		return nil
	}
	var hooked []string
	for _, n := range p.active() {
		if n.look == nil || n.look.Sketch == nil || n.look.HasHooksOnPlan() {
			hooked = append(hooked, n.Name)
		}
	}
	barred := map[string]bool{}
	for _, name := range append(p.graph.AllDownstreams(hooked...), hooked...) {
		barred[name] = true
	}
	var names []string
	for _, n := range p.active() {
		names = append(names, n.Name)
	}
	var candidates []*node
	for _, name := range p.graph.AllDownstreams(names...) {
		if n := p.nodes[name]; n.runs && !n.ByUpstream && !barred[name] {
			candidates = append(candidates, n)
		}
	}
	return candidates
}

func (p *planning) planEarly(ctx context.Context, n *node, e *earlyPlan) {
	leave, err := p.gate.Enter(ctx, capacity.Work{Priority: n.height, Yield: e.cancel})
	if err != nil {
		return
	}
	defer leave()
	// Reading a state is never cut short: the rest of the run shares the result.
	steady := context.WithoutCancel(ctx)
	c, err := p.runner.Loader.Resolve(steady, n.Header, config.Options{Args: p.args, Ahead: true,
		Upstream: func(ctx context.Context, d config.Dependency, _ bool) (config.Outputs, error) {
			return p.upstream(ctx, d, false)
		}})
	if err != nil || len(c.Missing)+len(c.Mocked) > 0 || !c.Known() || p.runner.FullArgs(n.look, p.args).Value("out") != "" {
		return
	}
	e.mu.Lock()
	if ctx.Err() == nil {
		e.config, e.started = c, time.Now()
	}
	e.mu.Unlock()
	if ctx.Err() != nil {
		return
	}
	var mu sync.Mutex
	hold := runner.Console{Emit: func(m runner.Message) {
		mu.Lock()
		defer mu.Unlock()
		e.messages = append(e.messages, m)
	}}
	if o, err := p.planResolved(ctx, n, c, hold, false); err == nil && ctx.Err() == nil {
		e.outcome = o
	}
}

// takeEarly returns the early plan of a stack if it is the plan of c. Otherwise it ends it.
func (p *planning) takeEarly(n *node, c *config.Config) *outcome {
	e := p.early[n]
	if e == nil {
		return nil
	}
	e.mu.Lock()
	usable := e.config != nil && e.config.Same(c) && len(c.Mocked) == 0
	if !usable {
		e.cancel()
	}
	e.mu.Unlock()
	if usable {
		p.begin(n, e.started)
		p.emit(Event{Kind: StackStep, Stack: n.Name, Text: "plan"})
	}
	<-e.done
	if !usable || e.outcome == nil {
		return nil
	}
	for _, m := range e.messages {
		p.runner.Say(m.Dir, m.Kind, m.Text)
	}
	return e.outcome
}

// abandonBelow ends the early plans downstream of a stack whose outputs change, if they have not
// started. Those that have may not use these outputs, and are judged at their turn. The caller
// holds p.mu.
func (p *planning) abandonBelow(n *node) {
	if len(p.early) == 0 {
		return
	}
	if p.abandoned == nil {
		p.abandoned = map[string]bool{}
	}
	for queue := []string{n.Name}; len(queue) > 0; queue = queue[1:] {
		below := slices.DeleteFunc(p.graph.Downstreams(queue[0]), func(name string) bool { return p.abandoned[name] })
		for _, name := range below {
			p.abandoned[name] = true
			if e := p.early[p.nodes[name]]; e != nil {
				e.mu.Lock()
				if e.config == nil {
					e.cancel()
				}
				e.mu.Unlock()
			}
		}
		queue = append(queue, below...)
	}
}
