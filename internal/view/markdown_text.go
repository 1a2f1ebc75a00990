package view

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"github.com/terrace-iac/terrace/internal/lists"
)

// commentLimit keeps a summary within what GitHub takes for a comment. It counts bytes, which no
// count of characters exceeds.
const commentLimit = 65_000

// A document is Markdown that knows what did not fit.
type document struct {
	text    strings.Builder
	limit   int
	leftOut []string
}

// room is what is left once the note on what was left out has its place.
func (d *document) room() int { return d.limit - 1000 - d.text.Len() }

// section adds as many items as fit into share bytes, between head and foot. If none does, nothing is added.
func (d *document) section(head string, items []string, foot string, share int, noun string) {
	var body strings.Builder
	room, missing := min(share, d.room())-len(head)-len(foot)-40, 0
	for _, item := range items {
		if body.Len()+len(item) > room {
			missing++
		} else {
			body.WriteString(item)
		}
	}
	if body.Len() > 0 {
		d.text.WriteString("\n" + head + body.String() + foot)
	}
	if missing > 0 && body.Len() > 0 {
		fmt.Fprintf(&d.text, "\n_And %d more._\n", missing)
	}
	d.omit(missing, noun)
}

func (d *document) omit(n int, noun string) {
	if n > 0 {
		d.leftOut = append(d.leftOut, plural(n, noun))
	}
}

func (d *document) bytes() []byte {
	if len(d.leftOut) > 0 {
		fmt.Fprintf(&d.text, "\n> **Left out to fit a comment:** %s. The HTML and JSON summaries have more.\n", strings.Join(d.leftOut, ", "))
	}
	return []byte(d.text.String())
}

// mdName shows a name as code, where nothing is markup, a link or a mention. It is safe in a table.
func mdName(name string) string {
	name = defuse(clipBytes(oneLine(name), 500))
	if strings.TrimSpace(name) == "" {
		return ""
	}
	if !strings.ContainsAny(name, "`|<") {
		return "`" + name + "`"
	}
	return "<code>" + entities(name) + "</code>"
}

// entities writes all ASCII but letters, digits and a few signs as character references.
func entities(text string) string {
	var out strings.Builder
	for _, c := range text {
		if c > unicode.MaxASCII || unicode.IsLetter(c) || unicode.IsDigit(c) || strings.ContainsRune(" /-,", c) {
			out.WriteRune(c)
		} else {
			fmt.Fprintf(&out, "&#%d;", c)
		}
	}
	return out.String()
}

var plainWord = regexp.MustCompile(`^[\pL\pN]+([-'][\pL\pN]+)*$`)

// quotedCommand matches what a message has in backticks, or a command that ends one of its lines.
var quotedCommand = regexp.MustCompile("`([^`\n]+)`|(?m:(?:: |^ +)(terrace .*)$)")

// mdProse shows a message within a line. A command becomes one piece of code.
func mdProse(text string) string {
	text = clipBytes(cleanText(text), 3000)
	var parts []string
	at := 0
	for _, span := range quotedCommand.FindAllStringSubmatchIndex(text, -1) {
		from, to, before := span[2], span[3], span[0]
		if from < 0 {
			from, to, before = span[4], span[5], span[4]
		}
		rest := strings.TrimLeft(text[span[1]:], ".,;:")
		end := len(text) - len(rest)
		parts, at = append(parts, mdWords(text[at:before]), mdName(text[from:to])+text[span[1]:end]), end
	}
	return strings.Join(lists.Filter(append(parts, mdWords(text[at:])), func(part string) bool { return part != "" }), " ")
}

// mdWords makes code of each word that is more than a word.
func mdWords(text string) string {
	words := strings.Fields(text)
	for i, word := range words {
		core := strings.TrimRight(word, ".,;:)")
		end := word[len(core):]
		if core = strings.TrimPrefix(core, "("); core == "" {
			words[i] = mdName(word)
		} else if !plainWord.MatchString(core) {
			words[i] = word[:len(word)-len(core)-len(end)] + mdName(core) + end
		}
	}
	return strings.Join(words, " ")
}

func clipBytes(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}

var backticks = regexp.MustCompile("`{3,}")

// mdBlock fences clean lines, as many as fit into about limit bytes, and says whether that is all.
func mdBlock(language string, lines []string, limit int) (block string, whole bool) {
	var body strings.Builder
	whole = true
	for i, line := range lines {
		short := clipBytes(line, 1000)
		if whole = whole && short == line; body.Len()+len(short) > limit {
			fmt.Fprintf(&body, "… %s left out\n", plural(len(lines)-i, "line"))
			whole = false
			break
		}
		// GitLab runs a comment's lines that begin with a slash, and finds fences by rules of its own.
		if strings.HasPrefix(short, "/") || strings.HasPrefix(short, "`") {
			short = " " + short
		}
		body.WriteString(defuse(short) + "\n")
	}
	fence := "```"
	for _, run := range backticks.FindAllString(body.String(), -1) {
		fence = strings.Repeat("`", max(len(fence), len(run)+1))
	}
	return fence + language + "\n" + body.String() + fence + "\n", whole
}

// mdFold hides Markdown behind a title, which is HTML.
func mdFold(title, body string) string { return foldStart(title) + body + foldEnd }

func foldStart(title string) string { return "<details><summary>" + title + "</summary>\n\n" }

const foldEnd = "\n</details>\n"

func htmlName(name string) string {
	return "<code>" + entities(clipBytes(oneLine(name), 500)) + "</code>"
}

func mdRow(cells ...string) string { return "| " + strings.Join(cells, " | ") + " |\n" }
