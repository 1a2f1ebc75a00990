package main

import (
	"bufio"
	"os/exec"
	"testing"
)

func TestAnOrphanInAnotherSessionCounts(t *testing.T) {
	if _, err := exec.LookPath("setsid"); err != nil {
		t.Skip(err)
	}
	if err := adoptOrphans(); err != nil {
		t.Fatal(err)
	}
	// The orphan holds 16 MB until its input is closed.
	cmd := exec.Command("setsid", "--fork", "sh", "-c", `held=$(head -c 16777216 /dev/zero | tr '\0' x); echo ready; read -r end`)
	input, _ := cmd.StdinPipe()
	output, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	defer input.Close()
	if _, err := cmd.Process.Wait(); err != nil { // unlike cmd.Wait, it leaves the pipes open
		t.Fatal(err)
	}
	if _, err := bufio.NewReader(output).ReadString('\n'); err != nil {
		t.Fatal(err)
	}
	if got := memoryOfDescendants(); got.pss < 16<<20 || got.rss < got.pss {
		t.Errorf("got %+v", got)
	}
	input.Close()
	if err := awaitNoDescendants(); err != nil {
		t.Error(err)
	}
}
