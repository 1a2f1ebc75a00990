package process

import (
	"io"
	"os"
	"os/exec"
	"sync"
	"time"
)

// pipeGrace bounds the wait for output from background processes that a finished child left behind.
const pipeGrace = 2 * time.Second

// An outlet is a pipe from a child to a writer. A file would not do: scripts reopen /dev/stderr, which
// empties one.
type outlet struct {
	read, write *os.File
	done        chan struct{}

	mu sync.Mutex
	to io.Writer
}

// outlets holds those of one child.
type outlets []*outlet

// open returns what a child is to be given so that its output reaches to.
func (all *outlets) open(to io.Writer) (io.Writer, error) {
	if _, isFile := to.(*os.File); isFile || to == nil {
		return to, nil
	}
	read, write, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	o := &outlet{read: read, write: write, to: to, done: make(chan struct{})}
	go func() {
		defer close(o.done)
		_, _ = io.Copy(o, read) // it ends at the deadline at the latest
	}()
	*all = append(*all, o)
	return write, nil
}

func (o *outlet) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	_, _ = o.to.Write(data) // the child must not fail for that
	return len(data), nil
}

// close ends them once the child has.
func (all *outlets) close() {
	deadline := time.Now().Add(pipeGrace)
	for _, o := range *all {
		_ = o.write.Close()
	}
	for _, o := range *all {
		select {
		case <-o.done:
			_ = o.read.Close()
		case <-time.After(time.Until(deadline)):
			o.handOver()
		}
	}
}

// handOver leaves a pipe that a background process still holds to a reader that outlives terrace.
// With no reader, that process would be killed at the next line that it prints.
func (o *outlet) handOver() {
	o.mu.Lock()
	o.to = io.Discard
	o.mu.Unlock()
	drain := exec.Command("cat")
	if drain.Err != nil || o.read.SetReadDeadline(time.Now()) != nil {
		return // it is then read for as long as terrace lives
	}
	<-o.done
	defer o.read.Close()
	if drain.Stdin, drain.SysProcAttr = o.read, ownGroup(); drain.Start() == nil {
		go func() { _ = drain.Wait() }()
	}
}
