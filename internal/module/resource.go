package module

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/funcs"
	"github.com/terrace-iac/terrace/internal/value"
)

// Resource is the block that declares a resource instance. It needs no files any more. A nil
// Resource is one whose block was not found: it ignores nothing and sets nothing.
//
// A path leads into the instance's attributes by names, keys, and indexes in digits.
type Resource struct {
	block *block
	in    *instance
}

// Resources returns a function that finds the block of a managed resource instance by its address,
// in m or in a module that init has installed for it. inputs are the root module's. The function
// and its results are for one goroutine.
func (m *Module) Resources(inputs map[string]cty.Value) func(address string) *Resource {
	received := map[string]cty.Value{}
	for name, input := range inputs {
		if v := m.Variables[name]; v != nil {
			received[name], _ = v.Receive(input)
		}
	}
	installed, instances := m.installed(), map[string]*instance{"": newInstance(m, received, funcs.Pure())}
	return func(address string) *Resource {
		in, key, names := instances[""], "", namesIn(address)
		for ; in != nil && len(names) > 2 && names[0] == "module"; names = names[2:] {
			key = strings.TrimPrefix(key+"."+names[1], ".")
			if instances[key] == nil {
				instances[key] = in.child(names[1], installed[key])
			}
			in = instances[key]
		}
		if name := "resource." + strings.Join(names, "."); in != nil && in.named[name] != nil {
			return &Resource{block: in.named[name], in: in}
		}
		return nil
	}
}

// namesIn returns the parts of an address that are no keys.
func namesIn(address string) []string {
	path, diags := hclsyntax.ParseTraversalAbs([]byte(address), "", hcl.InitialPos)
	if diags.HasErrors() {
		return nil
	}
	names := []string{path.RootName()}
	for i := range path {
		if name := step(path, i); name != "" {
			names = append(names, name)
		}
	}
	return names
}

// Ignored returns the paths in ignore_changes. For `all` there is one, which is empty.
func (r *Resource) Ignored() (paths [][]string) {
	if r == nil {
		return nil
	}
	for _, lifecycle := range ofKind(r.block.blocks, "lifecycle") {
		a := lifecycle.attr("ignore_changes")
		if a == nil {
			continue
		}
		items, diags := hcl.ExprList(a.expr)
		if diags.HasErrors() && hcl.ExprAsKeyword(a.expr) == "all" {
			return [][]string{{}}
		}
		if len(items) > 0 { // an override file's list replaces the first
			paths = nil
		}
		for _, item := range items {
			if path := pathOf(item); path != nil {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

func pathOf(expr hcl.Expression) (path []string) {
	traversal, diags := hcl.AbsTraversalForExpr(expr)
	if diags.HasErrors() { // old code quotes it
		quoted, _ := expr.Value(nil)
		if traversal, diags = hclsyntax.ParseTraversalAbs([]byte(asString(quoted)), "", hcl.InitialPos); diags.HasErrors() {
			return nil
		}
	}
	for _, part := range traversal {
		switch part := part.(type) {
		case hcl.TraverseRoot:
			path = append(path, part.Name)
		case hcl.TraverseAttr:
			path = append(path, part.Name)
		case hcl.TraverseIndex:
			path = append(path, asString(part.Key))
		}
	}
	return path
}

// Sets reports whether the code surely decides what is at a path, and is not known to want
// something other than actual there. What is unset, null or empty is left to the provider.
func (r *Resource) Sets(path []string, actual cty.Value) bool {
	return r != nil && r.in.sets(r.block, path, value.Plain(actual))
}

// HasArgument reports whether the code writes name with an equals sign, and so not as a block.
func (r *Resource) HasArgument(name string) bool { return r != nil && r.block.attr(name) != nil }

// LeavesOpen reports whether the code surely gives a list no item, in an argument or in blocks.
func (r *Resource) LeavesOpen(name string) bool {
	isEmpty := func(a *attribute) bool {
		v := r.in.evaluate(a.expr)
		return v.IsKnown() && !hasMembers(v)
	}
	if a := r.block.attr(name); a != nil {
		return isEmpty(a)
	}
	return len(ofKind(r.block.blocks, name)) == 0 && !slices.ContainsFunc(ofKind(r.block.blocks, "dynamic"), func(b *block) bool {
		return b.name() == name && (b.attr("for_each") == nil || !isEmpty(b.attr("for_each")))
	})
}

func (in *instance) sets(b *block, path []string, actual cty.Value) bool {
	if a := b.attr(path[0]); a != nil {
		return decides(in.evaluate(a.expr), path[1:], actual)
	}
	nested := ofKind(b.blocks, path[0])
	for _, dynamic := range ofKind(b.blocks, "dynamic") {
		if each := dynamic.attr("for_each"); dynamic.name() == path[0] && each != nil && hasMembers(in.evaluate(each.expr)) {
			nested = append(nested, ofKind(dynamic.blocks, "content")...)
		}
	}
	return slices.ContainsFunc(nested, func(b *block) bool { return len(path) <= 2 || in.sets(b, path[2:], actual) })
}

func hasMembers(v cty.Value) bool { return len(value.Members(v))+len(value.Items(v)) > 0 }

func decides(wanted cty.Value, path []string, actual cty.Value) bool {
	switch {
	case !wanted.IsKnown() || wanted.IsNull():
		return false
	case wanted.Type().IsPrimitiveType():
		return asString(wanted) != "" && asString(wanted) == asString(actual)
	case len(path) == 0:
		return hasMembers(wanted)
	case value.IsSequence(wanted):
		return slices.ContainsFunc(value.Items(wanted), func(item cty.Value) bool { return decides(item, path[1:], actual) })
	}
	member, ok := value.Attr(wanted, path[0])
	if !ok {
		return actual.IsNull()
	}
	return decides(member, path[1:], actual)
}
