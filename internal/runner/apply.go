package runner

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/workdir"
)

// PinProviders makes the stack use the providers of an earlier plan. A saved plan takes no others,
// and a new checkout may not pin them.
func (j *Job) PinProviders(lockFile []byte) error {
	path := filepath.Join(j.copy.Dir(), workdir.LockFile)
	if old, _ := os.ReadFile(path); len(lockFile) == 0 || bytes.Equal(old, lockFile) {
		return nil
	}
	return os.WriteFile(path, lockFile, 0o644)
}

// withFile puts a plan's file where the engine can read it, for as long as do runs.
func (j *Job) withFile(p *Planned, do func(file string) error) error {
	file := filepath.Join(j.copy.Base(), "tfplan")
	if err := errors.Join(j.PinProviders(p.LockFile), fsys.Replace(file, p.File, 0o600)); err != nil {
		return err
	}
	defer os.Remove(file)
	return do(file)
}

// AddJSON gives a saved plan the engine's JSON of it.
func (j *Job) AddJSON(ctx context.Context, p *Planned) error {
	return j.withFile(p, func(file string) (err error) {
		if err = j.ensureInit(ctx, engine.Args{"show"}); err == nil {
			p.JSON, err = j.showPlan(ctx, file)
		}
		return err
	})
}

// ShowSaved runs args, a show, on a saved plan.
func (j *Job) ShowSaved(ctx context.Context, args engine.Args, p *Planned) error {
	return j.withFile(p, func(file string) error {
		_, err := j.Run(ctx, append(slices.Clip(args), file))
		return err
	})
}

// Apply applies a plan's file, between the hooks of args, an apply or a destroy.
func (j *Job) Apply(ctx context.Context, args engine.Args, p *Planned) error {
	defer j.r.Forget(j.Header)
	return j.withFile(p, func(file string) error {
		return j.attempt(ctx, engine.Args{args.Command(), file}, func() error { return j.applyFile(ctx, args, file) })
	})
}

// PlanAndApply does an apply or a destroy in two steps, both between its hooks, so that check can
// see the plan before it is applied.
func (j *Job) PlanAndApply(ctx context.Context, args engine.Args, opts PlanOptions, check func(*Planned) error) error {
	defer j.r.Forget(j.Header)
	return j.attempt(ctx, args, func() error {
		p, err := j.makePlan(ctx, args, opts)
		if err != nil {
			return err
		}
		if p.File == nil {
			return j.unknown("an input")
		}
		j.warnOfMocks(args)
		j.Show(p)
		if err := check(p); err != nil {
			return err
		}
		return j.withFile(p, func(file string) error { return j.applyFile(ctx, args, file) })
	})
}

func (j *Job) applyFile(ctx context.Context, args engine.Args, file string) error {
	c, err := j.prepare(ctx, args)
	if err != nil {
		return err
	}
	ephemeral := func(name string) bool { return c.module.Variables[name] != nil && c.module.Variables[name].Ephemeral }
	var again []string // a plan does not keep ephemeral values
	for _, assignment := range c.args.Values("var") {
		if name, _, _ := strings.Cut(assignment, "="); ephemeral(name) {
			again = append(again, "-var="+assignment)
		}
	}
	for _, name := range c.args.Values("var-file") {
		values, _ := config.ReadVarFile(fsys.Abs(j.copy.Dir(), name)) // this job need not have the file
		maps.Copy(c.inputs.File, values)
	}
	maps.DeleteFunc(c.inputs.File, func(name string, _ cty.Value) bool { return c.module.Variables[name] == nil })
	c.keepForSavedPlan()
	c.args = c.args.AsApplyOf(file).Insert(again...)
	return j.invoke(ctx, c)
}
