package broker

import (
	"errors"
	"syscall"
)

// The broker is not Supported here.

func ownSession() *syscall.SysProcAttr { return nil }

func tiedToThread() *syscall.SysProcAttr { return nil }

func ownProgram() (string, error) { return "", errors.ErrUnsupported }

func becomeHelper() {}
