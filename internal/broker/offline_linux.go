//go:build amd64 || arm64

package broker

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// cutOffThread takes the network from this thread, and so from every process that it starts. To ask for
// an internet socket ends such a process, which would otherwise try again for minutes. To connect to any
// other socket fails. It can still listen, and that is how the broker reaches it.
func cutOffThread() error {
	const (
		load, jumpIf, answer = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, unix.BPF_RET | unix.BPF_K
		// Where struct seccomp_data has them.
		call, firstArgument = 0, 16
	)
	filter := []unix.SockFilter{
		{Code: load, K: call},
		{Code: jumpIf, K: unix.SYS_CONNECT, Jf: 1},
		{Code: answer, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EACCES)},
		{Code: jumpIf, K: unix.SYS_SOCKET, Jf: 4},
		{Code: load, K: firstArgument},
		{Code: jumpIf, K: unix.AF_INET, Jt: 1},
		{Code: jumpIf, K: unix.AF_INET6, Jf: 1},
		{Code: answer, K: unix.SECCOMP_RET_TRAP},
		{Code: answer, K: unix.SECCOMP_RET_ALLOW},
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if _, _, errno := unix.Syscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return errno
	}
	return nil
}
