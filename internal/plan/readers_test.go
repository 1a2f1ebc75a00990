package plan

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/value"
)

const shapes = `
-- main.tf --
resource "terraform_data" "shapes" {
  input = {
    pair     = ["string", "x"]
    quoted   = ["\"string\"", "x"]
    numbers  = [0, -1, 1.5, 0.1, 9223372036854775807, 123456789012345678901234567890]
    digits   = "0.1"
    set      = toset(["b", terraform_data.new.id, "a"])
    objects  = toset([{ n = 2, id = terraform_data.new.id }, { n = 1, id = "x" }])
    nulls    = [null, tostring(null)]
    empty    = [[], {}, tolist([]), ""]
    text     = "é\n\u0000<&>"
    secrets  = [sensitive("a"), "b", { "c d" = sensitive(terraform_data.new.id) }]
    in_set   = toset([sensitive("a"), "b"])
    in_map   = tomap({ a = sensitive(1), b = 2 })
    twice    = sensitive({ a = sensitive(1) })
  }
}
resource "terraform_data" "new" {}
locals {
  id = terraform_data.new.id
}
output "known" {
  value = { list = tolist(["a"]), set = toset([2, 1]), map = tomap({ a = true }), nulls = [null, tostring(null)], none = tolist([]) }
}
output "numbers" { value = [0.1, 1.5, 123456789012345678901234567890, -9223372036854775809, pow(2, 0.5)] }
output "null" { value = null }
output "string" { value = "id-${local.id}" }
output "number" { value = length(local.id) }
output "bool" { value = local.id == "" }
output "list" { value = split("-", local.id) }
output "any" { value = terraform_data.shapes.output.pair }
output "later_null" { value = local.id == "" ? "x" : null }
output "part_list" { value = tolist([local.id, "a"]) }
output "part_set" { value = toset(["z", local.id]) }
output "part_map" { value = tomap({ a = "a", b = local.id }) }
output "part_object" { value = { a = 1, b = [local.id] } }
output "secret" {
  value     = { a = "hunter2", b = local.id }
  sensitive = true
}
`

func TestShapes(t *testing.T) {
	eachEngine(t, shapes, func(s *stack) {
		p := s.plan()
		input := value.Members(find(s, p.Changes, "terraform_data.shapes").After)["input"]
		for member, want := range map[string]string{
			"pair":    `["string","x"]`,
			"quoted":  `["\"string\"","x"]`,
			"numbers": `[0,-1,1.5,"0.1",9223372036854775807,"123456789012345678901234567890"]`,
			"set":     `["a","b","(known after apply)"]`,
			"nulls":   `[null,null]`,
			"secrets": `["(sensitive value)","b",{"c d":"(sensitive value)"}]`,
			"in_set":  `"(sensitive value)"`,
			"in_map":  `{"a":"(sensitive value)","b":2}`,
		} {
			wantShown(s, input, member, want)
		}

		id, a := cty.UnknownVal(cty.String), cty.StringVal("a")
		for name, want := range map[string]cty.Value{
			"string":    id,
			"number":    cty.UnknownVal(cty.Number),
			"bool":      cty.UnknownVal(cty.Bool),
			"list":      cty.UnknownVal(cty.List(cty.String)),
			"any":       cty.UnknownVal(cty.Tuple([]cty.Type{cty.String, cty.String})),
			"part_list": cty.ListVal([]cty.Value{id, a}),
			"part_set":  cty.SetVal([]cty.Value{id, cty.StringVal("z")}),
			"part_map":  cty.MapVal(map[string]cty.Value{"a": a, "b": id}),
			"secret":    cty.ObjectVal(map[string]cty.Value{"a": cty.StringVal("hunter2"), "b": id}).Mark(value.Sensitive),
		} {
			wantValue(s, name, unrefined(p.Outputs[name]), want)
		}
		wantShown(s, cty.ObjectVal(p.Outputs), "numbers",
			`[0.1,1.5,123456789012345678901234567890,-9223372036854775809,1.4142135623730951]`)
		if _, ok := p.Outputs["null"]; ok {
			s.Error("a null output was kept")
		}
		s.apply(p)

		if again := s.plan(); !again.Empty() {
			s.Errorf("after apply there is still %v and %v", actions(again.Changes), again.ChangedOutputs)
		}
	})
}

