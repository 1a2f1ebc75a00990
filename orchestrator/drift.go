package orchestrator

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/terrace-iac/terrace/internal/diag"
	"github.com/terrace-iac/terrace/internal/drift"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/plan"
	"github.com/terrace-iac/terrace/internal/runner"
	"github.com/terrace-iac/terrace/internal/tree"
)

// Drift finds what changed outside the code in the selected stacks, and what no stack manages.
// It changes no state, takes no lock, and shares no working copy with an apply. req.Args is not used.
//
// The result is never nil. Its ExitCode is ExitError if anything could not be checked, and else
// ExitChanges if there is a finding that the baseline does not accept. Findings are no error.
func Drift(ctx context.Context, req Request, opts DriftOptions) (*Result, error) {
	req.Args = []string{"plan", "-lock=false", "-refresh=true"}
	req.IgnoreOrder, req.Resume, req.Settings.BootstrapBackend = true, false, false
	result, err := perform(ctx, req, aside, func(r *run, ctx context.Context) error {
		return (&survey{run: r, opts: opts, findings: map[*node][]drift.Finding{}}).check(ctx)
	})
	result.Command = "drift"
	if result.ExitCode == ExitStopped { // no one is asked anything: the stack is just not checked
		result.ExitCode = ExitError
	}
	if result.ExitCode == ExitDone && (len(result.Unmanaged) > 0 || has(result, Status.Pending)) {
		result.ExitCode = ExitChanges
	}
	return result, err
}

// A survey is one look for drift.
type survey struct {
	*run
	opts     DriftOptions
	baseline *drift.Baseline
	// everywhere returns all the stacks of the tree, loaded.
	everywhere func() ([]*tree.Entry, error)
	// unmanaged holds the ids that no state has, for each inventory that could be judged.
	unmanaged map[string][]string

	mu       sync.Mutex
	findings map[*node][]drift.Finding // of each stack that was checked
}

func (s *survey) check(ctx context.Context) (err error) {
	s.drift.Unmanaged = []Unmanaged{}
	if s.baseline, _, err = s.readBaseline(); err != nil {
		return err
	}
	// A broken stack fails alone, and so does each that needs its outputs.
	if err := s.selectStacks(ctx); err != nil && len(s.selected) == 0 {
		return err
	}
	s.everywhere = sync.OnceValues(func() ([]*tree.Entry, error) {
		found, err := s.tree.FindUnder(s.project.Root)
		return s.tree.WithUpstreams(ctx, found), err
	})
	// Listing first keeps what an apply creates meanwhile from passing for unmanaged.
	listed, unlisted := s.listInventories(ctx)
	if err := s.walk(ctx, "drift", s.gated(s.checkStack)); err != nil || ctx.Err() != nil {
		return errors.Join(err, ctx.Err())
	}
	problems := errors.Join(unlisted, s.findUnmanaged(ctx, listed))
	if s.opts.Accept && ctx.Err() == nil {
		problems = errors.Join(problems, s.accept())
	}
	s.report()
	return problems
}

func (s *survey) baselineFile() string {
	return fsys.Physical(filepath.Join(s.project.Root, drift.BaselineFile))
}

func (s *survey) readBaseline() (b *drift.Baseline, exists bool, err error) {
	data, err := os.ReadFile(s.baselineFile())
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, false, err
	}
	exists = err == nil
	b, err = drift.ParseBaseline(data)
	return b, exists, err
}

// scope names a stack in the baseline.
func (s *survey) scope(n *node) string { return s.project.Path(fsys.Abs(s.req.Dir, n.Name)) }

// outcome returns what was found, and which lines of a baseline that speaks for.
func (s *survey) outcome() drift.Survey {
	var found []drift.Entry
	checked := map[string]bool{}
	for n, findings := range s.findings {
		checked[s.scope(n)] = true
		for _, f := range findings {
			if f.Class != drift.Ignored {
				found = append(found, f.Entries(s.scope(n))...)
			}
		}
	}
	for inventory, ids := range s.unmanaged {
		for _, id := range ids {
			found = append(found, drift.Entry{Class: drift.Unmanaged, Scope: inventory, Subject: id})
		}
	}
	return drift.Survey{Found: found, Covers: func(e drift.Entry) bool {
		if e.Class == drift.Unmanaged {
			_, judged := s.unmanaged[e.Scope]
			return judged || !s.hasInventory(e.Scope)
		}
		return checked[e.Scope] || s.isGone(e.Scope)
	}}
}

