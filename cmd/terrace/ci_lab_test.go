//go:build lab

package main

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/terrace-iac/terrace/internal/state"
	"github.com/terrace-iac/terrace/internal/testkit"
)

const (
	exampleInfra = "infra/dns infra/sa infra/vpc"
	exampleDev   = "envs/dev/compute envs/dev/k8s"
	exampleTest  = "envs/test/compute envs/test/k8s"
	exampleProd  = "envs/prod/compute envs/prod/k8s"
)

func exampleEstate(t *testing.T, program, system string, shards int) *ciEstate {
	e := newCIEstate(t, program, system, "examples", os.DirFS("../../examples"))
	e.edit("terrace.hcl", "protected = false", "protected = true")
	e.generate(program, shards)
	return e
}

// proposeRange opens a pull request that replaces the network, and all that stands on it.
func (e *ciEstate) proposeRange() {
	e.git("checkout", "--quiet", "-b", ciTopic)
	e.edit("infra/vpc/terragrunt.hcl", "10.0.0.0/16", "10.8.0.0/16")
	e.push(ciTopic)
	e.git("checkout", "--quiet", "main")
}

func TestPipelinesRunTheExamples(t *testing.T) {
	program := buildForCI(t)
	for _, system := range ciSystems {
		t.Run(system, func(t *testing.T) {
			t.Parallel()
			e := exampleEstate(t, program, system, 1)
			r := e.expect("no key", ciEvent{kind: "push", noKey: true, upTo: []string{"plan-prod"}}, "plan-shared", "")
			e.expectText("the log", r.log.String(), "TERRACE_PLAN_KEY is not set")

			first := e.expect("no approval", ciEvent{kind: "push", upTo: []string{"plan-prod"}}, "", exampleDev+" "+exampleTest+" "+exampleInfra)
			old := e.revision("main")
			testkit.Write(t, filepath.Join(e.work, "README"), "This changes no stack.\n")
			e.push("main")
			r = e.expect("a late approval", ciEvent{kind: "push", commit: old, approved: true, again: []string{"apply-prod"}, earlier: first}, "apply-prod", "")
			e.expectText("the log", r.log.String(), "main has moved on, so this run applies nothing more")
			r = e.expect("what was left over", ciEvent{kind: "push", approved: true}, "", exampleProd)
			e.expectNoSecret(r, e.registryKey())

			e.proposeRange()
			e.reviewRange()
			e.git("merge", "--quiet", "--ff-only", ciTopic)
			e.push("main")
			e.applyRange()

			if r = e.expect("the schedule", ciEvent{kind: "schedule"}, "", ""); r.with("success") != "drift-dev drift-prod drift-shared drift-test" {
				t.Errorf("the schedule ran %v", r.jobs)
			}
		})
	}
}

// registryKey returns a sensitive output of the examples.
func (e *ciEstate) registryKey() string {
	keys, _ := e.states()["infra/sa"].Outputs["keys"].UnmarkDeep()
	return keys.AsValueMap()["prod"].AsString()
}

func (e *ciEstate) reviewRange() {
	if r := e.expect("a fork", ciEvent{kind: "fork"}, "", ""); r.with("success") != "check" {
		e.t.Errorf("a fork ran %v", r.jobs)
	}
	r := e.expect("a pull request", ciEvent{kind: "pull"}, "", "")
	results := e.results(r, "summary")
	e.expectText("the plan of prod", results["envs/prod/compute"], "previewed[")
	e.expectText("the plan of prod", results["envs/prod/compute"], " replace}")
	if len(results) != 8 || results["infra/sa"] != "" {
		e.t.Errorf("the pull request planned %v, want all but infra/sa", results)
	}
	e.expectText("the summary", e.read(filepath.Join(r.artifacts, either(e.system == "gitlab", "summary/summary.md", "page.md"))), "envs/prod/compute")
	e.expectNoSecret(r, e.registryKey())
	if got := e.forge.Comments(); len(got) != 1 || !strings.Contains(got[0].Text, "envs/prod/compute") || strings.Contains(got[0].Text, e.registryKey()) {
		e.t.Errorf("the comments are %v", got)
	}
}

