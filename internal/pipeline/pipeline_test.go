package pipeline

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/diff"
	"go.yaml.in/yaml/v3"

	"github.com/terrace-iac/terrace/internal/project"
	"github.com/terrace-iac/terrace/internal/testkit"
)

var update = flag.Bool("update", false, "write the golden files")

// treeOf makes a tree from a terrace.hcl and stacks, each written as "PATH UPSTREAM...".
func treeOf(t *testing.T, settings string, stacks ...string) Tree {
	t.Helper()
	dir := testkit.Tree(t, "-- terrace.hcl --\n"+settings+"\n")
	p, err := project.Load(dir)
	if err != nil {
		t.Fatal(err)
	}
	tree := Tree{Project: p, Folder: "."}
	for _, line := range stacks {
		paths := strings.Fields(line)
		tree.Stacks = append(tree.Stacks, Stack{Path: paths[0], Environment: p.Environment(filepath.Join(dir, paths[0])).Name, Upstreams: paths[1:]})
	}
	return tree
}

func textOf(t *testing.T, system System, tree Tree, shards int) []byte {
	t.Helper()
	p, err := New(system, tree)
	if err != nil {
		t.Fatal(err)
	}
	p.Shards = shards
	text, err := p.Text()
	if err != nil {
		t.Fatal(err)
	}
	return text
}

// TestGolden shows any change to the files. The lab tests lint them, and run their like.
func TestGolden(t *testing.T) {
	settings, err := os.ReadFile("testdata/team.hcl")
	if err != nil {
		t.Fatal(err)
	}
	team := treeOf(t, string(settings), "envs/prod/app")
	team.Folder = "infra"
	plain := treeOf(t, "environment \"prod\" {\npaths = [\"envs/prod\"]\nprotected = true\n}", "net", "envs/prod/app net")
	for _, system := range Systems() {
		shards := map[bool]int{true: 1, false: 2}[system.Name == "atlantis"]
		for name, got := range map[string][]byte{"plain": textOf(t, system, plain, 1), "team": textOf(t, system, team, shards)} {
			file := filepath.Join("testdata", system.Name+"-"+name+".yml")
			if *update {
				testkit.Write(t, file, string(got))
			}
			if want, _ := os.ReadFile(file); string(got) != string(want) {
				t.Errorf("if this is intended, run the test with -update:\n%s", diff.Diff(file, want, "now", got))
			}
		}
	}
}

func TestBadSettings(t *testing.T) {
	for _, c := range []struct {
		system      System
		block, want string
	}{
		{github, `brunch = "x"`, `Did you mean "branch"?`},
		{github, `branch = "main' || '"`, "Invalid branch"},
		{github, `branch = "release/*"`, "Invalid branch"},
		{github, `branch = "-x"`, "Invalid branch"},
		{github, `branch = null`, "Unsuitable value"},
		{github, `schedule = "daily"`, "five fields"},
		{github, `paths = ["../x"]`, "Invalid paths"},
		{github, `paths = ["a/**"]`, "Invalid paths"},
		{github, `paths = ["ne", "net/work"]`, "A change to net would start no run"},
		{github, `install = ["a"]`, "Unsuitable value"},
		{github, "github {}\ngithub {}", "Duplicate github block"},
		{github, `github { file = "/etc/x" }`, "Invalid file"},
		{github, `github { actions = { "actions/cache" = "v4" } }`, "Invalid actions"},
		{github, `github { approvers = [] }`, "Unsupported argument"},
		{github, `github { steps = ["ls"] }`, "each step is an object"},
		{github, `github { steps = { run = "ls" } }`, "must be a list"},
		{github, `github { steps = [{ run = environment }] }`, "Variables not allowed"},
		{github, `github { env = { A = [] } }`, "The value of A must be a string"},
		{github, `github { job = { permissions = "write-all" } }`, "permissions must be an object"},
		{github, "github {\napply { job = { environment = \"x\" } }\n}", "terrace sets environment itself"},
		{github, "github {\nplan { env = { A = { prod = 1 }[environment] } }\n}", "Invalid index"},
		{gitlab, `gitlab { steps = [{ run = "ls" }] }`, "a string of shell commands"},
		{gitlab, `gitlab { steps = [true] }`, "a string of shell commands"},
		{gitlab, `gitlab { job = { when = "always" } }`, "terrace sets when itself"},
		{azure, `azure { job = { condition = "always()" } }`, "terrace sets condition itself"},
	} {
		_, err := New(c.system, treeOf(t, "ci {\n"+c.block+"\n}", "net"))
		if err == nil || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), "terrace.hcl:") {
			t.Errorf("%s: got %v, want the place and %q", c.block, err, c.want)
		}
	}
}

