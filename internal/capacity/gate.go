package capacity

import (
	"context"
	"math"
	"slices"
	"sync"
	"time"
)

const (
	tick = 40 * time.Millisecond
	// patience is how many ticks certain work waits on a busy CPU while nothing starts or ends. The
	// load may be another program's, while ours only wait.
	patience = 25
	// lull is how many ticks in a row a core must have stood idle before the first optional work starts.
	// Work that has just been admitted takes a moment to show how much CPU it needs.
	lull = 8
)

// Gate admits work, up to a limit.
type Gate struct {
	limit int
	// base is how much certain work runs whatever the load.
	base int
	stop func()

	mu      sync.Mutex
	waiting []*ticket // best first
	running []*ticket
	stalled int
	idle    int // ticks in a row with a core to spare; never reset once it has reached lull
}

// Work asks to be admitted.
type Work struct {
	// Priority orders work: higher goes first.
	Priority int
	// Yield makes the work optional: it runs only on a CPU that would be idle, and is called to make
	// it leave when certain work needs its place.
	Yield func()
}

type ticket struct {
	Work
	admitted chan struct{}
	yielded  bool
}

// NewGate returns a gate for limit engines, or for DefaultLimit if that is 0. A limit that the user
// chose is used to the full, whatever the load. The caller must Close the gate.
func NewGate(limit int, spare Meter) *Gate {
	g := &Gate{limit: limit, base: limit}
	if limit <= 0 {
		g.limit, g.base = DefaultLimit(), 2*cores()
	}
	done := make(chan struct{})
	g.stop = sync.OnceFunc(func() { close(done) })
	go func() {
		ticker := time.NewTicker(tick)
		defer ticker.Stop()
		for {
			select {
			case <-done:
				return
			case <-ticker.C:
				g.advance(spare())
			}
		}
	}()
	return g
}

// Limit returns the most that runs at once.
func (g *Gate) Limit() int { return g.limit }

// Close stops watching the load.
func (g *Gate) Close() { g.stop() }

// Enter waits until work is admitted. The caller must then call leave.
func (g *Gate) Enter(ctx context.Context, work Work) (leave func(), err error) {
	t := &ticket{Work: work, admitted: make(chan struct{})}
	g.mu.Lock()
	at, _ := slices.BinarySearchFunc(g.waiting, t, func(other, t *ticket) int {
		if t.before(other) {
			return 1
		}
		return -1
	})
	g.waiting = slices.Insert(g.waiting, at, t)
	g.admit(0, false)
	g.mu.Unlock()
	leave = func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		if i := slices.Index(g.running, t); i >= 0 {
			g.running, g.stalled = slices.Delete(g.running, i, i+1), 0
		} else if i := slices.Index(g.waiting, t); i >= 0 {
			g.waiting = slices.Delete(g.waiting, i, i+1)
		}
		g.admit(0, false)
	}
	select {
	case <-t.admitted:
		return leave, nil
	case <-ctx.Done():
		leave()
		return nil, context.Cause(ctx)
	}
}

func (t *ticket) optional() bool { return t.Yield != nil }

func (t *ticket) before(other *ticket) bool {
	if t.optional() != other.optional() {
		return other.optional()
	}
	return t.Priority > other.Priority
}

// advance admits one piece of work for each core that was more than half idle.
func (g *Gate) advance(spareCores float64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	spare := int(math.Round(spareCores))
	g.stalled++
	if g.idle++; spare <= 0 && g.idle <= lull {
		g.idle = 0
	}
	g.admit(spare, g.stalled >= patience)
}

func (g *Gate) admit(spare int, overdue bool) {
	for len(g.waiting) > 0 {
		next := g.waiting[0]
		entitled := !next.optional() && (overdue || g.count(func(t *ticket) bool { return !t.optional() }) < g.base)
		if len(g.running) >= g.limit {
			if !next.optional() {
				g.evict()
			}
			return
		}
		if !entitled && (spare <= 0 || next.optional() && g.idle < lull) {
			return
		}
		spare, overdue, g.stalled = spare-1, false, 0
		g.waiting, g.running = g.waiting[1:], append(g.running, next)
		close(next.admitted)
	}
}

// evict asks the newest optional work to leave, unless some is leaving already.
func (g *Gate) evict() {
	if g.count(func(t *ticket) bool { return t.yielded }) > 0 {
		return
	}
	for _, t := range slices.Backward(g.running) {
		if t.optional() {
			t.yielded = true
			t.Yield()
			return
		}
	}
}

func (g *Gate) count(test func(*ticket) bool) (n int) {
	for _, t := range g.running {
		if test(t) {
			n++
		}
	}
	return n
}
