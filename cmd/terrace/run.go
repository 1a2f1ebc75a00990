package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/suggest"
	"github.com/terrace-iac/terrace/internal/view"
	"github.com/terrace-iac/terrace/orchestrator"
)

// shortcuts are the engine's commands. Those with no description stay out of the help.
var shortcuts = []struct{ name, short, example string }{
	{"plan", "Plan one stack", "terrace plan"},
	{"apply", "Apply one stack", "terrace apply"},
	{"destroy", "Destroy one stack", "terrace destroy"},
	{"output", "Print one stack's outputs", "terrace output -json"},
	{"show", "Print a bundle for review, or one stack's state or plan", "terrace show --out-dir plans"},
	{"init", "", ""}, {"validate", "", ""}, {"test", "", ""}, {"state", "", ""}, {"import", "", ""}, {"refresh", "", ""},
	{"force-unlock", "", ""}, {"console", "", ""}, {"fmt", "", ""}, {"get", "", ""}, {"graph", "", ""}, {"login", "", ""},
	{"logout", "", ""}, {"metadata", "", ""}, {"modules", "", ""}, {"providers", "", ""}, {"query", "", ""}, {"taint", "", ""},
	{"untaint", "", ""}, {"workspace", "", ""},
}

// engineCommand completes a command that hands its other arguments to the engine.
func (a *app) engineCommand(cmd *cobra.Command, prefix ...string) *cobra.Command {
	cmd.Annotations = map[string]string{passesOn: ""}
	if a.sharedRunFlags == nil {
		a.sharedRunFlags = pflag.NewFlagSet("", pflag.ContinueOnError)
		a.runFlags(a.sharedRunFlags)
	}
	cmd.Flags().SortFlags = false
	cmd.Flags().AddFlagSet(a.sharedRunFlags)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		a.all = a.all || cmd.Name() == "run-all" || cmd.Parent().Name() == "stack"
		return a.runEngine(cmd.Context(), commandFirst(slices.Concat(prefix, args)))
	}
	return cmd
}

// commandFirst moves flags that stand before the engine's command behind it.
func commandFirst(args []string) []string {
	if i := slices.IndexFunc(args, func(word string) bool { return !strings.HasPrefix(word, "-") }); i > 0 {
		return slices.Concat(args[i:i+1], args[:i], args[i+1:])
	}
	return args
}

func (a *app) runAllCommand() *cobra.Command {
	return a.engineCommand(&cobra.Command{
		Use: "run-all COMMAND [ENGINE FLAGS]", GroupID: groupRun, Short: "Run a command in every selected stack, in order",
		Long: "Run an engine command in every selected stack under this folder: upstreams first, or last for a destroy.\n\n" +
			"plan gives each stack its upstreams' planned outputs, and so shows what apply will do in all of them.\n" +
			"apply and destroy plan everything, ask, and apply that. If a stack then needs more, they ask again.",
		Example: "  terrace run-all plan\n  terrace run-all plan --env prod --out-dir plans\n  terrace run-all apply --out-dir plans\n" +
			"  terrace run-all plan --changed origin/main -detailed-exitcode",
	})
}

func (a *app) runCommand() *cobra.Command {
	return a.engineCommand(&cobra.Command{
		Use: "run [--all] -- COMMAND [ENGINE FLAGS]", GroupID: groupRun, Short: "Run any engine command in one stack, or with --all in many",
		Long:    "Run any engine command in the stack in this folder, or with --all in every selected one.\nFor most, run can be left out: terrace init, terrace state list.",
		Example: "  terrace run -- state list\n  terrace run --all -- validate",
	})
}

func (a *app) engineCommands() []*cobra.Command {
	var commands []*cobra.Command
	for _, s := range shortcuts {
		commands = append(commands, a.engineCommand(&cobra.Command{
			Use: s.name + " [ENGINE FLAGS]", Short: s.short, Hidden: s.short == "", GroupID: groupRun, Example: "  " + cmp.Or(s.example, "terrace "+s.name),
		}, s.name))
	}
	return commands
}

