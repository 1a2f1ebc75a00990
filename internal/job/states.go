package job

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/stack"
	"github.com/terrace-iac/terrace/internal/state"
)

// A way says how a state may be read.
type way int

const (
	// anyWay reads directly where that gives what the engine would.
	anyWay way = iota
	byEngine
)

type stateKey struct {
	file string
	way  way
}

// Current gives an upstream's outputs as its state has them. It fits config.Options.Upstream.
func (r *Runner) Current(ctx context.Context, d config.Dependency, mocked bool) (config.Outputs, error) {
	h, err := r.Upstream(ctx, d)
	if err != nil {
		return config.Outputs{}, err
	}
	current, err := r.State(ctx, h)
	if withheld := r.Args.StoresInputs() && !d.Mocks.IsNull(); err == nil && (mocked || withheld) && !current.Exists() {
		// Mocks are for an upstream that is not applied yet. They must not hide one that is broken.
		current, err = r.readOnce(ctx, h, byEngine)
	}
	if mocked && errors.Is(err, state.ErrNoBucket) { // with no bucket there is no state either
		current, err = &state.State{}, nil
	}
	if err == nil && (r.Args.Command() == "plan" || r.Args.StoresInputs()) {
		err = r.RequireSaved(ctx, h)
	}
	if err != nil {
		return config.Outputs{}, fmt.Errorf("cannot read the outputs of %s: %w", r.Name(h.Dir), err)
	}
	outputs := config.Outputs{Values: r.markOutputs(ctx, h, current.Outputs), Applied: current.Exists()}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.upToDate[h.File] {
		outputs.Declared = func() []string { return r.Declared(ctx, h) }
	}
	return outputs, nil
}

// NoteUpToDate says that a stack's state has been applied from all of its module as it is now, or will
// be before anything reads it. An output that the module declares and the state lacks is then null.
func (r *Runner) NoteUpToDate(h *config.Header) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.upToDate[h.File] = true
}

// NoteIncomplete takes NoteUpToDate back, for an apply whose failure was ignored.
func (r *Runner) NoteIncomplete(h *config.Header) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.upToDate, h.File)
}

// Declared names the outputs of a stack's module, if they can be told.
func (r *Runner) Declared(ctx context.Context, h *config.Header) []string {
	s := r.asLastRun(h)
	if s == nil {
		var err error
		if s, err = r.LocateEarly(ctx, h); err != nil {
			return nil
		}
	}
	return slices.Collect(maps.Keys(s.Module.Outputs))
}

// noteRun ends the life of the stack's cached state, and keeps the workspace that its hooks chose: a
// later hook may well select another.
func (r *Runner) noteRun(j *Job) {
	if j.Report.State.Type != "" {
		ran := *j.usual
		ran.State = j.Report.State
		r.mu.Lock()
		r.lastRun[j.File] = &ran
		r.mu.Unlock()
	}
	r.states.Forget(stateKey{j.File, anyWay})
	r.states.Forget(stateKey{j.File, byEngine})
}

func (r *Runner) asLastRun(h *config.Header) *stack.Located {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.lastRun[h.File]
}

// ForgetStates makes every state be read again, as is due after a wait for a person.
func (r *Runner) ForgetStates() { r.states.Clear() }

// State returns a stack's state. A stack whose backend settings come from an upstream that has no
// outputs has none.
func (r *Runner) State(ctx context.Context, h *config.Header) (*state.State, error) {
	return r.readOnce(ctx, h, anyWay)
}

// StateWithoutEngine returns a stack's state if it has been read, or if reading it takes no engine.
func (r *Runner) StateWithoutEngine(ctx context.Context, h *config.Header) (*state.State, bool) {
	if known, ok := r.states.Peek(stateKey{h.File, anyWay}); ok {
		return known, true
	}
	s, err := r.LocateEarly(ctx, h)
	if err != nil {
		return nil, false
	}
	read, err := r.readWithoutJob(ctx, s)
	return read, err == nil
}

func (r *Runner) readOnce(ctx context.Context, h *config.Header, how way) (*state.State, error) {
	key := stateKey{h.File, how}
	if known, ok := r.states.Peek(key); ok {
		return known, nil
	}
	if r.Elsewhere != nil {
		if read, err := r.Elsewhere(ctx, h); read != nil || err != nil {
			return r.states.Get(key, func() (*state.State, error) { return read, err })
		}
	}
	s, err := r.locateState(ctx, h)
	if err != nil || s == nil {
		return &state.State{}, err
	}
	return r.states.Get(key, func() (*state.State, error) {
		r.RenewCredentials(h.Dir)
		reason := errors.New("it has mocks, which must not hide that it is broken")
		if how == anyWay {
			var read *state.State
			if read, reason = r.readWithoutJob(ctx, s); !errors.Is(reason, state.ErrNeedsEngine) {
				return read, reason
			}
		}
		r.Say(h.Dir, api.Debug, "Reading the state through the engine: "+reason.Error())
		read, err := r.readInJob(ctx, s)
		return read, r.Secrets.Of(h.Dir).Error(err)
	})
}

// locatingKey holds, in a context, the stacks whose states are being looked for.
type locatingKey struct{}

// locateState resolves a stack as far as it takes to reach its state: without its upstreams' outputs
// if that will do. It returns nil if the stack cannot have a state yet.
func (r *Runner) locateState(ctx context.Context, h *config.Header) (*stack.Located, error) {
	if s := r.asLastRun(h); s != nil {
		return s, nil
	}
	s, err := r.LocateEarly(ctx, h)
	if err == nil && s.State.Location.Known() && !s.HasUnknownArguments() {
		readable := s.State.Local() || s.State.Type == "s3"
		if hooked := s.HasHooksBefore("output", "plan"); (readable && !hooked) || (s.FirstUnknown("init", "output", "plan") == nil && (!hooked || s.Known())) {
			return s, nil
		}
	}
	locating, _ := ctx.Value(locatingKey{}).([]string)
	if slices.Contains(locating, h.File) {
		return nil, fmt.Errorf("a cycle: finding the state of %s needs its own outputs", r.Name(h.Dir))
	}
	ctx = context.WithValue(ctx, locatingKey{}, append(slices.Clip(locating), h.File))
	c, err := r.Loader.Resolve(ctx, h, config.Options{Upstream: r.Current, Args: []string{"output", "-json"}})
	if err != nil || c.HasUnknown(config.PartSource, config.PartBackend) {
		return nil, err
	}
	return r.Locate(ctx, c)
}
