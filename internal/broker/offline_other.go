//go:build !linux || !(amd64 || arm64)

package broker

import "errors"

func cutOffThread() error { return errors.New("it cannot be kept off the network on this system") }
