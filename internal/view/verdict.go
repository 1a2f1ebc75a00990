package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/lists"
)

// What every form of summary says about a result is worked out here, once.

// statusOrder has the statuses that most need a look first.
var statusOrder = []api.Status{
	api.Failed, api.Stopped, api.Blocked, api.Cancelled, api.Deferred,
	api.Planned, api.Previewed, api.Succeeded, api.Unchanged, api.Skipped,
}

var actionOrder = []api.Action{
	api.Create, api.Update, api.Replace, api.Delete,
	api.Import, api.Move, api.Forget, api.Invoke, api.Read,
}

var pastTense = map[api.Action]string{
	api.Create: "created", api.Update: "updated", api.Replace: "replaced", api.Delete: "deleted",
	api.Import: "imported", api.Move: "moved", api.Forget: "forgotten", api.Invoke: "invoked",
	api.Read: "read",
}

func isDrift(r *api.Result) bool { return r.Command == "drift" }

// atRest reports whether a stack needs no look.
func atRest(s api.StackResult) bool {
	return len(s.Drift) == 0 && (s.Status == api.Unchanged || s.Status == api.Skipped)
}

func withStatus(stacks []api.StackResult, statuses ...api.Status) []api.StackResult {
	return lists.Filter(stacks, func(s api.StackResult) bool { return slices.Contains(statuses, s.Status) })
}

// statusCounts is like "1 failed, 3 blocked".
func statusCounts(stacks []api.StackResult) string {
	var parts []string
	for _, status := range statusOrder {
		if n := len(withStatus(stacks, status)); n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, status))
		}
	}
	return strings.Join(parts, ", ")
}

func countActions(stacks ...api.StackResult) map[api.Action]int {
	counts := map[api.Action]int{}
	for _, stack := range stacks {
		for _, c := range stack.Changes {
			counts[c.Action]++
		}
	}
	return counts
}

// changeCounts is like "2 to create, 1 to delete", or if they are done "2 created, 1 deleted".
func changeCounts(done bool, stacks ...api.StackResult) string {
	var parts []string
	counts := countActions(stacks...)
	for _, action := range actionOrder {
		if n := counts[action]; n > 0 && done {
			parts = append(parts, fmt.Sprintf("%d %s", n, pastTense[action]))
		} else if n > 0 {
			parts = append(parts, fmt.Sprintf("%d to %s", n, action))
		}
	}
	if len(parts) == 0 && slices.ContainsFunc(stacks, func(s api.StackResult) bool { return s.OutputsChanged }) {
		return "outputs only"
	}
	return strings.Join(parts, ", ")
}

// countFindings keeps apart what is under ignore_changes, which is shown on request but is no drift.
func countFindings(s api.StackResult) (found, ignored int) {
	for _, f := range s.Drift {
		if f.Class == api.Ignored {
			ignored++
		}
	}
	return len(s.Drift) - ignored, ignored
}

// findingCounts is like "2 findings, 1 ignored".
func findingCounts(s api.StackResult) string {
	var parts []string
	found, ignored := countFindings(s)
	if found > 0 {
		parts = append(parts, plural(found, "finding"))
	}
	if ignored > 0 {
		parts = append(parts, fmt.Sprintf("%d ignored", ignored))
	}
	return strings.Join(parts, ", ")
}

// stackOutcome is like "planned: 2 to create". It leaves out the cause of a failure.
func stackOutcome(s api.StackResult) string {
	detail := ""
	switch {
	case len(s.Drift) > 0:
		detail = findingCounts(s)
	case s.Status == api.Planned || s.Status == api.Previewed || s.Status == api.Succeeded:
		detail = changeCounts(s.Status == api.Succeeded, s)
	}
	return withDetail(oneLine(string(s.Status)), detail)
}

func withDetail(head, detail string) string {
	if detail == "" {
		return head
	}
	return head + ": " + detail
}

// A verdict is a whole run in one line.
type verdict struct {
	head, detail string
	// like is the status whose colour it takes.
	like api.Status
}

// verdictOf leads with the states that have lost their stacks, unless the run has gone wrong.
func verdictOf(r *api.Result) verdict {
	v := stacksVerdict(r)
	if len(r.Orphans) == 0 || gravity(r.ExitCode) > gravity(api.ExitChanges) {
		return v
	}
	paths := lists.Distinct(lists.Map(r.Orphans, func(o api.Orphan) string { return oneLine(o.Path) }))
	head := fmt.Sprintf("%s left behind with no stack (%s)", plural(len(r.Orphans), "state"), firstFew(paths, itself))
	return verdict{head, withDetail(strings.ToLower(v.head[:1])+v.head[1:], v.detail), api.Stopped}
}

