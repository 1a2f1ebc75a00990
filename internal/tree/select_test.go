package tree_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/testkit"
	"github.com/terrace-iac/terrace/internal/tree"
)

var estate = "-- terrace.hcl --\n-- data.yaml --\n-- bp/terragrunt.stack.hcl --\n" + stackFile("net/vpc") + stackFile("net/dns", "net/vpc") +
	"terraform { source = \"git::https://example.invalid/a/dns.git?ref=v1\" }\n" +
	stackFile("envs/dev/db", "net/vpc") + "inputs = { a = file(\"../../../data.yaml\") }\n" + stackFile("envs/dev/app", "envs/dev/db", "net/dns") +
	stackFile("envs/prod/db", "net/vpc") + stackFile("envs/prod/app", "envs/prod/db")

func TestFilters(t *testing.T) {
	dir := testkit.Tree(t, estate)
	for filters, want := range map[string]string{
		"db":                          "envs/dev/db envs/prod/db",
		"name=d?s":                    "net/dns",
		"{vpc,dns}":                   "net/dns net/vpc",
		"./envs/*/app":                "envs/dev/app envs/prod/app",
		"{net/vpc}":                   "net/vpc",
		"./net/**/vpc/":               "net/vpc",
		"./envs/**b":                  "envs/dev/db envs/prod/db",
		"envs/[!p]*/db":               "envs/dev/db",
		dir + "/net/*":                "net/dns net/vpc",
		"type=stack":                  "bp",
		"source=git::**":              "net/dns",
		"source=**dns**":              "net/dns",
		"reading=*.yaml":              "envs/dev/db",
		"reading=terrace.hcl":         "",
		"./envs/prod/app...":          "envs/prod/app envs/prod/db net/vpc",
		"^./envs/prod/app...1":        "envs/prod/db",
		"...dns":                      "envs/dev/app net/dns",
		"1...^vpc":                    "envs/dev/db envs/prod/db net/dns",
		"...dns...":                   "envs/dev/app net/dns net/vpc",
		"!./envs/** | type=unit":      "net/dns net/vpc",
		"...vpc | !db | !./net/*":     "envs/dev/app envs/prod/app",
		"vpc ; app ; !./envs/prod/**": "envs/dev/app net/vpc",
		"!...vpc":                     "bp",

		"vpx":            `error: Did you mean "vpc"?`,
		"!vpx":           `error: Did you mean "vpc"?`,
		"./envs/dev":     `error: Did you mean "./envs/dev/**"?`,
		"./net/vpc/**":   `error: Did you mean "./net/vpc"?`,
		"vpc | dns":      "error: matches no stack",
		"reading=dta.ym": "error: matches no stack",
		"namme=db":       `error: Did you mean "name"?`,
		"type=module":    `error: "unit" or "stack"`,
		"db |":           "error: is missing",
		"./envs/{dev":    "error: not closed",
		"[...HEAD]":      "error: a git ref is missing",
		"[main]":         "error: not in a git repository",
	} {
		expect(t, filters, selected(t, dir, api.Selection{Filters: strings.Split(filters, " ; ")}), want)
	}
}

func TestUpstreamsOutsideTheFolder(t *testing.T) {
	dev := filepath.Join(testkit.Tree(t, estate), "envs", "dev")
	expect(t, "by default", selected(t, dev, api.Selection{}), "app db")
	expect(t, "asked for", selected(t, dev, api.Selection{External: true}), "../../net/dns ../../net/vpc app db")
	for filter, want := range map[string]string{
		"db...":                   "../../net/vpc db",
		"db... | external=true":   "../../net/vpc",
		"app... | !external=true": "app db",
		"app... | ./**":           "app db",
	} {
		expect(t, filter, selected(t, dev, api.Selection{Filters: []string{filter}}), want)
	}
	expect(t, "downstreams", selected(t, filepath.Join(dev, "db"), api.Selection{DownstreamIn: "../.."}), ". ../app")
}

