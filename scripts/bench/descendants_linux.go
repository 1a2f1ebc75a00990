package main

import (
	"bytes"
	"fmt"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// adoptOrphans keeps each process a descendant of this one, even after its parent has ended.
func adoptOrphans() error { return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

// memoryOfDescendants goes by parents, so a process's group and session do not matter.
func memoryOfDescendants() (sum memory) {
	children := childrenByParent()
	for queue := children[os.Getpid()]; len(queue) > 0; queue = queue[1:] {
		text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", queue[0])) // none if it has ended
		sum.pss += numberAfter(text, "\nPss:") << 10
		sum.rss += numberAfter(text, "\nRss:") << 10
		queue = append(queue, children[queue[0]]...)
	}
	return sum
}

func childrenByParent() map[int][]int {
	children := map[int][]int{}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			status, _ := os.ReadFile("/proc/" + entry.Name() + "/status")
			parent := int(numberAfter(status, "\nPPid:"))
			children[parent] = append(children[parent], pid)
		}
	}
	return children
}

// numberAfter gives zero if the label is missing.
func numberAfter(text []byte, label string) (n int64) {
	_, rest, _ := bytes.Cut(text, []byte(label))
	_, _ = fmt.Fscan(bytes.NewReader(rest), &n)
	return n
}
