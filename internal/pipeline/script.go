package pipeline

import (
	"fmt"
	"slices"
	"strings"
)

// A grant lets the applies of one run past a guard. Its value is an environment's id, or one of
// the two words below, which no id can be.
type grant struct{ name, variable, flag, description string }

const (
	grantNone = "(none)"
	grantAll  = "(all)"
)

var grants = []grant{
	{"allow_destroy", "TERRACE_ALLOW_DESTROY_IN", "--allow-destroy", "Delete and replace in this protected environment"},
	{"allow_unreviewed", "TERRACE_ALLOW_UNREVIEWED_IN", "--allow-unreviewed", "Apply deferred stacks, unreviewed, in this environment"},
}

func (p *Pipeline) grantChoices() []string {
	return slices.Concat([]string{grantNone}, each(p.stages, func(s *stage) string { return s.id }), []string{grantAll})
}

// A script is lines of POSIX shell. None holds $( ), which Azure Pipelines would try to expand.
type script []string

func (s *script) add(format string, args ...any) { *s = append(*s, fmt.Sprintf(format, args...)) }

func (s script) String() string { return strings.Join(s, "\n") + "\n" }

// path is the shell word for a file of a job's folder.
func (j job) path(name string) string { return fmt.Sprintf(`"$out/%s/%s"`, j.id(), name) }

// script returns what a job runs. If report is set, the plan of a protected environment runs that
// line when it has no changes.
func (p *Pipeline) script(j job, report string) script {
	s := script{"set -e"}
	s.add(`command -v terrace >/dev/null || { echo "terrace is not on PATH. Set install in the ci block of terrace.hcl." >&2; exit 1; }`)
	if j.needsKey() {
		// Azure Pipelines leaves the reference to a missing variable in its place.
		s.add(`case "${TERRACE_PLAN_KEY:-}" in "" | \$\(*) echo "The secret TERRACE_PLAN_KEY is not set. Bundles hold secrets, and travel only encrypted." >&2; exit 1 ;; esac`)
	}
	if j.kind != checkJob {
		s.add(`out="$%s/%s"`, p.system.top, artifacts)
	}
	s = append(s, p.enterTree())
	switch j.kind {
	case checkJob:
		if p.isCurrent() {
			s.add("terrace check --download")
		} else {
			s.add("terrace check")
		}
		s.add("terrace ci %s --check", p.system.Name)
	case pullJob, planJob:
		s = append(s, p.planScript(j, report)...)
	case summaryJob:
		s = append(s, p.summaryScript(j)...)
	case applyJob, finishJob:
		s = append(s, p.applyScript(j)...)
	case driftJob:
		drift := "terrace drift " + envFlag(j.stage.name)
		if j.stage != p.stages[0] { // inventories are held against all states, so once is enough
			drift += " --no-inventory"
		}
		s.add("%s %s", drift, summaryFlags(j, "json", "md", "html"))
	}
	return s
}

func (p *Pipeline) enterTree() string {
	if p.folder == "." {
		return fmt.Sprintf(`cd "$%s"`, p.system.top)
	}
	return fmt.Sprintf(`cd "$%s"/%s`, p.system.top, quote(p.folder))
}

const keepTitle = "Keep the logs and any unsaved state"

// keeps reports whether a job ends with keepLine, however it went.
func (p *Pipeline) keeps(j job) bool { return p.isCurrent() && j.stage != nil }

func (p *Pipeline) keepScript(j job) script {
	return script{"set -e", "command -v terrace >/dev/null || exit 0", p.enterTree(), p.keepLine(j)}
}

func (p *Pipeline) keepLine(j job) string {
	return fmt.Sprintf(`terrace ci keep "$%s/%s"`, p.system.top, j.folder())
}

// comments reports whether a job posts on the pull request, and so needs the right to.
func (p *Pipeline) comments(j job) bool { return p.isCurrent() && p.comment && j.kind == summaryJob }

// needsHistory is true of the jobs that look for orphans or for a changed backend, which only past commits show.
func (p *Pipeline) needsHistory(j job) bool {
	return p.isCurrent() && j.kind != summaryJob && j.kind != driftJob
}

// depth is the number of commits that a job checks out, or 0 for all.
func (p *Pipeline) depth(j job) int {
	switch {
	case p.needsHistory(j):
		return 0
	case j.kind == pullJob:
		return 2
	}
	return 1
}

func summaryFlags(j job, formats ...string) string {
	return strings.Join(each(formats, func(format string) string { return "--summary-file " + j.path("summary."+format) }), " ")
}

func (p *Pipeline) mergeLine(j job) string {
	bundles := each(p.inputs(j), func(input job) string { return input.path("bundle") })
	return fmt.Sprintf("terrace ci merge --out-dir %s %s", j.path("bundle"), strings.Join(bundles, " "))
}

