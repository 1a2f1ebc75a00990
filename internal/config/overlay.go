package config

import (
	"path/filepath"
	"slices"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/diag"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/value"
)

// An overlay is the terragrunt.autoinclude.hcl beside a stack file. It wins over that file as a child
// does over a shallow include. What it replaces is not evaluated, so that may name values which are missing.

func (e *evaluation) addOverlay() error {
	name, path := filepath.Base(e.path), filepath.Join(e.dir, AutoincludeFile)
	if name != StackFile && name != StackFile+".json" && (e.path != e.file || e.path == path) {
		return nil
	}
	if !e.opts.Cache.isFile(path) {
		if e.path != e.file { // a stack's own folder is watched in any case
			e.noteProbe(path)
		}
		return nil
	}
	n, err := e.loader.parse(e.opts.Cache, path)
	if err != nil {
		return err
	}
	if nested := n.child("include"); nested != nil {
		return diag.At(nested.place, "An autoinclude cannot include a file", "Move the block to "+name+".")
	}
	e.noteRead(path)
	e.overlay = e.newFrame(n, nil)
	return nil
}

// replaced reports whether the overlay has a block that takes the place of n, a block of this file.
func (f *frame) replaced(n *node) bool {
	return f.overlay != nil && f != f.overlay && n.schema.merge != mergeAlways &&
		slices.ContainsFunc(f.overlay.node.children, func(other *node) bool { return other.kind == n.kind && other.name == n.name })
}

// lessOverlaid returns x, or if it is the stack file's inputs, those that the overlay does not set.
func (f *frame) lessOverlaid(x *expression) (*expression, error) {
	if f.overlay == nil || f != f.own || x != f.node.attr("inputs") {
		return x, nil
	}
	native, ok := x.Expression.(hclsyntax.Expression)
	over := f.overlay.node.attr("inputs")
	if !ok || over == nil {
		return x, nil
	}
	start := len(f.uses)
	set, err := f.overlay.evaluate(over, cty.DynamicPseudoType)
	f.uses = f.uses[:start]
	return &expression{Expression: withoutKeys(native, value.Members(set.value)), name: x.name}, err
}

// withoutKeys drops items that are written out, from an object or from the arguments of merge.
func withoutKeys(x hclsyntax.Expression, keys map[string]cty.Value) hclsyntax.Expression {
	switch x := x.(type) {
	case *hclsyntax.ObjectConsExpr:
		less := *x
		less.Items = lists.Filter(x.Items, func(item hclsyntax.ObjectConsItem) bool {
			name, written := writtenKey(item.KeyExpr)
			_, set := keys[name]
			return !written || !set
		})
		return &less
	case *hclsyntax.FunctionCallExpr:
		if x.Name == "merge" {
			less := *x
			less.Args = lists.Map(x.Args, func(arg hclsyntax.Expression) hclsyntax.Expression { return withoutKeys(arg, keys) })
			return &less
		}
	}
	return x
}
