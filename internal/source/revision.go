package source

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/terrace-iac/terrace/internal/fsys"
)

// A revision says how firmly a source names its content.
type revision string

const (
	// moving is whatever the server has now: a branch, a range of versions, a bare URL.
	moving revision = "moving"
	// release is a name that is meant to stay, though its owner can move it: a tag, a version in a URL.
	release revision = "release"
	// exact cannot change: a commit, a checksum, a registry's or a bucket's version.
	exact revision = "exact"
)

var (
	commitID    = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)
	versionLike = regexp.MustCompile(`\d+\.\d+|\bv\d+\b|[0-9a-f]{40}`)
	shortID     = regexp.MustCompile(`^[0-9a-f]{7,}$`)
)

// revision returns what the address tells. It is not sure of a git ref that is a name: only the
// remote knows a tag from a branch.
func (a address) revision() (r revision, sure bool) {
	switch ref := a.param("ref"); {
	case a.kind == kindGit && commitID.MatchString(ref):
		return exact, true
	case a.kind == kindGit && (strings.HasPrefix(ref, "refs/heads/") || strings.HasPrefix(ref, "origin/")):
		return moving, true
	case a.kind == kindGit && (versionLike.MatchString(ref) || shortID.MatchString(ref) || strings.HasPrefix(ref, "refs/tags/")):
		return release, false
	case a.kind == kindGit:
		return moving, false
	case a.kind == kindOCI && a.param("digest") != "":
		return exact, true
	case a.kind == kindOCI && versionLike.MatchString(a.param("tag")):
		return release, true
	case a.kind == kindOCI, a.kind == kindGCS && a.param("checksum") == "" && !versionLike.MatchString(a.inGCS().key):
		return moving, true
	case a.kind == kindRegistry && exactVersion(a.param("version")) == "":
		return moving, true
	case a.kind == kindRegistry, a.kind == kindFile, a.param("checksum") != "", a.kind == kindS3 && a.param("version") != "":
		return exact, true
	case a.param("version") != "" || versionLike.MatchString(a.url.Path):
		return release, true
	}
	return moving, true
}

// revision is that of the entry's address, with the remote's word where it has given one.
func (e entry) revision(a address) (r revision, sure bool) {
	if r, sure = a.revision(); sure {
		return r, true
	}
	dir, _ := e.current()
	text, _ := os.ReadFile(filepath.Join(e.dir, "revision"))
	if told, ok := strings.CutPrefix(string(text), filepath.Base(dir)+" "); ok {
		return revision(told), true
	}
	return r, false
}

// noteRevision keeps the remote's word on the content in dir. The caller holds the lock.
func (e entry) noteRevision(dir string, r revision) error {
	return fsys.Replace(filepath.Join(e.dir, "revision"), []byte(filepath.Base(dir)+" "+string(r)), 0o600)
}

// Pinned reports whether a source is local, or names a fixed revision. It asks no server, so of a git
// ref that has never been fetched it can only say whether it looks like a version or a commit.
func (f *Fetcher) Pinned(s Source) bool {
	if s.Local {
		return true
	}
	a, e, err := f.locate(s.Root)
	if err != nil {
		return s.File() != ""
	}
	r, _ := e.revision(a)
	return r != moving
}
