package secret

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/terrace-iac/terrace/internal/value"
)

// Listing masks what one command of the engine prints on stdout. It follows the indentation of a diff,
// a state or a list of outputs, so each value is judged by its Place, however it is spelled. What it
// does not recognise is masked as a message.
type Listing struct {
	m *Masker
	// block is that of the last header, until its body begins.
	block *Place
	// outputs is set where lines with no indentation name outputs.
	outputs bool
	// words says whether a secret that may be a common word is looked for in the values of this block.
	words choice
	open  []nest
}

// A nest is a line whose value may go on in the lines below it.
type nest struct {
	column int
	place  *Place
	// body is set for that of a resource, whose names are shown whatever its place.
	body bool
	// heredoc is the word that ends it, if it is one.
	heredoc string
	// hidden is set once a line stands for its secret contents.
	hidden bool
}

// Listing begins one. outputs says that the command prints nothing but those.
func (m *Masker) Listing(outputs bool) *Listing { return &Listing{m: m, outputs: outputs} }

// Mask takes the next whole lines.
func (l *Listing) Mask(text string) string {
	if l.m.Idle() {
		return text
	}
	var out strings.Builder
	copied, message, at := 0, 0, 0 // a message goes as one, since the engine wraps it
	put := func(start, end int, shown string) {
		if shown != text[start:end] { // what is all plain is not copied
			out.Grow(len(text) - copied)
			out.WriteString(text[copied:start])
			out.WriteString(shown)
			copied = end
		}
	}
	for raw := range strings.Lines(text) {
		if shown, recognised := l.line(parseLine(raw)); recognised {
			put(message, at, l.m.Mask(text[message:at]))
			put(at, at+len(raw), shown)
			message = at + len(raw)
		}
		at += len(raw)
	}
	if put(message, at, l.m.Mask(text[message:])); copied == 0 {
		return text
	}
	out.WriteString(text[copied:])
	return out.String()
}

var (
	header   = regexp.MustCompile(`^# (` + addressSyntax + `)[ :]`)
	bodyLine = regexp.MustCompile(`^(?:resource|data|ephemeral|action) "[^"]+" "[^"]+" \{`)
	counts   = regexp.MustCompile(`^(?:Plan:|\w+ complete! Resources:)[\w ,]+\.$`)
	progress = regexp.MustCompile(`^(` + addressSyntax + `)(?: \(deposed object \w+\))?(?::? (\([\w-]+\): )|: )(.*)$`)
	stage    = regexp.MustCompile(`^(?:(?:Still \w+|\w+ing|Refreshing state|Preparing import)\.\.\.|\w+ complete(?: after \w+)?)$`)
)

func (l *Listing) line(in line) (shown string, recognised bool) {
	for len(l.open) > 0 {
		top := &l.open[len(l.open)-1]
		if top.holds(in) {
			return l.inside(top, in), true
		}
		if l.open = l.open[:len(l.open)-1]; top.endsWith(in) {
			if strings.Contains(in.text, " -> ") { // a value of another kind may begin where the former ends
				return l.member(in, 0, top.place), true
			}
			return l.value(in, 0, top.place), true
		}
	}
	return l.topLevel(in)
}

// holds reports whether a line is a part of the nest's contents.
func (n *nest) holds(in line) bool {
	if n.heredoc != "" { // its lines need not be indented
		return !n.endsWith(in)
	}
	return in.column > n.column || (in.text == "" && (n.body || n.column > 0))
}

func (n *nest) endsWith(in line) bool {
	if n.heredoc == "" {
		return in.column == n.column && strings.IndexAny(in.text, "}])") == 0
	}
	rest, ends := strings.CutPrefix(in.text, n.heredoc)
	return ends && in.column <= n.column && in.marker == "" && (rest == "" || rest == "," || strings.HasPrefix(rest, " -> ") || strings.HasPrefix(rest, " # "))
}

func (l *Listing) topLevel(in line) (shown string, recognised bool) {
	if strings.HasPrefix(in.raw, `{"@`) {
		return l.event(in.raw), true
	}
	if match := header.FindStringSubmatch(in.text); match != nil {
		l.block, l.outputs = l.m.Places().Of(match[1]), false
		l.words = l.m.Places().wordsIn(l.block)
		return l.m.replace(l.m.Addresses(in.raw), noWords), true
	}
	name, start := in.name()
	switch {
	case l.block != nil && bodyLine.MatchString(in.text):
		l.open, l.block = append(l.open, nest{column: in.column, place: l.block, body: true}), nil
		return in.raw, true
	case l.block != nil && l.block.Keys && strings.HasPrefix(in.text, "# ("): // why an instance goes
		return instanceKey.ReplaceAllLiteralString(in.raw, `["`+value.SensitiveText+`"]`), true
	case in.text == "Changes to Outputs:" || in.text == "Outputs:":
		l.outputs = true
		return in.raw, true
	case l.outputs && start > 0:
		l.words = noWords
		return l.member(in, start, l.m.Places().Of("output."+name)), true
	case counts.MatchString(in.text):
		return in.raw, true
	}
	return l.progress(in)
}

