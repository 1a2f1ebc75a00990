//go:build lab && unix

package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/terrace-iac/terrace/internal/testkit"
	"github.com/terrace-iac/terrace/internal/testkit/buckets"
)

const bucketTree = `
-- .gitignore --
.*
!.gitignore
plans
-- terrace.hcl --
-- net/terragrunt.hcl --
include { path = "../root.hcl" }
-- net/main.tf --
resource "terraform_data" "vpc" { input = "a" }
output "id" { value = terraform_data.vpc.id }
-- app/terragrunt.hcl --
include { path = "../root.hcl" }
dependency "net" { config_path = "../net" }
inputs = { vpc = dependency.net.outputs.id }
-- app/main.tf --
variable "vpc" {}
resource "terraform_data" "server" { input = var.vpc }
resource "terraform_data" "disk" {}
`

var bucketSettings = map[string]string{
	"gcs":     `bucket = "states", prefix = path_relative_to_include(), project = "p", location = "EU", gcs_bucket_labels = { team = "sre" }`,
	"azurerm": `storage_account_name = "acmestates", container_name = "states", key = "${path_relative_to_include()}.tfstate"`,
}

func bucketEstate(t *testing.T, engine, backend string) (*estate, *buckets.Store) {
	start := buckets.GCS
	if backend == "azurerm" {
		start = buckets.Azure
	}
	e, store := newEstate(t, engine, false, bucketTree), start(t)
	e.env = e.env.With(store.Env)
	e.write("root.hcl", fmt.Sprintf("remote_state {\nbackend = %q\ngenerate = { path = \"backend.tf\", if_exists = \"overwrite\" }\nconfig = { %s }\n}\n",
		backend, bucketSettings[backend]))
	return e, store
}

func (e *estate) exits(code int, line string, saying ...string) {
	e.Helper()
	e.command(strings.Fields(line)...).start().exits(code, saying...)
}

// forgetCopies makes the tree as a new CI job finds it.
func (e *estate) forgetCopies() {
	copies, _ := filepath.Glob(filepath.Join(e.dir, "*", ".terragrunt-cache"))
	for _, dir := range copies {
		e.must(os.RemoveAll(dir))
	}
}

func TestStatesOnGCSAndAzure(t *testing.T) {
	t.Parallel()
	testkit.EachEngine(t, func(t *testing.T, engine string) {
		for backend := range bucketSettings {
			t.Run(backend, func(t *testing.T) {
				e, store := bucketEstate(t, engine, backend)
				testkit.Run(t, e.dir, "git", "init", "-q")
				e.exits(0, "backend bootstrap --all")

				// New stacks are planned by an identity that may only read, and applied by another.
				store.ReadOnly.Store(true)
				e.exits(0, "plan --working-dir net -out=saved", "1 to add", "cannot be applied")
				e.exits(2, "run-all plan -detailed-exitcode --out-dir plans", "3 to create")
				store.ReadOnly.Store(false)
				e.exits(3, "apply --working-dir net saved", "without the right to write")
				e.exits(0, "run-all apply --non-interactive --out-dir plans")
				e.forgetCopies()
				store.ReadOnly.Store(true)
				e.exits(0, "run-all plan -lock=false -detailed-exitcode")
				e.exits(0, "drift")
				store.ReadOnly.Store(false)

				// A saved plan is applied, unless the state has moved on.
				e.write("net/more.tf", `resource "terraform_data" "more" {}`)
				e.exits(0, "run-all plan --out-dir plans")
				e.exits(0, "apply --working-dir net -auto-approve -replace=terraform_data.vpc -target=terraform_data.vpc")
				e.exits(3, "run-all apply --non-interactive --out-dir plans", "state")
				e.exits(0, "run-all plan --out-dir plans")
				e.exits(0, "run-all apply --non-interactive --out-dir plans")

				// The guards.
				e.exits(3, "destroy --working-dir net -auto-approve", "app")
				root := e.read("root.hcl")
				e.write("root.hcl", strings.ReplaceAll(root, "path_relative_to_include()", `"one"`))
				e.exits(3, "run-all apply --non-interactive", "one state")
				e.write("root.hcl", root)

				// A stack moves, and a resource.
				e.exits(0, "mv net network")
				e.write("app/main.tf", strings.Replace(e.read("app/main.tf"), `resource "terraform_data" "disk" {}`, "", 1))
				e.write("data/terragrunt.hcl", `include { path = "../root.hcl" }`)
				e.write("data/main.tf", `resource "terraform_data" "disk" {}`)
				e.exits(0, "mv app data --resource terraform_data.disk", "neither deletes nor creates")
				e.forgetCopies()
				e.exits(0, "run-all plan -detailed-exitcode")
			})
		}
	})
}

func TestGCSBucketsAreLookedAfter(t *testing.T) {
	t.Parallel()
	e, store := bucketEstate(t, testkit.Engine(t), "gcs")
	get := func(path string, into any) {
		answer, err := http.Get("http://" + store.Env["STORAGE_EMULATOR_HOST"] + "/storage/v1/b/states" + path)
		e.must(err)
		defer answer.Body.Close()
		e.must(json.NewDecoder(answer.Body).Decode(into))
	}
	wantObjects := func(want string) {
		t.Helper()
		var listed struct{ Items []struct{ Name string } }
		if get("/o", &listed); fmt.Sprint(listed.Items) != want {
			t.Errorf("the bucket holds %v, want %s", listed.Items, want)
		}
	}
	e.exits(1, "run-all plan", "backend bootstrap")
	e.exits(0, "backend bootstrap --all", "created the state bucket states in EU")
	var bucket struct{ Versioning struct{ Enabled bool } }
	if get("", &bucket); !bucket.Versioning.Enabled {
		t.Error("the bucket keeps no versions")
	}

	writes := store.Writes.Load()
	e.exits(0, "run-all plan --backend-bootstrap")
	e.exits(0, "mv net network --dry-run")
	if more := store.Writes.Load() - writes; more > 0 {
		t.Errorf("a plan of new stacks, by an identity that may write, wrote %d times", more)
	}

	e.exits(0, "run-all apply --non-interactive")
	e.write("app2/terragrunt.hcl", e.read("app/terragrunt.hcl"))
	e.write("app2/main.tf", e.read("app/main.tf"))
	e.exits(0, "backend migrate app app2")
	wantObjects("[{app2/default.tfstate} {net/default.tfstate}]")
	e.exits(0, "backend delete --non-interactive --working-dir app") // whose prefix that of app2 begins with
	e.exits(0, "backend delete --non-interactive --working-dir net")
	wantObjects("[{app2/default.tfstate}]")

	e.write("root.hcl", strings.Replace(e.read("root.hcl"), `bucket = "states"`, `bucket = "bare", skip_bucket_versioning = true`, 1))
	e.exits(0, "backend bootstrap --working-dir net")
	e.exits(1, "backend delete --non-interactive --working-dir net", "not versioned")
	e.exits(0, "backend delete --non-interactive --working-dir net --force")
}
