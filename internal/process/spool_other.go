//go:build !linux

package process

import "io"

func vitalSpool(to io.Writer) (*spool, error) { return tempSpool(to) }
