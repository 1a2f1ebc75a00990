package bundle

import (
	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/review"
)

var progressNotes = map[review.Phase][]string{
	review.Started: {"Its apply broke off."},
	review.Applied: {"It has been applied."},
}

// Result returns the plan that the bundle holds, as it was shown.
func (b *Bundle) Result() (*api.Result, error) {
	result := &api.Result{Command: "plan", Stacks: []api.StackResult{}}
	for _, e := range InOrder(b.Entries()) {
		r, err := b.Review(e)
		if err != nil {
			return nil, err
		}
		result.Started, result.Ended = e.Moment.Time, e.Moment.Time
		result.Stacks = append(result.Stacks, api.StackResult{
			Path: e.Path, Environment: e.Environment, Upstreams: e.Upstreams, Status: e.Status, Reason: e.Reason,
			Diff: r.Text, Changes: append([]api.Change{}, r.Changes...), Warnings: progressNotes[r.Progress.Phase],
			Origins: r.Origins, Cost: r.Cost, Removed: e.Removed != "", OutputsChanged: r.Plan != nil && len(r.Plan.ChangedOutputs) > 0,
		})
	}
	return result, nil
}
