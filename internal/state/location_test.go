package state

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/zclconf/go-cty/cty"
	"pgregory.net/rapid"

	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/testkit"
)

func TestLocation(t *testing.T) {
	type e = process.Env
	for _, c := range []struct {
		backend, settings, workspace string
		env                          e
		want                         string
	}{
		{"s3", `bucket = "b", key = "k", secret_key = "hunter2"`, "", nil, "s3://b/k"},
		{"s3", `bucket = "b", key = "k", region = "eu-west-1", endpoint = "s3.eu-west-1.amazonaws.com"`, "default", nil, "s3://b/k"},
		{"s3", `bucket = "b", key = "./k"`, "", nil, "s3://b/./k"},
		{"s3", `bucket = "b", key = "./k"`, "w", nil, "s3://b/env:/w/k"},
		{"s3", `bucket = "b", key = "k", workspace_key_prefix = ""`, "w", nil, "s3://b/w/k"},
		{"s3", `bucket = "b", key = "k", region = "us-gov-west-1"`, "", nil, "s3://b/k (at aws-us-gov)"},
		{"s3", `bucket = "b", key = "k", endpoints = { s3 = "http://me:hunter2@LOCALHOST:9000/" }`, "", nil, "s3://b/k (at 127.0.0.1:9000)"},
		{"s3", `bucket = "b", key = "k"`, "", e{"AWS_ENDPOINT_URL": "http://127.0.0.1:9000"}, "s3://b/k (at 127.0.0.1:9000)"},
		{"s3", `bucket = "b"`, "w", nil, ""},
		{"s3", `key = "k", bucket = null`, "", nil, ""},
		{"s3", `bucket = "b", key = "k", workspace_key_prefix = []`, "w", nil, ""},

		{"gcs", `bucket = "b", prefix = "/a/./c/"`, "", nil, "gs://b/a/c/default.tfstate"},
		{"gcs", `bucket = "b"`, "w", nil, "gs://b/w.tfstate"},
		{"gcs", `prefix = "p"`, "", nil, ""},
		{"azurerm", `storage_account_name = "a", container_name = "c", key = "k", environment = "public"`, "w", nil, "azurerm://a/c/kenv:w"},
		{"azurerm", `storage_account_name = "a", container_name = "c", key = "k"`, "", e{"ARM_ENVIRONMENT": "china"}, "azurerm://a/c/k (at china)"},
		{"azurerm", `storage_account_name = "a", container_name = "c"`, "w", nil, ""},
		{"oss", `bucket = "b"`, "", nil, "oss://b/env:/terraform.tfstate"},
		{"cos", `bucket = "b", prefix = "p", key = "k"`, "w", nil, "cos://b/p/w/k"},

		{"http", `address = "https://me:hunter2@Example.com:443/s/a?access_token=hunter2"`, "", nil, "https://example.com/s/a"},
		{"http", ``, "", e{"TF_HTTP_ADDRESS": "https://example.com/s/a"}, "https://example.com/s/a"},
		{"http", `address = "https://example.com/s?b=hunter2&a=1"`, "", nil, "https://example.com/s (query " + digest("a=1&b=hunter2") + ")"},
		{"http", `username = "me"`, "", nil, ""},
		{"consul", `path = "p"`, "w", nil, "consul://127.0.0.1:8500/p-env:w"},
		{"consul", `path = "p", datacenter = "dc2"`, "", e{"CONSUL_HTTP_ADDR": "https://example.com:8501"}, "consul://example.com:8501/p (at dc2)"},

		{"pg", `conn_str = "postgres://me:hunter2@example.com/db?sslmode=disable"`, "", nil, "pg://example.com:5432/db/terraform_remote_state/states/default"},
		{"pg", `conn_str = "password='a \\' dbname=hunter2' host = example.com dbname=db"`, "", nil, "pg://example.com:5432/db/terraform_remote_state/states/default"},
		{"pg", `schema_name = "s"`, "w", e{"PGHOST": "example.com", "PGPORT": "6432", "PGUSER": "me"}, "pg://example.com:6432/me/s/states/w"},
		{"pg", `conn_str = "dbname=db password='hunter2"`, "", nil, ""},
		{"pg", `schema_name = "s"`, "", nil, ""},

		{"kubernetes", `secret_suffix = "s", host = "https://example.com:6443", token = "hunter2"`, "", nil, "kubernetes://default/tfstate-default-s (at example.com:6443)"},
		{"kubernetes", `secret_suffix = "s", config_path = "/k", config_context = "prod"`, "w", e{"KUBE_NAMESPACE": "n"}, "kubernetes://n/tfstate-w-s (at /k prod)"},
		{"kubernetes", `namespace = "n"`, "", nil, ""},

		{"remote", `organization = "o", workspaces = [{ name = "app-w" }]`, "", nil, "remote://app.terraform.io/o/app-w"},
		{"remote", `organization = "o", workspaces = { prefix = "app-" }`, "w", nil, "remote://app.terraform.io/o/app-w"},
		{"cloud", `workspaces = { tags = ["t"] }`, "app-w", e{"TF_CLOUD_ORGANIZATION": "o"}, "remote://app.terraform.io/o/app-w"},
		{"remote", `organization = "o", workspaces = { prefix = "app-" }`, "", nil, ""},
		{"remote", `organization = "o"`, "w", nil, ""},

		{"local", `path = "relative.tfstate"`, "", nil, ""},
		{"novel", `bucket = "b", key = "k"`, "", nil, ""},
	} {
		location := config(t, c.backend, c.settings).Location(c.workspace, c.env)
		got, ok := location.String(), location.Known()
		if ParseLocation(got) != location {
			t.Errorf("%q does not read back as %+v", got, location)
		}
		if got != c.want || ok != (c.want != "") {
			t.Errorf("%s {%s} in %q: got %q, %v, want %q", c.backend, c.settings, c.workspace, got, ok, c.want)
		}
	}
}

func TestLocalLocationSeesThroughSymlinks(t *testing.T) {
	dir := testkit.Tree(t, "-- real/deep/state --\n")
	for link, target := range map[string]string{"folder": "real/deep", "file": "real/deep/state", "dangling": "real/later", "loop": "loop"} {
		if err := os.Symlink(target, filepath.Join(dir, link)); err != nil {
			t.Fatal(err)
		}
	}
	for path, want := range map[string]string{
		"folder/new//state": "real/deep/new/state",
		"folder/../state":   "real/state",
		"file":              "real/deep/state",
		"dangling":          "real/later",
		"loop/state":        "loop/state",
		"new/./../state":    "state",
	} {
		got := Backend{"local", map[string]cty.Value{"path": cty.StringVal(dir + "/" + path)}}.Location("", nil).String()
		if got != filepath.Join(dir, want) {
			t.Errorf("%s: got %s, want %s", path, got, want)
		}
	}
}

func TestPasswordNeverShapesLocation(t *testing.T) {
	escape := strings.NewReplacer(`\`, `\\`, `'`, `\'`)
	pieces := rapid.SampledFrom([]string{" ", "'", `\`, "=", "\n", "host=", "dbname=", "x"})
	rapid.Check(t, func(t *rapid.T) {
		password := strings.Join(rapid.SliceOf(pieces).Draw(t, "password"), "")
		text := fmt.Sprintf("host=h password='%s' dbname=d", escape.Replace(password))
		got := Backend{"pg", map[string]cty.Value{"conn_str": cty.StringVal(text)}}.Location("", nil).String()
		if got != "pg://h:5432/d/terraform_remote_state/states/default" {
			t.Fatalf("%s: got %q", text, got)
		}
	})
}
