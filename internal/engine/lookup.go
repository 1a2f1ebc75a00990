package engine

import (
	"cmp"
	"errors"
	"regexp"
	"strings"
)

// Lookup is a data source or a file that could not be read, perhaps because it is yet to be made.
type Lookup struct {
	// Address is that of the data source, or the path of the file.
	Address string
	// File is set for a file that the code reads.
	File bool
	// LacksOutput is set for a state that was read, and has not the output that the code uses. Its Address has no module.
	LacksOutput bool
	// Message is the engine's.
	Message string
}

const modules = `(?:module\.[^.\[\s]+(?:\[(?:\d+|"(?:[^"\\]|\\.)*")\])?\.)*`

var (
	diagnosticStart = regexp.MustCompile(`(?m)^(?:Error|Warning): `)
	failedSource    = regexp.MustCompile(`(?m)` + strings.Join([]string{
		`^\s*with (` + modules + `data\..+),$`,
		`^Error: (` + modules + `data\..+): Unable to read remote state`,
		`│ (data\.terraform_remote_state\..+)\.outputs is object with`, // it lacks an output
	}, "|"))
	missingFile = regexp.MustCompile(`no file exists at "([^"]+)"|Given variables file (.+?) does not exist|failed: open (.+?): no such file`)
)

// FailedLookup returns the first lookup in a failure of the engine, if it failed for nothing else.
func FailedLookup(err error) *Lookup {
	failed, ok := errors.AsType[*Failure](err)
	if !ok || failed.Command != "plan" {
		return nil
	}
	text := strings.TrimSpace(Plain(failed.Stderr))
	starts := append(diagnosticStart.FindAllStringIndex(text, -1), []int{len(text)})
	var first *Lookup
	for i, start := range starts[:len(starts)-1] {
		diagnostic := text[start[0]:starts[i+1][0]]
		match := failedSource.FindStringSubmatch(diagnostic)
		isFile := match == nil
		if isFile { // the engine wraps its sentences
			match = missingFile.FindStringSubmatch(strings.Join(strings.Fields(diagnostic), " "))
		}
		switch {
		case strings.HasPrefix(diagnostic, "Warning"):
		case match == nil:
			return nil
		case first == nil:
			first = &Lookup{Address: cmp.Or(match[1:]...), File: isFile && match[2] == "", LacksOutput: !isFile && match[3] != "", Message: text}
		}
	}
	return first
}
