package drift

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
)

// sample was written by the first release. Every later one must read it.
var sample = must(os.ReadFile("testdata/accepted-drift-v1.txt"))

var sampleEntries = []Entry{
	{Unapplied, "envs/dev/app", wholeStack, "-", "5d1c0e9a7b3f2468"},
	{Silent, "envs/dev/app", "aws_db_instance.main", "latest_restorable_time", "0123456789abcdef"},
	{WouldRevert, "envs/prod/web", "aws_security_group.web", "ingress[]", "0a1b2c3d4e5f6071"},
	{Silent, "envs/prod/web", `module.zone["eu west #1"].aws_subnet.this`, `tags["Cost Centre"]`, "8899aabbccddeeff"},
	{WouldRevert, "envs/prod/zürich office", "aws_sns_topic.alerts", "-", "fedcba9876543210"},
	{Class: Unmanaged, Scope: "aws", Subject: "arn:aws:s3:::acme-tfstate"},
	{Class: Unmanaged, Scope: "azure", Subject: "/subscriptions/1/resourcegroups/networkwatcherrg"},
}

var (
	lastDay    = time.Date(2030, 1, 31, 23, 59, 0, 0, time.UTC)
	everything = func(Entry) bool { return true }
)

func TestSampleIsReadHoweverItIsSaved(t *testing.T) {
	crlf := bytes.ReplaceAll(sample, []byte("\n"), []byte("\r\n"))
	for name, data := range map[string][]byte{
		"as written":   sample,
		"CRLF and BOM": append([]byte("\ufeff"), crlf...),
		"UTF-16":       must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(crlf)),
		"indented":     bytes.ReplaceAll(sample, []byte("\n"), []byte(" \n\t")),
	} {
		b := must(ParseBaseline(data))
		for _, e := range sampleEntries {
			if !b.Accepts(e, lastDay) {
				t.Errorf("%s: %v is not accepted", name, e)
			}
		}
		wantLines(t, b.Outdated(Survey{sampleEntries, everything}, lastDay))
	}
	for _, data := range [][]byte{sample, crlf} {
		b := must(ParseBaseline(data))
		if b.Accept(Survey{sampleEntries, everything}); !bytes.Equal(b.Bytes(), data) {
			t.Errorf("accepting the same changed the file:\n%s", b.Bytes())
		}
	}
}

func TestOutdatedLines(t *testing.T) {
	b, found := must(ParseBaseline(sample)), slices.Clone(sampleEntries[1:])
	found[2].Digest = "0000000000000000"
	found[3].Class = Silent
	survey := Survey{found, func(e Entry) bool { return e.Scope != "envs/dev/app" }}
	wantLines(t, b.Outdated(survey, lastDay.Add(time.Minute)),
		"accepted-drift.txt:9: would-revert envs/prod/web aws_security_group.web ingress[] expired after 2030-01-31",
		`accepted-drift.txt:10: silent envs/prod/web module.zone["eu west #1"].aws_subnet.this tags["Cost Centre"] has another value now`,
		`accepted-drift.txt:12: would-revert "envs/prod/zürich office" aws_sns_topic.alerts - is not found any more`)
	for _, e := range found[1:4] {
		if b.Accepts(e, lastDay.Add(time.Minute)) {
			t.Errorf("%v is accepted", e)
		}
	}
}

func TestAcceptKeepsCommentsAndDates(t *testing.T) {
	b := must(ParseBaseline([]byte(`# About the file.

silent z r.gone x 0000000000000000 # goes with its line
# Stays with its line.
silent z r.moved x 0000000000000000 until=2001-01-01 # note
silent other r.unseen x 0000000000000000
# The end.
`)))
	b.Accept(Survey{Covers: func(e Entry) bool { return e.Scope == "z" }, Found: []Entry{
		{Class: Unmanaged, Scope: "a", Subject: "#1"}, {Silent, "z", "r.moved", "x", "1111111111111111"}, {Silent, "z", "r.added", "x", "1111111111111111"},
	}})
	wantLines(t, strings.Split(string(b.Bytes()), "\n"),
		"# About the file.", "# The end.", "format_version 1", "",
		"silent other r.unseen x 0000000000000000", "",
		"silent z r.added x 1111111111111111",
		"# Stays with its line.",
		"silent z r.moved x 1111111111111111 until=2001-01-01 # note", "",
		`unmanaged a "#1"`, "")
}

func TestBadBaselines(t *testing.T) {
	for written, want := range map[string]string{
		"format_version 2":                   ":1: this terrace reads format_version 1",
		"\nsilnt a b c *":                    `:2: a line starts with # or with one of`,
		"silent a b c":                       "must read: CLASS STACK",
		"silent a b c 12":                    "the digest",
		"unmanaged aws two words":            "must read: unmanaged INVENTORY ID",
		"unmanaged aws x until=2030-02-30":   "no date",
		`silent a b["c d e *`:                "quote is not closed",
		`unmanaged aws "a"b`:                 "must end with it",
		"unmanaged aws z\xfcrich":            "not UTF-8",
		"<<<<<<< HEAD\nunmanaged aws thing ": ":1: a line starts with",
	} {
		if _, err := ParseBaseline([]byte(written)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", written, err, want)
		}
	}
}

