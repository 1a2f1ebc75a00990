package move

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/testkit"
)

// In estate, «a|b» is a before the move of live/net to live/core/my net, and b after it.
const estate = `-- .git/HEAD --
-- root.hcl --
locals { common = file("«live/net|live/core/my net»/notes.txt") }
-- live/common.tfvars --
-- live/data.yaml --
a: 1
-- live/shared.hcl --
-- live/script.sh --
-- modules/net/main.tf --
-- modules/uses/main.tf --
module "inner" { source = "../../live/«net|core/my net»/inner" }
-- live/base/terragrunt.hcl --
-- live/net/notes.txt --
../base
-- live/net/inner/main.tf --
locals { a = file("${path.module}/../../«|../»data.yaml") }
-- live/net/main.tf --
module "inner" { source = "./inner" }
module "outer" {
  source = "../../«|../»modules/net" // why
}
module "remote" { source = "acme/net/aws" }
data "terraform_remote_state" "base" {
  backend = "local"
  config  = { path = "../«|../»base/terraform.tfstate" }
}
-- live/net/more.tf.json --
{"module": {"json": {"source": "../../«|../»modules/net"}}}
-- live/net/terragrunt.hcl --
include "root" { path = "../../«|../»root.hcl" }
locals {
  up     = "../«|../»base"
  live   = "${get_terragrunt_dir()}/..«|/..»"
  data   = yamldecode(file("${local.live}/data.yaml"))
  shared = read_terragrunt_config("../«|../»shared.hcl")
  text   = "../base"
}
# config_path = "../base"
dependency "base" {
  config_path   =   local.up   # stays
}
terraform {
  extra_arguments "vars" {
    commands           = ["plan"]
    arguments          = ["-var-file=../«|../»common.tfvars", "-var-file=${get_terragrunt_dir()}/../«|../»common.tfvars"]
    optional_var_files = ["../«|../»absent.tfvars", "own.tfvars"]
  }
  before_hook "check" {
    commands = ["plan"]
    execute  = ["sh", "-c", "${get_terragrunt_dir()}/../«|../»script.sh --all"]
  }
}
-- live/net/sub/terragrunt.hcl --
terraform { source = "../../../«|../»modules//net" }
dependency "parent" { config_path = "../" }
-- live/net/sub/extra.tf --
module "beside" { source = "../uses" }
-- live/app/terragrunt.hcl --
include "root" { path = find_in_parent_folders("root.hcl") }
dependency "a" { config_path = true ? "../«net|core/my net»/" : "../network" }
dependency "b" { config_path = "${get_repo_root()}/live/«net|core/my net»/sub" }
dependency "c" { config_path = "${get_parent_terragrunt_dir()}/live/«net|core/my net»" }
dependency "d" { config_path = "${dirname(find_in_parent_folders("shared.hcl"))}/«net|core/my net»/terragrunt.hcl" }
dependencies { paths = concat(["../base"], ["../«net|core/my net»"]) }
terraform { source = "${get_path_to_repo_root()}//live/«net|core/my net»/inner" }
inputs = { name = "net", notes = templatefile("../«net|core/my net»/notes.txt", {}) }
-- live/json/terragrunt.hcl.json --
{"dependency": {"net": {"config_path": "../«net|core/my net»"}}, "inputs": {"path": "../net"}}
-- common/needs.hcl --
dependency "net" { config_path = "${get_terragrunt_dir()}/../«net|core/my net»" }
-- live/one/terragrunt.hcl --
include { path = "../../common/needs.hcl" }
-- live/two/terragrunt.hcl --
include { path = "../../common/needs.hcl" }
-- blue/terragrunt.stack.hcl --
unit "net" {
  source = "../live/«net|core/my net»/sub"
  path   = "net"
}
`

func sideOf(text string, side int) string {
	var out strings.Builder
	for {
		plain, rest, found := strings.Cut(text, "«")
		if out.WriteString(plain); !found {
			return out.String()
		}
		choice, rest, _ := strings.Cut(rest, "»")
		out.WriteString(strings.Split(choice, "|")[side])
		text = rest
	}
}

func TestPathsAreRewritten(t *testing.T) {
	for name, dress := range map[string]func(string) string{
		"plain":        unchanged,
		"BOM and CRLF": func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") },
	} {
		for _, byHand := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s, by hand %t", name, byHand), func(t *testing.T) {
				b := newBench(t, testkit.IdleEngine(t), sideOf(estate, 0))
				want := newBench(t, "", strings.ReplaceAll(sideOf(estate, 1), "-- live/net/", "-- live/core/my net/"))
				for _, side := range []bench{b, want} {
					for file, text := range side.files() {
						if strings.HasSuffix(file, ".hcl") || strings.HasSuffix(file, ".tf") {
							testkit.Write(t, side.path(file), dress(text))
						}
					}
				}
				b.must(os.Symlink("../data.yaml", b.path("live/net/link.yaml")))
				b.must(os.Symlink("../../data.yaml", want.path("live/core/my net/link.yaml")))
				if byHand {
					b.must(os.Mkdir(b.path("live/core"), 0o755))
					b.must(os.Rename(b.path("live/net"), b.path("live/core/my net")))
					// A path that leads to something on both sides, or on neither, gives no sign of what was meant.
					file := "live/core/my net/terragrunt.hcl"
					testkit.Write(t, want.path(file), strings.NewReplacer("../../absent", "../absent",
						`}/../.."`, `}/.."`, "}/data.yaml", "}/../data.yaml").Replace(want.read(file)))
					file = "live/core/my net/main.tf"
					testkit.Write(t, want.path(file), strings.Replace(want.read(file), "../../base", "../base", 1))
				}
				b.move("live/net", "live/core/my net")
				b.must(os.RemoveAll(b.path(".terrace")))
				got, wanted := b.files(), want.files()
				for file, text := range wanted {
					if got[file] != text {
						t.Errorf("%s is\n%s\nwant\n%s", file, got[file], text)
					}
				}
				if len(got) != len(wanted) {
					t.Errorf("the files are %q", slices.Sorted(maps.Keys(got)))
				}
			})
		}
	}
}

