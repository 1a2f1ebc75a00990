//go:build lab

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/testkit"
)

const belowACluster = `
-- tree/cluster/terragrunt.hcl --
-- tree/below.hcl --
dependency "cluster" { config_path = "../cluster" }
inputs = { host = dependency.cluster.outputs.host }
-- tree/namespace/terragrunt.hcl --
include { path = "../below.hcl" }
-- tree/namespace/main.tf --
variable "host" {}
provider "kubernetes" { host = var.host }
resource "kubernetes_namespace_v1" "it" {
  metadata { name = "it" }
}
-- tree/release/terragrunt.hcl --
dependency "cluster" { config_path = "../cluster" }
generate "provider" {
  path      = "provider.tf"
  if_exists = "overwrite"
  contents  = <<-END
    provider "helm" {
      kubernetes = { host = "${dependency.cluster.outputs.host}" }
    }
  END
}
-- tree/release/main.tf --
resource "helm_release" "it" {
  name  = "it"
  chart = "./chart"
}
-- tree/release/chart/Chart.yaml --
{apiVersion: v2, name: it, version: 1.0.0}
-- tree/lookup/terragrunt.hcl --
include { path = "../below.hcl" }
-- tree/lookup/main.tf --
variable "host" {}
provider "kubernetes" { host = var.host }
data "kubernetes_all_namespaces" "all" {}
`

func TestLabKubernetesAndHelmPreviewBelowANewCluster(t *testing.T) {
	t.Parallel()
	testkit.EachEngine(t, func(t *testing.T, engine string) {
		e := &strictEstate{estate: newEstate(t, engine, false, belowACluster)}
		address, calls := countCalls(t)
		e.write("tree/cluster/main.tf", cluster)
		e.write("kubeconfig", fmt.Sprintf(`{apiVersion: v1, kind: Config, current-context: c, contexts: [{name: c, context: {cluster: c}}],
  clusters: [{name: c, cluster: {server: "http://%s"}}]}`, address))
		kubeconfig := filepath.Join(e.dir, "kubeconfig")
		e.env = e.env.With(process.Env{"TF_CLI_CONFIG_FILE": os.Getenv("TERRACE_TEST_CLI_CONFIG"), "KUBE_CONFIG_PATH": kubeconfig, "KUBECONFIG": kubeconfig})
		plan := e.all("plan", "--tf-path", engine)
		plan.exits(0, "kubernetes_namespace_v1.it will be created", "helm_release.it will be created")
		for _, row := range []string{`namespace +previewed`, `release +previewed`, `lookup +deferred`} {
			if !regexp.MustCompile(row).MatchString(plan.said()) {
				t.Errorf("no %s in:\n%s", row, plan.said())
			}
		}
		if calls.Load() > 0 {
			t.Error("a provider has reached the default cluster")
		}
	})
}
