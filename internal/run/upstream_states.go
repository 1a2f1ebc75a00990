package run

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/terrace-iac/terrace/internal/memo"
	"github.com/terrace-iac/terrace/internal/review"
	"github.com/terrace-iac/terrace/internal/value"
)

// upstreamStates tells whether anything above a stack was applied between a bundle's plan and its
// apply, by whomever. It serves one plan, or one apply before its first change.
type upstreamStates struct {
	run     *Run
	noted   sync.Map // of *review.StateVersion, by *Node
	digests memo.Map[*Node, string]
}

func newUpstreamStates(r *Run) *upstreamStates { return &upstreamStates{run: r} }

// note keeps the version of a state that has been read anyway. It may be nil.
func (u *upstreamStates) note(n *Node, version *review.StateVersion) {
	if version != nil {
		u.noted.Store(n, version)
	}
}

// above returns a digest of the versions of all the states upstream of a stack. It is "" if one
// cannot be had without an engine.
func (u *upstreamStates) above(ctx context.Context, n *Node) string {
	digest, _ := u.digests.Get(n, func() (string, error) {
		var parts []string
		for _, upstream := range u.run.Stacks.upstreams(n) {
			version, further := u.version(ctx, upstream), u.above(ctx, upstream)
			if version == nil || further == "" {
				return "", nil
			}
			parts = append(parts, fmt.Sprintln(u.run.path(upstream), version.Lineage, version.Serial, further))
		}
		slices.Sort(parts)
		return value.Digest(parts...), nil
	})
	return digest
}

func (u *upstreamStates) version(ctx context.Context, n *Node) *review.StateVersion {
	if noted, ok := u.noted.Load(n); ok {
		return noted.(*review.StateVersion)
	}
	if n.Header == nil {
		return nil
	}
	runner := u.run.Runner
	// Its hooks may have run in another job, which leaves no trace in a state.
	if o, err := runner.Outline(ctx, n.Header); err != nil || (!u.run.Stacks.runs(n) && u.run.Args.Applies() && o.HasHooks("apply")) {
		return nil
	}
	if current, known := runner.StateWithoutEngine(ctx, n.Header); known && !current.OutputsOnly {
		return review.VersionOf(runner.Locator, current)
	}
	return nil
}
