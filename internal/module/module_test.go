package module

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/testkit"
	"github.com/terrace-iac/terrace/internal/value"
)

func TestLoadReadsTheFilesThatTheEngineReads(t *testing.T) {
	t.Parallel()
	testkit.EachEngine(t, func(t *testing.T, engine string) {
		dir := t.TempDir()
		for _, name := range []string{
			"a.tf", "a.tofu", "b.tf.json", "b.tofu.json", "c.tf", "c.tofu.json", "d.tofu",
			".e.tf", "f.tf~", "#g.tf#", "h.tfvars", "i.json", "j.tf/k.tf", "notoverride.tf",
		} {
			output := "o" + hash([]string{name})
			text := `output "` + output + `" { value = 1 }`
			if strings.HasSuffix(name, ".json") {
				text = `{"output": {"` + output + `": {"value": 1}}}`
			}
			testkit.Write(t, filepath.Join(dir, name), text)
		}
		m, err := new(Parser).Load(dir, isTofu(engine))
		if err != nil {
			t.Fatal(err)
		}
		if want := plan(t, dir, engine, nil); !slices.Equal(sortedKeys(m.Outputs), sortedKeys(want)) {
			t.Errorf("read %v; the engine has %d outputs", m.Files, len(want))
		}
	})
}

func TestLoadMergesOverrides(t *testing.T) {
	dir := testkit.Tree(t, `-- a_override.tf.json --
{"variable": {"v": {"type": "list(number)", "sensitive": true}}, "output": {"o": {"sensitive": true}},
 "module": {"m": {"version": "2"}},
 "terraform": {"cloud": {"organization": "${var.v}", "workspaces": {"name": "w"}}}}
-- main.tf --
terraform {
  backend "s3" { bucket = "b" }
  encryption {}
}
variable "v" { default = ["1"] }
variable "w" {
  ephemeral = true
  nullable  = false
}
output "o" { value = 1 }
locals { registry = "a/b" }
module "m" {
  source  = "${local.registry}/c"
  version = "1"
}
module "n" { source = var.w }
novelty "x" { y = provider::a::b(1) }
`)
	m := load(t, dir)
	if !slices.Equal(m.Files, []string{"main.tf", "a_override.tf.json"}) || !m.Encrypted || !m.Outputs["o"].Sensitive {
		t.Errorf("got %+v", m)
	}
	v, w := m.Variables["v"], m.Variables["w"]
	if !v.Typed || v.Required || !v.Sensitive || !v.Nullable || v.Ephemeral || !v.Default.RawEquals(eval(t, "tolist([1])")) {
		t.Errorf("got %+v", v)
	}
	if w.Typed || w.Type != cty.DynamicPseudoType || !w.Required || w.Nullable || !w.Ephemeral {
		t.Errorf("got %+v", w)
	}
	if v.Range.Filename != filepath.Join(dir, "main.tf") || v.Range.Start.Line != 5 {
		t.Errorf("declared at %s", v.Range)
	}
	if len(m.Calls) != 2 || m.Calls[0].Source != "a/b/c" || m.Calls[0].Version != "2" || m.Calls[1].Source != "" {
		t.Errorf("got %+v", m.Calls)
	}
	if got := cty.ObjectVal(m.Backend.Settings); m.Backend.Type != "cloud" || !got.RawEquals(eval(t, `{organization = unknown.any, workspaces = {name = "w"}}`)) {
		t.Errorf("got %s %s", m.Backend.Type, value.Display(got))
	}
}

func TestSharedFilesStayApart(t *testing.T) {
	var p Parser
	var wg sync.WaitGroup
	for _, dir := range []string{"a", "b", "c", "d"} {
		wg.Go(func() {
			files := map[string][]byte{"main.tf": []byte(`variable "x" { default = "b" }`), "sub/x.tf": []byte("{")}
			if dir != "b" {
				files["override.tf"] = []byte(`variable "x" { default = "` + dir + `" }`)
			}
			m, err := p.LoadFiles(dir, files, false)
			if err != nil {
				t.Error(err)
			} else if x := m.Variables["x"]; x.Default.AsString() != dir || x.Range.Filename != filepath.Join(dir, "main.tf") {
				t.Errorf("%s got %+v", dir, x)
			}
		})
	}
	wg.Wait()
}

