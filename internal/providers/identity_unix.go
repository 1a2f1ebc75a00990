//go:build unix

package providers

import (
	"fmt"
	"time"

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

// untouchedSince goes by the same time, which only the system sets.
func untouchedSince(file string, t time.Time) bool {
	var stat unix.Stat_t
	return unix.Stat(file, &stat) == nil && time.Unix(stat.Ctim.Unix()).Before(t)
}
