package job

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/module"
	"github.com/terrace-iac/terrace/internal/plan"
	"github.com/terrace-iac/terrace/internal/secret"
	"github.com/terrace-iac/terrace/internal/stack"
	"github.com/terrace-iac/terrace/internal/state"
	"github.com/terrace-iac/terrace/internal/value"
)

// markedInputs returns the values of a stack's inputs. One that comes from a secret output is marked
// also where a mock or an unknown stands for that now: the state may well hold the real one.
func (r *Runner) markedInputs(ctx context.Context, s *stack.Located) map[string]cty.Value {
	inputs := inputValues(s.Config)
	if len(s.Mocked) == 0 && s.Known() {
		return inputs
	}
	for name, declared := range r.declaredInputs(ctx, s.Header) {
		if actual, set := inputs[name]; declared.ContainsMarked() && (!set || !actual.ContainsMarked()) {
			inputs[name] = declared
		}
	}
	return inputs
}

func inputValues(c *config.Config) map[string]cty.Value {
	values := map[string]cty.Value{}
	for name, input := range c.Inputs {
		values[name] = input.Value
	}
	return values
}

// PassesSecrets reports whether the stack's state holds, or will, a secret that the engine does not
// mask. What a provider has made of its former value can then be found only in a plan file.
func (j *Job) PassesSecrets(ctx context.Context) bool {
	j.recallSecrets(ctx)
	passes := j.recorded != nil || len(j.r.secretReads(ctx, j.States)) > 0
	for name, variable := range j.Module.Variables {
		passes = passes || (!variable.Sensitive && j.inputs[name] != cty.NilVal && j.inputs[name].ContainsMarked())
	}
	return passes && !state.RunsRemotely(j.State.Type)
}

// traceSecrets follows the stack's secrets through the module that a call is about to run.
func (j *Job) traceSecrets(ctx context.Context, c *call) {
	showsState := slices.Contains([]string{"show", "state", "output", "refresh", "import"}, c.args.Command()) && !c.args.AsksForData()
	if showsState || c.args.Applies() {
		j.recallSecrets(ctx)
	}
	if c.args.Command() == "init" {
		return
	}
	reads := j.readsOf(c)
	opts := module.FlowOptions{States: j.r.secretReads(ctx, reads)}
	if len(opts.States) > 0 {
		j.learnReadSecrets(ctx, reads)
	} else if j.secrets.Idle() && !cty.ObjectVal(j.inputs).ContainsMarked() {
		return
	}
	j.r.noteTraced(j.Header)
	variables := j.variables(c)
	if slices.ContainsFunc(j.Generate, func(g config.Generate) bool { return j.secrets.Holds(g.Contents) }) {
		opts.Written = j.isWrittenSecret
	} else if j.recorded == nil && len(opts.States) == 0 && !cty.ObjectVal(variables).ContainsMarked() {
		return
	}
	flow := c.module.FlowOf(variables, opts)
	if j.secrets.Add(flow.Derived); flow.Places.HasSecret() || j.recorded != nil || takesSecret(c.module, variables) {
		j.secrets.AddPlaces(flow.Places)
		j.keepPlaces(j.secrets.Places())
	}
	j.traced = flow.Places
	if showsState {
		if current, err := j.readDirectly(ctx); err == nil { // else only the places tell
			j.noteState(current)
		}
	}
}

func takesSecret(m *module.Module, variables map[string]cty.Value) bool {
	for name := range m.Variables {
		if v, set := variables[name]; set && v.ContainsMarked() {
			return true
		}
	}
	return false
}

