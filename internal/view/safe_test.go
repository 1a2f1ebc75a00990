package view

import (
	"bytes"
	"encoding/json"
	"errors"
	"regexp"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/journal"
)

// seeded runs a property on the same inputs each time.
func seeded[T any](t *testing.T, runs int, inputs *rapid.Generator[T], property func(T)) {
	t.Helper()
	for seed := 0; seed < runs && !t.Failed(); seed++ {
		property(inputs.Example(seed))
	}
}

var hostileMix = rapid.Custom(func(t *rapid.T) string {
	pieces := []string{":", "::", "#", "##", "[", "vso", "\x1b", "\x1b[", "31m", "\x1b[1m", "A", "\r", "\n", " ", "\t", "\u200b", "\u0301", "section_start", "1", "\x9b", "\u0085", "界"}
	return strings.Join(rapid.SliceOfN(rapid.SampledFrom(append(pieces, hostileTexts...)), 1, 10).Draw(t, "pieces"), "")
})

var runnerCommand = regexp.MustCompile(`^\s*::.*::|##(vso)?\[|section_(start|end):\d`)

// wantHarmless reads output as a terminal and the CI runners do. Only colours may get through.
func wantHarmless(t *testing.T, output string) {
	t.Helper()
	for line := range strings.SplitSeq(regexp.MustCompile("\x1b\\[[0-9;]*m|\u200b|\t").ReplaceAllString(output, ""), "\n") {
		if !utf8.ValidString(line) || strings.ContainsFunc(line, unicode.IsControl) || strings.Contains(line, "\u202e") || runnerCommand.MatchString(line) {
			t.Fatalf("this line is not harmless: %q", line)
		}
	}
}

func TestAnyTextBecomesHarmless(t *testing.T) {
	seeded(t, 500, hostileMix, func(text string) {
		wantHarmless(t, safeText(text, true))
		wantNone(t, safeText(text, false), "\x1b")
		wantNone(t, oneLine(text), "\n", "\x1b")
	})
}

func TestSafeText(t *testing.T) {
	for text, want := range map[string]string{
		"a\tb  ::1/128 arn:aws:iam::1:role ## x [y] 界 👩‍💻": "a\tb  ::1/128 arn:aws:iam::1:role ## x [y] 界 👩‍💻",
		"::1":                      "::1",
		"  ::error::x":             `  \::error::x`,
		"##vso[a]b ##[c]":          `##vso\[a]b ##\[c]`,
		"\x1b[31mred":              "\x1b[31mred\x1b[0m",
		"10%\r20%\x1b[K\r\ndone\a": "10%\n20%\ndone\\a",
	} {
		wantText(t, safeText(text, true), want)
	}
}

func TestEveryTextViewIsHarmless(t *testing.T) {
	for _, bare := range []bool{false, true} {
		var out bytes.Buffer
		s, r := &Screen{Stdout: &out, Stderr: &out, Color: true, Bare: bare}, sampleHostile("plan")
		replay(s.Progress(false), r)
		s.Bundle(r)
		s.Failures(r, bare)
		var entries []Listed
		for _, text := range hostileTexts {
			s.Notice(text)
			s.Warning(text)
			s.Error(errors.New(text))
			must(t, s.History([]*journal.Run{{User: text, Stacks: []journal.Stack{{Path: text, Changes: []api.Change{{Address: text}}}}}}, false))
			entries = append(entries, Listed{Path: text, Environment: text, Dependencies: hostileTexts})
		}
		for _, format := range []string{"text", "long", "tree", "dag-tree", "dot", "mermaid"} {
			must(t, Listing(&out, format, entries))
		}
		wantHarmless(t, out.String())
	}
}

func TestDataKeepsItsValue(t *testing.T) {
	var out, notes bytes.Buffer
	p := (&Screen{Stdout: &out, Stderr: &notes}).Progress(false)
	p.Event(api.Event{Kind: api.Data, Stack: "a", Text: `{"x": "###[error] ##vso[y]"}`})
	wantHarmless(t, out.String())
	var got struct{ X string }
	must(t, json.Unmarshal(out.Bytes(), &got))
	wantText(t, got.X+notes.String(), "###[error] ##vso[y][a]\n")

	out.Reset()
	p.Event(api.Event{Kind: api.Data, Stack: "a", Text: "raw\r\x00##"})
	wantText(t, out.String(), "raw\r\x00##")
}
