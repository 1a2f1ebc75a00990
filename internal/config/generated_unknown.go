package config

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/terrace-iac/terrace/internal/value"
)

// An unknown within a string of generated code leaves the code's shape known. For a preview,
//
//	contents = "provider \"x\" { host = \"https://${dependency.a.outputs.host}\" }"
//
// becomes a file with a variable, and an input for that which is unknown:
//
//	provider "x" { host = "https://${var.terrace_generated_0}" }
//	variable "terrace_generated_0" { type = string }

// pieces evaluates the parts of a template one by one. It returns nil for any other expression.
func (f *frame) pieces(x *expression) (pieces []attr) {
	template, ok := x.Expression.(*hclsyntax.TemplateExpr)
	if !ok {
		return nil
	}
	for _, part := range template.Parts {
		start := len(f.uses)
		v, err := f.compute(&expression{Expression: part, name: x.name})
		if err == nil {
			v, err = convert.Convert(v, cty.String)
		}
		if err != nil || v.IsNull() {
			return nil
		}
		pieces = append(pieces, attr{value: v, place: part.Range(), uses: slices.Clone(f.uses[start:])})
	}
	return pieces
}

// ForPreview returns c with such files and inputs in the place of its unknown generated code, if all of
// that can be so replaced. The result must never be applied.
func (c *Config) ForPreview() *Config {
	if !c.HasUnknown(PartGenerated) || c.OpenInputs || c.document.unknown(PartGenerated, "generate") != nil {
		return c
	}
	preview := *c
	preview.Generate, preview.Inputs = nil, map[string]Input{}
	maps.Copy(preview.Inputs, c.Inputs)
	for _, b := range c.document.all("generate") {
		g, err := readGenerate(b)
		if err != nil {
			return c
		}
		if g.Partial = b.unknown(PartGenerated) != nil && !g.Disabled; g.Partial {
			if g.Contents = preview.withVariables(g.Path, b); g.Contents == "" {
				return c
			}
		}
		preview.Generate = append(preview.Generate, g)
	}
	preview.Unknowns = slices.DeleteFunc(slices.Clone(c.Unknowns), func(u Unknown) bool { return u.Part == PartGenerated })
	return &preview
}

// withVariables returns the contents of a generate block, and adds its inputs. It is "" if that cannot be done.
func (c *Config) withVariables(file string, b *block) string {
	for name, a := range b.attrs {
		if name != "contents" && !a.known() {
			return ""
		}
	}
	stem, extension := strings.TrimSuffix(file, path.Ext(file)), path.Ext(file)
	if (extension != ".tf" && extension != ".tofu") || path.Dir(file) != "." || strings.HasSuffix(stem, "override") {
		return ""
	}
	var code, variables strings.Builder
	var places []int
	for _, piece := range b.attrs["contents"].pieces {
		if piece.known() {
			code.WriteString(value.Plain(piece.value).AsString())
			continue
		}
		name := fmt.Sprint("terrace_generated_", len(c.Inputs))
		c.Inputs[name], places = Input{Value: piece.value, Range: piece.place, Uses: piece.uses}, append(places, code.Len())
		fmt.Fprintf(&code, "${var.%s}", name)
		fmt.Fprintf(&variables, "\nvariable %q {\n  type = string\n}\n", name)
	}
	if len(places) == 0 || !allWithinStrings([]byte(code.String()), places) {
		return ""
	}
	return code.String() + "\n" + variables.String()
}

// allWithinStrings reports whether an interpolation starts at each place, in a block that may use a variable.
func allWithinStrings(code []byte, places []int) bool {
	file, diags := hclsyntax.ParseConfig(code, "", hcl.InitialPos)
	if diags.HasErrors() {
		return false
	}
	tokens, _ := hclsyntax.LexConfig(code, "", hcl.InitialPos) // it has been parsed
	return !slices.ContainsFunc(places, func(at int) bool {
		interpolates := slices.ContainsFunc(tokens, func(t hclsyntax.Token) bool {
			return t.Type == hclsyntax.TokenTemplateInterp && t.Range.Start.Byte == at
		})
		return !interpolates || !slices.ContainsFunc(file.Body.(*hclsyntax.Body).Blocks, func(b *hclsyntax.Block) bool {
			return b.Body.Range().ContainsOffset(at) && slices.Contains([]string{"resource", "data", "ephemeral", "locals", "output", "provider", "module", "check"}, b.Type)
		})
	})
}
