package glob

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/terrace-iac/terrace/internal/testkit"
)

func TestFiles(t *testing.T) {
	dir := testkit.Tree(t, "-- c/a.yaml --\n-- c/d/a.yaml --\n-- c/d.yaml --\n-- c/d/e/b.yaml --\n-- c/b.json --\n")
	for pattern, want := range map[string]string{
		"c/*.yaml":             "c/a.yaml c/d.yaml",
		"c/**/*.yaml":          "c/d/a.yaml c/d/e/b.yaml",
		"c/**/a.yaml":          "c/a.yaml c/d/a.yaml",
		"c/**.yaml":            "c/a.yaml c/d/a.yaml c/d/e/b.yaml c/d.yaml",
		"c/{*.json,**/b.yaml}": "c/b.json c/d/e/b.yaml",
		"c/b.json":             "c/b.json",
		"none/**":              "",
	} {
		files, _, err := Files(filepath.Join(dir, pattern))
		if got := strings.ReplaceAll(strings.Join(files, " "), dir+"/", ""); err != nil || got != want {
			t.Errorf("%s: got %q, %v; want %q", pattern, got, err, want)
		}
	}
}
