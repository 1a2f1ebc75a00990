package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/state"
	"github.com/terrace-iac/terrace/internal/testkit"
)

const atlantisTree = `
-- my tree/terrace.hcl --
environment "prod" {
  paths     = ["prod"]
  protected = true
}
-- my tree/net/terragrunt.hcl --
terraform { source = "../module" }
inputs = { uses = get_env("USES") }
-- my tree/prod/terragrunt.hcl --
terraform { source = "../module" }
dependency "net" { config_path = "../net" }
inputs = { uses = dependency.net.outputs.id }
-- my tree/module/main.tf --
variable "uses" { type = string }
resource "terraform_data" "this" {
  triggers_replace = var.uses
  lifecycle { create_before_destroy = true }
}
output "id" { value = terraform_data.this.id }
`

// TestAtlantisWorkflows runs the steps as Atlantis does: with sh, in the project's folder, and with its variables.
func TestAtlantisWorkflows(t *testing.T) {
	t.Parallel()
	dir := testkit.Tree(t, atlantisTree)
	testkit.Run(t, dir, "git", "init", "--quiet")
	testkit.Run(t, filepath.Join(dir, "my tree"), "terrace", "ci", "atlantis", "--write")
	var file struct {
		Projects  []struct{ Name, Dir, Workflow string }
		Workflows map[string]map[string]struct{ Steps []struct{ Run string } }
	}
	if text, _ := os.ReadFile(filepath.Join(dir, "atlantis.yaml")); yaml.Unmarshal(text, &file) != nil || len(file.Projects) != 2 {
		t.Fatalf("got:\n%s", text)
	}
	env := process.Env{"DIR": dir, "TG_TF_PATH": testkit.Engine(t), "XDG_CACHE_HOME": t.TempDir()}
	step := func(command string, project int, commentArgs string, want bool) {
		t.Helper()
		p := file.Projects[project]
		own := process.Env{"PLANFILE": filepath.Join(dir, p.Name+"-default.tfplan"), "COMMENT_ARGS": commentArgs}
		if out, ok := runIn(filepath.Join(dir, p.Dir), env.With(own), "sh", "-c", file.Workflows[p.Workflow][command].Steps[0].Run); ok != want {
			t.Fatalf("%s of %s:\n%s", command, p.Name, out)
		}
	}
	objectsInNet := func(want int) {
		t.Helper()
		data, _ := os.ReadFile(filepath.Join(dir, "my tree", "net", "terraform.tfstate"))
		if s, err := state.Parse(data); err != nil || s.ManagedCount() != want {
			t.Fatalf("want %d objects: %v\n%s", want, err, data)
		}
	}
	for round, uses := range []string{"first", "second"} {
		env["USES"] = uses
		step("plan", 0, "", true)
		step("plan", 1, "", true)
		step("apply", 1, "", false)
		step("apply", 0, `\-\-\f\o\r\c\e`, false)
		step("apply", 0, "", true)
		objectsInNet(1 + round)
		if round == 1 {
			step("apply", 1, "", false)
		}
		step("apply", 1, `\-\-\a\l\l\o\w\-\d\e\s\t\r\o\y`, true)
		objectsInNet(1)
	}
	var pending []string // Atlantis takes each of these for a project's plan
	for name := range strings.Lines(testkit.Run(t, dir, "git", "ls-files", "--others")) {
		if strings.HasSuffix(name, ".tfplan\n") && !strings.Contains(name, ".terragrunt-cache/") {
			pending = append(pending, name)
		}
	}
	if got := strings.Join(pending, ""); got != "prod-default.tfplan\nshared-default.tfplan\n" {
		t.Errorf("Atlantis would find these plans:\n%s", got)
	}
}
