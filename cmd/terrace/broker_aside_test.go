//go:build unix

package main

import (
	"fmt"
	"os"
	"testing"

	"github.com/terrace-iac/terrace/internal/broker"
	"github.com/terrace-iac/terrace/internal/testkit/probe"
)

// In these the broker cannot be exact. Each starts with a plan that shows it at work on the same tree.

func TestBrokerStandsAsideForALog(t *testing.T) {
	eachProbeBrokered(t, bothProbes, oneItem, func(s *side) {
		const line = "the probe is configured as"
		s.lacks(s.run(byBroker, 0, "plan").said(), line)
		for _, name := range []string{"TF_LOG", "TF_LOG_PROVIDER"} {
			s.env[name] = "info"
			s.run(byEngine, 0, "plan").says(line)
			delete(s.env, name)
		}
	})
}

func TestBrokerStandsAsideForDevOverrides(t *testing.T) {
	eachProbeBrokered(t, bothProbes, oneItem, func(s *side) {
		s.run(byBroker, 0, "plan")
		own := probe.Mirror(s.path(".tmp/own"))
		own.Add(s, probe.Traits{Version: "dev", Protocol: 6})
		s.write(".tmp/engine.tfrc", s.mirror.Config(fmt.Sprintf("dev_overrides { %q = %q }", probe.Address, own.Package("dev"))))
		c := s.run(byEngine, 0, "plan").says("development overrides")
		c.configured("dev//own/")
	})
}

func TestBrokerStandsAsideForAWrappedEngine(t *testing.T) {
	eachProbeBrokered(t, bothProbes, oneItem, func(s *side) {
		s.run(byBroker, 0, "plan").configured("1.0.0//own/")
		wrapper := s.path(".tmp/" + s.engine)
		script := fmt.Sprintf("#!/bin/sh\n%s=wrapped exec '%s' \"$@\"\n", probe.TokenVariable, s.env["TG_TF_PATH"])
		if err := os.WriteFile(wrapper, []byte(script), 0o755); err != nil {
			s.Fatal(err)
		}
		s.env["TG_TF_PATH"] = wrapper
		s.run(byEngine, 0, "plan").configured("1.0.0//wrapped/")
	})
}

func TestBrokerStandsAsideForALocalExec(t *testing.T) {
	eachProbeBrokered(t, bothProbes, `
-- terragrunt.hcl --
-- main.tf --
`+needsProbe+`module "child" { source = "./child" }
-- child/main.tf --
`+needsProbe+`
resource "probe_item" "it" {
  name = "it"
  provisioner "local-exec" { command = "echo $${`+broker.Variable+`:-unset} >>\"$WORK/told\"" }
}
`, func(s *side) {
		saved := s.path(".tmp/saved")
		s.run(byBroker, 0, "plan", "-out="+saved)
		s.run(byEngine, 0, "apply", saved)
		s.run(byEngine, 0, "apply", "-auto-approve", "-replace=module.child.probe_item.it")
		if got := s.read("told"); got != "unset\nunset\n" {
			s.Fatalf("the provisioner was told %q", got)
		}
	})
}
