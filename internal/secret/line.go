package secret

import (
	"regexp"
	"strconv"
	"strings"
)

// A line is one of the engine's, taken apart.
type line struct {
	raw string
	// marker is what a diff puts before it, such as "+" or "-/+".
	marker string
	// text is the rest, without colours and the line's end. It begins at column.
	text   string
	column int
}

var (
	colour  = regexp.MustCompile(`\x1b\[[\d;]*m`)
	markers = []string{"+", "-", "~", "-/+", "+/-", "<=", "."}
)

func parseLine(raw string) line {
	plain := strings.TrimRight(raw, "\r\n")
	if strings.Contains(plain, "\x1b") {
		plain = colour.ReplaceAllString(plain, "")
	}
	in := line{raw: raw, text: strings.TrimLeft(plain, " ")}
	for _, marker := range markers {
		if strings.HasPrefix(in.text, marker) && strings.HasPrefix(in.text[len(marker):], " ") {
			in.marker, in.text = marker, strings.TrimLeft(in.text[len(marker):], " ")
			break
		}
	}
	in.column = len(plain) - len(in.text)
	return in
}

// name returns that of the attribute, key or block on the line, if any. start is where the value
// begins, and 0 for a block.
func (in line) name() (name string, start int) {
	name, rest, _ := strings.Cut(in.text, " ")
	if literal, err := strconv.QuotedPrefix(in.text); err == nil && in.text[0] == '"' {
		name, _ = strconv.Unquote(literal) // it is a valid one
		rest = in.text[len(literal):]
	} else if strings.ContainsAny(name, `"()[]{}<`) {
		return "", 0
	}
	switch rest = strings.TrimLeft(rest, " "); {
	case strings.HasPrefix(rest, "= "):
		return name, len(in.text) - len(rest) + len("= ")
	case in.text != "" && in.text[0] != '"' && (strings.HasPrefix(rest, "{") || strings.HasPrefix(rest, `"`)):
		return name, 0
	}
	return "", 0
}

// with returns the line with other text from start on. What comes before keeps its colours.
func (in line) with(start int, text string) string {
	if text == in.text[start:] {
		return in.raw
	}
	at, body := in.column+start, strings.TrimRight(in.raw, "\r\n")
	ending := in.raw[len(body):]
	for _, code := range colour.FindAllStringIndex(body, -1) {
		if code[0] > at {
			ending = "\x1b[0m" + ending
			break
		}
		at += code[1] - code[0]
	}
	return body[:at] + text + ending
}