func (a *app) runEngine(ctx context.Context, args engine.Args) error {
	if err := a.checkRun(args); err != nil {
		return err
	}
	a.req.Args = args
	if args.Has("no-color") {
		a.screen.Color, a.req.Settings.Color = false, false
	}
	forPrograms := args.AsksForData() || args.Has("json")
	a.screen.Bare, a.screen.FullDiff = a.screen.Bare || forPrograms, a.screen.FullDiff || a.noSummary || !a.all && !a.showsBundle(args)
	if a.showsBundle(args) {
		return a.showBundle()
	}
	if args.Applies() && (a.noAutoApprove || (!a.nonInteractive && !args.Has("auto-approve"))) {
		a.req.Confirm = a.confirm
	}
	if !a.all && args.Applies() && !args.Has("auto-approve") {
		a.req.Confirm = a.confirm // as the engine would ask
	}
	if a.req.Confirm == nil && !process.IsTerminal(os.Stdin) { // else it holds the answers
		a.req.Settings.HookInput = os.Stdin
	}
	single := !a.all && !a.req.RunsAsMany()
	result := a.watch(single, func() (*orchestrator.Result, error) {
		if a.all {
			return orchestrator.Run(ctx, a.req)
		}
		return orchestrator.RunStack(ctx, a.req, a.terminal())
	})
	if !single && !a.noSummary && !a.declined {
		to := a.screen.Stdout
		if forPrograms {
			to = a.screen.Stderr
		}
		a.screen.Summary(to, result)
	}
	if single {
		a.screen.Cost(result)
	}
	a.screen.Failures(result, single)
	return a.conclude(result)
}

func (a *app) checkRun(args engine.Args) error {
	names := []string{"version"}
	for _, s := range shortcuts {
		names = append(names, s.name)
	}
	if len(args) == 0 {
		return errors.New("which command should the engine run? For example: terrace run-all plan")
	}
	if hint := suggest.Hint(args.Command(), names); !slices.Contains(names, args.Command()) && hint != "" {
		return fmt.Errorf("the engine has no command %q.%s", args.Command(), hint)
	}
	if _, err := view.Report(a.reportKind(), &orchestrator.Result{}); err != nil {
		return err
	}
	return a.checkSummaryFiles()
}

// watch shows a run's events while it lasts. Its result has all that its error has.
func (a *app) watch(single bool, run func() (*orchestrator.Result, error)) *orchestrator.Result {
	progress := a.screen.Progress(single)
	defer progress.Close()
	a.progress.Store(progress)
	defer a.progress.Store(nil)
	a.req.OnEvent = progress.Event
	result, _ := run()
	return result
}

func (a *app) terminal() orchestrator.Terminal {
	return orchestrator.Terminal{Stdin: os.Stdin, Stdout: a.screen.Stdout, Stderr: a.screen.Stderr}
}

// confirm shows a review, and asks. A run asks again for whatever goes beyond what was approved.
func (a *app) confirm(ctx context.Context, review *orchestrator.Result) error {
	a.screen.Summary(a.screen.Stdout, review)
	question, applied := "Apply this plan?", "nothing was applied"
	if engine.Args(a.req.Args).Destroys() {
		question = "Destroy all this?"
	}
	if a.approved {
		question, applied = "The first plan did not show this. "+question, "the rest was not applied"
	}
	err := process.Ask(ctx, os.Stdin, a.screen.Stderr, "\n"+question+" Type yes to go on: ", "yes", "y")
	a.declined, a.approved = err != nil && !a.approved, a.approved || err == nil
	switch {
	case errors.Is(err, io.EOF):
		return fmt.Errorf("%w: no one is there to answer, so %s. To go straight through, pass --non-interactive", orchestrator.ErrStopped, applied)
	case errors.Is(err, process.ErrDeclined):
		return fmt.Errorf("%w: %s", err, applied)
	}
	return err
}

func (a *app) showsBundle(args engine.Args) bool {
	return args.Command() == "show" && a.req.OutDir != "" && len(args.Without("no-color")) == 1
}

func (a *app) showBundle() error {
	result, err := orchestrator.Show(a.req)
	if err != nil {
		return err
	}
	a.screen.Bundle(result)
	return a.conclude(result)
}
