//go:build unix

package orchestrator_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"syscall"
	"testing"

	"github.com/terrace-iac/terrace/internal/testkit"
	"github.com/terrace-iac/terrace/internal/testkit/probe"
	"github.com/terrace-iac/terrace/orchestrator"
)

const probedStack = `
-- stack/terragrunt.hcl --
-- stack/main.tf --
terraform {
  required_providers {
    probe = { source = "` + probe.Address + `" }
  }
}
resource "probe_item" "it" { name = provider::probe::shout("it") }
`

// A broker within the caller's program would end with it, so an apply is left to the engine.
func TestAPlanIsBrokeredAndAnApplyIsNot(t *testing.T) {
	for _, engine := range testkit.Engines(t) {
		t.Run(engine, func(t *testing.T) {
			dir := testkit.Tree(t, probedStack)
			mirror, log, config := probe.Mirror(filepath.Join(dir, ".mirror")), probe.Log(filepath.Join(dir, "probes")), filepath.Join(dir, "engine.tfrc")
			mirror.Add(t, probe.Traits{Version: "1.0.0", Protocol: 6, Large: true})
			testkit.Write(t, config, mirror.Config(""))
			t.Setenv("HOME", t.TempDir()) // for the caches
			t.Setenv("XDG_CACHE_HOME", t.TempDir())
			env := map[string]string{"TF_CLI_CONFIG_FILE": config, "TF_LOG": "", probe.LogVariable: string(log), probe.TokenVariable: "own"}

			run := func(req orchestrator.Request, brokered bool) {
				t.Helper()
				req.Dir, req.Settings.Engine, req.Settings.Env = dir, engine, env
				earlier := len(log.Processes())
				if _, err := orchestrator.Run(t.Context(), req); err != nil {
					t.Fatal(err)
				}
				started := log.Processes()[earlier:]
				if !slices.ContainsFunc(started, (*probe.Process).Worked) {
					t.Fatalf("%s used no provider", req.Args)
				}
				for _, p := range started {
					if p.Worked() && (p.Brokered() != brokered || (p.Parent == os.Getpid()) != brokered) {
						t.Fatalf("%s: process %d started the provider with its socket in %q; want brokered: %t", req.Args, p.Parent, p.Sockets, brokered)
					}
					if _, err := os.Stat(p.Sockets); p.Brokered() && (err == nil || syscall.Kill(p.Pid, 0) == nil) {
						t.Fatalf("%s has left process %d, or %s", req.Args, p.Pid, p.Sockets)
					}
				}
			}
			plan := func(bare bool) (document map[string]any) {
				t.Helper()
				req := orchestrator.Request{Args: []string{"plan"}, JSONOutDir: t.TempDir()}
				req.Settings.NoProviderBroker = bare
				run(req, !bare)
				data, err := os.ReadFile(filepath.Join(req.JSONOutDir, "stack", "tfplan.json"))
				if err != nil || json.Unmarshal(data, &document) != nil || document["resource_changes"] == nil {
					t.Fatalf("%v\n%s", err, data)
				}
				delete(document, "timestamp")
				return document
			}
			if brokered, bare := plan(false), plan(true); !reflect.DeepEqual(brokered, bare) {
				t.Fatalf("the plan is\n%v\nand without the broker\n%v", brokered, bare)
			}
			run(orchestrator.Request{Args: []string{"apply"}}, false)
		})
	}
}
