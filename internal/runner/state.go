package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/backend"
	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/diag"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/suggest"
)

// readingKey holds, in a context, the stacks whose states are being looked for.
type readingKey struct{}

// Upstream loads the stack that a dependency names.
func (r *Runner) Upstream(ctx context.Context, d config.Dependency) (*config.Header, error) {
	if r.Loader.IsFile(d.File) {
		return r.Loader.Load(ctx, d.File)
	}
	dir := filepath.Dir(d.File)
	detail := fmt.Sprintf("%s has no %s.", diag.Path(dir), config.StackFile)
	if fsys.Exists(filepath.Join(dir, config.BlueprintFile)) {
		detail += fmt.Sprintf(" Its %s is no stack: name one of those that it generates, in %s.", config.BlueprintFile, config.GeneratedDir)
	} else if !fsys.Exists(dir) {
		var siblings []string
		for _, folder := range fsys.Subfolders(filepath.Dir(dir)) {
			siblings = append(siblings, filepath.Base(folder))
		}
		detail = fmt.Sprintf("There is no folder %s.%s", diag.Path(dir), suggest.Hint(filepath.Base(dir), siblings))
	}
	return nil, diag.At(d.Range, "Missing upstream stack", detail)
}

// Current gives an upstream's outputs as its state has them. It fits config.Options.Upstream.
func (r *Runner) Current(ctx context.Context, d config.Dependency, mocked bool) (config.Outputs, error) {
	stack, err := r.Upstream(ctx, d)
	if err != nil {
		return config.Outputs{}, err
	}
	state, err := r.State(ctx, stack)
	if err == nil && mocked && !state.Exists() {
		// Mocks are for an upstream that is not applied yet. They must not hide one that is broken.
		state, err = r.readState(ctx, stack, true)
	}
	if err != nil {
		return config.Outputs{}, fmt.Errorf("cannot read the outputs of %s: %w", r.Name(stack.Dir), err)
	}
	outputs := config.Outputs{Values: state.Outputs}
	if _, ok := r.upToDate.Load(stack.File); ok {
		outputs.Declared = func() []string { return r.Declared(ctx, stack) }
	}
	return outputs, nil
}

// UpToDate notes that a stack's state has been applied, or is planned, from all of its module as it is now.
func (r *Runner) UpToDate(file string) { r.upToDate.Store(file, true) }

// Declared names the outputs of a stack's module, if they can be told.
func (r *Runner) Declared(ctx context.Context, stack *config.Header) []string {
	site, err := r.Look(ctx, stack)
	if err != nil {
		return nil
	}
	return slices.Collect(maps.Keys(site.Module.Outputs))
}

// State returns a stack's state, which is read once until Forget. A stack whose backend settings
// come from an upstream that has no outputs has no state.
func (r *Runner) State(ctx context.Context, stack *config.Header) (*backend.State, error) {
	return r.readState(ctx, stack, false)
}

// Forget makes State read a stack's state again.
func (r *Runner) Forget(stack *config.Header) {
	r.states.Forget(stack.File)
	r.states.Forget(stack.File + byEngineKey)
}

const byEngineKey = "\x00engine"

func (r *Runner) readState(ctx context.Context, stack *config.Header, byEngine bool) (*backend.State, error) {
	key := stack.File
	if byEngine {
		key += byEngineKey
	}
	if state, ok := r.states.Peek(key); ok {
		return state, nil
	}
	if state, ok := r.readWithoutModule(ctx, stack, byEngine); ok {
		return r.states.Get(key, func() (*backend.State, error) { return state, nil })
	}
	site, err := r.StateSite(ctx, stack)
	if err != nil || site == nil {
		return &backend.State{}, err
	}
	return r.states.Get(key, func() (*backend.State, error) {
		if !byEngine {
			if state, err := r.readDirectly(ctx, site); !errors.Is(err, backend.ErrNeedsEngine) {
				return state, err
			}
		}
		job, err := r.Open(ctx, site, Quiet)
		if err != nil {
			return nil, err
		}
		defer job.Close()
		return job.pullState(ctx)
	})
}

// readWithoutModule spares the download of a module, where remote_state alone tells the S3 backend.
func (r *Runner) readWithoutModule(ctx context.Context, stack *config.Header, byEngine bool) (*backend.State, bool) {
	if _, located := r.looks.Peek(stack.File); located || byEngine {
		return nil, false
	}
	site, err := r.Glance(ctx, stack)
	if !errors.Is(err, ErrNotFetched) || site.RemoteState == nil || site.RemoteState.Generate == nil || site.RemoteState.Backend != "s3" {
		return nil, false
	}
	site = BackendOnly(site.Config)
	env, err := r.CommandEnv(ctx, site.Config, "init", "apply", "output")
	site.Store.settled = err == nil && !site.HasUnknown(config.PartBackend) && !hasArgumentGap(site.Config) &&
		!slices.ContainsFunc(site.ExtraArgs, func(x config.ExtraArgs) bool { return slices.Contains(x.Commands, "init") }) &&
		!engine.Args{"init"}.WithEnvironment(env).Has("backend-config")
	site.Store.Workspace = env["TF_WORKSPACE"]
	state, err := r.readDirectly(ctx, site)
	return state, err == nil
}

