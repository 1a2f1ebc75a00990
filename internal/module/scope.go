package module

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// scope follows unknown inputs through one call of a module, as far as it is asked to.
type scope struct {
	parser    *Parser
	module    *Module
	installed map[string]string
	inputs    map[string]*taint // the root's; has every previewed variable
	states    map[string]*taint // of the reads of states, by address
	// blind, if set, takes the providers that would be obstacles.
	blind map[string]bool
	// direct lets nothing pass through a managed resource, or through the credentials of a read of a state.
	direct bool

	parent *scope // nil for the root
	call   *block // in the parent
	key    string // the names of the calls from the root, joined with dots
	prefix string // of its addresses, such as "module.db."

	children map[string]*scope
	taints   map[string]*taint // by address
}

func newScope(p *Parser, m *Module) *scope {
	return &scope{parser: p, module: m, children: map[string]*scope{}, taints: map[string]*taint{}}
}

// child returns the scope of a call, or nil if its module cannot be read.
func (s *scope) child(call *block) *scope {
	child, met := s.children[call.name()]
	if !met {
		child = s.loadChild(call)
		s.children[call.name()] = child
	}
	return child
}

func (s *scope) loadChild(call *block) *scope {
	key := strings.TrimPrefix(s.key+"."+call.name(), ".")
	dir, found := s.module.localDir(s.module.text(call.attr("source")))
	if !found {
		dir, found = s.installed[key]
	}
	for outer := s; found && outer != nil; outer = outer.parent {
		found = realPath(outer.module.Dir) != realPath(dir) // a module that calls itself
	}
	if !found {
		return nil
	}
	m, err := s.parser.Load(dir, s.module.tofu)
	if err != nil {
		return nil
	}
	child := newScope(s.parser, m)
	child.blind, child.direct, child.states, child.prefix = s.blind, s.direct, s.states, s.prefix+call.address()+"."
	child.installed, child.parent, child.call, child.key = s.installed, s, call, key
	return child
}

// target splits a reference into the address of a declaration and the path inside its value.
func target(path hcl.Traversal) (address string, rest hcl.Traversal) {
	switch root := path.RootName(); root {
	case "var", "local", "module":
		return root + "." + step(path, 1), path[min(2, len(path)):]
	case "data", "ephemeral", "resource":
		return root + "." + step(path, 1) + "." + step(path, 2), nil
	default:
		return "resource." + root + "." + step(path, 1), nil
	}
}

// lookUp returns the taint of what a reference selects.
func (s *scope) lookUp(path hcl.Traversal) *taint {
	address, rest := target(path)
	if b := s.module.named[address]; b != nil && b.kind == "module" {
		return s.callTaint(b, rest)
	}
	t := s.declared(address).at(rest)
	if planned := s.states[s.prefix+address]; t == nil && planned != nil {
		if rest = path[3:]; !s.module.named[address].repeats() {
			return planned.at(rest)
		} else if len(rest) > 0 {
			return planned.at(rest[1:])
		}
		return planned.whole()
	}
	return t
}

// reaches returns a previewed variable, or a read of a state, that a call depends on or holds. It is "" if there is none.
func (s *scope) reaches(call *block) string {
	return cmp.Or(s.dependsOn(call.refs()...), s.readIn(call))
}

func (s *scope) readIn(call *block) string {
	for _, address := range sortedKeys(s.states) {
		if strings.HasPrefix(address, s.prefix+call.address()+".") {
			return address
		}
	}
	return ""
}

// declared returns the taint of a variable, a local, an output or a resource of any mode.
func (s *scope) declared(address string) *taint {
	t, met := s.taints[address]
	if met {
		return t
	}
	s.taints[address] = nil // ends a cycle, which the engine refuses
	kind, name, _ := strings.Cut(address, ".")
	switch b := s.module.named[address]; {
	case kind == "var":
		t = s.variableTaint(name)
	case kind == "local" && s.module.locals[name] != nil:
		t = s.expressionTaint(s.module.locals[name].expr)
	case kind == "output" && b != nil && b.attr("value") != nil:
		t = s.expressionTaint(b.attr("value").expr)
		if b.attr("type") != nil {
			t = t.whole()
		}
	case b != nil:
		t = s.resourceTaint(b)
	}
	s.taints[address] = t
	return t
}

func (s *scope) variableTaint(name string) *taint {
	if s.parent == nil {
		return s.inputs[name]
	}
	argument, v := s.call.attr(name), s.module.Variables[name]
	if argument == nil || v == nil {
		return nil
	}
	return s.parent.expressionTaint(argument.expr).as(v.Type)
}

