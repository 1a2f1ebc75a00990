package orchestrator

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/backend"
	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/drift"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/module"
	"github.com/terrace-iac/terrace/internal/runner"
	"github.com/terrace-iac/terrace/internal/tree"
	"github.com/terrace-iac/terrace/internal/value"
)

func (s *survey) checkStack(ctx context.Context, n *node) error {
	if n.Err != nil {
		return n.Err
	}
	c, err := s.runner.Loader.Resolve(ctx, n.Header, config.Options{Upstream: s.current, Args: s.args})
	if err != nil {
		return err
	}
	if c.Exclude.Covers(s.args.Command()) {
		n.result.Status, n.result.Reason = Skipped, "excluded by its exclude block"
		return nil
	}
	var findings []drift.Finding
	if awaited := s.awaited(ctx, c); len(awaited) > 0 {
		findings, err = s.unplannable(ctx, n, awaited)
	} else {
		findings, err = s.classify(ctx, n, c)
	}
	if api.IsStop(err) { // no one is asked anything: the stack is just not checked
		return errors.New(err.Error())
	}
	if err != nil {
		return err
	}
	s.reportStack(n, findings)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.findings[n] = findings
	return nil
}

// awaited names the upstreams that do not have the outputs yet which a stack needs.
func (s *survey) awaited(ctx context.Context, c *config.Config) (names []string) {
	lacking := slices.Clone(c.Missing)
	for _, mock := range c.Mocked {
		if !s.isStanding(ctx, c, mock) {
			lacking = append(lacking, mock.Dependency)
		}
	}
	for _, d := range lacking {
		names = append(names, s.runner.Name(filepath.Dir(d.File)))
	}
	return lists.Distinct(names)
}

// isStanding reports whether a mock is no stand-in, but what every apply of the stack gets: no apply
// of the upstream will give a real value for it.
func (s *survey) isStanding(ctx context.Context, c *config.Config, mock config.Mock) bool {
	if mock.SkipOutputs || !mock.InApply {
		return mock.InApply
	}
	upstream, err := s.runner.Upstream(ctx, mock.Dependency)
	if err != nil {
		return false
	}
	state, err := s.runner.State(ctx, upstream)
	if err != nil || !state.Exists() {
		return false
	}
	return !slices.ContainsFunc(s.runner.Declared(ctx, upstream), func(name string) bool {
		_, applied := state.Outputs[name]
		_, mocked := value.Attr(mock.Mocks, name)
		return mocked && !applied && slices.ContainsFunc(c.Uses, func(use config.Use) bool {
			return use.File == mock.File && (use.Output == "" || use.Output == name)
		})
	})
}

// unplannable judges a stack whose inputs are not there yet. A plan with mocks would tell of changes
// that no apply makes, and could hide real ones.
func (s *survey) unplannable(ctx context.Context, n *node, awaited []string) ([]drift.Finding, error) {
	state, err := s.runner.State(ctx, n.Header)
	if err != nil {
		return nil, err
	}
	upstreams := strings.Join(awaited, ", ")
	if state.ManagedCount() > 0 {
		return nil, fmt.Errorf("it cannot be checked without outputs that are not in the state of %s.\n"+
			"Apply upstream first. Mocks are not used, since they would make up drift", upstreams)
	}
	return []drift.Finding{drift.NeverApplied("it waits for the outputs of " + upstreams)}, nil
}

func (s *survey) classify(ctx context.Context, n *node, c *config.Config) ([]drift.Finding, error) {
	if gap := runner.FirstGap(c, "init", "plan"); gap != nil {
		return nil, runner.UnknownAt(gap)
	}
	site, err := s.runner.Locate(ctx, c)
	if err != nil {
		return nil, err
	}
	if err := s.claim(n, site); err != nil {
		return nil, err
	}
	stack, err := s.planAside(ctx, n, site)
	if err != nil || (stack.Plan.Empty() && len(stack.Plan.Drift) == 0) {
		return nil, err
	}
	if stack.State, err = s.runner.State(ctx, n.Header); err != nil {
		return nil, err
	}
	findings := drift.Classify(stack)
	if slices.ContainsFunc(findings, func(f drift.Finding) bool { return f.Class == drift.Silent }) {
		stack.Downstream = s.downstreamStates(ctx, n)
		findings = drift.Classify(stack)
	}
	return findings, nil
}

func (s *survey) planAside(ctx context.Context, n *node, site *runner.Site) (drift.Stack, error) {
	job, err := s.runner.Open(ctx, site, runner.Console{})
	if err != nil {
		return drift.Stack{}, err
	}
	defer job.Close()
	args, full := s.args, s.runner.FullArgs(site, s.args)
	if out := full.Value("out"); out != "" && !filepath.IsLocal(out) { // someone's saved plan may be there
		args = append(slices.Clip(args), "-out=drift.tfplan")
	}
	if full.Partial() {
		s.say(n, runner.Warning, "Its arguments leave resources out of the plan, and those are not checked.")
	}
	planned, err := job.Plan(ctx, args, runner.PlanOptions{})
	if err == nil && planned != nil && job.Borrow(site, drift.MissingFiles(planned.Plan)) {
		planned, err = job.Plan(ctx, args, runner.PlanOptions{})
	}
	n.result.Retried = job.Retried
	switch {
	case err != nil:
		return drift.Stack{}, err
	case planned == nil:
		return drift.Stack{}, fmt.Errorf("its plan failed, so it is not checked, although ignore %q covers the error", job.Ignored)
	case planned.Incomplete || planned.File == nil:
		return drift.Stack{}, errors.New("only a part of it could be planned, so it is not checked")
	}
	for line := range strings.Lines(planned.Text) {
		s.say(n, runner.Log, "%s", strings.TrimSuffix(line, "\n"))
	}
	stack := drift.Stack{Plan: planned.Plan, Mask: s.runner.Secrets.Mask, PlannedIn: job.Spec.Base(), AppliedIn: site.Spec.Base()}
	stack.Code, err = driftedCode(ctx, job, planned)
	return stack, err
}

// driftedCode finds the blocks of the resources that the refresh found changed.
func driftedCode(ctx context.Context, job *runner.Job, planned *runner.Planned) (map[string]*module.Resource, error) {
	if len(planned.Drift) == 0 {
		return nil, nil
	}
	m, assigned, err := job.InstalledModule(ctx)
	if err != nil {
		return nil, err
	}
	inputs, code := map[string]cty.Value{}, map[string]*module.Resource{}
	for name, input := range job.Inputs {
		inputs[name] = input.Value
	}
	for _, name := range assigned {
		inputs[name] = cty.DynamicVal
	}
	find := m.Resources(inputs)
	for _, change := range planned.Drift {
		code[change.Address] = find(change.Address)
	}
	return code, nil
}

// downstreamStates returns what can be read of the states of a stack's direct downstreams, selected
// or not. One that cannot be read explains nothing, which errs towards a finding.
func (s *survey) downstreamStates(ctx context.Context, n *node) (states []*backend.State) {
	all, _ := s.everywhere()
	for _, e := range tree.Stacks(all) {
		if e.Header == nil || !slices.Contains(e.Upstreams(), n.Entry) {
			continue
		}
		if state, err := s.runner.State(ctx, e.Header); err == nil {
			states = append(states, state)
		}
	}
	return states
}

// current reads an output that the upstream's module declares and its state lacks as null, so that
// the stack can still be checked.
func (s *survey) current(ctx context.Context, d config.Dependency, _ bool) (config.Outputs, error) {
	s.runner.UpToDate(d.File)
	return s.runner.Current(ctx, d, false)
}
