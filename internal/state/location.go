package state

import (
	"path/filepath"
	"strings"

	"github.com/terrace-iac/terrace/internal/diag"
	"github.com/terrace-iac/terrace/internal/process"
)

// Location is where one state lies. It holds no secret. Settings that lead to one state give equal
// Locations, short of two host names for one server. The zero value is a place that is not known.
type Location struct {
	// Place is an absolute path, or a URL such as s3://bucket/key.
	Place string
	// Query is a digest of the query of an HTTP address.
	Query string
	// Server says which server or cloud the place is in, if that is not the usual one.
	Server string
}

// Known reports whether l names a place.
func (l Location) Known() bool { return l.Place != "" }

// IsFile reports whether the state is a file on this machine.
func (l Location) IsFile() bool { return filepath.IsAbs(l.Place) }

// Host returns the scheme with the bucket or the server, such as s3://bucket, or "" for a file.
func (l Location) Host() string {
	scheme, rest, remote := strings.Cut(l.Place, "://")
	if !remote || l.IsFile() {
		return ""
	}
	host, _, _ := strings.Cut(rest, "/")
	return scheme + "://" + host
}

// String is the form in which the journal and bundles keep a location.
func (l Location) String() string {
	text := l.Place
	if l.Query != "" {
		text += " (query " + l.Query + ")"
	}
	if l.Server != "" {
		text += " (at " + l.Server + ")"
	}
	return text
}

// Shown is the form for a message.
func (l Location) Shown() string {
	if l.IsFile() {
		return diag.Path(l.Place)
	}
	return l.String()
}

// ParseLocation undoes String.
func ParseLocation(text string) (l Location) {
	if filepath.IsAbs(text) {
		return Location{Place: text}
	}
	text, l.Server = cutNote(text, "at")
	l.Place, l.Query = cutNote(text, "query")
	return l
}

// cutNote takes a remark in brackets off the end of a text.
func cutNote(text, word string) (rest, note string) {
	start := strings.LastIndex(text, " ("+word+" ")
	if start < 0 || !strings.HasSuffix(text, ")") {
		return text, ""
	}
	return text[:start], text[start+len(word)+3 : len(text)-1]
}

// WorkspaceAt returns the workspace whose state the backend would keep at a location, if any.
func (c Backend) WorkspaceAt(location Location, env process.Env) (workspace string, ok bool) {
	if location.Known() && c.Location(Default, env) == location {
		return Default, true
	}
	const wildcard = "any-workspace-at-all"
	before, after, varies := strings.Cut(c.Location(wildcard, env).String(), wildcard)
	varies = varies && c.Location(wildcard, env).Server == location.Server
	workspace, starts := strings.CutPrefix(location.String(), before)
	workspace, ends := strings.CutSuffix(workspace, after)
	return workspace, varies && starts && ends && workspace != "" && !strings.ContainsAny(workspace, `/\`)
}
