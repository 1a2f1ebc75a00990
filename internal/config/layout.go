package config

import (
	"maps"
	"path/filepath"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/value"
)

// A layout is the stacks that a dependency on a blueprint's folder stands for.
type layout struct {
	// units are the blueprint's own, whose outputs the dependency has. nested are the folders of those further down.
	units  []Slot
	nested []string
	reads  Reads
}

func (l *layout) dirs() []string {
	return append(lists.Map(l.units, func(s Slot) string { return s.Dir }), l.nested...)
}

// layoutOf returns the layout that a dependency block leads to, or nil if it leads to one stack.
func (e *evaluation) layoutOf(b *block) (*layout, error) {
	if b.unit != "" || b.text("config_path") == "" || !b.flagOr("enabled", true) {
		return nil, nil
	}
	return e.layoutAt(fsys.Abs(e.dir, b.text("config_path")))
}

func (p *pass) layoutAt(path string) (*layout, error) {
	file := p.loader.FileIn(path)
	if filepath.Base(file) != BlueprintFile && !p.loader.IsFile(file) {
		file = filepath.Join(filepath.Dir(file), BlueprintFile)
	}
	if filepath.Base(file) != BlueprintFile || !p.loader.IsFile(file) {
		return nil, nil
	}
	l, known := p.loader.layouts.Peek(file)
	if !known { // nobody waits for another's answer, since a blueprint may read a stack that depends on it
		var err error
		if l, err = p.readLayout(file); err != nil {
			return nil, err
		}
		l, _ = p.loader.layouts.Get(file, func() (*layout, error) { return l, nil })
	}
	p.reads.add(l.reads)
	return l, nil
}

func (p *pass) readLayout(file string) (*layout, error) {
	own := p.loader.newPass(p.ctx, file, Options{})
	own.chain = lists.Filter(p.chain, func(path string) bool { return filepath.Base(path) == BlueprintFile })
	e, err := own.open(file)
	if err != nil {
		return nil, err
	}
	own.noteRead(file)
	l := &layout{}
	err = e.eachSlot(func(_ *node, slot Slot) error {
		nested := filepath.Join(slot.Dir, BlueprintFile)
		switch isStack := p.loader.IsFile(p.loader.FileIn(slot.Dir)); {
		case p.loader.first.kind(slot.Dir) == absent && slot.Blueprint: // it is reported as any missing upstream is
			l.nested = append(l.nested, slot.Dir)
		case isStack || p.loader.first.kind(slot.Dir) == absent:
			l.units = append(l.units, slot)
		}
		if !p.loader.IsFile(nested) {
			return nil
		}
		below, err := own.layoutAt(nested)
		if err == nil {
			l.nested = append(l.nested, below.dirs()...)
		}
		return err
	})
	l.reads = own.reads.distinct()
	return l, err
}

// edges returns a document's dependency blocks, as one block for each upstream.
func (e *evaluation) edges(doc *block) (edges []*block, err error) {
	for _, written := range doc.all("dependency") {
		for _, b := range written.each() {
			l, err := e.layoutOf(b)
			switch {
			case err != nil:
				return nil, err
			case l == nil:
				edges = append(edges, b)
				continue
			}
			if _, _, err := e.dependency(b); err != nil {
				return nil, err
			}
			edges = append(edges, lists.Map(l.units, b.forUnit)...)
			for _, dir := range l.nested {
				edge := b.leadingTo(dir)
				edge.attrs["skip_outputs"] = attr{value: cty.True}
				edges = append(edges, edge)
			}
		}
	}
	return edges, nil
}

// leadingTo returns a copy of a dependency block for one stack of a blueprint, without mocks.
func (b *block) leadingTo(dir string) *block {
	edge := *b
	edge.unit, edge.attrs = b.key+":"+dir, maps.Clone(b.attrs)
	edge.attrs["config_path"] = attr{value: cty.StringVal(dir), place: b.attrs["config_path"].place}
	delete(edge.attrs, "mock_outputs")
	return &edge
}

// forUnit is leadingTo with the mocks that stand under the unit's name.
func (b *block) forUnit(slot Slot) *block {
	edge, mocks := b.leadingTo(slot.Dir), b.attrs["mock_outputs"]
	v, ok := value.Attr(mocks.value, slot.Name)
	if slot.Expanded {
		edge.key = slot.Key
		v, ok = value.Attr(v, slot.Key)
	}
	if ok {
		edge.set("mock_outputs", attr{value: v, place: mocks.place, uses: mocks.uses})
	} else if !mocks.known() {
		edge.set("mock_outputs", attr{value: cty.DynamicVal, place: mocks.place, uses: mocks.uses})
	}
	return edge
}

// unitOutputs returns the outputs of a blueprint's units, under their names.
func (s *scope) unitOutputs(b *block, l *layout, refs []reference) (cty.Value, error) {
	byName := map[string]*block{}
	for _, slot := range l.units {
		edge := b.forUnit(slot)
		if !slot.Expanded {
			byName[slot.Name] = edge
			continue
		}
		if byName[slot.Name] == nil {
			byName[slot.Name] = &block{expanded: true}
		}
		byName[slot.Name].instances = append(byName[slot.Name].instances, edge)
	}
	return s.object("unit", slices.Sorted(maps.Keys(byName)), refs, func(name string, refs []reference) (cty.Value, error) {
		return s.byInstance(byName[name], refs, s.outputsOfUnit)
	})
}

// outputsOfUnit leaves a unit that is known to have no outputs out of the whole, as Terragrunt does.
func (s *scope) outputsOfUnit(edge *block, refs []reference) (cty.Value, error) {
	u, err := s.upstream(edge)
	if err != nil {
		return cty.NilVal, err
	}
	if len(u.Values) == 0 && (u.Applied || u.Declared != nil) && !slices.ContainsFunc(refs, func(r reference) bool { return len(r.steps) > 0 }) {
		s.uses = append(s.uses, Use{File: u.File, Range: refs[0].place})
		return cty.NilVal, nil
	}
	return s.outputs(edge, refs)
}
