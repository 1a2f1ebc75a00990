package check

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/funcs"
	"github.com/terrace-iac/terrace/internal/stack"
	"github.com/terrace-iac/terrace/internal/suggest"
	"github.com/terrace-iac/terrace/internal/value"
)

// An output is an upstream's, by its stack file. As a mark on a sensitive output, it follows the
// value through any expression.
type output struct{ file, name string }

// placeholder stands among the outputs of a module that declares none. Without it the upstream would
// count as not applied yet, and every output as possible.
const placeholder = " "

// resolve evaluates the stack on the outputs that its upstreams declare. It reports each output that
// is missing where try, can or a mock does not make up for it, and goes on as if it were there.
func (x *checker) resolve(ctx context.Context) (*config.Config, error) {
	if len(x.outline.Uses) == 0 {
		return x.outline.Config, nil
	}
	var granted []output
	for {
		c, err := x.l.Loader.Resolve(ctx, x.header, config.Options{Effects: config.HeaderEffects, Args: x.args,
			Upstream: func(ctx context.Context, d config.Dependency, mocked bool) (config.Outputs, error) {
				return x.offer(ctx, d, mocked, granted), nil
			}})
		before := len(granted)
		for _, d := range problemsIn(err, x.header.File) {
			i := slices.IndexFunc(x.outline.Uses, func(u config.Use) bool { return u.Range == *d.Subject })
			if i < 0 || d.Summary != UnknownOutput.Title() {
				continue
			}
			if use := x.outline.Uses[i]; !slices.Contains(granted[:before], output{use.File, use.Output}) {
				granted = append(granted, output{use.File, use.Output})
				x.unknownOutput(ctx, use)
			}
		}
		if len(granted) == before {
			return c, err
		}
	}
}

// upstream returns an upstream with its module, or why its outputs cannot be told from that.
func (x *checker) upstream(ctx context.Context, file string) (*stack.Located, string) {
	h, err := x.l.Upstream(ctx, config.Dependency{File: file})
	if err != nil {
		return nil, "it does not load"
	}
	if x.certain() && !x.running(file) {
		return nil, "it is not run"
	}
	s, err := x.l.LocateEarly(ctx, h)
	switch {
	case err != nil:
		return nil, cmp.Or(moduleAbsence(err), "it does not evaluate")
	case s.Empty():
		return nil, "it has no module"
	case x.certain() && (isPartial(s.FullArgs(x.args)) || len(s.Ignores) > 0 || len(s.Unknowns) > 0 || x.doubt(s, outputsDoubts...) != ""):
		return nil, "the run may leave it with other outputs"
	}
	return s, ""
}

// offer returns an upstream's outputs as far as its module tells them.
func (x *checker) offer(ctx context.Context, d config.Dependency, mocked bool, granted []output) config.Outputs {
	s, _ := x.upstream(ctx, d.File)
	if s == nil {
		return config.Outputs{Unknown: true}
	}
	values, mocks := map[string]cty.Value{}, value.Members(d.Mocks)
	// Mocks stand in for a state that has no outputs, as when all of them are null.
	if mocked && x.certain() && !s.Module.AlwaysHasOutput() {
		for name := range mocks {
			values[name] = cty.DynamicVal
		}
	}
	if mocked && !d.Mocks.IsKnown() {
		return config.Outputs{Unknown: true}
	}
	rewritten := !x.certain() && x.doubt(s, outputsDoubts...) != ""
	for name, declared := range s.Module.Outputs {
		// A mock may be merged into an object, and add to its attributes.
		if values[name] = cty.DynamicVal; !rewritten && (!mocked || !value.IsMapping(mocks[name])) {
			values[name] = x.staticOutput(s, name)
		}
		if declared.Sensitive && !x.certain() {
			values[name] = values[name].Mark(value.Sensitive).Mark(output{d.File, name})
		}
	}
	for _, o := range granted {
		if o.file != d.File {
			continue
		}
		if mocked && len(values) == 0 { // once it has an output, its mocks no longer stand in
			maps.Copy(values, mocks)
		}
		values[o.name] = cty.DynamicVal
	}
	if len(values) == 0 && (!mocked || len(mocks) == 0) {
		values[placeholder] = cty.DynamicVal
	}
	return config.Outputs{Values: values}
}

