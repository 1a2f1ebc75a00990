package review

import (
	"testing"

	"github.com/terrace-iac/terrace/internal/value"
)

func TestOnlyCommentsAndLayoutMayChangeUnderAReview(t *testing.T) {
	const planned = "a = 1\nb = <<E\n# text\nE\nc = \"x y\""
	for text, stale := range map[string]bool{
		"# why\na   = 1 // so\n\n/* and */ b = <<E\n# text\nE\nc = \"x y\"\n": false,
		"a = 2\nb = <<E\n# text\nE\nc = \"x y\"":                              true,
		"a = 1\nb = <<E\n# other\nE\nc = \"x y\"":                             true,
		"a = 1\nb = <<E\n# text\nE\nc = \"x  y\"":                             true,
		"# a = 1\nb = <<E\n# text\nE\nc = \"x y\"":                            true,
	} {
		b, now := Binding{Code: map[string]string{"root.hcl": digestOfCode(planned)}}, map[string]string{"root.hcl": digestOfCode(text)}
		if (len(b.CodeChanges(now)) > 0) != stale || !b.Reworded(now) {
			t.Errorf("%q: the changes are %q, and reworded is %v", text, b.CodeChanges(now), b.Reworded(now))
		}
	}
	// The first version of a bundle has only the digest of the text.
	first, now := Binding{Code: map[string]string{"root.hcl": value.Digest(planned)}}, map[string]string{"root.hcl": digestOfCode(planned)}
	if len(first.CodeChanges(now)) > 0 || first.Reworded(now) || len(first.CodeChanges(map[string]string{"root.hcl": digestOfCode("")})) == 0 {
		t.Error("a digest of the text alone is misread")
	}
}
