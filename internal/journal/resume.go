package journal

import (
	"fmt"
	"slices"
	"strings"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/engine"
)

// The id of a beginning in the journal is its run's with one of these, by whether it had a selection.
const (
	begunOnAll  = "+begun"
	begunOnSome = "+begun-on-some"
)

// Beginning returns a run with no stacks, to be entered before a run knows its own. If that one ends
// early, --resume must neither take the run before it for the last, nor guess at its selection.
func Beginning(run Run, narrowed bool) Run {
	if narrowed {
		run.ID += begunOnSome
	} else {
		run.ID += begunOnAll
	}
	return run
}

// Resumption is a request for --resume.
type Resumption struct {
	// Dir and Chosen are the run's folder and stacks, from the root.
	Dir    string
	Chosen []string
	// Command is as WithoutValues gives it.
	Command engine.Args
	// Narrowed is set if the user gave a selection.
	Narrowed bool
}

// Left returns the chosen stacks that the last run of any of them did not finish. startOver is set if
// no such run got as far as a change, and then all are left.
func (r Resumption) Left(runs []*Run) (left []string, startOver bool, err error) {
	last := r.lastRun(runs)
	if last != nil && !samePlan(last.Command, r.Command) {
		return nil, false, fmt.Errorf("--resume: the last run here was `%s`, which this one cannot continue: give the same command and flags",
			strings.Join(last.Command, " "))
	}
	if last == nil || len(last.Stacks) == 0 {
		return r.Chosen, true, r.mayStartOver(last)
	}
	unfinished := map[string]bool{}
	for _, stack := range last.Stacks {
		unfinished[stack.Path] = !slices.Contains([]api.Status{api.Succeeded, api.Unchanged, api.Skipped}, api.Status(stack.Status))
	}
	return slices.DeleteFunc(slices.Clone(r.Chosen), func(path string) bool { return !unfinished[path] }), false, nil
}

// samePlan reports whether two commands plan the same, wherever each says that it destroys.
func samePlan(a, b engine.Args) bool {
	flags := func(args engine.Args) engine.Args { return args.AsPlan().OnlyPlanFlags().Without("destroy") }
	return a.Destroys() == b.Destroys() && slices.Equal(flags(a), flags(b))
}

// mayStartOver allows all chosen stacks to run, unless that could be more than was asked for.
func (r Resumption) mayStartOver(begun *Run) error {
	switch {
	case r.Narrowed:
	case begun != nil && strings.HasSuffix(begun.ID, begunOnSome):
		return api.Stopf("the last run had a selection, and ended before it changed anything. Run it again as it was, without --resume")
	case begun == nil && r.Command.Destroys():
		return api.Stopf("this checkout knows of no destroy to resume. To destroy all stacks, leave --resume out")
	}
	return nil
}

// lastRun returns the last run from this folder that had any of the chosen stacks, or that only began.
func (r Resumption) lastRun(runs []*Run) *Run {
	chosen, proceeded := map[string]bool{}, map[string]bool{}
	for _, path := range r.Chosen {
		chosen[path] = true
	}
	for _, run := range slices.Backward(runs) {
		id, _, begun := strings.Cut(run.ID, "+")
		switch {
		case !run.Many || !engine.Args(run.Command).Applies() || run.Dir != r.Dir:
		case begun && !proceeded[id], slices.ContainsFunc(run.Stacks, func(s Stack) bool { return chosen[s.Path] }):
			return run
		}
		proceeded[id] = true
	}
	return nil
}

// WithoutValues returns a command line with the values of variables and settings left out.
func WithoutValues(args engine.Args) engine.Args {
	return args.Rewrite(func(arg engine.Arg) []string {
		if name, _, assigns := strings.Cut(arg.Value, "="); assigns && (arg.Name == "var" || arg.Name == "backend-config") {
			return []string{"-" + arg.Name + "=" + name + "=..."}
		}
		return arg.Words
	})
}