// staticOutput tells an output that the stack uses. A type alone is nothing certain: the value may be null.
func (x *checker) staticOutput(upstream *stack.Located, name string) cty.Value {
	switch {
	case !slices.ContainsFunc(x.outline.Uses, func(u config.Use) bool { return u.File == upstream.File && (u.Output == name || u.Output == "") }):
		return cty.DynamicVal
	case !x.certain():
		return upstream.Module.StaticOutput(name, funcs.Pure())
	}
	if static := upstream.Module.StaticOutput(name, nil); static.IsWhollyKnown() {
		return static
	}
	return cty.DynamicVal
}

func (x *checker) unknownOutput(ctx context.Context, use config.Use) {
	s, _ := x.upstream(ctx, use.File)
	name := x.l.Name(s.Dir)
	if doubt := x.doubt(s, outputsDoubts...); doubt != "" {
		x.skip(use.Range, fmt.Sprintf("Whether %s has an output %q", name, use.Output), "its module declares none, but "+doubt+" may")
		return
	}
	suggestion := outputAdvice(s, use.Output, "Declare it in that stack's module.")
	if slices.ContainsFunc(x.header.Dependencies, func(d config.Dependency) bool {
		_, mocked := value.Attr(d.Mocks, use.Output)
		return mocked && d.File == use.File
	}) {
		suggestion += " The mock of that name only hides this until an apply."
	}
	x.fail(UnknownOutput, use.Range, fmt.Sprintf("%s has no output %q.", name, use.Output), suggestion)
}

func outputAdvice(upstream *stack.Located, name, otherwise string) string {
	names := slices.Sorted(maps.Keys(upstream.Module.Outputs))
	switch hint := suggest.Hint(name, names); {
	case hint != "":
		return strings.TrimSpace(hint)
	case len(names) == 0:
		return otherwise + " It has no outputs at all."
	case len(names) <= 8:
		return otherwise + " Its outputs are " + strings.Join(names, ", ") + "."
	}
	return otherwise
}

// upstreams lists those whose outputs are not known, and holds the mocks against the others.
func (x *checker) upstreams(ctx context.Context, c *config.Config) {
	for _, d := range oncePerPlace(slices.Concat(x.header.Dependencies, x.outline.Indirect)) {
		mocks := value.Members(d.Mocks)
		use := slices.IndexFunc(x.outline.Uses, func(u config.Use) bool { return u.File == d.File })
		if d.SkipOutputs || !x.l.Loader.IsFile(d.File) || (use < 0 && len(mocks) == 0) {
			continue
		}
		name := x.l.Name(filepath.Dir(d.File))
		s, why := x.upstream(ctx, d.File)
		if s == nil {
			x.skip(d.Range, "The outputs of "+name, why)
			continue
		}
		for mock := range mocks {
			if s.Module.Outputs[mock] != nil || x.doubt(s, outputsDoubts...) != "" {
				continue
			}
			message := fmt.Sprintf("The mock %q matches no output of %s.", mock, name)
			if c != nil && standsIn(c, s, d, mock) {
				message += " An apply uses the mock itself."
			}
			x.warn(UnmatchedMock, mockPlace(d, mock), message, outputAdvice(s, mock, "Remove it, or declare the output in that stack's module."))
		}
	}
}

// standsIn reports whether the mock for an output that the upstream lacks is used, even by an apply.
func standsIn(c *config.Config, upstream *stack.Located, d config.Dependency, name string) bool {
	return slices.ContainsFunc(c.Uses, func(u config.Use) bool { return u.File == upstream.File && u.Output == name }) &&
		slices.ContainsFunc(c.Mocked, func(m config.Mock) bool { return m.File == d.File && m.InApply })
}

func oncePerPlace(list []config.Dependency) []config.Dependency {
	var kept []config.Dependency
	for _, d := range list {
		if !slices.ContainsFunc(kept, func(other config.Dependency) bool { return other.Range == d.Range && other.File == d.File }) {
			kept = append(kept, d)
		}
	}
	return kept
}
