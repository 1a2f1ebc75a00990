package tree

import (
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/terrace-iac/terrace/internal/glob"
)

// spell writes a term in a form that leaves no doubt, if its value allows that.
func spell(t term) (string, bool) {
	depth := func(n int) string { return strings.TrimPrefix(strconv.Itoa(n), "-1") }
	text := map[string]string{"path": "{" + t.value + "}", "git": "[" + t.value + "]"}[t.key]
	if text == "" {
		text = t.key + "=" + t.value
	}
	if t.withoutTarget {
		text = "^" + text
	}
	if t.downstream != 0 {
		text = depth(t.downstream) + "..." + text
	}
	if t.upstream != 0 {
		text += "..." + depth(t.upstream)
	}
	if t.negated {
		text = "!" + text
	}
	clear := !strings.ContainsAny(t.value, "{}[]|,") && t.value == strings.TrimSpace(t.value) && !strings.HasSuffix(t.value, ".")
	return text, clear && (t.key == "git" || !strings.Contains(t.value, "..."))
}

func FuzzParseFilter(f *testing.F) {
	for _, seed := range []string{
		"vpc", "name=a*", "./envs/**", "{./a b}", "{a,b}", "![main...HEAD]", "2...^db...1", "...{./a}...", "a | !b | type=unit", "source=git::**?ref=v1",
		"", "|", "...", "......", "^", "!!!", "{", "}|{", "[", "[]", "[!]", "[z-a]", `a\`, "=", "9999999...a", "é/\xff", "reading=../[a-c].{json,yaml}",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := parseFilter(text)
		if err != nil {
			if !strings.Contains(err.Error(), strconv.Quote(text)) {
				t.Errorf("the error does not name the filter: %v", err)
			}
			return
		}
		for _, term := range parsed.terms {
			if term.value == "" || (term.key != "git" && !glob.Matcher(term.value)(term.value)) {
				t.Errorf("%q does not match its own text", term.value)
			}
			if spelled, clear := spell(term); clear {
				if again, err := parseTerm(spelled); err != nil || !reflect.DeepEqual(again, term) {
					t.Errorf("%+v, as %q, reads back as %+v, %v", term, spelled, again, err)
				}
			}
		}
	})
}
