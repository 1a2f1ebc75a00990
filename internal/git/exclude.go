package git

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/terrace-iac/terrace/internal/fsys"
)

// Excludes is a clone's own list of files to ignore, which is never committed. Any .gitignore
// overrules it, and it does not affect a file that is tracked. It is safe for concurrent use.
type Excludes struct {
	dir, file string

	mu     sync.Mutex
	listed map[string]bool
}

// Excludes reads the repository's list.
func (r *Repo) Excludes(ctx context.Context) (*Excludes, error) {
	file, err := r.line(ctx, "rev-parse", "--git-path", "info/exclude")
	if err != nil {
		return nil, err
	}
	e := &Excludes{dir: r.Dir, file: fsys.Abs(r.Dir, file), listed: map[string]bool{}}
	text, _ := os.ReadFile(e.file) // there need be none
	for line := range strings.Lines(string(text)) {
		e.listed[strings.TrimRight(line, "\r\n")] = true
	}
	return e, nil
}

var literal = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?", "\r", "?")

// Add has git ignore the files whose paths are start, followed by one of the patterns.
func (e *Excludes) Add(start string, patterns ...string) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	var lines []string
	for _, pattern := range patterns {
		if line := "/" + literal.Replace(fsys.Rel(e.dir, start)) + pattern; !e.listed[line] {
			e.listed[line], lines = true, append(lines, line)
		}
	}
	if len(lines) == 0 {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(e.file), 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(e.file, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	_, err = file.WriteString("\n# a state that terrace keeps\n" + strings.Join(lines, "\n") + "\n")
	return errors.Join(err, file.Close())
}
