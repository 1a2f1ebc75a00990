package drift

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/diag"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/run"
	"github.com/terrace-iac/terrace/internal/tree"
)

// Check looks for drift in the stacks that a request selects. The result is never nil.
func Check(ctx context.Context, req api.Request, opts api.DriftOptions) (*api.Result, error) {
	req.Args = []string{"plan", "-lock=false", "-refresh=true"}
	req.IgnoreOrder, req.Resume, req.Settings.BootstrapBackend = true, false, false
	s := &survey{opts: opts, findings: map[*run.Node][]Finding{}}
	result, err := run.Do(ctx, req, run.Options{Survey: true}, s.check)
	result.Command, result.DriftReport = "drift", s.found
	if result.Unmanaged == nil {
		result.Unmanaged = []api.Unmanaged{}
	}
	pending := slices.ContainsFunc(result.Stacks, func(s api.StackResult) bool { return s.Status.Pending() })
	if result.ExitCode == api.ExitStopped { // no one is asked anything: the stack is just not checked
		result.ExitCode = api.ExitError
	} else if result.ExitCode == api.ExitDone && (len(result.Unmanaged) > 0 || pending) {
		result.ExitCode = api.ExitChanges
	}
	return result, err
}

// A survey is one search for drift.
type survey struct {
	*run.Run
	opts     api.DriftOptions
	baseline *Baseline
	// everywhere returns all the stacks of the tree, loaded.
	everywhere func() ([]*tree.Entry, error)
	// unmanaged holds the ids that no state has, for each inventory that could be judged.
	unmanaged map[string][]string
	found     api.DriftReport

	mu       sync.Mutex
	findings map[*run.Node][]Finding // of each stack that was checked
}

func (s *survey) check(ctx context.Context, r *run.Run) (_ run.Outcomes, err error) {
	s.Run = r
	if s.baseline, _, err = s.readBaseline(); err != nil {
		return nil, err
	}
	s.everywhere = sync.OnceValues(func() ([]*tree.Entry, error) {
		found, err := s.Tree.FindUnder(s.Tree.Project.Root)
		return s.Tree.WithUpstreams(ctx, found), err
	})
	// Listing first keeps what an apply creates meanwhile from passing for unmanaged.
	listed, unlisted := s.listInventories(ctx)
	outcomes, err := s.Walk(ctx, run.Phase{Name: "drift"}, run.Gated(s.checkStack))
	if err != nil || ctx.Err() != nil {
		return outcomes, errors.Join(err, ctx.Err())
	}
	problems := errors.Join(unlisted, s.findUnmanaged(ctx, listed))
	if s.opts.Accept && ctx.Err() == nil {
		problems = errors.Join(problems, s.accept())
	}
	s.report(outcomes)
	return outcomes, problems
}

func (s *survey) baselineFile() string {
	return fsys.Physical(filepath.Join(s.Tree.Project.Root, BaselineFile))
}

func (s *survey) readBaseline() (b *Baseline, exists bool, err error) {
	data, err := os.ReadFile(s.baselineFile())
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, false, err
	}
	exists = err == nil
	b, err = ParseBaseline(data)
	return b, exists, err
}

// scope names a stack in the baseline.
func (s *survey) scope(n *run.Node) string {
	return s.Tree.Project.Path(fsys.Abs(s.Request.Dir, n.Name))
}

// outcome returns what was found, and which lines of a baseline that speaks for.
func (s *survey) outcome() Survey {
	var found []Entry
	checked := map[string]bool{}
	for n, findings := range s.findings {
		checked[s.scope(n)] = true
		for _, f := range findings {
			if f.Class != Ignored {
				found = append(found, f.Entries(s.scope(n))...)
			}
		}
	}
	for inventory, ids := range s.unmanaged {
		for _, id := range ids {
			found = append(found, Entry{Class: Unmanaged, Scope: inventory, Subject: id})
		}
	}
	return Survey{Found: found, Covers: func(e Entry) bool {
		if e.Class == Unmanaged {
			_, judged := s.unmanaged[e.Scope]
			return judged || !s.hasInventory(e.Scope)
		}
		return checked[e.Scope] || s.isGone(e.Scope)
	}}
}

// isGone reports whether a stack that this run would have found is no more. Only a run of all the
// stacks says so: a narrower one may be in a part of a checkout.
func (s *survey) isGone(scope string) bool {
	path := fsys.Abs(s.Tree.Project.Root, scope)
	found, err := s.Tree.Find()
	found = tree.Stacks(found)
	return err == nil && !s.Request.NoGenerate && len(s.Stacks.Selected) >= len(found) && fsys.Inside(s.Request.Dir, path) &&
		!slices.ContainsFunc(found, func(e *tree.Entry) bool { return e.Dir == path || e.File == path }) &&
		!fsys.Exists(s.Runner.Loader.FileIn(path))
}

func (s *survey) accept() error {
	// It is read again, since people and other runs have had time to add to it.
	b, exists, err := s.readBaseline()
	if err != nil {
		return err
	}
	outcome := s.outcome()
	if !exists && len(outcome.Found) == 0 {
		s.Say(nil, api.Notice, "There is nothing to accept.")
		return nil
	}
	b.Accept(outcome)
	if err := fsys.Replace(s.baselineFile(), b.Bytes(), 0o644); err != nil {
		return fmt.Errorf("cannot write the baseline: %w", err)
	}
	s.Say(nil, api.Notice, "Wrote %s. Review it, and commit it.", diag.Path(s.baselineFile()))
	s.baseline, err = ParseBaseline(b.Bytes()) // for the new line numbers
	return err
}

// report holds all that was found against the baseline.
func (s *survey) report(outcomes run.Outcomes) {
	for n, findings := range s.findings {
		o := outcomes[n]
		s.reportStack(&o.StackResult, n, findings)
		outcomes[n] = o
	}
	for _, inventory := range s.Tree.Project.Inventories {
		ids := s.unmanaged[inventory.Name]
		for i, remedies := range ImportRemedies(ids) {
			u := api.Unmanaged{ID: ids[i], Inventory: inventory.Name}
			if s.baseline.Accepts(Entry{Class: Unmanaged, Scope: u.Inventory, Subject: u.ID}, s.Started()) {
				s.found.AcceptedUnmanaged = append(s.found.AcceptedUnmanaged, u)
			} else {
				u.Remedies = remedies
				s.found.Unmanaged = append(s.found.Unmanaged, u)
			}
		}
	}
	s.found.Outdated = s.baseline.Outdated(s.outcome(), s.Started())
}

func (s *survey) reportStack(result *api.StackResult, n *run.Node, findings []Finding) {
	fresh, accepted := s.baseline.Split(s.scope(n), findings, s.Started())
	result.Status, result.StackDrift = api.Unchanged, api.StackDrift{Drift: []api.Finding{}}
	for _, f := range fresh {
		if f.Class != Ignored {
			result.Status = api.Planned
		} else if !s.opts.ShowIgnored {
			continue
		}
		result.Drift = append(result.Drift, publicFinding(f, f.Remedies(diag.Path(n.Dir))))
	}
	for _, f := range accepted {
		result.Accepted = append(result.Accepted, publicFinding(f, nil))
	}
}

func publicFinding(f Finding, remedies []api.Remedy) api.Finding {
	public := api.Finding{Address: f.Address, Class: f.Class, Detail: f.Detail, Remedies: remedies}
	for _, a := range f.Attributes {
		public.Attributes = append(public.Attributes, api.Attribute{Path: a.Path, Before: a.Before, After: a.After})
	}
	return public
}
