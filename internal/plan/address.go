package plan

import (
	"regexp"
	"strings"
)

const (
	// A name and its optional key, which may hold any text.
	stepPattern   = `[^\s.\["]+(?:\[(?:\d+|"(?:[^"\\]|\\.)*")\])?`
	addressSyntax = stepPattern + `(?:\.` + stepPattern + `)+`
)

var modulesPattern = regexp.MustCompile(`^(?:module\.` + stepPattern + `\.)*`)

// TypeOf returns the type in the address of a managed resource.
func TypeOf(address string) string {
	kind, _, _ := strings.Cut(address[len(modulesPattern.FindString(address)):], ".")
	return kind
}

// modeOf returns "data" or "ephemeral" for an address of that kind, and else "".
func modeOf(address string) string {
	rest := address[len(modulesPattern.FindString(address)):]
	switch first, _, _ := strings.Cut(rest, "."); first {
	case "data", "ephemeral":
		return first
	}
	return ""
}
