package pipeline

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A pull request is checked out as its merge into the base, which is so the first parent.
var github = System{
	Name: "github", Title: "GitHub Actions", About: aboutPipelines, file: ".github/workflows/terrace.yml", top: "GITHUB_WORKSPACE", base: "HEAD^1", signalsShell: true,
	reserved: []string{"needs", "if", "steps", "env", "environment", "concurrency", "outputs", "strategy", "uses", "continue-on-error"},
	document: (*Pipeline).github,
}

const (
	checkoutAction = "actions/checkout"
	uploadAction   = "actions/upload-artifact"
	downloadAction = "actions/download-artifact"

	githubPull = "github.event_name == 'pull_request'"
	githubOwn  = githubPull + " && github.event.pull_request.head.repo.full_name == github.repository"
	githubLive = "!cancelled()"
)

var actionVersions = map[string]string{checkoutAction: "v6", uploadAction: "v7", downloadAction: "v8"}

// enterpriseVersions are those that GitHub Enterprise Server runs. It lacks the artifact store of v4 and later.
var enterpriseVersions = map[string]string{checkoutAction: "v4", uploadAction: "v3.2.1-node20", downloadAction: "v3-node20"}

func expression(parts ...string) *yaml.Node {
	return text("${{ " + strings.Join(parts, " && ") + " }}")
}

func (p *Pipeline) github() (mapping, error) {
	var jobs, inputs mapping
	for _, j := range p.all() {
		jobs = append(jobs, pair{j.id(), p.githubJob(j).node()})
	}
	for _, g := range grants {
		inputs = append(inputs, pair{g.name, mapping{
			{"description", text(g.description)}, {"type", text("choice")}, {"default", text(grantNone)}, {"options", words(p.grantChoices()...)},
		}.node()})
	}
	if p.approvalByHand {
		inputs = append(inputs, pair{"approve", mapping{
			{"description", text("Apply this protected environment")}, {"type", text("choice")}, {"default", text(grantNone)}, {"options", words(p.grantChoices()...)},
		}.node()})
	}
	name, lock := "terrace", "terrace"
	if p.folder != "." {
		name, lock = name+" "+idOf(p.folder), lock+"-"+idOf(p.folder)
	}
	paths := when(len(p.paths) > 0, words(p.triggerPaths("/**")...))
	return mapping{
		{"name", text(name)},
		{"on", mapping{
			{"pull_request", mapping{{"branches", words(p.branch)}, {"paths", paths}}.node()},
			{"push", mapping{{"branches", words(p.branch)}, {"paths", paths}}.node()},
			{"workflow_dispatch", one("inputs", inputs.node())},
			{"schedule", when(p.schedule != "", list(one("cron", text(p.schedule))))},
		}.node()},
		{"permissions", mapping{}.node()},
		// Runs of the branch go one at a time, and of those that wait only the newest is kept. A lock
		// for each job would let an older run's job push out a newer one's.
		{"concurrency", mapping{
			{"group", text(lock + "-${{ github.event_name == 'schedule' && 'drift' || github.ref }}")},
			{"cancel-in-progress", expression(githubPull)},
		}.node()},
		{"defaults", one("run", one("shell", text("bash")))},
		{"jobs", jobs.node()},
	}, nil
}

func (p *Pipeline) githubOnBranch() string {
	return fmt.Sprintf("github.ref == 'refs/heads/%s' && github.event_name != 'schedule'", p.branch)
}

func (p *Pipeline) githubJob(j job) mapping {
	common, own := p.additionsFor(j)
	needs, condition := p.githubCondition(j)
	gated, runner := j.writes() && j.stage.protected && !p.approvalByHand, "ubuntu-latest"
	if p.enterprise {
		runner = "self-hosted"
	}
	m := mapping{
		{"name", text(j.title())},
		{"needs", when(len(needs) > 0, words(each(needs, job.id)...))},
		{"if", expression(condition...)},
		{"runs-on", text(runner)},
		{"permissions", nil},
	}
	if j.stage != nil && p.environments {
		m = append(m, pair{"environment", text(j.credentials())})
	}
	if j.kind == planJob && j.stage.protected {
		m = append(m, pair{"outputs", one("changes", expression("steps.terrace.outputs.changes"))})
	}
	if p.reportsDeletions(j) {
		m = append(m, pair{"outputs", one("deletions", expression("steps.terrace_deletions.outputs.deletions"))})
	}
	permissions := mapping{{"contents", text("read")}, {"actions", when(gated, text("read"))}, {"pull-requests", when(p.comments(j), text("write"))}}.
		with(pairsOf(common.job.get("permissions"))).with(pairsOf(own.job.get("permissions")))
	return m.with(common.job).with(own.job).with(mapping{
		{"permissions", permissions.node()},
		{"env", common.env.with(own.env).unlessEmpty()},
		{"steps", list(slices.Concat(p.githubBefore(j), common.steps, p.githubInstall(), own.steps, p.githubRun(j))...)},
	})
}

