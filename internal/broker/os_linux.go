package broker

import (
	"os"
	"syscall"
)

func ownSession() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// tiedToThread ends a provider with the thread that started it, and so with a broker that is killed.
func tiedToThread() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
}

// ownProgram is this very program, even if an upgrade has replaced its file.
func ownProgram() (string, error) { return "/proc/self/exe", nil }

func becomeHelper() {
	syscall.CloseOnExec(requestsFD)
	syscall.CloseOnExec(repliesFD)
	_ = os.WriteFile("/proc/self/comm", []byte(HelperName), 0)
}