// StateSite resolves a stack as far as it takes to reach its state: without its upstreams' outputs
// if that will do. It returns nil if the stack cannot have a state yet.
func (r *Runner) StateSite(ctx context.Context, stack *config.Header) (*Site, error) {
	site, err := r.Look(ctx, stack)
	if err == nil && site.Store.Location != "" && (FirstGap(site.Config, "init", "output") == nil || (site.direct() && !hasArgumentGap(site.Config))) {
		return site, nil
	}
	reading, _ := ctx.Value(readingKey{}).([]string)
	if slices.Contains(reading, stack.File) {
		return nil, fmt.Errorf("a cycle: finding the state of %s needs its own outputs", r.Name(stack.Dir))
	}
	ctx = context.WithValue(ctx, readingKey{}, append(slices.Clip(reading), stack.File))
	c, err := r.Loader.Resolve(ctx, stack, config.Options{Upstream: r.Current, Args: []string{"output", "-json"}})
	if err != nil || c.HasUnknown(config.PartSource, config.PartBackend) {
		return nil, err
	}
	return r.Locate(ctx, c)
}

func hasArgumentGap(c *config.Config) bool {
	return slices.ContainsFunc(c.ExtraArgs, func(x config.ExtraArgs) bool { return x.Unknown != nil })
}

// direct reports whether the state may be read without the engine, for which a hook may first fetch
// what it needs to get there.
func (s *Site) direct() bool {
	return s.Store.settled && (s.Store.Type == localBackend || s.Store.Type == "s3") && !s.namesWorkspace() &&
		!slices.ContainsFunc(s.Hooks, func(h config.Hook) bool {
			return h.Kind == config.BeforeHook && slices.Contains(h.Commands, "output")
		})
}

// readDirectly returns backend.ErrNeedsEngine if only the engine can be trusted with the state.
func (r *Runner) readDirectly(ctx context.Context, s *Site) (*backend.State, error) {
	if err := r.adopt(s); err != nil {
		return nil, err
	}
	if !s.direct() {
		return nil, backend.ErrNeedsEngine
	}
	env, err := r.CommandEnv(ctx, s.Config, "init", "apply", "output")
	if err != nil {
		return nil, err
	}
	state, err := r.Stores.Read(ctx, s.Store.ForEngine(), s.Store.Workspace, env)
	switch {
	case errors.Is(err, backend.ErrNoBucket) && r.BootstrapBackend:
		return &backend.State{}, nil
	case errors.Is(err, backend.ErrNoBucket):
		return nil, fmt.Errorf("%w: create it with `terrace backend bootstrap`, or pass --backend-bootstrap", err)
	case err != nil && s.Store.Type != localBackend && ctx.Err() == nil:
		return nil, backend.ErrNeedsEngine // a wrapper may have credentials that terrace lacks
	case err != nil:
		return nil, err
	}
	r.Secrets.Add(cty.ObjectVal(state.Outputs))
	return state, nil
}

// State reads the state of the job's own stack afresh.
func (j *Job) State(ctx context.Context) (*backend.State, error) {
	state, err := j.r.readDirectly(ctx, j.Site)
	if errors.Is(err, backend.ErrNeedsEngine) {
		return j.pullState(ctx)
	}
	return state, err
}

func (j *Job) pullState(ctx context.Context) (state *backend.State, err error) {
	args := engine.Args{"output", "-json"}
	was := j.quiet
	j.quiet = true
	defer func() { j.quiet = was }()
	err = j.attempt(ctx, args, func() error {
		env, err := j.readEnv(ctx, "init", "apply", "output")
		if err != nil {
			return err
		}
		pulled, err := j.Engine.PullState(ctx, j.copy.Dir(), env)
		if err != nil && (j.Store.Type == "cloud" || j.Store.Type == "remote") { // a token may read only the outputs
			if outputs, outputErr := j.Engine.Outputs(ctx, j.copy.Dir(), env); outputErr == nil {
				pulled, err = json.Marshal(map[string]json.RawMessage{"version": []byte("4"), "lineage": []byte(`"unknown"`), "outputs": outputs})
			}
		}
		if err == nil {
			state, err = backend.ParseState(pulled)
		}
		return err
	})
	if err == nil && state == nil {
		err = errors.New("reading the state failed, and an ignore block cannot make up for that")
	}
	if err != nil {
		return nil, err
	}
	if state.Serial == 0 && len(state.Outputs)+len(state.Resources) == 0 {
		return &backend.State{}, nil // some backends make up an empty state, with a new lineage each time
	}
	j.r.Secrets.Add(cty.ObjectVal(state.Outputs))
	return state, nil
}

// Peek returns a stack's state if that takes no engine.
func (r *Runner) Peek(ctx context.Context, s *Site) (*backend.State, bool) {
	if s.Store.Location == "" {
		return nil, false
	}
	state, err := r.readDirectly(ctx, s)
	return state, err == nil
}
