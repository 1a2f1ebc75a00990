package config

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/diag"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/funcs"
	"github.com/terrace-iac/terrace/internal/suggest"
	"github.com/terrace-iac/terrace/internal/value"
)

// An upstream is what one dependency block gives: outputs, with mocks worked in.
type upstream struct {
	Dependency
	Outputs
	disabled bool
	missing  bool
	mocked   []string // the outputs that mocks changed
	inApply  bool
}

// A dependencyID tells apart the upstreams that one block can stand for.
type dependencyID struct {
	place     hcl.Range
	key, unit string
}

// dependency reads a dependency block. It returns false if the block is disabled.
func (e *evaluation) dependency(b *block) (Dependency, bool, error) {
	d := Dependency{Name: b.name, Range: b.place, Mocks: b.attrs["mock_outputs"].value, SkipOutputs: b.flag("skip_outputs")}
	if unknown := b.unknown(PartSettings, "config_path", "enabled"); unknown != nil {
		return d, false, diag.At(unknown.Range, "The dependency is not known yet",
			"config_path and enabled decide the graph, so they cannot come from outputs, nor in a check from commands or credentials.")
	}
	if d.Mocks != cty.NilVal && d.Mocks.IsKnown() && !value.IsMapping(d.Mocks) {
		return d, false, diag.At(b.attrs["mock_outputs"].place, "Wrong type", "mock_outputs must be an object.")
	}
	if !b.flagOr("enabled", true) {
		return d, false, nil
	}
	if b.text("config_path") == "" {
		return d, false, diag.At(b.place, "Empty config_path", fmt.Sprintf("Dependency %q needs the path of a stack, or enabled = false.", b.name))
	}
	d.File, d.Range = e.loader.FileIn(fsys.Abs(e.dir, b.text("config_path"))), b.attrs["config_path"].place
	return d, true, nil
}

// upstream fetches the outputs for a dependency block, once.
func (e *evaluation) upstream(b *block) (*upstream, error) {
	e.personal++
	id := dependencyID{b.place, b.key, b.unit}
	if u, ok := e.upstreams[id]; ok {
		return u, nil
	}
	d, enabled, err := e.dependency(b)
	if err != nil {
		return nil, err
	}
	u := &upstream{Dependency: d, disabled: !enabled}
	if enabled && !d.SkipOutputs {
		err = e.fetch(u, b)
	} else {
		u.Values, u.inApply = value.Members(d.Mocks), true
		if enabled {
			u.mocked = slices.Collect(maps.Keys(u.Values))
		}
	}
	if e.upstreams == nil {
		e.upstreams = map[dependencyID]*upstream{}
	}
	e.upstreams[id] = u
	return u, err
}

func (e *evaluation) fetch(u *upstream, b *block) error {
	if e != e.top {
		e.indirect = append(e.indirect, u.Dependency)
	}
	rules, mergeErr := readMockRules(b)
	mayMock := rules.allow(e.opts.Args) || (e.opts.Filler == BlankFiller && rules.present)
	u.inApply, u.Unknown = rules.allowApplyOf(e.opts.Args), true
	if e.loader.NoOutputs && e.opts.Upstream != nil {
		u.Unknown = false
	} else if e.opts.Upstream != nil {
		var err error
		if u.Outputs, err = e.opts.Upstream(e.ctx, u.Dependency, mayMock); err != nil {
			if e.loader.IsFile(u.File) { // the stack is there, and its outputs may well be
				return funcs.Fault(err)
			}
			return err
		}
	}
	u.Values = value.Members(cty.ObjectVal(u.Values))
	switch {
	case e.opts.Filler == MockFiller && rules.present && (u.Unknown || !cty.ObjectVal(u.Values).IsWhollyKnown()):
		u.mockUnknowns()
	case u.Unknown:
	case len(u.Values) == 0 && mayMock:
		u.mergeMocks("shallow", rules)
	case len(u.Values) == 0 && u.Declared == nil:
		u.missing, u.Unknown, u.MocksWithheld = true, true, rules.present && len(rules.commands) == 0
	case b.unit != "" && rules.merge == "shallow": // that is by the names of the units
	case mayMock || (rules.present && len(rules.commands) == 0):
		u.mergeMocks(rules.merge, rules)
		return mergeErr
	}
	return nil
}

func (s *scope) dependencyVariable(refs []reference) (cty.Value, error) {
	return s.object("dependency", s.labels("dependency"), refs, func(name string, refs []reference) (cty.Value, error) {
		b, err := s.find("dependency", name)
		if err != nil {
			return cty.NilVal, err
		}
		return s.byInstance(b, refs, s.dependencyParts)
	})
}

func (s *scope) dependencyParts(b *block, refs []reference) (cty.Value, error) {
	whole := !slices.ContainsFunc(refs, func(r reference) bool { step, _ := r.next(); return step == "inputs" })
	return s.object("part of a dependency", []string{"outputs", "inputs"}, refs, func(part string, refs []reference) (cty.Value, error) {
		switch {
		case part == "outputs":
			return s.outputsIfAny(b, refs)
		case whole: // evaluating the upstream's inputs is for those who ask by name
			return null, nil
		}
		return s.upstreamInputs(b)
	})
}

