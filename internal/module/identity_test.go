package module

import (
	"fmt"
	"maps"
	"testing"

	"github.com/terrace-iac/terrace/internal/testkit"
)

func TestWithoutIdentity(t *testing.T) {
	const role = "provider \"aws\" {\nregion = \"r\"\nassume_role { role_arn = %q }\n}"
	for _, c := range []struct {
		form, plan, apply string
		same              bool
	}{
		{role, "arn:aws:iam::111111111111:role/plan", "arn:aws:iam::111111111111:role/apply", true},
		{role, "arn:aws:iam::111111111111:role/plan", "arn:aws:iam::222222222222:role/plan", false},
		{role, "arn:aws:iam::111111111111:role/plan", "arn:aws-cn:iam::111111111111:role/plan", false},
		{role, "", "arn:aws:iam::111111111111:role/apply", false},
		{`provider "aws" { region = %q }`, "a", "b", false},
		{`provider "aws" { profile = %q }`, "a", "b", false},
		{"provider \"aws\" {\nprofile = %q\nallowed_account_ids = [\"1\"]\n}", "a", "b", true},
		{`provider "google" { impersonate_service_account = %q }`, "a", "b", true},
		{`provider "azurerm" { subscription_id = %q }`, "a", "b", false},
		{"terraform {\nbackend \"http\" { password = %q }\n}", "a", "b", true},
		{"terraform {\nbackend \"http\" { address = %q }\n}", "a", "b", false},
		{`resource "x" "y" { password = %q }`, "a", "b", false},
		{`no code: %q`, "a", "b", false},
	} {
		plan, apply := WithoutIdentity("p.tf", fmt.Sprintf(c.form, c.plan)), WithoutIdentity("p.tf", fmt.Sprintf(c.form, c.apply))
		if (plan == apply) != c.same {
			t.Errorf("%+v: got\n%s\nand\n%s", c, plan, apply)
		}
	}
}

func TestBearings(t *testing.T) {
	dir := testkit.Tree(t, `
-- main.tf --
variable "token" {}
variable "role" {}
variable "role_name" {}
variable "account" {}
variable "region" {}
variable "host" {}
variable "size" {}
variable "state" {}
terraform {
  backend "local" { path = "${var.state}.tfstate" }
}
locals { region = lower(var.region) }
provider "aws" {
  region = local.region
  token  = var.token
  assume_role { role_arn = var.role }
  assume_role { role_arn = "arn:aws:iam::111111111111:role/${var.role_name}" }
  assume_role { role_arn = "arn:aws:iam::${var.account}:role/x" }
}
module "old" {
  source = "./old"
  host   = var.host
  size   = var.size
}
-- old/main.tf --
variable "host" {}
variable "size" {}
provider "kubernetes" { host = var.host }
resource "x" "y" { size = var.size }
`)
	p := &Parser{}
	m, err := p.Load(dir, true)
	if err != nil {
		t.Fatal(err)
	}
	want := map[string]Bearing{"token": OnWho, "role": OnRole, "role_name": OnWho, "account": OnRole, "region": OnWhere, "host": OnWhere, "state": OnWhere}
	if got := p.Bearings(m); !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if OnRole.Place("111111111111") == OnRole.Place("222222222222") {
		t.Error("a bare account is no part of the place")
	}
}

func TestThePasswordOfAReadReachesNothing(t *testing.T) {
	dir := testkit.Tree(t, `
-- main.tf --
variable "password" {}
variable "address" {}
data "terraform_remote_state" "net" {
  backend = "http"
  config  = { address = var.address, password = var.password }
}
output "id" { value = data.terraform_remote_state.net.outputs.id }
`)
	for variable, want := range map[string]int{"password": 0, "address": 1} {
		if _, outputs := (&Parser{}).DirectReach(load(t, dir), variable); len(outputs) != want {
			t.Errorf("%s reaches %v", variable, outputs)
		}
	}
}
