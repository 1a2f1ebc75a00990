package source

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/go-version"
	svchost "github.com/hashicorp/terraform-svchost"

	"github.com/terrace-iac/terrace/internal/suggest"
)

type kind int

const (
	kindGit kind = iota
	kindRegistry
	kindHTTP
	kindS3
	kindGCS
	kindOCI
	kindFile // an archive on this machine
)

// codeCommit is how git is told to use AWS's remote helper, the only one that a source may name.
const codeCommit = "codecommit::"

// address is the Root of a source that is not a local folder, taken apart and checked.
type address struct {
	kind   kind
	helper string // codeCommit or ""
	url    *url.URL
}

func parseAddress(root string) (address, error) {
	force, rest := cutForced(root)
	var a address
	if after, ok := strings.CutPrefix(rest, codeCommit); ok && force == "git" {
		a.helper, rest = codeCommit, after
	}
	if inner, _ := cutForced(rest); inner != "" {
		return a, unsupported(force + "::" + inner + "::")
	}
	if !slices.Contains([]string{"", "git", "s3", "gcs", "tfr", "http", "https"}, force) {
		return a, unsupported(force + "::")
	}
	var err error
	if a.url, err = url.Parse(rest); err != nil || a.url.Scheme == "" || a.url.Opaque != "" {
		// The parser's own message would quote the password.
		return a, errors.New("not a valid URL. Percent-encode special characters, and after a scheme write host/path, not host:path")
	}
	if _, err := url.ParseQuery(a.url.RawQuery); err != nil || a.url.Fragment != "" {
		return a, errors.New("not a valid URL. Percent-encode any #, ; or % in it")
	}
	if a.url.User != nil && isHTTP(a.url) && strings.Contains(a.url.EscapedPath(), "@") {
		return a, errors.New("cannot tell where the password ends. Write any @ in it, or in the path, as %40")
	}
	switch scheme := a.url.Scheme; {
	case force == "git" || (force == "" && (scheme == "git" || scheme == "ssh")):
		a.kind, err = kindGit, a.checkGit()
	case force == "s3":
		a.kind, err = kindS3, a.checkS3()
	case force == "gcs":
		a.kind, err = kindGCS, a.checkGCS()
	case scheme == "oci":
		a.kind, err = kindOCI, a.checkOCI()
	case scheme == "tfr":
		a.kind, err = kindRegistry, a.checkRegistry()
	case isHTTP(a.url) && a.url.Host != "":
		a.kind, err = kindHTTP, a.checkArchive()
	case scheme == "file":
		a.kind, err = kindFile, a.checkArchive()
	default:
		err = unsupported(scheme + "://")
	}
	return a, err
}

func unsupported(form string) error {
	return fmt.Errorf("%s is not supported. Use a local path, git::, tfr://, oci://, s3::https://, gcs::https:// or the URL of an archive", form)
}

func isHTTP(u *url.URL) bool { return u.Scheme == "https" || u.Scheme == "http" }

// prefix is what precedes the URL in the canonical form.
func (a address) prefix() string {
	switch a.kind {
	case kindGit:
		return "git::" + a.helper
	case kindS3:
		return "s3::"
	case kindGCS:
		return "gcs::"
	default:
		return ""
	}
}

// param returns a query parameter. A plus stays a plus, as in v1.0+build or in base64.
func (a address) param(name string) string {
	query, _ := url.ParseQuery(strings.ReplaceAll(a.url.RawQuery, "+", "%2B"))
	return query.Get(name)
}

// without returns the URL less some parameters. The others keep their order and spelling, which a
// signature may cover.
func (a address) without(names ...string) *url.URL {
	u := *a.url
	u.RawQuery = strings.Join(slices.DeleteFunc(strings.Split(u.RawQuery, "&"), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return slices.Contains(names, name)
	}), "&")
	u.ForceQuery = false
	return &u
}

// allowParams refuses a mistyped parameter, which would otherwise fetch another revision than the
// one meant, and puts the rest in order.
func (a address) allowParams(known ...string) error {
	for _, name := range slices.Sorted(maps.Keys(a.url.Query())) {
		if !slices.Contains(known, name) {
			if hint := suggest.Hint(name, known); hint != "" {
				return fmt.Errorf("unknown parameter %q.%s", name, hint)
			}
			return fmt.Errorf("it takes only the parameters %s", strings.Join(known, ", "))
		}
	}
	pairs := strings.Split(a.url.RawQuery, "&")
	slices.Sort(pairs)
	a.url.RawQuery = strings.Trim(strings.Join(pairs, "&"), "&")
	return nil
}

func (a address) checkGit() error {
	u, ref := a.url, a.param("ref")
	password, hasPassword := u.User.Password()
	switch {
	case a.helper == "" && !slices.Contains([]string{"https", "http", "ssh", "git", "file", "codecommit"}, u.Scheme):
		return unsupported("git::" + u.Scheme + "://")
	case u.Scheme != "file" && u.Host == "":
		return errors.New("the URL has no host")
	case strings.HasPrefix(u.Host, "-") || (!isHTTP(u) && strings.HasPrefix(u.User.Username(), "-")):
		return errors.New("a host or user cannot begin with a dash")
	case hasControl(u.User.Username() + password):
		return errors.New("the user or password holds a control character, such as a final newline")
	case hasPassword && !isHTTP(u):
		return errors.New("git takes a password only over HTTP; use a key")
	case strings.IndexAny(ref, "-+^") == 0 || strings.ContainsAny(ref, ":* ") || hasControl(ref):
		return fmt.Errorf("ref %q is not the name of a branch, tag or commit", ref)
	}
	if depth := a.param("depth"); depth != "" {
		if n, err := strconv.Atoi(depth); err != nil || n < 0 {
			return fmt.Errorf("depth %q is not a number of commits", depth)
		}
	}
	return a.allowParams("ref", "depth", "sshkey")
}

var registryModule = regexp.MustCompile(`^(/[0-9A-Za-z][\w.-]*){3}$`)

func (a address) checkRegistry() error {
	a.url.Path = strings.TrimSuffix(a.url.Path, "/")
	if !registryModule.MatchString(a.url.Path) || a.url.User != nil {
		return errors.New("write tfr://HOST/NAMESPACE/NAME/SYSTEM?version=1.2.3, or tfr:///NAMESPACE/... for the default registry")
	}
	if a.url.Host != "" {
		if _, err := svchost.ForComparison(a.url.Host); err != nil {
			return fmt.Errorf("invalid registry host: %w", err)
		}
	}
	if wanted := a.param("version"); wanted != "" {
		if _, err := version.NewConstraint(wanted); err != nil {
			return fmt.Errorf("version %q is neither a version nor a constraint such as ~> 1.2", wanted)
		}
	}
	return a.allowParams("version")
}

func (a address) checkArchive() error {
	if named := a.param("archive"); named != "" && named != "false" && a.format() == "" {
		return fmt.Errorf("archive=%s is not supported. Use one of %s", named, strings.Join(archiveFormats, ", "))
	}
	if a.param("checksum") == "" {
		return nil
	}
	if a.format() == "" {
		return errors.New("a checksum needs an archive; name its format, as in archive=zip")
	}
	_, err := parseChecksum(a.param("checksum"))
	return err
}

// format returns the kind of archive at the address, or "" if it is none.
func (a address) format() string {
	if named := a.param("archive"); named != "" {
		return formatOfName("." + named)
	}
	return formatOfName(a.url.Path)
}
