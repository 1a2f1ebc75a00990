package process

import (
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// vitalSpool returns a spool in memory, which a full disk cannot cut short.
func vitalSpool(to io.Writer) (*spool, error) {
	fd, err := unix.MemfdCreate("terrace-output", unix.MFD_CLOEXEC)
	if err != nil { // a sandbox may forbid the call
		return tempSpool(to)
	}
	file := os.NewFile(uintptr(fd), "terrace-output")
	if _, err := unix.FcntlInt(uintptr(fd), unix.F_SETFL, unix.O_APPEND); err != nil {
		_ = file.Close()
		return nil, err
	}
	return newSpool(file, "", to), nil
}
