package module

import (
	"bytes"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/funcs"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/value"
)

const (
	remoteState = "terraform_remote_state"
	stateBlock  = "data." + remoteState + "."
	// maxInstances bounds the instances of one block that are looked at. More count as not known.
	maxInstances = 1000
)

// Surroundings is what a root module runs with.
type Surroundings struct {
	// Variables returns what the variables receive. It is called only if the module reads a state.
	Variables func() map[string]cty.Value
	Workspace string
	// Dir is the folder in which the engine runs, and DataDir its data folder.
	Dir, DataDir string
}

// StateRead is one instance of a terraform_remote_state block, as far as the code tells it.
type StateRead struct {
	// Address has no instance keys, as in module.db.data.terraform_remote_state.net.
	Address string
	Range   hcl.Range
	// Backend, Config and Workspace are the arguments of those names. Any may be unknown.
	Backend, Config, Workspace cty.Value
	// Outputs names those that the module uses. "" among them stands for all.
	Outputs []string

	module *Module
	block  *block
}

// StateReads returns the states that m reads, itself and through the modules that are local or installed.
func (m *Module) StateReads(s Surroundings) (reads []StateRead) {
	newStateWalk(m, s).each(func(in *instance) {
		for _, b := range in.stateBlocks() {
			for _, names := range in.instancesOf(b) {
				reads = append(reads, in.stateRead(b, names))
			}
		}
	})
	return reads
}

func (m *Module) stateBlocks() []*block {
	return lists.Filter(m.blocks, (*block).readsState)
}

func (b *block) readsState() bool {
	return b.kind == "data" && len(b.labels) == 2 && b.labels[0] == remoteState
}

func (b *block) repeats() bool { return b.attr("count") != nil || b.attr("for_each") != nil }

// A stateWalk goes through the instances of the modules that lead to a read.
type stateWalk struct {
	Surroundings
	root      *Module
	installed map[string]string
	children  map[string]*Module // by prefix; nil for one that cannot be read
	leads     map[string]bool    // by prefix
	// outputs, if set, gives what a read finds. Otherwise that is unknown.
	outputs func(StateRead) cty.Value
}

func newStateWalk(m *Module, s Surroundings) *stateWalk {
	return &stateWalk{
		Surroundings: s, root: m, installed: installedIn(s.Dir, s.DataDir), children: map[string]*Module{}, leads: map[string]bool{},
	}
}

func (w *stateWalk) each(visit func(*instance)) {
	if !w.leadsToRead(w.root, "", nil) {
		return
	}
	var descend func(in *instance)
	descend = func(in *instance) {
		visit(in)
		for _, call := range in.each("module") {
			if prefix := in.prefix + call.address() + "."; w.leads[prefix] {
				for _, names := range in.instancesOf(call) {
					descend(in.enter(call, names))
				}
			}
		}
	}
	descend(w.instance(w.root, "", w.Variables()))
}

// leadsToRead also loads the modules below m. above has the folders of its callers.
func (w *stateWalk) leadsToRead(m *Module, prefix string, above []string) bool {
	above, leads := append(slices.Clip(above), realPath(m.Dir)), len(m.stateBlocks()) > 0
	for _, call := range m.Calls {
		inner := prefix + "module." + call.Name + "."
		dir, found := m.localDir(call.Source)
		if !found {
			dir, found = w.installed[callKey(inner)]
		}
		if !found || slices.Contains(above, realPath(dir)) || len(w.children) >= maxInstances {
			continue
		}
		if w.children[inner], _ = m.parser.Load(dir, m.tofu); w.children[inner] != nil { // the engine reports a broken one
			leads = w.leadsToRead(w.children[inner], inner, above) || leads
		}
	}
	w.leads[prefix] = leads
	return leads
}

// callKey turns the start of an address, such as "module.a.module.b.", into init's name for it: "a.b".
func callKey(prefix string) string {
	var names []string
	for parts := strings.Split(prefix, "."); len(parts) > 1 && parts[0] == "module"; parts = parts[2:] {
		names = append(names, parts[1])
	}
	return strings.Join(names, ".")
}

func (w *stateWalk) instance(m *Module, prefix string, given map[string]cty.Value) *instance {
	in := newInstance(m, given, funcs.Pure())
	in.walk, in.prefix = w, prefix
	return in
}

// enter returns one instance of the module that a block calls, or nil if that cannot be read.
func (in *instance) enter(call *block, names bound) *instance {
	prefix := in.prefix + call.address() + "."
	child := in.walk.children[prefix]
	if child == nil {
		return nil
	}
	given := map[string]cty.Value{}
	for _, a := range call.attrs {
		given[a.name] = in.evaluateWith(a.expr, names)
	}
	return in.walk.instance(child, prefix, given)
}

