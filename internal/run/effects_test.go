package run

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/terrace-iac/terrace/internal/config"
)

// A plan and then an apply walk a random graph. Turns overlap at random, and any may end in an effect.
func TestNoStackSeesACacheOlderThanAnEffectAboveIt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var nodes []*Node
		upstreams, above := map[*Node][]*Node{}, map[*Node][]*Node{}
		for range rapid.IntRange(1, 7).Draw(t, "stacks") {
			n := &Node{}
			for _, upstream := range nodes {
				if rapid.Bool().Draw(t, "edge") {
					upstreams[n], above[n] = append(upstreams[n], upstream), append(append(above[n], upstream), above[upstream]...)
				}
			}
			nodes = append(nodes, n)
		}
		// A cache learns nothing before a stack gets it. The one that the run found is nil.
		e, now, planEnd := newEffects(), 0, 0
		firstUse, lastEffect := map[*config.Cache]int{nil: 0}, map[*Node]int{}
		for _, applying := range []bool{false, true} {
			started, done := map[*Node]bool{}, map[*Node]bool{}
			for len(done) < len(nodes) {
				ready := slices.DeleteFunc(slices.Clone(nodes), func(n *Node) bool {
					return done[n] || slices.ContainsFunc(upstreams[n], func(u *Node) bool { return !done[u] })
				})
				n := ready[rapid.IntRange(0, len(ready)-1).Draw(t, "next")]
				if now++; started[n] {
					if done[n] = true; rapid.IntRange(0, 2).Draw(t, "effect") == 2 {
						e.add(n)
						lastEffect[n] = now
					}
					continue
				}
				started[n] = true
				newest := 0
				for _, upstream := range above[n] {
					newest = max(newest, lastEffect[upstream])
				}
				cache, sincePlan := e.inherit(n, upstreams[n])
				if _, used := firstUse[cache]; !used {
					firstUse[cache] = now
				}
				if firstUse[cache] < newest || (cache == nil) != (newest == 0) || (applying && sincePlan != (newest > planEnd)) {
					t.Fatalf("stack %d has a cache from %d and sincePlan %t; the newest effect above it was at %d, and the plan ended at %d",
						slices.Index(nodes, n), firstUse[cache], sincePlan, newest, planEnd)
				}
			}
			e.endPlan()
			planEnd = now
		}
	})
}

func TestStacksBelowOneEffectShareItsCacheUntilAllAreReached(t *testing.T) {
	e, top, left, right, apart := newEffects(), &Node{}, &Node{}, &Node{}, &Node{}
	cacheOf := func(n *Node, upstreams ...*Node) *config.Cache {
		cache, _ := e.inherit(n, upstreams)
		return cache
	}
	e.add(top)
	below := cacheOf(left, top)
	e.add(left)
	if below == nil || cacheOf(right, top) != below || cacheOf(apart) != nil {
		t.Error("an effect must reach the stacks below it, and no others")
	}
	e.reachAll()
	if anew := cacheOf(apart); anew == nil || anew == below || cacheOf(right, top) != anew {
		t.Error("a stack still sees what was learned before all were reached")
	}
}
