package check

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/stack"
)

const (
	at3       = " app/terragrunt.hcl:3 "
	noOutputs = "\n-- net/main.tf --\nvariable \"zones\" {}"
	provider  = `
generate "p" {
  path      = "provider.tf"
  if_exists = "overwrite"
  contents  = "provider \"aws\" { region = \"${run_cmd("region")}\" }"
}`
)

type example struct {
	name, tree string
	want       []string
}

func run(t *testing.T, examples []example) {
	for _, e := range examples {
		t.Run(e.name, func(t *testing.T) {
			report, dir := check(t, e.tree)
			expect(t, report, dir, e.want...)
		})
	}
}

func TestOutputs(t *testing.T) {
	const typo = `inputs = { name = dependency.net.outputs.vpcid }`
	const mock = `mock_outputs = { vpcid = "x" };`
	const applied = mock + `mock_outputs_allowed_terraform_commands = ["apply"];`
	run(t, []example{
		{"sound", app(`inputs = { name = dependency.net.outputs.vpc_id, ids = dependency.net.outputs.zones, size = dependency.net.outputs.vpc.port }`), nil},
		{"mistyped", app(typo), []string{"unknown-output" + at3 + `error: net has no output "vpcid"|Did you mean "vpc_id"`}},
		{"each is reported, and the rest still checked", app("inputs = {\nname = dependency.net.outputs.one\nids = [dependency.net.outputs[\"two\"]]\nsize = \"x\"\n}"),
			[]string{"unknown-output app/terragrunt.hcl:4", "unknown-output app/terragrunt.hcl:5", "wrong-type app/terragrunt.hcl:6"}},
		{"try, can and lookup", app(`inputs = { name = try(dependency.net.outputs.a, "x"), size = can(dependency.net.outputs.b) ? dependency.net.outputs.b : 1, key = lookup(dependency.net.outputs, "c", "") }`), nil},
		{"an attribute of an output", app(`inputs = { name = dependency.net.outputs.vpc.idd }`), []string{"invalid" + at3 + `error|"idd"`}},
		{"behind a mock", appWith("", mock, typo), []string{"unknown-output" + at3 + "only hides this", `unmatched-mock app/terragrunt.hcl:10 warning|Did you mean "vpc_id"`}},
		{"behind a mock that only plans merge", appWith("", mock+`mock_outputs_merge_strategy_with_state = "shallow";mock_outputs_allowed_terraform_commands = ["plan"]`, typo),
			[]string{"unknown-output" + at3, "unmatched-mock app/terragrunt.hcl:10"}},
		{"a mock that applies merge", appWith("", mock+`mock_outputs_merge_strategy_with_state = "shallow"`, typo), []string{"unmatched-mock app/terragrunt.hcl:10 An apply uses the mock"}},
		{"a mock merged into an object", appWith("", `mock_outputs = { vpc = { extra = "x" } };mock_outputs_merge_strategy_with_state = "deep_map_only"`,
			`inputs = { name = dependency.net.outputs.vpc.extra }`), nil},
		{"skip_outputs", appWith("", mock+"skip_outputs = true", typo), nil},
		{"no outputs at all", app(typo + noOutputs), []string{"unknown-output" + at3 + "no outputs at all"}},
		{"no outputs, and try", app(`inputs = { name = try(dependency.net.outputs.a, "x") }` + noOutputs), nil},
		{"no outputs, so the mocks stay", appWith("", applied, typo+noOutputs), []string{"unmatched-mock app/terragrunt.hcl:10 An apply uses the mock"}},
		{"no outputs, and mocks that no apply takes", appWith("", mock, typo+noOutputs), []string{"unknown-output" + at3, "unmatched-mock app/terragrunt.hcl:10"}},
		{"no outputs, and one that is not mocked", appWith("", applied, `inputs = { name = dependency.net.outputs.vpcid, key = dependency.net.outputs.other }`+noOutputs),
			[]string{"unknown-output" + at3 + `"other"`, "unmatched-mock app/terragrunt.hcl:10"}},
		{"a generated output", app(typo + "\n-- net/terragrunt.hcl --\ninputs = { zones = [] }\n" +
			"generate \"o\" {\npath = \"o.tf\"\nif_exists = \"skip\"\ncontents = \"output \\\"vpcid\\\" { value = 1 }\"\n}"), nil},
		{"an upstream's hook", app(typo + "\n-- net/terragrunt.hcl --\ninputs = { zones = [] }\nterraform {\n" + strings.ReplaceAll(hook("before_hook", "init", "./write"), ";", "\n") + "\n}"),
			[]string{"not-checked" + at3 + `the hook "h" may`}},
		{"an upstream's provider settings hide nothing", app(typo + "\n-- net/terragrunt.hcl --\ninputs = { zones = [] }" + provider),
			[]string{"unknown-output" + at3, "not-checked net/terragrunt.hcl:1 state is shared"}},
		{"a module that is not downloaded", app(typo + "\n-- net/terragrunt.hcl --\nterraform { source = \"git::https://example.invalid/m.git?ref=v1\" }"),
			[]string{"not-checked app/terragrunt.hcl:9 The outputs of net|not been downloaded", "not-checked net/terragrunt.hcl:1 The inputs"}},
		{"through a file that is read", app("locals { n = read_terragrunt_config(\"../n.hcl\") }\ninputs = { name = local.n.inputs.id }\n-- n.hcl --\n" +
			"dependency \"n\" { config_path = \"net\" }\ninputs = { id = dependency.n.outputs.vpcid }"), []string{"unknown-output n.hcl:2"}},
	})
}

