package probe

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
)

const probeSource = "github.com/terrace-iac/terrace/internal/testkit/probe/provider"

var build = sync.OnceValues(func() ([]byte, error) { return Build(probeSource) })

// Build returns the program of a provider's package. It is kept in memory, so that no file outlasts the tests.
func Build(source string) ([]byte, error) {
	dir, err := os.MkdirTemp("", "probe")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	program := filepath.Join(dir, "provider")
	if out, err := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", program, source).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("cannot build %s: %w\n%s", source, err, out)
	}
	// Go runs a cached test again if a folder that it has read has changed.
	code, err := exec.Command("go", "list", "-f", "{{.Dir}}", source).Output()
	if err == nil {
		_, err = os.ReadDir(strings.TrimSpace(string(code)))
	}
	if err != nil {
		return nil, fmt.Errorf("cannot find the code of %s: %w", source, err)
	}
	return os.ReadFile(program)
}
