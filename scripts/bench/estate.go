//go:build unix

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/terrace-iac/terrace/internal/fsys"
)

// An estate is a number of environments, each a stack of tiers on one shared tier. Each stack takes
// the outputs of two in the tier below it.
type estate struct {
	environments, tiers, width int
	// extra is added to the module.
	extra string
}

const moduleCode = `
variable "name" { type = string }
variable "zone" { type = string }
variable "release" { type = number }
variable "parents" { type = list(object({ id = string, tag = string })) }

resource "terraform_data" "base" { triggers_replace = [var.release, var.parents[*].id] }
resource "terraform_data" "route" {
  count = length(var.parents)
  input = "${var.zone}/${var.name}/${var.parents[count.index].tag}"
}
output "self" { value = { id = terraform_data.base.id, tag = md5(var.name) } }
`

const (
	smallProvider = `resource "null_resource" "marker" {}`
	slowAPI       = `data "external" "api" { program = ["sh", "-c", "sleep 3; echo {}"] }`
	largeProvider = `
provider "aws" {
  region                      = "us-east-1"
  skip_credentials_validation = true
  skip_metadata_api_check     = true
  skip_requesting_account_id  = true
}
data "aws_partition" "here" {}
`
	// network can be planned on a blank account with no call to an API.
	network = largeProvider + `
resource "aws_vpc" "net" { cidr_block = "172.16.0.0/16" }
resource "aws_subnet" "part" {
  count      = 3
  vpc_id     = aws_vpc.net.id
  cidr_block = "172.16.${count.index}.0/24"
}
resource "aws_security_group" "service" { vpc_id = aws_vpc.net.id }
resource "aws_s3_bucket" "assets" { bucket_prefix = "${data.aws_partition.here.partition}-assets" }
`
)

const rootFile = `
locals { site = read_terragrunt_config(find_in_parent_folders("site.hcl")) }
terraform { source = "${get_parent_terragrunt_dir()}/modules//tier" }
remote_state {
  backend  = "local"
  generate = { path = "backend.tf", if_exists = "overwrite" }
  config   = { path = "${get_parent_terragrunt_dir()}/.states/${path_relative_to_include()}.tfstate" }
}
inputs = { name = path_relative_to_include(), zone = local.site.locals.zone, release = get_env("RELEASE", "1") }
`

// Terragrunt cannot plan on a blank account without these.
const mockOutputs = `  mock_outputs = { self = { id = "mock", tag = "mock" } }
`

type stack struct {
	path    string
	parents []string
}

func (e estate) stacks() []stack {
	name := func(environment, tier, i int) string {
		if tier == 0 {
			return fmt.Sprintf("shared/s%d", i%e.width)
		}
		return fmt.Sprintf("envs/e%d/t%d-s%d", environment, tier, i%e.width)
	}
	var all []stack
	for i := range e.width {
		all = append(all, stack{path: name(0, 0, i)})
	}
	for environment := range e.environments {
		for tier := 1; tier < e.tiers; tier++ {
			for i := range e.width {
				parents := []string{name(environment, tier-1, i), name(environment, tier-1, i+1)}
				all = append(all, stack{path: name(environment, tier, i), parents: parents[:min(2, e.width)]})
			}
		}
	}
	return all
}

// write writes the tree for terrace and Terragrunt.
func (e estate) write(dir string, mocked bool) error {
	mocks := ""
	if mocked {
		mocks = mockOutputs
	}
	files := map[string]string{"root.hcl": rootFile, "modules/tier/main.tf": moduleCode + e.extra + "\n"}
	for _, s := range e.stacks() {
		text, outputs := "include \"root\" {\n  path = find_in_parent_folders(\"root.hcl\")\n}\n", []string{}
		for i, parent := range s.parents {
			text += fmt.Sprintf("\ndependency \"p%d\" {\n  config_path = %q\n%s}\n", i, fsys.Rel(s.path, parent), mocks)
			outputs = append(outputs, fmt.Sprintf("dependency.p%d.outputs.self", i))
		}
		files[s.path+"/terragrunt.hcl"] = text + "\ninputs = {\n  parents = [" + strings.Join(outputs, ", ") + "]\n}\n"
		files[filepath.Dir(s.path)+"/site.hcl"] = "locals {\n  zone = \"north\"\n}\n"
	}
	return writeAll(dir, files)
}

// writeBare writes each stack as a plain module, with its inputs beside it.
func (e estate) writeBare(dir string) error {
	type parent struct {
		ID  string `json:"id"`
		Tag string `json:"tag"`
	}
	files := map[string]string{}
	for _, s := range e.stacks() {
		parents, _ := json.Marshal(make([]parent, len(s.parents)))
		files[s.path+"/main.tf"] = moduleCode + e.extra + "\n"
		files[s.path+"/terraform.tfvars"] = fmt.Sprintf("name = %q\nzone = \"north\"\nrelease = 1\nparents = %s\n", s.path, parents)
	}
	return writeAll(dir, files)
}

func writeAll(dir string, files map[string]string) (err error) {
	for name, text := range files {
		err = errors.Join(err, fsys.Replace(filepath.Join(dir, name), []byte(text), 0o644))
	}
	return err
}
