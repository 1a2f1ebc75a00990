// Package testkit is what the tests of several packages share: the real engines, files from a
// txtar text, and an environment that cannot reach a cloud.
package testkit

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/terrace-iac/terrace/internal/process"
)

// Engines returns the names of the engines on PATH, or those in TERRACE_TEST_ENGINES.
// Without any, the test fails. With -short, it is skipped.
func Engines(t testing.TB) []string {
	t.Helper()
	if testing.Short() {
		t.Skip("this test starts an engine, and -short starts none")
	}
	if chosen := strings.Fields(os.Getenv("TERRACE_TEST_ENGINES")); len(chosen) > 0 {
		return chosen
	}
	var found []string
	for _, name := range []string{"tofu", "terraform"} {
		if _, err := exec.LookPath(name); err == nil {
			found = append(found, name)
		}
	}
	if len(found) == 0 {
		t.Fatal("this test needs tofu or terraform on PATH; `make test` gets one")
	}
	return found
}

// Engine returns the first of Engines, for a test whose result does not depend on which it is.
func Engine(t testing.TB) string {
	t.Helper()
	return Engines(t)[0]
}

// EachEngine runs test once for each engine, in parallel. It is for what may differ between them,
// such as plan files, states, locks and error texts.
func EachEngine(t *testing.T, test func(t *testing.T, engine string)) {
	t.Helper()
	for _, engine := range Engines(t) {
		t.Run(engine, func(t *testing.T) {
			t.Parallel()
			test(t, engine)
		})
	}
}

// IdleEngine returns the path of an engine for a test that needs one to be found, and never started.
// If it is started, the test fails.
func IdleEngine(t testing.TB) string {
	t.Helper()
	program := filepath.Join(t.TempDir(), "tofu")
	if err := os.WriteFile(program, []byte("#!/bin/sh\necho \"$*\" >>\"$0.calls\"\nexit 1\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if calls, err := os.ReadFile(program + ".calls"); err == nil {
			t.Errorf("the engine was started with:\n%s", calls)
		}
	})
	return program
}

// Env returns this process's environment without the user's settings for the engine, terrace, git
// and the clouds. Their clients are pointed at a closed port on loopback, with the metadata services off.
func Env() process.Env {
	env := process.Env{}
	for name, text := range process.Environ() {
		prefix, _, _ := strings.Cut(name, "_")
		switch prefix {
		case "AWS", "GOOGLE", "ARM", "AZURE", "TG", "TERRAGRUNT", "TERRACE", "TF", "GIT", "CI", "GITHUB", "GITLAB":
		default:
			env[name] = text
		}
	}
	return env.With(process.Env{
		"GOGC":                        "400", // an engine would otherwise collect several times while it starts
		"CHECKPOINT_DISABLE":          "1",
		"AWS_EC2_METADATA_DISABLED":   "true",
		"AWS_ENDPOINT_URL":            "http://127.0.0.1:1",
		"AWS_ACCESS_KEY_ID":           "testing",
		"AWS_SECRET_ACCESS_KEY":       "testing",
		"AWS_REGION":                  "us-east-1",
		"AWS_MAX_ATTEMPTS":            "1",
		"AWS_CONFIG_FILE":             os.DevNull,
		"AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
		"STORAGE_EMULATOR_HOST":       "127.0.0.1:1",
		"GCE_METADATA_HOST":           "127.0.0.1:1",
		"ARM_USE_MSI":                 "false",
		"GIT_CONFIG_GLOBAL":           os.DevNull,
		"GIT_CONFIG_NOSYSTEM":         "1",
		"GIT_AUTHOR_NAME":             "test",
		"GIT_AUTHOR_EMAIL":            "test@example.com",
		"GIT_COMMITTER_NAME":          "test",
		"GIT_COMMITTER_EMAIL":         "test@example.com",
	})
}

// Tree writes the files of a txtar text into a new temporary folder, and returns its real path.
func Tree(t testing.TB, archive string) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range txtar.Parse([]byte(archive)).Files {
		Write(t, filepath.Join(dir, file.Name), string(file.Data))
	}
	return dir
}

// Write writes a file, and the folders above it.
func Write(t testing.TB, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

// Run runs a program in dir with Env, and returns its stdout. If it fails, so does the test.
func Run(t testing.TB, dir, program string, args ...string) string {
	t.Helper()
	out, err := process.Output(t.Context(), process.Command{Path: program, Args: args, Dir: dir, Env: Env()})
	if err != nil {
		t.Fatalf("%s %s: %v\n%s", program, strings.Join(args, " "), err, out)
	}
	return string(out)
}
