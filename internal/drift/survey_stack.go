package drift

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/job"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/module"
	"github.com/terrace-iac/terrace/internal/plan"
	"github.com/terrace-iac/terrace/internal/run"
	"github.com/terrace-iac/terrace/internal/stack"
	"github.com/terrace-iac/terrace/internal/state"
	"github.com/terrace-iac/terrace/internal/tree"
	"github.com/terrace-iac/terrace/internal/value"
)

func (s *survey) checkStack(ctx context.Context, t *run.Turn) error {
	n := t.Node
	if n.Err != nil {
		return n.Err
	}
	c, err := s.Runner.Loader.Resolve(ctx, n.Header, config.Options{Upstream: s.current, Args: s.Args})
	if err != nil {
		return err
	}
	if c.Exclude.Covers(s.Args.Command()) {
		t.End(api.Skipped, "excluded by its exclude block")
		return nil
	}
	var findings []Finding
	if awaited := s.awaited(ctx, c); len(awaited) > 0 {
		findings, err = s.unplannable(ctx, n, awaited)
	} else {
		findings, err = s.classify(ctx, t, c)
	}
	if api.IsStop(err) { // no one is asked anything: the stack is just not checked
		return errors.New(err.Error())
	}
	if err != nil {
		return err
	}
	s.reportStack(&t.StackResult, n, findings)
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
	for _, d := range append(lacking, s.unwritten(ctx, c)...) {
		names = append(names, s.Runner.Name(filepath.Dir(d.File)))
	}
	return lists.Distinct(names)
}

// unwritten returns the upstreams whose states a stack reads, and that have none.
func (s *survey) unwritten(ctx context.Context, c *config.Config) (lacking []config.Dependency) {
	located, err := s.Runner.LocateEarly(ctx, c.Header)
	if err != nil {
		return nil
	}
	for _, read := range lists.Filter(located.States, func(read stack.StateRead) bool { return read.Location.Known() }) {
		d := config.Dependency{File: s.Runner.Owners(ctx).Of(read.Location)}
		if upstream, err := s.Runner.Upstream(ctx, d); err == nil {
			if current, err := s.Runner.State(ctx, upstream); err == nil && !current.Exists() {
				lacking = append(lacking, d)
			}
		}
	}
	return lacking
}

// isStanding reports whether a mock is no stand-in, but what every apply of the stack gets: no apply
// of the upstream will give a real value for it.
func (s *survey) isStanding(ctx context.Context, c *config.Config, mock config.Mock) bool {
	if mock.SkipOutputs || !mock.InApply {
		return mock.InApply
	}
	upstream, err := s.Runner.Upstream(ctx, mock.Dependency)
	if err != nil {
		return false
	}
	state, err := s.Runner.State(ctx, upstream)
	if err != nil || !state.Exists() {
		return false
	}
	return !slices.ContainsFunc(s.Runner.Declared(ctx, upstream), func(name string) bool {
		_, applied := state.Outputs[name]
		_, mocked := value.Attr(mock.Mocks, name)
		return mocked && !applied && slices.ContainsFunc(c.Uses, func(use config.Use) bool {
			return use.File == mock.File && (use.Output == "" || use.Output == name)
		})
	})
}

// unplannable judges a stack whose inputs are not there yet. A plan with mocks would tell of changes
// that no apply makes, and could hide real ones.
func (s *survey) unplannable(ctx context.Context, n *run.Node, awaited []string) ([]Finding, error) {
	state, err := s.Runner.State(ctx, n.Header)
	if err != nil {
		return nil, err
	}
	upstreams := strings.Join(awaited, ", ")
	if s.Runner.NoDependencyOutputs {
		return nil, fmt.Errorf("it cannot be checked without the outputs of %s, which --no-dependency-outputs withholds", upstreams)
	}
	if state.ManagedCount() > 0 {
		return nil, fmt.Errorf("it cannot be checked without outputs that are not in the state of %s.\n"+
			"Apply upstream first. Mocks are not used, since they would make up drift", upstreams)
	}
	return []Finding{NeverApplied("it waits for the outputs of " + upstreams)}, nil
}