// variables returns what the module's variables get in a call. One that is set by other means than an
// input is unknown, unless it holds a secret.
func (j *Job) variables(c *call) map[string]cty.Value {
	variables, full := maps.Clone(j.inputs), c.fullArgs()
	for _, name := range c.assigned {
		if input := variables[name]; input == cty.NilVal || !input.ContainsMarked() {
			variables[name] = cty.DynamicVal
		}
	}
	assign := func(name string, v cty.Value, written string) {
		if j.secrets.Holds(written) || j.secrets.Holds(string(value.JSON(v))) {
			variables[name] = v.Mark(value.Sensitive)
		}
	}
	for _, x := range j.ExtraArgs {
		for name, text := range x.Env {
			if name, ok := strings.CutPrefix(name, "TF_VAR_"); ok {
				assign(name, cty.StringVal(text), text)
			}
		}
	}
	files := full.Values("var-file")
	for _, g := range j.Generate {
		if strings.Contains(g.Path, ".tfvars") && j.secrets.Holds(g.Contents) {
			files = append(files, g.Path)
		}
	}
	for _, file := range files {
		values, _ := config.ReadVarFile(fsys.Abs(j.copy.Dir(), file)) // the engine reports a bad one
		for name, v := range values {
			assign(name, v, "")
		}
	}
	for _, arg := range full.Parse() {
		if name, text, _ := strings.Cut(arg.Value, "="); arg.Name == "var" {
			assign(name, cty.StringVal(text), strings.Join(arg.Words, " "))
		}
	}
	return variables
}

// isWrittenSecret reports whether some code is a secret that a generate block has put into a file.
func (j *Job) isWrittenSecret(file, code string) bool {
	return slices.ContainsFunc(j.Generate, func(g config.Generate) bool { return filepath.Base(g.Path) == file }) && j.secrets.Holds(code)
}

func (j *Job) noteState(current *state.State) {
	for _, resource := range current.Resources {
		if j.secrets.Places().Of(resource.Address).HasSecret() {
			attributes, _ := value.FromJSON(resource.Attributes) // NilVal has no secrets
			j.secrets.Learn(resource.Address, attributes)
		}
	}
}

// markSecrets marks the secrets in a new plan, former ones too, and has them masked.
func (j *Job) markSecrets(ctx context.Context, c *call, p *plan.Plan) {
	showsFormer := len(p.Drift)+len(p.ChangedOutputs) > 0 || slices.ContainsFunc(p.Changes, func(c plan.Change) bool { return c.Action != plan.Create })
	if (showsFormer && j.recallSecrets(ctx)) || j.traced == nil {
		j.traceSecrets(ctx, c)
	}
	if m := j.secrets; !m.Idle() {
		moved := secret.Places{}
		for _, c := range p.Changes {
			maps.Copy(moved, m.Places().Moved(c.PreviousAddress, c.Address))
		}
		if len(moved) > 0 {
			m.AddPlaces(moved)
		}
		eachValue(p, func(address string, v cty.Value) cty.Value {
			m.Learn(address, v)
			return v
		})
		eachValue(p, m.Mark) // once all are known
	}
	j.r.Secrets.Add(cty.ObjectVal(p.Outputs))
	j.r.Secrets.Add(cty.ObjectVal(p.PriorOutputs))
}

// noteSaved traces the secrets for a plan that another job has made, and has the former ones masked
// that this one has marked.
func (j *Job) noteSaved(ctx context.Context, args engine.Args, p *plan.Plan) error {
	c, err := j.prepare(ctx, args)
	if err != nil {
		return err
	}
	if j.traceSecrets(ctx, c); !j.secrets.Idle() {
		for _, change := range p.Changes {
			j.secrets.Add(change.Before)
		}
	}
	return nil
}

// eachValue replaces each object and output of a plan.
func eachValue(p *plan.Plan, replace func(address string, v cty.Value) cty.Value) {
	for _, changes := range [][]plan.Change{p.Changes, p.Drift, p.Invocations} {
		for i, c := range changes {
			changes[i].Before, changes[i].After = replace(c.Address, c.Before), replace(c.Address, c.After)
		}
	}
	for _, outputs := range []map[string]cty.Value{p.Outputs, p.PriorOutputs} {
		for name, v := range outputs {
			outputs[name] = replace("output."+name, v)
		}
	}
}

// listing returns what masks the stdout of a command.
func (j *Job) listing(args engine.Args) *secret.Listing {
	return j.secrets.Listing(args.Command() == "output")
}

// noteApplied forgets the places of former code, once an apply has brought all of the state up to date.
func (j *Job) noteApplied(args engine.Args) {
	if args.Applies() && !args.Partial() && args.PlanFile() == "" && j.recorded != nil && j.traced != nil {
		j.keepPlaces(j.traced)
	}
}

func (j *Job) keepPlaces(places secret.Places) {
	if err := j.r.placesFile(j.Dir).Write(places); err != nil {
		j.say(api.Warning, "Where its secrets lie could not be noted, so a later removal of them may show them: "+err.Error())
	}
	j.recorded = places
}
