package module

import (
	"testing"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"

	"github.com/terrace-iac/terrace/internal/testkit"
)

func TestStaticOutput(t *testing.T) {
	text := cty.UnknownVal(cty.String)
	for code, c := range map[string]struct {
		want   cty.Value
		always bool
	}{
		`"gold"`:                      {cty.StringVal("gold"), true},
		`local.port`:                  {cty.NumberIntVal(80), true},
		`var.zones`:                   {cty.UnknownVal(cty.List(cty.String)), false},
		`var.spec.size`:               {cty.UnknownVal(cty.Number), false},
		`upper("a")`:                  {text, false},
		`module.inner.name`:           {text, false},
		`{ id = terraform_data.a.x }`: {cty.ObjectVal(map[string]cty.Value{"id": cty.DynamicVal}), true},
		`terraform_data.a.id`:         {cty.DynamicVal, true},
		`terraform_data.a.output`:     {cty.DynamicVal, false},
		`module.many[0].name`:         {cty.DynamicVal, false},
		`var.anything`:                {cty.DynamicVal, false},
		`local.loop`:                  {cty.DynamicVal, false},
		`provider::p::f()`:            {cty.DynamicVal, false},
		`null`:                        {cty.DynamicVal, false},
	} {
		m, err := (&Parser{}).Load(testkit.Tree(t, `-- main.tf --
variable "zones" { type = list(string) }
variable "spec" { type = object({ size = optional(number, 1) }) }
variable "anything" { default = "a" }
locals {
  port = 80
  loop = local.loop
}
module "inner" { source = "./inner" }
module "many" {
  source = "./inner"
  count  = 1
}
output "it" { value = `+code+` }
-- inner/main.tf --
variable "name" { type = string }
output "name" { value = var.name }
`), true)
		if err != nil {
			t.Fatal(err)
		}
		if got := m.StaticOutput("it", map[string]function.Function{"upper": stdlib.UpperFunc}); !got.RawEquals(c.want) || m.AlwaysHasOutput() != c.always {
			t.Errorf("%s: got %#v, never null: %t", code, got, m.AlwaysHasOutput())
		}
	}
}