func TestWhatCannotBeRewrittenIsNamed(t *testing.T) {
	b := newBench(t, testkit.IdleEngine(t), `-- needs.hcl --
dependency "net" { config_path = "../net" }
-- dev/env.hcl --
inputs = { env = "dev", token = sensitive("hunter2-dev") }
-- prod/env.hcl --
inputs = { env = "prod", token = sensitive("hunter2-prod") }
-- modules/net/main.tf --
-- modules/lan/main.tf --
-- dev/net/terragrunt.hcl --
include { path = find_in_parent_folders("env.hcl") }
terraform { source = "../../modules/${basename(get_terragrunt_dir())}" }
-- dev/app/terragrunt.hcl --
include { path = "../../needs.hcl" }
-- dev/reader/terragrunt.hcl --
locals { net = file(join("/", ["..", "net", "terragrunt.hcl"])) }
-- prod/net/terragrunt.hcl --
-- prod/app/terragrunt.hcl --
include { path = "../../needs.hcl" }
`)
	before := b.files()
	m, err := b.prepare("dev/net", "prod/lan")
	b.must(err)
	problems, notes := strings.Join(m.Problems, "\n"), strings.Join(m.Notes, "\n")
	for _, want := range []string{"dev/app: a path that cannot be rewritten", "needs.hcl:1", "prod/lan: its source would be", "dev/reader: it would no longer load"} {
		if !strings.Contains(problems, want) {
			t.Errorf("the problems lack %q:\n%s", want, problems)
		}
	}
	for _, want := range []string{`the input env changes from "dev" to "prod"`, "the input token changes", "now reads"} {
		if !strings.Contains(notes, want) {
			t.Errorf("the notes lack %q:\n%s", want, notes)
		}
	}
	if all := problems + notes; len(m.Problems) != 3 || len(m.Edits) > 0 || strings.Contains(all, "hunter2") || strings.Contains(all, "terrace-") {
		t.Errorf("%d edits, and\n%s", len(m.Edits), all)
	}
	if !maps.Equal(before, b.files()) {
		t.Error("preparing changed the tree")
	}
}

func TestBadFoldersAreRefused(t *testing.T) {
	b := newBench(t, testkit.IdleEngine(t), `-- root.hcl --
remote_state {
  backend  = "local"
  generate = { path = "backend.tf", if_exists = "overwrite" }
  config   = { path = "${get_parent_terragrunt_dir()}/${basename(get_terragrunt_dir())}.tfstate" }
}
-- a/terragrunt.hcl --
`+includeRoot+`-- a/main.tf --
-- b/terragrunt.hcl --
`+includeRoot+`-- b/main.tf --
-- docs/notes.md --
`)
	b.must(os.Symlink("a", b.path("link")))
	for _, c := range []struct{ from, to, want string }{
		{"a", "b", "is there already"},
		{"a", "docs/notes.md", "is there already"},
		{"a", "a", "holds the other"},
		{"a", "a/inner", "holds the other"},
		{"a", "../outside", "not below the root"},
		{".", "c", "not below the root"},
		{"docs", "c", "there is no stack"},
		{"link", "c", "there is no stack"},
		{"never", "b", "neither git nor the journal"},
		{"a", ".terragrunt-stack/a", "is generated"},
		{"a", ".git/a", "no stack is looked for"},
		{"a", "deeper/b", "would share the state"},
	} {
		if _, err := b.prepare(c.from, c.to); err == nil || !strings.Contains(err.Error(), c.want) || api.IsStop(err) != (c.to == "deeper/b") {
			t.Errorf("mv %s %s: %v, want %q", c.from, c.to, err, c.want)
		}
	}
}

func TestNewNamesStayText(t *testing.T) {
	b := newBench(t, testkit.IdleEngine(t), "-- a/terragrunt.hcl --\n-- b/terragrunt.hcl --\ndependencies { paths = [\"../a\"] }\n")
	b.move("a", `é "${x}" %{y}`)
	b.wantIn("b/terragrunt.hcl", `"../é \"$${x}\" %%{y}"`)
}

func TestRedirectedPathsLeadToTheSameThing(t *testing.T) {
	top := t.TempDir()
	folder := rapid.Custom(func(t *rapid.T) string {
		return filepath.Join(append([]string{top}, rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "ab"}), 1, 3).Draw(t, "names")...)...)
	})
	rapid.Check(t, func(t *rapid.T) {
		r := rename{from: folder.Draw(t, "from"), to: folder.Draw(t, "to")}
		if fsys.Inside(r.from, r.to) || fsys.Inside(r.to, r.from) {
			return
		}
		dir, target := folder.Draw(t, "dir"), folder.Draw(t, "target")
		before, after := lead{base: dir}, lead{base: r.forward(dir)}
		text := fsys.Rel(dir, target)
		if rapid.Bool().Draw(t, "anchored") {
			before.head, after.head, text = filepath.ToSlash(before.base), filepath.ToSlash(after.base), "/"+text
		}
		text += rapid.SampledFrom([]string{"", "/", "//a", "//b/a"}).Draw(t, "end")
		want, got := r.forward(before.resolve(text)), r.redirect(before, after, text)
		if after.resolve(got) != want || (after.resolve(text) == want && !strings.Contains(text, "//") && got != text) {
			t.Fatalf("%q became %q, which leads to %s, want %s", text, got, after.resolve(got), want)
		}
	})
}
