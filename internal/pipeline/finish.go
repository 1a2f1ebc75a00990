package pipeline

import (
	"fmt"
	"slices"

	"github.com/terrace-iac/terrace/internal/lists"
)

// A stage on whose stacks another's depend holds back the deletions that those wait for. Once every
// stage is applied, a job with its credentials finishes them, from the bundle that its apply left.
// That bundle has no later environment, so nothing but the order here keeps it from deleting too soon.

// holds reports whether a stage leaves deletions to a job of their own.
func (p *Pipeline) holds(s *stage) bool {
	return p.format >= holdingFormat && slices.ContainsFunc(p.stages, func(other *stage) bool { return slices.Contains(other.upstreams, s) })
}

// holding returns the stages that do, downstream first.
func (p *Pipeline) holding() []*stage {
	stages := lists.Filter(p.stages, p.holds)
	slices.Reverse(stages)
	return stages
}

// lastStages returns those for which no other waits. Once they are applied, all are.
func (p *Pipeline) lastStages() []*stage {
	return lists.Filter(p.stages, func(s *stage) bool {
		return !slices.ContainsFunc(p.stages, func(other *stage) bool { return slices.Contains(other.after, s) })
	})
}

// finishedBefore returns the jobs that finish the stages downstream of one. It goes to any distance,
// since a job between may be left out for having nothing to do.
func (p *Pipeline) finishedBefore(s *stage) []job {
	below := map[*stage]bool{}
	for _, other := range p.stages {
		below[other] = slices.ContainsFunc(other.upstreams, func(upstream *stage) bool { return upstream == s || below[upstream] })
	}
	return p.jobs(finishJob, lists.Filter(p.holding(), func(other *stage) bool { return below[other] })...)
}

// reportsDeletions is set for the applies on whose word a finishing job is started.
func (p *Pipeline) reportsDeletions(j job) bool { return j.kind == applyJob && p.holds(j.stage) }

// deletesTest is a command that succeeds if the apply of a stage has held anything.
func (p *Pipeline) deletesTest(s *stage) string {
	return `grep -Eq '"holds_deletions": *true' ` + p.applySummary(s)
}

// applySummary is the shell word for the result of a stage's apply.
func (p *Pipeline) applySummary(s *stage) string {
	return fmt.Sprintf(`"$%s/%s/summary.json"`, p.system.top, job{kind: applyJob, stage: s}.folder())
}

// deletionsScript follows an apply, and runs the line report if that may have held something.
func (p *Pipeline) deletionsScript(j job, report string) script {
	return script{"if " + p.deletesTest(j.stage) + "; then", "  " + report, "fi"}
}