func (s *survey) classify(ctx context.Context, t *run.Turn, c *config.Config) ([]Finding, error) {
	if unknown := c.FirstUnknown("init", "plan"); unknown != nil {
		return nil, stack.UnknownAt(unknown)
	}
	located, err := s.Runner.Locate(ctx, c)
	if err != nil {
		return nil, err
	}
	seen, err := s.plan(ctx, t, located)
	if err != nil {
		return nil, err
	}
	findings := Classify(seen)
	if slices.ContainsFunc(findings, func(f Finding) bool { return f.Class == Silent }) {
		seen.Downstream = s.nearbyStates(ctx, t.Node)
		findings = Classify(seen)
	}
	return findings, nil
}

func (s *survey) plan(ctx context.Context, t *run.Turn, located *stack.Located) (Stack, error) {
	n := t.Node
	j, err := s.Runner.Open(ctx, located, job.Options{Claim: s.ClaimFor(n)})
	if err != nil {
		return Stack{}, err
	}
	defer j.Close()
	args, full := s.Args, located.FullArgs(s.Args)
	if out := full.Value("out"); out != "" && !filepath.IsLocal(out) { // someone's saved plan may be there
		args = append(slices.Clip(args), "-out=drift.tfplan")
	}
	if full.Partial() {
		s.Say(n, api.Warning, "Its arguments leave resources out of the plan, and those are not checked.")
	}
	planned, err := j.Plan(ctx, args, job.PlanOptions{})
	if err == nil && planned != nil && j.Borrow(located, MissingFiles(planned.Plan)) {
		planned, err = j.Plan(ctx, args, job.PlanOptions{})
	}
	t.Retried = j.Report.Retried
	switch {
	case err != nil:
		return Stack{}, err
	case planned == nil:
		return Stack{}, fmt.Errorf("its plan failed, so it is not checked, although ignore %q covers the error", j.Report.Ignored)
	case planned.Incomplete || (planned.File == nil && !planned.Certain):
		return Stack{}, errors.New("only a part of it could be planned, so it is not checked")
	}
	for line := range strings.Lines(planned.Text) {
		s.Say(n, api.Log, "%s", strings.TrimSuffix(line, "\n"))
	}
	seen := Stack{Plan: planned.Plan, Mask: s.Runner.Secrets.Of(n.Dir).Mask, PlannedIn: j.Spec.Base(), AppliedIn: located.Spec.Base()}
	if seen.State, err = j.StateNow(ctx); err != nil {
		return Stack{}, err
	}
	drifted := lists.Map(planned.Drift, func(c plan.Change) string { return c.Address })
	seen.Code = blocksOf(j, planned.Module, append(drifted, lists.Map(ruleHolders(seen.State), func(r state.Resource) string { return r.Address })...))
	return seen, nil
}

// blocksOf finds the code of some resources.
func blocksOf(j *job.Job, m *module.Module, addresses []string) map[string]*module.Resource {
	if len(addresses) == 0 {
		return nil
	}
	inputs, code := map[string]cty.Value{}, map[string]*module.Resource{}
	for name, input := range j.Inputs {
		inputs[name] = input.Value
	}
	for _, name := range j.Assigned(engine.Args{"plan"}) {
		inputs[name] = cty.DynamicVal
	}
	find := m.Resources(inputs)
	for _, address := range addresses {
		code[address] = find(address)
	}
	return code
}

// nearbyStates returns what can be read of the states of a stack's direct downstreams and of the other
// stacks in its environment, selected or not. One that cannot be read explains nothing, which errs towards a finding.
func (s *survey) nearbyStates(ctx context.Context, n *run.Node) (states []*state.State) {
	all, _ := s.everywhere()
	for _, e := range tree.Stacks(all) {
		beside := e != n.Entry && !e.Parent && s.Tree.Project.Environment(e.Dir).Name == s.Tree.Project.Environment(n.Dir).Name
		if e.Header == nil || (!beside && !slices.Contains(e.Upstreams(), n.Entry)) {
			continue
		}
		if state, err := s.Runner.State(ctx, e.Header); err == nil {
			states = append(states, state)
		}
	}
	return states
}

// current reads an output that the upstream's module declares and its state lacks as null, so that
// the stack can still be checked.
func (s *survey) current(ctx context.Context, d config.Dependency, _ bool) (config.Outputs, error) {
	if h, err := s.Runner.Upstream(ctx, d); err == nil {
		if applied, err := s.Runner.State(ctx, h); err == nil && applied.Exists() {
			s.Runner.NoteUpToDate(h)
		}
	}
	return s.Runner.Current(ctx, d, false)
}
