//go:build unix

package providers

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/terrace-iac/terrace/internal/testkit"
)

func TestWhenTheLockFileProvesAHash(t *testing.T) {
	one := pin{address: "example.com/acme/a", version: "1.0.0", hashes: []string{"h1:one"}}
	two := one
	two.hashes = []string{"h1:one", "h1:two"}
	root := testkit.Tree(t, "-- download/terraform-provider-a --\n")
	download := stored{name: one.ownPlatform(), dir: filepath.Join(root, "download")}
	mirrored := stored{name: download.name, dir: filepath.Join(root, "link")}
	if err := os.Symlink(download.dir, mirrored.dir); err != nil {
		t.Fatal(err)
	}
	now, later := time.Now(), time.Now().Add(time.Minute)
	for name, c := range map[string]struct {
		in   installation
		pkg  stored
		pin  pin
		want string
	}{
		"a download":                     {installation{began: now, recorded: true}, download, one, "h1:one"},
		"a link to a mirror at rest":     {installation{began: later, recorded: true}, mirrored, one, "h1:one"},
		"a mirror that has just changed": {installation{began: now, recorded: true}, mirrored, one, ""},
		"hashes of two platforms":        {installation{began: later, recorded: true}, download, two, ""},
		"a lock file that is read only":  {installation{began: later}, download, one, ""},
		"a package that was there":       {installation{began: later, recorded: true, present: []stored{download}}, download, one, ""},
		"another platform's package":     {installation{began: later, recorded: true}, stored{name: "other", dir: download.dir}, one, ""},
	} {
		if got := c.in.hashOf(c.pkg, c.pin); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestAHashFromTheEngineIsThePackages(t *testing.T) {
	eachWorld(t, func(w *world) {
		w.publish("a", "1.0.0")
		w.unpack("b", 10)
		time.Sleep(clockSlack)
		r := w.stack("", "a", "b")
		_, err := w.initHiding(r, true)
		w.must(err)
		records, _ := filepath.Glob(filepath.Join(w.cache.home(), "hashes", "*"))
		packages := packagesIn(newWorkingCopy(r).packages)
		if len(records) != 2 || len(packages) != 2 {
			w.t.Fatalf("the records are %q, of %v", records, packages)
		}
		for _, pkg := range packages {
			if record, _ := os.ReadFile(store{home: w.cache.home()}.recordPath(pkg.dir)); !strings.HasSuffix(string(record), readHash(pkg.dir)) {
				w.t.Errorf("%s has the record %q and the hash %s", pkg.name, record, readHash(pkg.dir))
			}
		}
	})
}
