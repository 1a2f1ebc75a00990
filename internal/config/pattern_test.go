package config

import (
	"testing"

	"pgregory.net/rapid"
)

func TestTheQuickWayToMatchGivesWhatTheExpressionGives(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p, err := compilePattern(rapid.StringMatching(`(\(\?[is]\))?(ab|a|B|\.\*|\?|\||\(a\|b\)|\^|\\n){0,6}`).Draw(t, "pattern"))
		if err != nil {
			t.Skip()
		}
		if text := rapid.StringMatching(`[abAB\n]{0,8}`).Draw(t, "text"); Matches([]Pattern{p}, text) != p.MatchString(text) {
			t.Fatalf("it needs %q", p.needs)
		}
	})
}
