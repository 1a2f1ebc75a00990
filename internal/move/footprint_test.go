package move

import (
	"os"
	"strings"
	"testing"

	"github.com/terrace-iac/terrace/internal/testkit"
)

// Each reference is computed, so that no edit of the stack's own gives it away.
func TestNoReferenceEscapesTheComparison(t *testing.T) {
	const net = `${strrev("ten/..")}`
	arguments := func(setting string) string {
		return "terraform {\nextra_arguments \"x\" {\ncommands = [\"init\"]\n" + setting + "\n}\n}"
	}
	for name, c := range map[string]struct{ code, want string }{
		"upstream":     {`dependencies { paths = ["` + net + `"] }`, "cannot be rewritten"},
		"file":         {`locals { x = file("` + net + `/a.tfvars") }`, "no longer load"},
		"probe":        {`inputs = { x = try(read_terragrunt_config(strrev("wen/peed/..")).inputs.x, 0) }`, "x changes from 0 to"},
		"new folder":   {`inputs = { x = find_in_parent_folders("deep", "") != "" }`, "x changes from false to true"},
		"glob":         {`inputs = { x = length(fileset("..", "*/a.tfvars")) }`, "x changes from 1 to 0"},
		"source":       {`terraform { source = "` + net + `" }`, "no longer load"},
		"command":      {`terraform { source = local.x }` + "\n" + `locals { x = run_cmd("echo", strrev("ten/..")) }`, "no longer load"},
		"var-file":     {arguments(`optional_var_files = ["` + net + `/a.tfvars"]`), "no longer reads"},
		"module":       {"generate \"m\" {\npath = \"m.tf\"\nif_exists = \"skip\"\ncontents = \"module \\\"m\\\" { source = \\\"" + net + "\\\" }\"\n}", "module.m would come from"},
		"edited file":  {`inputs = { x = strcontains(file("../linked.txt"), "deep") }`, "x changes from false to true"},
		"its upstream": {`dependency "u" { config_path = "../user" }` + "\n" + `inputs = { x = dependency.u.inputs.found }`, "x changes from true to false"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, testkit.IdleEngine(t), `-- net/terragrunt.hcl --
inputs = { x = 1 }
-- net/a.tfvars --
-- user/terragrunt.hcl --
inputs = { found = fileexists("`+net+`/a.tfvars") }
-- needs.hcl --
dependencies { paths = ["net"] }
-- app/main.tf --
-- app/terragrunt.hcl --
`+c.code)
			b.must(os.Symlink("needs.hcl", b.path("linked.txt")))
			m, err := b.prepare("net", "deep/new")
			b.must(err)
			var about []string
			for _, text := range append(m.Problems, m.Notes...) {
				if strings.HasPrefix(text, "app: ") {
					about = append(about, text)
				}
			}
			if !strings.Contains(strings.Join(about, "\n"), c.want) {
				t.Errorf("got %q, want %q", about, c.want)
			}
		})
	}
}

func TestAStackOutOfReachIsEvaluatedOnce(t *testing.T) {
	b := newBench(t, testkit.IdleEngine(t), "-- net/terragrunt.hcl --\n-- other/terragrunt.hcl --\n")
	m, err := b.prepare("net", "lan")
	b.must(err)
	if parsed := m.worlds.after.offline.Loader.Parses(); parsed > 0 {
		t.Errorf("%d files were parsed again", parsed)
	}
}
