package main

import (
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/tree"
)

// addCompletions teaches the shell the tree's stacks and environments. It evaluates no stack file.
func (a *app) addCompletions(cmd *cobra.Command) {
	stacks := func(prefix string) cobra.CompletionFunc {
		return a.completion(func(_ *tree.Tree, entries []*tree.Entry) (names []string) {
			for _, e := range entries {
				names = append(names, prefix+e.Name)
			}
			return names
		})
	}
	for flag, complete := range map[string]cobra.CompletionFunc{
		"env": a.completion((*tree.Tree).Environments), "filter": stacks("./"), "queue-include-dir": stacks(""), "queue-exclude-dir": stacks(""),
	} {
		_ = cmd.RegisterFlagCompletionFunc(flag, complete) // fails if it lacks the flag, or shares it
	}
	switch cmd.Name() {
	case "history", "mv":
		cmd.ValidArgsFunction = stacks("")
	case "run-all", "run":
		for _, s := range shortcuts {
			cmd.ValidArgs = append(cmd.ValidArgs, s.name)
		}
	}
	for _, child := range cmd.Commands() {
		a.addCompletions(child)
	}
}

func (a *app) completion(names func(*tree.Tree, []*tree.Entry) []string) cobra.CompletionFunc {
	return func(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
		a.req.Dir, _ = filepath.Abs(a.req.Dir)
		t, err := a.openTree(purpose{effects: config.NoEffects})
		if err != nil {
			return nil, cobra.ShellCompDirectiveError
		}
		found, _ := t.Find()
		return names(t, tree.Stacks(found)), cobra.ShellCompDirectiveNoFileComp
	}
}
