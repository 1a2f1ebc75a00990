package tree_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/testkit"
	"github.com/terrace-iac/terrace/internal/tree"
	"github.com/terrace-iac/terrace/internal/value"
)

const generated = "live/.terragrunt-stack/a"

func blueprint(values string) string {
	return fmt.Sprintf("unit \"a\" {\nsource = \"../unit\"\npath = \"a\"\n%s\n}\n", values)
}

func filesIn(t *testing.T, dir string) string {
	var files []string
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && name != ".terrace-generated.json" {
			files = append(files, name)
		}
		return err
	}))
	return strings.Join(files, " ")
}

func TestStaleFilesGoAndStateStays(t *testing.T) {
	dir := testkit.Tree(t, "-- live/terragrunt.stack.hcl --\n"+blueprint("values = { a = 1 }")+stackFile("unit")+
		"-- unit/old/a.tf --\n-- unit/run.sh --\n-- unit/terraform.tfstate --\nthe template's\n")
	link(t, dir, "unit/loop", ".")
	link(t, dir, "unit/up", "..")
	link(t, dir, "unit/dangling", "nowhere")
	must(t, generate(t, dir))
	to := filepath.Join(dir, generated)
	expect(t, "at first", filesIn(t, to), "old/a.tf run.sh terragrunt.hcl terragrunt.values.hcl")

	const state = `{"version": 4, "resources": [{"mode": "managed", "type": "t", "name": "n", "instances": [{}]}]}`
	testkit.Write(t, filepath.Join(to, "terraform.tfstate"), state)
	testkit.Write(t, filepath.Join(to, "notes.txt"), "")
	must(t, os.RemoveAll(filepath.Join(dir, "unit/old")))
	must(t, os.Chmod(filepath.Join(dir, "unit/run.sh"), 0o755))
	testkit.Write(t, filepath.Join(dir, "unit/old"), "a file where a folder was")
	testkit.Write(t, filepath.Join(dir, "live/terragrunt.stack.hcl"), blueprint(""))
	must(t, generate(t, dir))
	expect(t, "again", filesIn(t, to), "notes.txt old run.sh terraform.tfstate terragrunt.hcl")
	if info, err := os.Stat(filepath.Join(to, "run.sh")); err != nil || info.Mode()&0o100 == 0 {
		t.Errorf("the script cannot be run: %v", err)
	}

	if _, err := open(t, dir).Clean(); !api.IsStop(err) {
		t.Errorf("clean: %v", err)
	}
	if kept, _ := os.ReadFile(filepath.Join(to, "terraform.tfstate")); string(kept) != state {
		t.Errorf("the state is now %q", kept)
	}
	must(t, os.Remove(filepath.Join(to, "terraform.tfstate")))
	_, err := open(t, dir).Clean()
	must(t, err)
	expect(t, "cleaned", filesIn(t, filepath.Join(dir, "live")), "terragrunt.stack.hcl")
}

func TestValuesStayText(t *testing.T) {
	const data = `{"code": "${run_cmd(\"false\")}", "escaped": "$${a} %%{b} $$${c}", "lines": "a\"\n}\nb = 1\r\n\\", "for": {"for": 1, "${x}": [null, "%{ if true }"]}, "big": 12345678901234567890123}`
	dir := testkit.Tree(t, "-- live/v.json --\n"+data+"\n-- live/terragrunt.stack.hcl --\n"+
		blueprint(`values = merge(jsondecode(file("v.json")), { secret = sensitive("s") })`)+stackFile("unit")+"inputs = values\n")
	must(t, generate(t, dir))
	tr := open(t, filepath.Join(dir, generated))
	own, err := tr.Own(nil)
	must(t, err)
	c := tr.Configs(t.Context(), []*tree.Entry{own})[own]
	must(t, own.Err)
	want, err := value.FromJSON([]byte(data))
	must(t, err)
	for name, v := range value.Members(want) {
		expect(t, name, string(value.JSON(c.Inputs[name].Value)), string(value.JSON(v)))
	}
	info, err := os.Stat(filepath.Join(dir, generated, "terragrunt.values.hcl"))
	if must(t, err); info.Mode().Perm() != 0o600 || !c.Inputs["secret"].Value.RawEquals(cty.StringVal("s").Mark(value.Sensitive)) {
		t.Errorf("the secret is %#v, in a file of mode %v", c.Inputs["secret"].Value, info.Mode())
	}
}

func TestBlueprintsThatAreRefused(t *testing.T) {
	itself := func(setting string) string {
		return fmt.Sprintf("stack \"a\" {\nsource = \".\"\npath = \"a\"\n%[1]s\n}\nstack \"b\" {\nsource = \".\"\npath = \"b\"\n%[1]s\n}\n", setting)
	}
	for code, want := range map[string]string{
		itself(""):                                                    "nested too deeply",
		itself("no_dot_terragrunt_stack = true"):                      "nested too deeply",
		blueprint(`values = { "a = 1\nb" = 2 }`):                      "cannot be the name of a value",
		strings.Replace(blueprint(""), `"a"`+"\n", `"../.."`+"\n", 1): "must name a folder below",
		strings.Replace(blueprint(""), "../unit", "../empty", 1):      "has no terragrunt.hcl",
	} {
		dir := testkit.Tree(t, "-- live/terragrunt.stack.hcl --\n"+code+stackFile("unit")+"-- empty/a --\n")
		for range 2 { // what the first try leaves must not feed the second
			expect(t, code, fmt.Sprint("error: ", generate(t, dir)), "error: "+want)
		}
		if n := len(strings.Fields(filesIn(t, dir))); n > 3*tree.MaxBlueprintDepth {
			t.Errorf("%s left %d files", code, n)
		}
	}
}
