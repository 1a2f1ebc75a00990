package main

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/job"
	"github.com/terrace-iac/terrace/internal/stack"
	"github.com/terrace-iac/terrace/internal/tree"
	"github.com/terrace-iac/terrace/internal/view"
)

// A purpose says how a command that runs no graph wants its tree.
type purpose struct {
	args    []string
	all     bool
	effects config.Effects
	// download fetches modules whatever the effects.
	download bool
	// unset, if set, takes the variables that get_env lacks, which are then unknown and no error.
	unset *unsetVariables
}

// unsetVariables is a set of names, safe for concurrent use.
type unsetVariables struct{ names sync.Map }

func (u *unsetVariables) listener() func(string) {
	if u == nil {
		return nil
	}
	return func(name string) { u.names.Store(name, true) }
}

// String is like "A, B", or "" for none.
func (u *unsetVariables) String() string {
	var names []string
	for name := range u.names.Range {
		names = append(names, name.(string))
	}
	slices.Sort(names)
	return strings.Join(names, ", ")
}

// openTree returns the tree in the working folder. Its messages go to the screen, all on stderr.
func (a *app) openTree(p purpose) (*tree.Tree, error) {
	progress := a.screen.Progress(true)
	return tree.Open(stack.Scope{
		Settings: a.req.Settings, Dir: a.req.Dir, Args: p.args, Many: p.all, Effects: p.effects, Download: p.download, Unset: p.unset.listener(),
		Emit: func(e api.Event) {
			if e.Kind == api.Stdout {
				e.Kind = api.Stderr
			}
			if e.Kind != api.Data {
				progress.Event(e)
			}
		},
	}, a.tools)
}

// openGenerated is openTree after the blueprints' stacks have been generated.
func (a *app) openGenerated(ctx context.Context, p purpose) (*tree.Tree, error) {
	t, err := a.openTree(p)
	if err != nil || a.req.NoGenerate {
		return t, err
	}
	return t.Generate(ctx, a.generation())
}

func (a *app) generation() tree.Generation {
	return tree.Generation{NoValidate: a.req.NoValidate, Filters: a.blueprintFilters}
}

// runnerOf returns a runner for a command that needs states or working copies.
func runnerOf(t *tree.Tree) *job.Runner { return job.NewRunner(t, job.UsualCopies) }

// stacks returns the loaded stacks that a command is for: with --all the selected ones, and else
// the one in the working folder.
func (a *app) stacks(ctx context.Context, args ...string) (*tree.Tree, []*tree.Entry, error) {
	t, entries, err := a.chosen(ctx, purpose{args: args, all: a.all})
	if err != nil {
		return nil, nil, err
	}
	t.Load(ctx, entries)
	entries = slices.DeleteFunc(entries, func(e *tree.Entry) bool { return e.Parent })
	return t, entries, brokenError(entries)
}

func (a *app) chosen(ctx context.Context, p purpose) (*tree.Tree, []*tree.Entry, error) {
	if p.all {
		t, err := a.openGenerated(ctx, p)
		if err != nil {
			return nil, nil, err
		}
		entries, err := t.Select(ctx, a.req.Select)
		return t, tree.Stacks(entries), err
	}
	t, err := a.openTree(p)
	if err != nil {
		return nil, nil, err
	}
	own, err := t.Own(a.req.Select.Environments)
	return t, []*tree.Entry{own}, err
}

// brokenError joins the errors of entries, each cause once.
func brokenError(entries []*tree.Entry) error {
	var failed []api.StackResult
	for _, e := range entries {
		if e.Err != nil && !e.Parent {
			failed = append(failed, api.StackResult{Path: e.Name, Error: e.Err.Error()})
		}
	}
	return view.Causes(failed)
}