// githubCondition spells out each result. The default, success(), would skip all that follows an
// apply which was left out for having nothing to do.
func (p *Pipeline) githubCondition(j job) (needs []job, condition []string) {
	result := func(j job) string { return "needs." + j.id() + ".result" }
	succeeded := func(j job) string { return result(j) + " == 'success'" }
	needs = p.needs(j)
	switch j.kind {
	case checkJob:
		return nil, []string{"github.event_name != 'schedule'"}
	case driftJob:
		return nil, []string{"github.event_name == 'schedule'"}
	case pullJob:
		return needs, []string{githubOwn}
	case summaryJob:
		return append([]job{{kind: checkJob}}, needs...), []string{githubLive, githubOwn, succeeded(job{kind: checkJob})}
	}
	condition = []string{githubLive, p.githubOnBranch()}
	for _, need := range p.needs(j) {
		switch {
		case need.kind == finishJob: // whatever else would skip it is ruled out by the other terms
			condition = append(condition, fmt.Sprintf("(%s || %s == 'skipped')", succeeded(need), result(need)))
		case j.kind == finishJob && need.stage == j.stage:
			condition = append(condition, succeeded(need), "needs."+need.id()+".outputs.deletions == 'some'")
		case need.kind == applyJob && need.stage.protected:
			needs = append(needs, p.inputs(need)...)
			condition = append(condition, fmt.Sprintf("(%s || (%s))", succeeded(need), p.githubUnchanged(need.stage)))
		default:
			condition = append(condition, succeeded(need))
		}
	}
	if j.kind == applyJob && j.stage.protected {
		condition = append(condition, "!("+p.githubUnchanged(j.stage)+")")
	}
	return needs, condition
}

func (p *Pipeline) githubUnchanged(s *stage) string {
	return strings.Join(each(p.jobs(planJob, s), func(j job) string { return "needs." + j.id() + ".outputs.changes == 'none'" }), " && ")
}

func (p *Pipeline) uses(action string) pair {
	usual := actionVersions
	if p.enterprise {
		usual = enterpriseVersions
	}
	return pair{"uses", text(action + "@" + cmp.Or(p.actions[action], usual[action]))}
}

// githubBefore returns the steps before the team's own.
func (p *Pipeline) githubBefore(j job) []*yaml.Node {
	// Runs go one at a time, so only one that starts late, or is run again, can be behind another.
	var late *yaml.Node
	switch j.kind {
	case checkJob:
		late = expression(p.githubOnBranch())
	case applyJob, finishJob:
		late = expression("github.run_attempt != '1'")
	}
	steps := []*yaml.Node{mapping{
		p.uses(checkoutAction),
		{"with", mapping{
			{"ref", when(j.kind == driftJob, text("refs/heads/"+p.branch))}, // a schedule runs on the default branch, which may be another
			{"fetch-depth", when(p.depth(j) != 1, number(p.depth(j)))},
			{"persist-credentials", cmp.Or(late, boolean(false))}, // only to fetch the branch
		}.node()},
	}.node()}
	if late != nil {
		steps = append(steps, mapping{{"name", text("Stop if the branch has moved on")}, {"if", late}, {"run", text(p.newestScript().String())}}.node())
	}
	if j.writes() && j.stage.protected {
		steps = append(steps, p.githubApproval(j))
	}
	for _, input := range p.inputs(j) {
		steps = append(steps, mapping{
			p.uses(downloadAction),
			{"continue-on-error", when(j.kind == summaryJob, boolean(true))},
			{"with", mapping{{"name", text(input.id())}, {"path", text(input.folder())}}.node()},
		}.node())
	}
	return steps
}

