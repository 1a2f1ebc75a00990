package run

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/stack"
	"github.com/terrace-iac/terrace/internal/tree"
)

const excludedReason = "excluded by its exclude block"

// selectStacks returns the run's stacks. If some are broken, it returns them with the error.
func selectStacks(ctx context.Context, t *tree.Tree, req api.Request, opts Options, log *reporter) (_ *Stacks, err error) {
	var chosen []*tree.Entry
	skipped := map[*tree.Entry]string{}
	if opts.One {
		chosen, err = chooseOwn(ctx, t, req, skipped)
	} else {
		chosen, err = chooseMany(ctx, t, req, skipped, log)
	}
	if err != nil {
		return nil, err
	}
	stacks, err := buildStacks(ctx, t, chosen, skipped)
	if err != nil {
		return nil, err
	}
	return stacks, reportBroken(t.Locator, stacks)
}

func chooseOwn(ctx context.Context, t *tree.Tree, req api.Request, skipped map[*tree.Entry]string) ([]*tree.Entry, error) {
	rest := req.Select
	if t.Project.RootDirs(req.Dir)[0] != req.Dir { // --env picks one of the folder's stacks
		rest.Environments = nil
	}
	if rest.Narrows() || req.Resume {
		return nil, errors.New("a selection, and --resume, are for many stacks: add --all, or use run-all")
	}
	own, err := t.Own(req.Select.Environments)
	if err != nil {
		return nil, err
	}
	t.Edges = tree.DeclaredEdges // its own reads come from its outline
	t.Load(ctx, []*tree.Entry{own})
	if own.Header != nil && own.Header.Exclude.Covers(t.Locator.Args.Command()) && own.Header.Exclude.NoRun {
		skipped[own] = excludedReason
	}
	return []*tree.Entry{own}, nil
}

func chooseMany(ctx context.Context, t *tree.Tree, req api.Request, skipped map[*tree.Entry]string, log *reporter) ([]*tree.Entry, error) {
	chosen, err := t.Select(ctx, req.Select)
	if err != nil {
		return nil, err
	}
	if found, _ := t.Find(); len(found) == 0 && len(chosen) == 0 && !t.Lenient {
		return nil, t.NothingFound()
	}
	for _, sentence := range t.IdleRoots() {
		t.Locator.Say("", api.Warning, sentence)
	}
	if chosen = tree.Stacks(chosen); req.Resume {
		if chosen, err = log.unfinished(req, chosen); err != nil {
			return nil, err
		}
	}
	t.Load(ctx, chosen)
	for e, block := range tree.Excluded(chosen, t.Locator.Args.Command()) {
		skipped[e] = "excluded by " + block
	}
	return chosen, nil
}

// buildStacks makes the nodes and the graph. Each chosen stack is outlined first, since what it reads
// may order it after further upstreams.
func buildStacks(ctx context.Context, t *tree.Tree, chosen []*tree.Entry, skipped map[*tree.Entry]string) (*Stacks, error) {
	s := &Stacks{left: Outcomes{}, byName: map[string]*Node{}, byFile: map[string]*Node{}}
	for _, e := range chosen {
		n := &Node{Entry: e, selected: true}
		if reason := skipped[e]; reason != "" {
			s.left[n] = ended(api.Skipped, reason)
		} else if e.Parent {
			s.left[n] = ended(api.Skipped, "it has no module, and other stacks include it")
		}
		s.byName[e.Name], s.Selected = n, append(s.Selected, n)
	}
	tree.Each(s.Active(), func(n *Node) { n.addOutline(ctx, t.Locator) })
	outlined := lists.Filter(s.Active(), func(n *Node) bool { return n.outline != nil })
	for _, n := range outlined {
		if n.outline.Empty() && t.Locator.Many {
			s.left[n] = ended(api.Skipped, "it has no module")
		} else {
			t.AddIndirect(ctx, n.Entry, n.outline.Indirect)
		}
	}
	t.LinkOutlined(ctx, lists.Map(outlined, func(n *Node) *tree.Entry { return n.Entry }), lists.Map(outlined, func(n *Node) *stack.Outline { return n.outline }))
	if t.Locator.Many {
		for _, n := range outlined {
			for _, read := range n.Circular {
				t.Locator.Say(n.Dir, api.Warning, read.String())
			}
		}
	}
	all := t.WithUpstreams(ctx, chosen)
	for _, e := range all {
		if s.byName[e.Name] == nil {
			s.byName[e.Name] = &Node{Entry: e}
		}
		s.byFile[e.File] = s.byName[e.Name]
	}
	s.graph, s.Reverse = tree.Graph(all), goesInReverse(t.Locator, s.Active())
	return s, s.arrange()
}

// addOutline evaluates a stack ahead of its turn, and gives it an Err if it is sure to fail then.
func (n *Node) addOutline(ctx context.Context, l *stack.Locator) {
	if n.Err != nil {
		return
	}
	var err error
	if n.outline, err = l.Outline(ctx, n.Header); err == nil {
		if _, err = n.outline.Located(); n.outline.HasHooks(config.ReadConfig, config.InitFromModule) {
			return // they may write the module
		}
	}
	if failed, ok := errors.AsType[*stack.DownloadError](err); ok && failed.Handled {
		return
	}
	if !errors.Is(err, stack.ErrSourceUnknown) && !config.MayPassLater(err) {
		n.Err = err
	}
}

// goesInReverse reports whether the run is a destroy: by its command line, by the environment, or by
// the extra_arguments of all its stacks.
func goesInReverse(l *stack.Locator, active []*Node) bool {
	return l.Args.WithEnvironment(l.Environment()).Destroys() ||
		(len(active) > 0 && !slices.ContainsFunc(active, func(n *Node) bool { return !n.fullArgs(l).Destroys() }))
}

// fullArgs returns the run's command line with all that is known to be added for the stack.
func (n *Node) fullArgs(l *stack.Locator) engine.Args {
	if s, ok := n.early(); ok {
		return s.FullArgs(l.Args)
	}
	return l.Args.WithEnvironment(l.Environment())
}

// reportBroken fails the run for a stack that it selects or needs, and warns of any other.
func reportBroken(l *stack.Locator, s *Stacks) error {
	needed := map[string]bool{}
	for _, n := range lists.Filter(s.Active(), func(n *Node) bool { return n.Header != nil }) {
		for _, d := range n.Header.Dependencies {
			needed[d.File] = needed[d.File] || !d.SkipOutputs
		}
	}
	broken := refusal{}
	for _, name := range slices.Sorted(maps.Keys(s.byName)) {
		switch n := s.byName[name]; {
		case n.Err == nil || (n.Parent && !needed[n.File]):
		case s.runs(n):
			broken[n] = n.Err
		case needed[n.File] && n.Header == nil:
			return fmt.Errorf("the upstream %s does not load:\n%w", n.Name, n.Err)
		default:
			l.Say("", api.Warning, fmt.Sprintf("%s is broken, but this run does not need it:\n%v", n.Name, n.Err))
		}
	}
	return broken.orNil()
}
