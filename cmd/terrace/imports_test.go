package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/terrace-iac/terrace/internal/testkit"
)

// layers is the table in docs/architecture.md. A package imports only from later rows.
var layers = [][]string{
	{"cmd/terrace"},
	{"internal/view", "internal/pipeline", "internal/forge"},
	{"orchestrator"},
	{"internal/drift"},
	{"internal/run", "internal/move"},
	{"internal/check", "internal/orphan", "internal/policy", "internal/bundle"},
	{"internal/review", "internal/job"},
	{"internal/tree", "internal/tree/shadow", "internal/journal"},
	{"internal/stack", "internal/deletion"},
	{"internal/project", "internal/workdir"},
	{"internal/config"},
	{"internal/state", "internal/source", "internal/providers"},
	{"internal/engine", "internal/broker", "internal/cost"},
	{"internal/plan", "internal/module", "internal/cloud", "internal/git", "internal/diag", "internal/capacity"},
	{"internal/funcs", "internal/process", "internal/secret", "internal/cache"},
	{"internal/value", "internal/fsys", "internal/glob", "internal/gzip", "internal/lists", "internal/memo", "internal/suggest"},
	{"graph", "internal/api"},
}

func TestImportsPointDown(t *testing.T) {
	const module = "github.com/terrace-iac/terrace/"
	layerOf := func(name string) int {
		return slices.IndexFunc(layers, func(row []string) bool { return slices.Contains(row, name) })
	}
	listing := testkit.Run(t, "../..", "go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./cmd/...", "./orchestrator/...", "./graph/...", "./internal/...")
	for line := range strings.Lines(listing) {
		words := strings.Fields(line)
		name := strings.TrimPrefix(words[0], module)
		if strings.HasPrefix(name, "internal/testkit") {
			continue
		}
		if layerOf(name) < 0 {
			t.Errorf("%s has no place in the table", name)
		}
		for _, imported := range words[1:] {
			if other, ours := strings.CutPrefix(imported, module); ours && layerOf(other) <= layerOf(name) {
				t.Errorf("%s imports %s, which is not below it", name, other)
			}
		}
	}
}
