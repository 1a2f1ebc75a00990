//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"strconv"
	"syscall"

	"github.com/terrace-iac/terrace/internal/process"
)

// A command is a program with its surroundings.
type command struct {
	program, dir string
	cache        string // stands for the user's cache folder, except on macOS
	release      int    // an input of every stack
	peak         *int64 // if set, takes the most memory that one process has had
}

// call runs the program, which must exit with code.
func (c command) call(code int, args ...string) error {
	cmd := exec.CommandContext(context.Background(), c.program, args...)
	cmd.Dir, cmd.Env = c.dir, process.Environ().With(process.Env{
		"RELEASE": strconv.Itoa(c.release), "TG_TF_PATH": *engine, "PWD": c.dir,
		"XDG_CACHE_HOME": c.cache, "TF_PLUGIN_CACHE_DIR": "",
		// The mirror is unpacked, so a cache would save nothing.
		"TG_NO_AUTO_PROVIDER_CACHE_DIR": "true",
		// The AWS provider is loaded, and calls nothing.
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_ENDPOINT_URL": "http://127.0.0.1:1", "AWS_ACCESS_KEY_ID": "none", "AWS_SECRET_ACCESS_KEY": "none",
	}).List()
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil || cmd.ProcessState.ExitCode() != code {
		return errors.Join(fmt.Errorf("%s\n%s %v did not exit with %d", out[max(len(out)-2000, 0):], c.program, args, code), err)
	}
	if usage, ok := cmd.ProcessState.SysUsage().(*syscall.Rusage); ok && c.peak != nil {
		*c.peak = max(*c.peak, int64(usage.Maxrss)<<map[string]int{"linux": 10}[runtime.GOOS]) //nolint:unconvert // it is narrower on some systems
	}
	return nil
}
