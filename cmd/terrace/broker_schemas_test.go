//go:build unix

package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/terrace-iac/terrace/internal/testkit"
	"github.com/terrace-iac/terrace/internal/testkit/probe"
)

// Without this, the tests below could pass on whole schemas.
func TestBrokerKeepsUnusedTypesFromTheEngine(t *testing.T) {
	eachProbeBrokered(t, []probe.Traits{{Version: "1.0.0", Protocol: 6, Large: true, Flawed: true}}, oneItem, func(s *side) {
		s.run(byBroker, 0, "plan")
		s.bare = true
		s.run(byEngine, 1, "plan").says("probe_flawed")
	})
}

// Each of these blocks has a type to itself, so that no other keeps it in the schema.
const (
	typesBefore = `
resource "probe_spare" "deleted" { name = "deleted" }
resource "probe_former" "it" { name = "moved" }
resource "probe_forgotten" "it" { name = "forgotten" }
`
	typesAfter = `
module "child" { source = "./child" }
resource "probe_item" "it" { name = "moved" }
moved {
  from = probe_former.it
  to   = probe_item.it
}
resource "probe_imported" "it" { name = "found" }
import {
  to = probe_imported.it
  id = "found"
}
removed {
  from = probe_forgotten.it
  lifecycle { destroy = false }
}
`
)

func TestBrokerServesEveryTypeInUse(t *testing.T) {
	eachProbe(t, bothProbes, `
-- terragrunt.hcl --
-- main.tf --
`+needsProbe+typesBefore+`
-- child/main.tf --
`+needsProbe+`resource "probe_nested" "it" { name = "nested" }
`, func(s *side) {
		s.run(s.ifLarge(byBroker), 0, "apply", "-auto-approve")
		s.write("main.tf", needsProbe+typesAfter)
		s.run(s.ifLarge(byNobody), 0, "state", "show", "probe_spare.deleted").says(`"deleted"`)

		plan, state := s.planAndApply()
		s.holds(plan, `"delete"`, `"forget"`, `"importing"`, `"previous_address": "probe_former.it"`, "module.child.probe_nested.it")
		s.holds(state, "probe_item", "probe_imported", "probe_nested")
		s.lacks(state, "probe_spare", "probe_former", "probe_forgotten")

		s.write("more.tf", `resource "probe_spare" "by_hand" { name = "by hand" }`)
		s.run(s.ifLarge(byBroker), 0, "import", "probe_spare.by_hand", "by hand")
		s.holds(s.seeState("."), `"name": "by hand"`)
	})
}

func TestBrokerKeepsTheEnginesSuggestions(t *testing.T) {
	eachProbe(t, bothProbes, oneItem, func(s *side) {
		s.replace("main.tf", "probe_item", "probe_spar")
		s.run(byBroker, 1, "plan").says("Did you mean", `"probe_spare"`)
		s.replace("main.tf", "probe_spar", "probe_file")
		s.holds(s.data(byBroker, 1, "validate", "-json"), "Did you intend to use")
	})
}

func TestBrokerAsksAProviderThatMustBeAsked(t *testing.T) {
	eachProbe(t, []probe.Traits{
		{Version: "1.0.0", Protocol: 6, MustBeAsked: true},
		{Version: "1.0.0", Protocol: 5, MustBeAsked: true, Large: true},
	}, oneItem+`
provider "probe" {
  alias = "other"
  label = "other"
}
resource "probe_item" "other" {
  provider = probe.other
  name     = provider::probe::shout("other")
}
`, func(s *side) {
		_, state := s.planAndApply()
		s.holds(state, `"made_by": "1.0.0/other/own/"`, `"name": "OTHER"`)
	})
}

func TestBrokerFollowsASchemaThatDependsOnAVariable(t *testing.T) {
	eachProbe(t, bothProbes, oneItem+`provider "probe" { label = "set" }`, func(s *side) {
		s.run(byBroker, 0, "plan", "-input=false")
		delete(s.env, probe.TokenVariable)
		s.run(byBroker, 1, "plan", "-input=false").says(`"token" is required`)
		s.env[probe.TokenVariable] = "another"
		s.run(byBroker, 0, "plan", "-input=false").configured("1.0.0/set/another/")
	})
}

func TestBrokerMendsADamagedSchemaCache(t *testing.T) {
	eachProbeBrokered(t, []probe.Traits{largeProbe}, oneItem, func(s *side) {
		s.run(byBroker, 0, "plan")
		s.bare = true
		want := s.run(byEngine, 0, "plan").said()
		s.bare = false
		plan := func(when string, asks int) {
			s.Helper()
			c := s.run(byBroker, 0, "plan")
			if got := len(c.calls(probe.Schema)); got != asks || c.said() != want {
				s.Fatalf("%s the schema was asked for %d times, want %d:\n%s\nwant:\n%s", when, got, asks, c.said(), want)
			}
		}
		plan("with a whole cache", 0)

		var files []string
		for _, cache := range []string{"cache", "Library/Caches"} {
			found, _ := filepath.Glob(filepath.Join(s.env["HOME"], cache, "terrace/schemas/*/*"))
			files = append(files, found...)
		}
		if len(files) != 1 {
			s.Fatalf("the cache holds %q", files)
		}
		for name, damage := range map[string]func([]byte) []byte{
			"emptied":   func([]byte) []byte { return nil },
			"cut short": func(data []byte) []byte { return data[:len(data)/2] },
			"changed":   func(data []byte) []byte { data[len(data)/2] ^= 1; return data },
		} {
			data, err := os.ReadFile(files[0])
			if err != nil {
				s.Fatal(err)
			}
			testkit.Write(s, files[0], string(damage(data)))
			plan("once the cache was "+name, 1)
		}
		plan("once the cache was mended", 0)
	})
}
