package plan

import (
	"testing"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/value"
)

const refinedOutputs = `
-- main.tf --
resource "terraform_data" "new" {}
locals {
  id = terraform_data.new.id
}
output "prefix" { value = "arn:${local.id}" }
output "bounds" { value = local.id == "" ? 1 : 3 }
output "length" { value = local.id == "" ? tolist(["a"]) : tolist(["a", "b"]) }
output "nullable" { value = local.id == "" ? "x" : null }
output "inside" { value = { ids = toset(["a:${local.id}", "b:${local.id}"]) } }
output "secret" {
  value     = "key:${local.id}"
  sensitive = true
}
`

func beginningWith(prefix string) cty.Value {
	return cty.UnknownVal(cty.String).Refine().NotNull().StringPrefixFull(prefix).NewValue()
}

func TestOutputsKeepWhatIsKnownOfAnUnknown(t *testing.T) {
	eachEngine(t, refinedOutputs, func(s *stack) {
		if !s.since("1.6") {
			s.Skip("this engine knows nothing of an unknown but its type")
		}
		p := s.plan()
		for name, want := range map[string]cty.Value{
			"prefix":   beginningWith("arn:"),
			"bounds":   cty.UnknownVal(cty.Number).Refine().NotNull().NumberRangeInclusive(val("1"), val("3")).NewValue(),
			"length":   cty.UnknownVal(cty.List(cty.String)).Refine().NotNull().CollectionLengthLowerBound(1).CollectionLengthUpperBound(2).NewValue(),
			"nullable": cty.UnknownVal(cty.String),
			"inside":   cty.ObjectVal(map[string]cty.Value{"ids": cty.SetVal([]cty.Value{beginningWith("a:"), beginningWith("b:")})}),
			"secret":   beginningWith("key:").Mark(value.Sensitive),
		} {
			wantValue(s, name, p.Outputs[name], want)
		}
		s.apply(p)
	})
}

// refinedValue is an output's msgpack: a type, and an unknown with the given refinements.
func refinedValue(ty, refinements string) []byte {
	return rawValue("\x92\xc4" + string([]byte{byte(len(ty))}) + ty + "\xc7" + string([]byte{byte(len(refinements)), extRefinedUnknown}) + refinements)
}

var senselessRefinements = map[string]struct {
	packed []byte
	want   cty.Type
}{
	"no map":              {refinedValue(`"string"`, "\x01\x01"), cty.String},
	"null for certain":    {refinedValue(`"string"`, "\x81\x01\xc3"), cty.String},
	"a number's prefix":   {refinedValue(`"number"`, "\x81\x02\xa1a"), cty.Number},
	"crossed bounds":      {refinedValue(`"number"`, "\x82\x03\x92\x05\xc3\x04\x92\x01\xc3"), cty.Number},
	"a huge bound":        {refinedValue(`"number"`, "\x81\x03\x92\xaa1e99999999\xc3"), cty.Number},
	"a huge fixed length": {refinedValue(`["list","bool"]`, "\x83\x01\xc2\x05\xce\x7f\xff\xff\xff\x06\xce\x7f\xff\xff\xff"), cty.List(cty.Bool)},
	"any type":            {refinedValue(`"dynamic"`, "\x81\x01\xc2"), cty.DynamicPseudoType},
	"no type":             {rawValue("\xc7\x03\x0c\x81\x01\xc2"), cty.DynamicPseudoType},
}

func TestSenselessRefinementsAreDropped(t *testing.T) {
	for name, c := range senselessRefinements {
		p, err := ReadFile(savedPlan(t, usual(output(c.packed))))
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		wantValue(t, name, p.Outputs["o"], cty.UnknownVal(c.want))
	}
}

// These are samples of what has been stored, and must keep opening.
func TestUnknownOutputsOfEachStoredVersion(t *testing.T) {
	const rest = `"value": [null], "unknown": [true], "type": ["list", "string"]}}}`
	for text, want := range map[string]cty.Value{
		`{"format_version": 1, "outputs": {"o": {` + rest:                                      cty.UnknownVal(cty.String),
		`{"format_version": 2, "outputs": {"o": {"refinements": ["xwcMggHCAqJhOg=="], ` + rest: beginningWith("a:"),
	} {
		p, err := Unmarshal([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		wantValue(t, text, p.Outputs["o"], cty.ListVal([]cty.Value{want}))
	}
}
