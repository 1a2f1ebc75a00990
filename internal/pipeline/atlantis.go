package pipeline

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/terrace-iac/terrace/internal/workdir"
)

// All projects lie at the top of the repository, so they share one clone, and one bundle in it.
var atlantis = System{
	Name: "atlantis", Title: "Atlantis", file: "atlantis.yaml", top: "DIR",
	About:    "It has a project for each environment. Atlantis plans them into one bundle, and applies that in order.",
	reserved: []string{"name", "dir", "workspace", "workflow", "execution_order_group", "depends_on"},
	document: (*Pipeline).atlantis,
}

// atlantisFolder is the one place where Atlantis does not take a .tfplan file for a project's plan.
const atlantisFolder = workdir.CacheDir + "/atlantis"

func (p *Pipeline) atlantis() (mapping, error) {
	if p.Shards != 1 {
		return nil, errors.New("--shards is not for Atlantis, which runs on one machine")
	}
	watched := []string{"**/*"}
	if len(p.paths) > 0 {
		watched = p.triggerPaths("/**/*")
	}
	var projects []*yaml.Node
	var workflows mapping
	for _, s := range p.stages {
		roles := p.team[s]
		projects = append(projects, mapping{
			{"name", text(s.id)}, {"dir", text(".")}, {"branch", text("/^" + strings.ReplaceAll(regexp.QuoteMeta(p.branch), "/", `\/`) + "$/")},
			{"workflow", text("terrace-" + s.id)}, {"execution_order_group", number(s.layer)},
			{"depends_on", when(len(s.after) > 0, words(each(s.after, func(before *stage) string { return before.id })...))},
			{"autoplan", one("when_modified", words(watched...))},
			{"apply_requirements", when(s.protected, words("approved", "mergeable", "undiverged"))},
		}.with(p.everyJob.job).with(roles.plan.job).with(roles.apply.job).node())
		workflows = append(workflows, pair{"terrace-" + s.id, mapping{
			{"plan", p.atlantisSteps(roles.plan, p.atlantisPlan(s))}, {"apply", p.atlantisSteps(roles.apply, p.atlantisApply(s))},
		}.node()})
	}
	return mapping{
		{"version", number(3)}, {"parallel_plan", boolean(false)}, {"parallel_apply", boolean(false)}, {"abort_on_execution_order_fail", boolean(true)},
		{"projects", list(projects...)}, {"workflows", workflows.node()},
	}, nil
}

func (p *Pipeline) atlantisSteps(own additions, s script) *yaml.Node {
	env := each(p.everyJob.env.with(own.env), func(v pair) *yaml.Node { return one("env", mapping{{"name", text(v.key)}, {"value", v.value}}.node()) })
	s = slices.Concat(script{"set -ef", fmt.Sprintf(`out="$DIR/%s/%s"`, atlantisFolder, idOf(p.folder)), p.enterTree()}, s)
	return one("steps", list(slices.Concat(env, p.everyJob.steps, own.steps, []*yaml.Node{one("run", text(s.String()))})...))
}

func (p *Pipeline) atlantisFlags(s *stage) string {
	flags := envFlag(s.name) + ` --no-color --out-dir "$out/bundle"`
	if p.holds(s) {
		flags += " --hold-deletions"
	}
	return flags
}

// atlantisPlan leaves a file where Atlantis expects a plan, which is how it knows that one is pending.
func (p *Pipeline) atlantisPlan(s *stage) script {
	var lines script
	if s == p.stages[0] {
		lines.add("terrace ci atlantis --check")
	}
	lines.add(`rm -f "$out/%s.applied" "$PLANFILE"`, s.id)
	lines.add("terrace run-all plan %s -lock=false", p.atlantisFlags(s))
	lines.add(`echo "The plans are in $out/bundle." >"$PLANFILE"`)
	return lines
}

// atlantisApply finishes the held deletions once it was the last. Each gets the grants that its own apply had.
func (p *Pipeline) atlantisApply(s *stage) script {
	flags := each(grants, func(g grant) string { return g.flag })
	lines := script{"granted="}
	lines.add(`for word in $(printf %%s "${COMMENT_ARGS:-}" | tr -d '\\' | tr , ' '); do`) // Atlantis escapes each character
	lines.add(`  case "$word" in`)
	lines.add(`    %s) granted="$granted $word" ;;`, strings.Join(flags, " | "))
	lines.add(`    *) echo "An apply takes only %s." >&2; exit 1 ;;`, strings.Join(flags, " and "))
	lines.add("  esac")
	lines.add("done")
	lines.add("terrace run-all apply %s --non-interactive -lock-timeout=5m $granted", p.atlantisFlags(s))
	if len(p.holding()) == 0 {
		return lines
	}
	lines.add(`echo "$granted" >"$out/%s.applied"`, s.id)
	lines.add(`for id in %s; do [ -f "$out/$id.applied" ] || exit 0; done`, strings.Join(each(p.stages, func(other *stage) string { return other.id }), " "))
	for _, held := range p.holding() {
		lines.add(`read -r granted <"$out/%s.applied"`, held.id)
		lines.add(`terrace run-all apply %s --no-color --out-dir "$out/bundle" --finish-deletions --non-interactive -lock-timeout=5m $granted`, envFlag(held.name))
	}
	return lines
}
