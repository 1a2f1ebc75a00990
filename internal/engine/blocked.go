package engine

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var (
	headline = regexp.MustCompile(`^(Error|Warning): (.*)`)
	location = regexp.MustCompile(`^\s+on (.+? line \d+)[,:]`)
	// unknownCause is how the engines say that an argument had to be known.
	unknownCause = regexp.MustCompile(`cannot be determined until apply|only be known after apply|value is not yet known|known until the apply phase`)
)

// mustBeKnown maps a part of an error's summary to the argument that it is about.
var mustBeKnown = []struct{ summary, what string }{
	{"count argument", "count"},
	{"for_each argument", "for_each"},
	{"enabled argument", "enabled"},
	{"import id argument", "an import id"},
	{"import identity argument", "an import identity"},
	{"'to' address", "an import address"},
	{"dynamic block label", "a dynamic block's label"},
	{"provider instance", "a provider instance key"},
}

// UnknownBlocked reports whether the engine's error output shows a plan that failed only because
// an unknown reached an argument that must be known, such as count. what names each argument and
// its place, as in "count (main.tf line 12)". Any other error makes it false.
func UnknownBlocked(stderr string) (what string, ok bool) {
	if strings.Contains(stderr, "panic: ") || strings.Contains(stderr, " CRASH !") {
		return "", false
	}
	var causes []string
	for _, e := range engineErrors(stderr) {
		cause := e.blockedArgument()
		if cause == "" {
			return "", false
		}
		if e.place != "" {
			cause = fmt.Sprintf("%s (%s)", cause, e.place)
		}
		causes = append(causes, cause)
	}
	slices.Sort(causes) // the engine's order varies
	return strings.Join(slices.Compact(causes), ", "), len(causes) > 0
}

type engineError struct {
	summary, place string
	detail         []string // words, without the code and the values that the engine quotes
}

func engineErrors(stderr string) []*engineError {
	var found []*engineError
	current := &engineError{}
	for line := range strings.Lines(Uncoloured(stderr)) {
		line = strings.TrimPrefix(line, "│ ")
		if match := headline.FindStringSubmatch(line); match != nil {
			current = &engineError{summary: match[2]}
			if match[1] == "Error" {
				found = append(found, current)
			}
		} else if match := location.FindStringSubmatch(line); match != nil && current.place == "" {
			current.place = match[1]
		} else if !strings.HasPrefix(line, " ") {
			current.detail = append(current.detail, strings.Fields(line)...)
		}
	}
	return found
}

func (e *engineError) blockedArgument() string {
	if !unknownCause.MatchString(strings.Join(e.detail, " ")) {
		return ""
	}
	for _, argument := range mustBeKnown {
		if strings.Contains(e.summary, argument.summary) {
			return argument.what
		}
	}
	return ""
}
