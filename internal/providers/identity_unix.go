//go:build unix

package providers

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// identity changes whenever a file is written or replaced, even by a program that sets its times back.
func identity(file string) string {
	var stat unix.Stat_t
	if unix.Stat(file, &stat) != nil {
		return ""
	}
	return fmt.Sprint(stat.Ino, stat.Ctim)
}
