// Package module holds what terrace knows of a root module without asking the engine: its
// variables, outputs, backend and calls, how an input reaches a variable, and when init is needed.
//
// It also makes previews. No engine accepts an unknown variable, but each plans with an unknown
// expression. Module.Preview therefore rewrites the references to a variable into an expression
// that is unknown exactly where the input is, and Parser.Obstacle says when that would not be safe.
//
// The engine is the judge of a module. Apart from syntax errors, whatever this package does not
// understand is passed over.
package module

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
)

// Module is the configuration files of one folder, with override files merged.
type Module struct {
	Dir       string
	Files     []string // base names, in the engine's order: override files last
	Variables map[string]*Variable
	Outputs   map[string]*Output
	Backend   *Backend // nil if there is none
	Calls     []Call
	Encrypted bool // has an OpenTofu encryption block
	// StateInProvider is set for Terraform's state_store block, by which a provider keeps the state.
	StateInProvider bool

	// DataDir is where init keeps modules, counted from Dir. It is ".terraform" after loading;
	// a caller whose engine runs with TF_DATA_DIR sets it.
	DataDir string

	parser  *Parser
	tofu    bool
	files   []*file
	blocks  []*block              // top-level blocks other than locals and terraform, merged
	named   map[string]*block     // those of blocks that have an address
	locals  map[string]*attribute // by name
	backend *block
	// encryption holds every such block: the engine merges them member by member.
	encryption   []*block
	requirements map[string]*attribute // required_providers, by local name
}

// Output is an output block.
type Output struct {
	Name      string
	Sensitive bool
	Range     hcl.Range
}

// Backend is a backend block, or a cloud block, whose Type is "cloud".
type Backend struct {
	Type     string
	Settings map[string]cty.Value // nested blocks as objects; unknown where not a constant
	Range    hcl.Range
}

// Call is a module block. Source and Version are empty if they are absent or not constant.
type Call struct {
	Name, Source, Version string
	Range                 hcl.Range
}

// assemble merges files, which are in the engine's order.
func (p *Parser) assemble(dir string, files []*file, tofu bool) *Module {
	m := &Module{
		Dir: dir, Variables: map[string]*Variable{}, Outputs: map[string]*Output{}, DataDir: ".terraform",
		parser: p, tofu: tofu, files: files,
		named: map[string]*block{}, locals: map[string]*attribute{}, requirements: map[string]*attribute{},
	}
	for _, f := range files {
		m.Files = append(m.Files, f.name)
		for _, b := range f.blocks {
			m.add(b)
		}
	}
	for _, b := range m.blocks {
		m.describe(b)
	}
	if b := m.backend; b != nil {
		m.Backend = &Backend{Type: "cloud", Settings: m.settings(b), Range: m.place(b.header)}
		if b.kind == "backend" {
			m.Backend.Type = b.name()
		}
	}
	m.Encrypted = len(m.encryption) > 0
	return m
}

func (m *Module) add(b *block) {
	switch b.kind {
	case "locals":
		for _, a := range b.attrs {
			m.locals[a.name] = a
		}
	case "terraform":
		m.addSettings(b)
	default:
		address := b.address()
		if base := m.named[address]; base != nil && isOverride(b.file.name) {
			base.override(b)
			return
		}
		own := *b // the parser's block is shared with other modules
		m.blocks = append(m.blocks, &own)
		if address != "" {
			m.named[address] = &own
		}
	}
}

func (m *Module) addSettings(terraform *block) {
	for _, b := range terraform.blocks {
		switch b.kind {
		case "backend", "cloud":
			m.backend = b
		case "state_store":
			m.StateInProvider = true
		case "encryption":
			m.encryption = append(m.encryption, b)
		case "required_providers":
			for _, a := range b.attrs {
				m.requirements[a.name] = a
			}
		}
	}
}

// describe adds what callers may know of a merged block.
func (m *Module) describe(b *block) {
	if len(b.labels) != 1 {
		return
	}
	name, at := b.name(), m.place(b.header)
	switch b.kind {
	case "variable":
		m.Variables[name] = newVariable(b, at)
	case "output":
		m.Outputs[name] = &Output{Name: name, Sensitive: b.flag("sensitive", false), Range: at}
	case "module":
		m.Calls = append(m.Calls, Call{Name: name, Source: m.text(b.attr("source")), Version: m.text(b.attr("version")), Range: at})
	}
}

// place completes a range of the parser's, which names a file without its folder.
func (m *Module) place(r hcl.Range) hcl.Range {
	r.Filename = filepath.Join(m.Dir, r.Filename)
	return r
}

// Blocks returns the addresses of its resources, data sources and module calls.
func (m *Module) Blocks() (addresses []string) {
	for _, b := range m.blocks {
		if b.kind == "resource" || b.kind == "data" || b.kind == "module" {
			addresses = append(addresses, strings.TrimPrefix(b.address(), "resource."))
		}
	}
	return addresses
}

// each returns the merged top-level blocks of one kind.
func (m *Module) each(kind string) []*block {
	return ofKind(m.blocks, kind)
}

func (m *Module) settings(b *block) map[string]cty.Value {
	settings := map[string]cty.Value{}
	for _, a := range b.attrs {
		settings[a.name] = m.constant(a.expr)
	}
	for _, nested := range b.blocks {
		settings[nested.kind] = cty.ObjectVal(m.settings(nested))
	}
	return settings
}

// constant evaluates an expression of literals and of locals that are such expressions. Anything
// else is unknown.
func (m *Module) constant(expr hcl.Expression) cty.Value {
	return (&instance{Module: m, evaluated: map[string]cty.Value{}}).evaluate(expr)
}

// text returns the constant string of an argument, or "".
func (m *Module) text(a *attribute) string {
	if a == nil {
		return ""
	}
	return asString(m.constant(a.expr))
}

func asString(v cty.Value) string {
	v, err := convert.Convert(v, cty.String)
	if err != nil || !v.IsKnown() || v.IsNull() {
		return ""
	}
	return v.AsString()
}

// address is how expressions or override files name a top-level block, or "" if they cannot.
func (b *block) address() string {
	if len(b.labels) == 0 {
		return ""
	}
	address := b.kind + "." + strings.Join(b.labels, ".")
	if alias := b.attr("alias"); alias != nil && b.kind == "provider" {
		address += "." + asString(alias.literal())
	}
	return address
}

// override lays the arguments of over on b. Nested blocks of both are kept, although the engine
// drops some of b's: only their references matter here, and one too many errs on the safe side.
func (b *block) override(over *block) {
	kept := slices.DeleteFunc(slices.Clone(b.attrs), func(a *attribute) bool { return over.attr(a.name) != nil })
	b.attrs = slices.Concat(kept, over.attrs)
	b.blocks = slices.Concat(b.blocks, over.blocks)
}

func sortedKeys[V any](members map[string]V) []string {
	return slices.Sorted(maps.Keys(members))
}
