package engine

import (
	"errors"
	"strings"
	"testing"
)

func TestPatternsSeeStdoutWithoutThePlan(t *testing.T) {
	var stdout Tail
	for range 3 {
		_, _ = stdout.Write([]byte(strings.Repeat("early\n", tailLength/6)))
	}
	_, _ = stdout.Write([]byte("  + timeout = 3\nPlan: 1 to add.\n  + output = 1\nx.y (local-exec): throttled\n" +
		`{"@message":"Error: busy","diagnostic":{"detail":"the \"lock\" is held"}}` + "\n"))
	said := (&Failure{Stdout: stdout.String(), Stderr: "│ wrapped\n│ words\n", Err: errors.New("status 1")}).Said()
	for text, want := range map[string]bool{
		"throttled": true, "Error: busy": true, `the "lock" is held`: true, "wrapped words": true, "status 1": true,
		"early": false, "timeout": false, "output": false,
	} {
		if strings.Contains(said, text) != want {
			t.Errorf("%q in %q", text, said)
		}
	}
	if len(stdout.String()) > 2*tailLength {
		t.Error("the tail grows without end")
	}
}
