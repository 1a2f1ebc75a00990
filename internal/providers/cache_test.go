package providers

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/testkit"
)

func TestColdStoreWithoutLockFiles(t *testing.T) {
	eachWorld(t, func(w *world) {
		w.publish("a", "1.0.0")
		w.publish("b", "2.0.0")
		lock := w.plain(w.stack("", "a", "b"))
		stacks := w.several(4, "", "a", "b")
		w.initAll(2, lock, stacks...)
		w.wantCopies(2, "store")
		w.wantUsable(stacks[3])

		// Another key may choose other versions, so it must ask. The stored files stay as they are.
		before := appearance(filepath.Dir(w.copies()[0]))
		stacks[0].Key = "other"
		w.must(os.Remove(filepath.Join(stacks[0].Dir, ".terraform.lock.hcl")))
		w.initAll(2, lock, stacks[0])
		w.wantCopies(2, "store")
		if appearance(filepath.Dir(w.copies()[0])) != before {
			w.t.Error("a stored package was written to")
		}

		// What one run chose does not bind the next.
		w.publish("a", "1.1.0")
		w.newRun()
		w.initAll(2, w.plain(w.stack("", "a", "b")), w.stack("", "a", "b"))
		w.wantCopies(3, "store")
	})
}

func TestTwoRunsShareAColdStore(t *testing.T) {
	eachWorld(t, func(w *world) {
		w.publish("a", "1.0.0")
		w.publish("b", "2.0.0")
		lock := w.plain(w.stack("", "a", "b"))
		var group sync.WaitGroup
		for _, r := range w.several(4, lock, "a", "b") {
			group.Go(func() {
				if err := (&Cache{Dir: w.cache.Dir}).Init(w.t.Context(), r, w.runner(r)); err != nil {
					w.t.Error(err)
				}
			})
		}
		group.Wait()
		if n := w.downloads.Load(); n != 2 {
			w.t.Errorf("%d downloads, want 2", n)
		}
		w.wantCopies(2, "store")
		w.wantParallel(w.several(4, lock, "a", "b")...)
	})
}

func TestLockFileFromAnotherPlatform(t *testing.T) {
	eachWorld(t, func(w *world) {
		packed := w.publish("a", "1.0.0")
		foreign := regexp.MustCompile(`"h1:.*`).ReplaceAllString(w.plain(w.stack("", "a")),
			fmt.Sprintf("\"h1:%s=\",\n    \"zh:%x\",", strings.Repeat("A", 43), sha256.Sum256(packed)))
		lock := w.plain(w.stack(foreign, "a"))
		if strings.Count(lock, "h1:") != 2 {
			w.t.Fatalf("the engine added no hash:\n%s", lock)
		}
		stacks := w.several(3, foreign, "a")
		stacks[1].Key, stacks[2].Key = "second", "third"
		w.initAll(1, lock, stacks...)
		w.wantCopies(1, "store")
	})
}

func TestUpgradeAndANewProvider(t *testing.T) {
	eachWorld(t, func(w *world) {
		w.publish("a", "1.0.0")
		old := w.plain(w.stack("", "a"))
		w.publish("a", "1.1.0")
		stacks := w.several(4, old, "a")
		for i := range stacks {
			stacks[i].Upgrade = true
		}
		w.initAll(1, w.plain(stacks[0]), stacks[1:]...)
		w.initAll(1, old, w.stack(old, "a"))

		w.publish("b", "2.0.0")
		both := w.plain(w.stack(old, "a", "b"))
		w.initAll(1, both, w.stack(old, "a", "b"))
		w.initAll(0, both, w.stack(old, "a", "b"))
		w.wantCopies(3, "store")
	})
}

func TestAProviderThatOnlyOneStateNeeds(t *testing.T) {
	eachWorld(t, func(w *world) {
		w.publish("a", "1.0.0")
		w.publish("b", "2.0.0")
		for _, providers := range [][]string{nil, {"a"}} {
			leader := w.stack("", providers...)
			testkit.Write(w.t, filepath.Join(leader.Dir, "terraform.tfstate"), `{"version": 4, "serial": 1, "lineage": "l",
				"resources": [{"mode": "managed", "type": "b_thing", "name": "old", "provider": "provider[\"example.com/acme/b\"]",
				"instances": [{"schema_version": 0, "attributes": {}}]}]}`)
			w.must(w.cache.Init(w.t.Context(), leader, w.runner(leader)))
			if !strings.Contains(lockOf(leader), "acme/b") {
				w.t.Fatal("the state's provider is not pinned")
			}
			w.initAll(0, w.plain(w.stack("", providers...)), w.stack("", providers...))
		}
	})
}

