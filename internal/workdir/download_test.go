package workdir

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/testkit"
)

// entriesIn describes each file, link and empty folder.
func entriesIn(dir string) map[string]string {
	entries := map[string]string{}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		if target, err := os.Readlink(path); err == nil {
			entries[fsys.Rel(dir, path)] = "-> " + target
		} else if inner, _ := os.ReadDir(path); !entry.IsDir() {
			entries[fsys.Rel(dir, path)] = "file"
		} else if len(inner) == 0 {
			entries[fsys.Rel(dir, path)] = "empty"
		}
		return nil
	})
	return entries
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestADownloadArrivesWhole(t *testing.T) {
	dir := testkit.Tree(t, `
-- download/common.tf --
variable "shared" {}
-- download/assets/.index --
-- download/v2/main.tf --
-- download/v2/.config/.rc --
-- download/v2/.terraform/environment --
-- stack/.private --
-- stack/extras/own.txt --
`)
	for name, target := range map[string]string{"v1": "v2", "v2/common.tf": "../common.tf", "v2/assets": "../assets", "v2/extras": "../assets", "v2/later": "made.txt", "v2/up": ".."} {
		must(t, os.Symlink(target, filepath.Join(dir, "download", name)))
	}
	must(t, os.Mkdir(filepath.Join(dir, "download/v2/spool"), 0o755))
	spec := Spec{StackDir: filepath.Join(dir, "stack"), Root: filepath.Join(dir, "download"), Subdir: "v1"}
	spec.UseDownload()
	want := map[string]string{
		"common.tf": "file", "assets/.index": "file", "v1": "-> v2", "v2/main.tf": "file", "v2/.config/.rc": "file", "v2/spool": "empty",
		"v2/common.tf": "-> ../common.tf", "v2/assets": "-> ../assets", "v2/later": "-> made.txt", "v2/up": "-> ..",
		"v2/extras/.index": "file", "v2/extras/own.txt": "file",
	}
	c := syncCopy(t, t, spec)
	if got := entriesIn(c.root()); !maps.Equal(got, want) || filepath.Base(c.Dir()) != "v2" {
		t.Fatalf("the engine runs in %s, among %v", c.Dir(), got)
	}

	restore, err := c.Swap(map[string][]byte{"common.tf": []byte("# preview\n")})
	must(t, err)
	if shared := filesIn(c.root())["common.tf"]; shared != "variable \"shared\" {}\n" {
		t.Errorf("a preview wrote %q through a link", shared)
	}
	must(t, restore())
	if got := entriesIn(c.root()); !maps.Equal(got, want) {
		t.Errorf("after a preview: %v", got)
	}

	must(t, os.Remove(filepath.Join(dir, "download/v2/spool")))
	delete(want, "v2/spool")
	if got := entriesIn(syncCopy(t, t, spec).root()); !maps.Equal(got, want) {
		t.Errorf("without the empty folder: %v", got)
	}
}
