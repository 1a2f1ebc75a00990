package glob

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

const special = "*?[{"

// Base returns the folder in which a search for a pattern of paths starts, or the path that it spells out.
func Base(pattern string) string {
	if i := strings.IndexAny(pattern, special); i >= 0 {
		return filepath.Dir(pattern[:i] + "_")
	}
	return pattern
}

// starsWithinName finds a ** that is not a whole step of the path.
var starsWithinName = regexp.MustCompile(`[^/]\*\*|\*\*[^/]`)

// Files returns the files that an absolute pattern matches, and a pattern for doublestar that matches them
// and all that might join them. Between wildcards, /**/ stands for one folder or more.
func Files(pattern string) (files []string, wider string, err error) {
	wider = filepath.ToSlash(pattern)
	re, err := compile(wider, !strings.ContainsAny(strings.Replace(wider, "**", "", 1), special))
	if err != nil {
		return nil, "", err
	}
	if starsWithinName.MatchString(wider) {
		wider = filepath.ToSlash(filepath.Join(Base(pattern), "**"))
	}
	files, err = doublestar.FilepathGlob(wider, doublestar.WithFilesOnly())
	files = slices.DeleteFunc(files, func(file string) bool { return !re.MatchString(filepath.ToSlash(file)) })
	slices.SortFunc(files, func(a, b string) int { // as a walk finds them
		return slices.Compare(strings.Split(a, string(filepath.Separator)), strings.Split(b, string(filepath.Separator)))
	})
	return slices.Compact(files), wider, err
}
