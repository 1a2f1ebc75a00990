//go:build lab

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/terrace-iac/terrace/internal/testkit"
)

// heldTree is a chain of three environments. Each has one object, which is replaced with the one that it uses.
const heldTree = `
-- root.hcl --
-- terrace.hcl --
environment "hub" {
  paths     = ["hub"]
  protected = true
}
environment "prod" {
  paths     = ["prod"]
  protected = true
}
-- net/terragrunt.hcl --
include { path = find_in_parent_folders("root.hcl") }
terraform { source = "../module" }
inputs = { uses = "first" }
-- net/spare.tf --
resource "terraform_data" "spare" {}
-- hub/terragrunt.hcl --
include { path = find_in_parent_folders("root.hcl") }
terraform { source = "../module" }
dependency "net" { config_path = "../net" }
inputs = { uses = dependency.net.outputs.id }
-- prod/terragrunt.hcl --
include { path = find_in_parent_folders("root.hcl") }
terraform { source = "../module" }
dependency "hub" { config_path = "../hub" }
inputs = { uses = dependency.hub.outputs.id }
-- module/main.tf --
variable "uses" { type = string }
resource "terraform_data" "this" {
  triggers_replace = var.uses
  lifecycle { create_before_destroy = true }
}
output "id" { value = terraform_data.this.id }
`

// applyLog has each stack add its name and the number of its objects to a file, after each apply.
const applyLog = `
terraform {
  after_hook "log" {
    commands = ["apply"]
    execute  = ["sh", "-c", "echo $1 $(grep -o schema_version \"$0/states/$1/terraform.tfstate\" | grep -c .) >>\"$0/applies\"", %q, path_relative_to_include()]
  }
}
`

func TestPipelinesFinishDeletionsLast(t *testing.T) {
	program := buildForCI(t)
	for _, system := range ciSystems {
		t.Run(system, func(t *testing.T) {
			t.Parallel()
			e := newCIEstate(t, program, system, "tree", os.DirFS(testkit.Tree(t, heldTree)))
			log := filepath.Join(e.home, "applies")
			e.edit("root.hcl", "", fmt.Sprintf(applyLog, e.home))
			e.generate(program, 1)
			r := e.expect("the first run", ciEvent{kind: "push", approved: true}, "", "hub net prod")
			if system != "gitlab" && strings.Contains(r.with("success"), "finish") {
				t.Errorf("with nothing to delete, these ran: %v", r.jobs)
			}

			e.must(os.Remove(filepath.Join(e.tree, "net/spare.tf")))
			e.push("main")
			r = e.expect("no change downstream", ciEvent{kind: "push", approved: system == "gitlab"}, "", "net")
			if (r.jobs["finish-shared"] == "success") != (system == "gitlab") || (system != "gitlab" && r.jobs["finish-hub"] != "") {
				t.Errorf("after a deletion that no one waits for, these ran: %v", r.jobs)
			}

			e.edit("net/terragrunt.hcl", "first", "second")
			e.push("main")
			r = e.expect("prod stops", ciEvent{kind: "push", approved: true, allowDestroy: "hub"}, "apply-prod", "hub net")
			e.expectText("the plan", e.read(filepath.Join(r.artifacts, "plan-shared", "summary.md")), "is deleted last, after hub")
			e.expectObjects(r, map[string]int{"net": 2, "hub": 2, "prod": 1})

			e.must(os.Remove(log))
			r = e.expect("the next run", ciEvent{kind: "push", approved: true, allowDestroy: "(all)"}, "", "hub net prod")
			e.expectObjects(r, map[string]int{"net": 1, "hub": 1, "prod": 1})
			if got := e.read(log); got != "net 2\nhub 2\nprod 1\nhub 1\nnet 1\n" {
				t.Errorf("the applies left these numbers of objects:\n%s\n%s", got, &r.log)
			}
			e.expectText("the result", e.read(filepath.Join(r.artifacts, "finish-shared", "summary.json")), "its held deletions are done")
			e.expectText("the result", e.read(filepath.Join(r.artifacts, "finish-hub", "summary.json")), "its held deletions are done")
		})
	}
}

// expectObjects checks how many each state has. A held one counts.
func (e *ciEstate) expectObjects(r *ciRun, want map[string]int) {
	e.t.Helper()
	for stack, state := range e.states() {
		if state.ManagedCount() != want[stack] {
			e.t.Fatalf("%s has %v, want %d objects\njobs: %v\n%s", stack, addressesIn(state), want[stack], r.jobs, &r.log)
		}
	}
}
