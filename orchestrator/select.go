package orchestrator

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/runner"
	"github.com/terrace-iac/terrace/internal/tree"
)

// selectStacks finds the run's stacks, and builds its graph.
func (r *run) selectStacks(ctx context.Context) error {
	if !r.req.NoGenerate {
		generated, err := r.tree.Generate(ctx, !r.req.NoValidate)
		if err != nil {
			return err
		}
		if generated {
			r.tree = r.newTree(false)
			r.runner = r.tree.Runner
		}
	}
	chosen, err := r.tree.Select(ctx, r.req.Select)
	if err != nil {
		return err
	}
	if found, _ := r.tree.Find(); len(found) == 0 && len(chosen) == 0 {
		return fmt.Errorf("there is no %s in or below %s", config.StackFile, r.req.Dir)
	}
	chosen = tree.Stacks(chosen)
	if r.req.Resume {
		if chosen, err = r.unfinished(chosen); err != nil {
			return err
		}
	}
	r.tree.Load(ctx, chosen)
	skipped := tree.Excluded(chosen, r.args.Command())
	for e, block := range skipped {
		skipped[e] = "excluded by " + block
	}
	return r.build(ctx, chosen, skipped)
}

// build makes the nodes and the graph. Each chosen stack is looked at first, since what it reads
// may order it after further upstreams.
func (r *run) build(ctx context.Context, chosen []*tree.Entry, skipped map[*tree.Entry]string) error {
	r.nodes, r.byFile = map[string]*node{}, map[string]*node{}
	for _, e := range chosen {
		if e.Parent && skipped[e] == "" {
			skipped[e] = "it has no module, and other stacks include it"
		}
		n := &node{Entry: e, runs: skipped[e] == ""}
		if !n.runs {
			n.result = StackResult{Status: Skipped, Reason: skipped[e]}
		}
		r.nodes[e.Name], r.selected = n, append(r.selected, n)
	}
	r.tree.WithUpstreams(ctx, chosen)
	tree.Each(r.active(), func(n *node) { r.lookAt(ctx, n) })
	for _, n := range r.active() {
		if n.look != nil {
			r.tree.AddIndirect(ctx, n.Entry, n.look.Indirect)
		}
	}
	all := r.tree.WithUpstreams(ctx, chosen)
	for _, e := range all {
		if r.nodes[e.Name] == nil {
			r.nodes[e.Name] = &node{Entry: e}
		}
		r.byFile[e.File] = r.nodes[e.Name]
	}
	r.graph = tree.Graph(all)
	layers, err := r.graph.Layers()
	if err != nil {
		r.selected = nil
		return err
	}
	r.arrange(layers)
	return r.reportBroken(all)
}

// lookAt resolves a stack ahead of its turn, and fails it if it is sure to fail then.
func (r *run) lookAt(ctx context.Context, n *node) {
	if n.Err != nil {
		return
	}
	var err error
	switch n.look, err = r.runner.Look(ctx, n.Header); {
	case err == nil && n.look.Empty() && r.runner.All:
		n.runs, n.result = false, StackResult{Status: Skipped, Reason: "it has no module"}
	case errors.Is(err, runner.ErrSourceUnknown) || config.MayPassLater(err):
	case n.look != nil && n.look.HasHooks("terragrunt-read-config", "init-from-module"): // they may write the module
	default:
		n.Err = err
	}
}

// arrange sorts the selected stacks, upstreams first, and measures the chains.
func (r *run) arrange(layers [][]string) {
	chosen := r.selected
	position := map[string]int{}
	order := slices.Concat(layers...)
	for i, name := range order {
		position[name] = i
	}
	slices.SortFunc(chosen, func(a, b *node) int { return position[a.Name] - position[b.Name] })
	next := r.graph.Upstreams
	if !r.reverse {
		next = r.graph.Downstreams
		slices.Reverse(order)
	}
	for _, name := range order {
		for _, other := range next(name) {
			r.nodes[name].height = max(r.nodes[name].height, r.nodes[other].height+1)
		}
	}
}

// reportBroken fails the run for a stack that it selects or needs, and warns of any other.
func (r *run) reportBroken(all []*tree.Entry) error {
	needed := map[*tree.Entry]bool{}
	for _, n := range r.active() {
		for _, upstream := range n.Upstreams() {
			needed[upstream] = needed[upstream] || (n.Header != nil && slices.ContainsFunc(n.Header.Dependencies, func(d config.Dependency) bool {
				return d.File == upstream.File && !d.SkipOutputs
			}))
		}
	}
	var outcome error
	for _, e := range all {
		switch n := r.nodes[e.Name]; {
		case e.Err == nil || (e.Parent && !needed[e]):
		case n.runs:
			r.fail(n, e.Err)
			outcome = errors.Join(outcome, errReported)
		case needed[e] && e.Header == nil:
			return fmt.Errorf("the upstream %s does not load:\n%w", e.Name, e.Err)
		default:
			r.say(nil, runner.Warning, "%s is broken, but this run does not need it:\n%v", e.Name, e.Err)
		}
	}
	return outcome
}
