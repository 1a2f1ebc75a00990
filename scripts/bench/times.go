//go:build unix

package main

import (
	"fmt"
	"path/filepath"
	"time"
)

const timeHeader = `| Scenario | Stacks | terrace | Its peak memory | Terragrunt | Floor | terrace / floor | Terragrunt / terrace |
|---|---|---|---|---|---|---|---|`

func timeRow(s scenario, dir string) (string, error) {
	var peak int64
	var terragrunt contender
	if !s.alone {
		terragrunt = s.orchestrated("terragrunt", filepath.Join(dir, "b"), nil)
	}
	all, err := takeTurns(s.kind, timed, s.orchestrated(*terrace, filepath.Join(dir, "a"), &peak), terragrunt, s.floor(filepath.Join(dir, "c")))
	if err != nil {
		return "", err
	}
	ours, peer, floor := times(all[0]), times(all[1]), times(all[2])
	memory := ""
	if peak > 0 {
		memory = megabytes(peak)
	}
	return fmt.Sprintf("| `%s` | %d | %s | %s | %s | %s | %s | %s |",
		s.name, len(s.stacks()), ours, memory, peer, floor, ours.over(floor), peer.over(ours)), nil
}

func timed(run func() error) (time.Duration, error) {
	start := time.Now()
	err := run()
	return time.Since(start), err
}

// times are those of one contender. There are none if it was left out.
type times []time.Duration

func (t times) String() string {
	if len(t) == 0 {
		return ""
	}
	return fmt.Sprintf("%.3g s", median(t).Seconds())
}

func (t times) over(other times) string {
	if len(t) == 0 || len(other) == 0 {
		return ""
	}
	return fmt.Sprintf("%.2f", median(t).Seconds()/median(other).Seconds())
}
