package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/suggest"
)

// passesOn annotates the commands that hand what is not theirs to the engine.
const passesOn = "terrace_passes_on"

// engineSwitches are the engine's flags that take no value, or only after =.
var engineSwitches = strings.Fields(`auto-approve destroy detailed-exitcode input json raw lock refresh refresh-only upgrade reconfigure
	migrate-state force-copy backend get compact-warnings no-color force check diff recursive list write verbose no-tests concise
	show-sensitive ignore-remote-version allow-missing dry-run or-create draw-cycles consolidate-warnings consolidate-errors junit-xml`)

func isEngineFlag(name string) bool {
	return slices.Contains(engineSwitches, name) || engine.TakesValue(name)
}

// normalise rewrites a command line for cobra. Scripts mix terrace's flags with the engine's in any
// order, with one dash or two, and in old spellings. The result has the command, terrace's flags,
// and after -- all that is the engine's.
func (a *app) normalise(root *cobra.Command, argv []string) ([]string, error) {
	if len(argv) > 0 && strings.HasPrefix(argv[0], "__complete") {
		return argv, nil
	}
	cmd, path, rest, err := findCommand(root, argv)
	if err != nil || cmd.DisableFlagParsing {
		return append(path, rest...), err
	}
	cmd.InitDefaultHelpFlag()
	root.InitDefaultVersionFlag()
	lookup := func(name string) *pflag.Flag {
		if len(name) == 1 {
			return cmd.Flags().ShorthandLookup(name)
		}
		return cmd.Flag(name)
	}
	_, toEngine := cmd.Annotations[passesOn]
	own, others := path, []string{}
	for i := 0; i < len(rest); i++ {
		word := rest[i]
		if word == "--" {
			others = append(others, rest[i+1:]...)
			break
		}
		name, assigned, isAssigned := strings.Cut(strings.TrimLeft(word, "-"), "=")
		twoDashes := strings.HasPrefix(word, "--")
		flag := lookup(newFlagName(name, func(name string) bool { return lookup(name) != nil }))
		switch {
		case !strings.HasPrefix(word, "-") || name == "":
			others = append(others, word)
		case toEngine && isEngineFlag(name) && (!twoDashes || flag == nil), toEngine && flag == nil && !twoDashes:
			others = append(others, word)
			if a.noColor = a.noColor || name == "no-color"; engine.TakesValue(name) && !isAssigned && i+1 < len(rest) {
				i++
				others = append(others, rest[i])
			}
		case flag == nil:
			spare, valued := spareFlag(path, name)
			if !spare {
				return nil, unknownFlag(cmd, word)
			}
			if valued && !isAssigned {
				i++
			}
		case isAssigned:
			own = append(own, "--"+flag.Name+"="+assigned)
		case flag.NoOptDefVal != "":
			own = append(own, "--"+flag.Name)
		case i+1 == len(rest):
			return nil, fmt.Errorf("%s needs a value", word)
		default:
			i++
			own = append(own, "--"+flag.Name+"="+rest[i])
		}
	}
	if cmd.Name() == "help" || len(others) == 0 {
		return append(own, others...), nil
	}
	return slices.Concat(own, []string{"--"}, others), nil
}

// findCommand returns the command that argv names, the words that name it, and the other words.
func findCommand(root *cobra.Command, argv []string) (cmd *cobra.Command, path, rest []string, err error) {
	cmd = root
	run, _, _ := root.Find([]string{"run"}) // it has every flag that scripts put before a command
	for i := 0; i < len(argv); i++ {
		word := argv[i]
		// A command of terrace's own may follow these two, and flags may stand between.
		runs := cmd == run || cmd.Name() == "run-all"
		if words := oldCommandsForAll[word]; words != nil && runs {
			return findCommand(root, slices.Concat(words, argv[i+1:], rest))
		}
		if word == "--" || (!cmd.HasSubCommands() && (!runs || !strings.HasPrefix(word, "--"))) {
			return cmd, path, append(rest, argv[i:]...), nil
		}
		if strings.HasPrefix(word, "-") {
			rest = append(rest, word)
			flag := run.Flag(newFlagName(strings.TrimLeft(word, "-"), func(name string) bool { return run.Flag(name) != nil }))
			if flag != nil && flag.NoOptDefVal == "" && i+1 < len(argv) {
				i++
				rest = append(rest, argv[i])
			}
			continue
		}
		if words := newCommand(word, argv[i+1:]); cmd == root && words != nil {
			return findCommand(root, slices.Concat(words, rest, argv[i+1:]))
		}
		child := slices.IndexFunc(cmd.Commands(), func(c *cobra.Command) bool { return c.Name() == word || c.HasAlias(word) })
		if child < 0 {
			return nil, nil, nil, unknownSubcommand(cmd, []string{word})
		}
		cmd, path = cmd.Commands()[child], append(path, word)
	}
	return cmd, path, rest, nil
}

// newCommand returns today's words for an old command, or nil.
func newCommand(word string, following []string) []string {
	if word == "graph" && len(following) > 0 && slices.Contains([]string{"plan", "apply", "destroy", "validate", "output", "init"}, following[0]) {
		return []string{"run", "--graph"}
	}
	return oldCommands[word]
}

func unknownSubcommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	var names []string
	for _, child := range cmd.Commands() {
		names = append(names, child.Name())
	}
	return fmt.Errorf("%s has no command %q.%s See `%[1]s --help`", cmd.CommandPath(), args[0], suggest.Hint(args[0], names))
}

func unknownFlag(cmd *cobra.Command, word string) error {
	var names []string
	add := func(flag *pflag.Flag) {
		if !flag.Hidden {
			names = append(names, "--"+flag.Name)
		}
	}
	cmd.Flags().VisitAll(add)
	cmd.InheritedFlags().VisitAll(add)
	name, _, _ := strings.Cut(word, "=")
	advice := "See `" + cmd.CommandPath() + " --help`"
	if _, toEngine := cmd.Annotations[passesOn]; toEngine {
		advice = "Write a flag of the engine with one dash, or after --"
	}
	return fmt.Errorf("%s has no flag %s.%s %s", cmd.CommandPath(), name, suggest.Hint(strings.Replace(name, "--terragrunt-", "--", 1), names), advice)
}

// flagError drops pflag's own words where the flag has said what is wrong.
func flagError(_ *cobra.Command, err error) error {
	if _, reason, ok := strings.Cut(err.Error(), " flag: "); ok && strings.HasPrefix(reason, "--") {
		return fmt.Errorf("%s", reason)
	}
	return err
}
