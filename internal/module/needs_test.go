package module

import (
	"bytes"
	"path/filepath"
	"strings"
	"testing"

	"github.com/terrace-iac/terrace/internal/testkit"
)

func TestNeedsGoesByWhatInitInstalled(t *testing.T) {
	dir := testkit.Tree(t, `
-- main.tf --
module "net" { source = "example.com/acme/net/aws" }
resource "aws_vpc" "a" {}
check "up" {
  data "http" "a" {}
}
-- .terraform/modules/modules.json --
{"Modules": [
  {"Key": "", "Dir": "."}, {"Key": "net", "Dir": "net"}, {"Key": "net.sub", "Dir": "sub"},
  {"Key": "gone", "Dir": "gone"}, {"Key": "gone.sub", "Dir": "missing"}, {"Key": "test.main.setup", "Dir": "setup"}
]}
-- net/main.tf --
module "sub" { source = "../sub" }
terraform {
  required_providers {
    cloud = { source = "example.com/HashiCorp/AWS", version = ">= 5.2" }
  }
}
-- sub/main.tf.json --
{"resource": {"aws_subnet": {"a": {}}}, "provider": {"aws": {"version": "< 6"}}, "moved": {"from": "aws_old.a"}}
-- gone/main.tf --
resource "aws_gone" "a" {}
terraform {
  required_providers { aws = "1.0.0" }
}
-- setup/main.tf --
ephemeral "aws_secret" "a" {}
`)
	needs, err := load(t, dir).Needs()
	if err != nil {
		t.Fatal(err)
	}
	if got := strings.Join(needs.Types, " "); got != "aws_secret aws_subnet aws_vpc http" {
		t.Errorf("the types are %s", got)
	}
	if all := bytes.Join(needs.Sources, nil); !bytes.Contains(all, []byte("aws_old")) || bytes.Contains(all, []byte("aws_gone")) {
		t.Errorf("the sources are\n%s", all)
	}
	for version, want := range map[string]bool{"5.1.0": false, "5.2.0": true, "6.0.0": false} {
		if needs.Accepts("registry.terraform.io/hashicorp/aws", version) != want || !needs.Accepts("registry.terraform.io/other/aws", version) {
			t.Errorf("%s should be accepted: %v", version, want)
		}
	}
}

func TestNeedsAcceptsWhatTheEngineDoes(t *testing.T) {
	for _, c := range []struct {
		constraint, version string
		want                bool
	}{
		{"", "1.0.0", true}, {"~> 1", "2.0.0", false}, {"~> 1.2", "1.9.0", true}, {"~> 1.2.0", "1.3.0", false},
		{">= 1, != 1.1.0", "1.1.0", false}, {">= 1", "2.0.0-beta1", false}, {"2.0.0-beta1", "2.0.0-beta1", true}, {"latest", "1.0.0", false},
	} {
		dir := t.TempDir()
		testkit.Write(t, filepath.Join(dir, "main.tf"), "terraform {\nrequired_providers {\na = { source = \"acme/a\", version = \""+c.constraint+"\" }\n}\n}")
		needs, err := load(t, dir).Needs()
		if err != nil || needs.Accepts("registry.opentofu.org/acme/a", c.version) != c.want {
			t.Errorf("%q should accept %s: %v (%v)", c.constraint, c.version, c.want, err)
		}
	}
}
