package pipeline

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A pull request is checked out as its merge into the target, which is so the first parent.
var azure = System{
	Name: "azure", Title: "Azure Pipelines", About: aboutPipelines, file: "azure-pipelines.yml", top: azureTop, base: "HEAD^1", signalsShell: true,
	reserved: []string{"job", "deployment", "dependsOn", "condition", "steps", "strategy", "environment", "continueOnError"},
	document: (*Pipeline).azure,
}

const (
	azurePull      = "eq(variables['Build.Reason'], 'PullRequest')"
	azureScheduled = "eq(variables['Build.Reason'], 'Schedule')"

	azureTop      = "BUILD_SOURCESDIRECTORY"
	azureMostJobs = 256 // in one stage

	approveJob kind = "approve"
)

// azureID has no hyphens. No id has two separators in a row, so no two become alike.
func azureID(j job) string { return strings.ReplaceAll(j.id(), "-", "__") }

func azureStageID(s *stage) string { return azureID(job{kind: "deploy", stage: s}) }

func and(conditions ...string) string {
	if len(conditions) == 1 {
		return conditions[0]
	}
	return "and(" + strings.Join(conditions, ", ") + ")"
}

func (p *Pipeline) azure() (mapping, error) {
	if n := len(p.azurePullJobs()); n > azureMostJobs {
		return nil, fmt.Errorf("a pull request would have %d jobs in one stage, and Azure Pipelines allows %d. Use fewer shards", n, azureMostJobs)
	}
	branches := one("include", words(p.branch))
	trigger := mapping{{"branches", branches}, {"paths", when(len(p.paths) > 0, one("include", words(p.triggerPaths("")...)))}}.node()
	parameters := each(grants, func(g grant) *yaml.Node {
		return mapping{
			{"name", text(g.name)}, {"displayName", text(g.description)}, {"type", text("string")},
			{"default", text(grantNone)}, {"values", words(p.grantChoices()...)},
		}.node()
	})
	schedule := mapping{{"cron", text(p.schedule)}, {"displayName", text("drift")}, {"branches", branches}, {"always", boolean(true)}}
	return pairsOf(allText(mapping{
		{"trigger", trigger},
		{"pr", trigger},
		{"schedules", when(p.schedule != "", list(schedule.node()))},
		{"parameters", list(parameters...)},
		{"stages", list(p.azureStages()...)},
	}.node())), nil
}

// allText quotes numbers and booleans. Azure Pipelines reads every scalar as text, and its schema
// accepts nothing else, except in a task.
func allText(n *yaml.Node) *yaml.Node {
	if pairsOf(n).get("task") != nil {
		return n
	}
	if n.Kind == yaml.ScalarNode {
		n.Tag = "!!str"
	}
	for _, child := range n.Content {
		allText(child)
	}
	return n
}

func (p *Pipeline) azurePullJobs() []job {
	return append(p.jobs(pullJob, p.stages...), job{kind: summaryJob})
}

func (p *Pipeline) azureStages() []*yaml.Node {
	group := func(id string, after []string, condition string, jobs []job) mapping {
		return mapping{
			{"stage", text(id)}, {"displayName", nil}, {"dependsOn", words(after...)}, {"condition", text(condition)},
			{"lockBehavior", nil}, {"jobs", list(each(jobs, p.azureJob)...)},
		}
	}
	check := []string{string(checkJob)}
	stages := []*yaml.Node{
		group(string(checkJob), nil, "not("+azureScheduled+")", []job{{kind: checkJob}}).node(),
		group("pull_request", check, and("succeeded()", azurePull, "ne(variables['System.PullRequest.IsFork'], 'True')"), p.azurePullJobs()).node(),
	}
	onBranch := fmt.Sprintf("eq(variables['Build.SourceBranch'], 'refs/heads/%s')", p.branch)
	for _, s := range p.stages {
		after, jobs := each(s.after, azureStageID), p.jobs(planJob, s)
		if len(after) == 0 {
			after = check
		}
		if s.protected {
			jobs = append(jobs, job{kind: approveJob, stage: s})
		}
		// One lock covers the plan and the apply, so no other run can make the bundle stale.
		stages = append(stages, group(azureStageID(s), after, and("succeeded()", onBranch, "not("+azureScheduled+")"), append(jobs, job{kind: applyJob, stage: s})).
			with(mapping{{"displayName", text(s.id)}, {"lockBehavior", text("sequential")}}).node())
	}
	for _, j := range p.jobs(finishJob, p.holding()...) {
		after, condition := p.azureFinishCondition(j)
		stages = append(stages, group(azureID(j), after, condition, []job{j}).
			with(mapping{{"displayName", text(j.title())}, {"lockBehavior", text("sequential")}}).node())
	}
	if p.schedule != "" {
		stages = append(stages, group(string(driftJob), nil, azureScheduled, p.jobs(driftJob, p.stages...)).node())
	}
	return stages
}

