package config

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/zclconf/go-cty/cty"
	"pgregory.net/rapid"

	"github.com/terrace-iac/terrace/internal/testkit"
	"github.com/terrace-iac/terrace/internal/value"
)

const mixedLocals = `locals {
  s    = "a$${b}%%{c}\"\n$"
  k    = "id"
  n    = -2
  yes  = true
  set  = toset(["x", "y"])
  list = tolist(["p", "q"])
  m    = { real = "r", for = "f" }
  hush = sensitive("secret")
}
`

// mixedText draws an expression of type string that mixes locals and outputs.
func mixedText(depth int) *rapid.Generator[string] {
	leaves := rapid.SampledFrom([]string{
		`local.s`, `local.hush`, `"{"`, `"%"`, `dependency.up.outputs.id`, `dependency.up.outputs[local.k]`, `local.m[dependency.up.outputs.id]`,
		`tostring(dependency.up.outputs.n - local.n * -local.n)`, `jsonencode(dependency.up.outputs.list[*].a[local.n + 2])`,
		`jsonencode(dependency.up.outputs.list.*.a[local.n + 2])`, `jsonencode(local.list == dependency.up.outputs.names)`,
	})
	if depth == 0 {
		return leaves
	}
	forms := rapid.SampledFrom([]string{
		`"${%s}${%s}"`, `"$${x}${%s}%%%%{y} $ ${%s}"`, `"${upper(%s)}%.0s"`, "(<<-E\n  one ${%s}\n    two ${%s}\n  E\n)",
		`(local.yes ? %s : %s)`, `(local.yes ? %s : local.m.none)%.0s`, `(dependency.up.outputs.n > local.n ? %s : %s)`,
		`try(local.m.none, dependency.up.outputs.none, %s, %s)`, `format("%%s-%%s", [%s, %s]...)`,
		`"%%{ if dependency.up.outputs.n > 9 }${%s}%%{ else ~} ${%s}%%{ endif }"`, `"%%{ for k, v in local.set }${k}${%s}${v}%%{ endfor }${%s}"`,
		`jsonencode({ plain = %s, (local.k) = 1, "${%s}" = local.set })`, `jsonencode({ for k, v in local.m : %s => "${k}${%s}"... if v != local.k })`,
		`jsonencode([for local in dependency.up.outputs.list : [local.a, "%.0s%.0s"]])`, `jsonencode([for dependency in local.list : dependency])%.0s%.0s`,
	})
	return rapid.OneOf(leaves, rapid.Custom(func(t *rapid.T) string {
		return fmt.Sprintf(forms.Draw(t, "form"), mixedText(depth-1).Draw(t, "first"), mixedText(depth-1).Draw(t, "second"))
	}))
}

func TestAnAutoincludeGivesWhatItsTextWouldInTheStack(t *testing.T) {
	list, _ := value.FromJSON([]byte(`[{"a": [1, 2]}, {"a": [3, 4]}]`))
	opts := Options{Upstream: offering(Outputs{Values: map[string]cty.Value{
		"id": cty.StringVal("real"), "n": cty.NumberIntVal(7), "list": list, "names": value.Strings([]string{"p", "q"}),
	}})}
	dir := testkit.Tree(t, "-- up/terragrunt.hcl --\n-- generated/terragrunt.hcl --\n")
	rapid.Check(t, func(r *rapid.T) {
		body := "dependency \"up\" { config_path = \"../up\" }\ninputs = { it = " + mixedText(3).Draw(r, "text") + " }\n"
		testkit.Write(t, filepath.Join(dir, "whole", StackFile), mixedLocals+body)
		testkit.Write(t, filepath.Join(dir, BlueprintFile), mixedLocals+"unit \"u\" {\nsource = \"s\"\npath = \"p\"\nautoinclude {\n"+body+"}\n}\n")
		want, err := resolve(newLoader(dir), "whole", opts)
		if err != nil {
			r.Fatal(err)
		}
		components, err := newLoader(dir).Blueprint(t.Context(), filepath.Join(dir, BlueprintFile))
		if err != nil {
			r.Fatal(err)
		}
		file := components[0].Files[0]
		testkit.Write(t, filepath.Join(dir, "generated", file.Name), string(file.Text))
		got, err := resolve(newLoader(dir), "generated", opts)
		if err != nil || !got.Inputs["it"].Value.RawEquals(want.Inputs["it"].Value) || (strings.Contains(string(file.Text), "secret") && !file.Secret) {
			r.Fatalf("%s\ngives %v, %v; want %#v", file.Text, got, err, want.Inputs["it"].Value)
		}
	})
}
