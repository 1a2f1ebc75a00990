package broker

import (
	"bytes"
	"sync"
)

// maxTrace bounds what is kept of a crash. The goroutine that failed comes first.
const maxTrace = 16 << 10

// crashLog takes a provider's stderr, in writes that each start a line or end one. It keeps what
// follows the start of a crash, and drops the log, as an engine does without TF_LOG.
type crashLog struct {
	mu   sync.Mutex
	text []byte
}

func (c *crashLog) Write(line []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	starts := bytes.HasPrefix(line, []byte("panic: ")) || bytes.HasPrefix(line, []byte("fatal error: "))
	// Lines are kept whole: no mask would know a part of a secret.
	if (starts || len(c.text) > 0) && len(c.text) < maxTrace {
		c.text = append(c.text, line...)
	}
	return len(line), nil
}

func (c *crashLog) trace() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return string(c.text)
}
