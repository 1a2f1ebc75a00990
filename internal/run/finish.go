package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/journal"
	"github.com/terrace-iac/terrace/internal/process"
)

// An ending is what the stacks add to a run's result.
type ending struct {
	stacks []api.StackResult
	// detailed is set if a plan was given -detailed-exitcode, by any of the engine's ways.
	detailed bool
	// exitCode, if set, is the engine's own, for a single stack.
	exitCode int
}

func (r *Run) ending(outcomes Outcomes) ending {
	end := ending{stacks: append(r.results(r.Stacks.Selected, outcomes), r.removedResults()...), detailed: r.Args.Has("detailed-exitcode")}
	for _, o := range outcomes {
		end.detailed, end.exitCode = end.detailed || o.detailed, max(end.exitCode, o.exitCode)
	}
	end.detailed = end.detailed && r.Args.Command() == "plan"
	return end
}

// results returns those of some stacks, in the order of the run. One with no outcome was cancelled.
func (r *Run) results(nodes []*Node, outcomes Outcomes) (results []api.StackResult) {
	for _, n := range nodes {
		o, reached := outcomes[n]
		if !reached {
			o.Status = api.Cancelled
		}
		results = append(results, r.resultOf(n, o))
	}
	if r.Stacks.Reverse {
		slices.Reverse(results)
	}
	return results
}

// result returns a run's result as of now.
func (p *reporter) result(stacks []api.StackResult) *api.Result {
	return &api.Result{
		Command: p.args.Command(), Started: p.started, Ended: time.Now(),
		Stacks: append([]api.StackResult{}, stacks...), Warnings: p.warningsOf(""), Orphans: p.orphans,
	}
}

// finish closes the logs and the journal. The error is nil only if all went well.
func (p *reporter) finish(ctx context.Context, end ending, err error) (*api.Result, error) {
	if p.logs != nil {
		if logErr := p.logs.CloseAll(); logErr != nil {
			p.emit(api.Event{Kind: api.Warning, Text: "The engine's logs could not be kept: " + logErr.Error()})
		}
	}
	result := p.result(end.stacks)
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		err = nil
	}
	if err != nil {
		result.Error = err.Error()
	}
	if result.ExitCode = end.code(context.Cause(ctx), err); p.recording {
		_ = p.journal.End(p.id, journal.End{Time: result.Ended, ExitCode: result.ExitCode}) // without it, the run reads as killed
	}
	errs := []error{context.Cause(ctx), err}
	for _, s := range result.Stacks {
		switch s.Status {
		case api.Stopped:
			errs = append(errs, fmt.Errorf("%s: %w: %s", s.Path, api.ErrStopped, s.Error))
		case api.Failed:
			errs = append(errs, fmt.Errorf("%s: %s", s.Path, s.Error))
		}
	}
	return result, errors.Join(errs...)
}

// code returns the exit code. cause is why the context ended, if it did, and err why the run did.
func (end ending) code(cause, err error) int {
	has := func(test func(api.Status) bool) bool {
		return slices.ContainsFunc(end.stacks, func(s api.StackResult) bool { return test(s.Status) })
	}
	switch interrupted, bySignal := errors.AsType[process.Interrupted](cause); {
	case bySignal:
		return interrupted.ExitCode()
	case end.exitCode != 0:
		return end.exitCode
	case cause != nil || (err != nil && !api.IsStop(err)) || has(func(s api.Status) bool { return s == api.Failed }):
		return api.ExitError
	case err != nil || has(func(s api.Status) bool { return s == api.Stopped }):
		return api.ExitStopped
	case has(func(s api.Status) bool { return s == api.Blocked || s == api.Cancelled }):
		return api.ExitError
	case end.detailed && has(api.Status.Pending):
		return api.ExitChanges
	}
	return api.ExitDone
}
