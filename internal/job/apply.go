package job

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/workdir"
)

// There are two ways to apply. The direct one is Run, with the engine's own apply: it is for a stack
// whose plan nothing needs to see. The checked one is here: take a plan, have it checked, and apply
// that very file.

// A Checker decides which plan a checked apply applies. Each attempt asks it afresh.
type Checker interface {
	// Choose is asked after init. hooked says that a hook has run in this job, or will before the engine.
	Choose(ctx context.Context, j *Job, hooked bool) (Choice, error)
	// Check is given the plan once the hooks have run.
	Check(ctx context.Context, j *Job, p *Plan) (Verdict, error)
}

// Verdict says whether a plan is to be applied, and which of its deletions are then held back.
type Verdict struct {
	Apply bool
	Held  Part
}

// Choice says where the plan of a checked apply comes from: from Saved, else from a file that the
// apply names, else from a new plan of Args.
type Choice struct {
	Saved *Plan
	Args  engine.Args
	PlanOptions
	// PlanHooks also runs the hooks on plan around a new plan, as they ran around the one that it replaces.
	PlanHooks bool
	// Revise, if set, sees a new plan, and may have it made once more with fewer arguments.
	Revise func(*Plan) engine.Args
}

// ApplyChecked does an apply or a destroy, within its hooks and error rules.
func (j *Job) ApplyChecked(ctx context.Context, args engine.Args, checker Checker) error {
	if err := j.start(ctx, args); err != nil {
		return err
	}
	command := args.Command()
	return j.withErrorRules(ctx, j.FullArgs(args), func() error {
		choice, err := checker.Choose(ctx, j, len(j.Report.Hooks) > 0 || j.HasBeforeHooks(command))
		if err != nil {
			return err
		}
		if j.startsAfresh(args, choice.Saved != nil || j.NamesSavedPlan(args)) && j.copy.Discard(workdir.CommandHook) {
			if err := j.fill(ctx); err != nil {
				return err
			}
			if err := j.ensureInit(ctx, args); err != nil { // a hook on init may have changed the same file
				return err
			}
		}
		return j.keepingHooks(func() error {
			if choice.PlanHooks && j.HasBeforeHooks(command) && len(j.hooksOnlyOn(config.AfterHook, "plan", command)) > 0 {
				if err := j.planForHooks(ctx, args, choice); err != nil {
					return err
				}
				choice.PlanHooks = false
			}
			endPlan, err := j.beginPlanHooks(ctx, choice, command)
			if err == nil {
				err = j.withHooks(ctx, command, func() error { return j.checkAndApply(ctx, args, choice, checker, endPlan) })
			}
			return endPlan(err)
		})
	})
}

// planForHooks gives the hooks on plan a plan of their own, since what follows a plan could undo what
// comes before the apply. The one that counts is then made within the hooks on apply, as the engine
// would make it.
func (j *Job) planForHooks(ctx context.Context, args engine.Args, choice Choice) error {
	return j.withHooks(ctx, "plan", func() error {
		return j.withInit(ctx, args, func() error {
			_, err := j.takePlan(ctx, args, choice)
			return err
		})
	})
}

// beginPlanHooks runs the hooks that fire before a plan and not before the apply, so that the apply's
// own come last. end runs their counterparts, the first time that it is called.
func (j *Job) beginPlanHooks(ctx context.Context, choice Choice, command string) (end func(error) error, err error) {
	due := choice.PlanHooks && choice.Saved == nil
	end = func(err error) error {
		if !due {
			return err
		}
		due = false
		return j.endHooks(ctx, j.hooksOnlyOn(config.AfterHook, "plan", command), j.hooksOnlyOn(config.ErrorHook, "plan", command), "plan", err)
	}
	if due {
		err = j.runHooks(ctx, j.hooksOnlyOn(config.BeforeHook, "plan", command), "plan", nil)
	}
	return end, err
}

