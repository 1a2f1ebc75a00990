// Package source understands the address of a module, and fetches what it names.
//
// Parse and Rewrite work on text alone. A Fetcher downloads from git, a registry, HTTP or a bucket
// into a cache that stacks, runs and processes share. What it downloads is not trusted: it cannot
// write, or link, outside its own folder.
package source

import (
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"
)

// Source is a parsed module address.
type Source struct {
	// Root is an absolute folder if Local, else a canonical address with its query. It may hold
	// credentials: show String instead.
	Root string
	// Subdir is the module's folder below Root: clean, slash-separated, and "" for Root itself.
	Subdir string
	Local  bool
}

// String returns the source for people to read, with passwords, tokens and keys hidden.
func (s Source) String() string {
	if s.Local {
		return filepath.Join(s.Root, filepath.FromSlash(s.Subdir))
	}
	a, err := parseAddress(s.Root)
	if err != nil {
		return joinSubdir(redactText(s.Root), s.Subdir)
	}
	return joinSubdir(a.prefix()+redactURL(a.url), s.Subdir)
}

// File returns the path of the archive if the source is one on this machine, and else "".
func (s Source) File() string {
	if a, err := parseAddress(s.Root); err == nil && !s.Local && a.kind == kindFile {
		return pathOfURL(a.url)
	}
	return ""
}

// exactVersion returns the one version that a constraint names, or "" if it allows several.
func exactVersion(constraint string) string {
	text := strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(constraint), "="))
	if _, err := version.NewVersion(text); err != nil {
		return ""
	}
	return text
}

const hidden = "***"

// publicParams are the query parameters known to hold no secret.
var publicParams = []string{"ref", "depth", "version", "archive", "checksum", "region", "aws_profile", "tag", "digest"}

func redactURL(u *url.URL) string {
	shown := *u
	shown.RawQuery, shown.ForceQuery, shown.Fragment = "", false, ""
	text := shown.String()
	// Over HTTP a token often stands in the place of the user's name.
	if _, hasPassword := u.User.Password(); u.User != nil && (hasPassword || isHTTP(u)) {
		text = strings.Replace(text, u.User.String()+"@", hidden+"@", 1)
	}
	return text + redactQuery(u.RawQuery)
}

// redactText hides whatever could be a secret in an address that may not parse.
func redactText(raw string) string {
	if at := strings.LastIndex(raw, "@"); at >= 0 {
		start := 0
		if i := strings.Index(raw[:at], "://"); i >= 0 {
			start = i + len("://")
		}
		if strings.Contains(raw[start:at], "?") { // a password or a query: neither side is safe to show
			return raw[:start] + hidden
		}
		if raw[start:at] != "git" {
			raw = raw[:start] + hidden + raw[at:]
		}
	}
	base, query, _ := strings.Cut(raw, "?")
	return base + redactQuery(query)
}

func redactQuery(query string) string {
	if query == "" {
		return ""
	}
	pairs := strings.Split(query, "&")
	for i, pair := range pairs {
		name, text, hasValue := strings.Cut(pair, "=")
		switch {
		case !hasValue:
			pairs[i] = hidden
		case !slices.Contains(publicParams, name) || strings.HasPrefix(text, "file"):
			pairs[i] = name + "=" + hidden
		default:
			if plain, err := url.PathUnescape(text); err == nil && !hasControl(plain) {
				pairs[i] = name + "=" + plain
			}
		}
	}
	return "?" + strings.Join(pairs, "&")
}
