package config

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/terrace-iac/terrace/internal/diag"
)

// Pattern is a regular expression on an error's text. A leading ! in the file negates it.
type Pattern struct {
	*regexp.Regexp
	Negated bool
	// needs are texts that every match holds. Looking for them is far quicker than matching.
	needs []string
}

func compilePattern(text string) (Pattern, error) {
	text, negated := strings.CutPrefix(text, "!")
	re, err := regexp.Compile(text)
	if err != nil {
		return Pattern{}, err
	}
	p := Pattern{Regexp: re, Negated: negated}
	parsed, _ := syntax.Parse(text, syntax.Perl) // it has compiled
	parts := []*syntax.Regexp{parsed}
	if parsed.Op == syntax.OpConcat {
		parts = parsed.Sub
	}
	for _, part := range parts {
		if part.Op == syntax.OpLiteral && part.Flags&syntax.FoldCase == 0 && !slices.Contains(part.Rune, '\uFFFD') {
			p.needs = append(p.needs, string(part.Rune))
		}
	}
	return p, nil
}

// Matches reports whether the first of the patterns to match text is not a negated one.
func Matches(patterns []Pattern, text string) bool {
	lacks := func(need string) bool { return !strings.Contains(text, need) }
	for _, p := range patterns {
		if !slices.ContainsFunc(p.needs, lacks) && p.MatchString(text) {
			return !p.Negated
		}
	}
	return false
}

// IgnoreFor returns the rule that ignores an error with this text, or nil.
func (c *Config) IgnoreFor(text string) *Ignore {
	if i := slices.IndexFunc(c.Ignores, func(rule Ignore) bool { return Matches(rule.Patterns, text) }); i >= 0 {
		return &c.Ignores[i]
	}
	return nil
}

func (b *block) patterns(name string) ([]Pattern, error) {
	var list []Pattern
	for _, text := range b.texts(name) {
		p, err := compilePattern(text)
		if err != nil {
			return nil, diag.At(b.attrs[name].place, "Invalid pattern", err.Error()+`. For any error, write ".*".`)
		}
		list = append(list, p)
	}
	return list, nil
}
