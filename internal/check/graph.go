package check

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/terrace-iac/terrace/graph"
	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/stack"
	"github.com/terrace-iac/terrace/internal/state"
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
	owners, outlines := statesOf(ctx, t, runnable(ctx, t, slices.Concat(stacks, everywhere)))
	for _, e := range stacks {
		if o := outlines[e]; o != nil {
			for _, f := range sharedState(o, owners[o.State.Location]) {
				f.Stacks = []string{e.Name}
				findings = append(findings, f)
			}
		}
	}
	return findings
}

// An owner is a stack at a location. mayMove is set if it might choose another when it runs.
type owner struct {
	name    string
	mayMove bool
}

// sharedState judges one stack. owners are all the stacks at its location.
func sharedState(o *stack.Outline, owners []owner) []Finding {
	const what = "Whether the state is shared"
	s, absent := o.Located()
	place := startOf(o.File)
	if o.RemoteState != nil {
		place = o.RemoteState.Range
	} else if absent == nil && s.Module.Backend != nil && sourceText(s.Module.Backend.Range) != "" {
		place = s.Module.Backend.Range
	}
	var names []string
	for _, other := range owners {
		if !other.mayMove {
			names = append(names, other.name)
		}
	}
	known := o.State.Location.Known()
	switch i := slices.IndexFunc(o.Unknowns, func(u config.Unknown) bool { return u.Part == config.PartBackend }); {
	case !known && i >= 0:
		return []Finding{unchecked(o.Unknowns[i].Range, what, "the backend settings take a command, credentials or outputs")}
	case (!known && absent == nil) || (len(owners) > 1 && mayMove(o)):
		return []Finding{unchecked(place, what, "only the engine can tell where it is")}
	case len(names) < 2:
		return nil
	}
	slices.Sort(names)
	return []Finding{{Rule: SharedState, Severity: Error, Place: place,
		Message:    fmt.Sprintf("%s resolve to one state, %s.", enumerate(names), o.State.Location),
		Suggestion: "Each would destroy the other's resources. Give each a key of its own, as with path_relative_to_include()."}}
}

// statesOf returns the stacks at each location, and the outlines of those that can have a state.
func statesOf(ctx context.Context, t *tree.Tree, stacks []*tree.Entry) (map[state.Location][]owner, map[*tree.Entry]*stack.Outline) {
	var mu sync.Mutex
	owners, outlines := map[state.Location][]owner{}, map[*tree.Entry]*stack.Outline{}
	tree.Each(lists.Distinct(stacks), func(e *tree.Entry) {
		if e.Header == nil || e.Header.Exclude.Covers("apply") {
			return
		}
		o, err := t.Locator.Outline(ctx, e.Header)
		if err != nil || o.Empty() {
			return
		}
		mu.Lock()
		defer mu.Unlock()
		if outlines[e] = o; o.State.Location.Known() {
			owners[o.State.Location] = append(owners[o.State.Location], owner{e.Name, mayMove(o)})
		}
	})
	return owners, outlines
}

// mayMove reports whether a hook, or a setting that is not known, may lead a stack to another state.
func mayMove(o *stack.Outline) bool { return writingHook(o.Config) != "" || o.HasUnknownArguments() }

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