func TestInputs(t *testing.T) {
	extra := func(setting string) string { return `extra_arguments "x" {;commands = ["plan"];` + setting + ";}" }
	const none = "inputs = {}"
	run(t, []example{
		{"missing", app(none), []string{"missing-variable" + at3 + `error|"name"|TF_VAR_name`}},
		{"mistyped", app(`inputs = { namme = "x" }`), []string{"missing-variable" + at3 + `Is the input "namme"`, "undeclared-input" + at3 + `warning|Did you mean "name"`}},
		{"terraform.tfvars", app(none + "\n-- app/terraform.tfvars --\nname = \"x\""), nil},
		{"the module's auto.tfvars", app(none + "\n-- mod/a.auto.tfvars.json --\n{\"name\": \"x\"}"), nil},
		{"-var", appWith(extra(`arguments = ["-var", "name=x"]`), "", none), nil},
		{"env_vars", appWith(extra(`env_vars = { TF_VAR_name = "x" }`), "", none), nil},
		{"a var-file", appWith(extra(`optional_var_files = ["../v.tfvars"]`), "", none+"\n-- v.tfvars --\nname = \"x\""), nil},
		{"an optional var-file that is absent", appWith(extra(`optional_var_files = ["../v.tfvars"]`), "", none), []string{"missing-variable" + at3}},
		{"a required var-file that is absent", appWith(extra(`required_var_files = ["v.tfvars"]`), "", none), []string{"not-checked" + at3 + "v.tfvars"}},
		{"a generated var-file", appWith(extra(`optional_var_files = ["v.tfvars"]`), "", none+"\ngenerate \"v\" {\npath = \"v.tfvars\"\nif_exists = \"skip\"\ncontents = \"name = 1\"\n}"),
			[]string{"not-checked" + at3 + "v.tfvars"}},
		{"arguments from a command", appWith(extra(`arguments = [run_cmd("args")]`), "", none), []string{"not-checked" + at3 + "extra_arguments"}},
		{"a hook", appWith(hook("before_hook", "plan", "./write"), "", none), []string{"not-checked" + at3 + `the hook "h"`}},
		{"a hook that only prints", appWith(hook("before_hook", "plan", "echo"), "", none), []string{"missing-variable" + at3}},
		{"a hook that comes too late", appWith(hook("after_hook", "apply", "./write"), "", none), []string{"missing-variable" + at3}},
		{"a remote workspace", app(none + "\n-- mod/cloud.tf --\nterraform {\ncloud {\norganization = \"o\"\nworkspaces { name = \"w\" }\n}\n}"), []string{"not-checked" + at3 + "remote workspace"}},
		{"names from a command", app(`inputs = jsondecode(run_cmd("inputs"))`), []string{"not-checked" + at3 + "their names"}},
		{"all of an upstream's outputs", app(`inputs = dependency.net.outputs`), []string{"missing-variable" + at3}},
		{"a parent's input that no stack takes", app("inputs = { name = \"x\" }\ninclude { path = \"../root.hcl\" }\n-- root.hcl --\ninputs = { region = \"x\" }"),
			[]string{`undeclared-input root.hcl:1 "region"`}},
		{"a parent's input that another stack takes", app("inputs = { name = \"x\" }\ninclude { path = \"../root.hcl\" }\n-- root.hcl --\ninputs = { zones = [] }\n" +
			"-- net/terragrunt.hcl --\ninclude { path = \"../root.hcl\" }"), nil},

		{"a literal of the wrong type", app(`inputs = { name = "x", size = "large" }`), []string{"wrong-type" + at3 + `error|"size"|number`}},
		{"a literal that converts", app(`inputs = { name = 1, size = "2", ids = "[\"a\"]" }`), nil},
		{"an input that is outranked", app("inputs = { name = \"x\", size = \"large\" }\n-- app/terraform.tfvars --\nsize = 2"), nil},
		{"a literal output", app(`inputs = { name = "x", size = dependency.net.outputs.tier }`), []string{"wrong-type" + at3}},
		{"a typed output", app(`inputs = { name = "x", size = dependency.net.outputs.zones }`), []string{"wrong-type" + at3}},
		{"an element", app(`inputs = { name = "x", ids = [dependency.net.outputs.vpc] }`), []string{"wrong-type" + at3 + "element 0"}},
		{"unknowns", app(`inputs = { name = "x", size = run_cmd("n"), ids = dependency.net.outputs.vpc_id }`), nil},
		{"a list for a string", app(`inputs = { name = dependency.net.outputs.zones }`), []string{"passed-as-text" + at3 + "warning|jsonencode"}},
		{"a string for a list", app(`inputs = { name = "x", ids = dependency.net.outputs.label }`), []string{"passed-as-text" + at3 + "warning|list(string)"}},

		{"a secret", app(`inputs = { name = "a-${upper(dependency.net.outputs.token)}" }`), []string{"sensitive-output" + at3 + `warning|"token" of net|"name"`}},
		{"a secret that stays one", app(`inputs = { name = dependency.net.outputs.tier, key = dependency.net.outputs.token }`), nil},
		{"a secret that is released", app(`inputs = { name = nonsensitive(dependency.net.outputs.token) }`), nil},
		{"another secret beside it", app(`inputs = merge({ key = dependency.net.outputs.token }, { for k in ["name"] : k => sensitive("x") })`), nil},
	})
}