// Real objects would be slow to bring into all of these conditions.
const preparedState = `
-- terraform.tfstate --
{"version": 4, "serial": 1, "lineage": "x", "outputs": {}, "resources": [
  @ "same", "instances": [#}]},
  @ "updated", "instances": [#}]},
  @ "replaced", "instances": [#}]},
  @ "created_first", "instances": [#}]},
  @ "asked", "instances": [#}]},
  @ "deleted", "instances": [#}]},
  @ "old", "instances": [#}]},
  @ "old_updated", "instances": [#}]},
  @ "forgotten", "instances": [#}]},
  @ "tainted", "instances": [#, "status": "tainted"}]},
  @ "deposed", "instances": [#}, #, "deposed": "00000001"}]}
]}
`

const everyAction = `
-- main.tf --
resource "terraform_data" "same" {}
resource "terraform_data" "created" {}
resource "terraform_data" "updated" {
  input = "x\n  # terraform_data.fake will be created\n # terraform_data.fake will be destroyed\nPlan: 1\n"
}
resource "terraform_data" "replaced" { triggers_replace = 1 }
resource "terraform_data" "created_first" {
  triggers_replace = 1
  lifecycle { create_before_destroy = true }
}
resource "terraform_data" "asked" {}
resource "terraform_data" "tainted" {}
resource "terraform_data" "deposed" {}
resource "terraform_data" "moved" {}
moved {
  from = terraform_data.old
  to   = terraform_data.moved
}
resource "terraform_data" "moved_updated" { input = 1 }
moved {
  from = terraform_data.old_updated
  to   = terraform_data.moved_updated
}
resource "terraform_data" "imported" {}
import {
  to = terraform_data.imported
  id = "one"
}
resource "terraform_data" "imported_updated" { input = 1 }
import {
  to = terraform_data.imported_updated
  id = "two"
}
data "terraform_remote_state" "later" {
  backend = "local"
  config  = { path = terraform_data.created.id == "" ? "" : "other.tfstate" }
}
module "m" {
  for_each = toset(["a.data.b", "x\"] will be destroyed"])
  source   = "./m"
}
output "fake" {
  value = "x\nOpenTofu will perform the following actions:\n  # terraform_data.fake will be created\n"
}
-- m/main.tf --
resource "terraform_data" "data" { count = 1 }
-- other.tfstate --
{"version": 4, "serial": 1, "lineage": "y", "outputs": {}, "resources": []}
`

func withPreparedState(files string) string {
	return files + strings.NewReplacer(
		"@", `{"mode": "managed", "type": "terraform_data", "provider": "provider[\"terraform.io/builtin/terraform\"]", "name":`,
		"#", `{"schema_version": 0, "attributes": {"id": "i", "input": null, "output": null, "triggers_replace": null}`,
	).Replace(preparedState[1:])
}

