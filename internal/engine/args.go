package engine

import (
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/terrace-iac/terrace/internal/process"
)

// Args is a command line of the engine, the command first.
type Args []string

// valued lists the flags whose value may be the next word.
var valued = []string{
	"var", "var-file", "target", "target-file", "exclude", "exclude-file", "replace", "out", "state", "state-out", "backup",
	"lock-timeout", "parallelism", "backend-config", "plugin-dir", "from-module", "lockfile", "generate-config-out",
	"filter", "test-directory", "config", "id", "platform", "plan", "type", "deprecation", "invoke",
	"backup-out", "cloud-run", "junit-xml", "fs-mirror", "net-mirror", "module-depth",
}

// switches lists, by command, the flags of valued that take no value there.
var switches = map[string][]string{"show": {"state", "config"}, "console": {"plan"}}

// TakesValue reports whether the value of one of the engine's flags may be the next word.
func TakesValue(flag string) bool { return slices.Contains(valued, flag) }

// An Arg is a flag with its value, or with no Name a positional argument.
type Arg struct {
	Name, Value string
	Words       []string // as it was written
}

// Command returns the first word.
func (a Args) Command() string {
	if len(a) == 0 {
		return ""
	}
	return a[0]
}

// Is reports whether a is a command of two words, such as "state push".
func (a Args) Is(command, subcommand string) bool {
	return len(a) > 1 && a[0] == command && a[1] == subcommand
}

// head returns how many words name the command, as in "state list".
func (a Args) head() int {
	if len(a) > 1 && slices.Contains([]string{"state", "workspace", "providers", "metadata"}, a[0]) && !strings.HasPrefix(a[1], "-") {
		return 2
	}
	return min(len(a), 1)
}

// Parse returns what follows the command.
func (a Args) Parse() []Arg {
	var list []Arg
	for i := a.head(); i < len(a); i++ {
		arg := Arg{Value: a[i], Words: a[i : i+1]}
		if len(a[i]) > 1 && a[i][0] == '-' {
			var assigned bool
			arg.Name, arg.Value, assigned = strings.Cut(strings.TrimLeft(a[i], "-"), "=")
			if !assigned && TakesValue(arg.Name) && !slices.Contains(switches[a.Command()], arg.Name) && i+1 < len(a) {
				arg.Value, arg.Words = a[i+1], a[i:i+2]
				i++
			}
		}
		list = append(list, arg)
	}
	return list
}

// Values returns the values of a flag, or for "" the positional arguments.
func (a Args) Values(name string) []string {
	var values []string
	for _, arg := range a.Parse() {
		if arg.Name == name {
			values = append(values, arg.Value)
		}
	}
	return values
}

// Value returns the last value of a flag, or "".
func (a Args) Value(name string) string {
	values := a.Values(name)
	if len(values) == 0 {
		return ""
	}
	return values[len(values)-1]
}

// Has reports whether a flag is given, and not as false.
func (a Args) Has(name string) bool {
	return len(a.Values(name)) > 0 && !slices.Contains([]string{"false", "0", "f", "F", "FALSE", "False"}, a.Value(name))
}

// Rewrite returns the command line with each argument replaced by the words that edit returns.
func (a Args) Rewrite(edit func(Arg) []string) Args {
	out := slices.Clone(a[:a.head()])
	for _, arg := range a.Parse() {
		out = append(out, edit(arg)...)
	}
	return out
}

// Without returns the command line less these flags; "" stands for positional arguments.
func (a Args) Without(names ...string) Args {
	return a.Rewrite(func(arg Arg) []string {
		if slices.Contains(names, arg.Name) {
			return nil
		}
		return arg.Words
	})
}

// Insert puts flags right after the command, where the user's own still win over them.
func (a Args) Insert(flags ...string) Args {
	return slices.Insert(slices.Clone(a), a.head(), flags...)
}

// variable names the one from which the engine takes flags for this command alone.
func (a Args) variable() string {
	return "TF_CLI_ARGS_" + strings.ReplaceAll(strings.Join(a[:a.head()], "_"), "-", "_")
}

// WithEnvironment adds the flags that the engine takes from TF_CLI_ARGS and TF_CLI_ARGS_command.
func (a Args) WithEnvironment(env process.Env) Args {
	for _, name := range []string{"TF_CLI_ARGS", a.variable()} {
		words, _ := shellquote.Split(env[name]) // the engine reports bad quoting
		a = a.Insert(words...)
	}
	return a
}

// ReplaceInEnvironment returns env with other flags in the place of all that this command takes from it.
func (a Args) ReplaceInEnvironment(env process.Env, flags []string) process.Env {
	env = env.With(nil)
	delete(env, "TF_CLI_ARGS")
	if delete(env, a.variable()); len(flags) > 0 {
		env[a.variable()] = quote(flags)
	}
	return env
}