func TestWhateverIsAcceptedIsAcceptedWhenReadBack(t *testing.T) {
	word := rapid.OneOf(rapid.String(), rapid.StringOfN(rapid.RuneFrom([]rune("a #\"\\\n\r\t\u00a0\ufeff=")), 0, 5, -1), rapid.Just("until=2030-01-01"))
	rapid.Check(t, func(t *rapid.T) {
		found := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) Entry {
			e := Entry{Class: Unmanaged, Scope: word.Draw(t, "scope"), Subject: word.Draw(t, "subject")}
			if rapid.Bool().Draw(t, "managed") {
				e.Class, e.Attribute, e.Digest = Silent, word.Draw(t, "attribute"), digest("", e.Subject)
			}
			return e
		}), 0, 6).Draw(t, "found")
		b := must(ParseBaseline(sample))
		b.Accept(Survey{found, func(Entry) bool { return false }})
		again, err := ParseBaseline(b.Bytes())
		if err != nil {
			t.Fatalf("%v\n%s", err, b.Bytes())
		}
		for _, e := range slices.Concat(found, sampleEntries) {
			if !again.Accepts(e, lastDay) {
				t.Fatalf("%#v is not accepted by:\n%s", e, b.Bytes())
			}
		}
	})
}

func FuzzBaseline(f *testing.F) {
	for _, seed := range []string{string(sample), "", "# c\r\nunmanaged a \"b\\n\" until=2030-01-01 #\r\n", "\xff\xfe#\x00", `silent a b["\""] c * # "`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		b, err := ParseBaseline(data)
		if err != nil {
			return
		}
		again, err := ParseBaseline(b.Bytes())
		if err != nil {
			t.Fatalf("what was written is refused: %v", err)
		}
		if !slices.EqualFunc(b.lines, again.lines, func(x, y line) bool {
			return x.Entry == y.Entry && x.until == y.until && x.note == y.note && slices.Equal(x.above, y.above)
		}) || !bytes.Equal(b.Bytes(), again.Bytes()) {
			t.Fatalf("it changed from\n%s\nto\n%s", b.Bytes(), again.Bytes())
		}
	})
}

func TestAnAcceptedStarIsNoPattern(t *testing.T) {
	wildcard, other := Entry{Class: Unmanaged, Scope: "dns", Subject: "Z1_*.example.com"}, Entry{Class: Unmanaged, Scope: "dns", Subject: "Z1_www.example.com"}
	b := &Baseline{}
	for range 2 {
		b.Accept(Survey{[]Entry{wildcard}, everything})
		if b = must(ParseBaseline(b.Bytes())); !b.Accepts(wildcard, lastDay) || b.Accepts(other, lastDay) {
			t.Fatalf("it must accept the wildcard record alone:\n%s", b.Bytes())
		}
	}
}

func TestIDsTakePatterns(t *testing.T) {
	const text = "unmanaged aws arn:aws:rds:*:1:snapshot:rds:db-*\nunmanaged aws arn:aws:ec2:r:1:snapshot:* until=2030-01-31\n" +
		"unmanaged aws arn:aws:logs:r:1:log-group:app:*\nunmanaged azure /subscriptions/1/resourceGroups/Backup-*\n"
	b := must(ParseBaseline([]byte(text)))
	var accepted []Entry
	for found, want := range map[string]bool{
		"aws arn:aws:rds:r:1:snapshot:rds:db-2026-01-02": true, "aws arn:aws:rds:r:1:snapshot:other": false, "gcp arn:aws:rds:r:1:snapshot:rds:db-1": false,
		"aws arn:aws:ec2:r:1:snapshot:a/b": true, "aws arn:aws:logs:r:1:log-group:app": true, "aws arn:aws:logs:r:1:log-group:app:other": false,
		"azure /subscriptions/1/resourcegroups/BACKUP-7": true,
	} {
		scope, id, _ := strings.Cut(found, " ")
		e := Entry{Class: Unmanaged, Scope: scope, Subject: id}
		if b.Accepts(e, lastDay) != want {
			t.Errorf("%s: want accepted: %t", found, want)
		} else if want {
			accepted = append(accepted, e)
		}
	}
	wantLines(t, b.Outdated(Survey{accepted, everything}, lastDay))
	wantLines(t, b.Outdated(Survey{accepted, everything}, lastDay.Add(time.Hour)), BaselineFile+":2: unmanaged aws arn:aws:ec2:r:1:snapshot:* expired after 2030-01-31")
	if b.Accept(Survey{accepted, everything}); strings.Count(string(b.Bytes()), "\nunmanaged ") != 4 {
		t.Errorf("accepting changed the lines:\n%s", b.Bytes())
	}
}
