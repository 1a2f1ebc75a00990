package config

import (
	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/diag"
	"github.com/terrace-iac/terrace/internal/fsys"
)

func (e *evaluation) header() (*Header, error) {
	failed := e.allLocals()
	s, err := e.readHeader()
	// A local may read a file that an upstream has yet to write. Its turn will tell.
	deploys := e.command() == "plan" || e.command() == "apply"
	if failed != nil && (err != nil || !deploys || len(s.Dependencies) == 0 || !FailedToRead(failed)) {
		return nil, failed
	}
	if err == nil {
		s.Indirect = e.allIndirect()
	}
	return s, err
}

// allIndirect adds the upstreams of files that are read outside the header's own parts. For that it
// reaches no command and no credentials, and leaves any error to the stack's turn.
func (e *evaluation) allIndirect() []Dependency {
	e.opts.Effects = NoEffects
	for _, f := range e.frames() {
		if f.include != nil && f.include.strategy == noMerge {
			continue
		}
		for _, x := range f.node.readers {
			_, _ = f.evaluate(x, cty.DynamicPseudoType)
		}
	}
	return e.indirect
}

func (e *evaluation) readHeader() (*Header, error) {
	doc, err := e.document("dependency", "dependencies", "exclude", "skip")
	if err != nil {
		return nil, err
	}
	s := &Header{Dir: e.dir, File: e.path, Exclude: exclude(doc)}
	for _, parent := range e.parents {
		s.Includes = append(s.Includes, *parent.include)
	}
	edges, err := e.edges(doc)
	if err != nil {
		return nil, err
	}
	for _, b := range edges {
		d, enabled, err := e.dependency(b)
		if err != nil {
			return nil, err
		}
		if enabled {
			s.Dependencies = append(s.Dependencies, d)
		}
	}
	order := doc.child("dependencies")
	if unknown := order.unknown(PartSettings); unknown != nil {
		return nil, diag.At(unknown.Range, "The paths are not known yet", "They decide the graph, so they cannot come from outputs.")
	}
	for _, path := range order.texts("paths") {
		dirs := []string{fsys.Abs(e.dir, path)}
		if l, err := e.layoutAt(dirs[0]); err != nil {
			return nil, err
		} else if l != nil {
			dirs = l.dirs()
		}
		for _, dir := range dirs {
			s.Dependencies = append(s.Dependencies, Dependency{File: e.loader.FileIn(dir), Range: order.attrs["paths"].place, SkipOutputs: true})
		}
	}
	return s, nil
}

// exclude reads the exclude block, or the older skip.
func exclude(doc *block) *Exclude {
	if doc.flag("skip") {
		return &Exclude{If: true, NoRun: true, Actions: []string{"all"}}
	}
	b := doc.child("exclude")
	if !b.present() {
		return nil
	}
	return &Exclude{If: b.flag("if"), NoRun: b.flag("no_run"), Dependencies: b.flag("exclude_dependencies"), Actions: b.texts("actions")}
}
