package source

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

var (
	forcedKind = regexp.MustCompile(`^([A-Za-z0-9]+)::`)
	urlScheme  = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]+://`) // one letter is a Windows drive
	scpLike    = regexp.MustCompile(`^([\w.~+-]+@[\w.-]+):/?(.*)$`)
	s3Host     = regexp.MustCompile(`^([a-z0-9.-]+\.)?s3([.-][a-z0-9.-]+)?\.amazonaws\.com(\.cn)?/`)
	localQuery = regexp.MustCompile(`\?[\w.-]+=`)

	// gitHosts may be written without git::, and without a scheme.
	gitHosts = []string{"github.com", "gitlab.com", "bitbucket.org"}
)

// Parse reads a module address in any of Terragrunt's forms. A relative path counts from baseDir.
// It touches neither disk nor network.
func Parse(raw, baseDir string) (Source, error) {
	s, err := parse(strings.TrimSpace(raw), baseDir)
	if err != nil {
		return Source{}, fmt.Errorf("source %q: %w", redactText(raw), err)
	}
	return s, nil
}

func parse(raw, baseDir string) (Source, error) {
	if raw == "" {
		return Source{}, errors.New("it is empty; give a folder or the address of a module")
	}
	root, subdir := splitSubdir(raw)
	root, inRepo := expandShorthand(root)
	subdir, err := cleanSubdir(path.Join(inRepo, subdir))
	if err != nil {
		return Source{}, err
	}
	force, rest := cutForced(root)
	if force == "file" {
		force, root = "", rest
	}
	if local, query, ok := localPath(rest, baseDir); ok && (force == "" || force == "git") {
		options, _ := url.ParseQuery(query)
		if force == "" && formatOfName(local) == "" && !options.Has("archive") {
			return Source{Root: local, Subdir: subdir, Local: true}, nil
		}
		root = strings.TrimSuffix(root, rest) + urlOfPath(local, query)
	}
	a, err := parseAddress(root)
	if err != nil {
		return Source{}, err
	}
	return Source{Root: a.prefix() + a.url.String(), Subdir: subdir}, nil
}

// splitSubdir takes the //subdir out of an address, and leaves the query on the root.
func splitSubdir(raw string) (root, subdir string) {
	base, query := cutQuery(raw)
	start := min(1, len(base)) // a path may begin with two slashes
	if i := strings.Index(base, "://"); i >= 0 {
		start = i + len("://")
	}
	i := strings.Index(base[start:], "//")
	if i < 0 {
		return raw, ""
	}
	return base[:start+i] + query, strings.TrimLeft(base[start+i:], "/")
}

// joinSubdir is the reverse of splitSubdir.
func joinSubdir(root, subdir string) string {
	if subdir == "" {
		return root
	}
	base, query := cutQuery(root)
	return strings.TrimRight(base, `/\`) + "//" + subdir + query
}

// cutQuery splits before the question mark, unless that is part of a folder's name.
func cutQuery(raw string) (base, query string) {
	i := strings.Index(raw, "?")
	if filepath.IsAbs(raw) || strings.HasPrefix(raw, ".") {
		i = -1
		if found := localQuery.FindStringIndex(raw); found != nil {
			i = found[0]
		}
	}
	if i < 0 {
		return raw, ""
	}
	return raw[:i], raw[i:]
}

func cutForced(root string) (force, rest string) {
	if m := forcedKind.FindStringSubmatch(root); m != nil {
		return m[1], root[len(m[0]):]
	}
	return "", root
}

func cleanSubdir(subdir string) (string, error) {
	clean := path.Clean(filepath.ToSlash(subdir))
	if clean == "." {
		return "", nil
	}
	if !filepath.IsLocal(filepath.FromSlash(clean)) {
		return "", errors.New("the path after // leads out of the source; move the // further left")
	}
	return clean, nil
}

// expandShorthand writes out the forms that lack a scheme. On a well-known git host, the path may
// go on past the repository: that part is returned as inRepo.
func expandShorthand(root string) (expanded, inRepo string) {
	force, rest := cutForced(root)
	mayBeGit := force == "" || force == "git"
	switch {
	case mayBeGit && scpLike.MatchString(rest):
		return scpLike.ReplaceAllString(rest, "git::ssh://$1/$2"), ""
	case (force == "" || force == "s3") && s3Host.MatchString(rest):
		return "s3::https://" + rest, ""
	case (force == "" || force == "gcs") && strings.HasPrefix(rest, "www.googleapis.com/storage/"):
		return "gcs::https://" + rest, ""
	case !mayBeGit:
		return root, ""
	}
	base, query := cutQuery(rest)
	if force == "" && formatOfName(base) == "" && !strings.Contains(query, "archive=") {
		base = strings.TrimPrefix(strings.TrimPrefix(base, "https://"), "http://")
	}
	parts := strings.Split(strings.TrimRight(base, "/"), "/")
	if !slices.Contains(gitHosts, parts[0]) || len(parts) < 3 {
		return root, ""
	}
	// GitLab nests groups, and then only ".git" shows where the repository's name ends.
	end := max(3, 1+slices.IndexFunc(parts, func(part string) bool { return strings.HasSuffix(part, ".git") }))
	repo := strings.TrimSuffix(strings.Join(parts[:end], "/"), ".git")
	return "git::https://" + repo + ".git" + query, strings.Join(parts[end:], "/")
}

// localPath returns the absolute path that text names, if it is a path or a file URL.
func localPath(text, baseDir string) (abs, query string, ok bool) {
	base, query := cutQuery(text)
	if rest, isURL := strings.CutPrefix(base, "file://"); isURL {
		if plain, err := url.PathUnescape(rest); err == nil {
			rest = plain
		}
		base = pathOfURL(&url.URL{Path: rest})
	} else if urlScheme.MatchString(text) || forcedKind.MatchString(text) {
		return "", "", false
	}
	if !filepath.IsAbs(base) {
		base = filepath.Join(baseDir, base)
	}
	abs, err := filepath.Abs(base)
	return abs, strings.TrimPrefix(query, "?"), err == nil
}

func urlOfPath(abs, query string) string {
	u := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(abs), "/"), RawQuery: query}
	return u.String()
}

func pathOfURL(u *url.URL) string {
	if drive := strings.TrimPrefix(u.Path, "/"); filepath.VolumeName(drive) != "" {
		return filepath.FromSlash(drive)
	}
	return filepath.FromSlash(u.Path)
}

func hasControl(text string) bool { return strings.ContainsFunc(text, unicode.IsControl) }
