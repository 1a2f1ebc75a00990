package value

import (
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
)

// Literal returns a known value without marks as HCL. It mends hclwrite, which leaves the key "for"
// bare, where it would start a for expression.
func Literal(v cty.Value) hclwrite.Tokens {
	tokens := hclwrite.TokensForValue(v)
	for _, token := range tokens {
		if token.Type == hclsyntax.TokenIdent && string(token.Bytes) == "for" {
			token.Bytes = []byte(`"for"`)
		}
	}
	return tokens
}

// Converted turns the text of a tuple or an object into the collection that ty is, if it is one.
func Converted(ty cty.Type, text string) string {
	switch {
	case ty.IsListType():
		return "tolist(" + text + ")"
	case ty.IsSetType():
		return "toset(" + text + ")"
	case ty.IsMapType():
		return "tomap(" + text + ")"
	}
	return text
}
