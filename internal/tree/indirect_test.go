package tree_test

import (
	"testing"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/testkit"
)

func TestAnEdgeThroughAFileThatIsRead(t *testing.T) {
	const read = `read_terragrunt_config("../uses.hcl")`
	for _, code := range []string{
		"locals { shared = " + read + " }",
		"inputs = { id = " + read + ".inputs.id, other = run_cmd(\"touch\", \"../ran\") }",
		"terraform { source = " + read + ".inputs.id }",
		"include \"p\" { path = \"../parent.hcl\" }",
	} {
		// net reads the file of its downstream, which must close no cycle.
		dir := testkit.Tree(t, "-- uses.hcl --\ndependency \"n\" { config_path = \"net\" }\ninputs = { id = dependency.n.outputs.id }\n"+
			"-- parent.hcl --\ninputs = "+read+".inputs\n"+stackFile("app")+code+"\n"+
			stackFile("net")+"locals { web = read_terragrunt_config(\"../web\") }\n"+stackFile("web", "net"))
		expect(t, code, selected(t, dir, api.Selection{Filters: []string{"app..."}}), "app net")
		expect(t, code, selected(t, dir, api.Selection{Filters: []string{"...net"}}), "app net web")
		tr := open(t, dir)
		all, err := tr.Find()
		must(t, err)
		layers, err := tr.Layers(t.Context(), all, false)
		if must(t, err); layers[all[0]] != 1 || names(all[0].Upstreams()) != "net" {
			t.Errorf("%s: app is in layer %d, below %q", code, layers[all[0]], names(all[0].Upstreams()))
		}
		if tr.Locator.Loader.IsFile(dir + "/ran") {
			t.Errorf("%s: a command outside locals has run", code)
		}
	}
}
