//go:build lab

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/testkit"
	"github.com/terrace-iac/terrace/internal/testkit/forges"
)

// A ciEvent is what starts a run, and what people do during it.
type ciEvent struct {
	// kind is push, pull, fork or schedule. A pull request is of the branch ciTopic.
	kind string
	// commit is the newest, unless it is given.
	commit       string
	approved     bool
	allowDestroy string
	noKey        bool
	// again makes it a second attempt, in which only these jobs run. They read the artifacts of earlier.
	again   []string
	earlier *ciRun
	// upTo names the last jobs for gitlab-ci-local, which refuses to start if any job would wait for a manual one.
	upTo []string
}

// A ciRun is how a run went.
type ciRun struct {
	// jobs maps those that ran to success or failure.
	jobs map[string]string
	// artifacts has a folder for each job.
	artifacts string
	log       strings.Builder
	checkout  string
}

const (
	ciKey   = "a long passphrase for the tests"
	ciTopic = "topic/$(touch${IFS}pwned);`x`'\"${{github.token}}"
)

// A ciEstate is a repository with its server, its state store and its CI system.
type ciEstate struct {
	t                        *testing.T
	system                   string
	work, tree, origin, home string
	env                      process.Env
	forge                    *forges.Server
}

func (e *ciEstate) run(event ciEvent) *ciRun {
	e.t.Helper()
	r := &ciRun{jobs: map[string]string{}, artifacts: e.t.TempDir()}
	if event.earlier != nil {
		r.artifacts, r.checkout = event.earlier.artifacts, event.earlier.checkout
	}
	if event.commit == "" {
		event.commit = e.revision("main")
		if event.kind == "pull" || event.kind == "fork" {
			event.commit = e.mergeRef()
		}
	}
	map[string]func(ciEvent, *ciRun){"github": e.runGitHub, "gitlab": e.runGitLab, "azure": e.runAzure}[e.system](event, r)
	return r
}

func (e *ciEstate) git(args ...string) string {
	return strings.TrimSpace(testkit.Run(e.t, e.work, "git", args...))
}

func (e *ciEstate) revision(ref string) string { return e.git("rev-parse", ref) }

// mergeRef merges the topic as a server does for a pull request.
func (e *ciEstate) mergeRef() string {
	merge := e.git("commit-tree", "-p", "main", "-p", ciTopic, "-m", "merge", ciTopic+"^{tree}")
	e.git("push", "--quiet", "--force", "origin", merge+":refs/pull/1/merge")
	return merge
}

// checkOut makes a clone with so many commits, or with all for "0".
func (e *ciEstate) checkOut(dir, commit, depth string) {
	fetch := []string{"fetch", "--quiet", "origin", commit}
	if depth != "0" {
		fetch = append(fetch, "--depth", depth)
	}
	for _, args := range [][]string{{"init", "--quiet"}, {"remote", "add", "origin", "file://" + e.origin}, fetch, {"checkout", "--quiet", "--detach", commit}} {
		testkit.Run(e.t, dir, "git", args...)
	}
}

// execute runs a program, logs what it prints, and reports whether it succeeded.
func (r *ciRun) execute(dir string, env process.Env, program string, args ...string) (string, bool) {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = dir, env.List()
	out, err := cmd.CombinedOutput()
	fmt.Fprintf(&r.log, "%s(%v)\n", out, err)
	return string(out), err == nil
}

var gitlabResult = regexp.MustCompile(`(?m)^ (PASS|FAIL)  (\S+)`)

// runGitLab has gitlab-ci-local run the pipeline, with each job in a folder of its own.
func (e *ciEstate) runGitLab(event ciEvent, r *ciRun) {
	if event.kind == "pull" || event.kind == "fork" {
		event.commit = e.revision(ciTopic)
	}
	if r.checkout == "" {
		r.checkout = e.t.TempDir()
		e.checkOut(r.checkout, event.commit, "0")
	}
	secrets := fmt.Sprintf("TERRACE_PLAN_KEY: {values: {'plan-*': %[1]q, 'apply-*': %[1]q}}\n", ciKey)
	if event.noKey {
		secrets = ""
	}
	testkit.Write(e.t, filepath.Join(r.checkout, ".gitlab-ci-local-variables.yml"), secrets+"CREDENTIAL: {values: {'plan-*': plan, 'apply-*': apply}}\n"+
		"GITLAB_TOKEN: {values: {comment: "+forges.Token+"}}\n")
	args := slices.Concat(event.again, event.upTo, []string{fmt.Sprint("--needs=", event.upTo != nil), "--shell-isolation", "--no-color", "--artifacts-to-source=false"})
	for _, variable := range e.gitlabVariables(event) {
		args = append(args, "--variable", variable)
	}
	if event.approved {
		for _, name := range regexp.MustCompile(`(?m)^(apply|finish)-[^:]+`).FindAllString(e.read(".gitlab-ci.yml"), -1) {
			args = append(args, "--manual", name)
		}
	}
	out, _ := r.execute(r.checkout, e.env, "gitlab-ci-local", args...)
	for _, found := range gitlabResult.FindAllStringSubmatch(out, -1) {
		r.jobs[found[2]] = map[string]string{"PASS": "success", "FAIL": "failure"}[found[1]]
	}
	folders, _ := filepath.Glob(filepath.Join(r.checkout, ".gitlab-ci-local/artifacts/*/.terrace/ci/*"))
	for _, folder := range folders {
		e.copyFolder(folder, filepath.Join(r.artifacts, filepath.Base(folder)))
	}
}

func (e *ciEstate) gitlabVariables(event ciEvent) []string {
	switch event.kind {
	case "pull", "fork":
		return []string{
			"CI_PIPELINE_SOURCE=merge_request_event", "CI_COMMIT_BRANCH=", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME=main",
			"CI_MERGE_REQUEST_SOURCE_BRANCH_NAME=" + strings.ReplaceAll(ciTopic, "$", "$$"), "CI_MERGE_REQUEST_DIFF_BASE_SHA=" + e.revision("main"),
			"CI_MERGE_REQUEST_IID=5", "CI_API_V4_URL=" + e.forge.Env("gitlab")["CI_API_V4_URL"], "GITLAB_CI=true",
			"CI_MERGE_REQUEST_PROJECT_ID=1", "CI_MERGE_REQUEST_SOURCE_PROJECT_ID=" + map[string]string{"pull": "1", "fork": "2"}[event.kind],
		}
	case "push":
		if event.allowDestroy != "" {
			return []string{"CI_PIPELINE_SOURCE=web", "CI_COMMIT_BRANCH=main", "TERRACE_ALLOW_DESTROY_IN=" + event.allowDestroy}
		}
	}
	return []string{"CI_PIPELINE_SOURCE=" + event.kind, "CI_COMMIT_BRANCH=main"}
}

// copyFolder replaces a folder, and reports whether there was one to copy.
func (e *ciEstate) copyFolder(from, to string) bool {
	if _, err := os.Stat(from); err != nil {
		return false
	}
	e.must(os.RemoveAll(to))
	e.must(os.CopyFS(to, os.DirFS(from)))
	return true
}

func (e *ciEstate) must(err error) {
	e.t.Helper()
	if err != nil {
		e.t.Fatal(err)
	}
}

// read returns a file, by its absolute path or from the top of the repository.
func (e *ciEstate) read(name string) string {
	e.t.Helper()
	if !filepath.IsAbs(name) {
		name = filepath.Join(e.work, name)
	}
	data, err := os.ReadFile(name)
	e.must(err)
	return string(data)
}
