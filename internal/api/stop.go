package api

import (
	"errors"
	"fmt"
)

// ErrStopped is in the error of a run that waits for a person's decision.
var ErrStopped = errors.New("stopped")

type stop struct{ reason string }

func (s *stop) Error() string        { return s.reason }
func (s *stop) Is(target error) bool { return target == ErrStopped }

// Stopf returns an error that waits for a person's decision. Nothing retries or ignores it.
func Stopf(format string, args ...any) error { return &stop{fmt.Sprintf(format, args...)} }

// IsStop reports whether err waits for a person's decision.
func IsStop(err error) bool { return errors.Is(err, ErrStopped) }
