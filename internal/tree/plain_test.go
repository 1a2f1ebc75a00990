package tree_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/testkit"
)

func plainRoot(dir, code string) string {
	return "-- " + dir + "/main.tf --\nterraform {\n  backend \"local\" {}\n}\n" + code + "\n"
}

func TestWhichFoldersArePlainRoots(t *testing.T) {
	folders := plainRoot("net", `module "m" { source = "../called" }`) + plainRoot("called", "") + plainRoot("net/nested", "") +
		"-- cloud/main.tf.json --\n{\"terraform\": {\"cloud\": {}}}\n-- stateful/a.tofu --\n-- stateful/terraform.tfstate --\n" +
		"-- new/main.tf --\n-- modules/idle/main.tf --\n" + plainRoot("broken", "resource {") + plainRoot("net/.terraform/modules/m", "")
	for more, want := range map[string]string{
		"":                                      "broken cloud net net/nested stateful",
		`roots = ["**"]`:                        "broken cloud net net/nested new stateful",
		`roots = ["net"]`:                       "net",
		`roots = ["called", "modules/idle"]`:    "called modules/idle",
		`root "new" {}`:                         "broken cloud net net/nested new stateful",
		"\n" + stackFile("app"):                 "app",
		"roots = [\"n*\"]\n" + stackFile("new"): "net new",
		"roots = [\"net\"]\nroot \"net\" { environments = [\"dev\", \"prod\"] }": "net/@dev net/@prod",
	} {
		expect(t, more, selected(t, testkit.Tree(t, folders+"-- terrace.hcl --\n"+more), api.Selection{}), want)
	}
}

func TestWhichReadsAreEdges(t *testing.T) {
	upstreams := "-- terrace.hcl --\n" + plainRoot("local", "") + `-- s3/main.tf --
terraform {
  backend "s3" {
    bucket = "b"
    key    = "k"
    region = "eu-west-1"
  }
}
-- gcs/main.tf --
terraform {
  backend "gcs" {
    bucket = "b"
    prefix = "p"
  }
}
-- azure/main.tf --
terraform {
  backend "azurerm" {
    storage_account_name = "a"
    container_name       = "c"
    key                  = "k"
  }
}
-- cloud/main.tf --
terraform {
  cloud {
    organization = "o"
    workspaces { name = "w" }
  }
}
-- names/main.tf --
output "key" { value = "k" }
`
	read := func(backend, config, more string) string {
		return fmt.Sprintf("data \"terraform_remote_state\" \"it\" {\nbackend = %q\nconfig = %s\n%s\n}\n", backend, config, more)
	}
	s3 := func(key, more string) string { return read("s3", `{ bucket = "b", key = `+key+` }`, more) }
	for code, want := range map[string]string{
		read("local", `{ path = "../local/terraform.tfstate" }`, ""):                           "local",
		read("local", `{ path = abspath("${path.root}/../local/terraform.tfstate") }`, ""):     "local",
		read("gcs", `{ bucket = "b", prefix = "p" }`, ""):                                      "gcs",
		read("azurerm", `{ storage_account_name = "a", container_name = "c", key = "k" }`, ""): "azure",
		read("remote", `{ organization = "o", workspaces = { name = "w" } }`, ""):              "cloud",
		s3(`"k"`, ""):                                          "s3",
		s3(`"other"`, ""):                                      "",
		s3(`"k"`, `workspace = "blue"`):                        "",
		s3(`"k"`, "workspace = terraform.workspace"):           "s3",
		s3(`"k"`, "count = 0"):                                 "",
		s3(`"k"`, "count = length(data.a.b.c)"):                "s3",
		s3("each.key", `for_each = toset(["j", "k"])`):         "s3",
		s3("data.a.b.key", ""):                                 "",
		s3("var.key", "") + `variable "key" { default = "k" }`: "s3",
		s3("var.key", "") + "variable \"key\" { default = \"k\" }\n-- reader/terraform.tfvars --\nkey = \"j\"": "",
		s3("module.names.key", "") + `module "names" { source = "../names" }`:                                  "s3",
		s3(`jsondecode(file("key.json"))`, "") + "-- reader/key.json --\n\"k\"":                                "s3",
	} {
		dir := testkit.Tree(t, upstreams+plainRoot("reader", code))
		expect(t, code, selected(t, dir, api.Selection{Filters: []string{"reader..."}}), strings.Join(slices.Sorted(slices.Values(append(strings.Fields(want), "reader"))), " "))
	}
}
