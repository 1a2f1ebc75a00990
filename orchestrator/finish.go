package orchestrator

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/runner"
)

// snapshot returns the result so far.
func (r *run) snapshot() *Result {
	result := &Result{Command: r.args.Command(), Started: r.started, Ended: time.Now(), Stacks: []StackResult{}, Warnings: r.warningsOf(""), DriftReport: r.drift}
	for _, n := range r.selected {
		s := r.resultOf(n)
		if s.Status == "" {
			s.Status = Cancelled
		}
		result.Stacks = append(result.Stacks, s)
	}
	if r.reverse {
		slices.Reverse(result.Stacks)
	}
	return result
}

func (r *run) resultOf(n *node) StackResult {
	s := n.result
	s.Path, s.Environment, s.Owner = n.Name, r.project.Environment(n.Dir).Name, r.project.Owner(n.Dir)
	for _, upstream := range n.Upstreams() {
		s.Upstreams = append(s.Upstreams, upstream.Name)
	}
	mask := r.runner.Secrets.Mask
	s.Reason, s.Error, s.Diff, s.Warnings = mask(s.Reason), mask(s.Error), mask(s.Diff), r.warningsOf(n.Name)
	s.Changes = append([]Change{}, s.Changes...)
	for i := range s.Changes {
		s.Changes[i].Address = mask(s.Changes[i].Address)
	}
	if r.logs != nil && !s.Started.IsZero() {
		s.LogFile = r.record.LogFile(r.record.id, r.project.Path(n.Dir))
	}
	return s
}

// errReported ends a run whose cause the stacks' results have.
var errReported = errors.New("see the stacks")

func (r *run) finish(ctx context.Context, err error) (*Result, error) {
	if r.logs != nil {
		if logErr := r.logs.CloseAll(); logErr != nil {
			r.say(nil, runner.Warning, "The engine's logs could not be kept: %v", logErr)
		}
	}
	result := r.snapshot()
	if errors.Is(err, errReported) || (ctx.Err() != nil && errors.Is(err, context.Canceled)) {
		err = nil
	}
	if err != nil {
		result.Error = err.Error()
	}
	stopped := api.IsStop(err)
	interrupted, bySignal := errors.AsType[process.Interrupted](context.Cause(ctx))
	switch {
	case bySignal:
		result.ExitCode = interrupted.ExitCode()
	case r.exitCode != 0:
		result.ExitCode = r.exitCode
	case ctx.Err() != nil || (err != nil && !stopped) || has(result, func(s Status) bool { return s == Failed }):
		result.ExitCode = ExitError
	case stopped || has(result, func(s Status) bool { return s == Stopped }):
		result.ExitCode = ExitStopped
	case r.wantsDetail() && has(result, Status.Pending):
		result.ExitCode = ExitChanges
	}
	r.endRecord(result)
	return result, errors.Join(context.Cause(ctx), err, stacksError(result))
}

// wantsDetail reports whether -detailed-exitcode is given, by any of the engine's ways.
func (r *run) wantsDetail() bool {
	return r.args.Command() == "plan" && slices.ContainsFunc(r.selected, func(n *node) bool {
		return r.args.Has("detailed-exitcode") || (n.site != nil && r.runner.FullArgs(n.site, r.args).Has("detailed-exitcode"))
	})
}

func has(r *Result, test func(Status) bool) bool {
	return slices.ContainsFunc(r.Stacks, func(s StackResult) bool { return test(s.Status) })
}

// stacksError gathers the errors of the stacks.
func stacksError(r *Result) error {
	var errs []error
	for _, s := range r.Stacks {
		switch s.Status {
		case Stopped:
			errs = append(errs, fmt.Errorf("%s: %w: %s", s.Path, ErrStopped, s.Error))
		case Failed:
			errs = append(errs, fmt.Errorf("%s: %s", s.Path, s.Error))
		}
	}
	return errors.Join(errs...)
}
