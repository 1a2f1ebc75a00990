package check

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/terrace-iac/terrace/graph"
	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/runner"
	"github.com/terrace-iac/terrace/internal/tree"
)

// maxCycles bounds the search, which starts afresh for each cycle.
const maxCycles = 20

// cycles reports those among the stacks and their upstreams that share no stack with one another.
func cycles(ctx context.Context, t *tree.Tree, stacks []*tree.Entry) []Finding {
	var findings []Finding
	for left := t.WithUpstreams(ctx, stacks); len(findings) < maxCycles; {
		_, err := tree.Graph(left).Layers()
		cycle, found := errors.AsType[*graph.CycleError[string]](err)
		if !found {
			break
		}
		named := func(name string) *tree.Entry {
			return left[slices.IndexFunc(left, func(e *tree.Entry) bool { return e.Name == name })]
		}
		first, next := named(cycle.Path[0]), named(cycle.Path[1])
		f := Finding{Rule: Cycle, Severity: Error, Place: startOf(first.File), Stacks: cycle.Path[1:],
			Message:    "These stacks depend on one another in a cycle: " + strings.Join(cycle.Path, " -> ") + ".",
			Suggestion: "Remove one of the dependencies, or move what they need of one another to a new stack."}
		if i := slices.IndexFunc(first.Header.Dependencies, func(d config.Dependency) bool { return d.File == next.File }); i >= 0 {
			f.Place = first.Header.Dependencies[i].Range
		}
		findings = append(findings, f)
		left = slices.DeleteFunc(left, func(e *tree.Entry) bool { return slices.Contains(cycle.Path, e.Name) })
	}
	return findings
}

// emptyEnvironments reports the protected ones that no stack is in. A slip in their paths would leave
// the stacks that were meant with no protection.
func emptyEnvironments(t *tree.Tree) (findings []Finding) {
	all, err := t.Everywhere()
	if err != nil { // sharedStates reports it
		return nil
	}
	for _, env := range t.Project.Environments {
		if env.Protected && !slices.ContainsFunc(all, func(e *tree.Entry) bool { return t.Project.Environment(e.Dir).Name == env.Name }) {
			findings = append(findings, Finding{Rule: EmptyEnvironment, Severity: Warning, Place: env.Range,
				Message:    fmt.Sprintf("No stack is in the protected environment %q, so it protects nothing.", env.Name),
				Suggestion: "Check its paths. They count from this file's folder, and a stack is in the first environment that matches it."})
		}
	}
	return findings
}

// sharedStates holds the stacks' states against one another's, and against all others in the repository.
func sharedStates(ctx context.Context, t *tree.Tree, stacks []*tree.Entry) []Finding {
	everywhere, err := t.Everywhere()
	var findings []Finding
	if err != nil {
		findings = append(findings, unchecked(startOf(t.Project.Root), "Whether a stack outside this folder shares a state", err.Error()))
	}
	owners, sites := statesOf(ctx, t, runnable(ctx, t, slices.Concat(stacks, everywhere)))
	for _, e := range stacks {
		site := sites[e]
		if site == nil {
			continue
		}
		location := locationOf(t.Runner, site)
		names := slices.Compact(slices.Sorted(slices.Values(owners[location])))
		f := Finding{Rule: SharedState, Severity: Error, Place: startOf(e.File), Stacks: []string{e.Name},
			Message:    fmt.Sprintf("%s resolve to one state, %s.", enumerate(names), location),
			Suggestion: "Each would destroy the other's resources. Give each a key of its own, as with path_relative_to_include()."}
		if site.RemoteState != nil {
			f.Place = site.RemoteState.Range
		} else if site.Sketch != nil && site.Module.Backend != nil && sourceText(site.Module.Backend.Range) != "" {
			f.Place = site.Module.Backend.Range
		}
		if i := slices.IndexFunc(site.Unknowns, func(g config.Unknown) bool { return g.Part == config.PartBackend }); location == "" && i >= 0 {
			f = unchecked(site.Unknowns[i].Range, "Whether the state is shared", "the backend settings take a command, credentials or outputs")
		} else if location == "" && site.Sketch != nil {
			f = unchecked(f.Place, "Whether the state is shared", "only the engine can tell where it is")
		} else if location == "" || len(names) < 2 {
			continue
		}
		f.Stacks = []string{e.Name}
		findings = append(findings, f)
	}
	return findings
}

// statesOf returns the names of the stacks at each location, and the sites of those that can have a state.
func statesOf(ctx context.Context, t *tree.Tree, stacks []*tree.Entry) (map[string][]string, map[*tree.Entry]*runner.Site) {
	var mu sync.Mutex
	owners, sites := map[string][]string{}, map[*tree.Entry]*runner.Site{}
	tree.Each(stacks, func(e *tree.Entry) {
		if e.Header == nil || e.Header.Exclude.Covers("apply") {
			return
		}
		site, _ := t.Runner.Look(ctx, e.Header)
		if site == nil || (site.Sketch != nil && site.Empty()) {
			return
		}
		location := locationOf(t.Runner, site)
		mu.Lock()
		defer mu.Unlock()
		sites[e], owners[location] = site, append(owners[location], e.Name)
	})
	delete(owners, "")
	return owners, sites
}

// locationOf returns "" for a stack whose workspace a hook or an unknown may choose.
func locationOf(r *runner.Runner, site *runner.Site) string {
	if slices.ContainsFunc(site.Hooks, func(h config.Hook) bool { return strings.Contains(strings.Join(h.Execute, " "), "workspace") }) ||
		slices.ContainsFunc(site.ExtraArgs, func(x config.ExtraArgs) bool {
			return x.Unknown != nil && choosesState.MatchString(sourceText(x.Unknown.Range))
		}) {
		return ""
	}
	return r.Location(site)
}

var choosesState = regexp.MustCompile(`TF_WORKSPACE|backend-config`)

func enumerate(names []string) string {
	const shown = 4
	switch last := len(names) - 1; {
	case last < 1:
		return strings.Join(names, "")
	case last > shown:
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	default:
		return strings.Join(names[:last], ", ") + " and " + names[last]
	}
}