// instancesOf returns what each instance of a block binds. One that binds nothing stands for all, if
// they are not known.
func (in *instance) instancesOf(b *block) (all []bound) {
	if a := b.attr("count"); a != nil {
		count, err := strconv.Atoi(asString(in.evaluate(a.expr)))
		if err != nil || count > maxInstances {
			return []bound{nil}
		}
		for i := range count {
			all = append(all, bound{"count": cty.ObjectVal(map[string]cty.Value{"index": cty.NumberIntVal(int64(i))})})
		}
		return all
	}
	a := b.attr("for_each")
	if a == nil {
		return []bound{{}}
	}
	collection := in.evaluate(a.expr)
	switch {
	case !value.IsMapping(collection) && (!value.IsSequence(collection) || !collection.IsWhollyKnown()), collection.LengthInt() > maxInstances:
		return []bound{nil}
	case collection.LengthInt() == 0:
		return nil
	}
	all = lists.Map(iterations(collection, true), func(each cty.Value) bound { return bound{"each": each} })
	slices.SortFunc(all, func(a, b bound) int { return strings.Compare(a.key(), b.key()) })
	return all
}

func (b bound) key() string { return asString(b["each"].GetAttr("key")) }

func (in *instance) stateRead(b *block, names bound) StateRead {
	return StateRead{
		Address: in.prefix + b.address(), Range: in.place(b.header), module: in.Module, block: b, Outputs: in.outputsUsed(b),
		Backend: in.argument(b, "backend", names), Config: in.argument(b, "config", names), Workspace: in.argument(b, "workspace", names),
	}
}

// argument is null for one that is not set.
func (in *instance) argument(b *block, name string, names bound) cty.Value {
	if a := b.attr(name); a != nil {
		return in.evaluateWith(a.expr, names)
	}
	return cty.NullVal(cty.DynamicPseudoType)
}

func (m *Module) outputsUsed(b *block) (names []string) {
	for _, f := range m.files {
		for _, user := range f.blocks {
			for _, ref := range user.valueRefs() {
				if stateNameOf(ref.path) == b.name() {
					names = append(names, outputsIn(ref.path[3:], b.repeats())...)
				}
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// valueRefs is refs without those that only order blocks.
func (b *block) valueRefs() []reference {
	ordering := b.refsOf("depends_on")
	return slices.DeleteFunc(b.refs(), func(ref reference) bool {
		return b.kind != "locals" && slices.ContainsFunc(ordering, func(other reference) bool { return other.head == ref.head })
	})
}

// stateNameOf returns the name of the terraform_remote_state block to which a path leads, or "".
func stateNameOf(path hcl.Traversal) string {
	if path.RootName() != "data" || step(path, 1) != remoteState {
		return ""
	}
	return step(path, 2)
}

// outputsIn returns the output that a path into such a block selects, if any. "" stands for all.
func outputsIn(path hcl.Traversal, repeats bool) []string {
	if repeats && len(path) > 0 {
		path = path[1:]
	}
	switch {
	case len(path) > 0 && step(path, 0) != "outputs" && step(path, 0) != "":
		return nil
	case len(path) < 2:
		return []string{""}
	}
	if index, ok := path[1].(hcl.TraverseIndex); ok {
		return []string{asString(index.Key)}
	}
	return []string{step(path, 1)}
}

// DecryptsReads reports whether OpenTofu is told how the states that m reads are encrypted.
func (m *Module) DecryptsReads() bool {
	return slices.ContainsFunc(m.encryption, func(b *block) bool {
		return len(ofKind(b.blocks, "remote_state_data_sources")) > 0 || b.attr("remote_state_data_sources") != nil
	})
}

// Respell returns the place of a setting of the read that is written out as a string, there or in a local,
// and the code that gives it another text.
func (r StateRead) Respell(setting, text string) (at hcl.Range, code string, ok bool) {
	config := r.block.attr("config")
	if config == nil {
		return at, "", false
	}
	members, _ := constructed(config.expr)
	i := slices.IndexFunc(members, func(p property) bool { return p.name == setting })
	if i < 0 {
		return at, "", false
	}
	f, expr := config.file, members[i].value
	if path, diags := hcl.AbsTraversalForExpr(expr); !diags.HasErrors() && len(path) == 2 && path.RootName() == "local" && !f.json {
		if local := r.module.locals[step(path, 1)]; local != nil {
			f, expr = local.file, local.expr
		}
	}
	written := expr.Range().SliceBytes(f.src)
	if code = quote(text); f.json {
		code = `"` + f.code(strings.NewReplacer("${", "$${", "%{", "%%{").Replace(text)) + `"`
	}
	return r.module.place(expr.Range()), code, written[0] == '"' && !bytes.ContainsAny(written, "{\n")
}

// Source returns the content of the read's module's file at a place.
func (r StateRead) Source(at hcl.Range) []byte {
	if i := slices.IndexFunc(r.module.files, func(f *file) bool { return f.name == filepath.Base(at.Filename) }); i >= 0 {
		return r.module.files[i].src
	}
	return nil
}