// isGone reports whether a stack that this run would have found is no more. Only a run of all the
// stacks says so: a narrower one may be in a part of a checkout.
func (s *survey) isGone(scope string) bool {
	path := fsys.Abs(s.project.Root, scope)
	found, err := s.tree.Find()
	found = tree.Stacks(found)
	return err == nil && !s.req.NoGenerate && len(s.selected) >= len(found) && fsys.Inside(s.req.Dir, path) &&
		!slices.ContainsFunc(found, func(e *tree.Entry) bool { return e.Dir == path || e.File == path }) &&
		!fsys.Exists(s.runner.Loader.FileIn(path))
}

func (s *survey) accept() error {
	// It is read again, since people and other runs have had time to add to it.
	b, exists, err := s.readBaseline()
	if err != nil {
		return err
	}
	outcome := s.outcome()
	if !exists && len(outcome.Found) == 0 {
		s.say(nil, runner.Info, "There is nothing to accept.")
		return nil
	}
	b.Accept(outcome)
	if err := fsys.Replace(s.baselineFile(), b.Bytes(), 0o644); err != nil {
		return fmt.Errorf("cannot write the baseline: %w", err)
	}
	s.say(nil, runner.Info, "Wrote %s. Review it, and commit it.", diag.Path(s.baselineFile()))
	s.baseline, err = drift.ParseBaseline(b.Bytes()) // for the new line numbers
	return err
}

// report holds all that was found against the baseline.
func (s *survey) report() {
	for n, findings := range s.findings {
		s.reportStack(n, findings)
	}
	for _, inventory := range s.project.Inventories {
		ids := s.unmanaged[inventory.Name]
		for i, remedies := range drift.ImportRemedies(ids) {
			u := Unmanaged{ID: ids[i], Inventory: inventory.Name}
			if s.baseline.Accepts(drift.Entry{Class: drift.Unmanaged, Scope: u.Inventory, Subject: u.ID}, s.started) {
				s.drift.AcceptedUnmanaged = append(s.drift.AcceptedUnmanaged, u)
			} else {
				u.Remedies = remedies
				s.drift.Unmanaged = append(s.drift.Unmanaged, u)
			}
		}
	}
	s.drift.Outdated = s.baseline.Outdated(s.outcome(), s.started)
}

func (s *survey) reportStack(n *node, findings []drift.Finding) {
	fresh, accepted := s.baseline.Split(s.scope(n), findings, s.started)
	n.result.Status, n.result.StackDrift = Unchanged, StackDrift{Drift: []Finding{}}
	for _, f := range fresh {
		if f.Class != drift.Ignored {
			n.result.Status = Planned
		} else if !s.opts.ShowIgnored {
			continue
		}
		n.result.Drift = append(n.result.Drift, publicFinding(f, f.Remedies(diag.Path(n.Dir))))
	}
	for _, f := range accepted {
		n.result.Accepted = append(n.result.Accepted, publicFinding(f, nil))
	}
}

func publicFinding(f drift.Finding, remedies []Remedy) Finding {
	public := Finding{Address: f.Address, Class: DriftClass(f.Class), Detail: f.Detail, Remedies: remedies}
	for _, a := range f.Attributes {
		public.Attributes = append(public.Attributes, Attribute{Path: a.Path, Before: a.Before, After: a.After})
	}
	return public
}

// warnOfReverts warns if a plan would undo something that was done by hand.
func (r *run) warnOfReverts(n *node, p *plan.Plan) {
	var lines []string
	for _, f := range drift.Reverts(p, r.runner.Secrets.Mask) {
		var paths []string
		for _, a := range f.Attributes {
			paths = append(paths, strings.TrimSuffix(a.Path, "[]"))
		}
		if len(paths) == 0 {
			lines = append(lines, fmt.Sprintf("  %s was deleted", f.Address))
		} else {
			lines = append(lines, fmt.Sprintf("  %s: %s", f.Address, strings.Join(lists.Distinct(paths), ", ")))
		}
	}
	if len(lines) > 0 {
		r.say(n, runner.Warning, "This would revert what was changed outside the code. `terrace drift` shows how to keep it.\n%s", strings.Join(lines, "\n"))
	}
}