// azureFinishCondition is that of the job's stage, so that no check of its environment is asked for
// in vain. It spells out each result, since succeeded() fails after a stage that had nothing to finish.
func (p *Pipeline) azureFinishCondition(j job) (after []string, condition string) {
	conditions := []string{"not(canceled())"}
	for _, need := range p.needs(j) {
		id, results := azureStageID(need.stage), "'Succeeded', 'SucceededWithIssues'"
		if need.kind == finishJob {
			id, results = azureID(need), results+", 'Skipped'"
		}
		after, conditions = append(after, id), append(conditions, fmt.Sprintf("in(dependencies.%s.result, %s)", id, results))
	}
	// The outputs of a deployment have its name twice.
	deletes := fmt.Sprintf("eq(dependencies.%s.outputs['%[2]s.%[2]s.terrace_deletions.deletions'], 'some')", azureStageID(j.stage), azureID(job{kind: applyJob, stage: j.stage}))
	return after, and(append(conditions, deletes)...)
}

// azureApproval waits for a person, unless no plan has changes. It needs nothing set up beforehand,
// so it cannot be forgotten as a check on an environment can.
func (p *Pipeline) azureApproval(j job) *yaml.Node {
	const minutes = keptDays * 24 * 60
	plans := p.jobs(planJob, j.stage)
	unchanged := each(plans, func(plan job) string {
		return fmt.Sprintf("eq(dependencies.%s.outputs['terrace.changes'], 'none')", azureID(plan))
	})
	people := strings.Join(p.approvers, ",")
	return mapping{
		{"job", text(azureID(j))}, {"displayName", text(j.title())}, {"dependsOn", words(each(plans, azureID)...)},
		{"condition", text(and("succeeded()", "not("+and(unchanged...)+")"))},
		{"pool", text("server")}, {"timeoutInMinutes", number(minutes + 10)},
		{"steps", list(mapping{{"task", text("ManualValidation@1")}, {"timeoutInMinutes", number(minutes)}, {"inputs", mapping{
			{"notifyUsers", text(people)}, {"approvers", optional(people)}, {"onTimeout", text("reject")},
			{"instructions", text("Read the plan of " + j.stage.id + " on this run's page. Resume applies it.")},
		}.node()}}.node())},
	}.node()
}

func (p *Pipeline) azureJob(j job) *yaml.Node {
	if j.kind == approveJob {
		return p.azureApproval(j)
	}
	needs := p.inputs(j) // the stages order the rest
	if j.kind == applyJob && j.stage.protected {
		needs = []job{{kind: approveJob, stage: j.stage}}
	}
	if j.kind == finishJob {
		needs = nil
	}
	common, own := p.additionsFor(j)
	m := mapping{
		{"job", when(!j.writes(), text(azureID(j)))},
		{"deployment", when(j.writes(), text(azureID(j)))},
		{"displayName", text(j.title())},
		{"dependsOn", when(len(needs) > 0, words(each(needs, azureID)...))},
		{"condition", when(j.kind == summaryJob, text("not(canceled())"))},
		{"pool", one("vmImage", text("ubuntu-latest"))},
		{"timeoutInMinutes", number(360)},
		{"workspace", one("clean", text("all"))},
	}
	if j.stage != nil {
		groups := []*yaml.Node{one("group", text("terrace"))}
		if own.group {
			groups = append(groups, one("group", text("terrace-"+j.credentials())))
		}
		m = append(m, pair{"variables", list(groups...)})
	}
	m = m.with(common.job).with(own.job)
	logIn, credentials := azureLogIn(own.connection)
	steps := list(slices.Concat(p.azureBefore(j), common.steps, p.azureInstall(common.env), logIn, own.steps, p.azureRun(j, credentials.with(common.env).with(own.env)))...)
	if !j.writes() {
		return append(m, pair{"steps", steps}).node()
	}
	return append(m, pair{"environment", text("terrace-" + j.credentials())}, pair{"strategy", one("runOnce", one("deploy", one("steps", steps)))}).node()
}