func TestTree(t *testing.T) {
	const module = "-- m/main.tf --\nterraform {\n backend \"s3\" {}\n}\n"
	stack := func(dir, code string) string { return "-- " + dir + "/terragrunt.hcl --\n" + code + "\n" }
	after := func(dir, upstream string) string { return stack(dir, `dependencies { paths = ["`+upstream+`"] }`) }
	keyed := func(dir, key string) string {
		return stack(dir, "terraform { source = \"../m\" }\nremote_state {\nbackend = \"s3\"\nconfig = { bucket = \"b\", key = "+key+" }\n}")
	}
	source := func(dir, address string) string { return stack(dir, `terraform { source = "`+address+`" }`) }
	run(t, []example{
		{"cycles", after("a", "../b") + after("b", "../a") + after("c", "../c") + after("d", "../a"),
			[]string{"cycle a/terragrunt.hcl:1 error|a -> b -> a", "cycle c/terragrunt.hcl:1 c -> c"}},
		{"a missing upstream", after("a", "../vcp") + stack("vpc", ""), []string{`invalid a/terragrunt.hcl:1 Did you mean "vpc"`}},
		{"a shared key", module + keyed("a", `"k"`) + keyed("b", `"k"`) + keyed("c", `"other"`) + keyed("d", "get_aws_account_id()"),
			[]string{"shared-state a/terragrunt.hcl:2 error: a and b|s3://b/k", "shared-state b/terragrunt.hcl:2", "not-checked d/terragrunt.hcl:4"}},
		{"a key shared, with a workspace each", module + keyed("a", `"k"`) + strings.Replace(keyed("b", `"k"`), `{ source = "../m" }`,
			"{\nsource = \"../m\"\nextra_arguments \"w\" {\ncommands = [\"apply\"]\nenv_vars = { TF_WORKSPACE = run_cmd(\"name\") }\n}\n}", 1),
			[]string{"not-checked b/terragrunt.hcl:8 state is shared"}},
		{"environments", after("envs/prod/a", "../../dev/a") + after("envs/dev/a", "../../../net") + after("envs/dev/b", "../a") + stack("net", ""),
			[]string{"cross-environment envs/prod/a/terragrunt.hcl:1 warning|prod|dev"}},
		{"pins", source("a", "git::https://example.invalid/m.git?ref=main") + source("b", "tfr://example.invalid/a/b/c?version=1.0.0"),
			[]string{"unpinned-source a/terragrunt.hcl:1 warning", "not-checked a/terragrunt.hcl:1", "not-checked b/terragrunt.hcl:1"}},
		{"a missing module", source("a", "../nowhere"), []string{"invalid a/terragrunt.hcl:1 error"}},
		{"excluded", stack("a", "skip = true\ninputs = local.broken"), []string{"not-checked a/terragrunt.hcl:1 excluded"}},
		{"a parent is no stack", stack(".", `locals { a = find_in_parent_folders("terrace.hcl") }`) + "-- terrace.hcl --\n" + stack("a", "include { path = find_in_parent_folders() }"), nil},
		{"what takes more than files", stack("a", `locals { x = get_env("TERRACE_UNSET") }`) + stack("b", `dependency "x" { config_path = run_cmd("where") }`) +
			stack("c", "inputs = { x = file(\"../d/written\") }\ndependencies { paths = [\"../d\"] }") + stack("d", "") + stack("e", `inputs = { x = file("absent") }`) +
			stack("f", `include { path = run_cmd("where") }`) + stack("g", `dependencies { paths = [run_cmd("where")] }`),
			[]string{"invalid e/terragrunt.hcl:1", "not-checked b/terragrunt.hcl:1", "not-checked c/terragrunt.hcl:1",
				"not-checked f/terragrunt.hcl:1", "not-checked g/terragrunt.hcl:1"}},
		{"blueprints", "-- live/terragrunt.stack.hcl --\nunit \"far\" {\nsource = \"git::https://example.invalid/u.git?ref=v1\"\npath = \"far\"\n}\n" +
			"unit \"a\" {\nsource = \"../unit\"\npath = \"a\"\nvalues = { n = \"many\" }\n}\n-- unit/main.tf --\nvariable \"n\" { type = number }\n" +
			stack("unit", "inputs = { n = values.n }\ndependencies { paths = [\"../far\"] }"),
			[]string{"wrong-type live/.terragrunt-stack/a/terragrunt.hcl:1", "not-checked live/.terragrunt-stack/a/terragrunt.hcl:2", "not-checked live/terragrunt.stack.hcl:1"}},
	})

	t.Run("a state shared with a stack that is not chosen", func(t *testing.T) {
		report, dir := check(t, module+keyed("a", `"k"`)+keyed("b", `"k"`)+stack("broken", "inputs ="), "a")
		expect(t, report, dir, "shared-state a/terragrunt.hcl:2 a and b")
	})
}

