package job

import (
	"bytes"
	"io"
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

// stream returns a writer whose lines go to watch, if that is set, and then to the user.
func (j *Job) stream(kind api.EventKind, watch func(line string)) *lineWriter {
	var direct io.Writer
	switch {
	case kind == api.Stdout && !j.opts.Quiet:
		direct = j.opts.Stdout
	case kind == api.Stderr:
		direct = j.opts.Stderr
	}
	return &lineWriter{prompts: direct != nil, lines: func(text string) {
		if !j.r.Color {
			text = engine.Uncoloured(text)
		}
		text = j.r.Secrets.Mask(text)
		for line := range strings.Lines(text) {
			line = strings.TrimRight(line, "\r\n")
			if watch != nil {
				watch(line)
			}
			if direct == nil {
				j.say(kind, line)
			} else {
				j.say(api.Log, line)
			}
		}
		if direct != nil {
			_, _ = io.WriteString(direct, text) // a closed pipe must not stop the engine
		}
	}}
}

// show passes on text that was held back.
func (j *Job) show(kind api.EventKind, text string) {
	w := j.stream(kind, nil)
	_, _ = io.WriteString(w, text)
	w.flush()
}