// progress masks a line that tells what is being done to an instance.
func (l *Listing) progress(in line) (shown string, recognised bool) {
	match := progress.FindStringSubmatchIndex(in.text)
	if match == nil || in.column > 0 {
		return "", false
	}
	place, said := l.m.Places().Of(in.text[match[2]:match[3]]), in.text[match[6]:]
	provisioned := match[4] >= 0
	step, id, hasID := strings.Cut(said, " [")
	switch {
	case provisioned && l.m.Places().hasSecretProvisioner(in.text[match[2]:match[3]]):
		said = value.SensitiveText
	case provisioned:
		said = l.m.Mask(said)
	case !stage.MatchString(step):
		return "", false
	case hasID && strings.HasPrefix(id, "id=") && place.At("id").level() == Secret:
		said = step + " [id=" + value.SensitiveText + "]"
	case hasID:
		said = step + " [" + l.m.replace(id, l.m.Places().wordsIn(place))
	}
	return l.m.Addresses(in.with(match[6], said)), true
}

// wordsIn says whether a provider could echo, in a block, a secret that may be a common word.
func (all Places) wordsIn(block *Place) choice {
	if block.HasSecret() || all[Providers].HasSecret() {
		return everySpelling
	}
	return noWords
}

func (all Places) hasSecretProvisioner(address string) bool {
	return all.Of(address).At("provisioner").HasSecret()
}

const forcesReplacement = "# forces replacement"

// inside masks a line within a nest.
func (l *Listing) inside(outer *nest, in line) string {
	switch name, start := in.name(); {
	case in.text == "" && outer.heredoc == "" && !outer.hidden:
		return in.raw
	case outer.place.level() == Secret && !outer.body: // its keys and its size are secrets too
		first, note := !outer.hidden, ""
		if outer.heredoc == "" && strings.HasSuffix(in.text, forcesReplacement) {
			note = " " + forcesReplacement
		}
		if outer.hidden = true; !first && note == "" {
			return ""
		}
		return strings.Repeat(" ", max(in.column, outer.column)) + value.SensitiveText + note + "\n"
	case outer.heredoc != "":
		return l.value(in, 0, outer.place)
	case strings.HasPrefix(in.text, "#"):
		return in.raw
	case start > 0:
		return l.member(in, start, outer.place.At(name))
	case name != "": // a nested block
		l.open = append(l.open, nest{column: in.column, place: outer.place.At(name)})
		return in.raw
	}
	return l.member(in, 0, outer.place) // an item of a list
}

// member masks a line whose value begins at start, and may go on below.
func (l *Listing) member(in line, start int, place *Place) string {
	l.open = append(l.open, nest{column: in.column, place: place, heredoc: heredocOf(in.text[start:])})
	if key := in.text[:start]; strings.HasPrefix(key, `"`) && l.m.echoes(key) {
		return in.with(0, l.m.replace(key, noWords)+withoutLiterals(in.text[start:]))
	}
	return l.value(in, start, place)
}

func (l *Listing) value(in line, start int, place *Place) string {
	switch text := in.text[start:]; {
	case place.level() == Secret:
		return in.with(start, withoutLiterals(text))
	case place.level() == Unsure:
		return in.with(start, l.m.replace(text, l.words))
	default: // the code tells nothing of a former value, and may be more than terrace can follow
		return in.with(start, l.m.replace(text, onlyLong))
	}
}

// heredocOf returns the word that ends the heredoc which a value opens, or "".
func heredocOf(text string) string {
	text = strings.TrimSuffix(text, " "+forcesReplacement)
	last := text[strings.LastIndexByte(text, ' ')+1:]
	if word, opens := strings.CutPrefix(last, "<<"); opens && !strings.HasSuffix(word, `"`) {
		return strings.TrimPrefix(word, "-")
	}
	return ""
}

// withoutLiterals hides the strings, numbers and booleans in what follows an equals sign.
func withoutLiterals(text string) string {
	var out strings.Builder
	for text != "" && text[0] != '#' {
		end := 1 + strings.IndexAny(text[1:]+" ", ` ,()[]{}"`)
		switch literal, err := strconv.QuotedPrefix(text); {
		case text[0] == '"':
			if end = len(literal); err != nil { // an escape that Go lacks
				end = len(text)
			}
			out.WriteString(`"` + value.SensitiveText + `"`)
		case strings.ContainsAny(text[:1], ` ,()[]{}`):
			end = 1
			out.WriteByte(text[0])
		case slices.Contains([]string{"true", "false"}, text[:end]) || strings.IndexAny(strings.TrimPrefix(text, "-"), "0123456789") == 0:
			out.WriteString(value.SensitiveText)
		default:
			out.WriteString(text[:end])
		}
		text = text[end:]
	}
	return out.String() + text
}