// githubApproval fails closed: GitHub creates a missing environment, with no one to approve.
func (p *Pipeline) githubApproval(j job) *yaml.Node {
	s, token := script{"set -e"}, "GH_TOKEN"
	if p.approvalByHand {
		s.add(`case "$APPROVED" in "%s" | "%s") exit 0 ;; esac`, j.stage.id, grantAll)
		s.add(`echo "%s is protected. Read its plan above, then start this workflow by hand and choose %[1]s for approve." >&2`, j.stage.id)
		s.add("exit 3")
		return mapping{{"name", text("Stop unless this run is approved")}, {"env", one("APPROVED", expression("inputs.approve"))}, {"run", text(s.String())}}.node()
	}
	if p.enterprise {
		s, token = append(s, `export GH_HOST="${GITHUB_SERVER_URL#*://}"`), "GH_ENTERPRISE_TOKEN"
	}
	s.add(`gh api "repos/$GITHUB_REPOSITORY/environments/%s" --jq '.protection_rules[].type' >"$RUNNER_TEMP/rules"`, j.credentials())
	s.add(`if ! grep -qx required_reviewers "$RUNNER_TEMP/rules"; then`)
	s.add(`  echo "%s is protected, but no one had to approve this. In the repository's settings, give the environment %s required reviewers." >&2`, j.stage.id, j.credentials())
	s.add("  exit 3")
	s.add("fi")
	return mapping{{"name", text("Stop unless an approval is required")}, {"env", one(token, expression("github.token"))}, {"run", text(s.String())}}.node()
}

func (p *Pipeline) githubInstall() []*yaml.Node {
	if p.install == "" {
		return nil
	}
	s := p.installScript("$RUNNER_TEMP/terrace", `echo "$TERRACE_BIN" >>"$GITHUB_PATH"`)
	return []*yaml.Node{mapping{{"name", text("Install")}, {"run", text(s.String())}}.node()}
}

// githubRun returns the step that runs terrace, and those that publish what it left.
func (p *Pipeline) githubRun(j job) []*yaml.Node {
	common, own := p.additionsFor(j)
	env := mapping{{"TERRACE_PLAN_KEY", when(j.needsKey() && common.env.with(own.env).get("TERRACE_PLAN_KEY") == nil, expression("secrets.TERRACE_PLAN_KEY"))}}
	key := env.unlessEmpty()
	env = append(env, pair{"GITHUB_TOKEN", when(p.comments(j), expression("github.token"))})
	for _, g := range grants {
		env = append(env, pair{g.variable, when(j.writes(), expression("inputs."+g.name))})
	}
	steps := []*yaml.Node{mapping{
		{"name", text(j.title())}, {"id", text("terrace")}, {"env", env.unlessEmpty()},
		{"run", text(p.script(j, `echo changes=none >>"$GITHUB_OUTPUT"`).String())},
	}.node()}
	if j.kind == checkJob {
		return steps
	}
	if p.reportsDeletions(j) {
		s := p.deletionsScript(j, `echo deletions=some >>"$GITHUB_OUTPUT"`)
		steps = append(steps, mapping{{"name", text("Look for deletions")}, {"id", text("terrace_deletions")}, {"run", text(s.String())}}.node())
	}
	if p.keeps(j) {
		steps = append(steps, mapping{{"name", text(keepTitle)}, {"if", expression("always()")}, {"env", key}, {"run", text(p.keepScript(j).String())}}.node())
	}
	if j.kind != pullJob {
		show := fmt.Sprintf(`if [ -f %[1]s/summary.md ]; then cat %[1]s/summary.md >>"$GITHUB_STEP_SUMMARY"; fi`, j.folder())
		steps = append(steps, mapping{{"name", text("Show the summary")}, {"if", expression("always()")}, {"run", text(show)}}.node())
	}
	return append(steps, mapping{p.uses(uploadAction), {"if", expression("always()")}, {"with", mapping{
		{"name", text(j.id())}, {"path", text(j.folder())}, {"include-hidden-files", boolean(true)},
		{"overwrite", when(!p.enterprise, boolean(true))}, {"retention-days", number(keptDays)},
	}.node()}}.node())
}
