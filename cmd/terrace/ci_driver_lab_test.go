//go:build lab

package main

// GitHub Actions and Azure Pipelines cannot run here. These drivers stand in for them: they evaluate
// the conditions of a generated file, and run its steps in order, each job in a shallow clone of its own.

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/testkit"
	"github.com/terrace-iac/terrace/internal/testkit/forges"
)

// A ciStep and a ciJob have the keys of both systems.
type ciStep struct {
	ID, Name, Uses, Run, If         string
	Task, Bash, Condition, Checkout string
	FetchDepth                      string `yaml:"fetchDepth"`
	With, Inputs, Env               map[string]string
	MayFail                         bool `yaml:"continue-on-error"`
	TaskMayFail                     bool `yaml:"continueOnError"`
}

type ciJob struct {
	If, Environment, Job, Deployment, Condition string
	Needs                                       []string
	DependsOn                                   []string `yaml:"dependsOn"`
	Env, Outputs                                map[string]string
	Variables                                   []struct{ Group string }
	Steps                                       []ciStep
	Strategy                                    struct {
		RunOnce struct{ Deploy struct{ Steps []ciStep } } `yaml:"runOnce"`
	}
}

// A ciContext maps the references and calls of expressions, as Go prints them, to their values.
type ciContext map[string]string

var (
	hyphenInName = regexp.MustCompile(`needs\.[\w-]+`)
	expansion    = regexp.MustCompile(`\$\{\{(.*?)\}\}`)
	macro        = regexp.MustCompile(`\$\(([\w.]+)\)`)
)

// value evaluates an expression of either system. With other quotes, both are Go's syntax.
func (c ciContext) value(text string) string {
	text = hyphenInName.ReplaceAllStringFunc(text, func(name string) string { return strings.ReplaceAll(name, "-", "__") })
	x, err := parser.ParseExpr(strings.ReplaceAll(text, "'", `"`))
	if err != nil {
		panic(text + ": " + err.Error())
	}
	return c.eval(x)
}

func (c ciContext) eval(x ast.Expr) string {
	holds := func(x ast.Expr) bool { return c.eval(x) == "true" }
	switch x := x.(type) {
	case *ast.BasicLit:
		return strings.Trim(x.Value, `"`)
	case *ast.ParenExpr:
		return c.eval(x.X)
	case *ast.UnaryExpr:
		return strconv.FormatBool(!holds(x.X))
	case *ast.BinaryExpr:
		same := c.eval(x.X) == c.eval(x.Y)
		return strconv.FormatBool(map[token.Token]bool{token.EQL: same, token.NEQ: !same, token.LAND: same && holds(x.X), token.LOR: holds(x.X) || holds(x.Y)}[x.Op])
	case *ast.CallExpr:
		switch name := types.ExprString(x.Fun); name {
		case "and":
			return strconv.FormatBool(!slices.ContainsFunc(x.Args, func(arg ast.Expr) bool { return !holds(arg) }))
		case "not":
			return strconv.FormatBool(!holds(x.Args[0]))
		case "eq", "ne":
			return strconv.FormatBool((c.eval(x.Args[0]) == c.eval(x.Args[1])) == (name == "eq"))
		case "in":
			return strconv.FormatBool(slices.ContainsFunc(x.Args[1:], func(arg ast.Expr) bool { return c.eval(arg) == c.eval(x.Args[0]) }))
		case "always":
			return "true"
		}
	}
	return c[types.ExprString(x)]
}

// expand replaces what the systems replace in a step's text, whatever the shell would make of it.
func (c ciContext) expand(text string) string {
	text = expansion.ReplaceAllStringFunc(text, func(found string) string { return c.value(found[3 : len(found)-2]) })
	return macro.ReplaceAllStringFunc(text, func(found string) string { return cmp.Or(c[found], found) })
}

// githubHolds adds success() to a condition that asks for no status, as GitHub does.
func (c ciContext) githubHolds(condition string, success bool) bool {
	if !strings.Contains(condition, "()") && !success {
		return false
	}
	return condition == "" || c.expand(condition) == "true"
}

func (c ciContext) azureHolds(condition string, success bool) bool {
	c["succeeded()"] = strconv.FormatBool(success)
	return c.value(cmp.Or(condition, "succeeded()")) == "true"
}

func (c ciContext) shell(r *ciRun, dir string, env process.Env, script string, own ...map[string]string) (string, bool) {
	for _, variables := range own {
		for name, text := range variables {
			env = env.With(process.Env{name: c.expand(text)})
		}
	}
	return r.execute(dir, env, "bash", "--noprofile", "--norc", "-c", c.expand(script))
}

