package view

import (
	"slices"

	"github.com/terrace-iac/terrace/internal/api"
)

// criticalPath returns the chain of stacks that the run's end waited for, in the order in which
// they ran: the last to end, the last to end of those that it had to follow, and so on.
func criticalPath(stacks []api.StackResult) []string {
	byPath, upstreams, downstreams := map[string]*api.StackResult{}, map[string][]string{}, map[string][]string{}
	var last *api.StackResult
	for i, s := range stacks {
		byPath[s.Path], upstreams[s.Path] = &stacks[i], s.Upstreams
		for _, upstream := range s.Upstreams {
			downstreams[upstream] = append(downstreams[upstream], s.Path)
		}
		if !s.Started.IsZero() && (last == nil || s.Ended.After(last.Ended)) {
			last = &stacks[i]
		}
	}
	// A destroy runs against the arrows. Only the run's own direction has stacks that ended earlier.
	forward, backward := chainBefore(last, byPath, upstreams), chainBefore(last, byPath, downstreams)
	if len(backward) > len(forward) {
		return backward
	}
	return forward
}

func chainBefore(last *api.StackResult, byPath map[string]*api.StackResult, links map[string][]string) (chain []string) {
	for at := last; at != nil; {
		chain = append(chain, at.Path)
		var latest *api.StackResult
		seen := map[string]bool{}
		for queue := slices.Clone(links[at.Path]); len(queue) > 0; queue = queue[1:] {
			switch s := byPath[queue[0]]; {
			case s == nil || seen[s.Path]:
			case s.Started.IsZero(): // it did not run, but passed the order on
				seen[s.Path], queue = true, append(queue, links[s.Path]...)
			case s.Ended.Before(at.Ended) && (latest == nil || s.Ended.After(latest.Ended)):
				latest = s
			}
		}
		at = latest
	}
	slices.Reverse(chain)
	return chain
}
