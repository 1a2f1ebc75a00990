//go:build unix

package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/terrace-iac/terrace/internal/testkit/probe"
)

// A starter is who must have started a command's providers, where the broker is on.
type starter int

const (
	byBroker starter = iota
	byEngine
	// byNobody starts no provider, where an engine that is left alone may.
	byNobody
)

// ifLarge is for the commands in which small providers are left to the engine.
func (s *side) ifLarge(by starter) starter {
	if s.large {
		return by
	}
	return byEngine
}

// A sideCommand is terrace at work on a side.
type sideCommand struct {
	*child
	s       *side
	name    string
	earlier int // the processes in the log that are not this command's
}

func (s *side) prepare(args ...string) *sideCommand {
	name := strings.Join(args, " ")
	if s.bare {
		args = append(slices.Clip(args), "--no-provider-broker")
	}
	return &sideCommand{child: s.command(args...), s: s, name: name, earlier: len(s.probes.Processes())}
}

// run runs a command to its end. What it says must be the same on both sides.
func (s *side) run(by starter, code int, args ...string) *sideCommand {
	s.Helper()
	c := s.prepare(args...)
	c.start()
	c.ends(by, code)
	s.seeText(c.name, c.said())
	return c
}

// data runs a command that prints JSON, which must be the same on both sides.
func (s *side) data(by starter, code int, args ...string) string {
	s.Helper()
	var stdout bytes.Buffer
	c := s.prepare(args...)
	c.Stdout = &stdout
	c.start()
	c.ends(by, code)
	s.seeText(c.name+", beside its JSON", c.said())
	return s.seeJSON(c.name, stdout.String())
}

// planAndApply takes the stack at the top through a saved plan, and returns the plan and the state.
func (s *side) planAndApply() (plan, state string) {
	s.Helper()
	saved := s.path(".tmp/saved")
	s.run(byBroker, 0, "plan", "-out="+saved)
	plan = s.data(s.ifLarge(byNobody), 0, "show", "-json", saved)
	s.run(byBroker, 0, "apply", saved)
	return plan, s.seeState(".")
}

func (c *sideCommand) says(parts ...string) *sideCommand {
	c.s.Helper()
	c.s.holds(c.said(), parts...)
	return c
}

func (c *sideCommand) providers() []*probe.Process { return c.s.probes.Processes()[c.earlier:] }

// calls returns the details of such calls to any of the command's providers.
func (c *sideCommand) calls(call string) (details []string) {
	for _, p := range c.providers() {
		details = append(details, p.Details(call)...)
	}
	return details
}

func (c *sideCommand) configured(want ...string) {
	c.s.Helper()
	if got := sorted(c.calls(probe.Configure)); got != sorted(want) {
		c.s.Fatalf("%s configured %s, want %s", c.name, got, sorted(want))
	}
}

// ends waits for the command, and checks what must hold of every one.
func (c *sideCommand) ends(by starter, code int) {
	c.s.Helper()
	c.exits(code)
	if !c.s.bare {
		c.awaitNothingLeft()
	}
	if err := c.checkProviders(by); err != nil {
		c.s.Fatalf("%s: %v\n%s", c.name, err, c.said())
	}
}

func (c *sideCommand) checkProviders(by starter) error {
	started, brokered := c.providers(), map[string]bool{}
	wanted := by == byBroker && !c.s.bare
	for _, p := range started {
		brokered[p.Provider] = brokered[p.Provider] || p.Brokered()
		switch configured := p.Details(probe.Configure); {
		case len(configured) > 1:
			return fmt.Errorf("one process was configured as each of %q", configured)
		case p.Brokered() && !wanted:
			return fmt.Errorf("the broker started %s", p.Provider)
		case wanted && !p.Brokered() && (c.s.large || p.Worked()): // show asks a small one for its schema
			return fmt.Errorf("the engine started %s itself; is the %s on PATH a wrapper?", p.Provider, c.s.engine)
		case p.SocketsMode&^0o700 != 0:
			return fmt.Errorf("the sockets' folder has the mode %s", p.SocketsMode)
		}
	}
	for name, was := range brokered {
		if wanted && !was {
			return fmt.Errorf("the broker never started %s", name)
		}
	}
	if (len(started) == 0 && by != byNobody) || (len(started) > 0 && by == byNobody && !c.s.bare) {
		return fmt.Errorf("%d providers were started", len(started))
	}
	return nil
}

// awaitNothingLeft waits for the end of the providers, of what started them, and of their sockets.
func (c *sideCommand) awaitNothingLeft() {
	c.s.Helper()
	var left []string
	if !eventually(func() bool {
		left, _ = filepath.Glob(filepath.Join(c.s.temp, "terrace-*", "p*"))
		for _, p := range c.providers() {
			if _, err := os.Stat(p.Sockets); err == nil {
				left = append(left, p.Sockets)
			}
			for _, pid := range []int{p.Pid, p.Parent} {
				if isAlive(pid) {
					left = append(left, "process "+strconv.Itoa(pid))
				}
			}
		}
		return len(left) == 0
	}) {
		c.s.Fatalf("%s has left %q", c.name, left)
	}
}

// isAlive does not count a zombie, which in a container nothing may ever collect.
func isAlive(pid int) bool {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return syscall.Kill(pid, 0) == nil && !bytes.Contains(stat, []byte(") Z "))
}
