//go:build unix

package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/state"
	"github.com/terrace-iac/terrace/internal/testkit"
	"github.com/terrace-iac/terrace/internal/testkit/httpstate"
)

// An estate is a tree on which a test runs the binary, with local states or ones behind a server.
type estate struct {
	*testing.T
	dir    string
	env    process.Env
	server *httpstate.Server
}

func newEstate(t *testing.T, engine string, remote bool, files string) *estate {
	e := &estate{T: t, dir: testkit.Tree(t, files)}
	own, err := scriptEnv(e.dir, engine)
	if err != nil {
		t.Fatal(err)
	}
	e.env = testkit.Env().With(own)
	root := ""
	if remote {
		e.server = httpstate.Start(t)
		root = fmt.Sprintf(`locals { url = "%s/${path_relative_to_include()}" }
remote_state {
  backend  = "http"
  generate = { path = "backend.tf", if_exists = "overwrite" }
  config   = { address = local.url, lock_address = local.url, unlock_address = local.url }
}`, e.server.URL)
	}
	e.write("root.hcl", root)
	return e
}

// eachBackend runs a test on each engine, with local states and with a remote backend that locks.
func eachBackend(t *testing.T, files string, test func(e *estate)) {
	t.Parallel()
	testkit.EachEngine(t, func(t *testing.T, engine string) { eachBackendOf(t, engine, files, test) })
}

func eachBackendOf(t *testing.T, engine, files string, test func(e *estate)) {
	for name, remote := range map[string]bool{"local": false, "remote": true} {
		t.Run(name, func(t *testing.T) { test(newEstate(t, engine, remote, files)) })
	}
}

func (e *estate) must(err error) {
	e.Helper()
	if err != nil {
		e.Fatal(err)
	}
}

func (e *estate) write(name, text string) { testkit.Write(e, filepath.Join(e.dir, name), text) }

func (e *estate) read(name string) string {
	data, _ := os.ReadFile(filepath.Join(e.dir, name))
	return string(data)
}

func (e *estate) await(what string, holds func() bool) {
	e.Helper()
	if !eventually(holds) {
		e.Fatalf("%s never came about", what)
	}
}

func (e *estate) resources(stack string) string {
	e.Helper()
	data := []byte(e.read(stack + "/terraform.tfstate"))
	if e.server != nil {
		data = e.server.State(stack)
	}
	state, err := state.Parse(data)
	if err != nil {
		e.Fatal(err)
	}
	var names []string
	for _, r := range state.Resources {
		names = append(names, strings.TrimPrefix(r.Address, "terraform_data."))
	}
	return sorted(names)
}

func (e *estate) locked(stack string) bool {
	if e.server != nil {
		return e.server.Locked(stack)
	}
	return e.read(stack+"/.terraform.tfstate.lock.info") != ""
}

// A child is terrace at work, in a process group of its own as under a shell.
type child struct {
	*exec.Cmd
	e   *estate
	log string
}

func (e *estate) command(args ...string) *child {
	log, err := os.CreateTemp(filepath.Join(e.dir, ".tmp"), "log")
	if err != nil {
		e.Fatal(err)
	}
	e.Cleanup(func() { _ = log.Close() })
	cmd := exec.Command("terrace", args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = e.dir, e.env.List(), log, log, &syscall.SysProcAttr{Setpgid: true}
	return &child{Cmd: cmd, e: e, log: log.Name()}
}

func (c *child) start() *child {
	if err := c.Start(); err != nil {
		c.e.Fatal(err)
	}
	return c
}

func (c *child) said() string {
	data, _ := os.ReadFile(c.log)
	return string(data)
}

func (c *child) awaitSaying(text string) {
	c.e.Helper()
	c.e.await("the message "+text, func() bool { return strings.Contains(c.said(), text) })
}

// signal reaches the whole group, as a terminal's does.
func (c *child) signal(sig syscall.Signal) { _ = syscall.Kill(-c.Process.Pid, sig) }

func (c *child) exits(code int, saying ...string) {
	c.e.Helper()
	_ = c.Wait()
	if got := c.ProcessState.ExitCode(); got != code {
		c.e.Fatalf("exit code %d, want %d:\n%s", got, code, c.said())
	}
	for _, text := range saying {
		if !strings.Contains(c.said(), text) {
			c.e.Fatalf("%q is not in:\n%s", text, c.said())
		}
	}
}

var applyAll = []string{"run-all", "apply", "--non-interactive"}

// In slowTree the first stack makes one resource, and then waits for the test to let it go on.
const slowTree = `
-- slow/terragrunt.hcl --
include { path = "../root.hcl" }
-- slow/main.tf --
resource "terraform_data" "done" {}
resource "terraform_data" "waiting" {
  input = terraform_data.done.id
  provisioner "local-exec" { command = "echo yes >\"$WORK/started\"; until test -f \"$WORK/go\" || ! test -d \"$WORK\"; do sleep 0.05; done; echo going on" }
}
resource "terraform_data" "last" { input = terraform_data.waiting.id }
-- next/terragrunt.hcl --
include { path = "../root.hcl" }
dependencies { paths = ["../slow"] }
-- next/main.tf --
resource "terraform_data" "it" {}
`

func (e *estate) awaitHalfWay() {
	e.await("the slow resource", func() bool { return e.read("started") != "" })
	if !e.locked("slow") {
		e.Fatal("the state is not locked during an apply, so this test could not see a lock that is left")
	}
}

func (e *estate) expect(slow, next string) {
	e.Helper()
	if got := e.resources("slow") + "; " + e.resources("next"); got != slow+"; "+next || e.locked("slow") {
		e.Fatalf("resources %q, want %q; locked: %t", got, slow+"; "+next, e.locked("slow"))
	}
}

// shieldChildrenFromNohup lets them start as they would at a terminal. A child inherits a signal that is
// ignored, and not one that is caught; and to this process, one that is caught and dropped is as good.
func shieldChildrenFromNohup() {
	if signal.Ignored(syscall.SIGHUP) {
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	}
}

func TestASignalEndsTheRunGently(t *testing.T) {
	shieldChildrenFromNohup()
	eachBackend(t, slowTree, func(e *estate) {
		for _, sig := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
			e.write("started", "")
			c := e.command(applyAll...).start()
			e.awaitHalfWay()
			c.signal(sig)
			c.exits(128+int(sig), "Interrupted", "cancelled")
			if strings.Contains(c.said(), "Two interrupts") {
				e.Fatal("the engine got a second interrupt")
			}
			e.expect("done, waiting", "")
		}
		e.write("go", "")
		e.command(append(applyAll, "--resume")...).start().exits(0)
		e.expect("done, last, waiting", "it")
	})
}

