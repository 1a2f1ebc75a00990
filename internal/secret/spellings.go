package secret

import (
	"bytes"
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/value"
)

const (
	// A secret shorter than this would match by chance all over, so it counts only as a whole quoted
	// string or assigned value.
	shortest = 5
	// Letters alone, or digits alone, may be a common word or number up to this length.
	longestWord = 15
	// A distinct form of this length is no part of a name either.
	long = 12
	// startLength is how many bytes of a form are looked up at each place in a text. No form is shorter.
	startLength = 3
)

// A form is one way in which a secret may be printed.
type form int

const (
	distinct form = iota // it is not there by chance
	word                 // it counts only where it stands alone, and is no name
	quoted               // "abc"
	assigned             // = abc, at the end of a line
)

// A choice says which forms count.
type choice int

const (
	// onlyLong takes the forms that no one would write by chance.
	onlyLong choice = iota
	// noWords adds the shorter distinct ones, where they stand alone.
	noWords
	everySpelling
)

// spellings finds secrets in text, in a time that grows with the text and not with their number.
type spellings struct {
	secrets map[string]bool
	forms   map[string]form
	// lengths has those of the forms with each start, longest first. maybe rules out most starts at once.
	lengths map[string][]int
	maybe   *[1 << 16]bool
	// spaced is set if the engine could wrap a secret over lines.
	spaced bool
}

func (s *spellings) add(text string) {
	if s.secrets[text] || strings.TrimSpace(text) == "" || text == value.SensitiveText {
		return
	}
	if s.secrets == nil {
		s.secrets, s.forms, s.lengths, s.maybe = map[string]bool{}, map[string]form{}, map[string][]int{}, &[1 << 16]bool{}
	}
	s.secrets[text] = true
	s.addForm(text)
	s.addForm(url.QueryEscape(text))
	for _, once := range escapes(text) {
		s.addForm(once)
		for _, twice := range escapes(once) { // as in a JSON document within a quoted string
			s.addForm(twice)
		}
	}
	for line := range strings.Lines(text) {
		if squeezed, _ := squeeze(strings.TrimSpace(line)); len(squeezed) >= shortest {
			s.addForm(strings.TrimSpace(line))
			s.addForm(squeezed)
			s.spaced = s.spaced || strings.Contains(squeezed, " ")
		}
	}
	// A diff takes a JSON document apart.
	if trimmed := strings.TrimSpace(text); strings.HasPrefix(trimmed, "{") || strings.HasPrefix(trimmed, "[") {
		if parsed, err := value.FromJSON([]byte(trimmed)); err == nil {
			eachSecret(parsed.Mark(value.Sensitive), s.add)
		}
	}
}

var templateEscaper = strings.NewReplacer("${", "$${", "%{", "%%{")

// escapes returns the other ways in which text reads between quotes: in Go, JSON and HCL.
func escapes(text string) (all []string) {
	asJSON := value.JSON(cty.StringVal(text))
	var forHTML bytes.Buffer
	json.HTMLEscape(&forHTML, asJSON)
	for _, literal := range []string{strconv.Quote(text), string(asJSON), forHTML.String()} {
		for _, escaped := range []string{literal, templateEscaper.Replace(literal)} {
			if escaped = escaped[1 : len(escaped)-1]; escaped != text && !slices.Contains(all, escaped) {
				all = append(all, escaped)
			}
		}
	}
	return all
}

func (s *spellings) addForm(text string) {
	only := func(is func(rune) bool) bool { return !strings.ContainsFunc(text, func(r rune) bool { return !is(r) }) }
	switch {
	case len(text) < shortest:
		s.set(`"`+text+`"`, quoted)
		s.set("= "+text, assigned)
	case len(text) <= longestWord && (only(unicode.IsLetter) || only(unicode.IsDigit)):
		s.set(text, word)
	default:
		s.set(text, distinct)
	}
}

func (s *spellings) set(text string, kind form) {
	if _, known := s.forms[text]; known {
		return
	}
	s.forms[text], s.maybe[hash(text)] = kind, true
	lengths := s.lengths[text[:startLength]]
	if at, known := slices.BinarySearchFunc(lengths, len(text), func(a, b int) int { return b - a }); !known {
		s.lengths[text[:startLength]] = slices.Insert(lengths, at, len(text))
	}
}

func hash(text string) uint16 { return uint16(text[0])<<9 ^ uint16(text[1])*37 ^ uint16(text[2])*1021 }

// A span is where a secret stands in a text.
type span struct{ start, end int }

// find returns the longest secret at each place where one starts, unless it lies within an earlier one.
func (s *spellings) find(text string, which choice) (found []span) {
	covered := 0
	for at := 0; s.maybe != nil && at+startLength <= len(text); at++ {
		if !s.maybe[hash(text[at:])] {
			continue
		}
		for _, length := range s.lengths[text[at:at+startLength]] {
			if at+length <= covered {
				break
			}
			if secret, ok := s.at(text, span{at, at + length}, which); ok {
				found, covered = append(found, secret), secret.end
				break
			}
		}
	}
	return found
}

