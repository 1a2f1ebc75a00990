package job

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/module"
	"github.com/terrace-iac/terrace/internal/stack"
	"github.com/terrace-iac/terrace/internal/state"
	"github.com/terrace-iac/terrace/internal/value"
	"github.com/terrace-iac/terrace/internal/workdir"
)

// unknown returns the error for inputs that are not known.
func (j *Job) unknown(what string, variables ...string) *stack.UnknownError {
	u := &stack.UnknownError{What: what}
	for _, name := range variables {
		u.Uses = append(u.Uses, j.Inputs[name].Uses...)
	}
	if len(u.Uses) == 0 {
		u.Uses = j.Uses
	}
	return u
}

// startKnown is startDirect for a plan. An input that is not known cannot be given to init, which would
// fail for lack of it, or take its default and set up another backend or module.
func (j *Job) startKnown(ctx context.Context, args engine.Args) error {
	if j.Known() {
		return j.startDirect(ctx, args)
	}
	c, err := j.prepare(ctx, args)
	if err != nil {
		return err
	}
	unknown := slices.Sorted(maps.Keys(c.inputs.Unknown))
	i := slices.IndexFunc(unknown, func(name string) bool { return slices.Contains(c.module.InitVariables(), name) })
	if i < 0 { // but a module that init has yet to fetch may want one
		err = j.startDirect(ctx, args)
		failed, ok := errors.AsType[*engine.Failure](err)
		if i = slices.IndexFunc(unknown, func(name string) bool { return ok && failed.LacksVariable(name) }); i < 0 {
			return err
		}
	}
	if err := j.r.NotApplied(j.Config); err != nil {
		return err
	}
	return j.unknown(fmt.Sprintf("the variable %q, which init needs", unknown[i]), unknown[i])
}

// standInForUnknowns gives each input that is not known an empty value, unless a provider would get it.
func (j *Job) standInForUnknowns(c *call) error {
	if len(c.inputs.Unknown) == 0 {
		return nil
	}
	if obstacle := j.r.Modules.Obstacle(c.module, c.inputs.Unknown); obstacle != nil {
		return j.unknown(obstacle.What, obstacle.Variable)
	}
	for name, received := range c.inputs.Unknown {
		converted, err := c.module.Variables[name].Convert(received)
		if err != nil {
			return err
		}
		c.inputs.File[name] = value.WithEmptyUnknowns(converted)
	}
	c.inputs.Unknown = nil
	return nil
}

// passObstacles returns why the stack is deferred, if it is. A provider whose settings are not known could
// fall back on a default cluster or account. That does no harm if it has no object to read, and can reach nothing.
func (j *Job) passObstacles(ctx context.Context, c *call) error {
	obstacle := j.r.Modules.Obstacle(c.module, c.inputs.Unknown, c.reads...)
	if obstacle == nil {
		return nil
	}
	blind, other := j.r.Modules.BeyondProviders(c.module, c.inputs.Unknown, c.reads...)
	if other != nil {
		return j.unknown(other.What, other.Variable)
	}
	c.offline, c.blind = blind, j.unknown(obstacle.What, obstacle.Variable)
	current, err := brokering{j, c}.state(ctx)
	if err != nil || slices.ContainsFunc(current.Resources, func(r state.Resource) bool {
		return slices.ContainsFunc(blind, func(source string) bool { return strings.Contains(r.Provider, "/"+source+`"`) })
	}) {
		return c.blind
	}
	return nil
}

// maxUnwritten bounds the plans that are made to find one missing file after another.
const maxUnwritten = 8

// takesAsUnwritten reports whether a plan has failed for a file that an upstream may yet write. If so, the
// next plan of c is a preview in which that is unknown.
func (c *call) takesAsUnwritten(err error, mayLack func() bool) bool {
	lookup := engine.FailedLookup(err)
	if lookup == nil || !lookup.File || mayLack == nil || len(c.unwritten) == maxUnwritten || slices.Contains(c.unwritten, lookup.Address) ||
		len(c.module.Originals()) == 0 || !mayLack() || c.module.FilesMayReachProviders() {
		return false
	}
	c.unwritten = append(c.unwritten, lookup.Address)
	return true
}

// swapInPreview rewrites the working copy for the unknown inputs. It is the real plan's folder, so
// every path is the same in both.
func (j *Job) swapInPreview(ctx context.Context, c *call) (restore func() error, err error) {
	if err := j.passObstacles(ctx, c); err != nil {
		return nil, err
	}
	originals := filepath.Join(j.copy.Base(), "originals")
	files, err := c.module.Preview(c.inputs.Unknown, module.Files{Originals: originals, StandIns: originals, Unwritten: c.unwritten}, c.reads...)
	needed := c.module.Originals()
	maps.Copy(needed, module.StandIns(c.reads))
	for name, data := range needed {
		err = errors.Join(err, fsys.Replace(filepath.Join(originals, name), data, 0o600))
	}
	var swapBack func() error
	if err == nil {
		swapBack, err = j.copy.Swap(files)
	}
	for _, cause := range []error{module.ErrMixedReads, workdir.ErrBeyondCopy} {
		if errors.Is(err, cause) {
			err = j.unknown("what is read by " + cause.Error())
		}
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(originals))
	}
	return func() error { return errors.Join(swapBack(), os.RemoveAll(originals)) }, nil
}
