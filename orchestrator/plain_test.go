package orchestrator_test

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"testing"

	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/testkit"
)

func TestThePlanOfPlainRootsEqualsThatOfOneState(t *testing.T) {
	t.Parallel()
	testkit.EachEngine(t, func(t *testing.T, engine string) {
		comparePlainExample(t, engine, testkit.Env(), func(_, code string) string { return code })
	})
}

// plainRoots are those of examples/plain, each with the ones that it reads.
var plainRoots = map[string][]string{"network": nil, "database": {"network"}, "app": {"network", "database"}}

// layPlainExample writes the example with no terrace.hcl, and its twin, in which each root is a module.
// adapt may change each file of a root.
func layPlainExample(t *testing.T, estate, twin, cidr string, adapt func(root, code string) string) {
	files, _ := filepath.Glob("../examples/plain/*/*.tf")
	for _, file := range append(files, "../examples/plain/modules/server/main.tf") {
		data, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		name := fsys.Rel("../examples/plain", file)
		testkit.Write(t, filepath.Join(estate, name), adapt(path.Dir(name), string(data)))
		if path.Base(name) == "main.tf" {
			testkit.Write(t, filepath.Join(twin, name), string(data))
		}
	}
	setting := fmt.Sprintf("cidr = %q\n", cidr)
	testkit.Write(t, filepath.Join(estate, "network/terraform.tfvars"), setting)
	for root, upstreams := range plainRoots {
		arguments, variables := map[bool]string{true: setting}[root == "network"], ""
		for _, upstream := range upstreams {
			arguments += fmt.Sprintf("%s = module.%[1]s\n", upstream)
			variables += fmt.Sprintf("variable %q {}\nlocals { %[1]s = var.%[1]s }\n", upstream)
		}
		testkit.Write(t, filepath.Join(twin, root, "upstreams.tf"), variables)
		testkit.Write(t, filepath.Join(twin, root+".tf"), fmt.Sprintf("module %q {\nsource = \"./%[1]s\"\n%s}\n", root, arguments))
	}
}

func comparePlainExample(t *testing.T, engine string, env process.Env, adapt func(root, code string) string) {
	estate, twin := t.TempDir(), t.TempDir()
	for _, round := range []struct {
		name, cidr string
		changes    int
	}{{"blank", "10.0.0.0/16", 8}, {"another range", "10.8.0.0/16", 8}, {"no change", "10.8.0.0/16", 0}} {
		layPlainExample(t, estate, twin, round.cidr, adapt)
		want, got := applyTwin(t, twin, engine), map[string]shown{}
		req := request(estate, engine, "plan")
		req.Settings.Env, req.OutDir, req.JSONOutDir = env, t.TempDir(), t.TempDir()
		result := mustRun(t, req)
		for root := range plainRoots {
			data, err := os.ReadFile(filepath.Join(req.JSONOutDir, root, "tfplan.json"))
			if err != nil {
				t.Fatalf("%s: %s has no plan: %+v", round.name, root, result.Stacks)
			}
			readChanges(t, data, "module."+root+".", got)
		}
		if compareChanges(t, round.name, want, got); len(want) != round.changes || len(result.Stacks) != len(plainRoots) {
			t.Errorf("%s: the twin has %d changes, and the result %d stacks", round.name, len(want), len(result.Stacks))
		}
		req.Args, req.JSONOutDir = []string{"apply"}, ""
		mustRun(t, req)
	}
}