func TestEnvironments(t *testing.T) {
	dir := testkit.Tree(t, estate)
	for envs, want := range map[string]string{
		"prod":        "envs/prod/app envs/prod/db",
		"prod shared": "bp envs/prod/app envs/prod/db net/dns net/vpc",
		"prd":         `error: Did you mean "prod"? The environments are: dev, prod, shared`,
	} {
		expect(t, envs, selected(t, dir, api.Selection{Environments: strings.Fields(envs)}), want)
	}
	expect(t, "with a filter", selected(t, dir, api.Selection{Environments: []string{"dev"}, Filters: []string{"app..."}}), "envs/dev/app envs/dev/db")
}

func TestFilesOfFilters(t *testing.T) {
	dir := testkit.Tree(t, estate+"-- .terragrunt-filters --\n# for every folder\n./envs/**\n!gone\n-- .terragrunt-excludes --\nenvs/prod/*\n")
	expect(t, "both", selected(t, dir, api.Selection{}), "envs/dev/app envs/dev/db")
	expect(t, "one", selected(t, dir, api.Selection{NoFiltersFile: true, ExcludeDirs: []string{"envs/*/db", "bp"}}), "envs/dev/app net/dns net/vpc")
	expect(t, "a named file must exist", selected(t, dir, api.Selection{FiltersFile: "absent"}), "error: absent")
}

func TestFind(t *testing.T) {
	top := testkit.Tree(t, stackFile("in/a")+"-- in/a/terragrunt.hcl.json --\n{}\n-- in/j/terragrunt.hcl.json --\n{}\n"+stackFile("in/é b/.hidden")+
		stackFile("in/a/.terragrunt-cache/x")+stackFile("in/a/.terraform/modules/x")+stackFile("out/c")+"-- in/terrace.hcl --\n")
	link(t, top, "in/again", "a")
	link(t, top, "in/a/up", "..")
	link(t, top, "in/far", "../out")
	link(t, top, "out/back", "../out")
	link(t, top, "in/dangling", "nowhere")
	expect(t, "each stack once", selected(t, filepath.Join(top, "in"), api.Selection{}), "a far/c j é b/.hidden")
}

func TestExcluded(t *testing.T) {
	tr := open(t, testkit.Tree(t, stackFile("a")+stackFile("b", "a")+"exclude {\nif = true\nactions = [\"plan\"]\nexclude_dependencies = true\n}\n"+stackFile("c", "b")))
	all, err := tr.Find()
	must(t, err)
	tr.Load(t.Context(), all)
	if got := tree.Excluded(all, "plan"); len(got) != 2 || got[all[0]] != "the exclude block of b" || got[all[1]] != "its exclude block" {
		t.Errorf("for plan: %v", got)
	}
	if got := tree.Excluded(all, "apply"); len(got) != 0 {
		t.Errorf("for apply: %v", got)
	}
}

func TestSelectingDoesNotFailAStackThatWaitsForAFile(t *testing.T) {
	tr := open(t, testkit.Tree(t, stackFile("a")+stackFile("b", "a")+"inputs = { x = file(\"../a/written\") }\n"))
	chosen, err := tr.Select(t.Context(), api.Selection{Shard: 1, Shards: 1})
	must(t, err)
	must(t, chosen[1].Err)
}

func TestAParentIsKnownWithoutItsChildren(t *testing.T) {
	tr := open(t, testkit.Tree(t, "-- terrace.hcl --\n"+stackFile(".")+stackFile("net")+stackFile("envs/dev/a")+"include { path = find_in_parent_folders() }\n"))
	chosen, err := tr.Select(t.Context(), api.Selection{Environments: []string{"shared"}})
	if must(t, err); names(chosen) != ". net" || !chosen[0].Parent || chosen[1].Parent {
		t.Errorf("got %s, of which the first must be the one parent", names(chosen))
	}
}
