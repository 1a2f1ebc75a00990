package config

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/diag"
	"github.com/terrace-iac/terrace/internal/value"
)

// GeneratedDir is the folder beside a blueprint that holds what is generated from it.
const GeneratedDir = ".terragrunt-stack"

// Component is a unit or stack block of a blueprint, that is of a terragrunt.stack.hcl.
type Component struct {
	Name      string
	Blueprint bool // from a stack block: it holds a further blueprint
	Source    string
	Dir       string // absolute: where it is generated
	Values    map[string]cty.Value
	Validate  bool
	Range     hcl.Range
	// Reads is what the blueprint read to get this far.
	Reads Reads
}

// Blueprint evaluates a terragrunt.stack.hcl.
func (l *Loader) Blueprint(ctx context.Context, file string) ([]Component, error) {
	e, err := l.newPass(ctx, file, Options{}).open(file)
	if err != nil {
		return nil, err
	}
	if err := e.allLocals(); err != nil {
		return nil, err
	}
	var list []Component
	taken := map[string]string{}
	for _, n := range e.own.node.children {
		if n.kind == "locals" {
			continue
		}
		b, err := e.own.block(n)
		if err != nil {
			return nil, err
		}
		c, err := e.component(b)
		if err != nil {
			return nil, err
		}
		if other, ok := taken[c.Dir]; ok {
			return nil, diag.At(b.place, "Duplicate path", fmt.Sprintf("%q and %q have the same path.", other, c.Name))
		}
		c.Reads = e.reads.distinct()
		taken[c.Dir], list = c.Name, append(list, c)
	}
	return list, nil
}

func (e *evaluation) component(b *block) (Component, error) {
	name, path := fmt.Sprintf("%s %q", b.kind, b.name), b.text("path")
	if unknown := b.unknown(PartSettings); unknown != nil {
		return Component{}, diag.At(unknown.Range, "Not known yet", "The settings of "+name+" cannot come from outputs.")
	}
	if b.text("source") == "" {
		return Component{}, diag.At(b.place, "Empty source", name+" needs a source.")
	}
	if !filepath.IsLocal(path) || filepath.Clean(path) == "." {
		return Component{}, diag.At(b.place, "Invalid path", fmt.Sprintf("The path of %s must name a folder below the blueprint's, and %q does not.", name, path))
	}
	c := Component{
		Name: b.name, Blueprint: b.kind == "stack", Source: b.text("source"), Range: b.place,
		Dir: filepath.Join(e.dir, GeneratedDir, path), Validate: !b.flag("no_validation"),
	}
	if b.flag("no_dot_terragrunt_stack") {
		c.Dir, c.Validate = filepath.Join(e.dir, path), false
	}
	if values, ok := b.attrs["values"]; ok {
		if !value.IsMapping(values.value) {
			return c, diag.At(values.place, "Wrong type", "values must be an object.")
		}
		c.Values = value.Members(values.value)
	}
	return c, nil
}
