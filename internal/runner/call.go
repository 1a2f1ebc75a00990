package runner

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/module"
	"github.com/terrace-iac/terrace/internal/plan"
	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/workdir"
)

// A call is one command of the engine, ready to run.
type call struct {
	args   engine.Args
	env    process.Env
	module *module.Module
	inputs workdir.Inputs
	// hold, if set, takes stdout instead of the user.
	hold io.Writer
}

func (j *Job) commandEnv(ctx context.Context, args engine.Args) (process.Env, error) {
	if args.Command() == "init" {
		return j.r.CommandEnv(ctx, j.Config, j.initFor, "init")
	}
	return j.r.CommandEnv(ctx, j.Config, args.Command())
}

// prepare adds the stack's extra arguments, environment and inputs to a command line.
func (j *Job) prepare(ctx context.Context, args engine.Args) (*call, error) {
	env, err := j.commandEnv(ctx, args)
	if err != nil {
		return nil, err
	}
	c := &call{args: j.findFiles(withExtraArgs(j.Site, args))}
	if c.module, err = j.module(); err != nil {
		return nil, err
	}
	c.module.DataDir = cmp.Or(env["TF_DATA_DIR"], c.module.DataDir)
	c.inputs = workdir.RouteInputs(j.Config, c.module, append(j.copy.Assigned(), workdir.AssignedBy(c.args, env, j.copy.Dir())...))
	c.env = c.inputs.Env.With(env)
	if args.NeedsInputs() {
		for _, warning := range c.inputs.Warnings {
			j.warnOnce(warning)
		}
	}
	if c.args.PlanFile() != "" {
		c.keepForSavedPlan()
	}
	return c, nil
}

// keepForSavedPlan takes away the variables whose values a saved plan has: it refuses new ones.
func (c *call) keepForSavedPlan() {
	early := c.module.InitVariables()
	for name, v := range c.module.Variables {
		if !v.Ephemeral && !slices.Contains(early, name) {
			delete(c.env, "TF_VAR_"+name)
			delete(c.inputs.File, name)
		}
	}
}

// hookEnv is the environment of a command with all inputs, which needs no working copy.
func (j *Job) hookEnv(ctx context.Context, args engine.Args) (process.Env, error) {
	env, err := j.commandEnv(ctx, args)
	return workdir.RouteInputs(j.Config, j.Module, nil).Env.With(env).With(j.copy.Lend(env)), err
}

// readEnv is the environment of a call that reads a state or a plan, and needs next to no inputs.
func (j *Job) readEnv(ctx context.Context, commands ...string) (process.Env, error) {
	env, err := j.r.CommandEnv(ctx, j.Config, commands...)
	inputs := workdir.RouteInputs(j.Config, j.Module, nil).Env
	maps.DeleteFunc(inputs, func(name, _ string) bool {
		return !slices.Contains(j.Module.InitVariables(), strings.TrimPrefix(name, "TF_VAR_"))
	})
	return inputs.With(env), err
}

// invoke runs a call. On a console of its own the user sees stderr as it comes; otherwise the
// stderr of a failure is kept for the error, so that each cause is printed once.
func (j *Job) invoke(ctx context.Context, c *call) error {
	args := c.args
	if len(c.inputs.File) > 0 && (args.TakesVarFile() || args.PlanFile() != "") {
		file, err := j.copy.WriteVarFile(c.inputs)
		if err != nil {
			return err
		}
		defer os.Remove(file)
		args = args.Insert("-var-file=" + file)
	}
	if !j.r.Color && args.Colours() && !args.Has("no-color") {
		args = args.Insert("-no-color")
	}
	j.say(Step, args.Command())
	command := process.Command{Args: args, Dir: j.copy.Dir(), Env: c.env, Stdin: j.console.Stdin}
	if args.Command() == "fmt" { // to format a copy would change nothing
		command.Dir = j.Dir
	}
	if line := strings.Join(args, " "); j.r.Secrets.Mask(line) != line { // anyone on the machine can read a command line
		command.Args, command.Env = args.IntoEnvironment(c.env)
	}
	if args.NeedsTerminal() && j.console.Stdout != nil {
		command.Stdout, command.Stderr = j.console.Stdout, j.console.Stderr
		return failure(args, j.Engine.Run(ctx, command, j.copy.Base()), true)
	}
	if args.Command() == "init" && c.hold != nil {
		command.Stdin = terminalOnly(command.Stdin)
	}
	var stderr, data bytes.Buffer
	live := j.console.Stderr != nil && c.hold == nil
	stdoutLines, stderrLines := j.stream(Stdout, j.watch(args)), j.stream(Stderr, nil)
	command.Stdout, command.Stderr = stdoutLines, &stderr
	switch {
	case c.hold != nil:
		command.Stdout = c.hold
	case args.AsksForData() && j.console.Stdout != nil:
		command.Stdout = j.console.Stdout
	case args.AsksForData():
		command.Stdout = &data
	}
	if live {
		command.Stderr = io.MultiWriter(&stderr, stderrLines)
	}
	err := failure(args.WithEnvironment(c.env), j.Engine.Run(ctx, command, j.copy.Base()), live)
	stdoutLines.flush()
	stderrLines.flush()
	if data.Len() > 0 {
		j.say(Data, data.String())
	}
	if failed, ok := errors.AsType[*engine.Failure](err); ok {
		failed.Stderr = module.RestoreNames(stderr.String())
		if !live {
			j.show(Log, failed.Stderr)
		}
		if failed.PlanIsStale() {
			return api.Stopf("its plan is stale: the state has moved since\nPlan again, and review the new plan.")
		}
	} else if !live {
		j.show(Stderr, stderr.String())
	}
	return err
}

// errChanges is the engine's exit status 2 under -detailed-exitcode.
var errChanges = errors.New("the plan has changes")

func failure(args engine.Args, err error, shown bool) error {
	switch _, exited := errors.AsType[*process.ExitError](err); {
	case !exited:
		return err
	case process.ExitCode(err) == 2 && args.Command() == "plan" && args.Has("detailed-exitcode"):
		return errChanges
	}
	return &engine.Failure{Command: args.Command(), Shown: shown, Err: err}
}

// watch returns what learns the changes from a command's output, if it announces any.
func (j *Job) watch(args engine.Args) func(string) {
	if !args.NeedsInputs() {
		return nil
	}
	j.scanner = &plan.Scanner{}
	return j.scanner.Line
}

// terminalOnly keeps piped input, such as the answer to a prompt, for the command that it is meant for.
func terminalOnly(stdin io.Reader) io.Reader {
	if process.IsTerminal(stdin) {
		return stdin
	}
	return nil
}
