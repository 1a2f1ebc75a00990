package check

import (
	"fmt"
	"strings"
	"testing"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/stack"
)

const (
	typo    = `inputs = { name = dependency.net.outputs.vpcid }`
	missing = `inputs = {}`
	wrong   = `inputs = { name = "x", size = "large" }`
)

func TestSureErrors(t *testing.T) {
	for name, c := range map[string]struct{ tree, want string }{
		"an output":         {app(typo), `net has no output "vpcid". Did you mean "vpc_id"?`},
		"behind a mock":     {appWith("", `mock_outputs = { vpcid = "x" }`, typo), "only hides this"},
		"no outputs at all": {app(typo + noOutputs), "no outputs at all"},
		"a variable":        {app(missing), `Nothing sets the required variable "name"`},
		"beside a provider": {app(missing + strings.Replace(provider, `run_cmd("region")`, "dependency.net.outputs.vpc_id", 1)), "Nothing sets"},
		"a type":            {app(wrong), `The input "size" does not fit`},
		"a literal output":  {app(`inputs = { name = "x", size = dependency.net.outputs.tier }`), `The input "size" does not fit`},
		"around an unknown": {app(`inputs = { name = "x", ids = { a = dependency.net.outputs.vpc_id } }`), `The input "ids" does not fit`},
		"a local":           {app(`inputs = { name = local.none }`), "Unknown local"},
	} {
		t.Run(name, func(t *testing.T) {
			if err := sure(t, c.tree, stack.Scope{Many: true}, true); !strings.Contains(fmt.Sprint(err), c.want) || !strings.Contains(fmt.Sprint(err), "terragrunt.hcl:3") {
				t.Errorf("got %v, want %q on line 3", err, c.want)
			}
		})
	}
}

// Each of these has one of the mistakes above, and something that may yet make the run succeed.
func TestNoFalseStop(t *testing.T) {
	const netHook = "\n-- net/terragrunt.hcl --\nterraform {\nafter_hook \"h\" {\ncommands = [\"%s\"]\nexecute = [\"./write\"]\n}\n}"
	for name, c := range map[string]struct {
		tree     string
		args     string
		settings api.Settings
		netRests bool
		single   bool
	}{
		"an upstream that is not run has its state's outputs": {tree: app(typo), netRests: true},
		"a targeted run leaves outputs alone":                 {tree: app(typo), args: "-target=terraform_data.it"},
		"so does a refresh":                                   {tree: app(typo), args: "-refresh-only"},
		"an upstream's hook adds code":                        {tree: app(typo + fmt.Sprintf(netHook, "init-from-module"))},
		"an upstream's generated code":                        {tree: app(typo + "\n-- net/terragrunt.hcl --" + provider)},
		"merged mocks":                                        {tree: appWith("", `mock_outputs = { vpcid = "x" };mock_outputs_merge_strategy_with_state = "shallow"`, typo)},
		"mocks for outputs that may all be null": {tree: appWith("", `mock_outputs = { vpcid = "x" };mock_outputs_allowed_terraform_commands = ["apply"]`,
			typo+"\n-- net/main.tf --\noutput \"a\" { value = one(terraform_data.it[*].id) }")},
		"a file that an upstream writes": {tree: app(`inputs = { name = file("../net/name") }`)},

		"TF_VAR_":                       {tree: app(missing), settings: api.Settings{Env: map[string]string{"TF_VAR_name": "x"}}},
		"TF_CLI_ARGS":                   {tree: app(missing), settings: api.Settings{Env: map[string]string{"TF_CLI_ARGS_plan": "-var name=x"}}},
		"-var":                          {tree: app(missing), args: "-var name=x"},
		"a wrapper":                     {tree: app(missing), settings: api.Settings{Engine: "./with-secrets"}},
		"the prompt":                    {tree: app(missing), single: true},
		"a hook":                        {tree: appWith(hook("before_hook", "plan", "./write"), "", missing)},
		"a hook and a retry":            {tree: appWith(`error_hook "h" {;commands = ["apply"];execute = ["./write"];on_errors = [".*"];}`, "", missing)},
		"an upstream's hook":            {tree: app(missing + fmt.Sprintf(netHook, "apply"))},
		"an upstream's var-file":        {tree: app(missing + "\n-- net/file.tf --\nresource \"local_file\" \"v\" { filename = \"/app/net.auto.tfvars\" }")},
		"a var-file made from outputs":  {tree: app(missing + "\ngenerate \"v\" {\npath = \"a.auto.tfvars\"\nif_exists = \"skip\"\ncontents = dependency.net.outputs.vpc_id\n}")},
		"an ignore block":               {tree: app(missing + "\nerrors {\nignore \"all\" { ignorable_errors = [\".*\"] }\n}")},
		"a wrong input, outranked":      {tree: app(wrong), args: "-var=size=2"},
		"a wrong input and a hook":      {tree: appWith(hook("before_hook", "plan", "./write"), "", wrong)},
		"a typed output, which is null": {tree: app(`inputs = { name = "x", size = dependency.net.outputs.zones }`)},
		"warnings":                      {tree: app(`inputs = { name = [dependency.net.outputs.token], other = 1 }`)},
	} {
		t.Run(name, func(t *testing.T) {
			opts := stack.Scope{Many: !c.single, Settings: c.settings, Args: strings.Fields("apply " + c.args)}
			if err := sure(t, c.tree, opts, !c.netRests); err != nil {
				t.Error(err)
			}
		})
	}
}