func (s *spellings) at(text string, place span, which choice) (span, bool) {
	if place.end > len(text) {
		return place, false
	}
	switch kind, known := s.forms[text[place.start:place.end]]; {
	case !known || (kind != distinct && which != everySpelling):
		return place, false
	case which != everySpelling && place.end-place.start < long:
		return place, which == noWords && standsAlone(text, place) && !isName(text, place)
	case kind == word:
		return place, standsAlone(text, place) && !isName(text, place)
	case kind == quoted:
		return span{place.start + 1, place.end - 1}, !isName(text, span{place.start + 1, place.end - 1})
	case kind == assigned:
		return span{place.start + len("= "), place.end}, place.end == len(text) || text[place.end] == '\n'
	}
	return place, !isName(text, place)
}

// within returns the secrets that are spelled in text.
func (s *spellings) within(text string) (secrets []string) {
	for _, at := range s.find(text, everySpelling) {
		secrets = append(secrets, text[at.start:at.end])
	}
	if s.secrets[text] && len(text) > startLength { // it hides those that it is made of
		for _, part := range []string{text[1:], text[:len(text)-1]} {
			for _, at := range s.find(part, everySpelling) {
				secrets = append(secrets, part[at.start:at.end])
			}
		}
	}
	return secrets
}

func isNameByte(c byte) bool {
	return c == '_' || (c >= '0' && c <= '9') || (c|0x20 >= 'a' && c|0x20 <= 'z')
}

// escapeEnd matches what ends in a letter or a digit, and yet is no part of a word that follows.
var escapeEnd = regexp.MustCompile(`(?:\x1b\[[\d;]*m|\\[nrt]|\\u[[:xdigit:]]{4}|%[[:xdigit:]]{2})$`)

func standsAlone(text string, at span) bool {
	return (at.end == len(text) || !isNameByte(text[at.end])) &&
		(at.start == 0 || !isNameByte(text[at.start-1]) || escapeEnd.MatchString(text[max(0, at.start-12):at.start]))
}

var (
	identifier = regexp.MustCompile(`^[\w-]+$`)
	// beforeName matches what comes before a name in an address, or before a label of a block.
	beforeName = regexp.MustCompile(`(?:(?:\b(?:var|local|data|output)|module|[a-z]_\w+)\.|\b(?:resource|data|module|variable|output) "(?:[\w-]+" ")?)[\w-]*$`)
)

// isName reports whether what spells a secret is a part of the name of something in the code.
func isName(text string, at span) bool {
	const longestName = 128
	start := at.start
	for start > 0 && at.start-start < longestName && (isNameByte(text[start-1]) || text[start-1] == '-') {
		start--
	}
	return start > 1 && (text[start-1] == '.' || (text[start-1] == '"' && text[start-2] == ' ' && start > 2 && text[start-3] != '=')) &&
		identifier.MatchString(text[at.start:at.end]) && beforeName.MatchString(text[max(0, start-longestName):at.start])
}

// filler is what may stand between the words of a message that the engine has wrapped.
var filler = regexp.MustCompile(`(?:\x1b\[[\d;]*m)*\s(?:\s|│|\x1b\[[\d;]*m)*`)

// squeeze returns text with one space for each filler, and a way from its offsets back to those of text.
func squeeze(text string) (squeezed string, back func(int) int) {
	var out strings.Builder
	var ends, shifts []int
	rest := 0
	for _, at := range filler.FindAllStringIndex(text, -1) {
		out.WriteString(text[rest:at[0]])
		out.WriteByte(' ')
		if rest = at[1]; at[1]-at[0] > 1 {
			ends, shifts = append(ends, out.Len()), append(shifts, rest-out.Len())
		}
	}
	out.WriteString(text[rest:])
	return out.String(), func(offset int) int {
		if passed, _ := slices.BinarySearch(ends, offset+1); passed > 0 {
			return offset + shifts[passed-1]
		}
		return offset
	}
}

// replace returns text with one mask for each run of secrets.
func (s *spellings) replace(text string, which choice) string {
	found := s.find(text, which)
	if s.spaced && strings.Contains(strings.TrimSuffix(text, "\n"), "\n") {
		squeezed, back := squeeze(text)
		for _, at := range s.find(squeezed, noWords) {
			found = append(found, span{back(at.start), back(at.end-1) + 1})
		}
		slices.SortFunc(found, func(a, b span) int { return a.start - b.start })
	}
	if len(found) == 0 {
		return text
	}
	var out strings.Builder
	rest := 0
	for i, at := range found {
		if at.start > rest || i == 0 {
			out.WriteString(text[rest:at.start])
			out.WriteString(value.SensitiveText)
		}
		rest = max(rest, at.end)
	}
	out.WriteString(text[rest:])
	return out.String()
}
