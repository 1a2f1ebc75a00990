package orchestrator

import (
	"fmt"
	"slices"
	"strings"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/journal"
	"github.com/terrace-iac/terrace/internal/runner"
	"github.com/terrace-iac/terrace/internal/tree"
)

// The id of a beginning in the journal is its run's with one of these, by whether it had a selection.
const (
	begunOnAll  = "+begun"
	begunOnSome = "+begun-on-some"
)

// noteBeginning enters a run with no stacks into the journal. If this run ends before it knows its
// stacks, --resume must neither take the one before it for the last, nor guess at its selection.
func (r *run) noteBeginning() {
	narrow := r.req.Select.Narrows()
	if !r.args.Applies() || r.req.Resume || (!narrow && !fsys.IsDir(r.record.Dir)) {
		return
	}
	begun := journal.Run{ID: r.record.id + begunOnAll, Started: r.started, Dir: r.project.Path(r.req.Dir), Command: r.withoutValues(), Many: true}
	if narrow {
		begun.ID = r.record.id + begunOnSome
	}
	_ = r.record.Start(begun) // startRecord reports a journal that cannot be written
}

// unfinished returns the chosen stacks that the last run of any of them did not finish.
func (r *run) unfinished(chosen []*tree.Entry) ([]*tree.Entry, error) {
	runs, err := r.record.Runs()
	if err != nil {
		return nil, err
	}
	last := r.lastRun(runs, chosen)
	if last != nil && !slices.Equal(shaping(engine.Args(last.Command).AsPlan()), shaping(engine.Args(r.withoutValues()).AsPlan())) {
		return nil, fmt.Errorf("--resume: the last run here was `%s`, which this one cannot continue: give the same command and flags", strings.Join(last.Command, " "))
	}
	if last == nil || len(last.Stacks) == 0 {
		return chosen, r.mayStartOver(last)
	}
	left := map[string]bool{}
	for _, stack := range last.Stacks {
		left[stack.Path] = !slices.Contains([]Status{Succeeded, Unchanged, Skipped}, Status(stack.Status))
	}
	chosen = slices.DeleteFunc(chosen, func(e *tree.Entry) bool { return !left[r.project.Path(e.Dir)] })
	if len(chosen) == 0 {
		r.say(nil, runner.Info, "The last run left nothing unfinished.")
	}
	return chosen, nil
}

// mayStartOver allows all chosen stacks to run, unless that could be more than was asked for.
func (r *run) mayStartOver(begun *journal.Run) error {
	switch {
	case r.req.Select.Narrows():
	case begun != nil && strings.HasSuffix(begun.ID, begunOnSome):
		return api.Stopf("the last run had a selection, and ended before it changed anything. Run it again as it was, without --resume")
	case begun == nil && r.reverse:
		return api.Stopf("this checkout knows of no destroy to resume. To destroy all stacks, leave --resume out")
	}
	r.say(nil, runner.Info, "No run to resume got as far as a change, so all selected stacks are run.")
	return nil
}

// lastRun returns the last run from this folder that had any of the chosen stacks, or that only began.
func (r *run) lastRun(runs []*journal.Run, chosen []*tree.Entry) *journal.Run {
	paths, proceeded := map[string]bool{}, map[string]bool{}
	for _, e := range chosen {
		paths[r.project.Path(e.Dir)] = true
	}
	for _, run := range slices.Backward(runs) {
		id, _, begun := strings.Cut(run.ID, "+")
		switch {
		case !run.Many || !engine.Args(run.Command).Applies() || run.Dir != r.project.Path(r.req.Dir):
		case begun && !proceeded[id], slices.ContainsFunc(run.Stacks, func(s journal.Stack) bool { return paths[s.Path] }):
			return run
		}
		proceeded[id] = true
	}
	return nil
}
