package check

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/diag"
)

// The places here are looked up only for a finding, so parsing a file again costs little.

func startOf(file string) hcl.Range {
	return hcl.Range{Filename: file, Start: hcl.InitialPos, End: hcl.InitialPos}
}

func contentOf(file string, schema *hcl.BodySchema) *hcl.BodyContent {
	parsed, err := diag.ParseFile(file)
	if err != nil {
		return &hcl.BodyContent{}
	}
	content, _, _ := parsed.Body.PartialContent(schema)
	return content
}

func attribute(name string) *hcl.BodySchema {
	return &hcl.BodySchema{Attributes: []hcl.AttributeSchema{{Name: name}}}
}

// inputsPlace returns where a stack file sets its inputs, or else its start.
func inputsPlace(file string) hcl.Range {
	if inputs := contentOf(file, attribute("inputs")).Attributes["inputs"]; inputs != nil {
		return inputs.NameRange
	}
	return startOf(file)
}

// mockPlace returns where a mock is written, or as near to that as can be told.
func mockPlace(d config.Dependency, name string) hcl.Range {
	schema := &hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{{Type: "dependency", LabelNames: []string{"name"}}}}
	for _, block := range contentOf(d.Range.Filename, schema).Blocks {
		content, _, _ := block.Body.PartialContent(attribute("mock_outputs"))
		mocks := content.Attributes["mock_outputs"]
		if block.Labels[0] != d.Name || mocks == nil {
			continue
		}
		pairs, _ := hcl.ExprMap(mocks.Expr) // any other expression has no pairs
		for _, pair := range pairs {
			if key, _ := pair.Key.Value(nil); key.RawEquals(cty.StringVal(name)) {
				return pair.Key.Range()
			}
		}
		return mocks.NameRange
	}
	return d.Range
}

// sourceText returns the code at a place, or "".
func sourceText(place hcl.Range) string {
	src, _ := diag.Read(place.Filename)
	return string(place.SliceBytes(src))
}
