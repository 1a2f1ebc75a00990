package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/project"
	"github.com/terrace-iac/terrace/internal/stack"
	"github.com/terrace-iac/terrace/internal/view"
	"github.com/terrace-iac/terrace/orchestrator"
)

// An app is one invocation: what its flags say, and where it prints.
type app struct {
	env    process.Env
	screen *view.Screen
	req    orchestrator.Request
	options

	sharedRunFlags *pflag.FlagSet
	// parsed is set once the command line has been understood.
	parsed bool
	// declined is set if the run ended with its first review, whose table is on the screen already.
	// approved is set once any question has had a yes.
	declined, approved bool
	// progress is the view of the run under way, if there is one.
	progress atomic.Pointer[view.Progress]
	// tools serve the commands that run no graph. An error must not show the secrets that they know.
	tools stack.Tools
}

func newApp(env process.Env) *app {
	terminal := process.IsTerminal(os.Stdout) && process.IsTerminal(os.Stderr) && env["TERM"] != "dumb"
	colour := env["NO_COLOR"] == "" && (terminal || (env["FORCE_COLOR"] != "" && env["FORCE_COLOR"] != "0"))
	screen := &view.Screen{Stdout: os.Stdout, Stderr: os.Stderr, Terminal: terminal, Color: colour, Env: env}
	return &app{env: env, screen: screen, tools: stack.NewTools(0)}
}

// The groups of commands in the help.
const (
	groupRun     = "run"
	groupInspect = "inspect"
	groupManage  = "manage"
)

func (a *app) commands() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "terrace",
		Short: "Run a tree of Terraform or OpenTofu stacks as one graph",
		Long: "terrace runs a tree of Terraform or OpenTofu stacks as one graph.\n" +
			"A stack is a folder with a terragrunt.hcl and a state of its own.",
		Example: "  terrace run-all plan\n  terrace run-all apply --env dev\n  terrace plan",
		Version: versionLine(os.Args[0]), SilenceErrors: true, SilenceUsage: true,
		PersistentPreRunE: a.complete,
	}
	root.SetVersionTemplate("{{.Version}}\n")
	cobra.AddTemplateFunc("flagLines", flagLines)
	root.SetUsageTemplate(strings.ReplaceAll(root.UsageTemplate(), "Flags.FlagUsages |", "Flags | flagLines |"))
	root.SetFlagErrorFunc(flagError)
	root.AddGroup(
		&cobra.Group{ID: groupRun, Title: "Run the engine:"},
		&cobra.Group{ID: groupInspect, Title: "Look at the tree:"},
		&cobra.Group{ID: groupManage, Title: "Look after the tree:"})
	a.globalFlags(root.PersistentFlags())
	root.AddCommand(a.runAllCommand(), a.runCommand())
	root.AddCommand(a.engineCommands()...)
	root.AddCommand(a.driftCommand(), a.execCommand(),
		a.checkCommand(), a.listCommand(), a.findCommand(), a.dagCommand(), a.renderCommand(), a.historyCommand(), a.infoCommand(),
		a.moveCommand(), a.ciCommand(), a.summaryCommand(), a.stackCommand(), a.backendCommand(), a.hclCommand(), a.cacheCommand(), versionCommand())
	root.AddCommand(unsupportedCommands()...)
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	a.addCompletions(root)
	return root
}

// complete fills in the request from the environment, once the flags are parsed.
func (a *app) complete(cmd *cobra.Command, _ []string) (err error) {
	a.parsed = true
	if err := errors.Join(a.readEnvironment(cmd.Flags()), a.completeScreen(), refuseEmpty(cmd.Flags())); err != nil {
		return err
	}
	a.warnOfMissedFlags(cmd)
	a.req.Settings.Color, a.req.PlanKey = a.screen.Color, a.env["TERRACE_PLAN_KEY"]
	if a.req.Dir, err = filepath.Abs(a.req.Dir); err != nil {
		return err
	}
	if environment, marked := strings.CutPrefix(filepath.Base(a.req.Dir), "@"); marked { // it may name one of a folder's stacks
		if p, err := project.Load(filepath.Dir(a.req.Dir)); err == nil && p.FolderOf(a.req.Dir) != a.req.Dir {
			a.req.Dir, a.req.Select.Environments = p.FolderOf(a.req.Dir), []string{environment}
		}
	}
	if !fsys.IsDir(a.req.Dir) {
		return fmt.Errorf("--working-dir: there is no folder %s", a.req.Dir)
	}
	return a.completeSelection()
}

// screenForMistake takes the log format and the like from a command line that is wrong in some other way.
func (a *app) screenForMistake(global *pflag.FlagSet, argv []string) {
	global.ParseErrorsAllowlist.UnknownFlags = true
	_ = errors.Join(global.Parse(argv), a.readEnvironment(global), a.completeScreen()) // the first mistake is the one to tell
}

func (a *app) completeScreen() error {
	s := a.screen
	s.Color = s.Color && !a.noColor
	s.Silent = a.logDisable || slices.Contains([]string{"error", "stdout", "stderr"}, a.logLevel)
	s.Quiet = s.Silent || a.logLevel == "warn"
	s.Debug = !s.Silent && slices.Contains([]string{"debug", "trace"}, a.logLevel)
	if a.jsonLog {
		s.LogFormat = "json"
	}
	if format := s.LogFormat; format != "" && !slices.Contains(view.LogFormats, format) {
		s.LogFormat = ""
		return fmt.Errorf("--log-format is one of %s, not %q", strings.Join(view.LogFormats, ", "), format)
	}
	s.Terminal = s.Terminal && s.LogFormat == ""
	return nil
}

func (a *app) interrupted(message string) {
	if progress := a.progress.Load(); progress != nil {
		progress.Notice(message)
	}
}

// parentCommand returns a command that only has subcommands.
func parentCommand(use, short, group string, children ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, GroupID: group, Args: unknownSubcommand, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
	for _, child := range children {
		if cmd.AddCommand(child); !child.Hidden && cmd.Example == "" {
			cmd.Example = child.Example
		}
	}
	return cmd
}
