package pipeline

import (
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"
)

var gitlab = System{
	Name: "gitlab", Title: "GitLab CI/CD", About: aboutPipelines, file: ".gitlab-ci.yml", top: "CI_PROJECT_DIR", base: `"$CI_MERGE_REQUEST_DIFF_BASE_SHA"`,
	reserved: []string{"stage", "needs", "dependencies", "rules", "only", "except", "when", "allow_failure", "script", "before_script", "variables",
		"environment", "resource_group", "artifacts", "parallel", "trigger", "interruptible", "extends"},
	document: (*Pipeline).gitlab,
}

const (
	gitlabPull      = `$CI_PIPELINE_SOURCE == "merge_request_event"`
	gitlabOwn       = gitlabPull + " && $CI_MERGE_REQUEST_SOURCE_PROJECT_ID == $CI_MERGE_REQUEST_PROJECT_ID"
	gitlabScheduled = `$CI_PIPELINE_SOURCE == "schedule"`
	gitlabMostNeeds = 50
	gitlabMostPaths = 50 // in the changes of one rule

	// waitJob lets the shards of a plan start only once no apply is under way.
	waitJob kind = "wait"
)

func (p *Pipeline) gitlab() (mapping, error) {
	var stages []string
	var jobs, variables mapping
	for _, j := range p.all() {
		if !slices.Contains(stages, gitlabStage(j)) {
			stages = append(stages, gitlabStage(j))
		}
		if !p.gitlabFollowsStages(j) && len(p.needs(j)) > gitlabMostNeeds {
			return nil, fmt.Errorf("the job %s would wait for %d others, and GitLab allows %d. Use fewer shards, or order the environments with after", j.id(), len(p.needs(j)), gitlabMostNeeds)
		}
		if j.kind == planJob && j.shard == 1 {
			jobs = append(jobs, p.gitlabWait(j))
		}
		jobs = append(jobs, pair{j.id(), p.gitlabJob(j).node()})
	}
	for _, g := range grants {
		variables = append(variables, pair{g.variable, mapping{
			{"description", text(g.description)}, {"value", text(grantNone)}, {"options", words(p.grantChoices()...)},
		}.node()})
	}
	return append(mapping{
		{"workflow", one("rules", p.gitlabTriggers())},
		{"stages", words(stages...)},
		{"variables", variables.node()},
	}, jobs...), nil
}

func (p *Pipeline) gitlabTriggers() *yaml.Node {
	onBranch := fmt.Sprintf(`$CI_COMMIT_BRANCH == "%s"`, p.branch)
	var rules []*yaml.Node
	for _, event := range []string{fmt.Sprintf(`$CI_MERGE_REQUEST_TARGET_BRANCH_NAME == "%s"`, p.branch), onBranch + ` && $CI_PIPELINE_SOURCE == "push"`} {
		if len(p.paths) == 0 {
			rules = append(rules, one("if", text(event)))
		}
		for paths := range slices.Chunk(p.triggerPaths("/**/*"), gitlabMostPaths) {
			rules = append(rules, mapping{{"if", text(event)}, {"changes", words(paths...)}}.node())
		}
	}
	return list(append(rules, one("if", text(onBranch+` && $CI_PIPELINE_SOURCE != "push"`)))...)
}

func gitlabStage(j job) string {
	switch j.kind {
	case planJob, applyJob:
		return "deploy-" + j.stage.id
	case finishJob:
		return j.id()
	case pullJob:
		return "plan"
	}
	return string(j.kind)
}

func (p *Pipeline) gitlabRules(j job) *yaml.Node {
	rule := mapping{{"if", text(fmt.Sprintf(`$CI_COMMIT_BRANCH == "%s" && $CI_PIPELINE_SOURCE != "schedule"`, p.branch))}}
	switch {
	case j.kind == checkJob:
		return list(one("if", text(gitlabPull)), rule.node())
	case j.kind == pullJob:
		rule = mapping{{"if", text(gitlabOwn)}}
	case j.kind == summaryJob:
		rule = mapping{{"if", text(gitlabOwn)}, {"when", text("always")}}
	case j.kind == driftJob:
		rule = mapping{{"if", text(gitlabScheduled)}}
	case j.writes() && j.stage.protected:
		rule = append(rule, pair{"when", text("manual")}, pair{"allow_failure", boolean(false)})
	}
	return list(rule.node())
}

// gitlabFollowsStages is set for a job that waits for all the stages before its own, since they may
// have more jobs than needs takes.
func (p *Pipeline) gitlabFollowsStages(j job) bool {
	return j.kind == summaryJob || (j.kind == finishJob && len(p.needs(j)) > gitlabMostNeeds)
}