// dependenciesWithOutputs renders the dependency blocks in part, with the outputs that refs reach.
func (s *scope) dependenciesWithOutputs(part *block, refs []reference) (cty.Value, error) {
	rendered := map[string]cty.Value{}
	for _, b := range part.all("dependency") {
		byKey := map[string]cty.Value{}
		for _, instance := range b.each() {
			steps := []string{b.name, "outputs"}
			if b.expanded {
				steps = slices.Insert(steps, 1, instance.key)
			}
			var err error
			if byKey[instance.key], err = s.withOutputs(instance, through(refs, steps...)); err != nil {
				return cty.NilVal, err
			}
		}
		if rendered[b.name] = byKey[""]; b.expanded {
			rendered[b.name] = cty.ObjectVal(byKey)
		}
	}
	return cty.ObjectVal(rendered), nil
}

func (s *scope) withOutputs(b *block, wanted []reference) (rendered cty.Value, err error) {
	members := value.Members(b.render())
	if len(wanted) > 0 && (b.text("config_path") != "" || !b.flagOr("enabled", true)) {
		if members["outputs"], err = s.outputs(b, wanted); err != nil {
			return cty.NilVal, err
		}
	}
	return cty.ObjectVal(members), nil
}

// through returns what remains of the references that lead down the given names.
func through(refs []reference, names ...string) (rests []reference) {
	for _, r := range refs {
		if rest, ok := r.through(names...); ok {
			rests = append(rests, rest)
		}
	}
	return rests
}

// through follows r down the given names. It is false if r turns elsewhere.
func (r reference) through(names ...string) (reference, bool) {
	for _, name := range names {
		step, picks := r.next()
		if !picks {
			return reference{place: r.place}, true
		}
		if step != name {
			return r, false
		}
		r.steps = r.steps[1:]
	}
	return r, true
}

// outputsIfAny is outputs, but NilVal for a dependency that reads none and has no mocks: try and can
// tell that from an empty object.
func (s *scope) outputsIfAny(b *block, refs []reference) (cty.Value, error) {
	outputs, err := s.outputs(b, refs)
	if err != nil {
		return cty.NilVal, err
	}
	if _, mocked := b.attrs["mock_outputs"]; mocked || readsOutputs(b) {
		return outputs, nil
	}
	for _, r := range refs {
		s.misses = append(s.misses, miss{place: r.place, summary: "No outputs", detail: func() string {
			return fmt.Sprintf("Dependency %q reads no outputs, and has no mock_outputs.", b.name)
		}})
	}
	return cty.NilVal, nil
}

func readsOutputs(b *block) bool { return b.flagOr("enabled", true) && !b.flag("skip_outputs") }

// outputs returns an upstream's outputs, and records which of them refs use.
func (s *scope) outputs(b *block, refs []reference) (cty.Value, error) {
	if l, err := s.layoutOf(b); err != nil {
		return cty.NilVal, err
	} else if l != nil && readsOutputs(b) {
		return s.unitOutputs(b, l, refs)
	}
	u, err := s.upstream(b)
	if err != nil {
		return cty.NilVal, err
	}
	if u.missing {
		s.missing = append(s.missing, u.Dependency)
	}
	for _, r := range refs {
		name, picks := r.next()
		if !u.disabled && !u.SkipOutputs {
			s.uses = append(s.uses, Use{File: u.File, Output: name, Range: r.place})
		}
		if slices.Contains(u.mocked, name) || (!picks && len(u.mocked) > 0) {
			s.mocked = append(s.mocked, Mock{Dependency: u.Dependency, InApply: u.inApply})
		}
		if _, exists := u.Values[name]; picks && !exists && !u.Unknown {
			s.misses = append(s.misses, s.missingOutput(u, name, r))
		}
	}
	if u.Unknown {
		return cty.DynamicVal, nil
	}
	return cty.ObjectVal(u.Values), nil
}

func (s *scope) missingOutput(u *upstream, name string, r reference) miss {
	detail := func() string {
		hint := suggest.Hint(name, slices.Collect(maps.Keys(u.Values)))
		switch {
		case u.disabled || u.SkipOutputs:
			return fmt.Sprintf("Dependency %q reads no outputs, and its mock_outputs lack %q.%s", u.Name, name, hint)
		case hint == "":
			hint = " If it is new, apply that stack first; if it can be null, use try()."
		}
		return fmt.Sprintf("%s has no output %q.%s", diag.Path(filepath.Dir(u.File)), name, hint)
	}
	repair := func() bool {
		switch {
		case u.Declared != nil && slices.Contains(u.Declared(), name):
			u.Values[name] = null // a state leaves out the outputs that are null
		case s.opts.Filler == BlankFiller:
			s.warnings = append(s.warnings, diag.Place(r.place)+": "+detail()+` It is shown as "".`)
			u.Values[name] = cty.StringVal("")
		default:
			return false
		}
		return true
	}
	return miss{place: r.place, summary: "Unknown output", detail: detail, repair: repair}
}

// upstreamInputs serves dependency.NAME.inputs, which older trees use.
func (s *scope) upstreamInputs(b *block) (cty.Value, error) {
	d, enabled, err := s.dependency(b)
	if err != nil || !enabled {
		return null, err
	}
	s.personal++
	upstream, err := s.read(d.File)
	if err != nil {
		return cty.NilVal, err
	}
	inputs, _ := value.Attr(upstream, "inputs")
	return inputs, nil
}