func (e *ciEstate) applyRange() {
	r := e.expect("a grant for another environment", ciEvent{kind: "push", approved: true, allowDestroy: "dev"}, "apply-prod", exampleDev+" "+exampleTest+" infra/dns infra/vpc")
	e.expectText("the log", r.log.String(), "prod is protected")
	e.expect("a grant", ciEvent{kind: "push", approved: true, allowDestroy: "prod"}, "", exampleProd)
}

func TestShardedPipelineEqualsUnsharded(t *testing.T) {
	program := buildForCI(t)
	story := func(t *testing.T, system string, shards int) map[string]string {
		e := exampleEstate(t, program, system, shards)
		r := e.expect("the first run", ciEvent{kind: "push", approved: true}, "", strings.Join([]string{exampleDev, exampleProd, exampleTest, exampleInfra}, " "))
		if shards > 1 && (len(e.results(r, "plan1-shared")) != 2 || len(e.results(r, "plan2-shared")) != 1) {
			t.Errorf("the shared stacks were not split: %v", r.jobs)
		}
		e.proposeRange()
		plans, applies, review := e.results(r, "plan*"), e.results(r, "apply*"), e.results(e.expect("a pull request", ciEvent{kind: "pull"}, "", ""), "summary")
		outcome := map[string]string{}
		for stack, state := range e.states() {
			outcome[stack] = fmt.Sprintln(plans[stack], applies[stack], review[stack], addressesIn(state))
		}
		return outcome
	}
	want := story(t, "gitlab", 1)
	for _, system := range ciSystems {
		t.Run(system, func(t *testing.T) {
			t.Parallel()
			if got := story(t, system, 3); !maps.Equal(got, want) {
				t.Errorf("with shards:\n%v\nwithout:\n%v", got, want)
			}
		})
	}
}

func addressesIn(state *state.State) (all []string) {
	for _, r := range state.Resources {
		all = append(all, r.Address)
	}
	return all
}

// oddTree has no shared stacks. Two unordered environments have names full of syntax, prod depends
// on both, and last comes after prod.
const oddTree = `
-- root.hcl --
-- terrace.hcl --
environment "it's \"$${{ github.token }}\", $(Build.BuildId) $[[ inputs.x ]] $HOME" { paths = ["a/**"] }
environment "-x; touch pwned # \\ *: é" { paths = ["$(touch pwned) ';b/**"] }
environment "prod" {
  paths     = ["prod/**"]
  protected = true
}
environment "no" {
  paths = ["last/**"]
  after = ["prod"]
}
-- a/terragrunt.hcl --
include { path = find_in_parent_folders("root.hcl") }
terraform { source = "../module" }
inputs = { text = "a1" }
-- $(touch pwned) ';b/terragrunt.hcl --
include { path = find_in_parent_folders("root.hcl") }
terraform { source = "../module" }
inputs = { text = "b1" }
-- prod/terragrunt.hcl --
include { path = find_in_parent_folders("root.hcl") }
terraform { source = "../module" }
dependency "a" { config_path = "../a" }
dependency "b" { config_path = "../$(touch pwned) ';b" }
inputs = { text = "${dependency.a.outputs.text}+${dependency.b.outputs.text}" }
-- last/terragrunt.hcl --
include { path = find_in_parent_folders("root.hcl") }
terraform { source = "../module" }
inputs = { text = "last1" }
-- module/main.tf --
variable "text" { type = string }
resource "terraform_data" "this" { input = var.text }
output "text" { value = var.text }
`

const (
	oddFolder = "my tree's ${{ github.token }} $(Build.BuildId) $HOME"
	oddStack  = "$(touch pwned) ';b"
)

func oddEstate(t *testing.T, program, system string, shards int) *ciEstate {
	e := newCIEstate(t, program, system, oddFolder, os.DirFS(testkit.Tree(t, oddTree)))
	e.generate(program, shards)
	return e
}