func stacksVerdict(r *api.Result) verdict {
	has := func(statuses ...api.Status) bool { return len(withStatus(r.Stacks, statuses...)) > 0 }
	command := []rune(oneLine(cmp.Or(r.Command, "run")))
	name, all := strings.ToUpper(string(command[:1]))+string(command[1:]), plural(len(r.Stacks), "stack")
	if isDrift(r) {
		name = "Drift check"
	}
	switch {
	case r.ExitCode > 128:
		return verdict{name + " interrupted", statusCounts(r.Stacks), api.Cancelled}
	case has(api.Failed) || gravity(r.ExitCode) >= gravity(api.ExitError):
		return verdict{name + " failed", statusCounts(r.Stacks), api.Failed}
	case has(api.Stopped) || r.ExitCode == api.ExitStopped:
		return verdict{name + " stopped for a person", statusCounts(r.Stacks), api.Stopped}
	case has(api.Blocked, api.Cancelled):
		return verdict{name + " incomplete", statusCounts(r.Stacks), api.Cancelled}
	case isDrift(r):
		return findingsVerdict(r)
	case len(r.Stacks) == 0:
		return verdict{"No stack is selected", "", api.Unchanged}
	case has(api.Planned, api.Previewed, api.Deferred):
		return pendingVerdict(r)
	case has(api.Succeeded):
		return verdict{name + " done in " + plural(len(r.Stacks)-len(withStatus(r.Stacks, api.Skipped)), "stack"), changeCounts(true, withStatus(r.Stacks, api.Succeeded)...), api.Succeeded}
	case has(api.Skipped):
		return verdict{"Nothing to do", statusCounts(r.Stacks), api.Succeeded}
	}
	return verdict{"Nothing to change in " + all, "", api.Succeeded}
}

func pendingVerdict(r *api.Result) verdict {
	known, deferred := withStatus(r.Stacks, api.Planned, api.Previewed), len(withStatus(r.Stacks, api.Deferred))
	head := fmt.Sprintf("Changes in %d of %s", len(known)+deferred, plural(len(r.Stacks), "stack"))
	v := verdict{head, changeCounts(false, known...), api.Planned}
	if deferred > 0 {
		v.head, v.like = fmt.Sprintf("%s (%d deferred)", head, deferred), api.Deferred
	}
	return v
}

func findingsVerdict(r *api.Result) verdict {
	found, ignored, accepted, drifted := 0, 0, len(r.AcceptedUnmanaged), 0
	for _, stack := range r.Stacks {
		own, ownIgnored := countFindings(stack)
		found, ignored, accepted, drifted = found+own, ignored+ownIgnored, accepted+len(stack.Accepted), drifted+min(own, 1)
	}
	all := plural(len(r.Stacks), "stack")
	v := verdict{head: "No drift in " + all, like: api.Succeeded}
	var parts []string
	if found > 0 {
		v.head, v.like, parts = fmt.Sprintf("Drift in %d of %s", drifted, all), api.Deferred, []string{plural(found, "finding")}
	} else if len(r.Unmanaged) > 0 {
		v.head, v.like = "Drift outside the stacks", api.Deferred
	}
	if len(r.Unmanaged) > 0 {
		parts = append(parts, fmt.Sprintf("%d unmanaged", len(r.Unmanaged)))
	}
	if ignored > 0 {
		parts = append(parts, fmt.Sprintf("%d ignored", ignored))
	}
	if accepted > 0 {
		parts = append(parts, fmt.Sprintf("%d accepted", accepted))
	}
	if n := len(withStatus(r.Stacks, api.Deferred)); n > 0 {
		parts = append(parts, plural(n, "deferred stack"))
	}
	v.detail = strings.Join(parts, ", ")
	return v
}

// A lossList holds deletions and then replacements, all equally far along.
type lossList struct {
	Title  string `json:"title"`
	Losses []loss `json:"losses"`
}

type loss struct {
	Stack string `json:"stack"`
	api.Change
}

// lossesOf returns what a run deletes or replaces. What was done stays apart from what was only meant.
func lossesOf(r *api.Result) []lossList {
	lists := []lossList{{Title: "Deleted or replaced"}, {Title: "Was to delete or replace, but did not finish"}, {Title: "Deletes or replaces"}}
	for _, action := range []api.Action{api.Delete, api.Replace} {
		for _, stack := range r.Stacks {
			list := &lists[2]
			if stack.Status == api.Succeeded {
				list = &lists[0]
			} else if r.Command != "plan" && (stack.Status == api.Failed || stack.Status == api.Cancelled) {
				list = &lists[1]
			}
			for _, c := range stack.Changes {
				if c.Action == action && !isDrift(r) {
					list.Losses = append(list.Losses, loss{oneLine(stack.Path), api.Change{Address: oneLine(c.Address), Action: action}})
				}
			}
		}
	}
	return slices.DeleteFunc(lists, func(list lossList) bool { return len(list.Losses) == 0 })
}

// A stackGroup is the stacks of one environment, or of one owner.
type stackGroup struct {
	name   string
	stacks []api.StackResult
}

// groupStacks keeps the order in which the names first come.
func groupStacks(stacks []api.StackResult, name func(api.StackResult) string) (groups []stackGroup) {
	for _, stack := range stacks {
		i := slices.IndexFunc(groups, func(g stackGroup) bool { return g.name == name(stack) })
		if i < 0 {
			i, groups = len(groups), append(groups, stackGroup{name: name(stack)})
		}
		groups[i].stacks = append(groups[i].stacks, stack)
	}
	return groups
}