func TestABorrowedLockFileThatDoesNotFit(t *testing.T) {
	eachWorld(t, func(w *world) {
		w.publish("a", "1.0.0")
		old := w.plain(w.stack("", "a"))
		w.publish("a", "2.0.0")
		first := w.stack("", "a")
		w.must(w.cache.Init(w.t.Context(), first, w.runner(first)))

		// A remote module on a branch can change within a run.
		second := w.stack("", "a")
		testkit.Write(w.t, filepath.Join(second.Dir, "main.tf"), `terraform {
			required_providers { a = { source = "example.com/acme/a", version = "1.0.0" } }
		}`)
		w.must(w.cache.Init(w.t.Context(), second, w.runner(second)))
		if got := parseLock(lockOf(second)).pins[0]; got.hashes[0] != parseLock(old).pins[0].hashes[0] {
			w.t.Errorf("the pin is %s", got.text)
		}

		broken := w.stack("", "a")
		testkit.Write(w.t, filepath.Join(broken.Dir, "main.tf"), "terraform {")
		if err := w.cache.Init(w.t.Context(), broken, w.runner(broken)); process.ExitCode(err) != 1 || lockOf(broken) != "" {
			w.t.Errorf("a failed init gave %v and left %q", err, lockOf(broken))
		}
	})
}

func TestDamageCostsADownload(t *testing.T) {
	eachWorld(t, func(w *world) {
		w.publish("a", "1.0.0")
		r := w.stack("", "a")
		lock := w.plain(r)
		w.initAll(1, lock, r)
		for name, damage := range map[string]func(program string) error{
			"wiped":          func(string) error { return os.RemoveAll(w.cache.Dir) },
			"emptied":        os.Remove,
			"cut short":      func(program string) error { return os.Truncate(program, 2) },
			"not executable": func(program string) error { return os.Chmod(program, 0o644) },
			"added to":       func(program string) error { return os.WriteFile(filepath.Join(program, "../extra"), nil, 0o644) },
			"rotten": func(program string) error {
				info, err := os.Stat(program)
				w.must(err)
				w.must(os.WriteFile(program, make([]byte, info.Size()), 0))
				return os.Chtimes(program, info.ModTime(), info.ModTime())
			},
		} {
			w.must(damage(w.copies()[0]))
			w.newRun()
			w.must(w.cache.Init(w.t.Context(), r, w.runner(r)))
			w.wantCopies(1, "store")
			installed := filepath.Join(r.Dir, ".terraform/providers/example.com/acme/a/1.0.0", platform)
			if appearance(installed) == "" || !strings.Contains(lock, `"`+readHash(installed)+`"`) || lockOf(r) != lock {
				w.t.Errorf("the package that was %s is not repaired", name)
			}
		}
		w.initAll(0, lock, w.stack(lock, "a"))
	})
}

func TestOneVersionWithTwoContents(t *testing.T) {
	eachWorld(t, func(w *world) {
		var stacks []Request
		for _, program := range []string{"first build", "second build"} {
			w.publishProgram("a", "1.0.0", []byte(program))
			r := w.stack("", "a")
			w.initAll(1, w.plain(r), r)
			stacks = append(stacks, r)
		}
		w.wantCopies(2, "store")
		w.wantUsable(stacks[0])

		wrong := w.stack(regexp.MustCompile(`h1:.{8}`).ReplaceAllString(lockOf(stacks[0]), "h1:AAAAAAAA"), "a")
		if err := w.cache.Init(w.t.Context(), wrong, w.runner(wrong)); err == nil || !strings.Contains(err.Error(), "checksums") {
			w.t.Errorf("a package that matches no hash gave %v", err)
		}
	})
}

