package process

import (
	"context"
	"fmt"
	"os"
	"sync"
	"time"

	"golang.org/x/term"
)

const followInterval = 50 * time.Millisecond

// RunDetached runs c so that nothing which ends terrace can cost it its work. The child has a
// process group of its own, so a terminal's Ctrl-C reaches it only as the one interrupt that is
// sent when ctx ends. It prints to private files, which are followed, so it never
// meets a closed pipe. Errors in writing to c.Stdout and c.Stderr are ignored for the same reason.
//
// One child at a time may use a spoolDir; see Lingering.
func RunDetached(ctx context.Context, c Command, spoolDir string) error {
	cmd, err := c.prepare(ctx)
	if err != nil {
		return err
	}
	plainTo, vitalTo := c.Stdout, c.Stderr
	if c.VitalStdout {
		plainTo, vitalTo = vitalTo, plainTo
	}
	plain, err := lockedSpool(spoolDir, plainTo)
	if err != nil {
		return err
	}
	defer plain.close()
	vital, err := vitalSpool(vitalTo)
	if err != nil {
		return err
	}
	defer vital.close()
	stdout, stderr := plain, vital
	if c.VitalStdout {
		stdout, stderr = vital, plain
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = c.Stdin, stdout.file, stderr.file
	cmd.SysProcAttr = ownGroup()
	cmd.WaitDelay = followInterval

	done := make(chan struct{})
	var copiers sync.WaitGroup
	defer copiers.Wait()
	defer close(done)
	if tty, ok := c.Stdin.(*os.File); ok && IsTerminal(tty) {
		if err := relayTerminal(cmd, tty, done, &copiers); err != nil {
			return err
		}
	}
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("cannot start %s: %w", c.Path, err)
	}
	copiers.Go(func() { follow(done, stdout, stderr) })
	return supervise(ctx, cmd)
}

// IsTerminal reports whether a stream is a terminal.
func IsTerminal[Stream any](stream Stream) bool {
	file, ok := any(stream).(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
