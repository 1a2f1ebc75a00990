//go:build unix

package main

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/terrace-iac/terrace/internal/testkit/probe"
	"github.com/terrace-iac/terrace/internal/workdir"
)

// refuses runs a command that must fail before any provider is started, on either side.
func (s *side) refuses(args ...string) *sideCommand {
	s.Helper()
	c := s.run(byNobody, 1, args...)
	if len(c.providers()) > 0 {
		s.Fatalf("%s started a provider", c.name)
	}
	return c
}

func TestBrokerRefusesAWrongHashInTheLockFile(t *testing.T) {
	eachProbe(t, bothProbes, oneItem, func(s *side) {
		s.run(byBroker, 0, "plan")
		hash := regexp.MustCompile(`h1:[^"]+`).FindString(s.read(workdir.LockFile))
		s.replace(workdir.LockFile, hash, "h1:"+strings.Repeat("A", 43)+"=")
		s.refuses("plan", "--no-auto-init").says("checksums")
		s.refuses("plan").says("checksums")
		s.lacks(s.see("the lock file", s.read(workdir.LockFile)), hash)
	})
}

func TestBrokerRefusesAPackageThatChangedInSecret(t *testing.T) {
	eachProbe(t, bothProbes, oneItem, func(s *side) {
		s.run(byBroker, 0, "plan")
		name := filepath.Join(s.mirror.Package("1.0.0"), probe.TraitsFile)
		before, err := os.Stat(name)
		if err != nil {
			s.Fatal(err)
		}
		text, err := os.ReadFile(name)
		err = errors.Join(err, os.WriteFile(name, []byte(strings.Replace(string(text), "1.0.0", "6.6.6", 1)), 0o644),
			os.Chtimes(name, before.ModTime(), before.ModTime()))
		if err != nil {
			s.Fatal(err)
		}
		s.refuses("plan").says("checksums")
		s.refuses("output").says(probe.Address)
	})
}

func TestBrokerRefusesAVersionThatTheModuleNoLongerAllows(t *testing.T) {
	eachProbe(t, bothProbes, oneItem, func(s *side) {
		s.run(byBroker, 0, "plan")
		lock := s.read(workdir.LockFile)
		s.install(probe.Traits{Version: "2.0.0", Protocol: 6, Large: s.large})
		s.replace("main.tf", ">= 1.0.0", ">= 2.0.0")
		s.refuses("plan", "--no-auto-init").says("Inconsistent dependency lock file")
		s.refuses("plan").says("-upgrade")
		if got := s.read(workdir.LockFile); got != lock {
			s.Fatalf("the lock file became:\n%s", got)
		}
		s.run(byNobody, 0, "init", "-upgrade")
		s.run(byBroker, 0, "plan").configured("2.0.0//own/")
		s.holds(s.read(workdir.LockFile), `">= 2.0.0"`)
	})
}

// Stacks a and b ask for the same, so one borrows the other's lock file. c has a constraint of its
// own, and is previewed.
const threeLocks = `
-- a/terragrunt.hcl --
-- a/main.tf --
` + needsProbe + `resource "probe_item" "it" { name = "it" }
output "maker" { value = probe_item.it.made_by }
-- b/terragrunt.hcl --
-- b/main.tf --
` + needsProbe + `resource "probe_item" "it" { name = "it" }
-- c/terragrunt.hcl --
dependency "a" { config_path = "../a" }
inputs = { name = dependency.a.outputs.maker }
-- c/main.tf --
` + needsProbe + `variable "name" { type = string }
resource "probe_item" "it" { name = var.name }
`

func TestBrokerLeavesTheSameLockFiles(t *testing.T) {
	eachProbeTwice(t, bothProbes, threeLocks, func(s *side) {
		s.replace("c/main.tf", ">= 1.0.0", "~> 1.0")
		s.run(byBroker, 0, "run-all", "plan", "--parallelism", "1").says("previewed")
		for _, stack := range []string{"a", "b", "c"} {
			s.holds(s.see("the lock file of "+stack, s.read(stack+"/"+workdir.LockFile)), probe.Address, "h1:")
		}
	})
}

func TestBrokerLetsTheEngineRewriteALockFile(t *testing.T) {
	eachProbe(t, []probe.Traits{largeProbe}, oneItem, func(s *side) {
		s.mirror.AddIdle(s)
		s.run(byNobody, 0, "init")

		// output starts no provider. The init before it adds one, and records the other's new constraint.
		s.replace("main.tf", `">= 1.0.0" }`, `">= 0.9.0" }`+"\nidle = { source = \""+probe.Idle+"\" }")
		s.run(byNobody, 0, "output")
		s.holds(s.see("the lock file with a new provider", s.read(workdir.LockFile)), probe.Address, probe.Idle)

		s.write("main.tf", strings.ReplaceAll(needsProbe, "probe", "idle"))
		s.run(byNobody, 0, "output")
		s.lacks(s.see("the lock file without the old provider", s.read(workdir.LockFile)), probe.Address)
	})
}
