// Package engine finds and calls tofu or terraform, and knows their command lines and messages.
package engine

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"

	"github.com/hashicorp/terraform-exec/tfexec"
	"golang.org/x/sync/semaphore"

	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/memo"
	"github.com/terrace-iac/terrace/internal/process"
)

// Engine is one program.
type Engine struct {
	Path string
	Tofu bool

	slots    *semaphore.Weighted
	versions memo.Map[string, string]
	bare     memo.Map[struct{}, bool]
}

func quiet(env process.Env) process.Env { return env.With(process.Env{"CHECKPOINT_DISABLE": "1"}) }

// Name is "tofu" or "terraform".
func (e *Engine) Name() string {
	if e.Tofu {
		return "tofu"
	}
	return "terraform"
}

// Version returns the version that runs in dir. The engine is asked once for each file through
// which a version manager could choose another.
func (e *Engine) Version(ctx context.Context, dir string, env process.Env) (string, error) {
	return e.versions.Get(versionFile(dir), func() (string, error) {
		out, err := e.read(ctx, dir, quiet(env), []string{"version", "-json"}, func(tf *tfexec.Terraform) error {
			_, _, err := tf.Version(ctx, true)
			return err
		})
		if err != nil {
			return "", err
		}
		var answer struct {
			Version string `json:"terraform_version"`
		}
		if json.Unmarshal(out, &answer) != nil || answer.Version == "" {
			return "", fmt.Errorf("%s does not tell its version", e.Path)
		}
		return answer.Version, nil
	})
}

func versionFile(dir string) string {
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		for _, name := range []string{".opentofu-version", ".terraform-version", ".tool-versions", "mise.toml", ".mise.toml"} {
			if fsys.Exists(filepath.Join(dir, name)) {
				return dir
			}
		}
	}
	return ""
}

// Run runs a command line. c.Path is the engine's. Whatever may take a state lock runs detached,
// with its output spooled in spoolDir; what needs the terminal itself does not.
func (e *Engine) Run(ctx context.Context, c process.Command, spoolDir string) error {
	c.Path = e.Path
	// As a last resort the engine prints a state that it cannot save: on stderr, but for -json.
	c.VitalStdout = Args(c.Args).WithEnvironment(c.Env).Has("json")
	return e.inSlot(ctx, func() error {
		if Args(c.Args).NeedsTerminal() {
			return process.Run(ctx, c)
		}
		return process.RunDetached(ctx, c, spoolDir)
	})
}

// inSlot starts a process once the pool has room for it.
func (e *Engine) inSlot(ctx context.Context, run func() error) error {
	if e.slots.Acquire(ctx, 1) != nil {
		return context.Cause(ctx)
	}
	defer e.slots.Release(1)
	return run()
}

// PullState returns the state as JSON, or nothing if there is none.
func (e *Engine) PullState(ctx context.Context, dir string, env process.Env) ([]byte, error) {
	return e.read(ctx, dir, env, []string{"state", "pull"}, func(tf *tfexec.Terraform) error {
		_, err := tf.StatePull(ctx)
		return err
	})
}

// Outputs returns the result of output -json.
func (e *Engine) Outputs(ctx context.Context, dir string, env process.Env, flags ...string) ([]byte, error) {
	out, err := e.Print(ctx, dir, env, append([]string{"output", "-json"}, flags...)...)
	return lastDocument(out), err
}

// ShowPlan returns a plan file as JSON. terraform-exec would start the engine twice for it.
func (e *Engine) ShowPlan(ctx context.Context, dir string, env process.Env, file string) ([]byte, error) {
	out, err := e.Print(ctx, dir, env, "show", "-json", file)
	return lastDocument(out), err
}

// Print runs a command that takes no lock, and returns its stdout.
func (e *Engine) Print(ctx context.Context, dir string, env process.Env, args ...string) (out []byte, err error) {
	var stderr bytes.Buffer
	err = e.inSlot(ctx, func() (err error) {
		out, err = process.Output(ctx, process.Command{Path: e.Path, Args: args, Dir: dir, Env: env, Stderr: &stderr})
		return err
	})
	if err != nil {
		return nil, &Failure{Command: args[0], Stderr: stderr.String(), Err: err}
	}
	return out, nil
}

// read makes a call that takes no lock, and returns the JSON document that it printed. This is the
// one place that chooses terraform-exec: it kills its child freely, which only such a call can bear,
// and it refuses an environment with some variables. Either way the engine runs once.
func (e *Engine) read(ctx context.Context, dir string, env process.Env, args []string, call func(*tfexec.Terraform) error) ([]byte, error) {
	tf, err := tfexec.NewTerraform(dir, e.Path)
	if err != nil || tf.SetEnv(env.With(process.Env{"PWD": dir})) != nil {
		out, err := e.Print(ctx, dir, env, args...)
		return lastDocument(out), err
	}
	var stdout, stderr bytes.Buffer
	tf.SetStdout(&stdout)
	tf.SetStderr(&stderr)
	err = e.inSlot(ctx, func() error { return call(tf) })
	document := lastDocument(stdout.Bytes())
	switch exit, exited := errors.AsType[*exec.ExitError](err); {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case exited:
		return nil, &Failure{Command: args[0], Stderr: stderr.String(), Err: &process.ExitError{Program: e.Path, Code: exit.ExitCode()}}
	case document != nil: // the library gives up on text around the JSON
		return document, nil
	}
	return nil, err
}

// lastDocument returns the last JSON object that starts a line, passing over the notices that
// wrappers and the engine print around it.
func lastDocument(out []byte) []byte {
	var found json.RawMessage
	for len(out) > 0 {
		if out[0] == '{' {
			var document json.RawMessage
			if json.NewDecoder(bytes.NewReader(out)).Decode(&document) == nil {
				found, out = document, out[len(document):]
			}
		}
		_, out, _ = bytes.Cut(out, []byte("\n"))
	}
	return found
}
