package module

import (
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/lists"
)

// A Reach finds the arguments and nested blocks of a managed resource that are computed from one value.
type Reach func(address string) []string

// ReachOfVariable follows a variable of the root module. Call it after init.
func (p *Parser) ReachOfVariable(m *Module, name string) Reach {
	return p.rootScope(m, map[string]cty.Value{name: cty.DynamicVal}, nil).reach
}

// DirectReach follows a variable as far as the first managed resources, and also names the root's outputs that
// it reaches without one. Call it after init.
func (p *Parser) DirectReach(m *Module, name string) (_ Reach, outputs []string) {
	root := p.rootScope(m, map[string]cty.Value{name: cty.DynamicVal}, nil)
	root.direct = true
	return root.reach, lists.Filter(sortedKeys(m.Outputs), func(output string) bool { return root.declared("output."+output) != nil })
}

// ReachOfRead follows one output of a terraform_remote_state, or for "" all of them.
func (p *Parser) ReachOfRead(m *Module, address, output string) Reach {
	root, t := p.rootScope(m, nil, nil), blame(address)
	if output != "" {
		t = (*taint)(nil).with("outputs", (*taint)(nil).with(output, t))
	}
	root.states = map[string]*taint{address: t}
	return root.reach
}

func (s *scope) reach(address string) (reached []string) {
	names := namesIn(address)
	for ; len(names) > 2 && names[0] == "module"; names = names[2:] {
		call := s.module.named["module."+names[1]]
		if call == nil || s.child(call) == nil {
			return nil
		}
		s = s.child(call)
	}
	resource := s.module.named["resource."+strings.Join(names, ".")]
	if resource == nil {
		return nil
	}
	byInstance := s.anyOf(resource.refsOf("for_each")) != nil
	reaches := func(refs []reference) bool {
		return s.anyOf(refs) != nil ||
			byInstance && slices.ContainsFunc(refs, func(ref reference) bool { return ref.path.RootName() == "each" && step(ref.path, 1) == "value" })
	}
	for _, a := range resource.attrs {
		if reaches(a.refs) {
			reached = append(reached, a.name)
		}
	}
	for _, b := range resource.blocks {
		name := b.kind
		if name == "dynamic" {
			name = b.name()
		}
		if reaches(b.refs()) && !slices.Contains(reached, name) {
			reached = append(reached, name)
		}
	}
	return reached
}
