//go:build unix

package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"time"
)

const memoryHeader = `| Scenario | terrace, PSS | Floor, PSS | terrace / floor | terrace, RSS | Floor, RSS |
|---|---|---|---|---|---|`

// Looking takes CPU time, so no run is both timed and looked at.
const lookEvery = 10 * time.Millisecond

// memory is a sum over processes, in bytes. RSS counts a shared page once for each process that has
// it, and PSS divides it among them.
type memory struct{ pss, rss int64 }

func memoryRow(s scenario, dir string) (string, error) {
	if err := adoptOrphans(); errors.Is(err, errors.ErrUnsupported) {
		return fmt.Sprintf("| `%s` | measured only on Linux | | | | |", s.name), nil
	} else if err != nil {
		return "", err
	}
	all, err := takeTurns(s.kind, peakOf, s.orchestrated(*terrace, filepath.Join(dir, "a"), nil), s.floor(filepath.Join(dir, "b")))
	if err != nil {
		return "", err
	}
	ours, floor := medianMemory(all[0]), medianMemory(all[1])
	return fmt.Sprintf("| `%s` | %s | %s | %.2f | %s | %s |", s.name,
		megabytes(ours.pss), megabytes(floor.pss), float64(ours.pss)/float64(floor.pss), megabytes(ours.rss), megabytes(floor.rss)), nil
}

// peakOf returns the most memory that all processes below this one had at one time during run.
func peakOf(run func() error) (peak memory, err error) {
	if err := awaitNoDescendants(); err != nil {
		return peak, err
	}
	done := make(chan error)
	go func() { done <- run() }()
	for {
		select {
		case err := <-done:
			return peak, err
		case <-time.After(lookEvery):
			now := memoryOfDescendants()
			peak = memory{max(peak.pss, now.pss), max(peak.rss, now.rss)}
		}
	}
}

// awaitNoDescendants keeps one contender's processes from counting for the next.
func awaitNoDescendants() error {
	for deadline := time.Now().Add(10 * time.Second); memoryOfDescendants().rss > 0; time.Sleep(lookEvery) {
		if time.Now().After(deadline) {
			return errors.New("an earlier run has left a process behind")
		}
	}
	return nil
}

func medianMemory(peaks []memory) memory {
	var pss, rss []int64
	for _, peak := range peaks {
		pss, rss = append(pss, peak.pss), append(rss, peak.rss)
	}
	return memory{median(pss), median(rss)}
}

func megabytes(bytes int64) string { return fmt.Sprintf("%d MB", bytes>>20) }
