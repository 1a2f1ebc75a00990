package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/testkit"
)

// A stateServer is an http backend on which only the password "apply" may write.
type stateServer struct {
	url    string
	states sync.Map
}

func startStateServer(t *testing.T) *stateServer {
	s := &stateServer{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		stored, exists := s.states.Load(r.URL.Path)
		switch {
		case password != "apply" && (password != "plan" || r.Method != http.MethodGet):
			w.WriteHeader(http.StatusForbidden)
		case r.Method != http.MethodGet:
			data, _ := io.ReadAll(r.Body)
			s.states.Store(r.URL.Path, string(data))
		case exists:
			_, _ = io.WriteString(w, stored.(string))
		default:
			w.WriteHeader(http.StatusNotFound)
		}
	}))
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

func (s *stateServer) has(path, text string) bool {
	stored, exists := s.states.Load(path)
	return exists && strings.Contains(stored.(string), text)
}

func TestTheApplyUsesItsOwnPasswordForTheBackend(t *testing.T) {
	t.Parallel()
	const block = "terraform {\n backend \"http\" {\n address = \"${get_env(\"ADDRESS\")}\"\n username = \"job\"\n %s }\n}\n"
	generated := func(password string) string {
		return "generate \"backend\" {\npath = \"backend.tf\"\nif_exists = \"overwrite\"\ncontents = <<EOT\n" + strings.Replace(block, "%s", password, 1) + "EOT\n}\n"
	}
	for name, stackFile := range map[string]string{
		"generate": generated("password = \"${get_env(\"PASSWORD\")}\"\n"),
		"flag":     generated(""),
		"remote_state": "remote_state {\nbackend = \"http\"\ngenerate = { path = \"backend.tf\", if_exists = \"overwrite\" }\n" +
			"config = { address = get_env(\"ADDRESS\"), username = \"job\", password = get_env(\"PASSWORD\") }\n}\n",
	} {
		t.Run(name, func(t *testing.T) {
			testkit.EachEngine(t, func(t *testing.T, engine string) {
				server := startStateServer(t)
				dir := testkit.Tree(t, "-- app/main.tf --\nresource \"terraform_data\" \"it\" {}\n-- app/terragrunt.hcl --\n"+stackFile)
				job := func(command, path string, want bool) {
					t.Helper()
					env := process.Env{"ADDRESS": server.url + path, "PASSWORD": command, "TG_TF_PATH": engine, "XDG_CACHE_HOME": t.TempDir()}
					if name == "flag" {
						env["TF_CLI_ARGS_init"] = "-backend-config=password=" + command
					}
					if out, ok := runIn(dir, env, "terrace", "run-all", command, "--out-dir", "plans", "--non-interactive"); ok != want {
						t.Fatalf("%s on %s:\n%s", command, path, out)
					}
				}
				job("plan", "/one", true)
				job("apply", "/other", false)
				job("apply", "/one", true)
				if !server.has("/one", "terraform_data") || server.has("/other", "") {
					t.Error("the state was not saved where it was planned")
				}
			})
		})
	}
}

func TestARoleBesideAnUnknownKeepsItsAccount(t *testing.T) {
	t.Parallel()
	testkit.EachEngine(t, func(t *testing.T, engine string) {
		dir := testkit.Tree(t, `
-- base/terragrunt.hcl --
-- base/main.tf --
resource "terraform_data" "it" {}
output "host" { value = terraform_data.it.id }
-- app/terragrunt.hcl --
dependency "base" { config_path = "../base" }
generate "provider" {
  path      = "provider.tf"
  if_exists = "overwrite"
  contents  = <<-EOT
    provider "cloud" {
      alias    = "unused"
      role_arn = "arn:aws:iam::${get_env("ROLE")}"
    }
    resource "terraform_data" "it" { input = "https://${dependency.base.outputs.host}" }
  EOT
}
-- app/main.tf --
terraform {
  required_providers {
    cloud = { source = "terraform.io/builtin/terraform" }
  }
}
`)
		job := func(command, role string) (string, bool) {
			return runIn(dir, process.Env{"ROLE": role, "TG_TF_PATH": engine}, "terrace", "run-all", command, "--out-dir", "plans", "--non-interactive")
		}
		if out, ok := job("plan", "111111111111:role/plan"); !ok {
			t.Fatal(out)
		}
		if out, ok := job("apply", "222222222222:role/apply"); ok || !strings.Contains(out, "a part of generated provider.tf changed") {
			t.Errorf("in another account:\n%s", out)
		}
		if out, ok := job("apply", "111111111111:role/apply"); !ok {
			t.Errorf("in the same account:\n%s", out)
		}
	})
}
