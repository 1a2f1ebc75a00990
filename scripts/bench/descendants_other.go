//go:build unix && !linux

package main

import "errors"

func adoptOrphans() error { return errors.ErrUnsupported }

func memoryOfDescendants() memory { return memory{} }
