package job

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/deletion"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/plan"
	"github.com/terrace-iac/terrace/internal/state"
)

// Part is a share of a stack's plan: all but some deletions, or only those.
type Part struct {
	Whole     *plan.Plan
	Deletions []plan.Change
	// Args made the whole plan, and Options is for the plan of the part.
	Args    engine.Args
	Options PlanOptions
	// Approve sees that plan before it is applied.
	Approve func(*Plan) error
}

// stepper applies a part, by an edit of the state and a plan with targets.
type stepper struct {
	j *Job
	// args is the apply.
	args engine.Args
	Part
}

// CanSplit reports whether an apply can be done in parts, as far as its command and its backend tell.
func (j *Job) CanSplit(args engine.Args) bool {
	full := j.FullArgs(args)
	return !full.Partial() && !full.Destroys() && full.PlanFile() == "" && !full.Has("state") && !full.Has("state-out") && !state.RunsRemotely(j.State.Type)
}

// MayHaveObjects is false if the stack's state is known to hold none, without an engine or a hook.
func (j *Job) MayHaveObjects(ctx context.Context) bool {
	if len(j.Hooks) > 0 {
		return true
	}
	current, err := j.readDirectly(ctx)
	return err != nil || current.MayManage()
}

// DeleteFirst deletes objects ahead of their stack's turn, while its upstreams are as they were.
func (j *Job) DeleteFirst(ctx context.Context, args engine.Args, part Part) error {
	return j.outOfTurn(ctx, args, stepper{j, args, part}.deleteFirst)
}

// DeleteLast deletes the objects that were held back at their stack's turn, as far as they are still there.
func (j *Job) DeleteLast(ctx context.Context, args engine.Args, part Part) error {
	return j.outOfTurn(ctx, args, stepper{j, args, part}.deleteLast)
}

// outOfTurn runs the hooks, which may choose the state or bring credentials. Those that come after may
// fail, since they find the stack half done.
func (j *Job) outOfTurn(ctx context.Context, args engine.Args, do func(context.Context) error) error {
	if err := j.startDirect(ctx, args); err != nil {
		return err
	}
	return j.withErrorRules(ctx, j.FullArgs(args), func() error {
		return j.keepingHooks(func() error {
			return j.afterHooksBefore(ctx, "plan", "apply", func() error {
				return j.afterHooksBefore(ctx, "apply", "", func() error {
					return j.withInit(ctx, args, func() error { return do(ctx) })
				})
			})
		})
	})
}

// hold applies all of the plan but its deletions. It leaves those objects as the engine does when it
// fails to delete them, so that any later apply does.
func (s stepper) hold(ctx context.Context) (err error) {
	c, err := s.j.prepare(ctx, s.args)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.edit(context.WithoutCancel(ctx), deletion.Unpark)) }()
	err = s.edit(ctx, func(d *state.Document) error {
		moves := deletion.MakeMoves(d, &plan.Plan{Changes: s.Deletions})
		return errors.Join(moves, deletion.Park(d, deletion.Left(d, s.Deletions)))
	})
	if err != nil {
		return err
	}
	part, step := deletion.Holding(s.Whole, s.Deletions), &Plan{Plan: &plan.Plan{}}
	if flags := deletion.Targets(part, c.module.Blocks()); len(flags) > 0 {
		if step, err = s.apply(ctx, flags, func(p *plan.Plan) []string { return deletion.BeyondPart(part, p) }); err != nil {
			return err
		}
	}
	if !deletion.LeavesOutputs(s.Whole, step.Plan) {
		return nil
	}
	// Not every engine applies a saved plan that only refreshes outputs.
	refresh := append(s.args.Without(engine.PlanFlags...), s.Args.OnlyPlanFlags().Without("replace", "refresh", "generate-config-out")[1:]...)
	_, err = s.j.runEngine(ctx, append(refresh, "-refresh-only"))
	return err
}