func TestAHangupUnderNohupEndsNothing(t *testing.T) {
	t.Parallel()
	e := newEstate(t, testkit.Engine(t), false, slowTree)
	nohup, err := exec.LookPath("nohup")
	if err != nil {
		t.Fatal(err)
	}
	c := e.command(applyAll...)
	c.Path, c.Args = nohup, append([]string{"nohup"}, c.Args...)
	c.start()
	e.awaitHalfWay()
	c.signal(syscall.SIGHUP)
	e.write("go", "")
	c.exits(0)
	e.expect("done, last, waiting", "it")
}

func TestTheEngineOutlivesAKilledTerrace(t *testing.T) {
	eachBackend(t, slowTree, func(e *estate) {
		c := e.command(applyAll...).start()
		e.awaitHalfWay()
		c.signal(syscall.SIGKILL)
		c.exits(-1)

		plan := e.command("plan", "-detailed-exitcode", "--working-dir", "slow").start()
		plan.awaitSaying("held by an engine that an earlier run left at work")
		e.write("go", "")
		plan.exits(0)
		e.expect("done, last, waiting", "")
		e.command("history").start().exits(0, "did not end", "unfinished")
	})
}

func TestAClosedStdoutCostsNothing(t *testing.T) {
	t.Parallel()
	eachBackendOf(t, testkit.Engine(t), slowTree, func(e *estate) {
		reader, writer, err := os.Pipe()
		if err != nil {
			e.Fatal(err)
		}
		c := e.command(applyAll...)
		c.Stdout, c.Stderr = writer, writer
		c.start()
		e.awaitHalfWay()
		_, _ = reader.Close(), writer.Close()
		e.write("go", "")
		c.exits(0)
		e.expect("done, last, waiting", "it")
	})
}

func TestASecondRunWaitsOrNamesTheLock(t *testing.T) {
	eachBackend(t, slowTree, func(e *estate) {
		first := e.command(applyAll...).start()
		e.awaitHalfWay()

		// With working copies of its own, a run gets as far as the state's lock, and leaves it alone.
		e.command("plan", "--working-dir", "slow", "--download-dir", filepath.Join(e.dir, ".other")).start().
			exits(1, "The state is locked by ", "terrace force-unlock ")
		if !e.locked("slow") {
			e.Fatal("the lock was broken")
		}

		second := e.command(applyAll...).start()
		second.awaitSaying(fmt.Sprintf("held by process %d", first.Process.Pid))
		e.write("go", "")
		first.exits(0)
		second.exits(0)
		e.expect("done, last, waiting", "it")
	})
}

// No real engine can be made to outlast an interrupt without a provider that hangs.
const stubbornEngine = `#!/bin/sh
[ "$1" = apply ] || exec "$REAL" "$@"
trap 'echo interrupt >>"$WORK/signals"' INT
echo yes >"$WORK/started"
while test -d "$WORK"; do sleep 0.05; done
`

