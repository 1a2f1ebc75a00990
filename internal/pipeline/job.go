package pipeline

import (
	"fmt"
	"slices"
)

// A kind is what a job does. It begins the job's id.
type kind string

const (
	checkJob   kind = "check"
	pullJob    kind = "pr" // the plan of a pull request
	summaryJob kind = "summary"
	planJob    kind = "plan"
	applyJob   kind = "apply"
	finishJob  kind = "finish" // the deletions that an apply has held
	driftJob   kind = "drift"
)

// artifacts is the folder, from the top of the checkout, in which each job has one of its own.
// terrace looks there neither for stacks nor for changes.
const artifacts = ".terrace/ci"

// keptDays is how long a bundle is kept, and so how long an approval can take.
const keptDays = 7

// A job is a script on a machine of its own.
type job struct {
	kind kind
	// stage is nil for the check and the summary, which get no credentials.
	stage *stage
	// shard counts from 1, and is 0 if the job is not split.
	shard, shards int
}

// id has the shard before the stage, so that no environment's name can make two alike.
func (j job) id() string {
	switch {
	case j.stage == nil:
		return string(j.kind)
	case j.shard > 0:
		return fmt.Sprintf("%s%d-%s", j.kind, j.shard, j.stage.id)
	}
	return fmt.Sprintf("%s-%s", j.kind, j.stage.id)
}

func (j job) title() string {
	title := string(j.kind)
	if j.kind == pullJob {
		title = "plan changes to"
	}
	if j.kind == finishJob {
		title = "finish deletions in"
	}
	if j.stage != nil {
		title += " " + j.stage.id
	}
	if j.shard > 0 {
		title += fmt.Sprintf(" %d/%d", j.shard, j.shards)
	}
	return title
}

func (j job) folder() string { return artifacts + "/" + j.id() }

// writes reports whether the job changes its environment.
func (j job) writes() bool { return j.kind == applyJob || j.kind == finishJob }

// credentials names the CI system's environment or variable group that the job reads.
func (j job) credentials() string {
	if j.writes() {
		return "apply-" + j.stage.id
	}
	return "plan-" + j.stage.id
}

func (j job) needsKey() bool { return j.stage != nil && j.kind != driftJob }

// jobs returns those of a kind for some stages. Only plans are split: one job applies all of an
// environment's shards, so that one lock, one approval and one round of guards cover them.
func (p *Pipeline) jobs(k kind, stages ...*stage) []job {
	var jobs []job
	for _, s := range stages {
		if p.Shards == 1 || (k != pullJob && k != planJob) {
			jobs = append(jobs, job{kind: k, stage: s})
			continue
		}
		for shard := 1; shard <= p.Shards; shard++ {
			jobs = append(jobs, job{kind: k, stage: s, shard: shard, shards: p.Shards})
		}
	}
	return jobs
}

// inputs returns the jobs whose folders a job reads.
func (p *Pipeline) inputs(j job) []job {
	switch j.kind {
	case pullJob:
		return p.jobs(pullJob, j.stage.upstreams...)
	case summaryJob:
		return p.jobs(pullJob, p.stages...)
	case applyJob:
		return p.jobs(planJob, j.stage)
	case finishJob:
		return p.jobs(applyJob, j.stage)
	}
	return nil
}

// needs returns the jobs for which a job waits.
func (p *Pipeline) needs(j job) []job {
	needs := p.inputs(j)
	if j.kind == planJob {
		needs = p.jobs(applyJob, j.stage.after...)
	}
	if j.kind == finishJob {
		needs = slices.Concat(needs, p.jobs(applyJob, p.lastStages()...), p.finishedBefore(j.stage))
	}
	if len(needs) == 0 && j.kind != checkJob && j.kind != driftJob {
		return []job{{kind: checkJob}}
	}
	return needs
}

// all returns every job, each after those that it needs.
func (p *Pipeline) all() []job {
	jobs := append([]job{{kind: checkJob}}, p.jobs(pullJob, p.stages...)...)
	jobs = append(jobs, job{kind: summaryJob})
	for _, s := range p.stages {
		jobs = append(append(jobs, p.jobs(planJob, s)...), job{kind: applyJob, stage: s})
	}
	jobs = append(jobs, p.jobs(finishJob, p.holding()...)...)
	if p.schedule != "" {
		jobs = append(jobs, p.jobs(driftJob, p.stages...)...)
	}
	return jobs
}

func each[T, U any](list []T, f func(T) U) []U {
	results := make([]U, len(list))
	for i, item := range list {
		results[i] = f(item)
	}
	return results
}
