//go:build lab && unix

package main

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"os"
	"testing"

	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/testkit"
)

// What would be random is imported, has one possible value, or is only planned, so that two states can be equal.
const smallProviders = `
-- terragrunt.hcl --
-- note.txt --
a note
-- main.tf --
terraform {
  required_providers {
    time = { source = "hashicorp/time" }
  }
}
data "local_file" "note" { filename = "note.txt" }
data "external" "where" { program = ["sh", "-c", "printf '{\"note\":\"%s\",\"token\":\"%s\"}' \"$(cat note.txt)\" \"$PROBE_TOKEN\""] }
variable "nulls" { default = 0 }
resource "null_resource" "it" {
  count    = var.nulls
  triggers = data.external.where.result
}
ephemeral "tls_private_key" "passing" { algorithm = "ED25519" }
data "tls_public_key" "kept" { private_key_pem = file("key.pem") }
resource "random_integer" "only" {
  min = 7
  max = 7
}
import {
  to = random_id.found
  id = "p-9hUg"
}
resource "random_id" "found" { byte_length = 4 }
resource "time_static" "then" { rfc3339 = "2020-02-03T04:05:06Z" }
resource "local_file" "written" {
  filename = "written.txt"
  content  = "${random_integer.only.result} ${random_id.found.hex} ${data.external.where.result.token} ${data.local_file.note.content}"
}
output "year" { value = provider::time::rfc3339_parse(time_static.then.rfc3339).year }
output "key" { value = data.tls_public_key.kept.public_key_openssh }
`

func TestLabBrokerOnSmallProviders(t *testing.T) {
	t.Parallel()
	key := fixedKey(t)
	testkit.EachEngine(t, func(t *testing.T, engine string) {
		bothSides(t, engine, smallProviders, func(s *side) {
			s.installReal("external", "local", "null", "random", "time", "tls")
			s.write("key.pem", key)
			plan, state := s.planAndApply()
			s.holds(plan, `"importing"`, `"note": "a note"`)
			s.holds(state, `"content": "7 a7ef6152 own a note\n"`, `"value": 2020`, "ssh-ed25519")
			s.run(byBroker, 0, "plan", "-var=nulls=1").says("null_resource.it[0]", "1 to add, 0 to change, 0 to destroy")
		})
	})
}

func fixedKey(t *testing.T) string {
	der, err := x509.MarshalPKCS8PrivateKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	if err != nil {
		t.Fatal(err)
	}
	return string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
}

// Each invalid module has a mistake for the provider to find, one for its schema, and a mistyped type.
var cloudModules = map[string]struct {
	valid, invalid string
	complaints     []string
}{
	"google": {
		valid: `
resource "google_compute_network" "it" { name = "net" }
data "google_project" "it" {}
output "project" { value = provider::google::project_from_id("projects/mine/zones/here") }`,
		invalid: `
resource "google_compute_address" "it" {
  name         = "it"
  address_type = "SIDEWAYS"
}
resource "google_storage_bucket" "it" { name = "it" }
resource "google_pubsub_topik" "it" {}`,
		complaints: []string{"SIDEWAYS", `\"location\" is required`, `Did you mean \"google_pubsub_topic\"`},
	},
	"azurerm": {
		valid: `
provider "azurerm" {
  features {}
}
resource "azurerm_resource_group" "it" {
  name     = "it"
  location = "westeurope"
}
data "azurerm_client_config" "it" {}`,
		invalid: `
resource "azurerm_public_ip" "it" {
  name                = "it"
  location            = "westeurope"
  resource_group_name = "it"
  allocation_method   = "SIDEWAYS"
}
resource "azurerm_route_table" "it" { name = "it" }
resource "azurerm_subnett" "it" {}`,
		complaints: []string{"SIDEWAYS", `\"location\" is required`, `Did you mean \"azurerm_subnet\"`},
	},
	"kubernetes": {
		valid: `
resource "kubernetes_namespace_v1" "it" {
  metadata { name = "it" }
}
resource "kubernetes_manifest" "it" {
  manifest = provider::kubernetes::manifest_decode("{apiVersion: v1, kind: ConfigMap, metadata: {name: it, namespace: it}}")
}`,
		invalid: `
resource "kubernetes_service_v1" "it" {
  metadata { name = "it" }
  spec { type = "SIDEWAYS" }
}
resource "kubernetes_secret_v1" "it" {}
resource "kubernetes_confik_map_v1" "it" {}`,
		complaints: []string{"SIDEWAYS", "Insufficient metadata blocks", `Did you mean \"kubernetes_config_map_v1\"`},
	},
	"helm": {
		valid: `
resource "helm_release" "it" {
  name  = "it"
  chart = "./chart"
  set   = [{ name = "a", value = "b" }]
}`,
		invalid: `
resource "helm_release" "sideways" {
  name  = "it"
  chart = "./chart"
  set   = [{ name = "a", value = "b", type = "SIDEWAYS" }]
}
resource "helm_release" "lacking" { name = "it" }
resource "helm_releese" "it" {}`,
		complaints: []string{"SIDEWAYS", `\"chart\" is required`, `Did you mean \"helm_release\"`},
	},
}

// validate configures no provider. Should one look for its cloud all the same, it finds a closed port.
var noCloud = process.Env{
	"GCE_METADATA_HOST": "127.0.0.1:1", "GOOGLE_APPLICATION_CREDENTIALS": os.DevNull,
	"ARM_METADATA_HOSTNAME": "127.0.0.1:1", "ARM_MSI_ENDPOINT": "http://127.0.0.1:1", "ARM_USE_MSI": "false", "ARM_USE_CLI": "false",
	"KUBE_HOST": "http://127.0.0.1:1", "KUBECONFIG": os.DevNull,
}

func TestLabBrokerValidatesAsTheEngineDoes(t *testing.T) {
	t.Parallel()
	testkit.EachEngine(t, func(t *testing.T, engine string) {
		for name, module := range cloudModules {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				needs := fmt.Sprintf("terraform {\n  required_providers {\n    %s = { source = \"hashicorp/%[1]s\" }\n  }\n}\n", name)
				bothSides(t, engine, "-- terragrunt.hcl --\n-- main.tf --\n"+needs+module.valid, func(s *side) {
					s.env = s.env.With(noCloud)
					s.installReal(name)
					s.holds(s.data(byBroker, 0, "validate", "-json"), `"valid": true`)
					s.write("invalid.tf", module.invalid)
					s.holds(s.data(byBroker, 1, "validate", "-json"), module.complaints...)
				})
			})
		}
	})
}
