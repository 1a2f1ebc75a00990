package tree

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/terrace-iac/terrace/internal/glob"
	"github.com/terrace-iac/terrace/internal/suggest"
)

// A filter is terms joined by |, each of which narrows the result of those before it.
type filter struct {
	text  string
	terms []term
	// lenient is set if it may match nothing: a file of filters serves every folder.
	lenient bool
	// boundary serves the terms that name no folder to follow the graph within.
	boundary string
}

// A term is [!][N...][^]TARGET[...N], with (FOLDER) allowed in the place of N.
type term struct {
	negated    bool
	key, value string // key is an attribute, "path" or "git"
	// How many steps to follow the graph: 0 is none, and -1 all.
	downstream, upstream int
	withoutTarget        bool
	// The folders that the graph is followed within, or "".
	downstreamIn, upstreamIn string
}

func (t term) followsGraph() bool { return t.upstream != 0 || t.downstream != 0 || t.withoutTarget }

var (
	attributes       = []string{"name", "type", "external", "reading", "source"}
	downstreamPrefix = regexp.MustCompile(`^(?:\(([^()]*)\)|(\d{0,6}))\.\.\.`)
	upstreamSuffix   = regexp.MustCompile(`\.\.\.(?:\(([^()]*)\)|(\d{0,6}))$`)
)

func parseFilter(text string) (filter, error) {
	f := filter{text: text}
	for _, part := range splitTerms(text) {
		t, err := parseTerm(strings.TrimSpace(part))
		if err != nil {
			return f, fmt.Errorf("invalid filter %q: %w", text, err)
		}
		f.terms = append(f.terms, t)
	}
	return f, nil
}

// splitTerms cuts at each | that is not in braces or brackets.
func splitTerms(text string) []string {
	var parts []string
	depth, start := 0, 0
	for i, c := range text {
		switch {
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
		case c == '|' && depth <= 0:
			parts, start = append(parts, text[start:i]), i+1
		}
	}
	return append(parts, text[start:])
}

func parseTerm(text string) (term, error) {
	var t term
	for strings.HasPrefix(text, "!") {
		t.negated, text = !t.negated, strings.TrimSpace(text[1:])
	}
	if match := downstreamPrefix.FindStringSubmatch(text); match != nil && len(match[0]) < len(text) {
		t.downstreamIn, t.downstream, text = strings.TrimSpace(match[1]), steps(match[2]), text[len(match[0]):]
	}
	if match := upstreamSuffix.FindStringSubmatch(text); match != nil {
		t.upstreamIn, t.upstream, text = strings.TrimSpace(match[1]), steps(match[2]), text[:len(text)-len(match[0])]
	}
	text, t.withoutTarget = strings.CutPrefix(strings.TrimSpace(text), "^")
	key, value, assigned := strings.Cut(text, "=")
	switch {
	case text == "":
		return t, errors.New("a name, a path or an attribute is missing")
	case text[0] == '[' && text[len(text)-1] == ']':
		t.key, t.value = "git", text[1:len(text)-1]
	case text[0] == '{' && text[len(text)-1] == '}' && !strings.Contains(text, ","):
		t.key, t.value = "path", text[1:len(text)-1]
	case assigned && !strings.Contains(key, "/"):
		t.key, t.value = strings.TrimSpace(key), strings.TrimSpace(value)
		if !slices.Contains(attributes, t.key) {
			return t, fmt.Errorf("the attributes are %s, not %q.%s", strings.Join(attributes, ", "), t.key, suggest.Hint(t.key, attributes))
		}
	case strings.Contains(text, "/") || text == "." || text == "..":
		t.key, t.value = "path", text
	default:
		t.key, t.value = "name", text
	}
	return t, t.check()
}

func steps(digits string) int {
	if n, _ := strconv.Atoi(digits); n > 0 {
		return n
	}
	return -1
}

func (t term) check() error {
	switch {
	case t.value == "":
		return errors.New("a value is missing")
	case t.key == "type" && t.value != "unit" && t.value != "stack":
		return errors.New(`type is "unit" or "stack"`)
	case t.key == "external" && t.value != "true" && t.value != "false":
		return errors.New(`external is "true" or "false"`)
	case t.key == "git":
		if from, to, hasEnd := strings.Cut(t.value, "..."); strings.TrimSpace(from) == "" || (hasEnd && strings.TrimSpace(to) == "") {
			return errors.New("a git ref is missing, as in [main...HEAD]")
		}
		return nil
	}
	_, err := glob.Compile(t.value)
	return err
}
