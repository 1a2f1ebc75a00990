package config

import (
	"bytes"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/diag"
	"github.com/terrace-iac/terrace/internal/value"
)

// catalogAttr says that a block's relative source counts from where the file lies in its catalog, and
// not from where it is generated.
const catalogAttr = "update_source_with_cas"

// RebaseSources returns the text of a stack file or a blueprint, with what rebase makes of each source
// that counts from the catalog. It is nil if the file has none.
func RebaseSources(path string, rebase func(source string) (string, error)) ([]byte, error) {
	if text, err := diag.Read(path); err != nil || !bytes.Contains(text, []byte(catalogAttr)) {
		return nil, nil //nolint:nilerr // the file is copied as it is, and whoever runs it reports it
	}
	file, err := documentAt(path).parse()
	if err != nil {
		return nil, err
	}
	var text []byte
	for _, n := range slices.Backward(file.children) {
		source, flag := n.attr("source"), n.attr(catalogAttr)
		if n.schema.freeform || source == nil || flag == nil {
			continue
		}
		on, diags := flag.Value(nil)
		if diags.HasErrors() || on.Type() != cty.Bool || on.IsNull() {
			return nil, diag.At(flag.Range(), "Invalid "+catalogAttr, "It is read before anything is evaluated, so write true or false.")
		}
		if on.False() {
			continue
		}
		written, ok := writtenKey(source)
		if !ok || isTemplate(source.Expression, written) {
			return nil, diag.At(source.Range(), "The source is computed", "With "+catalogAttr+", the source must be a plain string.")
		}
		rebased, err := rebase(written)
		if err != nil {
			return nil, diag.At(source.Range(), "Invalid source", err.Error())
		}
		if text == nil {
			text = slices.Clone(file.text)
		}
		text = slices.Replace(text, source.Range().Start.Byte, source.Range().End.Byte, value.Literal(cty.StringVal(rebased)).Bytes()...)
	}
	return text, nil
}

// isTemplate finds the interpolation in a JSON string, which an evaluation with no context takes for text.
func isTemplate(x hcl.Expression, text string) bool {
	_, native := x.(hclsyntax.Expression)
	return !native && bytes.Contains([]byte(text), []byte("${"))
}