func (s stepper) deleteFirst(ctx context.Context) (err error) {
	var before *state.Document
	var doomed []*state.Object
	err = s.edit(ctx, func(d *state.Document) error {
		if before, doomed = d, deletion.Left(d, s.Deletions); len(doomed) == 0 {
			return nil
		}
		deletion.Detach(d, doomed)
		return deletion.MakeMoves(d, s.Whole)
	})
	if err != nil || len(doomed) == 0 {
		return err
	}
	s.Options.standIns = true
	_, err = s.apply(ctx, append(targetsOf(doomed), "-destroy"), func(p *plan.Plan) []string { return deletion.BeyondDeleting(doomed, &plan.Plan{}, p) })
	return errors.Join(err, s.edit(context.WithoutCancel(ctx), func(d *state.Document) error {
		d.TakeOutputs(before) // the stacks below may have a step of their own to do
		return nil
	}))
}

func (s stepper) deleteLast(ctx context.Context) error {
	var doomed []*state.Object
	err := s.edit(ctx, func(d *state.Document) error {
		if err := deletion.Unpark(d); err != nil {
			return err
		}
		overdue := deletion.Overdue(lists.Map(d.Objects(), func(o *state.Object) state.Resource { return o.Resource }), s.Deletions)
		doomed = lists.Map(overdue, func(c plan.Change) *state.Object { return d.Find(c.Address, c.Deposed) })
		// The address of a deposed object is also its successor's.
		deposed := lists.Filter(doomed, func(o *state.Object) bool { return o.Deposed != "" })
		err := deletion.Park(d, deposed)
		if len(deposed) > 0 {
			deletion.KeepOrder(d, doomed)
		}
		return err
	})
	if err != nil || len(doomed) == 0 {
		return err
	}
	if _, err = s.apply(ctx, targetsOf(doomed), func(p *plan.Plan) []string { return deletion.BeyondDeleting(doomed, s.Whole, p) }); err != nil {
		return errors.Join(err, s.edit(context.WithoutCancel(ctx), deletion.Unpark))
	}
	return nil
}

func targetsOf(objects []*state.Object) []string {
	return lists.Distinct(lists.Map(objects, func(o *state.Object) string { return "-target=" + o.Address }))
}

// apply plans with some more flags, and applies that unless it goes beyond the part.
func (s stepper) apply(ctx context.Context, flags []string, beyond func(*plan.Plan) []string) (*Plan, error) {
	s.Options.step = flags
	p, err := s.j.makePlan(ctx, s.Args, s.Options, false)
	switch {
	case err != nil:
		return nil, err
	case p.File == nil:
		return nil, s.j.unknown("an input")
	}
	if lines := beyond(p.Plan); len(lines) > 0 || p.Incomplete {
		return nil, api.Stopf("a step that puts its deletions in order goes beyond its plan:\n  %s\n"+
			"The step was not applied. Plan and apply again, if need be with --no-deletion-order.", strings.Join(lines, "\n  "))
	}
	p.JSON = deletion.AsInspected(s.Whole, p.JSON)
	if err := s.Approve(p); err != nil {
		return nil, err
	}
	return p, s.j.withFile(p, func(file string) error { return s.j.applyFile(ctx, s.args, file) })
}

// edit changes the state through the engine, which refuses if someone else has written it meanwhile.
func (s stepper) edit(ctx context.Context, change func(*state.Document) error) error {
	store, err := s.j.engineStore(ctx)
	if err != nil {
		return err
	}
	current, err := store.Read(ctx, "")
	if err != nil || !current.Exists() {
		return err
	}
	d, err := current.Document()
	if err == nil {
		err = change(d)
	}
	var next []byte
	if err == nil {
		next = d.Next()
	}
	if next != nil {
		s.j.Report.Wrote = true
		s.j.say(api.StackStep, "state push")
		err = store.Push(ctx, next, s.j.FullArgs(s.args), s.j.copy.Base())
	}
	if err != nil {
		return fmt.Errorf("cannot prepare its state for deletions in order: %w", err)
	}
	return nil
}
