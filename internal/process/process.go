// Package process runs child processes, and decides what a signal does to them.
//
// Run is for helpers (hooks, git, sops), which may die with terrace. RunDetached is for an engine
// that holds a state lock, which must be allowed to save and unlock whatever happens to terrace.
package process

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

// Command is a program and its surroundings. No shell reads Args.
type Command struct {
	Path string // a name on Env's PATH, or a path, which counts from Dir
	Args []string
	Dir  string
	Env  Env // nil inherits this process's

	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// VitalStdout says that stdout, and not stderr, is what RunDetached must keep on a full disk.
	VitalStdout bool
}

// ExitError reports a program that ran and did not succeed.
type ExitError struct {
	Program string
	Code    int    // 128 plus the signal's number if a signal ended it
	Stderr  string // set by Output
}

func (e *ExitError) Error() string {
	text := fmt.Sprintf("%s exited with status %d", filepath.Base(e.Program), e.Code)
	if e.Stderr != "" {
		text += ": " + e.Stderr
	}
	return text
}

// ExitCode returns the status in err if it holds an ExitError, 0 for nil, and else 1.
func ExitCode(err error) int {
	if exit, ok := errors.AsType[*ExitError](err); ok {
		return exit.Code
	}
	if err != nil {
		return 1
	}
	return 0
}

// Run runs c in terrace's own process group, so that it can use the terminal. When ctx ends, the
// child is interrupted once and waited for.
func Run(ctx context.Context, c Command) error {
	cmd, err := c.prepare(ctx)
	if err != nil {
		return err
	}
	var pipes outlets
	defer pipes.close()
	cmd.Stdin, cmd.WaitDelay = c.Stdin, pipeGrace
	if cmd.Stdout, err = pipes.open(c.Stdout); err != nil {
		return err
	}
	if cmd.Stderr = cmd.Stdout; c.Stderr != c.Stdout {
		if cmd.Stderr, err = pipes.open(c.Stderr); err != nil {
			return err
		}
	}
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("cannot start %s: %w", c.Path, err)
	}
	return supervise(ctx, cmd)
}

// Output runs c and returns what it printed. Unless c.Stderr is set, a failure quotes its stderr.
func Output(ctx context.Context, c Command) ([]byte, error) {
	var stdout, stderr bytes.Buffer
	c.Stdout = &stdout
	if c.Stderr == nil {
		c.Stderr = &stderr
	}
	err := Run(ctx, c)
	if exit, ok := errors.AsType[*ExitError](err); ok {
		exit.Stderr = strings.TrimSpace(stderr.String())
	}
	return stdout.Bytes(), err
}

// LookPath finds a program as a shell in dir with the environment env would.
func LookPath(name, dir string, env Env) (string, error) {
	if filepath.Base(name) != name {
		if !filepath.IsAbs(name) {
			name = filepath.Join(dir, name)
		}
		abs, err := filepath.Abs(name)
		if err != nil {
			return "", err
		}
		return exec.LookPath(abs)
	}
	search, ok := env["PATH"]
	if !ok {
		return exec.LookPath(name)
	}
	for _, folder := range filepath.SplitList(search) {
		if !filepath.IsAbs(folder) {
			continue // as in os/exec: a checkout must not be able to plant a program
		}
		if path, err := exec.LookPath(filepath.Join(folder, name)); err == nil {
			return path, nil
		}
	}
	return "", &exec.Error{Name: name, Err: exec.ErrNotFound}
}

func (c Command) prepare(ctx context.Context) (*exec.Cmd, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	path, err := LookPath(c.Path, c.Dir, c.Env)
	if err != nil {
		return nil, err
	}
	cmd := &exec.Cmd{Path: path, Args: append([]string{c.Path}, c.Args...), Dir: c.Dir}
	if c.Env != nil {
		env := c.Env
		if filepath.IsAbs(c.Dir) {
			env = env.With(Env{"PWD": c.Dir})
		}
		cmd.Env = env.List()
	}
	return cmd, nil
}

// supervise waits for a started child. It forwards one interrupt, and sets no timer to kill it.
func supervise(ctx context.Context, cmd *exec.Cmd) error {
	defer track(cmd.Process)()
	defer context.AfterFunc(ctx, func() {
		// A Ctrl-C has reached every process in the terminal's foreground group already.
		if cmd.SysProcAttr != nil || context.Cause(ctx) != (Interrupted{syscall.SIGINT}) || !inForeground() { //nolint:errorlint // a cause is not wrapped
			interrupt(cmd.Process)
		}
	})()
	err := cmd.Wait()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return &ExitError{Program: cmd.Args[0], Code: status(exit.ProcessState)}
	}
	if errors.Is(err, exec.ErrWaitDelay) {
		return nil
	}
	return err
}
