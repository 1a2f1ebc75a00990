package job

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"slices"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/broker"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/module"
	"github.com/terrace-iac/terrace/internal/plan"
	"github.com/terrace-iac/terrace/internal/process"
)

// invoke runs a call.
func (j *Job) invoke(ctx context.Context, c *call) error {
	if err := j.claimState(ctx, c); err != nil {
		return err
	}
	j.traceSecrets(ctx, c)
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
	j.say(api.StackStep, args.Command())
	command := process.Command{Args: args, Dir: j.copy.Dir(), Env: c.env, Stdin: j.opts.Stdin}
	if args.Command() == "fmt" { // to format a copy would change nothing
		command.Dir = j.Folder()
	}
	if slices.ContainsFunc(args, j.secrets.Holds) { // anyone on the machine can read a command line
		command.Args, command.Env = args.IntoEnvironment(c.env)
	}
	j.Report.Wrote = j.Report.Wrote || args.WritesState()
	defer j.r.RenewCredentials(j.Dir)
	if args.NeedsTerminal() && j.opts.Stdout != nil {
		command.Stdout, command.Stderr = j.opts.Stdout, j.opts.Stderr
		return failure(args, j.Engine.Run(ctx, command, j.copy.Base()), true)
	}
	return j.follow(ctx, c, command)
}

// claimState notes which state the engine is about to use, now that the hooks have had their say.
func (j *Job) claimState(ctx context.Context, c *call) error {
	if !c.args.NeedsInputs() && !c.args.WritesState() {
		return nil
	}
	address := j.addressIn(c.env)
	if j.opts.Claim != nil && address.Location.Known() {
		if err := j.opts.Claim(ctx, address.Location); err != nil {
			return err
		}
	}
	j.Report.State = address
	return nil
}

// follow runs the engine and passes on what it prints. On a terminal of its own the user sees stderr
// as it comes; otherwise the stderr of a failure is kept for the error, so that each cause is printed once.
func (j *Job) follow(ctx context.Context, c *call, command process.Command) error {
	if c.args.Command() == "init" && c.hold != nil {
		command.Stdin = terminalOnly(command.Stdin)
	}
	var stderr, data, stream bytes.Buffer
	live := j.opts.Stderr != nil && c.hold == nil
	stdoutLines, stderrLines := j.stream(api.Stdout, j.listing(c.args).Mask, j.watch(c.args)), j.stream(api.Stderr, j.secrets.Mask, nil)
	command.Stdout, command.Stderr = stdoutLines, &stderr
	switch {
	case c.hold != nil:
		command.Stdout = c.hold
	case c.args.AsksForData() && j.opts.Stdout != nil:
		command.Stdout = j.opts.Stdout
	case c.args.AsksForData():
		command.Stdout = &data
	case c.args.WritesState() && c.fullArgs().Has("json"): // a state that cannot be saved comes this way
		command.Stdout = io.MultiWriter(&stream, stdoutLines)
	}
	var stdout engine.Tail
	if !c.args.AsksForData() {
		command.Stdout = io.MultiWriter(&stdout, command.Stdout)
	}
	if live {
		command.Stderr = io.MultiWriter(&stderr, stderrLines)
	}
	brokered := command
	var session *broker.Session
	brokered.Env, session = brokering{j, c}.start(ctx, command.Env)
	if session == nil && c.blind != nil {
		return c.blind
	}
	err := failure(c.fullArgs(), j.Engine.Run(ctx, brokered, j.copy.Base()), live)
	report := session.Close(complaints(c.fullArgs(), err, stdout.String(), stderr.String()))
	if err != nil {
		_, _ = io.WriteString(command.Stderr, report.Crashes)
	}
	stdoutLines.flush()
	stderrLines.flush()
	if report.Incomplete && ctx.Err() == nil { // someone else has added to the state, say
		j.say(api.Notice, "The engine needs more of a provider's schema than the broker gave it, and runs again without the broker.")
		again := *c
		again.bare = true
		return j.follow(ctx, &again, command)
	}
	if data.Len() > 0 {
		j.say(api.Data, data.String())
	}
	failed, ok := errors.AsType[*engine.Failure](err)
	if !ok {
		if !live {
			j.show(api.Stderr, j.secrets.Mask(stderr.String()))
		}
		return err
	}
	failed.Stdout, failed.Stderr = stdout.String(), module.RestoreNames(stderr.String())
	if !live {
		j.show(api.Log, j.secrets.Mask(failed.Stderr))
	}
	if failed.PlanIsStale() {
		return api.Stopf("its plan is stale: the state has moved since\nPlan again, and review the new plan.")
	}
	if c.args.WritesState() {
		return errors.Join(j.rescueState(j.copy.Dir(), stderr.String()+"\n"+stream.String()), err)
	}
	return err
}

// complaints returns where a command that failed has said why.
func complaints(args engine.Args, err error, stdout, stderr string) string {
	switch _, failed := errors.AsType[*engine.Failure](err); {
	case !failed:
		return ""
	case args.Has("json"):
		return stdout + stderr
	}
	return stderr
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
	if args.Applies() {
		j.attempted, _ = j.Changes()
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
