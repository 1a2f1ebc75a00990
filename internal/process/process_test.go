//go:build unix

package process

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func shell(script string) Command { return Command{Path: "sh", Args: []string{"-c", script}} }

func TestOutputSaysHowAProgramEnded(t *testing.T) {
	for script, want := range map[string]string{
		"echo out; echo why >&2; exit 3": "sh exited with status 3: why",
		"echo out; kill -TERM $$":        "sh exited with status 143",
	} {
		if out, err := Output(t.Context(), shell(script)); string(out) != "out\n" || err == nil || err.Error() != want {
			t.Errorf("%s: got %q, %v", script, out, err)
		}
	}
}

func TestLookPathPassesOverRelativeFolders(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	program := filepath.Join(dir, "tool")
	if err := os.WriteFile(program, nil, 0o755); err != nil {
		t.Fatal(err)
	}
	if path, err := LookPath("tool", dir, Env{"PATH": ".:"}); !errors.Is(err, exec.ErrNotFound) {
		t.Errorf("got %q, %v", path, err)
	}
	for name, search := range map[string]string{"tool": dir, "./tool": ""} {
		if path, err := LookPath(name, dir, Env{"PATH": search}); path != program {
			t.Errorf("%s: got %q, %v", name, path, err)
		}
	}
}

func TestADetachedChildIsInterruptedAndHeardOut(t *testing.T) {
	spools := t.TempDir()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	reader, writer := io.Pipe()
	c := shell(`trap 'echo saved; exit 1' INT; echo ready; while :; do sleep 0.01; done`)
	c.Stdout = writer
	go func() { writer.CloseWithError(RunDetached(ctx, c, spools)) }()

	printed := bufio.NewReader(reader)
	if line, err := printed.ReadString('\n'); line != "ready\n" {
		t.Fatalf("got %q, %v", line, err)
	}
	if atWork, err := Lingering(spools); !atWork {
		t.Errorf("the child does not show as at work: %v", err)
	}
	cancel()
	rest, err := io.ReadAll(printed)
	if exit, ok := errors.AsType[*ExitError](err); string(rest) != "saved\n" || !ok || exit.Code != 1 {
		t.Errorf("got %q, %v", rest, err)
	}
	if left, err := os.ReadDir(spools); len(left) > 0 || err != nil {
		t.Errorf("unmasked output is left in %v: %v", left, err)
	}
}

func TestAnAnswerLeavesTheNextLine(t *testing.T) {
	typed := strings.NewReader("yes\nlast")
	for _, want := range []string{"yes\n", "last", ""} {
		if got, err := readLine(t.Context(), typed); got != want || (err != nil) != (want == "") {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
}
