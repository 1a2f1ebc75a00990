package state

import (
	"testing"

	"pgregory.net/rapid"
)

func TestALocationReadsBackFromItsText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := Location{Place: rapid.StringMatching(`/[a-c /()]*( \(at a\))?`).Draw(t, "file")}
		if rapid.Bool().Draw(t, "remote") {
			want = Location{
				Place:  rapid.StringMatching(`(s3|https)://[a-c :/()]+`).Draw(t, "place"),
				Query:  rapid.StringMatching(`([0-9a-f]{12})?`).Draw(t, "query"),
				Server: rapid.StringMatching(`[a-c :/()]*`).Draw(t, "server"),
			}
		}
		if got := ParseLocation(want.String()); got != want {
			t.Fatalf("%q gives %#v", want, got)
		}
	})
}

func TestWorkspaceAtUndoesLocation(t *testing.T) {
	dir := t.TempDir()
	for backend, settings := range map[string]string{
		"local":      `path = "` + dir + `/state", workspace_dir = "` + dir + `/spaces"`,
		"s3":         `bucket = "b", key = "a/k", region = "us-gov-west-1"`,
		"gcs":        `bucket = "b", prefix = "p"`,
		"azurerm":    `storage_account_name = "a", container_name = "c", key = "k"`,
		"oss":        `bucket = "b"`,
		"consul":     `path = "p"`,
		"pg":         `conn_str = "host=example.com dbname=db"`,
		"kubernetes": `secret_suffix = "s"`,
	} {
		c := config(t, backend, settings)
		for _, want := range []string{Default, "blue", "a-b.c"} {
			if got, ok := c.WorkspaceAt(c.Location(want, nil), nil); got != want || !ok {
				t.Errorf("%s: got %q, %t, want %q", backend, got, ok, want)
			}
		}
	}
}

func TestWorkspaceAtKnowsTheStatesOfOthers(t *testing.T) {
	for _, c := range []struct{ backend, settings, location string }{
		{"s3", `bucket = "b", key = "k"`, ""},
		{"s3", `bucket = "b", key = "k"`, "s3://other/k"},
		{"s3", `bucket = "b", key = "k"`, "s3://b/k (at aws-us-gov)"},
		{"s3", `bucket = "b", key = "k"`, "s3://b/env:/blue/deeper/k"},
		{"s3", `bucket = "b", key = "k"`, "s3://b/env://k"},
		{"consul", `path = "p"`, "consul://p-env:blue (at dc2)"},
		{"azurerm", `storage_account_name = "a", container_name = "c", key = "k"`, "azurerm://a/c/kenv:blue (at china)"},
		{"s3", `bucket = "b"`, ""},
		{"gcs", `bucket = "b", prefix = "p"`, "gs://b/p/child/default.tfstate"},
		{"http", `address = "https://example.com/a"`, "https://example.com/ab"},
	} {
		if got, ok := config(t, c.backend, c.settings).WorkspaceAt(ParseLocation(c.location), nil); ok {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
