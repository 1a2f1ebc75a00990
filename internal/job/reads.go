package job

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/module"
	"github.com/terrace-iac/terrace/internal/stack"
	"github.com/terrace-iac/terrace/internal/value"
)

// readsOf returns the states that a call will read. Init may have brought more modules than j.States knows.
func (j *Job) readsOf(c *call) []stack.StateRead {
	args := c.args
	if !args.NeedsInputs() {
		args = j.findFiles(j.WithExtraArgs(engine.Args{"plan"}))
	}
	// The environment has the inputs as text, and lacks those that are not known.
	env := maps.Clone(c.env)
	maps.DeleteFunc(env, func(name, text string) bool { return c.inputs.Env[name] == text && text != "" })
	return lists.Map(c.module.StateReads(j.Surroundings(c.module, args, env, j.copy.AutoVarFiles)), j.Locate)
}

// planReads makes a plan a preview if any state that it reads is going to change.
func (j *Job) planReads(c *call, planned func(stack.StateRead) (cty.Value, error)) error {
	if j.Report.Reads = j.readsOf(c); planned == nil {
		return nil
	}
	reads := make([]module.PlannedRead, len(j.Report.Reads))
	for i, read := range j.Report.Reads {
		outputs, err := planned(read)
		if err != nil {
			return err
		}
		if reads[i] = (module.PlannedRead{StateRead: read.StateRead, Planned: outputs}); outputs != cty.NilVal {
			c.reads = reads
			j.secrets.Add(outputs)
		}
	}
	if c.reads != nil && decryptsReads(c) { // the engine would refuse a stand-in
		return j.unknown("what is read from an encrypted state")
	}
	return nil
}

func decryptsReads(c *call) bool {
	return c.module.DecryptsReads() || strings.Contains(c.env["TF_ENCRYPTION"], "remote_state_data_sources")
}

func usesUnknown(read module.PlannedRead) bool {
	return read.Planned != cty.NilVal && slices.ContainsFunc(read.Outputs, func(name string) bool {
		v, has := value.Attr(read.Planned, name)
		return (has && !v.IsWhollyKnown()) || !read.Planned.IsKnown() || (name == "" && !read.Planned.IsWhollyKnown())
	})
}

// secretReads returns, by their addresses, the outputs of the reads that find a secret. The engine does
// not mark one that comes through terraform_remote_state. The values are unknowns: no state is read.
func (r *Runner) secretReads(ctx context.Context, reads []stack.StateRead) map[string]cty.Value {
	found := map[string]map[string]cty.Value{}
	for _, read := range lists.Filter(reads, func(read stack.StateRead) bool { return read.Location.Known() }) {
		file := r.Owners(ctx).Of(read.Location)
		if file == "" {
			continue
		}
		outputs, _ := r.declaredOutputs(ctx, config.Dependency{File: file}, false) // it never fails
		if found[read.Address] == nil {
			found[read.Address] = map[string]cty.Value{}
		}
		for name, v := range outputs.Values {
			if earlier, met := found[read.Address][name]; !met || !earlier.IsMarked() {
				found[read.Address][name] = v
			}
		}
	}
	secret := map[string]cty.Value{}
	for address, outputs := range found {
		if v := cty.ObjectVal(outputs); v.ContainsMarked() {
			secret[address] = v
		}
	}
	return secret
}

// learnReadSecrets has the secrets in the states that a stack reads masked in its errors too, where
// those can be had without an engine.
func (j *Job) learnReadSecrets(ctx context.Context, reads []stack.StateRead) {
	for _, read := range lists.Filter(reads, func(read stack.StateRead) bool { return read.Location.Known() }) {
		file := j.r.Owners(ctx).Of(read.Location)
		if file == "" || file == j.File {
			continue
		}
		h, err := j.r.Loader.Load(ctx, file)
		if err != nil {
			continue
		}
		if current, known := j.r.StateWithoutEngine(ctx, h); known {
			j.secrets.Add(cty.ObjectVal(j.r.markOutputs(ctx, h, current.Outputs)))
		}
	}
}