// resourceTaint takes one unknown argument to make every attribute unknown: the resource may be
// replaced, or read only during apply. Reading is also put off by a change in anything that the
// block, or a call above it, waits for.
func (s *scope) resourceTaint(b *block) *taint {
	if s.direct && (b.kind == "resource" || s.onlyLogsIn(b)) {
		return nil
	}
	if t := s.anyOf(b.refs()); t != nil || b.kind == "resource" {
		return t
	}
	variable := s.dependsOn(b.refsOf("depends_on")...)
	if variable == "" && hasConditions(b) {
		variable = s.dependsOn(b.refs()...)
	}
	for inner := s; variable == "" && inner.parent != nil; inner = inner.parent {
		variable = inner.parent.dependsOn(inner.call.refsOf("depends_on")...)
	}
	return blame(variable)
}

// hasConditions reports a block that waits for all that it depends on, however indirectly.
func hasConditions(b *block) bool {
	return len(ofKind(b.blocks, "lifecycle")) > 0 || b.attr("lifecycle") != nil
}

// callTaint returns the taint of a part of the value of a module block.
func (s *scope) callTaint(call *block, path hcl.Traversal) *taint {
	variable := s.reaches(call)
	if variable == "" && s.parent == nil {
		return nil // spares loading it; further down, a depends_on from above may still reach it
	}
	child := s.child(call)
	if child == nil {
		return blame(variable)
	}
	if call.attr("count") != nil || call.attr("for_each") != nil {
		if t := s.instancesTaint(call); t != nil {
			return t
		}
		if len(path) > 0 {
			path = path[1:] // the instance's key
		}
		if step(path, 0) == "" {
			return child.outputsTaint().whole()
		}
	}
	if name := step(path, 0); name != "" {
		return child.declared("output." + name).at(path[1:])
	}
	return child.outputsTaint().at(path)
}

// instancesTaint covers each.value, which the arguments of a call may pass on.
func (s *scope) instancesTaint(call *block) *taint {
	return s.anyOf(call.refsOf("count", "for_each"))
}

func (s *scope) outputsTaint() *taint {
	var t *taint
	for _, name := range sortedKeys(s.module.Outputs) {
		t = t.with(name, s.declared("output."+name))
	}
	return t
}

func (s *scope) expressionTaint(expr hcl.Expression) *taint {
	switch expr := expr.(type) {
	case *hclsyntax.ScopeTraversalExpr:
		return s.lookUp(expr.Traversal)
	case *hclsyntax.ParenthesesExpr:
		return s.expressionTaint(expr.Expression)
	case *hclsyntax.TemplateWrapExpr:
		return s.expressionTaint(expr.Wrapped)
	}
	if members, ok := constructed(expr); ok {
		var t *taint
		for _, member := range members {
			t = t.with(member.name, s.expressionTaint(member.value))
		}
		return t
	}
	for _, path := range expr.Variables() {
		if t := s.lookUp(path); t != nil {
			return t.whole()
		}
	}
	return nil
}

// constructed returns the members of a tuple constructor, or of an object constructor whose keys
// are constant.
func constructed(expr hcl.Expression) (members []property, ok bool) {
	if items, diags := hcl.ExprList(expr); !diags.HasErrors() {
		for i, item := range items {
			members = append(members, property{name: strconv.Itoa(i), value: item})
		}
		return members, true
	}
	pairs, diags := hcl.ExprMap(expr)
	for _, pair := range pairs {
		key, problems := pair.Key.Value(&hcl.EvalContext{})
		if problems.HasErrors() || key.Type() != cty.String {
			return nil, false
		}
		members = append(members, property{name: asString(key), value: pair.Value})
	}
	return members, !diags.HasErrors()
}

func (s *scope) anyOf(refs []reference) *taint {
	for _, ref := range refs {
		if t := s.lookUp(ref.path); t != nil {
			return t.whole()
		}
	}
	return nil
}

// dependsOn returns a previewed variable that refs depend on in the engine's graph, or "". Unlike
// a taint, that does not ask which members are used.
func (s *scope) dependsOn(refs ...reference) string {
	return s.search(refs, map[visit]bool{})
}

type visit struct {
	scope   *scope
	address string
}

func (s *scope) search(refs []reference, seen map[visit]bool) string {
	for _, ref := range refs {
		address, _ := target(ref.path)
		if seen[visit{s, address}] {
			continue
		}
		seen[visit{s, address}] = true
		if variable := s.searchBehind(address, seen); variable != "" {
			return variable
		}
	}
	return ""
}

func (s *scope) searchBehind(address string, seen map[visit]bool) string {
	kind, name, _ := strings.Cut(address, ".")
	_, previewed := s.inputs[name]
	switch {
	case kind == "var" && previewed:
		return name
	case kind == "var" && s.parent != nil:
		return s.parent.search(s.call.refsOf(name, "for_each"), seen)
	case kind == "local" && s.module.locals[name] != nil:
		return s.search(s.module.locals[name].refs, seen)
	case s.states[s.prefix+address] != nil:
		return s.prefix + address
	case kind == "module" && s.module.named[address] != nil && s.readIn(s.module.named[address]) != "":
		return s.readIn(s.module.named[address])
	case s.module.named[address] != nil:
		return s.search(s.module.named[address].refs(), seen)
	}
	return ""
}
