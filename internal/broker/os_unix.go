//go:build unix && !linux

package broker

import (
	"os"
	"syscall"
)

func ownSession() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// tiedToThread cannot tie a process to its parent here.
func tiedToThread() *syscall.SysProcAttr { return ownSession() }

func ownProgram() (string, error) { return os.Executable() }

func becomeHelper() {
	syscall.CloseOnExec(requestsFD)
	syscall.CloseOnExec(repliesFD)
}
