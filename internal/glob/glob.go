// Package glob matches patterns as Terragrunt does, which is not as doublestar does: ** is any text
// wherever it stands, so "git::**" matches an address, and "a/**" does not match "a" itself.
package glob

import (
	"errors"
	"regexp"
	"strings"
)

var errUnclosed = errors.New("a bracket or a brace is not closed")

// Compile reads the pattern of a filter, in which **/ may stand for no folder at all. A name that looks
// like a pattern also matches itself.
func Compile(pattern string) (*regexp.Regexp, error) { return compile(pattern, true) }

func compile(pattern string, collapses bool) (*regexp.Regexp, error) {
	var re strings.Builder
	braces := 0
	for rest := pattern; rest != ""; {
		piece, width := regexp.QuoteMeta(rest[:1]), 1
		switch c := rest[0]; {
		case collapses && strings.HasPrefix(rest, "**/") && (len(rest) == len(pattern) || pattern[len(pattern)-len(rest)-1] == '/'):
			piece, width = "(?:.*/)?", 3
		case strings.HasPrefix(rest, "**"):
			piece, width = ".*", 2
		case c == '*':
			piece = "[^/]*"
		case c == '?':
			piece = "[^/]"
		case c == '\\' && len(rest) > 1:
			piece, width = regexp.QuoteMeta(rest[1:2]), 2
		case c == '[':
			if width = strings.IndexByte(rest, ']') + 1; width < 3 {
				return nil, errUnclosed
			}
			piece = class(rest[1 : width-1])
		case c == '{':
			piece, braces = "(?:", braces+1
		case c == ',' && braces > 0:
			piece = "|"
		case c == '}' && braces > 0:
			piece, braces = ")", braces-1
		}
		re.WriteString(piece)
		rest = rest[width:]
	}
	if braces > 0 {
		return nil, errUnclosed
	}
	compiled, err := regexp.Compile("(?s)^(?:" + re.String() + "|" + regexp.QuoteMeta(pattern) + ")$")
	if err != nil {
		return nil, errors.New("it is not a valid pattern")
	}
	return compiled, nil
}

func class(members string) string {
	if members[0] == '!' || members[0] == '^' {
		return "[^/" + regexp.QuoteMeta(members[1:]) + "]"
	}
	return "[" + regexp.QuoteMeta(members) + "]"
}

// Matcher returns the test of a pattern. One that does not compile matches only itself.
func Matcher(pattern string) func(string) bool {
	if re, err := Compile(pattern); err == nil {
		return re.MatchString
	}
	return func(name string) bool { return name == pattern }
}
