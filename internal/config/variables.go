package config

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/terrace-iac/terrace/internal/diag"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/suggest"
)

// A scope builds the variables of one expression, with only the members that it refers to.
type scope struct {
	*frame
	iteration *iteration
	misses    []miss
}

// A member gives the value of one member of an object, for the references that go through it.
// Those have had the steps so far removed.
type member func(name string, refs []reference) (cty.Value, error)

// A reference is what remains of a traversal.
type reference struct {
	steps hcl.Traversal
	place hcl.Range // of the whole traversal
}

// next returns the name that a reference picks first. There is none if it takes the whole object,
// or picks by a computed key.
func (r reference) next() (string, bool) {
	if len(r.steps) == 0 {
		return "", false
	}
	switch step := r.steps[0].(type) {
	case hcl.TraverseRoot:
		return step.Name, true
	case hcl.TraverseAttr:
		return step.Name, true
	case hcl.TraverseIndex:
		if key, err := convert.Convert(step.Key, cty.String); err == nil && !key.IsNull() {
			return key.AsString(), true
		}
	}
	return "", false
}

// advice follows a miss, by the noun for what was missed, if no name is close.
var advice = map[string]string{
	"variable":                " A stack file can refer to " + strings.Join(roots, ", ") + ".",
	"variable in a blueprint": " A blueprint can refer to " + strings.Join(blueprintRoots, ", ") + "; and the autoinclude of a unit to dependency.",
	"part of a block":         " There is only path. A unit within a stack lies at \"${stack.NAME.path}/" + GeneratedDir + "/PATH\".",
	"part of a dependency":    " An output is dependency.NAME.outputs.OUTPUT.",
	"exposed include":         " An include can be referred to only with expose = true.",
}

// members builds an object that has the given names, leaving out those that refs do not reach.
func (s *scope) members(noun string, names []string, refs []reference, get member) (map[string]cty.Value, error) {
	var wanted []string
	through := map[string][]reference{}
	want := func(name string, r reference) {
		if through[name] == nil {
			wanted = append(wanted, name)
		}
		through[name] = append(through[name], r)
	}
	for _, r := range refs {
		name, picks := r.next()
		switch {
		case !picks:
			for _, name := range names {
				want(name, reference{place: r.place})
			}
		case slices.Contains(names, name):
			want(name, reference{steps: r.steps[1:], place: r.place})
		default:
			s.misses = append(s.misses, miss{place: r.place, summary: "Unknown " + noun, detail: func() string {
				return fmt.Sprintf("There is no %s %q here.%s", noun, name, cmp.Or(suggest.Hint(name, names), advice[noun]))
			}})
		}
	}
	values := make(map[string]cty.Value, len(wanted))
	for _, name := range wanted {
		v, err := get(name, through[name])
		if err != nil {
			return nil, err
		}
		if v != cty.NilVal {
			values[name] = v
		}
	}
	return values, nil
}

func (s *scope) object(noun string, names []string, refs []reference, get member) (cty.Value, error) {
	values, err := s.members(noun, names, refs, get)
	return cty.ObjectVal(values), err
}

var (
	roots          = []string{"local", "dependency", "include", "feature", "values"}
	blueprintRoots = []string{"local", "unit", "stack", "feature", "values"}
)

func (s *scope) variables(traversals []hcl.Traversal) (map[string]cty.Value, error) {
	if len(traversals) == 0 {
		return nil, nil
	}
	refs := make([]reference, len(traversals))
	for i, t := range traversals {
		refs[i] = reference{steps: t, place: t.SourceRange()}
	}
	noun, names := "variable", roots
	if s.node.schema == blueprintSchema {
		noun, names = "variable in a blueprint", blueprintRoots
	}
	if s.iteration != nil {
		names = append(slices.Clip(names), s.iteration.variable)
	}
	return s.members(noun, names, refs, func(root string, refs []reference) (cty.Value, error) {
		switch root {
		case "count", "each":
			return s.iteration.value, nil
		case "unit", "stack":
			return s.componentVariable(root, refs)
		case "local":
			return s.localVariable(refs)
		case "dependency":
			return s.dependencyVariable(refs)
		case "include":
			return s.includeVariable(refs)
		case "feature":
			return s.featureVariable(refs)
		}
		return s.valuesVariable(refs)
	})
}

func (s *scope) localVariable(refs []reference) (cty.Value, error) {
	var names []string
	n := s.node.child("locals")
	if n != nil {
		for _, x := range n.attrs {
			names = append(names, x.name)
		}
	}
	return s.object("local", names, refs, func(name string, _ []reference) (cty.Value, error) {
		return s.local(n.attr(name))
	})
}

