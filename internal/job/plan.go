package job

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/module"
	"github.com/terrace-iac/terrace/internal/plan"
	"github.com/terrace-iac/terrace/internal/stack"
	"github.com/terrace-iac/terrace/internal/state"
	"github.com/terrace-iac/terrace/internal/workdir"
)

// PlanOptions says what a plan is for.
type PlanOptions struct {
	// JSON asks for the engine's own JSON of the plan, which costs a second call.
	JSON bool
	// State has the state from before the plan noted in the job's Report.
	State bool
	// DriftedState asks for the state in the Plan, if that has changes and the refresh has found some.
	DriftedState bool
	// Inapplicable says that the plan holds mocks, so that the file which -out names is only to be read.
	Inapplicable bool
	// Made asks for the files that the plan and the hooks before it write.
	Made bool
	// MayLackFiles, if set, reports whether a file that is missing may yet be written by an upstream.
	MayLackFiles func() bool
	// Planned, if set, gives the outputs that a state will have, or cty.NilVal if a read finds them today.
	Planned func(stack.StateRead) (cty.Value, error)
	// Exact says that no flag from the environment may change what the plan holds.
	Exact bool
	// MayBeUnread lets a plan file that an apply names go on to the engine, if it cannot be read.
	MayBeUnread bool

	// step has the flags that narrow it to a part of another plan.
	step []string
	// standIns is for a step that only destroys, and so can do without the inputs that are not known yet.
	standIns bool
}

// Plan is a stack's plan.
type Plan struct {
	*plan.Plan
	// File is the saved plan. A preview has none.
	File []byte
	// Preview lists the references through which unknown values came in, if any did.
	Preview []config.Use
	// Unwritten lists the files that it has taken as unknown.
	Unwritten []string
	// LockFile is the record of the providers with which the plan was made.
	LockFile []byte
	JSON     []byte
	Made     workdir.Made
	// Text is what the engine printed, with secrets masked.
	Text string
	// ReadsOutside is set if it may have seen more than its inputs and its own resources, and LooksUp if
	// also more than states.
	ReadsOutside, LooksUp bool
	// Module is the one that was planned, with the modules that init has installed for it.
	Module *module.Module
	// State is the one that it was made on. It may be nil.
	State *state.State
	// Cost is the estimate of its price, once there is one.
	Cost *api.Cost
	// Certain is set for a plan with no File on whose result nothing unknown has a bearing.
	Certain bool
}

// Plan plans a plan, an apply or a destroy, between the hooks of plan. With unknown inputs it makes
// a preview, or fails with *stack.UnknownError. It returns nil if it failed and that is to be ignored.
func (j *Job) Plan(ctx context.Context, args engine.Args, opts PlanOptions) (p *Plan, err error) {
	if err := j.startKnown(ctx, args.AsPlan()); err != nil {
		return nil, err
	}
	makePlan := func() (*Plan, error) { return j.makePlan(ctx, args, opts, true) }
	if opts.Made {
		makePlan = j.notingMade(ctx, args, makePlan)
	}
	var deferred *stack.UnknownError
	err = j.surround(ctx, args.AsPlan(), func() (err error) {
		p, err = makePlan()
		deferred, _ = errors.AsType[*stack.UnknownError](err)
		return err
	})
	if hook, ok := errors.AsType[*hookError](err); ok && deferred != nil && j.FullArgs(args.AsPlan()).Has("out") {
		j.say(api.Warning, "The stack is deferred, and has no plan file yet: "+hook.Error()+".")
		return nil, deferred
	}
	return p, err
}

// makePlan runs the engine's plan. withPlanHooks says that it stands between the hooks on plan.
func (j *Job) makePlan(ctx context.Context, args engine.Args, opts PlanOptions, withPlanHooks bool) (p *Plan, err error) {
	p = &Plan{}
	if opts.State { // before the plan reads it, so that a change in between makes the plan stale
		if j.Report.Before, err = j.StateNow(ctx); err != nil {
			return nil, err
		}
	}
	c, err := j.prepare(ctx, args)
	if err != nil {
		return nil, err
	}
	if opts.standIns {
		if err := j.standInForUnknowns(c); err != nil {
			return nil, err
		}
	}
	if opts.State {
		c.state = j.Report.Before
	}
	if c.previews() && len(j.Missing) > 0 {
		return nil, j.r.NotApplied(j.Config)
	}
	if err := j.planReads(c, opts.Planned); err != nil {
		return nil, err
	}
	named, file := j.namedFile(c, withPlanHooks), filepath.Join(j.copy.Base(), "tfplan")
	if err := removeFile(fsys.Abs(j.copy.Dir(), named)); err != nil {
		return nil, err
	}
	defer os.Remove(file)
	c.planInto(file, opts)
	err = j.planAndRead(ctx, c, p, file, opts.JSON)
	for c.takesAsUnwritten(err, opts.MayLackFiles) {
		err = j.planAndRead(ctx, c, p, file, opts.JSON)
	}
	if err != nil {
		return nil, err
	}
	previews := c.previews()
	p.Unwritten, p.Module = c.unwritten, c.module
	if p.State = c.state; p.State == nil && opts.DriftedState && len(p.Drift) > 0 && !p.Empty() {
		p.State, _ = j.StateNow(ctx) // it only refines a warning
	}
	p.LockFile, _ = os.ReadFile(filepath.Join(j.copy.Dir(), workdir.LockFile))
	p.ReadsOutside = c.module.ReadsOutside()
	p.LooksUp = p.ReadsOutside && (len(j.Report.Reads) == 0 || c.module.ReadsBeyondStates())
	p.Certain = len(c.reads) > 0 && len(c.inputs.Unknown)+len(c.unwritten) == 0 && (p.Empty() || !slices.ContainsFunc(c.reads, usesUnknown))
	j.blurPlanTime(c, p.Plan)
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	if !previews && !opts.Inapplicable {
		if p.File = data; j.standsIn {
			p.File, p.Certain = nil, true
		}
	}
	switch {
	case named == "":
		return p, nil
	case opts.Inapplicable || j.hasMocks():
		return p, j.writeNamed(named, data, withMocks)
	case previews:
		return p, j.writeNamed(named, data, ofPreview)
	case j.standsIn:
		return p, j.writeNamed(named, data, onStandIn)
	case args.Command() != "plan":
		return p, j.writeNamed(named, data, ofAnApply)
	}
	return p, j.writeNamed(named, data, unsealed)
}

