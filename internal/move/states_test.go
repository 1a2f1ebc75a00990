package move

import (
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/job"
	"github.com/terrace-iac/terrace/internal/orphan"
	"github.com/terrace-iac/terrace/internal/state"
	"github.com/terrace-iac/terrace/internal/testkit"
	"github.com/terrace-iac/terrace/internal/testkit/httpstate"
)

var errBrokenOff = errors.New("broken off")

// breakOff runs a move up to a step. As after a kill, nothing is undone or tidied up.
func (b bench) breakOff(from, to, step string) {
	b.Helper()
	m, err := b.prepare(from, to)
	b.must(err)
	m.interrupt = func(reached string) error {
		if reached == step {
			return errBrokenOff
		}
		return nil
	}
	if err := m.Run(b.Context()); !errors.Is(err, errBrokenOff) {
		b.Fatalf("the move did not reach %q: %v", step, err)
	}
}

func remoteBench(t *testing.T, engine string) (bench, *httpstate.Server) {
	server := httpstate.Start(t)
	server.SetState("old", []byte(stateOf("vpc-1", 7)))
	return newBench(t, engine, httpTree(server.URL)), server
}

func emptied(data []byte) bool {
	state, err := state.Parse(data)
	return err == nil && state.ManagedCount() == 0
}

func TestABrokenOffMoveIsFinishedByTheSameCommand(t *testing.T) {
	t.Parallel()
	testkit.EachEngine(t, func(t *testing.T, engine string) {
		b, server := remoteBench(t, engine)
		// Each attempt gets one step further than the last, so every step is both broken off at and resumed from.
		for _, step := range []string{"intended", "pushed", "copied", "reset", "renamed", "edited one", "edited", "carried", "retired", "done"} {
			b.breakOff("old", "deep/new", step)
			place := "deep/new"
			if fsys.Exists(b.path("old")) {
				place = "old"
			}
			if !holds(server.State(place), "vpc-1") || !fsys.Exists(b.path(place+"/terragrunt.hcl")) || server.Locked("old") || server.Locked("deep/new") {
				t.Fatalf("after %q, the stack at %s has the state %s", step, place, server.State(place))
			}
		}
		b.move("old", "deep/new")
		if !holds(server.State("deep/new"), "vpc-1") || !emptied(server.State("old")) {
			t.Errorf("the old state is %s\nthe new one is %s", server.State("old"), server.State("deep/new"))
		}
		b.wantIn("app/terragrunt.hcl", `"../deep/new"`)
		b.wantIn("deep/new/terragrunt.hcl", `"../../module"`)
		if orphans, err := orphan.Find(t.Context(), b.tree()); len(orphans) > 0 || err != nil {
			t.Errorf("orphans: %v, %v", orphans, err)
		}
	})
}

func TestAppliesBetweenTwoAttemptsAreKept(t *testing.T) {
	t.Parallel()
	engine := testkit.Engine(t)
	b, server := remoteBench(t, engine)
	b.breakOff("old", "new", "copied")
	server.SetState("old", []byte(stateOf("vpc-2", 20)))
	b.breakOff("old", "new", "edited")
	if !holds(server.State("new"), "vpc-2") {
		t.Fatalf("the stale copy was taken: %s", server.State("new"))
	}
	server.SetState("new", []byte(strings.Replace(string(server.State("new")), `"vpc-2"`, `"vpc-3"`, 1)))
	b.move("old", "new")
	if !holds(server.State("new"), "vpc-3") || !emptied(server.State("old")) {
		t.Errorf("the old state is %s\nthe new one is %s", server.State("old"), server.State("new"))
	}
}

func TestNoStateIsOverwritten(t *testing.T) {
	t.Parallel()
	testkit.EachEngine(t, func(t *testing.T, engine string) {
		b, server := remoteBench(t, engine)
		refused := func(want string) {
			t.Helper()
			if _, err := b.prepare("old", "new"); !api.IsStop(err) || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want a stop with %q", err, want)
			}
		}
		for _, name := range []string{"old", "new"} {
			server.Lock(name, "1234", "ci@runner")
			refused(name + " is locked")
			if !server.Locked(name) {
				t.Errorf("the lock of %s was broken", name)
			}
			server.Unlock(name)
		}
		server.SetState("new", []byte(stateOf("other", 1)))
		refused("already holds a state with resources")

		// The copy is not what was sent.
		server.SetState("new", nil)
		m, err := b.prepare("old", "new")
		b.must(err)
		m.interrupt = func(step string) error {
			if step == "pushed" {
				server.SetState("new", []byte(stateOf("garbled", 1)))
			}
			return nil
		}
		if err := m.Run(t.Context()); err == nil || !holds(server.State("old"), "vpc-1") || !fsys.Exists(b.path("old")) {
			t.Fatalf("a bad copy passed: %v", err)
		}

		// Someone applies while the move is under way.
		server.SetState("new", nil)
		m.interrupt = func(step string) error {
			if step == "carried" {
				server.SetState("old", []byte(strings.Replace(stateOf("vpc-1", 8), `"id": "vpc-1"`, `"id": "late"`, 1)))
			}
			return nil
		}
		m.Transfers[0].previous = &state.State{}
		if err := m.Run(t.Context()); err == nil || !holds(server.State("old"), "late") {
			t.Errorf("a state that had changed was retired: %v", err)
		}
	})
}

