package engine

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Failure is a command of the engine that did not succeed.
type Failure struct {
	Command string
	// Stdout may be only its end.
	Stdout, Stderr string
	// Shown is set if the user has seen Stderr already.
	Shown bool
	Err   error
}

func (f *Failure) Unwrap() error { return f.Err }

func (f *Failure) Error() string {
	text := strings.TrimSpace(Plain(f.Stderr))
	if f.Shown || text == "" {
		text = fmt.Sprintf("%s failed: %v", f.Command, f.Err)
	}
	return text + f.lockAdvice()
}

var (
	colour    = regexp.MustCompile(`\x1b\[[0-9;]*[A-Za-z]`)
	frame     = regexp.MustCompile(`(?m)^(?:[╷╵]\n|│ ?)`)
	lockField = regexp.MustCompile(`(?m)^\s+(ID|Who|Created):[ \t]+(.*)$`)
)

// Uncoloured returns text without terminal colours.
func Uncoloured(text string) string {
	if !strings.Contains(text, "\x1b") {
		return text
	}
	return colour.ReplaceAllString(text, "")
}

// Plain returns the engine's messages without colours and frames.
func Plain(text string) string { return frame.ReplaceAllString(Uncoloured(text), "") }

// WantsInit reports whether the engine refused to start because its folder needs init.
func (f *Failure) WantsInit() bool {
	text := Plain(f.Stderr)
	return slices.ContainsFunc([]string{
		"Backend initialization required", "Required plugins are not installed", "Inconsistent dependency lock file",
		"Module not installed", "Module source has changed", "Module version requirements have changed",
		"Missing required provider", "there is no package for",
	}, func(summary string) bool { return strings.Contains(text, summary) })
}

// LacksVariable reports whether init failed for want of a variable's value.
func (f *Failure) LacksVariable(name string) bool {
	lacks := regexp.MustCompile(`(?:input from user for variable|depends on) var\.` + regexp.QuoteMeta(name) + `\s|input variable "` + regexp.QuoteMeta(name) + `" is not set`)
	return f.Command == "init" && lacks.MatchString(strings.Join(strings.Fields(Plain(f.Stderr)), " ")+" ")
}

// PlanIsStale reports whether the engine refused a saved plan because the state has moved.
func (f *Failure) PlanIsStale() bool {
	text := Plain(f.Stderr)
	return strings.Contains(text, "Saved plan is stale") || strings.Contains(text, "Saved plan does not match the given state")
}

// lockAdvice says who holds the state lock, if that is why the command failed. terrace never
// releases a lock itself: only a person can know that its holder is gone.
func (f *Failure) lockAdvice() string {
	text := Plain(f.Stderr)
	if !strings.Contains(text, "Error acquiring the state lock") {
		return ""
	}
	lock := map[string]string{}
	for _, match := range lockField.FindAllStringSubmatch(text, -1) {
		lock[match[1]] = strings.TrimSpace(match[2])
	}
	if lock["ID"] == "" {
		return ""
	}
	return fmt.Sprintf("\n\nThe state is locked by %s, since %s. Wait for that run to end. If you are sure that it is gone, "+
		"run this in the stack's folder:\n  terrace force-unlock %s", lock["Who"], lock["Created"], lock["ID"])
}

// DumpedState returns the state that the engine printed because it could write it nowhere, or nil.
func DumpedState(output string) []byte {
	var found []byte
	for rest := []byte(output); len(rest) > 0; _, rest, _ = bytes.Cut(rest, []byte("\n")) {
		var document json.RawMessage
		if rest[0] != '{' || json.NewDecoder(bytes.NewReader(rest)).Decode(&document) != nil {
			continue
		}
		var fields struct {
			Lineage string
			State   json.RawMessage // of a line of -json
		}
		if _ = json.Unmarshal(document, &fields); fields.Lineage != "" {
			found = document
		} else if state := DumpedState(string(fields.State)); state != nil {
			found = state
		}
		rest = rest[len(document):]
	}
	return found
}
