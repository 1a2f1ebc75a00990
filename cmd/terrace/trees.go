package main

import (
	"context"
	"errors"
	"slices"

	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/project"
	"github.com/terrace-iac/terrace/internal/runner"
	"github.com/terrace-iac/terrace/internal/tree"
	"github.com/terrace-iac/terrace/orchestrator"
)

// A purpose says how a command that runs no graph wants its tree.
type purpose struct {
	args         []string
	all, offline bool
}

// openTree returns the tree in the working folder. Its runner's messages go to the screen.
func (a *app) openTree(p purpose) (*tree.Tree, error) {
	root, err := project.Load(a.req.Dir)
	if err != nil {
		return nil, err
	}
	progress := a.screen.Progress(true)
	kinds := map[runner.Kind]orchestrator.EventKind{
		runner.Stdout: orchestrator.Stderr, runner.Stderr: orchestrator.Stderr, runner.Info: orchestrator.Notice, runner.Warning: orchestrator.Warning,
	}
	a.runner = runner.New(runner.Options{
		Settings: a.req.Settings, Root: root.Root, Dir: a.req.Dir, Args: p.args, All: p.all, Offline: p.offline,
		Emit: func(m runner.Message) {
			event := orchestrator.Event{Kind: kinds[m.Kind], Text: m.Text}
			if m.Dir != "" {
				event.Stack = fsys.Rel(a.req.Dir, m.Dir)
			}
			progress.Event(event)
		},
	})
	return tree.New(root, a.runner), nil
}

// openGenerated is openTree after the blueprints' stacks have been generated.
func (a *app) openGenerated(ctx context.Context, p purpose) (*tree.Tree, error) {
	t, err := a.openTree(p)
	if err != nil || a.req.NoGenerate {
		return t, err
	}
	if generated, err := t.Generate(ctx, !a.req.NoValidate); err != nil || !generated {
		return t, err
	}
	return a.openTree(p)
}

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
	own, err := t.Own()
	return t, []*tree.Entry{own}, err
}

// brokenError joins the errors of entries, each cause once.
func brokenError(entries []*tree.Entry) error {
	var errs []error
	seen := map[string]bool{}
	for _, e := range entries {
		if e.Err != nil && !e.Parent && !seen[e.Err.Error()] {
			seen[e.Err.Error()], errs = true, append(errs, e.Err)
		}
	}
	return errors.Join(errs...)
}