func (s *scope) includeVariable(refs []reference) (cty.Value, error) {
	var names []string
	exposed := map[string]*frame{}
	for _, parent := range s.parents {
		if parent.include.Expose && s.include == nil {
			names, exposed[parent.include.Name] = append(names, parent.include.Name), parent
		}
	}
	get := func(name string, refs []reference) (cty.Value, error) {
		return s.object("setting", exposedNames, refs, func(section string, refs []reference) (cty.Value, error) {
			return (&scope{frame: exposed[name]}).expose(section, refs)
		})
	}
	if len(s.parents) == 1 && exposed[""] != nil {
		return get("", refs)
	}
	return s.object("exposed include", names, refs, get)
}

var exposedNames = append(slices.Clone(sections), "locals")

// expose returns a section of this file alone, as its child sees it.
func (s *scope) expose(name string, refs []reference) (cty.Value, error) {
	if name == "locals" {
		return s.locals()
	}
	part, err := s.section(name, "")
	if err != nil {
		return cty.NilVal, err
	}
	if name == "dependency" {
		return s.dependenciesWithOutputs(part, refs)
	}
	return part.member(name), nil
}

// featureVariable serves the features of the stack, to its parents and to the files that it reads as
// well, and those that only the command line names.
func (s *scope) featureVariable(refs []reference) (cty.Value, error) {
	s.personal++
	names := slices.AppendSeq(slices.Concat(s.labels("feature"), s.top.own.labels("feature")), maps.Keys(s.loader.Features))
	return s.object("feature", lists.Distinct(names), refs, s.feature)
}

func (s *scope) featureBlock(name string) (*block, error) {
	from := s.frame
	if s.evaluation != s.top && slices.Contains(s.top.own.labels("feature"), name) && !s.top.awaitsFeature(name) {
		from = s.top.own
	}
	if !slices.Contains(from.labels("feature"), name) {
		return &block{name: name}, nil
	}
	b, err := from.find("feature", name)
	if own, _ := from.own.section("feature", name); err == nil && len(own.children) > 0 && from.include == nil {
		b = own.children[0] // not merged with a parent's, even by a deep merge
	}
	return b, err
}

// awaitsFeature reports whether a feature's default is being worked out, from a file that it reads.
func (e *evaluation) awaitsFeature(name string) bool {
	for _, f := range e.frames() {
		for _, n := range f.node.children {
			if r := f.results[n.attr("default")]; n.kind == "feature" && n.name == name && r != nil && !r.done {
				return true
			}
		}
	}
	return false
}

func (s *scope) feature(name string, _ []reference) (cty.Value, error) {
	b, err := s.featureBlock(name)
	if err != nil {
		return cty.NilVal, err
	}
	v, err := s.featureValue(b)
	return cty.ObjectVal(map[string]cty.Value{"name": cty.StringVal(name), "value": v}), err
}

// featureValue returns a feature's default, or the text of --feature: as a bool if the default is one.
func (p *pass) featureValue(b *block) (cty.Value, error) {
	fallback, hasDefault := b.attrs["default"]
	text, given := p.loader.Features[b.name]
	switch {
	case !given && !hasDefault:
		return cty.NilVal, diag.At(b.place, "Feature without a value", fmt.Sprintf("Give %q a default, or pass --feature %s=VALUE.", b.name, b.name))
	case !given:
		return fallback.value, nil
	case !hasDefault || fallback.value.Type() != cty.Bool:
		return cty.StringVal(text), nil
	}
	on, err := strconv.ParseBool(text)
	if err != nil {
		return cty.NilVal, diag.At(b.place, "Wrong value for a feature", fmt.Sprintf("--feature %s needs true or false, like its default.", b.name))
	}
	return cty.BoolVal(on), nil
}

// valuesVariable reads the values that a blueprint wrote beside this very file: a parent does not
// see its child's.
func (s *scope) valuesVariable(refs []reference) (cty.Value, error) {
	path := filepath.Join(filepath.Dir(s.node.place.Filename), ValuesFile)
	if !s.opts.Cache.isFile(path) {
		s.noteProbe(path)
		for _, r := range refs {
			s.misses = append(s.misses, miss{place: r.place, summary: "No values", detail: func() string {
				return "There is no " + diag.Path(path) + ". `terrace stack generate` writes it, from the values in " + BlueprintFile + "."
			}})
		}
		return cty.NilVal, nil
	}
	return s.read(path)
}
