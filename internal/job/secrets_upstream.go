package job

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/module"
	"github.com/terrace-iac/terrace/internal/project"
	"github.com/terrace-iac/terrace/internal/secret"
	"github.com/terrace-iac/terrace/internal/value"
)

// An upstream may pass a secret on in an output that it does not mark. If it has run, its job has found
// that. Otherwise the code tells, with no state read: the outputs above it stand as unknowns.

func (r *Runner) placesFile(dir string) secret.File {
	return secret.File(filepath.Join(r.Root, project.DataDir, "secrets", value.Digest(r.Portable(dir))[:32]+".json"))
}

func (r *Runner) noteTraced(h *config.Header) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.traced[h.File] = true
}

// markOutputs returns a stack's outputs with those marked that carry a secret.
func (r *Runner) markOutputs(ctx context.Context, h *config.Header, outputs map[string]cty.Value) map[string]cty.Value {
	r.mu.Lock()
	traced := r.traced[h.File]
	r.mu.Unlock()
	m := r.Secrets.Of(h.Dir)
	if !traced {
		m = &secret.Masker{}
		m.AddPlaces(r.declaredPlaces(ctx, h))
	}
	if m.Idle() {
		return outputs
	}
	marked := map[string]cty.Value{}
	for name, v := range outputs {
		marked[name] = m.Mark("output."+name, v)
	}
	r.Secrets.Add(cty.ObjectVal(marked))
	return marked
}

// tracingKey holds, in a context, the stacks whose places are being worked out.
type tracingKey struct{}

// declaredPlaces returns where secrets go in a stack that has not run, or nil if none reaches an output.
func (r *Runner) declaredPlaces(ctx context.Context, h *config.Header) secret.Places {
	tracing, _ := ctx.Value(tracingKey{}).([]string)
	if places, known := r.declared.Peek(h.File); known || slices.Contains(tracing, h.File) {
		return places
	}
	// It is not worked out within Get, where stacks in a cycle would wait for each other.
	places := r.traceDeclared(context.WithValue(ctx, tracingKey{}, append(slices.Clip(tracing), h.File)), h)
	places, _ = r.declared.Get(h.File, func() (secret.Places, error) { return places, nil })
	return places
}

func (r *Runner) traceDeclared(ctx context.Context, h *config.Header) secret.Places {
	s, err := r.LocateEarly(context.WithoutCancel(ctx), h)
	if err != nil {
		return r.placesFile(h.Dir).Read()
	}
	// The stacks above are left alone, unless what comes from them could reach an output that is not marked.
	doubtful := inputValues(s.Config)
	for name, input := range s.Inputs {
		if len(input.Uses) > 0 {
			doubtful[name] = input.Value.Mark(value.Sensitive)
		}
	}
	states := r.secretReads(ctx, s.States)
	flowOf := func(inputs map[string]cty.Value) secret.Places {
		if !cty.ObjectVal(inputs).ContainsMarked() && len(states) == 0 {
			return nil
		}
		places := s.Module.FlowOf(inputs, module.FlowOptions{BeforeInit: true, States: states}).Places
		for name, output := range s.Module.Outputs {
			if !output.Sensitive && places.Of("output."+name).HasSecret() {
				return places
			}
		}
		return nil
	}
	if !s.OpenInputs && flowOf(doubtful) == nil {
		return r.placesFile(h.Dir).Read()
	}
	return flowOf(r.declaredInputs(ctx, h)).With(r.placesFile(h.Dir).Read())
}

// declaredInputs resolves a stack's inputs with unknowns for its upstreams' outputs, of which the
// secret ones are marked. It returns none if that fails.
func (r *Runner) declaredInputs(ctx context.Context, h *config.Header) map[string]cty.Value {
	c, err := r.Loader.Resolve(context.WithoutCancel(ctx), h, config.Options{Effects: config.HeaderEffects, Upstream: r.declaredOutputs})
	if err != nil {
		return nil
	}
	return inputValues(c)
}

func (r *Runner) declaredOutputs(ctx context.Context, d config.Dependency, _ bool) (config.Outputs, error) {
	h, err := r.Upstream(ctx, d)
	if err != nil {
		return config.Outputs{Unknown: true}, nil //nolint:nilerr // whoever needs its outputs reports that
	}
	s, err := r.LocateEarly(ctx, h)
	if err != nil || len(s.Module.Outputs) == 0 {
		return config.Outputs{Unknown: true}, nil //nolint:nilerr // as above
	}
	places, outputs := r.declaredPlaces(ctx, h), map[string]cty.Value{}
	for name := range value.Members(d.Mocks) {
		outputs[name] = cty.DynamicVal
	}
	for name, output := range s.Module.Outputs {
		if outputs[name] = cty.DynamicVal; output.Sensitive || places["output."+name].HasSecret() {
			outputs[name] = cty.DynamicVal.Mark(value.Sensitive)
		}
	}
	return config.Outputs{Values: outputs}, nil
}
