package testkit

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/terrace-iac/terrace/internal/process"
)

const startTimeout = 2 * time.Minute

// Serve runs a server from PATH until the test ends. It returns the address that the server prints, in the first
// group of announced, once that takes connections. Without the program, the test fails.
func Serve(t testing.TB, announced *regexp.Regexp, program string, args ...string) string {
	t.Helper()
	dir := t.TempDir()
	log, err := os.Create(filepath.Join(dir, "log"))
	if err != nil {
		t.Fatal(err)
	}
	// The server outlives t.Context, so that later cleanups can still use it.
	ctx, stop := context.WithCancel(context.Background())
	exited := make(chan struct{})
	var exit error
	go func() {
		defer close(exited)
		exit = process.Run(ctx, process.Command{Path: program, Args: args, Dir: dir, Env: Env(), Stdout: log, Stderr: log})
	}()
	t.Cleanup(func() {
		stop()
		<-exited
		log.Close()
	})
	for timeout := time.After(startTimeout); ; {
		output, _ := os.ReadFile(log.Name())
		if match := announced.FindSubmatch(output); match != nil && listening(string(match[1])) {
			return string(match[1])
		}
		select {
		case <-exited:
			t.Fatalf("this test needs %s, which did not start: %v\n%s", program, exit, output)
		case <-timeout:
			t.Fatalf("%s is not listening after %s:\n%s", program, startTimeout, output)
		case <-time.After(50 * time.Millisecond):
		}
	}
}

func listening(address string) bool {
	conn, err := net.Dial("tcp", address)
	if err == nil {
		conn.Close()
	}
	return err == nil
}