func either(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}

func (e *ciEstate) runGitHub(event ciEvent, r *ciRun) {
	var workflow struct{ Jobs yaml.Node }
	e.must(yaml.Unmarshal([]byte(e.read(".github/workflows/terrace.yml")), &workflow))
	pull := event.kind == "pull" || event.kind == "fork"
	c := ciContext{
		"github.event_name": either(pull, "pull_request", either(event.allowDestroy != "", "workflow_dispatch", event.kind)),
		"github.ref":        either(pull, "refs/pull/1/merge", "refs/heads/main"), "github.run_attempt": either(event.again == nil, "1", "2"),
		"github.repository": "team/estate", "github.event.pull_request.head.repo.full_name": either(event.kind == "pull", "team/estate", "other/estate"),
		"inputs.allow_destroy": event.allowDestroy, "secrets.TERRACE_PLAN_KEY": either(event.noKey, "", ciKey), "github.token": forges.Token,
	}
	clean := map[string]bool{} // it succeeded, and so did all before it
	for pair := range slices.Chunk(workflow.Jobs.Content, 2) {
		var job ciJob
		e.must(pair[1].Decode(&job))
		id, result := pair[0].Value, "skipped"
		needs := "needs." + strings.ReplaceAll(id, "-", "__")
		success := !slices.ContainsFunc(job.Needs, func(need string) bool { return !clean[need] })
		switch {
		case event.again != nil && !slices.Contains(event.again, id):
			result = event.earlier.jobs[id]
		case !c.githubHolds(job.If, success):
		case job.Environment == "apply-prod" && !event.approved:
			result = "failure"
		default:
			c["secrets.CREDENTIAL"], _, _ = strings.Cut(job.Environment, "-")
			result = either(e.githubJob(c, job, needs, event, r), "success", "failure")
			r.jobs[id] = result
		}
		c[needs+".result"], clean[id] = result, success && result == "success"
	}
}

func (e *ciEstate) githubJob(c ciContext, job ciJob, needs string, event ciEvent, r *ciRun) bool {
	dir, temp, ok := e.t.TempDir(), e.t.TempDir(), true
	output, path := filepath.Join(temp, "output"), filepath.Join(temp, "path")
	testkit.Write(e.t, output, "")
	testkit.Write(e.t, path, "")
	for _, step := range job.Steps {
		if !c.githubHolds(step.If, ok) {
			continue
		}
		passed := true
		switch action, _, _ := strings.Cut(step.Uses, "@"); action {
		case "actions/checkout":
			e.checkOut(dir, event.commit, cmp.Or(step.With["fetch-depth"], "1"))
		case "actions/download-artifact":
			passed = e.copyFolder(filepath.Join(r.artifacts, step.With["name"]), filepath.Join(dir, step.With["path"]))
		case "actions/upload-artifact":
			e.copyFolder(filepath.Join(dir, step.With["path"]), filepath.Join(r.artifacts, step.With["name"]))
		default:
			_, passed = c.shell(r, dir, e.env.With(e.forge.Env("github")).With(process.Env{
				"GITHUB_WORKSPACE": dir, "RUNNER_TEMP": temp, "GITHUB_OUTPUT": output, "GITHUB_PATH": path, "GITHUB_HEAD_REF": ciTopic,
				"GITHUB_STEP_SUMMARY": filepath.Join(r.artifacts, "page.md"), "PATH": strings.ReplaceAll(e.read(path), "\n", ":") + e.env["PATH"],
			}), "set -eo pipefail\n"+step.Run, job.Env, step.Env)
			if name, value, set := strings.Cut(strings.TrimSpace(e.read(output)), "="); set {
				c["steps."+step.ID+".outputs."+name] = value
				testkit.Write(e.t, output, "")
			}
		}
		ok = ok && (passed || step.MayFail)
	}
	for name, text := range job.Outputs {
		c[needs+".outputs."+name] = c.expand(text)
		delete(c, strings.Trim(text, "${} "))
	}
	return ok
}

