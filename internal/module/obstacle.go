package module

import (
	"fmt"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
)

// Obstacle is a place that an unknown input reaches and must not.
type Obstacle struct {
	Variable string // of the root module; or the address of a read of a state
	What     string // such as `the configuration of provider "aws"`
	Range    hcl.Range
}

// Obstacle says why m cannot be previewed with these received values, or returns nil if it can.
//
// A provider must not be configured from an unknown, since some then fall back to a default account
// or cluster. The known members of a value may reach one: they are followed through locals, object
// and tuple constructors, and modules. A function or a resource with any unknown argument counts as
// unknown. What the engine evaluates at init may use no part of these variables.
//
// Call it after init. A module that gets an unknown and cannot be read is an obstacle, as it may
// configure a provider.
func (p *Parser) Obstacle(m *Module, unknown map[string]cty.Value, reads ...PlannedRead) *Obstacle {
	return p.rootScope(m, unknown, reads).obstacle()
}

// BeyondProviders is Obstacle for a caller that can keep providers from reading anything. It returns
// those that get an unknown, as NAMESPACE/TYPE, and any other obstacle.
func (p *Parser) BeyondProviders(m *Module, unknown map[string]cty.Value, reads ...PlannedRead) ([]string, *Obstacle) {
	root := p.rootScope(m, unknown, reads)
	root.blind = map[string]bool{}
	other := root.obstacle()
	return sortedKeys(root.blind), other
}

func (p *Parser) rootScope(m *Module, unknown map[string]cty.Value, reads []PlannedRead) *scope {
	root := newScope(p, m)
	root.states = stateTaints(reads)
	root.installed, root.inputs = m.installed(), map[string]*taint{}
	for name, received := range unknown {
		if v := m.Variables[name]; v != nil {
			converted, err := v.Convert(received)
			if err != nil {
				converted = cty.DynamicVal // Preview reports it
			}
			root.inputs[name] = valueTaint(converted, name)
		}
	}
	return root
}

func (s *scope) obstacle() *Obstacle {
	for _, find := range []func() *Obstacle{s.staticObstacle, s.providerObstacle, s.childObstacle} {
		if found := find(); found != nil {
			return found
		}
	}
	return nil
}

func (s *scope) obstacleAt(r hcl.Range, variable, what string) *Obstacle {
	if s.key != "" {
		what += fmt.Sprintf(" in module %q", s.key)
	}
	return &Obstacle{Variable: variable, What: what, Range: s.module.place(r)}
}

func (s *scope) staticObstacle() *Obstacle {
	for _, use := range s.module.staticUses() {
		for _, ref := range use.refs {
			if variable := s.dependsOn(ref); variable != "" {
				return s.obstacleAt(ref.head, variable, use.what)
			}
		}
	}
	for _, b := range s.module.each("variable") {
		self := reference{path: hcl.Traversal{hcl.TraverseRoot{Name: "var"}, hcl.TraverseAttr{Name: b.name()}}}
		if b.flag("const", false) && s.dependsOn(self) != "" {
			return s.obstacleAt(b.header, s.dependsOn(self), fmt.Sprintf("the const variable %q", b.name()))
		}
	}
	return nil
}

func (s *scope) providerObstacle() *Obstacle {
	for _, b := range s.module.each("provider") {
		for _, ref := range b.refs() {
			switch t := s.lookUp(ref.path); {
			case t != nil && s.blind != nil:
				source, _ := s.module.requirement(b.name())
				s.blind[withoutHost(source)] = true
			case t != nil:
				return s.obstacleAt(ref.head, t.variable, fmt.Sprintf("the configuration of provider %q", b.name()))
			}
		}
	}
	return nil
}

func (s *scope) childObstacle() *Obstacle {
	for _, call := range s.module.each("module") {
		variable := s.reaches(call)
		if variable == "" {
			continue
		}
		if child := s.child(call); child != nil {
			if found := child.obstacle(); found != nil {
				return found
			}
		} else if mayConfigureProviders(call) {
			return s.obstacleAt(call.header, variable, fmt.Sprintf("the unreadable or uninstalled module %q", call.name()))
		}
	}
	return nil
}

// mayConfigureProviders is false for the calls whose modules the engine allows no provider block.
func mayConfigureProviders(call *block) bool {
	return !slices.ContainsFunc(call.attrs, func(a *attribute) bool {
		return a.name == "count" || a.name == "for_each" || a.name == "depends_on"
	})
}
