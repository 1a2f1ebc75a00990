package source

import (
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestParse(t *testing.T) {
	local := func(root, subdir string) Source { return Source{Root: root, Subdir: subdir, Local: true} }
	remote := func(root, subdir string) Source { return Source{Root: root, Subdir: subdir} }
	for raw, want := range map[string]Source{
		".":                       local("/live/app", ""),
		"modules/a":               local("/live/app/modules/a", ""),
		"..//x":                   local("/live", "x"),
		"../../m///a/./b//c/":     local("/m", "a/b/c"),
		"/m//":                    local("/m", ""),
		"//m/a":                   local("/m/a", ""),
		"/é 100%/why?/#1//a":      local("/é 100%/why?/#1", "a"),
		"../m//vpc?ref=v1":        local("/live/m", "vpc"),
		"file:///my%20m//a":       local("/my m", "a"),
		"file::../m":              local("/live/m", ""),
		"../m 1.tar.gz//a":        remote("file:///live/m%201.tar.gz", "a"),
		"/blob?archive=zip":       remote("file:///blob?archive=zip", ""),
		"git::../repo//a?ref=v1":  remote("git::file:///live/repo?ref=v1", "a"),
		"git::file:///repo//a":    remote("git::file:///repo", "a"),
		"git://example.com/r":     remote("git::git://example.com/r", ""),
		"git@example.com:o/r.git": remote("git::ssh://git@example.com/o/r.git", ""),

		"git::git@example.com:o/r//a?ref=f/x":                remote("git::ssh://git@example.com/o/r?ref=f/x", "a"),
		"git::ssh://git@example.com:22/r//a?ref=v1&depth=1":  remote("git::ssh://git@example.com:22/r?depth=1&ref=v1", "a"),
		"git::https://example.com/r.git?ref=a//b":            remote("git::https://example.com/r.git?ref=a//b", ""),
		"git::codecommit::eu-west-1://dev@r//a":              remote("git::codecommit::eu-west-1://dev@r", "a"),
		"github.com/o/r":                                     remote("git::https://github.com/o/r.git", ""),
		"git::github.com/o/r.git//a?ref=v1":                  remote("git::https://github.com/o/r.git?ref=v1", "a"),
		"bitbucket.org/o/r/a//b":                             remote("git::https://bitbucket.org/o/r.git", "a/b"),
		"gitlab.com/o/team/r.git//a":                         remote("git::https://gitlab.com/o/team/r.git", "a"),
		"https://github.com/o/r.git//a?ref=v1":               remote("git::https://github.com/o/r.git?ref=v1", "a"),
		"https://github.com/o/r/archive/v1.zip//r-1":         remote("https://github.com/o/r/archive/v1.zip", "r-1"),
		"https://example.com/get?z=1&archive=tgz&a=%2f":      remote("https://example.com/get?z=1&archive=tgz&a=%2f", ""),
		"tfr:///o/vpc/aws//modules/a?version=1.2.3":          remote("tfr:///o/vpc/aws?version=1.2.3", "modules/a"),
		"tfr://example.com:8443/o/vpc/aws?version=>= 1, < 2": remote("tfr://example.com:8443/o/vpc/aws?version=>= 1, < 2", ""),
		"b.s3.eu-west-1.amazonaws.com/m.zip//a":              remote("s3::https://b.s3.eu-west-1.amazonaws.com/m.zip", "a"),
	} {
		if got, err := Parse(raw, "/live/app"); err != nil || got != want {
			t.Errorf("Parse(%q) = %#v, %v; want %#v", raw, got, err, want)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for raw, want := range map[string]string{
		" ":                         "empty",
		"../m//a/../../b":           "leads out",
		"hg::https://example.com/r": "hg:: is not supported",
		"gcs::https://example.com/storage/v1/b/m": "write gcs::https://www.googleapis.com",
		"www.googleapis.com/storage/v1/b":         "write gcs::https://www.googleapis.com",
		"oci://example.com/m:1.0":                 "with either ?tag=NAME",
		"oci://example.com/m?tags=1":              `Did you mean "tag"`,
		"git::ext::true":                          "git::ext:: is not supported",
		"git::ssh://git@example.com:o/r":          "host/path",
		"git::ssh://-x/r":                         "dash",
		"git::ssh://u:hunter2@example.com/r":      "use a key",
		"git::https://u:hunter2%0A@h/r":           "control character",
		"git::https://u:hunter2/x@h/r":            "not a valid URL",
		"git::https://u:hunter2?x@h/r":            "not a valid URL",
		"git::https://h/r?ref=--help":             "not the name of a branch",
		"git::https://h/r?ref=^main":              "not the name of a branch",
		"git::https://h/r?ref=a:b":                "not the name of a branch",
		"git::https://u:x@hunter2/@h/r":           "where the password ends",
		"git::https://h/r?depth=x":                "depth",
		"git::https://h/r?rev=v1":                 `Did you mean "ref"?`,
		"git::https://h/r?password=hunter2":       "only the parameters",
		"tfr://o/vpc/aws?version=1":               "tfr:///NAMESPACE",
		"tfr:///o/../aws?version=1":               "tfr:///NAMESPACE",
		"tfr:///o/vpc/aws?version=../x":           "neither a version",
		"https://h/m?archive=rar&sig=hunter2":     "archive=rar is not supported",
		"https://h/m.zip?checksum=sha256:abcd":    "TYPE:HEX",
		"https://h/m?checksum=md5:00":             "needs an archive",
		"s3::https://s3.amazonaws.com/bucket":     "BUCKET",
	} {
		_, err := Parse(raw, "/live")
		wantError(t, err, want)
	}
}

func TestString(t *testing.T) {
	for raw, want := range map[string]string{
		"/m//a":                                     "/m/a",
		"git::https://u:p@h/r//a?ref=v1":            "git::https://***@h/r//a?ref=v1",
		"git::https://token@h/r":                    "git::https://***@h/r",
		"git@h:o/r?sshkey=a2V5&ref=vpc@1":           "git::ssh://git@h/o/r?ref=vpc@1&sshkey=***",
		"https://h/m.zip?X-Amz-Signature=s&bare":    "https://h/m.zip?X-Amz-Signature=***&***",
		"s3::https://h/b/k?aws_access_key_secret=s": "s3::https://h/b/k?aws_access_key_secret=***",
		"tfr:///o/m/aws?version=~%3E1.2":            "tfr:///o/m/aws?version=~>1.2",
	} {
		if got := mustParse(t, raw).String(); got != want {
			t.Errorf("%q shows as %q, want %q", raw, got, want)
		}
	}
}

func TestPinned(t *testing.T) {
	for raw, want := range map[string]bool{
		"../m": true, "../m.zip": true,
		"github.com/o/r?ref=v1.0.0": true, "github.com/o/r?ref=1a2b3c4": true,
		"github.com/o/r": false, "github.com/o/r?ref=try-it": false, "github.com/o/r?ref=main": false, "github.com/o/r?ref=refs/heads/v1": false,
		"tfr:///o/m/aws?version=1.2.3": true, "tfr:///o/m/aws?version==1.2.3": true,
		"tfr:///o/m/aws?version=~>1.2": false, "tfr:///o/m/aws": false,
		"https://h/m-1.2.zip": true, "https://h/m.zip?checksum=" + strings.Repeat("0", 64): true,
		"https://h/m.zip": false, "s3::https://h/b/m.zip?version=abc": true,
	} {
		if got := newFetcher(t).Pinned(mustParse(t, raw)); got != want {
			t.Errorf("%q: Pinned() = %v", raw, got)
		}
	}
}

func TestRewrite(t *testing.T) {
	sourceMap := map[string]string{"git::ssh://git@h/m.git": "/local/", "git@h:o/vpc.git": "github.com/o/all?ref=dev", "..": "/up"}
	for _, c := range []struct {
		raw, override string
		keepSubdir    bool
		want          string
	}{
		{"git::ssh://git@h/m.git//net/vpc?ref=v1", "", false, "/local//net/vpc"},
		{"git::ssh://git@h/m.git.old//vpc", "", false, "git::ssh://git@h/m.git.old//vpc"},
		{"git@h:o/vpc.git?ref=f/x", "", false, "github.com/o/all//vpc?ref=dev"},
		{"..//a", "", true, "/up//a"},
		{"..//a", "/alt//b", false, "/alt//b"},
		{"", "/alt", false, "/alt"},
		{"", "/alt", true, ""},
		{"..//a", "/alt/", true, "/alt//a"},
		{"..//a", "/alt//b", true, "/alt//b//a"},
		{"../../modules/vpc.v2", "/alt", true, "/alt//vpc"},
	} {
		if got, err := Rewrite(c.raw, c.override, c.keepSubdir, sourceMap); err != nil || got != c.want {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
	_, err := Rewrite(".", "/alt", true, nil)
	wantError(t, err, "mark it with //")
}

func TestNoSecretIsShown(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		noise := rapid.StringMatching(`[a-z0-9/:@?#%&= +]{0,3}`)
		text := noise.Draw(t, "before") + secret + noise.Draw(t, "after")
		raw := rapid.SampledFrom([]string{
			"git::https://" + url.UserPassword("user", text).String() + "@h/r//a?ref=v1",
			"git::https://" + url.User(text).String() + "@h/r?depth=x",
			"git::https://user:x" + strings.NewReplacer("///", "/", "//", "/").Replace(text) + "@h/r",
			"git@h:o/r?sshkey=" + url.QueryEscape(text),
			"https://h/m.zip?token=" + url.QueryEscape(text),
			"ftp://h/m.zip?token=" + url.QueryEscape(text),
		}).Draw(t, "raw")
		s, err := Parse(raw, "/live")
		shown := s.String()
		if err != nil {
			shown = err.Error()
		}
		if strings.Contains(shown, secret) {
			t.Fatalf("%q shows as %q", raw, shown)
		}
	})
}

// FuzzParse holds that a subdirectory never escapes, and that a canonical form is stable.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"../m//a", "/m.zip//a/..?checksum=0", "git::git@h:o/r//a?ref=v1", "github.com/o/r/../../x", "tfr:///a/b/c//d?version=1",
		"https://u:p@h/m?archive=zip", "s3::https://h/b/k", "file:///a%20b//c", "git::codecommit::r://x",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, raw string) {
		s, err := Parse(raw, "/live")
		if err != nil {
			return
		}
		if s.Subdir != "" && !filepath.IsLocal(s.Subdir) {
			t.Fatalf("%q escapes to %q", raw, s.Subdir)
		}
		if s.Local {
			if !filepath.IsAbs(s.Root) {
				t.Fatalf("%q has the relative root %q", raw, s.Root)
			}
			return
		}
		if a, err := parseAddress(s.Root); err != nil || a.prefix()+a.url.String() != s.Root {
			t.Fatalf("%q became %q, which reads back as %+v, %v", raw, s.Root, a, err)
		}
	})
}
