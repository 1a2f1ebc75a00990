//go:build unix

package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/terrace-iac/terrace/internal/testkit"
)

func replaced(t *thing) { t.generation++ }

// In group, b0 only updates its reference to a0, and c0 is replaced for it.
var group = things{{name: "a0", count: 1, createsFirst: true}, {name: "b0", count: 1, uses: []string{"a0"}}, {name: "c0", count: 1, pins: []string{"a0"}, uses: []string{"b0"}}}

const groupObjects = "a0.0() b0.0(a0.0) c0.0(b0.0 a0.0)"

func strictTest(t *testing.T, test func(e *strictEstate)) {
	t.Parallel()
	testkit.EachEngine(t, func(t *testing.T, engine string) { test(newStrictEstate(t, engine)) })
}

func (e *strictEstate) wasTold(want string) {
	e.Helper()
	if got := strings.Join(e.cloud.Log(), ", "); got != want {
		e.Fatalf("the cloud was told: %s\nwant: %s", got, want)
	}
	e.must(e.cloud.ClearLog())
}

func TestAnOldObjectStaysUntilItsUsersHaveLetGo(t *testing.T) {
	strictTest(t, func(e *strictEstate) {
		e.begin(group, group.with("a0", replaced))
		e.write("cloud/.refuse-b0.0", "")
		e.all("apply").exits(1, "the old strict_thing.a0[0] is deleted last, after b and c", "stays while b and c may use it")
		e.wasTold("put a0.0")

		e.must(os.Remove(filepath.Join(e.dir, "cloud/.refuse-b0.0")))
		e.all("apply", "--non-interactive", "--resume").exits(0)
		e.wasTold("put b0.0, delete c0.0, put c0.0, delete a0.0")
		e.finished(groupObjects)

		e.lay(group)
		e.all("apply", "--non-interactive", "--no-deletion-order").exits(1, "is in use by")
	})
}

func TestUsersThatGoAreDeletedFirst(t *testing.T) {
	// b1 depends on b0, and only has to be updated. The change also gives a an output that b needs.
	before := things{
		{name: "a0", count: 1}, {name: "b0", count: 1, pins: []string{"a0"}}, {name: "b1", count: 1},
		{name: "c0", count: 1, pins: []string{"b0"}},
	}
	after := append(things{before[0], {name: "a1", count: 1}}, before[1:]...).with("a0", replaced).with("b1", func(t *thing) { t.uses = []string{"a1"} })
	strictTest(t, func(e *strictEstate) {
		bystander := func() {
			e.write("tree/b/more.tf", `resource "terraform_data" "note" { input = strict_thing.b0[0].id }`)
		}
		bystander()
		e.begin(before, after)
		note := e.read("tree/b/terraform.tfstate")
		e.all("plan", "--out-dir", "../plans").exits(0, "the old strict_thing.b0[0] is deleted first, before a", "the old strict_thing.c0[0] is deleted first, before a")
		applying := e.all("apply", "--out-dir", "../plans")
		applying.exits(0)
		if log := strings.Join(e.cloud.Log(), ", "); !strings.HasPrefix(log, "delete c0.0, delete b0.0, ") || strings.Contains(applying.said(), "note: Destroying") {
			e.Fatalf("the cloud was told: %s\n%s\n%s", log, applying.said(), note)
		}
		e.finished("a0.0() a1.0() b0.0(a0.0) b1.0(a1.0) c0.0(b0.0)")
	})
}

func TestARemovedObjectKeepsItsPlaceAndItsProvisioner(t *testing.T) {
	before := things{{name: "a0", count: 2}, {name: "a1", count: 1}, {name: "b0", count: 1, uses: []string{"a0", "a1"}}}
	after := before.with("a0", func(t *thing) { t.count = 1 }).with("a1", func(t *thing) { t.count = 0 })
	strictTest(t, func(e *strictEstate) {
		e.write("tree/a/a_override.tf", `resource "strict_thing" "a0" {
			provisioner "local-exec" {
				when    = destroy
				command = "echo ${count.index} >>\"$WORK/destroyed\""
			}
		}`)
		e.begin(before, after)
		e.all("apply", "--non-interactive").exits(0, "strict_thing.a0[1] is deleted last, after b")
		if e.finished("a0.0() b0.0(a0.0)"); e.read("destroyed") != "1\n" {
			e.Fatalf("the provisioner wrote %q", e.read("destroyed"))
		}
	})
}

func TestWhatAHeldReplacementTriggersIsReplacedToo(t *testing.T) {
	strictTest(t, func(e *strictEstate) {
		e.write("tree/a/more.tf", `resource "strict_thing" "follower" {
			label = "follower"
			lifecycle { replace_triggered_by = [strict_thing.a0[0]] }
		}`)
		e.begin(group[:2], group[:2])
		e.all("apply", "--non-interactive", "-replace=strict_thing.a0[0]").exits(0)
		e.wasTold("delete follower, put a0.0, put follower, put b0.0, delete a0.0")
		e.finished("a0.0() b0.0(a0.0) follower()")
	})
}

func TestStagesLeaveDeletionsToALastJob(t *testing.T) {
	strictTest(t, func(e *strictEstate) {
		e.begin(group, group.with("a0", replaced))
		e.all("plan", "--filter", "a").exits(0, "the old strict_thing.a0[0] is deleted although b and c, outside this run, may use it")
		e.all("plan", "--out-dir", "../plans").exits(0)
		job := func(args ...string) *child { // each has a copy of the bundle
			e.must(os.RemoveAll(filepath.Join(e.dir, "copy")))
			e.must(os.CopyFS(filepath.Join(e.dir, "copy"), os.DirFS(filepath.Join(e.dir, "plans"))))
			return e.all(append([]string{"apply", "--out-dir", "../copy"}, args...)...)
		}
		job("--hold-deletions", "--filter", "a").exits(0)
		job("--hold-deletions", "--filter", "b").exits(0)
		job("--finish-deletions").exits(3, "stays while c may use it")
		job("--finish-deletions", "--filter", "a").exits(3, "stays while c may use it")
		job("--hold-deletions", "--filter", "c").exits(0)
		e.wasTold("put a0.0, put b0.0, delete c0.0, put c0.0")
		job("--finish-deletions", "--filter", "a").exits(0)
		job("--finish-deletions").exits(0)
		e.wasTold("delete a0.0")
		e.finished(groupObjects)
	})
}

func TestTheBareEngineFinishesAHeldDeletion(t *testing.T) {
	strictTest(t, func(e *strictEstate) {
		e.begin(group, group.with("a0", replaced))
		e.all("apply", "--non-interactive", "--hold-deletions").exits(0, "Its deletions are held", "its deletions are held")
		e.wasTold("put a0.0, put b0.0, delete c0.0, put c0.0")
		e.must(e.bare("tree/a", e.cloud, "init"))
		e.must(e.bare("tree/a", e.cloud, "apply", "-auto-approve"))
		e.finished(groupObjects)
	})
}
