package tree_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/stack"
	"github.com/terrace-iac/terrace/internal/testkit"
	"github.com/terrace-iac/terrace/internal/tree"
)

// An ender is a test, or one case of a property test.
type ender interface {
	Helper()
	Fatal(...any)
}

func must(t ender, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t ender, dir string) *tree.Tree {
	t.Helper()
	opened, err := tree.Open(stack.Scope{Settings: api.Settings{Env: testkit.Env()}, Dir: dir, Many: true}, stack.NewTools(0))
	must(t, err)
	return opened
}

// stackFile returns the txtar text of a stack with these upstreams, named from the top of the tree.
func stackFile(dir string, upstreams ...string) string {
	text := "-- " + dir + "/terragrunt.hcl --\n"
	for i, upstream := range upstreams {
		path, _ := filepath.Rel(dir, upstream)
		text += fmt.Sprintf("dependency \"d%d\" { config_path = %q }\n", i, filepath.ToSlash(path))
	}
	return text
}

func names(entries []*tree.Entry) string {
	var list []string
	for _, e := range entries {
		list = append(list, e.Name)
	}
	return strings.Join(list, " ")
}

// selected returns the names of the chosen entries, or "error: " and why there are none.
func selected(t *testing.T, dir string, s api.Selection) string {
	t.Helper()
	entries, err := open(t, dir).Select(t.Context(), s)
	if err != nil {
		return "error: " + err.Error()
	}
	return names(entries)
}

// expect wants exactly these names, or an error that holds what follows "error: ".
func expect(t *testing.T, what, got, want string) {
	t.Helper()
	if words, fails := strings.CutPrefix(want, "error: "); got != want && (!fails || !strings.HasPrefix(got, "error: ") || !strings.Contains(got, words)) {
		t.Errorf("%s:\n got: %s\nwant: %s", what, got, want)
	}
}

func link(t *testing.T, dir, name, target string) {
	t.Helper()
	path := filepath.Join(dir, name)
	_ = os.Remove(path) // there may be none yet
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.Symlink(target, path))
}

func commit(t *testing.T, dir string) {
	t.Helper()
	if _, err := os.Stat(filepath.Join(dir, ".git")); err != nil {
		testkit.Run(t, dir, "git", "init", "-q", "-b", "main")
	}
	testkit.Run(t, dir, "git", "add", "-A")
	testkit.Run(t, dir, "git", "commit", "-q", "-m", "change")
}

func generate(t *testing.T, dir string) error {
	t.Helper()
	_, err := open(t, dir).Generate(t.Context(), tree.Generation{})
	return err
}
