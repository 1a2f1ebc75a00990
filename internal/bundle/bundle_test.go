package bundle

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"filippo.io/age"
	"pgregory.net/rapid"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/review"
	_ "github.com/terrace-iac/terrace/internal/testkit" // seeds rapid

	"github.com/terrace-iac/terrace/internal/plan"
)

func save(t testing.TB, dir, key, whole string, paths ...string) {
	t.Helper()
	b, err := Extend(dir, key)
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range paths {
		e := &Entry{Path: path, Folder: filepath.Base(path)}
		err = errors.Join(err, b.Put(e, review.Stack{Status: api.Planned, Args: []string{"plan"}, Plan: &plan.Plan{}, Text: "diff of " + path, File: []byte("plan of " + path)}))
	}
	if err := errors.Join(err, b.Save(whole)); err != nil {
		t.Fatal(err)
	}
}

func readAll(dir, key string) (string, error) {
	b, err := Open(dir, key)
	if err != nil {
		return "", err
	}
	var texts []string
	for _, e := range b.Entries() {
		saved, err := b.Review(e)
		if err != nil {
			return "", err
		}
		texts = append(texts, strings.Join([]string{string(e.Status), saved.Text, string(saved.File)}, ", "))
	}
	return strings.Join(texts, "; "), nil
}

func TestPlansAddUp(t *testing.T) {
	dir := t.TempDir()
	save(t, dir, "", "", "dev/app", "dev/old")
	save(t, dir, "", "", "prod/app") // from another folder, under the same name
	save(t, dir, "", "dev", "dev/app")
	if got, err := readAll(dir, ""); err != nil || got != "planned, diff of dev/app, plan of dev/app; planned, diff of prod/app, plan of prod/app" {
		t.Errorf("%s, %v", got, err)
	}
	if _, err := os.Stat(filepath.Join(dir, "old", planFile)); err == nil {
		t.Error("the plan of a stack that is gone is still there")
	}
}

func TestAKeyCannotBeDropped(t *testing.T) {
	identity, _ := age.GenerateX25519Identity()
	other, _ := age.GenerateX25519Identity()
	sealed, open := t.TempDir(), t.TempDir()
	save(t, sealed, identity.String(), "", "a")
	save(t, open, "", "", "a")
	if got, err := readAll(sealed, identity.String()); err != nil || !strings.Contains(got, "plan of a") {
		t.Fatal(got, err)
	}
	for _, c := range [][2]string{{sealed, ""}, {sealed, other.String()}, {sealed, "a passphrase"}, {open, identity.String()}} {
		if _, err := readAll(c[0], c[1]); !errors.As(err, new(*DamagedError)) {
			t.Errorf("a wrong key gave %v", err)
		}
	}
}

func TestAnyDamageIsNoticedOrHarmless(t *testing.T) {
	dir := t.TempDir()
	save(t, dir, "", ".", "a")
	want, _ := readAll(dir, "")
	rapid.Check(t, func(t *rapid.T) {
		file := filepath.Join(dir, rapid.SampledFrom([]string{manifestFile, "a/" + planFile, "a/" + reviewFile}).Draw(t, "file"))
		original, _ := os.ReadFile(file)
		defer func() { _ = os.WriteFile(file, original, 0o600) }()
		at, damaged := rapid.IntRange(0, len(original)-1).Draw(t, "at"), slices.Clone(original)
		if damaged[at] ^= rapid.ByteMin(1).Draw(t, "bits"); rapid.Bool().Draw(t, "cut") {
			damaged = original[:at]
		}
		_ = os.WriteFile(file, damaged, 0o600)
		got, err := readAll(dir, "")
		if harmless := err == nil && got == want && filepath.Base(file) == manifestFile; !harmless && !errors.As(err, new(*DamagedError)) {
			t.Fatalf("read %q, %v", got, err)
		}
	})
}

// The sample was written by the first release. Every later one must read it.
func TestFormat1StillOpens(t *testing.T) {
	for dir, key := range map[string]string{"testdata/v1": "", "testdata/v1-encrypted": "sample"} {
		b, err := Open(dir, key)
		if err != nil {
			t.Fatal(err)
		}
		entries := InOrder(b.Entries())
		if len(entries) != 2 || entries[0].Path != "net" || entries[1].Status != "previewed" || entries[0].Code["net/main.tf"] == "" || !b.Expects("new") {
			t.Fatalf("%s: %+v", dir, entries)
		}
		saved, err := b.Review(entries[0])
		progress, progressErr := b.Progress(entries[0])
		if err != nil || progressErr != nil || progress.Phase != review.Applied || string(saved.File[:2]) != "PK" ||
			saved.Plan.Changes[0].Address != "terraform_data.network" || saved.Plan.Outputs["network"].IsWhollyKnown() {
			t.Errorf("%s: %+v, %+v, %v, %v", dir, saved.Plan, progress, err, progressErr)
		}
	}
}

func FuzzManifest(f *testing.F) {
	sample, err := os.ReadFile("testdata/v1/" + manifestFile)
	if err != nil {
		f.Fatal(err)
	}
	for _, seed := range []string{string(sample), `{"format_version": 2}`, `{"format_version": 1, "stacks": {"a": null}}`, `{"format_version": 1, "stacks": {"a": {"path": "a", "folder": "../x", "args": ["plan"]}}}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		// With the right checksum, so that the rest of the parser is reached.
		resealed := string(data)
		if trimmed := strings.TrimSpace(resealed); strings.HasSuffix(trimmed, "}") {
			resealed = strings.TrimSuffix(trimmed, "}") + `,"checksum":"` + checksum(data) + `"}`
		}
		m, err := parseManifest([]byte(resealed))
		if err != nil {
			return
		}
		for path, e := range m.Stacks {
			if e.Path != path || !filepath.IsLocal(e.Folder) || len(e.Args) == 0 {
				t.Fatalf("accepted %+v", e)
			}
		}
	})
}
