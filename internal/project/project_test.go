package project

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/terrace-iac/terrace/internal/testkit"
)

func load(t *testing.T, text string) (*Project, error) {
	t.Helper()
	return Load(testkit.Tree(t, "-- terrace.hcl --\n"+text+"\n"))
}

func environment(name, paths, more string) string {
	return fmt.Sprintf("environment %q {\npaths = [%q]\n%s\n}\n", name, paths, more)
}

func TestEnvironmentsAndOwners(t *testing.T) {
	declared := environment("prod", "./envs/prod", "protected = true") + environment("edge", "**/edge-*", `after = ["prod", "shared"]`) +
		`owners = { "envs" = "@all", "envs/prod/**" = "@sre" }`
	for text, stacks := range map[string]map[string]string{
		"": {"envs/dev/app": "dev", "aws/environments/qa": "qa", "live/envs/prod/a/b": "prod", "envs": "shared", "infra/vpc": "shared", "live/.terragrunt-stack/a": "shared", ".": "shared"},
		declared: {
			"envs/prod": "prod protected @sre", "envs/prod/edge-1": "prod protected @sre", "x/edge-1/cdn": "edge",
			"envs/production": "shared @all", "envs/dev/app": "shared @all",
		},
	} {
		p, err := load(t, text)
		if err != nil {
			t.Fatal(err)
		}
		for name, want := range stacks {
			dir := filepath.Join(p.Root, name)
			got := p.Environment(dir).Name
			if p.Environment(dir).Protected {
				got += " protected"
			}
			if got = strings.TrimSpace(got + " " + p.Owner(dir)); got != want {
				t.Errorf("%s: got %q, want %q", name, got, want)
			}
		}
	}
}

func TestPolicyPathsCountFromTheRoot(t *testing.T) {
	dir := testkit.Tree(t, "-- terrace.hcl --\npolicy { paths = [\"policy\"] }\n-- a/terragrunt.hcl --\n")
	p, err := Load(filepath.Join(dir, "a"))
	if err != nil || !slices.Equal(p.PolicyPaths(), []string{filepath.Join(dir, "policy")}) {
		t.Errorf("got %v, %v", p, err)
	}
}

func TestMistakesNameTheirPlace(t *testing.T) {
	const inventory = "inventory \"aws\" {}\n"
	for text, want := range map[string]string{
		environment("a", "a", "protect = true"):                                         `Did you mean "protected"?`,
		environment("a", "a", "") + environment("a", "b", ""):                           "terrace.hcl:5: Invalid environment name",
		environment("shared", "a", ""):                                                  "Invalid environment name",
		environment("a", "/envs/a", ""):                                                 "terrace.hcl:1: Invalid path",
		environment("a", "envs/[a", ""):                                                 "Invalid path",
		environment("a", "!envs/a", ""):                                                 "Invalid path",
		environment("a", `envs\a\**`, ""):                                               "Invalid path",
		environment("a", "../envs/a", ""):                                               "Invalid path",
		environment("a", "envs/a ", ""):                                                 "Invalid path",
		environment("a", "C:/envs/a", ""):                                               "Invalid path",
		"inventory \"aws\" {\ncommand = [\"ls\"]\nregions = [\"r\"]\n}":                 "a command and regions",
		environment("a", "", ""):                                                        "Invalid path",
		environment("dev", "a", "") + environment("b", "b", `after = ["dve"]`):          `Did you mean "dev"?`,
		environment("a", "a", `after = ["b"]`) + environment("b", "b", `after = ["a"]`): "come after one another",
		`owners = { "/envs" = "@a" }`:                                                   "Invalid pattern in owners",
		`inventory "azure" {}`:                                                          "without a command",
		inventory + inventory:                                                           "terrace.hcl:2: Duplicate inventory",
		"format_version = 2\nfuture {}":                                                 "Unknown format_version",
		"policy {":                                                                      "terrace.hcl:1",
	} {
		if _, err := load(t, text); !strings.Contains(fmt.Sprint(err), want) || !strings.Contains(fmt.Sprint(err), File) {
			t.Errorf("%s\ngot %v, want %q", text, err, want)
		}
	}
}

func TestRoot(t *testing.T) {
	for files, want := range map[string]string{
		"top/terrace.hcl .git/HEAD":                   "top",
		"terrace.hcl top/.git/HEAD":                   "top",
		".git/HEAD top/root.hcl":                      ".",
		"top/root.hcl top/live/terragrunt.hcl":        "top",
		"top/live/terragrunt.stack.hcl":               "top/live",
		"top/live/b/terragrunt.hcl":                   "top/live",
		"top/.terrace/runs top/live/b/terragrunt.hcl": "top",
		"top/README.md":                               "top/live/a",
	} {
		dir := testkit.Tree(t, "-- top/live/a/terragrunt.hcl --\n-- "+strings.ReplaceAll(files, " ", " --\n-- ")+" --\n")
		if got := FindRoot(filepath.Join(dir, "top/live/a")); got != filepath.Join(dir, want) {
			t.Errorf("with %s: got %s, want %s", files, got, want)
		}
	}
}
