package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/state"
	"github.com/terrace-iac/terrace/internal/testkit"
)

// pageBlocks returns the code blocks in one language of a page of the manual.
func pageBlocks(t *testing.T, page, language string) (blocks []string) {
	text, err := os.ReadFile(filepath.Join("..", "..", "docs", page))
	if err != nil {
		t.Fatal(err)
	}
	for _, found := range regexp.MustCompile("(?ms)^```"+language+"\n(.*?)^```$").FindAllStringSubmatch(string(text), -1) {
		blocks = append(blocks, found[1])
	}
	return blocks
}

// documentedTree has the manual's ci block for a system.
func documentedTree(t *testing.T, system string) string {
	blocks := pageBlocks(t, "ci.md", "hcl")
	own := blocks[slices.IndexFunc(blocks, func(block string) bool { return strings.Contains(block, system+" {") })]
	return testkit.Tree(t, "-- infra/envs/dev/app/terragrunt.hcl --\n-- infra/envs/prod/app/terragrunt.hcl --\n-- terrace.hcl --\n"+own)
}

func TestDocumentedCIBlock(t *testing.T) {
	for system, want := range map[string]string{"github": "role/apply-prod", "gitlab": "role/apply-prod", "azure": "azureSubscription: apply-prod"} {
		if text := testkit.Run(t, documentedTree(t, system), "terrace", "ci", system); !strings.Contains(text, want) {
			t.Errorf("the pipeline for %s does not hold %q:\n%s", system, want, text)
		}
	}
}

func TestAPipelineOfFormatVersion1PassesItsOwnCheck(t *testing.T) {
	for system, file := range map[string]string{"github": ".github/workflows/terrace.yml", "gitlab": ".gitlab-ci.yml", "azure": "azure-pipelines.yml"} {
		old, err := os.ReadFile("../../internal/pipeline/testdata/v1/" + system + ".yml")
		if err != nil {
			t.Fatal(err)
		}
		dir := testkit.Tree(t, `
-- terrace.hcl --
environment "prod" {
  paths     = ["envs/prod"]
  protected = true
}
-- net/terragrunt.hcl --
-- envs/prod/app/terragrunt.hcl --
dependencies { paths = ["../../../net"] }
`)
		testkit.Write(t, filepath.Join(dir, file), string(old))
		testkit.Run(t, dir, "terrace", "ci", system, "--check")
		testkit.Run(t, dir, "terrace", "ci", system, "--write")
		if now, _ := os.ReadFile(filepath.Join(dir, file)); !strings.Contains(string(now), "--finish-deletions") {
			t.Errorf("%s was not written anew", file)
		}
	}
}

const branchTree = `
-- tree/infra/net/terragrunt.hcl --
include { path = find_in_parent_folders("root.hcl") }
terraform { source = "../../module" }
inputs = { text = "net" }
-- tree/envs/dev/db/terragrunt.hcl --
include { path = find_in_parent_folders("root.hcl") }
terraform { source = "../../../module" }
dependency "net" { config_path = "../../../infra/net" }
inputs = { text = "db(${dependency.net.outputs.name})" }
-- tree/envs/dev/app/terragrunt.hcl --
include { path = find_in_parent_folders("root.hcl") }
terraform { source = "../../../module" }
dependency "db" { config_path = "../db" }
inputs = { text = "v1(${dependency.db.outputs.name})" }
-- tree/module/main.tf --
variable "environment" { type = string }
variable "text" { type = string }
resource "terraform_data" "this" { input = var.text }
output "name" { value = "${var.environment}-${var.text}" }
-- tree/root.hcl --
remote_state {
  backend  = "local"
  generate = { path = "backend.tf", if_exists = "overwrite" }
  config   = { path = "${get_env("STORE")}/${path_relative_to_include()}/terraform.tfstate" }
}
`

// TestBranchEnvironmentRecipe runs the manual's commands, each time in a new checkout.
func TestBranchEnvironmentRecipe(t *testing.T) {
	t.Parallel()
	const page = "branch-environments.md"
	scripts := pageBlocks(t, page, "sh")
	if len(scripts) != 3 {
		t.Fatalf("%s has %d scripts, want those that copy, apply and destroy", page, len(scripts))
	}
	engine := testkit.Engine(t)
	repo, store := testkit.Tree(t, branchTree+pageBlocks(t, page, "hcl")[0]), t.TempDir()
	run := func(dir, script string) {
		t.Helper()
		cmd := exec.Command("sh", "-ec", script)
		cmd.Dir = dir
		cmd.Env = testkit.Env().With(process.Env{
			"BRANCH": "fix/$(exit 1) '..", "REPO": repo, "STORE": store, "TG_TF_PATH": engine, "XDG_CACHE_HOME": t.TempDir(), "GORACE": "atexit_sleep_ms=0",
		}).List()
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", script, err, out)
		}
	}
	inClone := func(last string) {
		t.Helper()
		run(t.TempDir(), `git clone --quiet "$REPO" . && cd tree`+"\n"+scripts[0]+last)
	}

	run(repo, "git init --quiet && git add . && git commit --quiet -m one && terrace run-all apply --non-interactive")
	const own = "dev-v1(dev-db(infra-net)) dev-db(infra-net) infra-net"
	app := filepath.Join(repo, "tree/envs/dev/app/terragrunt.hcl")
	text, _ := os.ReadFile(app)
	testkit.Write(t, app, strings.Replace(string(text), "v1", "v2", 1))
	run(repo, "git commit --quiet -am two")
	inClone(scripts[1])
	copies, _ := filepath.Glob(filepath.Join(store, "envs", "branch-*"))
	if len(copies) != 1 {
		t.Fatalf("the store has the copies %v", copies)
	}
	if got, want := namesIn(t, store), fmt.Sprintf("%[1]s-v2(%[1]s-db(infra-net)) %[1]s-db(infra-net) %s", filepath.Base(copies[0]), own); got != want {
		t.Errorf("after the apply the store has %s, want %s", got, want)
	}
	inClone(scripts[2])
	if got := namesIn(t, store); got != own {
		t.Errorf("after the destroy the store has %s, want %s", got, own)
	}
}

// namesIn returns the output of each state that has resources.
func namesIn(t *testing.T, store string) string {
	inEnvironments, _ := filepath.Glob(filepath.Join(store, "envs", "*", "*", "terraform.tfstate"))
	var names []string
	for _, file := range append(inEnvironments, filepath.Join(store, "infra", "net", "terraform.tfstate")) {
		data, _ := os.ReadFile(file) // no file is no state
		state, err := state.Parse(data)
		if err != nil {
			t.Fatal(err)
		}
		if state.ManagedCount() > 0 {
			names = append(names, state.Outputs["name"].AsString())
		}
	}
	return strings.Join(names, " ")
}
