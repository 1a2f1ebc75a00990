package config

import (
	"strings"
	"testing"

	"github.com/terrace-iac/terrace/internal/testkit"
)

// The results here are those of Terragrunt 1.0.6.
func TestLooseFormsThatTerragruntTakes(t *testing.T) {
	const skipped = "dependency \"u\" {\nconfig_path = \"../u\"\nskip_outputs = true\nmock_outputs = { a = 1 }\n}\n"
	for name, c := range map[string]struct{ own, others, want string }{
		"a stack's default for a feature holds in all its files": {
			"include { path = \"../root.hcl\" }\nfeature \"f\" { default = \"child\" }\ninputs = { read = read_terragrunt_config(\"r.hcl\").locals.f }",
			"-- root.hcl --\nfeature \"f\" { default = \"parent\" }\ninputs = { parent = feature.f.value }\n-- a/r.hcl --\nlocals { f = feature.f.value }\n",
			`{"parent":"child","read":"child"}`},
		"a feature from the command line needs no block": {`inputs = { a = feature.given.value }`, "", `{"a":"true"}`},
		"a parent does not see its child's values": {
			"include { path = \"../root.hcl\" }\ninputs = { child = values.x }",
			"-- root.hcl --\ninputs = { parent = try(values.x, 0) }\n-- a/terragrunt.values.hcl --\nx = 1\n",
			`{"child":1,"parent":0}`},
		"blocks may repeat": {
			skipped + skipped + "feature \"f\" { default = 1 }\nfeature \"f\" { default = 2 }\ninputs = { a = dependency.u.outputs.a, f = feature.f.value }",
			"", `{"a":1,"f":1}`},
		"a disabled dependency has no outputs at all": {
			"dependency \"u\" {\nconfig_path = \"../u\"\nenabled = false\n}\ninputs = { a = try(dependency.u.outputs, \"none\") }", "", `{"a":"none"}`},
		"a merge strategy is read only when there is something to merge": {
			"dependency \"u\" {\nconfig_path = \"../u\"\nmock_outputs = { a = 1 }\nmock_outputs_merge_strategy_with_state = \"deep\"\n}\ninputs = dependency.u.outputs",
			"", `{"a":1}`},
		"var-files keep their text": {
			`inputs = { hcl = read_tfvars_file("a.tfvars"), json = trimspace(read_tfvars_file("a.json")) }`,
			"-- a/a.tfvars --\na = \"&\"\n-- a/a.json --\n{\"b\": 1, \"a\": 2}\n",
			`{"hcl":"{\"a\":\"\\u0026\"}","json":"{\"b\": 1, \"a\": 2}"}`},
		"settings of its store of downloads": {"terraform {\nmutable = true\nupdate_source_with_cas = false\n}\ninputs = {}", "", `{}`},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLoader(testkit.Tree(t, "-- u/terragrunt.hcl --\n-- a/terragrunt.hcl --\n"+c.own+"\n"+c.others))
			l.Features = map[string]string{"given": "true"}
			got, err := resolve(l, "a", Options{Upstream: offering(Outputs{})})
			if err != nil {
				t.Fatal(err)
			}
			if inputsOf(got) != c.want {
				t.Errorf("inputs are %s, want %s", inputsOf(got), c.want)
			}
		})
	}
}

func TestEmptyAndSpareSettingsChangeNothing(t *testing.T) {
	c, err := resolve(newLoader(testkit.Tree(t, `
-- root.hcl --
iam_role         = "parent"
terraform_binary = "tofu"
-- a/terragrunt.hcl --
include { path = "../root.hcl" }
iam_role         = ""
terraform_binary = ""
generate         = { g = { path = "g.tf", if_exists = "skip", contents = "", spare = 1 } }
remote_state {
  backend  = "local"
  generate = { path = "b.tf", if_exists = "skip", disable = true, spare = 1 }
}
`)), "a", Options{})
	if err != nil {
		t.Fatal(err)
	}
	if c.Role.ARN != "parent" || c.Engine != "tofu" || len(c.Generate) != 1 || c.RemoteState.Generate.Disabled {
		t.Errorf("role %q, engine %q, files %v and %v", c.Role.ARN, c.Engine, c.Generate, c.RemoteState.Generate)
	}
}

func TestBlocksInJSONMayStandInLists(t *testing.T) {
	dir := testkit.Tree(t, "-- root.hcl --\n-- a/terragrunt.hcl.json --\n"+`{"include": [{"path": "../root.hcl"}],
"remote_state": [{"backend": "local"}], "generate": {"g": [{"path": "g.tf", "if_exists": "skip", "contents": ""}]}}`)
	l := newLoader(dir)
	s, err := l.Load(t.Context(), l.FileIn(dir+"/a"))
	if err != nil {
		t.Fatal(err)
	}
	if c, err := l.Resolve(t.Context(), s, Options{}); err != nil || len(s.Includes) != 1 || len(c.Generate) != 1 || c.RemoteState.Backend != "local" {
		t.Errorf("got %v, %v", c, err)
	}
}

func TestOneNameForTwoStacksIsAnErrorOnceItIsUsed(t *testing.T) {
	const blocks = "dependency \"u\" { config_path = \"../u\" }\ndependency \"u\" { config_path = \"../v\" }\n"
	l := newLoader(testkit.Tree(t, "-- unused/terragrunt.hcl --\n"+blocks+"-- used/terragrunt.hcl --\n"+blocks+"inputs = dependency.u.outputs\n"))
	if c, err := resolve(l, "unused", Options{}); err != nil || len(c.Dependencies) != 2 {
		t.Errorf("unused: %v", err)
	}
	if _, err := resolve(l, "used", Options{}); err == nil || !strings.Contains(err.Error(), `:2: Duplicate dependency block "u"`) {
		t.Errorf("used: %v", err)
	}
}

func TestATFLintHookGetsItsSettingsAndPlugins(t *testing.T) {
	for own, settings := range map[string]string{``: "--config ROOT/.tflint.hcl", `"--config", "own.hcl",`: "--config own.hcl"} {
		dir := testkit.Tree(t, `
-- .tflint.hcl --
-- a/terragrunt.hcl --
terraform {
  before_hook "lint" {
    commands = ["plan"]
    execute  = ["tflint", "--terragrunt-external-tflint", `+own+` "--force"]
  }
  extra_arguments "vars" {
    commands           = ["plan"]
    required_var_files = ["a.tfvars"]
    optional_var_files = ["absent.tfvars"]
  }
}
`)
		c, err := resolve(newLoader(dir), "a", Options{})
		if err != nil {
			t.Fatal(err)
		}
		got := ""
		for _, h := range c.Hooks {
			got += strings.ReplaceAll(strings.Join(h.Execute, " "), dir, "ROOT") + "; "
		}
		if want := "tflint --init " + settings + "; tflint " + settings + " --var-file=a.tfvars --force; "; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
