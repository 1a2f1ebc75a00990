package run

import (
	"sync"

	"github.com/terrace-iac/terrace/internal/config"
)

// effects follows the hooks and applies of a run down the graph. Each can change anything, so a stack
// must not be evaluated with what was learned before the last one above it. Stacks that are not
// ordered owe each other nothing: a stack with no effect above it sees at its apply exactly what it
// saw at its plan, even from a command that prints something new each time.
type effects struct {
	mu    sync.Mutex
	count int
	// start is what a stack sees with no effect above it, and planned the count when the plan ended.
	start   effect
	planned int
	// latest has the newest effect at or above each stack.
	latest map[*Node]effect
}

// An effect is a hook or an apply that has ended, with the cache of all that is learned after it.
type effect struct {
	number int
	cache  *config.Cache
}

func newEffects() *effects { return &effects{latest: map[*Node]effect{}} }

// inherit returns the cache for a stack whose turn has come, and whether there was an effect above
// it since the plan.
func (e *effects) inherit(n *Node, upstreams []*Node) (cache *config.Cache, sincePlan bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	newest := e.start
	for _, upstream := range upstreams {
		if e.latest[upstream].number > newest.number {
			newest = e.latest[upstream]
		}
	}
	if newest.number > e.latest[n].number {
		e.latest[n] = newest
	}
	return newest.cache, newest.number > e.planned
}

// add notes an effect of a stack.
func (e *effects) add(n *Node) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.latest[n] = e.next()
}

func (e *effects) next() effect {
	e.count++
	return effect{number: e.count, cache: &config.Cache{}}
}

// endPlan says that the effects so far are part of what the plan has seen.
func (e *effects) endPlan() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.planned = e.count
}

// reachAll makes every stack see the world anew.
func (e *effects) reachAll() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.start = e.next()
}
