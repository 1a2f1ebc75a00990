package journal

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/terrace-iac/terrace/internal/fsys"
)

// keptRuns is the number of runs whose logs are kept.
const keptRuns = 30

// NewID returns the name of a run that starts now. Names sort by time.
func NewID(now time.Time) string {
	return now.UTC().Format("20060102-150405.000") + "-" + strings.ToLower(rand.Text()[:4])
}

// LogFile returns the place of a stack's log in a run. path names the stack from the root.
func (j Journal) LogFile(id, path string) string {
	return filepath.Join(j.Dir, "logs", id, filepath.FromSlash(strings.ReplaceAll(path, "..", "__")), "engine.log")
}

// Logs writes the logs of one run. It is safe for concurrent use.
type Logs struct {
	Journal Journal
	ID      string

	mu     sync.Mutex
	pruned bool
	files  map[string]*os.File
	err    error
}

const longLine = 1 << 16

// Write adds a line to a stack's log.
func (l *Logs) Write(path, line string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	file := l.files[path]
	if file == nil && l.err == nil {
		file, l.err = l.open(path)
	}
	if file != nil {
		if len(line) > longLine { // spares a copy
			_, _ = file.WriteString(line)
			line = ""
		}
		_, _ = file.WriteString(line + "\n") // a full disk must not stop the engine
	}
}

func (l *Logs) open(path string) (*os.File, error) {
	name := l.Journal.LogFile(l.ID, path)
	if !l.pruned {
		l.pruned, l.files = true, map[string]*os.File{}
		if err := l.Journal.create(); err != nil {
			return nil, err
		}
		runs := fsys.Subfolders(filepath.Join(l.Journal.Dir, "logs"))
		for _, old := range runs[:max(len(runs)-keptRuns+1, 0)] {
			_ = os.RemoveAll(old) // the next run tries again
		}
	}
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err == nil {
		l.files[path] = file
	}
	return file, err
}

// Close closes a stack's log, which a later Write opens again.
func (l *Logs) Close(path string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if file := l.files[path]; file != nil {
		_ = file.Close()
		delete(l.files, path)
	}
}

// CloseAll closes every log, and returns the reason if logs could not be kept.
func (l *Logs) CloseAll() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, file := range l.files {
		_ = file.Close()
	}
	clear(l.files)
	return l.err
}
