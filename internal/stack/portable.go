package stack

import (
	"path/filepath"
	"regexp"
	"strings"

	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/lists"
)

// rootMark stands for the top of the tree in portable text.
const rootMark = "<root>"

// Portable returns text with the tree's own path replaced, so that it is the same in every checkout.
func (l *Locator) Portable(text string) string { return l.portable()(text) }

// Concrete undoes Portable for this checkout.
func (l *Locator) Concrete(text string) string {
	return strings.ReplaceAll(text, rootMark, fsys.Physical(l.Root))
}

// replaceRoot replaces the root as a whole path or the start of one, so that /app leaves modules/app alone.
func replaceRoot(root, actual string) func(string) string {
	if root == filepath.Dir(root) {
		return func(text string) string { return text }
	}
	var forms []string
	for _, form := range lists.Distinct([]string{fsys.Physical(root), root, fsys.Physical(actual), actual}) {
		forms = append(forms, regexp.QuoteMeta(form), regexp.QuoteMeta(filepath.ToSlash(form)))
	}
	pattern := regexp.MustCompile(`(^|[^\w.-])(?:` + strings.Join(forms, "|") + `)($|[^\w.-])`)
	return func(text string) string { return pattern.ReplaceAllString(text, "${1}"+rootMark+"${2}") }
}
