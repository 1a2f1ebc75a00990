package run

import (
	"errors"
	"maps"
	"strings"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/diag"
	"github.com/terrace-iac/terrace/internal/job"
	"github.com/terrace-iac/terrace/internal/plan"
	"github.com/terrace-iac/terrace/internal/tree"
)

// Outcome is how a stack came out of a phase. What names the stack is added when it is reported.
type Outcome struct {
	api.StackResult
	// job is what happened in its working copy, if that was opened.
	job job.Report
	// plan is that of a stack that has been planned or previewed.
	plan *plan.Plan
	// unresolved is set if its error is in a stack file, and may quote any secret that those can read.
	unresolved bool
	// detailed is set if its engine was given -detailed-exitcode.
	detailed bool
	// exitCode, if set, is the engine's own, for a single stack.
	exitCode int
}

// Outcomes holds those of a phase.
type Outcomes map[*Node]Outcome

func ended(status api.Status, reason string) Outcome {
	return Outcome{StackResult: api.StackResult{Status: status, Reason: reason}}
}

// End sets the status and its reason.
func (o *Outcome) End(status api.Status, reason string) { o.Status, o.Reason = status, reason }

// NoteJob takes over what has happened in a job.
func (o *Outcome) NoteJob(j *job.Job) {
	o.job, o.Retried, o.Ignored = j.Report, j.Report.Retried, j.Report.Ignored
}

func (o *Outcome) notePlan(p *plan.Plan) {
	o.Changes, o.OutputsChanged = p.Summary(), len(p.ChangedOutputs) > 0
}

// noteAttempt is notePlan for an apply, which may be a retry.
func (o *Outcome) noteAttempt(p *plan.Plan) {
	o.Changes, o.OutputsChanged = plan.AcrossAttempts(o.Changes, p.Summary()), o.OutputsChanged || len(p.ChangedOutputs) > 0
}

// fail records an error, with its first line as the reason.
func (o *Outcome) fail(err error) {
	o.Status, o.Error, o.Causes = api.Failed, err.Error(), nil
	_, o.unresolved = errors.AsType[*diag.Error](err)
	if api.IsStop(err) {
		o.Status = api.Stopped
	}
	first, _, _ := strings.Cut(err.Error(), "\n")
	o.Reason = strings.TrimRight(strings.TrimPrefix(first, "Error: "), ":.")
}

// blocks reports whether the stacks after this one must not run.
func (o Outcome) blocks() bool {
	return o.Status == api.Failed || o.Status == api.Stopped || o.Status == api.Cancelled
}

// isDone reports whether the stack has been applied, or had nothing to apply.
func (o Outcome) isDone() bool {
	return (o.Status == api.Succeeded || o.Status == api.Unchanged || o.Status == api.Skipped) && o.Ignored == ""
}

// with returns the outcomes of both, of which the later win.
func (all Outcomes) with(later Outcomes) Outcomes {
	merged := Outcomes{}
	maps.Copy(merged, all)
	maps.Copy(merged, later)
	return merged
}

func (all Outcomes) has(test func(*Node, Outcome) bool) bool {
	for n, o := range all {
		if test(n, o) {
			return true
		}
	}
	return false
}

// A refusal ends a run between its phases, for errors that belong to single stacks. It may be empty,
// if the outcomes so far say it all.
type refusal map[*Node]error

func (refusal) Error() string { return "see the stacks" }

func (r refusal) orNil() error {
	if len(r) == 0 {
		return nil
	}
	return r
}

// over returns the outcomes of the refused stacks, which keep what an earlier phase found.
func (r refusal) over(earlier Outcomes) Outcomes {
	failed := Outcomes{}
	for n, err := range r {
		o := earlier[n]
		o.fail(err)
		failed[n] = o
	}
	return failed
}

// checkAll refuses the run if any stack that is to run fails a check. It uses all cores.
func (r *Run) checkAll(check func(*Node) error) error {
	nodes, refused := r.Stacks.Active(), refusal{}
	for i, err := range tree.Map(nodes, check) {
		if err != nil {
			refused[nodes[i]] = err
		}
	}
	return refused.orNil()
}
