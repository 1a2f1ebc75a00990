//go:build unix

package main

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/diff"
)

// A sight is something that a user sees, less what differs between any two runs.
type sight struct{ what, text string }

func (s *side) see(what, text string) string {
	local := strings.NewReplacer(s.dir, "$WORK", s.temp, "$TMPDIR")
	text = local.Replace(text)
	s.seen = append(s.seen, sight{local.Replace(what), text})
	return text
}

var (
	timeSpan = regexp.MustCompile(`\b(\d+m)?\d+(\.\d+)?m?s\b`)
	// An engine prints such a line every ten seconds.
	stillAtWork = regexp.MustCompile(`(?m)^.*: Still \w+\.\.\. .*\n`)
)

// seeText sorts the lines, since an engine works on many resources at once.
func (s *side) seeText(what, text string) {
	var lines []string
	for line := range strings.Lines(timeSpan.ReplaceAllString(stillAtWork.ReplaceAllString(text, ""), "TIME")) {
		if words := strings.Fields(line); len(words) > 0 {
			lines = append(lines, strings.Join(words, " ")+"\n")
		}
	}
	slices.Sort(lines)
	s.see(what, strings.Join(lines, ""))
}

// seeJSON takes a plan, a state or a verdict, and returns it indented.
func (s *side) seeJSON(what, text string) string {
	s.Helper()
	var document map[string]any
	if err := json.Unmarshal([]byte(text), &document); err != nil {
		s.Fatalf("%s: %v\n%s", what, err, text)
	}
	for _, name := range []string{"timestamp", "lineage", "serial"} {
		delete(document, name)
	}
	for _, name := range []string{"relevant_attributes", "diagnostics"} { // these come in any order
		if list, ok := document[name].([]any); ok {
			slices.SortFunc(list, func(a, b any) int { return strings.Compare(indented(a), indented(b)) })
		}
	}
	return s.see(what, indented(document))
}

func (s *side) seeState(stack string) string {
	s.Helper()
	return s.seeJSON("the state of "+stack, s.read(stack+"/terraform.tfstate"))
}

func indented(decoded any) string {
	text, _ := json.MarshalIndent(decoded, "", " ") // it was JSON
	return string(text) + "\n"
}

func holdEqual(t *testing.T, bare, brokered []sight) {
	t.Helper()
	if len(bare) == 0 || len(bare) != len(brokered) {
		t.Fatalf("%d things were seen without the broker, and %d with it", len(bare), len(brokered))
	}
	for i, want := range bare {
		if got := brokered[i]; got != want {
			t.Errorf("the broker changes %s:\n%s", want.what, diff.Diff("bare", []byte(want.text), "brokered", []byte(got.text)))
		}
	}
}