// FromEnvironment returns the command with only the flags that it takes from env.
func (a Args) FromEnvironment(env process.Env) Args { return a[:a.head()].WithEnvironment(env) }

// quote writes words as the engine reads them from a variable.
func quote(words []string) (text string) {
	for _, word := range words {
		text += " '" + strings.ReplaceAll(word, "'", `'"'"'`) + "'"
	}
	return text
}

// IntoEnvironment moves the flags into the variable from which the engine also takes them.
func (a Args) IntoEnvironment(env process.Env) (Args, process.Env) {
	name := a.variable()
	text := env[name]
	rest := a.Rewrite(func(arg Arg) []string {
		if arg.Name == "" {
			return arg.Words
		}
		text += quote(arg.Words)
		return nil
	})
	return rest, env.With(process.Env{name: text})
}

// PlanFile returns the saved plan that an apply names, or "".
func (a Args) PlanFile() string {
	if !a.Applies() {
		return ""
	}
	return a.Value("")
}

// Applies reports whether the command is apply or destroy.
func (a Args) Applies() bool { return a.is("apply", "destroy") }

// Destroys reports whether the command destroys, or plans to.
func (a Args) Destroys() bool { return a.is("destroy") || (a.is("apply", "plan") && a.Has("destroy")) }

// Partial reports whether the command leaves parts of the module out.
func (a Args) Partial() bool {
	return slices.ContainsFunc([]string{"target", "target-file", "exclude", "exclude-file", "refresh-only", "invoke"}, a.Has)
}

// WritesState reports whether the command can change a state.
func (a Args) WritesState() bool {
	if a.is("state") {
		return len(a) > 1 && slices.Contains([]string{"mv", "rm", "push", "replace-provider"}, a[1])
	}
	return a.is("apply", "destroy", "import", "refresh", "taint", "untaint")
}

// StoresInputs reports whether the command can put the values of variables into a state.
func (a Args) StoresInputs() bool { return a.is("apply", "import", "refresh") && !a.Destroys() }

// NeedsInputs reports whether the command evaluates the module's variables for real.
func (a Args) NeedsInputs() bool {
	return a.is("plan", "apply", "destroy", "import", "refresh", "console") && a.PlanFile() == ""
}

// TakesVarFile reports whether the command accepts -var-file.
func (a Args) TakesVarFile() bool { return a.NeedsInputs() || a.is("test") }

// NeedsInit reports whether the command needs an initialised folder.
func (a Args) NeedsInit() bool {
	return !a.is("init", "version", "fmt", "login", "logout", "metadata", "get") && !a.Has("help") && !a.Has("h")
}

// NeedsTerminal reports whether the command talks to the terminal beyond a simple prompt.
func (a Args) NeedsTerminal() bool { return a.is("console", "login") }

// Colours reports whether the command takes -no-color.
func (a Args) Colours() bool {
	return a.is("plan", "apply", "destroy", "init", "validate", "refresh", "import", "test", "show")
}

// AsksForData reports whether stdout is data that the user asked for outright, to be left as it is.
func (a Args) AsksForData() bool {
	switch a.Command() {
	case "output":
		return a.Has("json") || a.Has("raw") || a.Value("") != ""
	case "show", "providers", "version", "metadata", "validate":
		return a.Has("json")
	case "state":
		return len(a) > 1 && a[1] == "pull"
	}
	return a.is("graph", "console")
}

// AsPlan returns the plan that an apply or a destroy would make.
func (a Args) AsPlan() Args {
	flags := a.Without("auto-approve", "backup", "state-out", "suppress-forget-errors")[1:]
	if a.is("destroy") {
		flags = append(flags, "-destroy")
	}
	return append(Args{"plan"}, flags...)
}

// AsApplyOf returns the apply of a saved plan, with the flags of a that do not decide what a plan holds.
func (a Args) AsApplyOf(file string) Args {
	flags := a.Without(append([]string{"", "auto-approve", "detailed-exitcode", "out"}, PlanFlags...)...)[1:]
	return append(append(Args{"apply"}, flags...), file)
}

// PlanFlags lists the flags that decide what a plan holds.
var PlanFlags = []string{
	"var", "var-file", "target", "target-file", "exclude", "exclude-file", "replace", "destroy", "refresh", "refresh-only",
	"generate-config-out", "invoke",
}

// OnlyPlanFlags returns the command with only the flags that decide what its plan holds.
func (a Args) OnlyPlanFlags() Args {
	return a.Rewrite(func(arg Arg) []string {
		if slices.Contains(PlanFlags, arg.Name) {
			return arg.Words
		}
		return nil
	})
}

func (a Args) is(commands ...string) bool { return slices.Contains(commands, a.Command()) }