// planScript takes no lock, so that its credentials need only read. An apply refuses a plan whose
// state has moved since.
func (p *Pipeline) planScript(j job, report string) script {
	var s script
	if len(p.inputs(j)) > 0 {
		s = append(s, p.mergeLine(j))
	}
	plan := "terrace run-all plan " + envFlag(j.stage.name)
	if j.kind == pullJob {
		plan += " --changed " + p.system.base
	}
	if j.shard > 0 {
		plan += fmt.Sprintf(" --shard %d/%d", j.shard, j.shards)
	}
	if p.holds(j.stage) { // so that the review shows the order that the apply keeps
		plan += " --hold-deletions"
	}
	plan += " -lock=false --out-dir " + j.path("bundle")
	switch {
	case j.kind == pullJob:
		s.add("%s %s", plan, summaryFlags(j, "json"))
	case report == "" || !j.stage.protected:
		s.add("%s %s", plan, summaryFlags(j, "json", "md", "html"))
	default:
		s.add("code=0")
		s.add("%s %s -detailed-exitcode || code=$?", plan, summaryFlags(j, "json", "md", "html"))
		s.add(`case "$code" in`)
		s.add("  0) %s ;;", report)
		s.add("  2) test -f %s ;;", j.path("summary.json")) // a crash exits with 2 as well
		s.add(`  *) exit "$code" ;;`)
		s.add("esac")
	}
	return s
}

func (p *Pipeline) applyScript(j job) script {
	s := script{"set --"}
	for _, g := range grants {
		s.add(`case "${%s:-}" in "%s" | "%s") set -- "$@" %s ;; esac`, g.variable, j.stage.id, grantAll, g.flag)
	}
	bundle := p.inputs(j)[0].path("bundle")
	flags := envFlag(j.stage.name)
	switch {
	case j.kind == finishJob:
		flags += " --finish-deletions"
	case p.holds(j.stage):
		flags += " --hold-deletions"
	}
	// An apply that holds leaves its bundle in its own folder, since a plan's can be made again.
	if j.kind == applyJob && (p.Shards > 1 || p.holds(j.stage)) {
		s, bundle = append(s, p.mergeLine(j)), j.path("bundle")
	}
	program := "terrace"
	if p.system.signalsShell { // or it would be killed unwarned, with states unsaved and locked
		program = "exec terrace"
	}
	s.add(`%s run-all apply %s --non-interactive -lock-timeout=5m --out-dir %s %s "$@"`, program, flags, bundle, summaryFlags(j, "json", "md", "html"))
	return s
}

// summaryScript names the plans that left no result, so that a part cannot pass for the whole.
func (p *Pipeline) summaryScript(j job) script {
	s := script{"set --", "missing="}
	s.add("for job in %s; do", strings.Join(each(p.inputs(j), job.id), " "))
	s.add(`  if [ -f "$out/$job/summary.json" ]; then set -- "$@" "$out/$job/summary.json"; else missing="$missing $job"; fi`)
	s.add("done")
	if p.comments(j) { // also with no result at all, or an older plan would stand
		comment := `terrace ci comment --missing "$missing" "$@" || uncommented=1`
		if p.system.Name == "gitlab" {
			comment = `if [ -n "${GITLAB_TOKEN:-}" ]; then ` + comment + `; else echo "To get this plan as a comment, set GITLAB_TOKEN."; fi`
		}
		s = append(s, "uncommented=", comment)
	}
	s.add(`[ "$#" -gt 0 ] || { echo "No plan left a result. See the jobs before this one." >&2; exit 1; }`)
	s.add(`terrace summary "$@"`)
	s.add(`terrace summary "$@" --summary-file "$out/plan.md" %s`, summaryFlags(j, "json", "html"))
	s.add(`{ [ -z "$missing" ] || printf '**This plan is incomplete.** No result from:%%s\n\n' "$missing"; cat "$out/plan.md"; } >%s`, j.path("summary.md"))
	s.add(`[ -z "$missing" ] || { echo "This plan is incomplete. No result from:$missing" >&2; exit 1; }`)
	if p.comments(j) {
		s.add(`[ -z "$uncommented" ] || { echo "The comment is not up to date. See the error above." >&2; exit 1; }`)
	}
	return s
}

// newestScript stops a run whose commit the branch has left behind. The newer run plans everything,
// so nothing is lost.
func (p *Pipeline) newestScript() script {
	s := script{"set -e"}
	s.add(`cd "$%s"`, p.system.top)
	s.add("git fetch --quiet --no-tags origin refs/heads/%s", p.branch)
	s.add("if ! %s; then", strings.Join(append([]string{"git diff --quiet HEAD FETCH_HEAD --"}, p.paths...), " "))
	s.add(`  echo "%s has moved on, so this run applies nothing more. Use the run of its newest commit, or start one." >&2`, p.branch)
	s.add("  exit 3")
	s.add("fi")
	return s
}

// installScript runs the team's script with a folder for programs. addToPath keeps that on PATH.
func (p *Pipeline) installScript(temp, addToPath string) script {
	s := script{"set -e"}
	s.add(`export TERRACE_BIN="%s/bin"`, temp)
	s.add(`mkdir -p "$TERRACE_BIN"`)
	s.add(`export PATH="$TERRACE_BIN:$PATH"`)
	if addToPath != "" {
		s = append(s, addToPath)
	}
	return append(s, strings.TrimRight(p.install, "\n"))
}