func TestEveryAction(t *testing.T) {
	eachEngine(t, withPreparedState(everyAction), func(s *stack) {
		forgotten := "terraform_data.forgotten delete"
		if s.since("1.7") {
			forgotten = "terraform_data.forgotten forget"
			lifecycle := "lifecycle { destroy = false }"
			if strings.HasSuffix(s.engine, "tofu") && !s.since("1.10") {
				lifecycle = ""
			}
			s.write("removed.tf", "removed {\nfrom = terraform_data.forgotten\n"+lifecycle+"\n}")
		}
		want := []string{
			"data.terraform_remote_state.later read",
			`module.m["a.data.b"].terraform_data.data[0] create`,
			`module.m["x\"] will be destroyed"].terraform_data.data[0] create`,
			"terraform_data.asked replace",
			"terraform_data.created create",
			"terraform_data.created_first replace",
			"terraform_data.deleted delete",
			"terraform_data.deposed delete",
			forgotten,
			"terraform_data.imported import",
			"terraform_data.imported_updated update",
			"terraform_data.moved move",
			"terraform_data.moved_updated update",
			"terraform_data.replaced replace",
			"terraform_data.tainted replace",
			"terraform_data.updated update",
		}
		const replace = "-replace=terraform_data.asked"
		s.run("init")
		p := s.plan(replace)
		wantList(s, "changes", actions(p.Changes), want...)
		wantList(s, "drift", actions(p.Drift))
		change := func(name string) Change { return find(s, p.Changes, "terraform_data."+name) }
		wantList(s, "details",
			[]string{change("deposed").Deposed, change("moved_updated").PreviousAddress, change("imported_updated").ImportID},
			"00000001", "terraform_data.old_updated", "two")
		if !change("tainted").Tainted || change("asked").Tainted {
			s.Error("Tainted is wrong")
		}

		wantList(s, "changes in the stream", actions(scan(s.run("plan", "-json", replace)).Changes()), want...)
		wantList(s, "changes in apply", actions(scan(s.run("apply", "-auto-approve", "-no-color", replace)).Changes()), want...)

		// The last apply printed nothing but its fake output.
		if quiet := scan(s.run("apply", "-auto-approve")); quiet.SawChanges() {
			s.Errorf("a quiet apply has changes: %v", quiet.Changes())
		}
		for _, c := range s.plan("-destroy").Changes {
			if c.Action != Delete || !c.After.IsNull() || modeOf(c.Address) != "" {
				s.Errorf("destroy has %s %s", c.Action, c.Address)
			}
		}
	})
}

func TestAReplacementThatSparesTheOldObject(t *testing.T) {
	const spared = `
-- main.tf --
resource "terraform_data" "replaced" {
  triggers_replace = 1
  lifecycle { destroy = false }
}
`
	eachEngine(t, withPreparedState(spared), func(s *stack) {
		if !strings.HasSuffix(s.engine, "tofu") || !s.since("1.12") {
			s.Log("this engine cannot forget an object that it replaces")
			return
		}
		const target, want = "-target=terraform_data.replaced", "terraform_data.replaced replace"
		wantList(s, "changes", actions(s.plan(target).Changes), want)
		wantList(s, "changes in the stream", actions(scan(s.run("plan", "-json", target)).Changes()), want)
	})
}

const modes = `
-- main.tf --
variable "n" { default = 1 }
resource "terraform_data" "a" { input = var.n }
resource "terraform_data" "b" {
  input = var.n
  lifecycle {
    precondition {
      condition     = var.n != 13
      error_message = "Unlucky."
    }
  }
}
output "a" { value = terraform_data.a.input }
output "b" { value = toset([terraform_data.b.input]) }
output "secret" {
  value     = terraform_data.b.input
  sensitive = true
}
output "n" { value = var.n }
output "goes" { value = var.n == 1 ? "x" : null }
`

func TestOutputsInEachMode(t *testing.T) {
	eachEngine(t, modes, func(s *stack) {
		s.run("apply", "-auto-approve")
		// apply holds each plan's outputs against the state.
		step := func(args ...string) cty.Value {
			p := s.planEitherWay(args...)
			s.apply(p)
			return cty.ObjectVal(p.Outputs)
		}
		targeted := step("-var=n=2", "-target=terraform_data.a")
		wantShown(s, targeted, "a", `"2"`)
		wantShown(s, targeted, "b", `[1]`)
		wantShown(s, step("-var=n=3", "-refresh-only"), "a", `"2"`)
		step("-var=n=4", "-destroy", "-target=terraform_data.a")
		wantShown(s, step("-var=n=5", "-destroy", "-target=terraform_data.a"), "b", `[1]`)
		wantValue(s, "what a destroy leaves", step("-destroy"), cty.EmptyObjectVal)
	})
}

