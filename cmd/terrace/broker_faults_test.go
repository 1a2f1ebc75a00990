//go:build unix

package main

import (
	"os"
	"slices"
	"syscall"
	"testing"

	"github.com/terrace-iac/terrace/internal/testkit/probe"
)

// There is no bare side, since not every engine shows the trace by itself.
func TestBrokerShowsAProvidersPanic(t *testing.T) {
	eachProbeBrokered(t, bothProbes, oneItem, func(s *side) {
		s.replace("main.tf", `{ name = "it" }`, "{\nname = \"it\"\naction = \"panic\"\n}")
		for _, args := range [][]string{{"plan"}, {"run-all", "plan"}} {
			s.run(byBroker, 1, args...).says("PlanResourceChange", "panic: the probe was told to panic", "main.(*provider).plan", probe.Address+" crashed")
		}
	})
}

// The last of these has an instance that is configured only once the wait is over.
const waitingItems = `
-- terragrunt.hcl --
-- main.tf --
` + needsProbe + `
provider "probe" {
  alias = "late"
  label = probe_item.waiting.action
}
resource "probe_item" "done" { name = "done" }
resource "probe_item" "waiting" {
  name   = probe_item.done.made_by
  action = "wait"
}
resource "probe_spare" "last" {
  provider = probe.late
  name     = "last"
}
`

// applyHalfWay returns an apply of waitingItems that waits, and the provider in which it does.
func (s *side) applyHalfWay() (c *sideCommand, waiting *probe.Process) {
	s.Helper()
	args := []string{"apply", "-auto-approve"}
	if !s.large { // only a saved plan is applied through the broker
		args = []string{"apply", s.path(".tmp/saved")}
		plan := s.prepare("plan", "-out="+args[1])
		plan.start()
		plan.ends(byBroker, 0)
	}
	c = s.prepare(args...)
	c.start()
	s.await("the wait", func() bool { return len(c.calls(probe.Waiting)) > 0 || !isAlive(c.Process.Pid) })
	started := c.providers()
	i := slices.IndexFunc(started, func(p *probe.Process) bool { return len(p.Details(probe.Waiting)) > 0 })
	if i < 0 {
		s.Fatalf("the apply ended early:\n%s", c.said())
	}
	if waiting = started[i]; !s.bare {
		sockets, _ := os.ReadDir(waiting.Sockets)
		if waiting.SocketsMode != 0o700 || len(sockets) < 2 || !isAlive(waiting.Pid) || !isAlive(waiting.Parent) {
			s.Fatalf("the sockets' folder has the mode %s and holds %v, for process %d", waiting.SocketsMode, sockets, waiting.Pid)
		}
	}
	return c, waiting
}

func TestBrokerPassesOnAnInterrupt(t *testing.T) {
	eachProbe(t, bothProbes, waitingItems, func(s *side) {
		c, waiting := s.applyHalfWay()
		c.signal(syscall.SIGINT)
		s.await("the call that stops the provider", func() bool {
			return slices.ContainsFunc(c.providers(), func(p *probe.Process) bool { return p.Pid == waiting.Pid && len(p.Details(probe.Stop)) > 0 })
		})
		c.ends(byBroker, 130)
		s.lacks(c.said(), "Two interrupts", "crashed")
		s.seeState(".")
		if got := s.resources("."); got != "probe_item.done, probe_item.waiting" || s.locked(".") {
			s.Fatalf("the state has %q; locked: %t", got, s.locked("."))
		}
	})
}

func TestBrokerOutlivesAKilledTerrace(t *testing.T) {
	eachProbe(t, bothProbes, waitingItems, func(s *side) {
		c, _ := s.applyHalfWay()
		c.signal(syscall.SIGKILL)
		c.exits(-1)
		if !s.locked(".") {
			s.Fatal("the engine ended with terrace")
		}
		if err := s.probes.Release(); err != nil {
			s.Fatal(err)
		}
		s.await("the end of the apply", func() bool { return !s.locked(".") })
		c.ends(byBroker, -1)
		s.holds(s.seeState("."), `"name": "last"`, `"made_by": "1.0.0/wait/own/"`)
	})
}