func TestOneStateUnderTwoNamesIsNotRetired(t *testing.T) {
	t.Parallel()
	engine := testkit.Engine(t)
	server := httpstate.Start(t)
	server.SetState("one", []byte(stateOf("vpc-1", 7)))
	b := newBench(t, engine, httpTree(server.URL+"/one?stack="))
	m, err := b.prepare("old", "new")
	b.must(err)
	if err := m.Run(t.Context()); err == nil || !strings.Contains(err.Error(), "two names for one state") || !holds(server.State("one"), "vpc-1") {
		t.Errorf("got %v, and the state %s", err, server.State("one"))
	}
}

func TestLocalStatesMoveInEveryWorkspace(t *testing.T) {
	t.Parallel()
	testkit.EachEngine(t, func(t *testing.T, engine string) {
		b := newBench(t, engine, `-- old/main.tf --
-- old/terragrunt.hcl --
locals { name = basename(get_terragrunt_dir()) }
remote_state {
  backend  = "local"
  generate = { path = "backend.tf", if_exists = "overwrite" }
  config   = { path = "${local.name}.tfstate", workspace_dir = "${get_terragrunt_dir()}/../states/${local.name}" }
}
-- old/old.tfstate --
`+stateOf("vpc-1", 3)+`
-- states/old/blue/terraform.tfstate --
`+stateOf("vpc-blue", 3))
		b.must(os.Chmod(b.path("old/old.tfstate"), 0o600))
		b.move("old", "deep/new")
		if !holds(b.read("deep/new/new.tfstate"), "vpc-1") || !holds(b.read("states/new/blue/terraform.tfstate"), "vpc-blue") ||
			fsys.Exists(b.path("deep/new/old.tfstate")) || fsys.Exists(b.path("states/old/blue/terraform.tfstate")) || fsys.Exists(b.path("old")) {
			t.Errorf("the files are %q", slices.Sorted(maps.Keys(b.files())))
		}
		if info, err := os.Stat(b.path("deep/new/new.tfstate")); err != nil || info.Mode().Perm() != 0o600 {
			t.Errorf("the state is no longer private: %v", err)
		}
	})
}

func TestAStateThatStaysTakesNoEngine(t *testing.T) {
	server := httpstate.Start(t)
	server.SetState("old", []byte(stateOf("vpc-1", 7)))
	server.Lock("old", "1234", "ci@runner") // any engine call that locks would fail
	b := newBench(t, testkit.IdleEngine(t), strings.Replace(httpTree(server.URL), "path_relative_to_include()", "basename(get_terragrunt_dir())", 1))
	if m := b.move("old", "deep/old"); len(m.Transfers) > 0 || string(server.State("old")) != stateOf("vpc-1", 7) {
		t.Errorf("the state was touched: %s", server.State("old"))
	}
}

// Only OpenTofu encrypts, so with Terraform the same move is checked in clear.
func TestAnEncryptedStateStaysEncrypted(t *testing.T) {
	t.Parallel()
	testkit.EachEngine(t, func(t *testing.T, engine string) {
		server := httpstate.Start(t)
		b := newBench(t, engine, httpTree(server.URL))
		code := "variable \"phrase\" {}\n"
		if engine == "tofu" {
			code += `terraform {
  encryption {
    key_provider "pbkdf2" "key" {
      passphrase = var.phrase
      iterations = 200000
    }
    method "aes_gcm" "it" { keys = key_provider.pbkdf2.key }
    state { method = method.aes_gcm.it }
  }
}
`
		}
		testkit.Write(t, b.path("module/main.tf"), code+`resource "terraform_data" "it" { input = "in-clear" }`)
		testkit.Write(t, b.path("old/terragrunt.hcl"), b.read("old/terragrunt.hcl")+`inputs = { phrase = "correct horse battery staple" }`)
		run := func(dir string, args ...string) (changes bool) {
			r := job.NewRunner(b.tree(), job.UsualCopies)
			h, err := r.Loader.Load(t.Context(), b.path(dir+"/terragrunt.hcl"))
			b.must(err)
			located, err := r.LocateEarly(t.Context(), h)
			b.must(err)
			j, err := r.Open(t.Context(), located, job.Options{})
			b.must(err)
			defer j.Close()
			changes, err = j.Run(t.Context(), args)
			b.must(err)
			return changes
		}
		run("old", "apply", "-auto-approve")
		b.move("old", "new")
		if run("new", "plan", "-detailed-exitcode") || strings.Contains(string(server.State("new")), "in-clear") == (engine == "tofu") {
			t.Errorf("the new state is %s", server.State("new"))
		}
	})
}
