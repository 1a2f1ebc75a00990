//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"

	"github.com/terrace-iac/terrace/internal/state"
	"github.com/terrace-iac/terrace/internal/testkit"
)

// The parts of the monolith. Each object notes in a file when it is made and when it is deleted.
var monolithParts = map[string]string{
	"net": notingResource("vpc", "") + notingResource("subnet", "for_each = toset([\"a\", \"b=\\\"c\"])\ntriggers_replace = terraform_data.vpc.id") +
		"output \"vpc\" { value = terraform_data.vpc.id }\n",
	"db":  "module \"db\" {\nsource = \"../modules/db\"\ncount = 2\nvpc = local.vpc\n}\n",
	"app": notingResource("server", "count = 2\ntriggers_replace = local.vpc"),
}

func notingResource(name, arguments string) string {
	return fmt.Sprintf(`resource "terraform_data" %q {
  %s
  provisioner "local-exec" { command = "echo made >>\"$WORK/events\"" }
  provisioner "local-exec" {
    when    = destroy
    command = "echo deleted >>\"$WORK/events\""
  }
}
`, name, arguments)
}

// backendSettings returns the type and the settings of a plain root's backend, as seen from any root.
func (e *estate) backendSettings(root string) (kind, settings string) {
	if e.server == nil {
		return "local", fmt.Sprintf("{ path = \"../%s/terraform.tfstate\" }", root)
	}
	return "http", fmt.Sprintf("{\naddress = %q\nlock_address = %[1]q\nunlock_address = %[1]q\n}", e.server.URL+"/"+root)
}

func (e *estate) writeRoot(root, code string) {
	kind, settings := e.backendSettings(root)
	e.write(root+"/main.tf", fmt.Sprintf("terraform {\nbackend %q %s\n}\n%s", kind, settings, code))
}

// ids returns those of the objects in some states.
func (e *estate) ids(roots ...string) (ids []string) {
	for _, root := range roots {
		data := []byte(e.read(root + "/terraform.tfstate"))
		if e.server != nil {
			data = e.server.State(root)
		}
		read, err := state.Parse(data)
		e.must(err)
		for _, r := range read.Resources {
			var object struct{ ID string }
			if r.Managed && json.Unmarshal(r.Attributes, &object) == nil {
				ids = append(ids, object.ID)
			}
		}
	}
	slices.Sort(ids)
	return ids
}

// fusedEngine stands for the engine. It kills terrace before or after the call that $FUSE counts to,
// and leaves a file in $WORK/running while it may hold a lock. Other calls die with terrace.
const fusedEngine = `#!/bin/sh
mark="$WORK/running/$$"
case "$1 $2" in plan* | "state push") touch "$mark" ;; esac
trap 'rm -f "$mark"' EXIT
burn() {
  n=0
  until mkdir "$BURNT/$n" 2>/dev/null || [ ! -d "$BURNT" ]; do n=$((n + 1)); done
  if [ "$n" = "$FUSE" ]; then kill -9 "$PPID"; fi
}
burn
"$TG_TF_PATH" "$@"
status=$?
burn
exit $status
`

func TestAMonolithIsSplitThoughTerraceIsKilled(t *testing.T) {
	eachBackend(t, "-- running/.keep --\n", func(e *estate) {
		random, roots := rand.New(rand.NewPCG(testkit.Seed(e.T), uint64(len(e.Name())))), []string{"monolith", "net", "db", "app"}
		e.write("terrace.hcl", "")
		e.write("modules/db/main.tf", "variable \"vpc\" {}\n"+notingResource("it", "triggers_replace = var.vpc"))
		e.write("killer", fusedEngine)
		e.must(os.Chmod(filepath.Join(e.dir, "killer"), 0o755))
		e.writeRoot("monolith", monolithParts["net"]+monolithParts["db"]+monolithParts["app"]+"locals { vpc = terraform_data.vpc.id }\n")
		e.command(applyAll...).start().exits(0)
		objects := e.ids("monolith")

		kind, settings := e.backendSettings("net")
		read := fmt.Sprintf("data \"terraform_remote_state\" \"net\" {\nbackend = %q\nconfig = %s\n}\n"+
			"locals { vpc = data.terraform_remote_state.net.outputs.vpc }\n", kind, settings)
		e.writeRoot("monolith", "")
		e.writeRoot("net", monolithParts["net"])
		e.writeRoot("db", monolithParts["db"]+read)
		e.writeRoot("app", monolithParts["app"]+read)
		plan := e.command("run-all", "plan").start()
		plan.exits(0)

		kills := 0
		for _, root := range roots[1:] {
			line := regexp.MustCompile(`terrace (mv monolith ` + root + ` .*)`).FindStringSubmatch(plan.said())
			if line == nil {
				e.Fatalf("no command for %s in:\n%s", root, plan.said())
			}
			args, err := shellquote.Split(line[1])
			e.must(err)
			for _, fuse := range []int{random.IntN(12), 12 + random.IntN(8)} {
				killed := e.command(append(args, "--tf-path", filepath.Join(e.dir, "killer"))...)
				killed.Env = append(killed.Env, fmt.Sprint("FUSE=", fuse), "BURNT="+e.TempDir())
				if _ = killed.start().Wait(); !killed.ProcessState.Exited() {
					kills++
				}
				e.await("the end of the engines", func() bool { left, _ := os.ReadDir(filepath.Join(e.dir, "running")); return len(left) == 1 })
				if kept := e.ids(roots...); !slices.Equal(slices.Compact(kept), objects) {
					e.Fatalf("after a kill at %d of the move to %s, the states have %v, want %v", fuse, root, kept, objects)
				} else if all := e.ids(roots...); len(all) > len(objects) {
					e.command(applyAll...).start().exits(3, "broke off")
				}
			}
			e.command(args...).start().exits(0, "neither deletes nor creates")
		}

		e.command(applyAll...).start().exits(0)
		e.command("run-all", "plan", "-detailed-exitcode").start().exits(0)
		if kept := e.ids(roots[1:]...); !slices.Equal(kept, objects) || e.resources("monolith") != "" || kills < 4 {
			e.Errorf("after %d kills the new stacks have %v, want %v; the monolith has %q", kills, kept, objects, e.resources("monolith"))
		}
		if events := e.read("events"); events != strings.Repeat("made\n", 7) {
			e.Errorf("seven objects were to be made once, but:\n%s", events)
		}
	})
}