func TestPipelinesKeepNamesAsData(t *testing.T) {
	program := buildForCI(t)
	for _, system := range ciSystems {
		t.Run(system, func(t *testing.T) {
			t.Parallel()
			e := oddEstate(t, program, system, 1)
			e.expect("the first run", ciEvent{kind: "push", approved: true}, "", oddStack+" a last prod")

			e.git("checkout", "--quiet", "-b", ciTopic)
			e.edit("a/terragrunt.hcl", "a1", "a2")
			e.edit(oddStack+"/terragrunt.hcl", "b1", "b2")
			e.push(ciTopic)
			r := e.expect("a pull request", ciEvent{kind: "pull"}, "", "")
			e.expectText("the plan on top of two environments", e.read(filepath.Join(r.artifacts, "pr-prod", "summary.json")), "a2+b2")

			e.edit("a/terragrunt.hcl", `"a2"`, `file("/nowhere/${run_cmd("false")}")`)
			e.push(ciTopic)
			if r = e.run(ciEvent{kind: "pull"}); system == "gitlab" { // gitlab-ci-local never gets past a skipped job
				r = e.run(ciEvent{kind: "pull", again: []string{"summary"}, earlier: r})
			}
			if r.jobs["summary"] != "failure" || r.jobs["pr-prod"] != "" {
				t.Fatalf("after a failed plan: %v\n%s", r.jobs, &r.log)
			}
			e.expectText("the summary", e.read(filepath.Join(r.artifacts, "summary", "summary.md")), "**This plan is incomplete.** No result from: pr-prod\n")
			e.expectText("the comment", fmt.Sprint(e.forge.Comments()), "No result from: pr-prod")
			_ = filepath.WalkDir(filepath.Dir(e.work), func(name string, _ os.DirEntry, _ error) error {
				if filepath.Base(name) == "pwned" {
					t.Errorf("a name was run as a command: there is %s", name)
				}
				return nil
			})
		})
	}
}

func TestPipelinesAroundAnApproval(t *testing.T) {
	program := buildForCI(t)
	for _, system := range ciSystems {
		t.Run(system, func(t *testing.T) {
			t.Parallel()
			e := oddEstate(t, program, system, 2)
			waiting := e.expect("no approval", ciEvent{kind: "push", upTo: []string{"plan1-prod", "plan2-prod"}}, "", oddStack+" a")
			if system == "github" {
				e.requireReviewers("wait_timer")
				e.expect("no reviewers", ciEvent{kind: "push", approved: true}, "apply-prod", "")
				e.requireReviewers("required_reviewers")
			}
			e.expect("another run", ciEvent{kind: "push", approved: true}, "", "last prod")
			r := e.expect("a stale bundle", ciEvent{kind: "push", approved: true, again: []string{"apply-prod"}, earlier: waiting}, "apply-prod", "")
			e.expectText("the log", r.log.String(), "its plan is stale")

			old := e.revision("main")
			e.edit("last/terragrunt.hcl", "last1", "last2")
			e.push("main")
			// GitLab cannot drop a job once the pipeline exists, so it asks even if there is nothing to do.
			e.expect("nothing to approve", ciEvent{kind: "push", approved: system == "gitlab"}, "", "last")
			if written := e.changedBy(func() { r = e.run(ciEvent{kind: "push", commit: old, approved: true}) }); written != "" || r.with("failure") == "" {
				t.Errorf("an older commit's run wrote %q: %v\n%s", written, r.jobs, &r.log)
			}
		})
	}
}

func TestPipelinesPassTheLinters(t *testing.T) {
	program := buildForCI(t)
	schemas := map[string][]string{
		"github": {"--builtin-schema", "vendor.github-workflows"},
		"gitlab": {"--builtin-schema", "vendor.gitlab-ci"},
		"azure":  {"--builtin-schema", "vendor.azure-pipelines", "--regex-variant", "nonunicode"},
	}
	for _, system := range ciSystems {
		t.Run(system, func(t *testing.T) {
			t.Parallel()
			files, _ := filepath.Glob("../../internal/pipeline/testdata/" + system + "*.yml")
			for i, dir := range []string{"../../examples", exampleEstate(t, program, system, 3).tree, oddEstate(t, program, system, 1).tree, documentedTree(t, system)} {
				files = append(files, filepath.Join(t.TempDir(), fmt.Sprint(i, ".yml")))
				testkit.Write(t, files[len(files)-1], testkit.Run(t, dir, program, "ci", system))
			}
			files = append(files, filepath.Join(t.TempDir(), "held.yml"))
			testkit.Write(t, files[len(files)-1], testkit.Run(t, testkit.Tree(t, heldTree), program, "ci", system, "--shards", "2"))
			testkit.Run(t, ".", "check-jsonschema", slices.Concat(schemas[system], files)...)
			if system == "github" {
				testkit.Run(t, ".", "shellcheck", "--version") // without it, actionlint silently leaves the scripts out
				testkit.Run(t, ".", "actionlint", files...)
			}
		})
	}
}
