package view

import (
	"slices"
	"strings"

	"github.com/terrace-iac/terrace/internal/api"
)

// Merge joins the results of several runs, such as shards or environments. A later result for a
// stack takes the place of an earlier one. The command is the last one's, and the exit code the worst.
func Merge(results []*api.Result) *api.Result {
	merged := &api.Result{Stacks: []api.StackResult{}}
	position := map[string]int{}
	var errs []string
	for _, r := range results {
		merged.Command = r.Command
		if gravity(r.ExitCode) > gravity(merged.ExitCode) {
			merged.ExitCode = r.ExitCode
		}
		if !r.Started.IsZero() && (merged.Started.IsZero() || r.Started.Before(merged.Started)) {
			merged.Started = r.Started
		}
		if r.Ended.After(merged.Ended) {
			merged.Ended = r.Ended
		}
		for _, stack := range r.Stacks {
			if i, seen := position[stack.Path]; seen {
				merged.Stacks[i] = stack
			} else {
				position[stack.Path], merged.Stacks = len(merged.Stacks), append(merged.Stacks, stack)
			}
		}
		if r.Error != "" && !slices.Contains(errs, r.Error) {
			errs = append(errs, r.Error)
		}
		merged.Warnings = union(merged.Warnings, r.Warnings, itself)
		merged.Orphans = union(merged.Orphans, r.Orphans, func(o api.Orphan) string { return o.State })
		merged.Outdated = union(merged.Outdated, r.Outdated, itself)
		merged.Unmanaged = union(merged.Unmanaged, r.Unmanaged, unmanagedKey)
		merged.AcceptedUnmanaged = union(merged.AcceptedUnmanaged, r.AcceptedUnmanaged, unmanagedKey)
	}
	merged.Error = strings.Join(errs, "\n")
	return merged
}

// gravity orders exit codes as a single run does: an interrupt, an error, a stop, changes, done.
func gravity(code int) int {
	order := []int{api.ExitDone, api.ExitChanges, api.ExitStopped, api.ExitError}
	if i := slices.Index(order, code); i >= 0 {
		return i
	}
	return len(order)
}

func itself(text string) string { return text }

func unmanagedKey(u api.Unmanaged) string { return u.Inventory + "\x00" + u.ID }

// union adds the items that list lacks. An empty list stays apart from none, as it does in JSON.
func union[T any](list, more []T, key func(T) string) []T {
	if list == nil && more != nil {
		list = []T{}
	}
	seen := map[string]bool{}
	for _, item := range list {
		seen[key(item)] = true
	}
	for _, item := range more {
		if !seen[key(item)] {
			seen[key(item)], list = true, append(list, item)
		}
	}
	return list
}
