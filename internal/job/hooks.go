package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/stack"
	"github.com/terrace-iac/terrace/internal/workdir"
)

// HookResult is a hook that ran.
type HookResult struct {
	Name     string
	ExitCode int
}

// hookError is a hook that failed. What it said has been shown, and is kept for patterns to match.
type hookError struct {
	hook config.Hook
	said string
	err  error
}

func (e *hookError) Error() string {
	return fmt.Sprintf("%s %q failed: %v", e.hook.Kind, e.hook.Name, e.err)
}
func (e *hookError) Unwrap() error { return e.err }

// hooks returns the hooks of one kind that fire on a command.
func (j *Job) hooks(kind config.HookKind, command string) []config.Hook {
	return lists.Filter(j.Hooks, func(h config.Hook) bool { return h.Kind == kind && slices.Contains(h.Commands, command) })
}

// withHooks runs do between the hooks of a command.
func (j *Job) withHooks(ctx context.Context, command string, do func() error) error {
	err := j.runHooks(ctx, j.hooks(config.BeforeHook, command), command, nil)
	if err == nil {
		err = do()
	}
	return j.endHooks(ctx, j.hooks(config.AfterHook, command), j.hooks(config.ErrorHook, command), command, err)
}

// endHooks runs what follows a command that ended with err.
func (j *Job) endHooks(ctx context.Context, after, onError []config.Hook, command string, err error) error {
	if _, deferred := errors.AsType[*stack.UnknownError](err); deferred { // no failure: clean up as after a success
		return cmp.Or(j.runHooks(ctx, after, command, nil), err)
	}
	if ctx.Err() != nil { // hooks that clean up must still run
		ctx = context.WithoutCancel(ctx)
	}
	if afterErr := j.runHooks(ctx, after, command, err); afterErr != nil {
		err = errors.Join(err, afterErr)
	}
	if err == nil {
		return nil
	}
	if hookErr := j.runHooks(ctx, onError, command, err); hookErr != nil {
		return errors.Join(err, hookErr)
	}
	return err
}

// runHooks runs hooks in turn. After a failure, earlier or among them, only those run that ask to.
func (j *Job) runHooks(ctx context.Context, hooks []config.Hook, command string, earlier error) error {
	var errs []error
	for _, h := range hooks {
		switch {
		case h.Invalid != nil:
			errs = append(errs, h.Invalid)
		case h.Kind == config.ErrorHook && !config.Matches(h.OnErrors, errorText(earlier)):
		case h.Kind != config.ErrorHook && (earlier != nil || len(errs) > 0) && !h.RunOnError:
		case h.Unknown != nil:
			j.say(api.Notice, fmt.Sprintf("Skipped %s %q: it uses an output that is not known yet.", h.Kind, h.Name))
		default:
			if err := j.runHook(ctx, h, command); err != nil {
				errs = append(errs, err)
			}
		}
	}
	return errors.Join(errs...)
}

func (j *Job) runHook(ctx context.Context, h config.Hook, command string) error {
	env, err := j.commandEnv(ctx, command)
	if err != nil {
		return err
	}
	defer j.r.RenewCredentials(j.Dir)
	env = workdir.RouteInputs(j.Config, j.Module, nil).Env.With(env)
	if j.copy != nil { // a stack whose download has failed has none
		env = env.With(j.copy.Lend(env))
	}
	dir := j.Dir
	if command != config.ReadConfig && command != config.InitFromModule {
		dir = j.copy.Dir()
	}
	if h.Dir != "" {
		dir = fsys.Abs(j.Dir, h.Dir)
	}
	kind := api.Stdout
	if h.SuppressStdout {
		kind = api.Log
	} else if j.r.Args.AsksForData() {
		kind = api.Stderr
	}
	var printed, complained engine.Tail
	stdout, stderr := j.stream(kind, j.listing(nil).Mask, nil), j.stream(api.Stderr, j.secrets.Mask, nil)
	j.say(api.StackStep, "hook "+h.Name)
	err = process.Run(ctx, process.Command{
		Path: h.Execute[0], Args: h.Execute[1:], Dir: dir, Stdin: j.hookInput(),
		Stdout: io.MultiWriter(&printed, stdout), Stderr: io.MultiWriter(&complained, stderr),
		Env: env.With(process.Env{
			"TG_CTX_TF_PATH": j.Engine.Path, "TG_CTX_COMMAND": command, "TG_CTX_HOOK_NAME": h.Name, "TG_CTX_HOOK_TYPE": string(h.Kind),
			"TG_CTX_SOURCE": cmp.Or(j.r.Source, j.WrittenSource, "."), "TG_CTX_TERRAGRUNT_DIR": j.Dir,
		}),
	})
	stdout.flush()
	stderr.flush()
	j.Report.Hooks = append(j.Report.Hooks, HookResult{Name: h.Name, ExitCode: process.ExitCode(err)})
	if err != nil {
		return &hookError{hook: h, said: printed.String() + complained.String(), err: err}
	}
	return nil
}

// hookInput returns a hook's stdin. It must be a file, of which a hook takes only what it reads: any
// other reader would be emptied, and the answer to a later question lost.
func (j *Job) hookInput() io.Reader {
	if file, ok := j.opts.Stdin.(*os.File); ok {
		return file
	}
	if j.r.HookInput != nil && !j.opts.Quiet {
		return j.r.HookInput
	}
	return nil
}
