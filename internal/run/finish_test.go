package run

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/process"
)

func TestExitCodes(t *testing.T) {
	broken, stop := errors.New("broken"), fmt.Errorf("wrapped: %w", api.Stopf("wait"))
	plain, detailed := ending{}, ending{detailed: true}
	for _, c := range []struct {
		statuses   string
		end        ending
		cause, err error
		want       int
	}{
		{"", plain, nil, nil, 0},
		{"succeeded unchanged skipped", plain, nil, nil, 0},
		{"planned previewed deferred", plain, nil, nil, 0},
		{"unchanged skipped", detailed, nil, nil, 0},
		{"unchanged planned", detailed, nil, nil, 2},
		{"previewed", detailed, nil, nil, 2},
		{"deferred", detailed, nil, nil, 2},
		{"planned failed blocked", detailed, nil, nil, 1},
		{"planned stopped", detailed, nil, nil, 3},
		{"succeeded stopped blocked", plain, nil, nil, 3},
		{"succeeded cancelled", plain, nil, nil, 1},
		{"stopped failed", plain, nil, nil, 1},
		{"planned", detailed, nil, broken, 1},
		{"stopped", plain, nil, broken, 1},
		{"", plain, nil, stop, 3},
		{"failed", plain, nil, stop, 1},
		{"stopped cancelled", plain, context.Canceled, nil, 1},
		{"succeeded", plain, context.DeadlineExceeded, nil, 1},
		{"failed", ending{exitCode: 7}, nil, nil, 7},
		{"failed", ending{exitCode: 7}, process.Interrupted{Signal: syscall.SIGINT}, broken, 130},
		{"succeeded", plain, process.Interrupted{Signal: syscall.SIGTERM}, nil, 143},
	} {
		for status := range strings.FieldsSeq(c.statuses) {
			c.end.stacks = append(c.end.stacks, api.StackResult{Status: api.Status(status)})
		}
		if got := c.end.code(c.cause, c.err); got != c.want {
			t.Errorf("%q, detailed %t, cause %v, error %v: got %d, want %d", c.statuses, c.end.detailed, c.cause, c.err, got, c.want)
		}
	}
}