func TestSyntaxErrorsNameTheFile(t *testing.T) {
	for name, text := range map[string]string{
		"a.tf":      "variable {{",
		"b.tf.json": `{"variable": `,
		"c.tf":      "locals { a = " + strings.Repeat("[", 5000) + strings.Repeat("]", 5000) + " }",
		"d.tf":      "locals { a = " + strings.Repeat("!", 5000) + "true }",
		"e.tf.json": strings.Repeat("[", 5000) + strings.Repeat("]", 5000),
	} {
		_, err := new(Parser).LoadFiles("dir", map[string][]byte{name: []byte(text)}, true)
		if diags, ok := errors.AsType[hcl.Diagnostics](err); !ok || diags[0].Subject.Filename != filepath.Join("dir", name) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	if _, err := new(Parser).Load(filepath.Join(t.TempDir(), "absent"), true); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}

func TestLocalModules(t *testing.T) {
	dir := testkit.Tree(t, `-- deep/root/main.tf --
module "a" { source = "../a" }
module "again" { source = "./../a/" }
module "remote" { source = "a/b/c" }
module "missing" { source = "./missing" }
module "broken" { source = "./broken" }
-- deep/root/broken/main.tf --
{
-- deep/a/main.tf --
module "b" { source = "./b" }
-- deep/a/b/main.tf --
module "cycle" { source = "../../root" }
`)
	if err := os.Symlink(filepath.Join(dir, "deep", "root"), filepath.Join(dir, "link")); err != nil {
		t.Fatal(err)
	}
	for _, root := range []string{"deep/root", "link"} {
		var got []string
		for _, m := range new(Parser).LocalModules(load(t, filepath.Join(dir, root))) {
			got = append(got, filepath.ToSlash(strings.TrimPrefix(m.Dir, dir)))
		}
		if !slices.Equal(got, []string{"/deep/a", "/deep/a/b"}) {
			t.Errorf("from %s: got %v", root, got)
		}
	}
}

// FuzzPreview checks that whatever loads can be analysed, and still loads once it is rewritten.
func FuzzPreview(f *testing.F) {
	f.Add("variable \"x\" {}\noutput \"o\" { value = [for local in var.x : \"${var.x}\"] }", false)
	f.Add("variable x { sensitive = true } # last line\nprovider \"p\" { a = var.x.id }", false)
	f.Add("variable \"x\" {\ntype = list(\nany\n)\ndefault = [\n]\nvalidation {\ncondition = var.x\n}\n}\nmodule \"m\" { a = var.x }", false)
	f.Add(`{"variable": {"x": {"default": [1]}}, "locals": {"a": "\u00e9${var.x}"}, "import": {"to": "a.b[var.x]"}}`, true)
	f.Add(`[{"variable": [{"x": [{}]}]}, {"resource": {"a": {"b": {"dynamic": {"c": {"for_each": "${var.x}"}}}}}}]`, true)
	f.Fuzz(func(t *testing.T, text string, isJSON bool) {
		name := "main.tf"
		if isJSON {
			name += ".json"
		}
		var p Parser
		m, err := p.LoadFiles("absent", map[string][]byte{name: []byte(text)}, true)
		if err != nil {
			return
		}
		unknown := map[string]cty.Value{"x": cty.DynamicVal}
		if found := p.Obstacle(m, unknown); found != nil && found.Variable != "x" {
			t.Errorf("blames %q", found.Variable)
		}
		files, err := m.Preview(unknown, Files{})
		if err != nil || len(files) == 0 {
			return
		}
		after, err := p.LoadFiles("absent", files, true)
		if err != nil || after.Variables["x"] != nil || after.Variables[prefix+"x"].Required {
			t.Errorf("%v in\n%s", err, files[name])
		}
	})
}
