package run

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/capacity"
	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/testkit"
)

func init() {
	newMeter = func() capacity.Meter { return func() float64 { return 8 } } // the CPU is always idle
}

func request(dir, engine string, args ...string) api.Request {
	return api.Request{Dir: dir, Args: args, Settings: api.Settings{Engine: engine, Env: testkit.Env(), NoProviderCache: true}}
}

func mustRun(t *testing.T, req api.Request) *api.Result {
	t.Helper()
	result, err := Do(t.Context(), req, Options{}, Command)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// holdingEngine notes each plan, and holds that of "a" until the stack in $AWAIT has been planned.
const holdingEngine = `#!/bin/sh
[ "$1" = plan ] || exec %[1]s "$@"
stack=${PWD%%%%/.terragrunt-cache/*}
stack=${stack##*/}
i=0
while [ "$stack" = a ] && [ -n "$AWAIT" ] && ! grep -qx "$AWAIT" "$PLANS"; do
  i=$((i + 1))
  [ $i -lt 2400 ] || exit 1
  sleep 0.05
done
%[1]s "$@"
status=$?
echo "$stack" >>"$PLANS"
exit $status
`

const chain = `
-- root.hcl --
terraform { source = "../module" }
-- module/main.tf --
variable "name" {}
resource "terraform_data" "it" { input = var.name }
output "name" { value = var.name }
output "short" { value = substr(var.name, 0, 1) }
-- a/terragrunt.hcl --
include { path = "../root.hcl" }
inputs = { name = get_env("NAME", "a") }
-- b/terragrunt.hcl --
include { path = "../root.hcl" }
dependency "a" { config_path = "../a" }
inputs = { name = dependency.a.outputs.name }
-- c/terragrunt.hcl --
include { path = "../root.hcl" }
dependency "b" { config_path = "../b" }
inputs = { name = dependency.b.outputs.short }
-- hooked/terragrunt.hcl --
include { path = "../root.hcl" }
dependency "a" { config_path = "../a" }
terraform {
  before_hook "note" {
    commands = ["plan"]
    execute  = ["sh", "-c", "echo hook >>$PLANS"]
  }
}
inputs = { name = dependency.a.outputs.name }
`

func TestAnEarlyPlanIsKeptOnlyIfItsInputsHold(t *testing.T) {
	t.Parallel()
	engine := testkit.Engine(t)
	dir, tools := testkit.Tree(t, chain), t.TempDir()
	program, log := filepath.Join(tools, engine), filepath.Join(tools, "plans")
	if err := os.WriteFile(program, fmt.Appendf(nil, holdingEngine, engine), 0o755); err != nil {
		t.Fatal(err)
	}
	mustRun(t, request(dir, engine, "apply"))
	plan := func(name string, early bool) (outcome map[string][]string, plans []string) {
		testkit.Write(t, log, "")
		req := request(dir, program, "plan")
		req.Settings.Env = testkit.Env().With(process.Env{"NAME": name, "PLANS": log, "AWAIT": map[bool]string{true: "c"}[early]})
		req.NoEarlyStart, req.Parallelism, outcome = !early, 4, map[string][]string{}
		for _, s := range mustRun(t, req).Stacks {
			outcome[s.Path] = []string{string(s.Status), s.Reason, s.Diff}
		}
		data, _ := os.ReadFile(log)
		return outcome, strings.Fields(string(data))
	}

	quiet, plans := plan("a", true)
	if slices.Index(plans, "hook") < slices.Index(plans, "a") || strings.Join(slices.Sorted(slices.Values(plans)), " ") != "a b c hook hooked" {
		t.Errorf("a quiet estate is planned once, and a hook waits for its turn; but the order was %v", plans)
	}
	early, plans := plan("another", true)
	if inTurn, _ := plan("another", false); !reflect.DeepEqual(early, inTurn) {
		t.Errorf("early: %v\nin turn: %v", early, inTurn)
	}
	if quiet["b"][0] != string(api.Unchanged) || early["b"][0] != string(api.Planned) || strings.Count(strings.Join(plans, ""), "c") != 1 {
		t.Errorf("b takes a changed output and c does not; but %v were planned, with %v", plans, early)
	}
}