func TestLimits(t *testing.T) {
	tree := treeOf(t, "", "envs/a/x", "envs/b/x", "envs/prod/x envs/a/x envs/b/x")
	for shards, want := range map[int]string{0: "from 1 to 32", 33: "from 1 to 32", 26: "would wait for 52 others"} {
		p, err := New(gitlab, tree)
		if err != nil {
			t.Fatal(err)
		}
		p.Shards = shards
		if _, err := p.Text(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%d shards: got %v, want %q", shards, err, want)
		}
	}
}

func TestAzureJobsOfOneStage(t *testing.T) {
	p, err := New(azure, treeOf(t, "", strings.Fields("envs/a envs/b envs/c envs/d envs/e envs/f envs/g envs/h")...))
	if err != nil {
		t.Fatal(err)
	}
	p.Shards = 32
	if _, err := p.Text(); !strings.Contains(fmt.Sprint(err), "257 jobs") {
		t.Errorf("got %v", err)
	}
}

func TestGitLabSplitsManyPathsAmongRules(t *testing.T) {
	var paths []string
	for i := range 30 {
		paths = append(paths, fmt.Sprintf(`"p%d"`, i))
	}
	var file struct {
		Workflow struct{ Rules []struct{ Changes []string } }
	}
	if err := yaml.Unmarshal(textOf(t, gitlab, treeOf(t, "ci { paths = ["+strings.Join(paths, ",")+"] }", "p0"), 1), &file); err != nil {
		t.Fatal(err)
	}
	var sizes []int
	for _, rule := range file.Workflow.Rules {
		sizes = append(sizes, len(rule.Changes))
	}
	if want := []int{50, 11, 50, 11, 0}; !slices.Equal(sizes, want) {
		t.Errorf("the rules have %v patterns, want %v", sizes, want)
	}
}

func TestGitHubLooksForDriftOnTheAppliedBranch(t *testing.T) {
	_, drift, _ := strings.Cut(string(textOf(t, github, treeOf(t, `ci { branch = "live" }`, "net"), 1)), "\n  drift-shared:")
	if !strings.Contains(drift, "ref: refs/heads/live\n") {
		t.Error(drift)
	}
}

func TestACancelReachesTheApply(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the scripts need a POSIX shell")
	}
	for _, system := range []System{github, azure} {
		p, err := New(system, treeOf(t, "", "net"))
		if err != nil {
			t.Fatal(err)
		}
		dir := testkit.Tree(t, "-- terrace --\n#!/bin/sh\necho $$\n-- step.sh --\n"+p.script(job{kind: applyJob, stage: p.stages[0]}, "").String())
		if err := os.Chmod(filepath.Join(dir, "terrace"), 0o755); err != nil {
			t.Fatal(err)
		}
		step := exec.Command("sh", filepath.Join(dir, "step.sh"))
		step.Env = []string{"PATH=" + dir, "TERRACE_PLAN_KEY=key", system.top + "=" + dir}
		if out, err := step.Output(); err != nil || strings.TrimSpace(string(out)) != strconv.Itoa(step.Process.Pid) {
			t.Errorf("%s: terrace is not the process that the system signals: %s %v", system.Name, out, err)
		}
	}
}

