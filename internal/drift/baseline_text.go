package drift

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/terrace-iac/terrace/internal/suggest"
)

const (
	versionWord   = "format_version"
	formatVersion = "1"
	untilWord     = "until="
	// plainStar is a * that belongs to an id, as in a wildcard DNS record. An id with one is no pattern.
	plainStar = `\*`
)

var introduction = []string{
	"# Findings of `terrace drift` that are accepted. `terrace drift --accept` keeps this file sorted.",
	"# A line may end in until=YYYY-MM-DD, and in a # comment.",
}

var digestForm = regexp.MustCompile(`^(?:[0-9a-f]{16}|\*)$`)

// ParseBaseline reads a baseline. An error names the file and the line.
func ParseBaseline(data []byte) (*Baseline, error) {
	written, err := decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", BaselineFile, err)
	}
	b := &Baseline{crlf: strings.Contains(string(data), "\r\n")}
	var (
		lines    []line
		comments []string
	)
	for i, row := range strings.Split(written, "\n") {
		words, note, err := splitWords(trim(row))
		switch {
		case err != nil:
		case len(words) == 0 && note != "":
			comments = append(comments, note)
		case len(words) == 0 || words[0] == versionWord: // these comments are about no one line
			if b.header, comments = append(b.header, comments...), nil; note != "" {
				b.header = append(b.header, note)
			}
			if len(words) > 0 && !slices.Equal(words[1:], []string{formatVersion}) {
				err = fmt.Errorf("this terrace reads %s %s; upgrade it", versionWord, formatVersion)
			}
		default:
			l := line{number: i + 1, above: comments, note: note}
			err = l.read(words)
			lines, comments = append(lines, l), nil
		}
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", BaselineFile, i+1, err)
		}
	}
	b.header = append(b.header, comments...)
	b.set(lines)
	return b, nil
}

func (l *line) read(words []string) error {
	l.Class = Class(words[0])
	form, wanted := "CLASS STACK ADDRESS ATTRIBUTE DIGEST", 5
	if l.Class == Unmanaged {
		form, wanted = "unmanaged INVENTORY ID", 3
	}
	if names := []string{string(WouldRevert), string(Silent), string(Unapplied), string(Unmanaged)}; !slices.Contains(names, words[0]) {
		return fmt.Errorf("a line starts with # or with one of %s.%s", strings.Join(names, ", "), suggest.Hint(words[0], names))
	}
	if date, dated := strings.CutPrefix(words[len(words)-1], untilWord); dated && len(words) == wanted+1 {
		if _, err := time.Parse(time.DateOnly, date); err != nil {
			return fmt.Errorf("%q is no date of the form YYYY-MM-DD", date)
		}
		l.until, words = date, words[:wanted]
	}
	if len(words) != wanted {
		return fmt.Errorf("this line must read: %s [until=YYYY-MM-DD] [# comment]", form)
	}
	if l.Scope, l.Subject = words[1], words[2]; l.Class == Unmanaged {
		if l.Subject = strings.ReplaceAll(words[2], plainStar, "*"); l.Subject == words[2] {
			l.pattern = patternOf(l.Subject)
		}
		return nil
	}
	if l.Attribute, l.Digest = words[3], words[4]; !digestForm.MatchString(l.Digest) {
		return errors.New("the fifth word must be the digest that `terrace drift --accept` wrote, or * for any value")
	}
	return nil
}

// A word runs to the next space that is not within quotes, such as those of an instance's key.
var wordForm = regexp.MustCompile(`^(?:[^\s\pZ"]|"(?:[^"\\]|\\.)*")+`)

// splitWords returns the words of a line, and its comment. A word that starts with a quote is a Go string.
func splitWords(row string) (words []string, note string, err error) {
	for ; row != "" && row[0] != '#'; row = strings.TrimLeftFunc(row, unicode.IsSpace) {
		word := wordForm.FindString(row)
		if row = row[len(word):]; word == "" || strings.HasPrefix(row, `"`) {
			return nil, "", errors.New("a quote is not closed")
		}
		if word[0] == '"' {
			if word, err = strconv.Unquote(word); err != nil {
				return nil, "", errors.New("a word that starts with a quote must end with it")
			}
		}
		words = append(words, word)
	}
	return words, row, nil
}

func quoted(word string) string {
	plain := utf8.ValidString(word) && !strings.ContainsFunc(word, func(c rune) bool { return !unicode.IsPrint(c) })
	if words, _, err := splitWords(word); plain && err == nil && slices.Equal(words, []string{word}) {
		return word
	}
	return strconv.Quote(word)
}

func (e Entry) words() []string {
	words := []string{string(e.Class), quoted(e.Scope), quoted(e.Subject)}
	if e.Class == Unmanaged {
		return words
	}
	return append(words, quoted(e.Attribute), e.Digest)
}

func (l line) describe(why string) string {
	words := l.words()
	return fmt.Sprintf("%s:%d: %s %s", BaselineFile, l.number, strings.Join(words[:min(len(words), 4)], " "), why)
}

// Bytes returns the baseline's file.
func (b *Baseline) Bytes() []byte {
	rows := slices.Clone(b.header)
	if len(rows) == 0 {
		rows = slices.Clone(introduction)
	}
	rows = append(rows, versionWord+" "+formatVersion)
	for i, l := range b.lines {
		if i == 0 || l.Scope != b.lines[i-1].Scope {
			rows = append(rows, "")
		}
		if l.Class == Unmanaged && l.pattern == nil && patternOf(l.Subject) != nil {
			l.Subject = strings.ReplaceAll(l.Subject, "*", plainStar)
		}
		words := l.words()
		if l.until != "" {
			words = append(words, untilWord+l.until)
		}
		rows = append(append(rows, l.above...), strings.TrimSuffix(strings.Join(append(words, l.note), " "), " "))
	}
	end := "\n"
	if b.crlf {
		end = "\r\n"
	}
	return []byte(strings.Join(rows, end) + end)
}
