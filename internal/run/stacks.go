package run

import (
	"slices"

	"github.com/terrace-iac/terrace/graph"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/stack"
	"github.com/terrace-iac/terrace/internal/tree"
)

// Node is a stack in a run. It does not change once the stacks are selected.
type Node struct {
	*tree.Entry
	selected bool
	// outline is nil if the stack is not to run, or does not evaluate before its turn.
	outline *stack.Outline
	// above and below are the lengths of the longest chains upstream and downstream.
	above, below int
}

// early returns the stack as far as it is known before its turn, if that includes its module.
func (n *Node) early() (*stack.Located, bool) {
	if n.outline == nil {
		return nil, false
	}
	s, err := n.outline.Located()
	return s, err == nil
}

// Stacks is the selected stacks and all that is upstream of them.
type Stacks struct {
	// Selected has upstreams first.
	Selected []*Node
	// Reverse is set if downstreams go first.
	Reverse bool

	// left has the outcomes of the selected stacks that do not run.
	left           Outcomes
	byName, byFile map[string]*Node
	graph          *graph.Graph[string]
}

// runs is true of a stack, which may be nil, that is selected and not left out.
func (s *Stacks) runs(n *Node) bool {
	_, left := s.left[n]
	return n != nil && n.selected && !left
}

// Active returns the stacks that are to run, upstreams first.
func (s *Stacks) Active() []*Node { return lists.Filter(s.Selected, s.runs) }

// narrowed returns the same stacks with more left out, in the given direction.
func (s *Stacks) narrowed(left Outcomes, reverse bool) *Stacks {
	other := *s
	other.left, other.Reverse = s.left.with(left), reverse
	return &other
}

func (s *Stacks) nodes(names []string) []*Node {
	return lists.Map(names, func(name string) *Node { return s.byName[name] })
}

func (s *Stacks) upstreams(n *Node) []*Node { return s.nodes(s.graph.Upstreams(n.Name)) }

// below returns the stacks that are downstream of any of some, however far.
func (s *Stacks) below(nodes []*Node) map[*Node]bool {
	found := map[*Node]bool{}
	for _, n := range s.nodes(s.graph.AllDownstreams(names(nodes)...)) {
		found[n] = true
	}
	return found
}

// priority is the length of the longest chain that waits for a stack.
func (s *Stacks) priority(n *Node) int {
	if s.Reverse {
		return n.above
	}
	return n.below
}

// arrange sorts the selected stacks, upstreams first, and measures the chains.
func (s *Stacks) arrange() error {
	layers, err := s.graph.Layers()
	order, position := s.nodes(slices.Concat(layers...)), map[*Node]int{}
	for i, n := range order {
		position[n] = i
		for _, upstream := range s.upstreams(n) {
			n.above = max(n.above, upstream.above+1)
		}
	}
	for _, n := range slices.Backward(order) {
		for _, upstream := range s.upstreams(n) {
			upstream.below = max(upstream.below, n.below+1)
		}
	}
	slices.SortFunc(s.Selected, func(a, b *Node) int { return position[a] - position[b] })
	return err
}

func names(nodes []*Node) []string { return lists.Map(nodes, func(n *Node) string { return n.Name }) }

// path names a stack from the root of the tree.
func (r *Run) path(n *Node) string { return r.Tree.Project.Path(n.Dir) }