func (p *Pipeline) gitlabNeeds(j job) *yaml.Node {
	needs := p.needs(j)
	switch {
	case p.gitlabFollowsStages(j):
		return nil
	case j.kind == planJob && j.shard > 0:
		needs = []job{{kind: waitJob, stage: j.stage}}
	}
	return list(each(needs, func(need job) *yaml.Node {
		return mapping{{"job", text(need.id())}, {"artifacts", boolean(slices.Contains(p.inputs(j), need))}}.node()
	})...)
}

// gitlabLock is held by an environment's applies, and by its plans. An older run's apply then ends
// before a newer run's plan, or starts later and finds the branch moved on: either way the newer
// bundle stays fresh.
func gitlabLock(s *stage) *yaml.Node { return text("terrace-" + s.id) }

func (p *Pipeline) gitlabWait(plan job) pair {
	plan.shard = 0
	return pair{job{kind: waitJob, stage: plan.stage}.id(), mapping{
		{"stage", text(gitlabStage(plan))}, {"rules", p.gitlabRules(plan)}, {"needs", p.gitlabNeeds(plan)}, {"resource_group", gitlabLock(plan.stage)},
	}.with(p.everyJob.job).with(mapping{
		{"variables", one("GIT_STRATEGY", text("none"))},
		{"script", list(text("echo No apply of " + plan.stage.id + " is under way."))},
	}).node()}
}

func (p *Pipeline) gitlabJob(j job) mapping {
	common, own := p.additionsFor(j)
	m := mapping{{"stage", text(gitlabStage(j))}, {"rules", p.gitlabRules(j)}, {"needs", p.gitlabNeeds(j)}}
	if j.kind == finishJob && p.gitlabFollowsStages(j) {
		m = append(m, pair{"dependencies", words(each(p.inputs(j), job.id)...)})
	}
	if j.stage != nil {
		m = append(m, pair{"environment", mapping{{"name", text(j.credentials())}, {"action", when(!j.writes(), text("prepare"))}}.node()})
	}
	if p.comments(j) { // so that its token can be kept from the other jobs
		m = append(m, pair{"environment", mapping{{"name", text("comment")}, {"action", text("prepare")}}.node()})
	}
	if j.writes() || (j.kind == planJob && j.shard == 0) {
		m = append(m, pair{"resource_group", gitlabLock(j.stage)})
	}
	m = append(m, pair{"interruptible", boolean(!j.writes())}, pair{"timeout", when(j.writes(), text("6h"))})
	before := slices.Clone(common.steps)
	if p.install != "" {
		before = append(before, text(p.installScript("$CI_PROJECT_DIR/.terrace", "").String()))
	}
	before = append(before, own.steps...)
	scripts := []*yaml.Node{text(p.gitlabScript(j).String())}
	if j.writes() {
		scripts = slices.Insert(scripts, 0, text(p.newestScript().String()))
	}
	if j.kind == finishJob { // GitLab cannot leave it out, and with nothing to do it need not fail for a newer commit
		s := script{"if ! " + p.deletesTest(j.stage) + "; then", "  test -f " + p.applySummary(j.stage) + " || { echo 'The result of the apply is missing. Start a new run.' >&2; exit 1; }",
			`  echo "No deletion was held."`, "  exit 0", "fi"}
		scripts = slices.Insert(scripts, 0, text(s.String()))
	}
	return m.with(common.job).with(own.job).with(mapping{
		{"variables", mapping{{"GIT_DEPTH", when(p.depth(j) != 1, text("0"))}}.with(common.env).with(own.env).unlessEmpty()},
		{"before_script", when(len(before) > 0, list(before...))},
		{"script", list(scripts...)},
		{"artifacts", when(j.kind != checkJob, gitlabArtifacts(j))},
	})
}

// gitlabScript keeps what a job leaves in a trap, since after_script lacks the PATH of the install. The
// subshell leaves the runner's own trap alone.
func (p *Pipeline) gitlabScript(j job) script {
	if !p.keeps(j) {
		return p.script(j, "")
	}
	return slices.Concat(script{"(", "trap '" + p.keepLine(j) + " || true' EXIT"}, p.script(j, ""), script{")"})
}

func gitlabArtifacts(j job) *yaml.Node {
	return mapping{
		{"when", text("always")}, {"expire_in", text(fmt.Sprintf("%d days", keptDays))},
		{"expose_as", when(j.kind == summaryJob, text("terrace plan"))}, {"paths", words(j.folder() + "/")},
	}.node()
}