func TestOnlyAThirdInterruptForces(t *testing.T) {
	t.Parallel()
	e := newEstate(t, testkit.Engine(t), false, slowTree)
	program := filepath.Join(e.dir, ".tmp", "stubborn")
	if err := os.WriteFile(program, []byte(stubbornEngine), 0o755); err != nil {
		t.Fatal(err)
	}
	e.env = e.env.With(process.Env{"REAL": e.env["TG_TF_PATH"], "TG_TF_PATH": program})
	c := e.command(applyAll...).start()
	e.await("the engine", func() bool { return e.read("started") != "" })
	c.signal(syscall.SIGINT)
	e.await("an interrupt", func() bool { return e.read("signals") != "" })
	c.signal(syscall.SIGINT)
	c.awaitSaying("would be missing from the state")
	if got := e.read("signals"); got != "interrupt\n" {
		t.Fatalf("after two interrupts the engine has had %q", got)
	}
	c.signal(syscall.SIGINT)
	c.exits(130, "Forcing")
	if got := e.read("signals"); got != "interrupt\ninterrupt\n" {
		t.Fatalf("after three interrupts the engine has had %q", got)
	}
}

func TestKilledAtRandomAndResumed(t *testing.T) {
	stacks := map[string]string{"a": "", "b": `"../a"`, "c": `"../a"`, "d": `"../b", "../c"`}
	files := `
-- module/main.tf --
variable "name" {}
resource "terraform_data" "it" {
  count = 2
  provisioner "local-exec" { command = "echo ${var.name}${count.index} >>\"$WORK/made\"" }
}
`
	for name, upstreams := range stacks {
		files += fmt.Sprintf("-- %s/terragrunt.hcl --\ninclude { path = \"../root.hcl\" }\nterraform { source = \"../module\" }\n"+
			"dependencies { paths = [%s] }\ninputs = { name = %[1]q }\n", name, upstreams)
	}
	eachBackend(t, files, func(e *estate) {
		random := rand.New(rand.NewPCG(testkit.Seed(e), uint64(len(e.Name()))))
		args, kills := applyAll, 0
		// Each kill comes a random moment after a random one of the engine's calls, so that they
		// spread over the run however fast the machine is.
		for range 6 {
			calls := strings.Count(e.read(".tmp/home/calls"), "\n") + random.IntN(3)
			c, ended := e.command(args...).start(), make(chan struct{})
			go func() { _ = c.Wait(); close(ended) }()
			over := func() bool {
				select {
				case <-ended:
					return true
				default:
					return false
				}
			}
			e.await("a call", func() bool { return over() || strings.Count(e.read(".tmp/home/calls"), "\n") >= calls })
			time.Sleep(time.Duration(random.IntN(120)) * time.Millisecond)
			c.signal(syscall.SIGKILL)
			if <-ended; !c.ProcessState.Exited() {
				kills++
			}
			args = append(slices.Clip(applyAll), "--resume")
		}
		e.command(args...).start().exits(0)
		if made := sorted(strings.Fields(e.read("made"))); made != "a0, a1, b0, b1, c0, c1, d0, d1" || kills == 0 {
			e.Fatalf("after %d kills, made %s", kills, made)
		}
		for name := range stacks {
			if got := e.resources(name); got != "it[0], it[1]" || e.locked(name) {
				e.Errorf("%s has %q; locked: %t", name, got, e.locked(name))
			}
		}
	})
}

func TestABundleAppliesFromAnotherCheckout(t *testing.T) {
	t.Parallel()
	testkit.EachEngine(t, func(t *testing.T, engine string) {
		files := `
-- net/terragrunt.hcl --
include { path = "../root.hcl" }
inputs = { here = get_terragrunt_dir() }
-- net/main.tf --
variable "here" {}
resource "terraform_data" "it" {}
output "id" { value = terraform_data.it.id }
-- app/terragrunt.hcl --
include { path = "../root.hcl" }
dependency "net" { config_path = "../net" }
inputs = { id = dependency.net.outputs.id }
-- app/main.tf --
variable "id" {}
resource "terraform_data" "it" { input = var.id }
`
		planner, applier, plans := newEstate(t, engine, true, files), newEstate(t, engine, false, files), t.TempDir()
		applier.server = planner.server
		applier.write("root.hcl", planner.read("root.hcl"))
		planner.command("run-all", "plan", "--out-dir", plans).start().exits(0, "previewed")
		applier.command(append(applyAll, "--out-dir", plans)...).start().exits(0)
		if got := applier.resources("net") + applier.resources("app"); got != "itit" {
			t.Fatalf("resources: %q", got)
		}

		planner.command("run-all", "plan", "--out-dir", plans, "-replace=terraform_data.it").start().exits(0)
		applier.command("taint", "terraform_data.it", "--working-dir", "app").start().exits(0)
		before := string(applier.server.State("net"))
		applier.command(append(applyAll, "--out-dir", plans)...).start().exits(3, "its state moved from serial")
		if string(applier.server.State("net")) != before {
			t.Fatal("a stack was applied although another had gone stale")
		}
	})
}
