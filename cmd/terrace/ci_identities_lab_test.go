//go:build lab

package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/terrace-iac/terrace/internal/testkit"
)

// functionTree has its state on a server, with the job's own password, and an archive that its plan makes.
const functionTree = `
-- root.hcl --
-- terrace.hcl --
-- app/terragrunt.hcl --
generate "backend" {
  path      = "backend.tf"
  if_exists = "overwrite"
  contents  = <<-EOT
    terraform {
      backend "http" {
        address  = "%s/app"
        username = "job"
        password = "${get_env("CREDENTIAL")}"
      }
    }
  EOT
}
-- app/code/handler.py --
version = 1
-- app/main.tf --
data "archive_file" "code" {
  type        = "zip"
  source_dir  = "code"
  output_path = "build/code.zip"
}
resource "terraform_data" "function" {
  triggers_replace = data.archive_file.code.output_sha
  provisioner "local-exec" { command = "cp build/code.zip %s" }
}
`

func TestGitLabWithTwoIdentitiesAnArchiveAndAComment(t *testing.T) {
	t.Parallel()
	program, server, uploaded := buildForCI(t), startStateServer(t), filepath.Join(t.TempDir(), "uploaded.zip")
	e := newCIEstate(t, program, "gitlab", "tree", os.DirFS(testkit.Tree(t, fmt.Sprintf(functionTree, server.url, uploaded))))
	e.env["TF_CLI_CONFIG_FILE"] = cmp.Or(os.Getenv("TERRACE_TEST_CLI_CONFIG"), os.Getenv("TF_CLI_CONFIG_FILE"))
	e.generate(program, 1)
	e.git("checkout", "--quiet", "-b", ciTopic)
	for _, version := range []string{"2", "3"} {
		e.edit("app/code/handler.py", "", "version = "+version+"\n")
		e.push(ciTopic)
		e.expect("a merge request", ciEvent{kind: "pull"}, "", "")
	}
	if got := e.forge.Comments(); len(got) != 1 || !strings.Contains(got[0].Text, "terraform_data.function") {
		t.Fatalf("the comments are %v", got)
	}
	e.git("checkout", "--quiet", "main")
	e.git("merge", "--quiet", "--ff-only", ciTopic)
	e.push("main")
	r := e.expect("the merge", ciEvent{kind: "push"}, "", "")
	if !server.has("/app", "terraform_data") || !strings.Contains(e.read(uploaded), "handler.py") {
		t.Errorf("the state or the archive is missing:\n%s", &r.log)
	}
	if logs, _ := filepath.Glob(filepath.Join(r.artifacts, "apply-shared", "logs", "*", "app", "engine.log")); len(logs) != 1 {
		t.Errorf("the artifact has the logs %v", logs)
	}
}
