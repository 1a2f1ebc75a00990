//go:build unix

package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/terrace-iac/terrace/internal/testkit/probe"
)

func TestBrokerGivesEachAliasAProcess(t *testing.T) {
	eachProbe(t, bothProbes, `
-- terragrunt.hcl --
-- main.tf --
`+needsProbe+`
provider "probe" { label = "east" }
provider "probe" {
  alias = "west"
  label = "west"
  token = "other"
}
resource "probe_item" "east" { name = provider::probe::shout("east") }
resource "probe_item" "west" {
  provider = probe.west
  name     = "west"
}
resource "probe_item" "east_again" { name = probe_item.west.made_by }
output "shouted" { value = provider::probe::shout(probe_item.east.made_by) }
`, func(s *side) {
		const east, west = "1.0.0/east/own/", "1.0.0/west/other/"
		saved := s.path(".tmp/saved")
		s.run(byBroker, 0, "plan", "-out="+saved).configured(east, west)
		s.holds(s.data(s.ifLarge(byNobody), 0, "show", "-json", saved), `"planned_by": "`+east, `"planned_by": "`+west, `"name": "EAST"`)
		s.run(byBroker, 0, "apply", saved).configured(east, west)
		s.holds(s.seeState("."), `"made_by": "`+east, `"name": "`+west, `"value": "1.0.0/EAST/OWN/"`)

		// A destroy refreshes, plans and applies, each with instances of its own.
		s.run(s.ifLarge(byBroker), 0, "destroy", "-auto-approve").configured(east, east, east, west, west, west)
		s.lacks(s.seeState("."), "probe_item")
	})
}

func TestBrokerPassesOnWhatAFunctionSays(t *testing.T) {
	eachProbe(t, bothProbes, `
-- terragrunt.hcl --
inputs = { text = get_env("TEXT", "") }
-- main.tf --
`+needsProbe+`
variable "text" {}
output "shouted" { value = provider::probe::shout(var.text) }
`, func(s *side) {
		s.run(byBroker, 1, "plan").says("nothing to shout")
		s.env["TEXT"] = "no type is in use"
		s.run(byBroker, 0, "plan").says("NO TYPE IS IN USE")
	})
}

// The two stacks have a token, a file and a version each. The versions differ in their protocol too.
const twoAccounts = `
-- one/terragrunt.hcl --
terraform {
  extra_arguments "token" {
    commands = ["plan", "apply"]
    env_vars = { PROBE_TOKEN = "first" }
  }
}
-- one/key.txt --
key of one
-- one/main.tf --
` + needsProbe + keyedItem + `
-- two/terragrunt.hcl --
terraform {
  extra_arguments "token" {
    commands = ["plan", "apply"]
    env_vars = { PROBE_TOKEN = "second" }
  }
}
-- two/key.txt --
key of two
-- two/main.tf --
` + needsProbe + keyedItem

const keyedItem = `provider "probe" { file = "key.txt" }
data "probe_file" "key" { path = "./key.txt" }
resource "probe_item" "it" { name = data.probe_file.key.content }
`

func TestBrokerKeepsStacksAndVersionsApart(t *testing.T) {
	eachProbe(t, bothProbes, twoAccounts, func(s *side) {
		s.install(probe.Traits{Version: "2.0.0", Protocol: map[bool]int{false: 6, true: 5}[s.large], Large: s.large})
		delete(s.env, noPluginTLS)
		s.replace("one/main.tf", ">= 1.0.0", "1.0.0")
		identities := map[string]string{"one": "1.0.0//first/key of one", "two": "2.0.0//second/key of two"}

		plan := s.run(byBroker, 0, "run-all", "plan", "--out-dir", ".tmp/bundle", "--json-out-dir", ".tmp/json")
		plan.configured(identities["one"], identities["two"])
		s.run(byBroker, 0, "run-all", "apply", "--non-interactive", "--out-dir", ".tmp/bundle").configured(identities["one"], identities["two"])
		for _, stack := range []string{"one", "two"} {
			s.holds(s.seeJSON("the plan of "+stack, s.read(".tmp/json/"+stack+"/tfplan.json")), `"planned_by": "`+identities[stack])
			s.holds(s.seeState(stack), `"made_by": "`+identities[stack], `"name": "key of `+stack)
			s.seeOrigin(plan, identities[stack])
		}
	})
}

// seeOrigin takes the folder and the environment of the process that was configured so.
func (s *side) seeOrigin(c *sideCommand, identity string) {
	started := c.providers()
	p := started[slices.IndexFunc(started, func(p *probe.Process) bool { return slices.Contains(p.Details(probe.Configure), identity) })]
	env := slices.DeleteFunc(slices.Clone(p.Env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return name == "PLUGIN_CLIENT_CERT" || name == "PLUGIN_UNIX_SOCKET_DIR" || name == "PLUGIN_PROTOCOL_VERSIONS" // in any order
	})
	// Only a difference is shown, and so not the whole environment of whoever runs the tests.
	s.see("the folder of "+identity, p.Dir+"\n")
	s.see("the environment of "+identity, strings.Join(slices.Sorted(slices.Values(env)), "\n\n\n\n")+"\n")
}

func TestBrokeredAndBarePlansApplyEitherWay(t *testing.T) {
	eachProbeTwice(t, bothProbes, oneItem, func(s *side) {
		saved := s.path(".tmp/saved")
		s.run(byBroker, 0, "plan", "-out="+saved)
		s.bare = !s.bare
		s.run(byBroker, 0, "apply", saved)
		s.holds(s.seeState("."), `"made_by": "1.0.0//own/"`)
	})
}
