package module

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/funcs"
)

// ReadsOutside reports whether a plan of m can see anything but its variables and its own resources:
// through a data source, an ephemeral resource, an import, a file or a provider's function, in m or
// in any module below it. A module that is neither local nor installed counts as one that does.
func (m *Module) ReadsOutside() bool { return m.hasBlock((*block).readsOutside) }

// ReadsBeyondStates is ReadsOutside without terraform_remote_state.
func (m *Module) ReadsBeyondStates() bool {
	return m.hasBlock(func(b *block) bool { return b.readsOutside() && !b.readsState() })
}

func (m *Module) hasBlock(test func(*block) bool) bool {
	installed, seen := m.installed(), map[string]bool{}
	var reads func(m *Module, key string) bool
	reads = func(m *Module, key string) bool {
		if seen[realPath(m.Dir)] {
			return false
		}
		seen[realPath(m.Dir)] = true
		own := slices.ContainsFunc(m.files, func(f *file) bool { return slices.ContainsFunc(f.blocks, test) })
		return own || slices.ContainsFunc(m.Calls, func(call Call) bool {
			key := strings.TrimPrefix(key+"."+call.Name, ".")
			dir, local := m.localDir(call.Source)
			if !local {
				dir = installed[key]
			}
			child, err := m.parser.Load(dir, m.tofu)
			return err != nil || reads(child, key)
		})
	}
	return reads(m, "")
}

func (b *block) readsOutside() bool {
	return slices.Contains([]string{"data", "ephemeral", "import"}, b.kind) ||
		(b.kind == "check" && len(ofKind(b.blocks, "data")) > 0) || b.callsOutside()
}

func (b *block) callsOutside() bool {
	return slices.ContainsFunc(b.attrs, func(a *attribute) bool { return callsOutside(a.expr) }) ||
		slices.ContainsFunc(b.blocks, (*block).callsOutside)
}

func callsOutside(expr hcl.Expression) (found bool) {
	native, ok := expr.(hclsyntax.Expression)
	if !ok {
		return slices.ContainsFunc(jsonTemplates(expr), callsOutside)
	}
	_ = hclsyntax.VisitAll(native, func(node hclsyntax.Node) hcl.Diagnostics {
		if call, ok := node.(*hclsyntax.FunctionCallExpr); ok {
			name := strings.TrimPrefix(call.Name, "core::")
			found = found || strings.HasPrefix(name, "provider::") || name == "templatestring" ||
				(name != "abspath" && slices.Contains(funcs.FileNames(), name))
		}
		return nil
	})
	return found
}

// jsonTemplates parses the strings in a JSON expression, keys too.
func jsonTemplates(expr hcl.Expression) (templates []hcl.Expression) {
	add := func(text string) {
		if template, diags := hclsyntax.ParseTemplate([]byte(text), "", hcl.InitialPos); !diags.HasErrors() {
			templates = append(templates, template)
		}
	}
	literal, _ := expr.Value(nil) // with no context, JSON leaves its templates as they are written
	for _, v := range cty.DeepValues(literal) {
		switch {
		case !v.IsKnown() || v.IsNull():
		case v.Type() == cty.String:
			add(v.AsString())
		case v.Type().IsObjectType():
			for name := range v.Type().AttributeTypes() {
				add(name)
			}
		}
	}
	return templates
}
