package review

import (
	"maps"
	"slices"
	"sync"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/state"
)

// Claims is the guard against two stacks with one state. It holds where each stack's state is, or
// where it is expected until the stack's hooks have run. The zero value is ready, and safe for
// concurrent use.
type Claims struct {
	mu     sync.Mutex
	places map[string]state.Location
	owners map[state.Location]map[string]bool
}

// Expect notes where a stack's state will be unless a hook chooses another.
func (c *Claims) Expect(stack string, location state.Location) { _ = c.Claim(stack, location) }

// Claim notes where a stack's state is, in place of any earlier word. It stops the stack if another
// is there, or is expected there.
func (c *Claims) Claim(stack string, location state.Location) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.places == nil {
		c.places, c.owners = map[string]state.Location{}, map[state.Location]map[string]bool{}
	}
	delete(c.owners[c.places[stack]], stack)
	if c.places[stack] = location; !location.Known() {
		return nil
	}
	if c.owners[location] == nil {
		c.owners[location] = map[string]bool{}
	}
	others := c.owners[location]
	defer func() { others[stack] = true }()
	if len(others) == 0 {
		return nil
	}
	return SharedStateError(location, slices.Min(slices.Collect(maps.Keys(others))), stack)
}

// SharedStateError is the stop for two stacks with one state.
func SharedStateError(location state.Location, a, b string) error {
	return api.Stopf("%s and %s resolve to one state, %s\nEach would destroy the other's resources. "+
		"Give each a key of its own, as with path_relative_to_include(), or pass --allow-shared-state.", a, b, location)
}
