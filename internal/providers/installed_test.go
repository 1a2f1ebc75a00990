package providers

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/terrace-iac/terrace/internal/broker"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/testkit"
)

// unpack puts a provider of some size in the mirror, unpacked, and returns its program.
func (w *world) unpack(name string, size int64) string {
	program := filepath.Join(w.root, "mirror/example.com/acme", name, "1.0.0", platform, "terraform-provider-"+name)
	testkit.Write(w.t, program, name)
	w.must(os.Chmod(program, 0o755))
	w.must(os.Truncate(program, size))
	return program
}

// initHiding runs an init from which packages may be hidden, and says for each run of the engine whether any was.
func (w *world) initHiding(r Request, accepted bool) (hid []bool, err error) {
	r.Accepts = func(string, string) bool { return accepted }
	err = w.cache.Init(w.t.Context(), r, func(env process.Env) error {
		hid = append(hid, env[broker.Variable] != "")
		return w.runner(r)(env)
	})
	return hid, err
}

func TestALargePackageIsHashedByOneInit(t *testing.T) {
	eachWorld(t, func(w *world) {
		w.unpack("a", largeSize)
		w.unpack("b", 10)
		lock := w.plain(w.stack("", "a", "b"))
		for i, own := range []string{"", lock, "", lock} {
			w.newRun()
			w.cache.Unshared = i >= 2
			var seen atomic.Int32
			stacks, done := w.several(3, own, "a", "b"), make(chan error)
			for _, r := range stacks {
				go func() {
					hid, err := w.initHiding(r, true)
					seen.Add(int32(len(lists.Filter(hid, func(hid bool) bool { return !hid }))))
					done <- err
				}()
			}
			for range stacks {
				w.must(<-done)
			}
			if seen.Load() != 1 {
				w.t.Errorf("%d inits saw the package, want 1", seen.Load())
			}
			for _, r := range stacks {
				if lockOf(r) != lock || len(w.cache.Installed(r, AnySize)) != 2 {
					w.t.Errorf("%s has the packages %v and the lock file\n%s", r.Dir, w.cache.Installed(r, AnySize), lockOf(r))
				}
			}
			w.wantUsable(stacks[2])
		}
	})
}

func TestInitSeesAPackageWhereItHasMoreToDo(t *testing.T) {
	eachWorld(t, func(w *world) {
		w.unpack("a", largeSize)
		w.unpack("b", 10)
		lock := w.plain(w.stack("", "a"))
		_, err := w.initHiding(w.stack(lock, "a"), true)
		w.must(err)
		for _, c := range []struct {
			name, needs string
			accepted    bool
			hid         []bool
		}{
			{"nothing", `a = { source = "example.com/acme/a" }`, true, []bool{true}},
			{"a version that is not allowed", `a = { source = "example.com/acme/a", version = "2.0.0" }`, false, []bool{true, false}},
			{"a pin to drop", ``, true, []bool{true, false}},
			{"a pin to add", `a = { source = "example.com/acme/a", version = "~> 1.0" }
				b = { source = "example.com/acme/b" }`, true, []bool{true, false}},
		} {
			stacks := w.several(2, lock, "a")
			w.must(w.runner(stacks[1])(w.env))
			for _, r := range stacks {
				testkit.Write(w.t, filepath.Join(r.Dir, "main.tf"), "terraform {\nrequired_providers {\n"+c.needs+"\n}\n}")
			}
			stacks[0].Key = c.name
			hid, err := w.initHiding(stacks[0], c.accepted)
			alone := w.runner(stacks[1])(w.env)
			if !slices.Equal(hid, c.hid) || (err == nil) != (alone == nil) || lockOf(stacks[0]) != lockOf(stacks[1]) {
				w.t.Errorf("%s: hidden in %v, with %v and\n%s\nThe engine alone gives %v and\n%s", c.name, hid, err, lockOf(stacks[0]), alone, lockOf(stacks[1]))
			}
		}
	})
}

