package config

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/diag"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/value"
)

// A sharedRead is the value of a file that took nothing from the stack that read it, and so
// serves every stack.
type sharedRead struct {
	value cty.Value
	reads Reads
}

type sharedKey struct{ path, command string }

// readConfig is read_terragrunt_config.
func (f *frame) readConfig(args []cty.Value) (cty.Value, error) {
	if len(args) > 2 {
		return cty.NilVal, fmt.Errorf("it takes a path and a default, not %d arguments", len(args))
	}
	path := fsys.Abs(f.dir, args[0].AsString())
	if f.opts.Cache.kind(path) == folder {
		path = f.loader.fileIn(f.opts.Cache, path)
	}
	if kind := f.opts.Cache.kind(path); kind == regular || kind == barred {
		return f.read(path)
	}
	f.noteProbe(path)
	if len(args) == 2 {
		return args[1], nil
	}
	return cty.NilVal, fmt.Errorf("there is no file %s; a second argument would be the default", diag.Path(path))
}

// read evaluates a whole file on its own, and returns it as an object.
func (p *pass) read(path string) (cty.Value, error) {
	p.noteRead(path)
	key := sharedKey{path, p.command()}
	if shared, ok := p.opts.Cache.shared.Peek(key); ok {
		p.reads.add(shared.reads)
		return shared.value, nil
	}
	if known, ok := p.ownReads[path]; ok {
		p.personal++
		p.uses = append(p.uses, known.uses...)
		return known.value, known.err
	}
	outer, personal, uses := p.reads, p.personal, len(p.uses)
	p.reads = Reads{}
	v, err := p.evaluateFile(path)
	inner := p.reads
	p.reads = outer
	p.reads.add(inner)
	switch {
	case err == nil && p.personal == personal:
		_, _ = p.opts.Cache.shared.Get(key, func() (*sharedRead, error) { return &sharedRead{v, inner.distinct()}, nil })
	default:
		if p.ownReads == nil {
			p.ownReads = map[string]result{}
		}
		p.ownReads[path] = result{attr: attr{value: v, uses: lists.Distinct(p.uses[uses:])}, err: err}
	}
	return v, err
}

func (r *Reads) add(other Reads) {
	r.Files = append(r.Files, other.Files...)
	r.Probes = append(r.Probes, other.Probes...)
	r.Globs = append(r.Globs, other.Globs...)
}

func (r *Reads) distinct() Reads {
	return Reads{Files: lists.Distinct(r.Files), Probes: lists.Distinct(r.Probes), Globs: lists.Distinct(r.Globs)}
}

func (p *pass) evaluateFile(path string) (cty.Value, error) {
	e, err := p.open(path)
	if err != nil {
		return cty.NilVal, err
	}
	defer e.close()
	if err := e.allLocals(); err != nil {
		return cty.NilVal, err
	}
	locals, err := e.own.locals()
	if err != nil {
		return cty.NilVal, err
	}
	switch filepath.Base(path) {
	case ValuesFile:
		return e.valuesFile()
	case BlueprintFile:
		b, err := e.own.block(e.own.node)
		if err != nil {
			return cty.NilVal, err
		}
		return cty.ObjectVal(map[string]cty.Value{"local": locals, "unit": b.member("unit"), "stack": b.member("stack")}), nil
	}
	doc, err := e.document(sections...)
	if err != nil {
		return cty.NilVal, err
	}
	members := doc.members(locals)
	whole := []reference{{place: e.own.node.place}}
	if members["dependency"], err = (&scope{frame: e.own}).dependenciesWithOutputs(doc, whole); err != nil {
		return cty.NilVal, err
	}
	return cty.ObjectVal(members), nil
}

func (e *evaluation) valuesFile() (cty.Value, error) {
	values := map[string]cty.Value{}
	for _, x := range e.own.node.attrs {
		a, err := e.own.evaluate(x, cty.DynamicPseudoType)
		if err != nil {
			return cty.NilVal, err
		}
		values[x.name] = a.value
	}
	return cty.ObjectVal(values), nil
}

// readTFVars is read_tfvars_file: it returns the variables of a file as JSON text.
func (f *frame) readTFVars(args []string) (cty.Value, error) {
	path := fsys.Abs(f.dir, args[0])
	f.noteRead(path)
	if filepath.Ext(path) == ".json" {
		text, err := diag.Read(path)
		return cty.StringVal(string(text)), err
	}
	values, err := ReadVarFile(path)
	if err != nil {
		return cty.NilVal, err
	}
	var text bytes.Buffer
	json.HTMLEscape(&text, value.JSON(cty.ObjectVal(values))) // as in Terragrunt: the text may reach a state
	return cty.StringVal(text.String()), nil
}

// ReadVarFile returns the variables in a .tfvars or .tfvars.json file.
func ReadVarFile(path string) (map[string]cty.Value, error) {
	return variablesIn(diag.ParseFile(path))
}

// ParseVarFile is ReadVarFile for a file that has been read.
func ParseVarFile(name string, data []byte) (map[string]cty.Value, error) {
	text, err := diag.Text(name, data)
	if err != nil {
		return nil, err
	}
	return variablesIn(diag.Parse(name, text))
}

func variablesIn(file *hcl.File, err error) (map[string]cty.Value, error) {
	if err != nil {
		return nil, err
	}
	attrs, diags := file.Body.JustAttributes()
	values := map[string]cty.Value{}
	for name, a := range attrs {
		v, more := a.Expr.Value(nil)
		values[name], diags = v, slices.Concat(diags, more)
	}
	return values, diag.From(diags)
}