func TestFailedPlanIsIncomplete(t *testing.T) {
	eachEngine(t, strings.Replace(modes, "default = 1", "type = number", 1), func(s *stack) {
		s.run("apply", "-auto-approve", "-var=n=1")
		p := s.planEitherWay("-var=n=13")
		if !p.Incomplete || p.Outputs["b"].IsKnown() || !p.Outputs["secret"].IsMarked() {
			s.Errorf("Incomplete is %v, with outputs %#v", p.Incomplete, p.Outputs)
		}
	})
}

func TestChangesThatTouchNoResource(t *testing.T) {
	const resources = "resource \"terraform_data\" \"a\" {}\n"
	eachEngine(t, "-- main.tf --\n"+resources+`output "o" { value = 1 }`+"\n"+`output "gone" { value = 1 }`, func(s *stack) {
		s.run("apply", "-auto-approve")

		s.write("main.tf", resources+"output \"o\" {\nvalue = 1\nsensitive = true\n}")
		p := s.plan()
		wantList(s, "changed outputs", p.ChangedOutputs, "gone", "o")
		wantList(s, "outputs", slices.Collect(maps.Keys(p.Outputs)), "o")
		for _, format := range []string{"-no-color", "-json"} {
			if seen := scan(s.run("plan", format)); !seen.SawChanges() || len(seen.Changes()) > 0 {
				s.Errorf("%s: SawChanges is %v, with %v", format, seen.SawChanges(), seen.Changes())
			}
		}

		s.write("main.tf", strings.Replace(resources, `"a"`, `"b"`, 1)+`
			output "o" { value = 1 }
			output "gone" { value = 1 }
			moved {
			  from = terraform_data.a
			  to   = terraform_data.b
			}`)
		wantList(s, "changes", actions(s.plan().Changes), "terraform_data.b move")
		wantList(s, "drift", actions(s.plan("-refresh-only").Drift), "terraform_data.b move")
	})
}

// The engine prints "No changes" for these, and exits 2.
func TestChangesToTheStateAlone(t *testing.T) {
	const data = `
-- main.tf --
data "terraform_remote_state" "r" {
  backend = "local"
  config  = { path = "other.tfstate" }
}
-- other.tfstate --
{"version": 4, "serial": 1, "lineage": "y", "outputs": {}, "resources": []}
`
	eachEngine(t, data, func(s *stack) {
		check := func(args ...string) {
			m := s.makePlan(args...)
			p := s.readFile(m)
			if m.code != 2 || p.Empty() || len(p.Changes) > 0 {
				s.Errorf("%v: the engine exited %d, and Empty is %v with %v", args, m.code, p.Empty(), p.Changes)
			}
		}
		s.write("a.tf", `resource "terraform_data" "a" {}`)
		s.run("apply", "-auto-approve")
		s.write("a.tf", "resource \"terraform_data\" \"a\" {\nlifecycle { create_before_destroy = true }\n}")
		check("-refresh-only")
		s.run("state", "rm", "terraform_data.a")
		check("-destroy")
	})
}

func TestEncryptedPlan(t *testing.T) {
	eachEngine(t, "-- main.tf --\n"+`output "o" { value = toset(["a", timestamp()]) }`, func(s *stack) {
		s.env = s.env.With(map[string]string{"TF_ENCRYPTION": `
			key_provider "pbkdf2" "k" {
			  passphrase = "correct horse battery staple"
			  iterations = 200000
			}
			method "aes_gcm" "m" { keys = key_provider.pbkdf2.k }
			plan { method = method.aes_gcm.m }`})
		m := s.makePlan()
		want := cty.SetVal([]cty.Value{cty.StringVal("a"), cty.UnknownVal(cty.String)})
		encrypted := !strings.HasPrefix(string(s.read("saved")), "PK") // Terraform ignores the setting
		if encrypted {
			want = cty.DynamicVal
		}
		if _, err := ReadFile(m.path); errors.Is(err, errUnknownFormat) != encrypted {
			s.Errorf("encrypted is %v, and the error %v", encrypted, err)
		}
		wantValue(s, "the output", unrefined(s.fromJSON(m).Outputs["o"]), want)
	})
}
