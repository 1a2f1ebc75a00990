package workdir

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/testkit"
)

func TestPathsInCode(t *testing.T) {
	for code, want := range map[string]string{
		`source = "../../modules/net"`:                       "../../modules/net",
		`a = file("${path.module}/../x.json")`:               "../x.json",
		`a = file("${ path.root }/../../x/${var.name}.txt")`: "../../x",
		`a = fileset(".", "../files/*.txt")`:                 "../files",
		`a = ["..", "./b/../../c"]`:                          ".. ../c",
		`command = "sh ../run.sh --in='../../in'"`:           "../run.sh ../../in",
		"a = <<EOT\ncat ../x\nEOT\n":                         "../x",
		`{"module": {"m": {"source": "../m"}}}`:              "../m",
		"# ../a\n// \"../b\"\n/* ../c */":                    "",
		`a = ["b/../c", "/../d", "..e", "wait...", f(g...)]`: "",
	} {
		if got := pathsInCode([]byte(code)); !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("%s: got %q, want %q", code, got, want)
		}
	}
}

func TestAStackSitsAsDeepAsItsPathsClimb(t *testing.T) {
	const calls = "-- a/b/c/main.tf --\nmodule \"m\" { source = \"../m\" }\n"
	for _, c := range []struct{ files, generated, contents, want string }{
		{"-- a/b/c/main.tf --\n# ../../x\n-- a/b/c/README.md --\n\"../../x\"", "", "", "c"},
		{calls, "", "", "b/c"},
		{calls + "-- a/b/m/main.tf --\nlocals { a = file(\"${path.module}/../../x\") }", "", "", "a/b/c"},
		{"-- a/b/c/x.auto.tfvars --\nkey = \"../../key\"", "", "", "a/b/c"},
		{"", "g.tf", `locals { a = "../x" } # ../../y`, "b/c"},
		{"", "run.sh", `cat ../../x`, "a/b/c"},
	} {
		spec := Spec{StackDir: filepath.Join(testkit.Tree(t, c.files), "a/b/c")}
		if c.generated != "" {
			spec.Generate = []config.Generate{{Path: c.generated, Contents: c.contents}}
		}
		if got := spec.moduleDir(); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