func TestAMistakeInASharedFileIsReportedOnce(t *testing.T) {
	const child = "include { path = \"../root.hcl\" }\n"
	report, dir := check(t, "-- root.hcl --\ninputs = local.nothing\n-- a/terragrunt.hcl --\n"+child+"-- b/terragrunt.hcl --\n"+child)
	expect(t, report, dir, "invalid root.hcl:1")
	if got := report.Findings[0].Stacks; !slices.Equal(got, []string{"a", "b"}) {
		t.Errorf("stacks: %v", got)
	}
}

func TestNoSecretIsShown(t *testing.T) {
	report, dir := check(t, app("locals { s = sensitive(\"hunter2-hunter2\") }\ninputs = { name = \"x\", size = local.s }\n"+
		"-- other/terragrunt.hcl --\nterraform { source = \"git::https://me:hunter2-password@example.invalid/m.git\" }"))
	expect(t, report, dir, "wrong-type app/terragrunt.hcl:4", "unpinned-source other/terragrunt.hcl:1", "not-checked other/terragrunt.hcl:1")
	for _, f := range report.Findings {
		if strings.Contains(f.Message+f.Suggestion, "hunter2") {
			t.Errorf("%s %s", f.Message, f.Suggestion)
		}
	}
}

func TestTheExamplesHaveNoFinding(t *testing.T) {
	dir, _ := filepath.Abs("../../examples")
	tr := open(t, fsys.Physical(dir), stack.Scope{Many: true})
	stacks, err := tr.Find()
	report := Check(t.Context(), tr, stacks, err)
	if expect(t, report, dir); report.Stacks != 9 {
		t.Errorf("%d stacks were checked", report.Stacks)
	}
}

func TestEmptyEnvironments(t *testing.T) {
	declare := func(name, path string, protected bool) string {
		return fmt.Sprintf("environment %q {\npaths = [%q]\nprotected = %t\n}\n", name, path, protected)
	}
	const settings = base + "-- terrace.hcl --\n"
	run(t, []example{
		{"sound", settings + declare("prod", "net", true) + declare("branch", "branch-*", false), nil},
		{"mistyped", settings + declare("prod", "nett", true), []string{`empty-environment terrace.hcl:1 warning|"prod"`}},
		{"behind another", settings + declare("dev", "**", false) + declare("prod", "net", true), []string{"empty-environment terrace.hcl:5"}},
	})
}
