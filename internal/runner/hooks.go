package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/process"
)

// HookResult is a hook that ran.
type HookResult struct {
	Name     string
	ExitCode int
}

// hookError is a hook that failed. Its stderr has been shown, and is kept for patterns to match.
type hookError struct {
	hook   config.Hook
	stderr string
	err    error
}

func (e *hookError) Error() string {
	return fmt.Sprintf("%s %q failed: %v", e.hook.Kind, e.hook.Name, e.err)
}
func (e *hookError) Unwrap() error { return e.err }

// HasHooks reports whether any hook fires on one of the commands.
func (s *Site) HasHooks(commands ...string) bool {
	return slices.ContainsFunc(s.Hooks, func(h config.Hook) bool {
		return slices.ContainsFunc(commands, func(command string) bool { return slices.Contains(h.Commands, command) })
	})
}

// withHooks runs do between the hooks of a command.
func (j *Job) withHooks(ctx context.Context, args engine.Args, do func() error) error {
	err := j.runHooks(ctx, config.BeforeHook, args, nil)
	if err == nil {
		err = do()
	}
	_, deferred := errors.AsType[*Unknown](err)
	if deferred { // no failure: clean up as after a success
		return cmp.Or(j.runHooks(ctx, config.AfterHook, args, nil), err)
	}
	if ctx.Err() != nil { // hooks that clean up must still run
		ctx = context.WithoutCancel(ctx)
	}
	if afterErr := j.runHooks(ctx, config.AfterHook, args, err); afterErr != nil {
		err = errors.Join(err, afterErr)
	}
	if err == nil {
		return nil
	}
	if hookErr := j.runHooks(ctx, config.ErrorHook, args, err); hookErr != nil {
		return errors.Join(err, hookErr)
	}
	return err
}

// runHooks runs the hooks of one kind. After a failure, earlier or among them, only those run that ask to.
func (j *Job) runHooks(ctx context.Context, kind config.HookKind, args engine.Args, earlier error) error {
	var errs []error
	for _, h := range j.Hooks {
		switch {
		case h.Kind != kind || !slices.Contains(h.Commands, args.Command()):
		case kind == config.ErrorHook && !config.Matches(h.OnErrors, errorText(earlier)):
		case kind != config.ErrorHook && (earlier != nil || len(errs) > 0) && !h.RunOnError:
		case h.Unknown != nil:
			j.say(Info, fmt.Sprintf("Skipped %s %q: it uses an output that is not known yet.", h.Kind, h.Name))
		default:
			if err := j.runHook(ctx, h, args); err != nil {
				errs = append(errs, err)
			}
		}
	}
	return errors.Join(errs...)
}

func (j *Job) runHook(ctx context.Context, h config.Hook, args engine.Args) error {
	env, err := j.hookEnv(ctx, args)
	if err != nil {
		return err
	}
	dir := j.copy.Dir()
	if args.Command() == "terragrunt-read-config" || args.Command() == "init-from-module" {
		dir = j.Dir
	}
	if h.Dir != "" {
		dir = fsys.Abs(j.Dir, h.Dir)
	}
	kind := Stdout
	if h.SuppressStdout {
		kind = Log
	} else if j.r.Args.AsksForData() {
		kind = Stderr
	}
	var said strings.Builder
	stdout, stderr := j.stream(kind, nil), j.stream(Stderr, func(line string) { said.WriteString(line + "\n") })
	j.say(Step, "hook "+h.Name)
	err = process.Run(ctx, process.Command{
		Path: h.Execute[0], Args: h.Execute[1:], Dir: dir, Stdin: terminalOnly(j.console.Stdin), Stdout: stdout, Stderr: stderr,
		Env: env.With(process.Env{"TG_CTX_TF_PATH": j.Engine.Path, "TG_CTX_COMMAND": args.Command(), "TG_CTX_HOOK_NAME": h.Name}),
	})
	stdout.flush()
	stderr.flush()
	j.HookResults = append(j.HookResults, HookResult{Name: h.Name, ExitCode: process.ExitCode(err)})
	if err != nil {
		return &hookError{hook: h, stderr: said.String(), err: err}
	}
	return nil
}

// HasHooksOnPlan reports whether a plan, or anything that leads up to one, could run a hook.
func (s *Site) HasHooksOnPlan() bool {
	return s.HasHooks("plan", "init", "init-from-module", "terragrunt-read-config")
}
