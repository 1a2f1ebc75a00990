//go:build unix

package main

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"
)

// A contender gets ready, which is not measured, and then runs.
type contender struct{ prepare, run func() error }

// takeTurns runs the contenders one after another, round by round, and returns what measure made of
// each one's runs. A zero contender is left out.
func takeTurns[T any](k kind, measure func(run func() error) (T, error), contenders ...contender) ([][]T, error) {
	results := make([][]T, len(contenders))
	for round := range *runs {
		for i, c := range contenders {
			if c.run == nil {
				continue
			}
			if round == 0 || k.startsAnew() {
				if err := c.prepare(); err != nil {
					return nil, err
				}
			}
			result, err := measure(c.run)
			if err != nil {
				return nil, err
			}
			results[i] = append(results[i], result)
		}
	}
	return results, nil
}

func median[T cmp.Ordered](all []T) T { return slices.Sorted(slices.Values(all))[len(all)/2] }

// orchestrated is terrace or Terragrunt, with a checkout and a cache in dir. peak takes the most memory
// that a listing has had.
func (s scenario) orchestrated(program, dir string, peak *int64) contender {
	top := command{program: program, dir: filepath.Join(dir, "checkout"), cache: filepath.Join(dir, "cache"), release: 1}
	listing, first, changed := top, top, top
	listing.peak, first.dir, changed.release = peak, filepath.Join(top.dir, s.stacks()[0].path), 2
	all := func(c command, code int, args ...string) error {
		return c.call(code, append([]string{"run", "--all", "--non-interactive", "--"}, args...)...)
	}
	planAll := func(c command, code int) func() error {
		return func() error { return all(c, code, "plan", "-detailed-exitcode") }
	}
	run := map[kind]func() error{
		version:     func() error { return listing.call(0, "--version") },
		find:        func() error { return listing.call(0, "find", "--json", "--dependencies") },
		planOne:     func() error { return first.call(0, "plan", "-detailed-exitcode") },
		planQuiet:   planAll(top, 0),
		planChanged: planAll(changed, 2),
		planBlank:   planAll(top, 2),
		planFresh:   planAll(top, 2),
		applyBlank:  func() error { return all(top, 0, "apply") },
	}[s.kind]
	prepare := func() error {
		err := errors.Join(os.RemoveAll(dir), s.write(top.dir, s.kind == planFresh))
		switch {
		case err != nil:
			return err
		case s.kind == planOne:
			return first.call(0, "apply", "-auto-approve")
		case s.kind == planQuiet, s.kind == planChanged:
			return all(top, 0, "apply")
		case s.kind == planBlank:
			return run()
		}
		return nil
	}
	return contender{prepare, run}
}

// floor is the bare engine, in the scenarios that need one in every stack.
func (s scenario) floor(dir string) contender {
	everywhere := func(steps ...step) func() error {
		return func() error { return s.inEveryStack(dir, steps) }
	}
	write := func() error { return errors.Join(os.RemoveAll(dir), s.writeBare(dir)) }
	after := func(steps ...step) func() error {
		return func() error { return errors.Join(write(), s.inEveryStack(dir, steps)) }
	}
	initialize, apply := step{0, []string{"init"}}, step{0, []string{"apply", "-auto-approve"}}
	plan := func(code int, args ...string) step {
		return step{code, append([]string{"plan", "-detailed-exitcode"}, args...)}
	}
	return map[kind]contender{
		planQuiet:   {after(initialize, apply), everywhere(plan(0))},
		planChanged: {after(initialize, apply), everywhere(plan(2, "-var=release=2"))},
		planBlank:   {after(initialize), everywhere(plan(2))},
		planFresh:   {write, everywhere(initialize, plan(2))},
		applyBlank:  {write, everywhere(initialize, apply)},
	}[s.kind]
}

// A step is a call of the engine, with the exit code that it must have.
type step struct {
	code int
	args []string
}

func (s scenario) inEveryStack(dir string, steps []step) error {
	var group errgroup.Group
	if s.extra != slowAPI {
		group.SetLimit(2 * runtime.NumCPU())
	}
	for _, stack := range s.stacks() {
		c := command{program: *engine, dir: filepath.Join(dir, stack.path), cache: filepath.Join(dir, "cache")}
		group.Go(func() error {
			for _, step := range steps {
				if err := c.call(step.code, step.args...); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}
