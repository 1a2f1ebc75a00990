package engine

import (
	"encoding/json"
	"strings"
)

// Tail keeps the end of what a program prints, which is where it says what went wrong.
type Tail struct{ data []byte }

const tailLength = 1 << 20

func (t *Tail) Write(data []byte) (int, error) {
	if t.data = append(t.data, data...); len(t.data) > 2*tailLength {
		t.data = append(t.data[:0], t.data[len(t.data)-tailLength:]...)
	}
	return len(data), nil
}

func (t *Tail) String() string { return string(t.data) }

// Said returns what patterns for errors see of a failure: stderr, and stdout without the plan. A
// diff is full of words such as "timeout" that tell nothing of the error.
func (f *Failure) Said() string {
	var said strings.Builder
	for line := range strings.Lines(Plain(f.Stdout)) {
		var event struct {
			Message    string `json:"@message"`
			Diagnostic struct{ Detail string }
		}
		switch {
		case strings.HasPrefix(line, "Plan: "):
			said.Reset()
		case strings.HasPrefix(line, "{") && json.Unmarshal([]byte(line), &event) == nil && event.Message != "":
			said.WriteString(event.Message + "\n" + event.Diagnostic.Detail + "\n")
		case !strings.HasPrefix(line, "  "):
			said.WriteString(line)
		}
	}
	text := said.String() + Plain(f.Stderr)
	// The engine wraps its messages, at places that no pattern foresees.
	return text + "\n" + strings.Join(strings.Fields(text), " ") + "\n" + f.Err.Error()
}
