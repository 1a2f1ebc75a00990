package job

import (
	"bytes"
	"io"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/engine"
)

// promptDelay is how long an unfinished line waits before it is taken for a prompt.
const promptDelay = 100 * time.Millisecond

// A lineWriter cuts a stream into lines, so that none is masked or shown in halves.
type lineWriter struct {
	// lines receives as many whole lines as have come. The last, or a prompt, has no end.
	lines   func(string)
	prompts bool

	mu      sync.Mutex
	pending []byte
	timer   *time.Timer
}

func (w *lineWriter) Write(data []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if end := bytes.LastIndexByte(data, '\n') + 1; end > 0 {
		w.lines(string(w.pending) + string(data[:end]))
		w.pending = append(w.pending[:0], data[end:]...)
	} else {
		w.pending = append(w.pending, data...)
	}
	if w.timer != nil {
		w.timer.Stop()
	}
	if w.prompts && len(w.pending) > 0 {
		w.timer = time.AfterFunc(promptDelay, w.flush)
	}
	return len(data), nil
}

func (w *lineWriter) flush() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.pending) > 0 {
		w.lines(string(w.pending))
		w.pending = w.pending[:0]
	}
}

// pieces holds a stream that may be long. A buffer would be copied each time that it grows.
type pieces []string

func (p *pieces) Write(data []byte) (int, error) {
	*p = append(*p, string(data))
	return len(data), nil
}

// take returns the whole, and lets the pieces go.
func (p *pieces) take() string {
	const large = 16 << 20
	whole := strings.Join(*p, "")
	if *p = nil; len(whole) > large {
		runtime.GC() // else the heap may grow to a multiple of both copies
	}
	return whole
}

// stream returns a writer whose lines go to watch, if that is set, and then through mask to the user.
func (j *Job) stream(kind api.EventKind, mask func(string) string, watch func(line string)) *lineWriter {
	return &lineWriter{prompts: j.terminalFor(kind) != nil, lines: func(text string) {
		for line := range strings.Lines(text) {
			if watch != nil {
				watch(strings.TrimRight(line, "\r\n"))
			}
		}
		j.show(kind, mask(text))
	}}
}

// terminalFor returns where the user sees a kind of output as it is, or nil if that comes as events.
func (j *Job) terminalFor(kind api.EventKind) io.Writer {
	switch {
	case kind == api.Stdout && !j.opts.Quiet:
		return j.opts.Stdout
	case kind == api.Stderr:
		return j.opts.Stderr
	}
	return nil
}

// show passes on text that has been masked.
func (j *Job) show(kind api.EventKind, text string) {
	if !j.r.Color {
		text = engine.Uncoloured(text)
	}
	terminal := j.terminalFor(kind)
	if terminal != nil {
		kind = api.Log
	}
	for line := range strings.Lines(text) {
		j.say(kind, strings.TrimRight(line, "\r\n"))
	}
	if terminal != nil {
		_, _ = io.WriteString(terminal, text) // a closed pipe must not stop the engine
	}
}