func (j *Job) checkAndApply(ctx context.Context, args engine.Args, choice Choice, checker Checker, endPlan func(error) error) error {
	var p *Plan
	err := j.withInit(ctx, args, func() (err error) {
		p, err = j.takePlan(ctx, args, choice)
		return err
	})
	planned, locationErr := j.LocationNow(ctx, args.Command())
	if err = endPlan(cmp.Or(err, locationErr)); err != nil {
		return err
	}
	verdict, err := checker.Check(ctx, j, p)
	if err != nil || !verdict.Apply {
		return err
	}
	j.r.RenewCredentials(j.Dir) // a person may have taken their time
	if now, err := j.LocationNow(ctx, args.Command()); err != nil {
		return err
	} else if now != planned { // not every engine would refuse
		return api.Stopf("its plan is for %s, but %s has been selected since\nIf a hook on plan chooses the workspace, let it fire on %s too.",
			planned.Shown(), now.Shown(), args.Command())
	}
	return j.withInit(ctx, args, func() error {
		if j.NamesSavedPlan(args) {
			_, err := j.runEngine(ctx, args)
			return err
		}
		if len(verdict.Held.Deletions) > 0 {
			return stepper{j, args, verdict.Held}.hold(ctx)
		}
		err := j.withFile(p, func(file string) error { return j.applyFile(ctx, args, file) })
		if err == nil && choice.Saved == nil && !choice.Args.Partial() {
			j.noteApplied(j.FullArgs(args))
		}
		return err
	})
}

func (j *Job) takePlan(ctx context.Context, args engine.Args, choice Choice) (*Plan, error) {
	if choice.Saved != nil {
		if err := j.noteSaved(ctx, args, choice.Saved.Plan); err != nil {
			return nil, err
		}
	}
	switch {
	case j.NamesSavedPlan(args):
		return j.readNamed(ctx, args, choice.PlanOptions)
	case choice.Saved != nil && choice.JSON:
		p := *choice.Saved
		return &p, j.withFile(&p, func(file string) (err error) {
			p.JSON, err = j.showPlan(ctx, file)
			return err
		})
	case choice.Saved != nil:
		return choice.Saved, nil
	}
	p, err := j.makePlan(ctx, choice.Args, choice.PlanOptions, choice.PlanHooks)
	if err == nil && choice.Revise != nil {
		if revised := choice.Revise(p); len(revised) < len(choice.Args) {
			p, err = j.makePlan(ctx, revised, choice.PlanOptions, choice.PlanHooks)
		}
	}
	if err == nil && p.File == nil {
		err = j.unknown("an input")
	}
	j.warnOfMocks(args)
	return p, err
}

// withFile puts a plan's file where the engine can read it, for as long as do runs.
func (j *Job) withFile(p *Plan, do func(file string) error) error {
	file := filepath.Join(j.copy.Base(), "tfplan")
	if err := errors.Join(j.PinProviders(p.LockFile), fsys.Replace(file, p.File, 0o600)); err != nil {
		return err
	}
	defer os.Remove(file)
	return do(file)
}

// applyFile applies a plan with those flags and values that it does not hold itself.
func (j *Job) applyFile(ctx context.Context, args engine.Args, file string) error {
	c, err := j.prepare(ctx, args)
	if err != nil {
		return err
	}
	full := c.fullArgs()
	var again []string // a plan does not keep ephemeral values
	for _, arg := range full.Parse() {
		if j.IsEphemeral(arg) {
			again = append(again, "-var="+arg.Value)
		}
	}
	for _, name := range full.Values("var-file") {
		values, _ := config.ReadVarFile(fsys.Abs(j.copy.Dir(), name)) // this job need not have the file
		maps.Copy(c.inputs.File, values)
	}
	maps.DeleteFunc(c.inputs.File, func(name string, _ cty.Value) bool { return c.module.Variables[name] == nil })
	c.keepForSavedPlan()
	inherited := args.FromEnvironment(c.env).AsApplyOf(file)
	c.args = c.args.AsApplyOf(file)
	c.env = c.args.ReplaceInEnvironment(c.env, slices.Concat(inherited[1:len(inherited)-1], again))
	return j.invoke(ctx, c)
}