func TestAProtectedEnvironmentWithNoStackIsPointedOut(t *testing.T) {
	for paths, want := range map[string]bool{"env/prod": true, "envs/prod": false} {
		p, err := New(github, treeOf(t, fmt.Sprintf("environment \"prod\" {\npaths = [%q]\nprotected = true\n}", paths), "envs/prod/app"))
		if err != nil || strings.Contains(strings.Join(p.Notes, " "), `protected environment "prod"`) != want {
			t.Errorf("with %s: got %v, %v", paths, p, err)
		}
	}
}

func TestReplacesOnlyItsOwnFile(t *testing.T) {
	tree := treeOf(t, "", "net")
	tree.Folder = `a "b" $c é`
	own := string(textOf(t, gitlab, tree, 3))
	p, _ := New(gitlab, tree)
	for _, text := range []string{own, strings.ReplaceAll(own, "\n", "\r\n"), "\ufeff" + own, own + "edited: true\n"} {
		if shards, err := p.Replaces([]byte(text)); shards != 3 || err != nil {
			t.Errorf("got %d, %v for %.100q", shards, err, text)
		}
	}
	for text, want := range map[string]string{
		"build: {script: make}\n":                                       "terrace did not write",
		"build: {script: make}\n" + own:                                 "terrace did not write",
		strings.Replace(own, "format_version=3", "format_version=4", 1): "Upgrade terrace",
		string(textOf(t, gitlab, treeOf(t, "", "net"), 1)):              `of the tree in "."`,
		string(textOf(t, azure, tree, 1)):                               "is the azure pipeline",
	} {
		if _, err := p.Replaces([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q for %.100q", err, want, text)
		}
	}
}

func TestSettingsOfOneSystem(t *testing.T) {
	const protected = "environment \"prod\" {\npaths = [\"net\"]\nprotected = true\n}\n"
	for _, c := range []struct {
		system       System
		block        string
		want, absent string
	}{
		{github, ``, "pull-requests: write|GITHUB_TOKEN: |ci comment|fetch-depth: 0|ci keep|check --download", "inputs.approve"},
		{github, `comment = false`, "ci keep", "pull-requests|GITHUB_TOKEN|ci comment"},
		{github, `github { enterprise_server = true }`, "upload-artifact@v3|download-artifact@v3|self-hosted|GH_ENTERPRISE_TOKEN", "overwrite|ubuntu"},
		{github, `github { environments = false }`, "inputs.approve", "environment:|gh api"},
		{github, `github { approval = "manual" }`, "inputs.approve|environment: apply-prod", "gh api"},
		{gitlab, ``, "ci keep|name: comment", "CI_JOB_TOKEN"},
		{azure, ``, "group: terrace-apply-prod|SYSTEM_ACCESSTOKEN", "AzureCLI"},
		{azure, "azure {\napply { service_connection = \"to-${environment}\" }\n}", "azureSubscription: to-prod|group: terrace-plan-prod|ARM_CLIENT_SECRET", "group: terrace-apply"},
		{azure, "azure {\nplan { variable_group = false }\n}", "group: terrace-apply-prod", "group: terrace-plan"},
	} {
		text := string(textOf(t, c.system, treeOf(t, protected+"ci {\n"+c.block+"\n}", "net"), 1))
		has := func(part string) bool { return strings.Contains(text, part) }
		if slices.Contains(each(strings.Split(c.want, "|"), has), false) || slices.ContainsFunc(strings.Split(c.absent, "|"), has) {
			t.Errorf("%s with %s: want %s and none of %s:\n%s", c.system.Name, c.block, c.want, c.absent, text)
		}
		if n := strings.Count(text, "pull-requests: write"); n > 1 {
			t.Errorf("%d jobs may write to the pull request", n)
		}
	}
}
