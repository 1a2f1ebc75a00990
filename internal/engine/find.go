package engine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"strings"

	"golang.org/x/sync/semaphore"

	"github.com/terrace-iac/terrace/internal/memo"
	"github.com/terrace-iac/terrace/internal/process"
)

// Pool finds the engines of a run, and bounds how many processes of them all run at once. What a
// name stands for, and which version that is, is asked once for the run.
type Pool struct {
	slots *semaphore.Weighted
	found memo.Map[string, *Engine]
}

// NewPool returns a pool that runs at most limit processes, or for 0 any number.
func NewPool(limit int) *Pool {
	if limit <= 0 {
		limit = math.MaxInt32
	}
	return &Pool{slots: semaphore.NewWeighted(int64(limit))}
}

// Find returns the engine of this name or path, which counts from dir. With no name it is tofu,
// else terraform.
func (p *Pool) Find(ctx context.Context, name, dir string, env process.Env) (*Engine, error) {
	if name == "" {
		for _, name := range []string{"tofu", "terraform"} {
			if e, err := p.Find(ctx, name, dir, env); err == nil {
				return e, nil
			}
		}
		return nil, errors.New("neither tofu nor terraform is on PATH: install OpenTofu " +
			"(https://opentofu.org/docs/intro/install/) or Terraform, or name the program with --tf-path")
	}
	if filepath.Base(name) != name && !filepath.IsAbs(name) {
		name = filepath.Join(dir, name)
	}
	return p.found.Get(name+"\x00"+env["PATH"], func() (*Engine, error) {
		return p.identify(context.WithoutCancel(ctx), name, dir, env)
	})
}

func (p *Pool) identify(ctx context.Context, name, dir string, env process.Env) (*Engine, error) {
	path, err := process.LookPath(name, dir, env)
	if err != nil {
		return nil, fmt.Errorf("cannot find the engine %q: install it, or name another with --tf-path or terraform_binary", name)
	}
	e := &Engine{Path: path, slots: p.slots}
	target, _ := filepath.EvalSymlinks(path)
	switch name, linked := program(path), program(target); {
	case name == "tofu" || linked == "tofu":
		e.Tofu = true
	case name != "terraform": // a wrapper
		_ = e.inSlot(ctx, func() error { // one that cannot tell is taken for Terraform
			banner, err := process.Output(ctx, process.Command{Path: path, Args: []string{"version"}, Dir: dir, Env: quiet(env)})
			e.Tofu = bytes.Contains(banner, []byte("OpenTofu"))
			return err
		})
	}
	return e, nil
}

func program(path string) string { return strings.TrimSuffix(filepath.Base(path), ".exe") }