// azureBefore returns the steps before the team's own.
func (p *Pipeline) azureBefore(j job) []*yaml.Node {
	deploys := j.kind == planJob || j.writes()
	steps := []*yaml.Node{mapping{{"checkout", text("self")}, {"fetchDepth", number(p.depth(j))}, {"persistCredentials", boolean(deploys)}}.node()}
	if j.writes() {
		steps = append(steps, one("download", text("none")))
	}
	if deploys { // the stage keeps its lock from the plan on, unless it is run again
		steps = append(steps, mapping{
			{"bash", text(p.newestScript().String())}, {"displayName", text("Stop if the branch has moved on")},
			{"condition", when(j.kind == applyJob, text(and("succeeded()", "ne(variables['System.StageAttempt'], '1')")))},
		}.node())
	}
	for _, input := range p.inputs(j) {
		steps = append(steps, mapping{
			{"task", text("DownloadBuildArtifacts@1")}, {"continueOnError", when(j.kind == summaryJob, boolean(true))},
			{"inputs", mapping{
				{"buildType", text("current")}, {"downloadType", text("single")}, {"artifactName", text(input.id())},
				{"downloadPath", text("$(Build.SourcesDirectory)/" + artifacts)},
			}.node()},
		}.node())
	}
	return steps
}

func (p *Pipeline) azureInstall(env mapping) []*yaml.Node {
	if p.install == "" {
		return nil
	}
	s := p.installScript("$AGENT_TEMPDIRECTORY/terrace", `echo "##vso[task.prependpath]$TERRACE_BIN"`)
	return []*yaml.Node{mapping{{"bash", text(s.String())}, {"displayName", text("Install")}, {"env", env.unlessEmpty()}}.node()}
}

// azureRun returns the step that runs terrace, and those that publish what it left. They are build
// artifacts since a pipeline artifact cannot be published again when a job is retried.
func (p *Pipeline) azureRun(j job, teamEnv mapping) []*yaml.Node {
	env := mapping{{"TERRACE_PLAN_KEY", when(j.needsKey(), text("$(TERRACE_PLAN_KEY)"))}}
	key := env.with(mapping{{"TERRACE_PLAN_KEY", cmp.Or(teamEnv.get("TERRACE_PLAN_KEY"), env[0].value)}}).unlessEmpty()
	env = append(env, pair{"SYSTEM_ACCESSTOKEN", when(p.comments(j), text("$(System.AccessToken)"))})
	for _, g := range grants {
		env = append(env, pair{g.variable, when(j.writes(), expression("parameters."+g.name))})
	}
	steps := []*yaml.Node{mapping{
		{"bash", text(p.script(j, `echo "##vso[task.setvariable variable=changes;isOutput=true]none"`).String())},
		{"name", text("terrace")}, {"displayName", text(j.title())},
		{"target", one("commands", text("restricted"))}, // the agent reads commands in all that is printed
		{"env", env.with(teamEnv).unlessEmpty()},
	}.node()}
	if j.kind == checkJob {
		return steps
	}
	if p.reportsDeletions(j) {
		s := p.deletionsScript(j, `echo "##vso[task.setvariable variable=deletions;isOutput=true]some"`)
		steps = append(steps, mapping{{"bash", text(s.String())}, {"name", text("terrace_deletions")}, {"displayName", text("Look for deletions")}}.node())
	}
	if p.keeps(j) {
		steps = append(steps, mapping{
			{"bash", text(p.keepScript(j).String())}, {"displayName", text(keepTitle)}, {"condition", text("always()")}, {"env", key},
		}.node())
	}
	s := script{fmt.Sprintf(`out="$%s/%s"`, azureTop, j.folder()), `mkdir -p "$out"`}
	if j.kind != pullJob { // the page names a summary by its file
		s.add(`if [ -f "$out/summary.md" ]; then`)
		s.add(`  cp "$out/summary.md" "$AGENT_TEMPDIRECTORY/%s.md"`, j.id())
		s.add(`  echo "##vso[task.uploadsummary]$AGENT_TEMPDIRECTORY/%s.md"`, j.id())
		s.add("fi")
	}
	return append(steps,
		mapping{{"bash", text(s.String())}, {"displayName", text("Gather the results")}, {"condition", text("always()")}}.node(),
		mapping{{"task", text("PublishBuildArtifacts@1")}, {"condition", text("always()")}, {"inputs", mapping{
			{"PathtoPublish", text("$(Build.SourcesDirectory)/" + j.folder())}, {"ArtifactName", text(j.id())},
		}.node()}}.node())
}