func TestNothingToDownload(t *testing.T) {
	eachWorld(t, func(w *world) {
		program := filepath.Join(w.root, "mirror/example.com/acme/a/1.0.0", platform, "terraform-provider-a")
		testkit.Write(w.t, program, "a")
		w.must(os.Chmod(program, 0o755))
		lock := w.plain(w.stack("", "a"))
		w.initAll(1, lock, w.stack("", "a")) // the engine says that it installs what it links
		w.initAll(0, "", w.stack(""))
		w.wantCopies(0, "store")
		for range 2 {
			w.wantParallel(w.stack(""), w.stack(""), w.stack("", "a"), w.stack("", "a"), w.stack(lock, "a"), w.stack(lock, "a"))
			w.newRun()
		}
	})
}

func TestDataDirAndAStoreThatCannotBeWritten(t *testing.T) {
	eachWorld(t, func(w *world) {
		w.publish("a", "1.0.0")
		lock := w.plain(w.stack("", "a"))
		stacks := w.several(2, lock, "a")
		stacks[0].Env = w.env.With(process.Env{"TF_DATA_DIR": "data"})
		stacks[1].Env = w.env.With(process.Env{"TF_DATA_DIR": filepath.Join(w.root, "elsewhere")})
		w.initAll(1, lock, stacks...)
		w.wantCopies(1, "store")
		w.wantUsable(stacks[1])

		for _, dir := range []string{"", filepath.Join(w.root, "engine.tfrc", "store")} {
			w.cache = &Cache{Dir: dir}
			stacks = w.several(2, "", "a")
			w.initAll(2, lock, stacks...)
			w.wantUsable(stacks[0])
		}
	})
}

func TestTheUsersCacheIsTheStore(t *testing.T) {
	eachWorld(t, func(w *world) {
		w.publish("a", "1.0.0")
		lock := w.plain(w.stack("", "a"))
		theirs := filepath.Join(w.root, "theirs")
		w.env = w.env.With(process.Env{"TF_PLUGIN_CACHE_DIR": theirs})
		stacks := w.several(3, "", "a")
		w.initAll(1, lock, stacks...)
		w.wantCopies(1, "theirs")
		w.wantUsable(stacks[0])
		before := appearance(filepath.Dir(w.copies()[0]))

		out, err := w.call(w.t.Context(), w.stack(lock, "a").Dir, w.env, "init")
		if err != nil || !strings.Contains(out, "from the shared cache directory") || strings.Contains(out, "- Installing") {
			w.t.Errorf("the engine by itself does not use what was cached: %v\n%s", err, out)
		}

		w.newRun()
		w.env = w.env.With(process.Env{"TF_PLUGIN_CACHE_DIR": "", "ROOT": w.root})
		testkit.Write(w.t, w.env["TF_CLI_CONFIG_FILE"], mirrorConfig(w.root)+`plugin_cache_dir = "$ROOT/theirs"`)
		w.initAll(0, lock, w.stack(lock, "a"))
		w.initAll(1, lock, w.stack("", "a"))
		w.wantParallel(w.several(3, lock, "a")...)

		w.newRun()
		w.env = w.env.With(process.Env{"TF_PLUGIN_CACHE_MAY_BREAK_DEPENDENCY_LOCK_FILE": "1"})
		r := w.stack("", "a")
		w.downloads.Store(0)
		w.must(w.runner(r)(w.env))
		alone := w.downloads.Load()
		r = w.stack("", "a")
		w.initAll(int(alone), lock, r)
		w.wantUsable(r)
		w.wantCopies(1, "theirs")
		if appearance(filepath.Dir(w.copies()[0])) != before {
			w.t.Error("a cached package was written to")
		}
	})
}

func TestTurningTheCacheOffLeavesNoLinkInTheWay(t *testing.T) {
	eachWorld(t, func(w *world) {
		w.publish("a", "1.0.0")
		r := w.stack("", "a")
		w.must(w.cache.Init(w.t.Context(), r, w.runner(r)))
		w.must(os.RemoveAll(w.cache.Dir))
		w.cache = &Cache{Dir: w.cache.Dir, Unshared: true}
		w.initAll(1, lockOf(r), r)
		w.wantCopies(1, filepath.Base(r.Dir))
	})
}