func (e *ciEstate) runAzure(event ciEvent, r *ciRun) {
	var pipeline struct {
		Stages []struct {
			Stage, Condition string
			DependsOn        []string `yaml:"dependsOn"`
			Jobs             []ciJob
		}
	}
	e.must(yaml.Unmarshal([]byte(e.read("azure-pipelines.yml")), &pipeline))
	pull := event.kind == "pull" || event.kind == "fork"
	c := ciContext{
		`variables["Build.Reason"]`:              either(pull, "PullRequest", either(event.kind == "schedule", "Schedule", "IndividualCI")),
		`variables["Build.SourceBranch"]`:        either(pull, "refs/pull/1/merge", "refs/heads/main"),
		`variables["System.PullRequest.IsFork"]`: either(event.kind == "fork", "True", "False"),
		`variables["System.StageAttempt"]`:       either(event.again == nil, "1", "2"),
		"parameters.allow_destroy":               event.allowDestroy, "$(TERRACE_PLAN_KEY)": either(event.noKey, "", ciKey), "$(Build.BuildId)": "expanded",
		"$(System.AccessToken)": forges.Token,
	}
	succeeded := map[string]bool{}
	all := func(names []string) bool {
		return !slices.ContainsFunc(names, func(name string) bool { return !succeeded[name] })
	}
	for _, stage := range pipeline.Stages {
		result := "dependencies." + stage.Stage + ".result"
		if !c.azureHolds(stage.Condition, all(stage.DependsOn)) {
			c[result] = "Skipped"
			continue
		}
		failed := false
		for _, job := range stage.Jobs {
			name := cmp.Or(job.Job, job.Deployment)
			switch id := strings.ReplaceAll(name, "__", "-"); {
			case !c.azureHolds(job.Condition, all(job.DependsOn)):
				continue
			case event.again != nil && !slices.Contains(event.again, id):
				succeeded[name] = event.earlier.jobs[id] == "success" || strings.HasPrefix(id, "approve-")
			case len(job.Steps) > 0 && job.Steps[0].Task == "ManualValidation@1":
				succeeded[name] = event.approved
			default:
				succeeded[name] = e.azureJob(c, stage.Stage, job, event, r)
				r.jobs[id] = either(succeeded[name], "success", "failure")
			}
			failed = failed || !succeeded[name]
		}
		succeeded[stage.Stage], c[result] = !failed, either(failed, "Failed", "Succeeded")
	}
}

var loggingCommand = regexp.MustCompile(`##vso\[task\.(\w+)(?: variable=(\w+))?[^\]]*\](.*)`)

func (e *ciEstate) azureJob(c ciContext, stage string, job ciJob, event ciEvent, r *ciRun) bool {
	dir, ok := e.t.TempDir(), true
	env := e.env.With(e.forge.Env("azure")).With(process.Env{"BUILD_SOURCESDIRECTORY": dir, "AGENT_TEMPDIRECTORY": e.t.TempDir(), "SYSTEM_PULLREQUEST_SOURCEBRANCH": ciTopic})
	c["$(Build.SourcesDirectory)"], c["$(CREDENTIAL)"] = dir, ""
	if len(job.Variables) > 0 {
		c["$(CREDENTIAL)"] = strings.Split(job.Variables[1].Group, "-")[1]
	}
	for _, step := range slices.Concat(job.Steps, job.Strategy.RunOnce.Deploy.Steps) {
		out, passed := "", true
		switch {
		case !c.azureHolds(step.Condition, ok):
		case step.Checkout != "":
			e.checkOut(dir, event.commit, step.FetchDepth)
		case step.Task == "DownloadBuildArtifacts@1":
			name := step.Inputs["artifactName"]
			passed = e.copyFolder(filepath.Join(r.artifacts, name), filepath.Join(c.expand(step.Inputs["downloadPath"]), name))
		case step.Task == "PublishBuildArtifacts@1":
			passed = e.copyFolder(c.expand(step.Inputs["PathtoPublish"]), filepath.Join(r.artifacts, step.Inputs["ArtifactName"]))
		case step.Bash != "":
			out, passed = c.shell(r, dir, env, step.Bash, step.Env)
		}
		for _, command := range loggingCommand.FindAllStringSubmatch(out, -1) {
			switch command[1] {
			case "prependpath":
				env["PATH"] = command[3] + ":" + env["PATH"]
			case "setvariable":
				name := step.Name + "." + command[2]
				c[fmt.Sprintf("dependencies.%s.outputs[%q]", job.Job, name)] = command[3]
				c[fmt.Sprintf("dependencies.%s.outputs[%q]", stage, cmp.Or(job.Job, job.Deployment+"."+job.Deployment)+"."+name)] = command[3]
			case "uploadsummary":
				e.must(os.WriteFile(filepath.Join(r.artifacts, "page.md"), []byte(e.read(command[3])), 0o644))
			}
		}
		ok = ok && (passed || step.TaskMayFail)
	}
	return ok
}