func TestOnlyWhatTheLockFileVouchesForIsInstalled(t *testing.T) {
	eachWorld(t, func(w *world) {
		program := w.unpack("a", 10)
		r := w.stack("", "a")
		w.must(w.cache.Init(w.t.Context(), r, w.runner(r)))
		lock := lockOf(r)
		want := func(what string, n int) {
			w.t.Helper()
			w.newRun() // which has only the record on disk
			if got := w.cache.Installed(r, AnySize); len(got) != n || (n > 0 && !sameFile(got[0].Program, program)) {
				w.t.Errorf("%s: got %v, want %d", what, got, n)
			}
		}
		want("as init left it", 1)
		if got := w.cache.Installed(r, OnlyLarge); len(got) != 0 {
			w.t.Errorf("%v is large", got)
		}

		for what, text := range map[string]string{
			"a wrong hash":      regexp.MustCompile(`h1:.{8}`).ReplaceAllString(lock, "h1:AAAAAAAA"),
			"only a zip's hash": regexp.MustCompile(`h1:[^"]*`).ReplaceAllString(lock, "zh:"+strings.Repeat("0", 64)),
			"another version":   strings.Replace(lock, "1.0.0", "1.0.1", 1),
		} {
			w.must(parseLock(text).write(filepath.Join(r.Dir, ".terraform.lock.hcl")))
			want(what, 0)
		}
		w.must(parseLock(lock).write(filepath.Join(r.Dir, ".terraform.lock.hcl")))

		records, _ := filepath.Glob(filepath.Join(w.cache.home(), "hashes", "*"))
		for _, record := range records {
			w.must(os.Truncate(record, 40))
		}
		want("a damaged record", len(records))

		testkit.Write(w.t, w.env["TF_CLI_CONFIG_FILE"], "provider_installation {\n dev_overrides {}\n}")
		want("dev_overrides", 0)
		testkit.Write(w.t, w.env["TF_CLI_CONFIG_FILE"], mirrorConfig(w.root))

		info, err := os.Stat(program)
		w.must(err)
		w.must(os.WriteFile(program, make([]byte, info.Size()), 0))
		w.must(os.Chtimes(program, info.ModTime(), info.ModTime()))
		want("other bytes of the same size and time", 0)
	})
}

func TestAPackageInUseIsMarked(t *testing.T) {
	eachWorld(t, func(w *world) {
		w.publish("a", "1.0.0")
		r := w.stack("", "a")
		w.must(w.cache.Init(w.t.Context(), r, w.runner(r)))
		entry, longAgo := Entries(w.cache.Dir)[0].Path, time.Unix(1, 0)
		w.must(os.Chtimes(entry, longAgo, longAgo))
		w.newRun()
		intact := w.cache.Use(r)
		if info, err := os.Stat(entry); !intact || err != nil || info.ModTime().Equal(longAgo) {
			w.t.Errorf("it is intact: %v, and not marked (%v)", intact, err)
		}
		if w.must(os.RemoveAll(entry)); w.cache.Use(r) {
			w.t.Error("a package that is gone is intact")
		}
	})
}

func TestTheProgramOfAPackage(t *testing.T) {
	for want, files := range map[string][]string{
		"terraform-provider-a":        {"LICENSE", "terraform-provider-a", "terraform-provider-a_v1"},
		"terraform-provider-a_v1_x5":  {"terraform-provider-a-beta", "terraform-provider-a_v1_x5"},
		"terraform-provider-a.exe":    {"terraform-provider-a.exe", "terraform-provider-ab"},
		"terraform-provider-a_behind": {"terraform-provider-a/folder", "terraform-provider-a_behind"},
		".":                           {"terraform-provider-b"},
	} {
		dir := t.TempDir()
		for _, file := range files {
			testkit.Write(t, filepath.Join(dir, file), "")
		}
		if got := filepath.Base(programIn(dir, "a")); got != want {
			t.Errorf("%q: got %s, want %s", files, got, want)
		}
	}
}