// planInto turns a call into a plan that is saved in file. The plan of an apply takes the flags that
// the environment has for the apply.
func (c *call) planInto(file string, opts PlanOptions) {
	inherited := c.args.FromEnvironment(c.env)
	if opts.Exact {
		inherited = inherited.Without(engine.PlanFlags...)
	}
	if opts.step != nil { // what those ask for is in the whole plan, and must not be done twice
		once := []string{"replace", "generate-config-out", "out"}
		c.args, inherited = append(c.args.Without(once...), opts.step...), inherited.Without(once...)
	}
	if c.args.Command() == "destroy" {
		inherited[0] = "apply" // the command line asks to destroy already
	}
	c.args = append(c.args.AsPlan().Without("out", "detailed-exitcode"), "-input=false", "-detailed-exitcode", "-out="+file)
	c.env = c.args.ReplaceInEnvironment(c.env, inherited.AsPlan().Without("out", "detailed-exitcode")[1:])
}

// planAndRead runs a plan, with the working copy rewritten for as long as that takes if it is a preview.
func (j *Job) planAndRead(ctx context.Context, c *call, p *Plan, file string, wantJSON bool) (err error) {
	if len(c.inputs.Unknown) > 0 {
		p.Preview = j.unknown("", slices.Sorted(maps.Keys(c.inputs.Unknown))...).Uses
	}
	if c.previews() {
		restore, swapErr := j.swapInPreview(ctx, c)
		if swapErr != nil {
			return swapErr
		}
		defer func() { err = cmp.Or(restore(), err) }()
	}
	changes, err := j.invokePlan(ctx, c, p)
	if err != nil {
		return err
	}
	if err = j.readPlan(ctx, c, p, file, wantJSON); err == nil && changes && p.Empty() {
		p.Refreshes = true // not every engine's JSON tells of a change to the state alone
	}
	p.Text = j.listing(c.args).Mask(p.Text) // now that the plan has told the former secrets
	return err
}

// savedNote is the engine's advice on how to apply a file that is terrace's own.
var savedNote = regexp.MustCompile(`(?s)\n(?:\x1b\[\d+m)*(?:─+(?:\x1b\[\d+m)*\s+)?Saved the plan to:.*`)

func withoutSavedNote(text string) string {
	const longest = 64 << 10
	tail := max(0, len(text)-longest)
	if at := savedNote.FindStringIndex(text[tail:]); at != nil {
		return text[:tail+at[0]]
	}
	return text
}

func (j *Job) invokePlan(ctx context.Context, c *call, p *Plan) (changes bool, err error) {
	var text pieces
	c.hold = &text
	err = j.invoke(ctx, c)
	p.Text = withoutSavedNote(text.take())
	if c.previews() {
		p.Text = module.RestoreNames(p.Text)
	}
	if err == nil || errors.Is(err, errChanges) {
		return err != nil, nil
	}
	kind := api.Log
	if c.fullArgs().Has("json") { // its errors are among its events
		kind = api.Stdout
	}
	j.show(kind, j.listing(c.args).Mask(p.Text))
	if failed, ok := errors.AsType[*engine.Failure](err); ok && c.previews() && ctx.Err() == nil {
		if what, blocked := engine.UnknownBlocked(failed.Stderr); blocked {
			return false, &stack.UnknownError{What: what, Uses: p.Preview}
		}
		if c.blind != nil && !failed.WantsInit() { // the provider may have needed its settings, or the network
			return false, c.blind
		}
	}
	return false, err
}

// Show prints a plan's text.
func (j *Job) Show(p *Plan) { j.show(api.Stdout, strings.TrimLeft(p.Text, "\n")) }
