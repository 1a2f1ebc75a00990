package source

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/suggest"
)

// credentialHelper answers git from the environment, which keeps secrets off every command line.
const credentialHelper = `!f() { printf 'username=%s\npassword=%s\n' "$TERRACE_GIT_USERNAME" "$TERRACE_GIT_PASSWORD"; }; f`

// minSecret is the length below which hiding a word would only garble git's messages.
const minSecret = 6

var (
	// repositoryVariables are set when terrace runs in a git hook, and would aim our commands at
	// the user's own repository.
	repositoryVariables = []string{
		"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_NAMESPACE",
		"GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_PREFIX", "GIT_SHALLOW_FILE", "GIT_GRAFT_FILE", "GIT_QUARANTINE_PATH",
	}
	// needsHistory matches the failures of a one-commit fetch that a full clone may get past.
	needsHistory = regexp.MustCompile(`couldn't find remote ref|invalid refspec|unadvertised object|not our ref|shallow|mismatched algorithms`)
	userInURL    = regexp.MustCompile(`(https?://)[^/@\s]+@`)
)

// git runs git for one repository.
type git struct {
	dir, remote string
	env         process.Env
	secret      string
}

// fromGit returns what kind of ref the remote took a's for.
func (d *download) fromGit(ctx context.Context, a address, dir string) (revision, error) {
	remote := a.without("ref", "depth", "sshkey")
	g := git{dir: dir, env: d.env.With(process.Env{"LC_ALL": "C"})}
	for _, name := range repositoryVariables {
		delete(g.env, name)
	}
	if key := a.param("sshkey"); key != "" {
		file, err := saveKey(key)
		if err != nil {
			return "", err
		}
		defer os.Remove(file)
		g.env["TERRACE_GIT_KEY_FILE"] = file
		g.env["GIT_SSH_COMMAND"] = cmp.Or(g.env["GIT_SSH_COMMAND"], "ssh") + ` -i "$TERRACE_GIT_KEY_FILE"`
	}
	var user *url.Userinfo
	if isHTTP(remote) {
		user, remote.User = remote.User, nil
	}
	g.remote = a.helper + remote.String()
	if user == nil {
		return g.checkout(ctx, a.param("ref"))
	}
	return g.checkoutAs(ctx, user, "credential."+remote.Scheme+"://"+remote.Host, a.param("ref"))
}

// checkoutAs does what git would with the user in the URL: a name without a password is tried as
// a token, and then as the name for which the user's own credential helpers are asked.
func (g git) checkoutAs(ctx context.Context, user *url.Userinfo, section, ref string) (revision, error) {
	password, hasPassword := user.Password()
	g.secret = cmp.Or(password, user.Username())
	direct := g.with(section+".helper", "").with(section+".helper", credentialHelper)
	direct.env["TERRACE_GIT_USERNAME"], direct.env["TERRACE_GIT_PASSWORD"] = user.Username(), password
	r, err := direct.checkout(ctx, ref)
	if err != nil && !hasPassword && strings.Contains(err.Error(), "Authentication failed") {
		return g.with(section+".username", user.Username()).checkout(ctx, ref)
	}
	return r, err
}

// with returns g with one more setting, after those that the environment already holds.
func (g git) with(key, value string) git {
	count, _ := strconv.Atoi(g.env["GIT_CONFIG_COUNT"])
	g.env = g.env.With(process.Env{
		"GIT_CONFIG_COUNT":                        strconv.Itoa(count + 1),
		"GIT_CONFIG_KEY_" + strconv.Itoa(count):   key,
		"GIT_CONFIG_VALUE_" + strconv.Itoa(count): value,
	})
	return g
}

// checkout fills the folder with the files of ref. No history is kept, so it fetches one commit
// wherever the server allows, whatever depth the source asks for.
func (g git) checkout(ctx context.Context, ref string) (revision, error) {
	ref = cmp.Or(ref, "HEAD")
	got, err := g.fetchOne(ctx, ref)
	if err != nil && needsHistory.MatchString(err.Error()) {
		got, err = g.fetchAll(ctx, ref)
	}
	if err != nil {
		return "", err
	}
	if _, err := g.run(ctx, "checkout", "--quiet", "--force", "--detach", got.id, "--"); err != nil {
		return "", err
	}
	if _, statErr := os.Lstat(filepath.Join(g.dir, ".gitmodules")); statErr == nil {
		_, err = g.run(ctx, "submodule", "--quiet", "update", "--init", "--recursive")
	}
	return got.revision(ref), err
}

// A target is the object that a ref has led to.
type target struct {
	id          string
	tag, branch bool
}

func (t target) revision(ref string) revision {
	switch {
	case t.tag:
		return release
	case !t.branch && strings.HasPrefix(t.id, strings.ToLower(ref)):
		return exact
	}
	return moving
}

func (g git) fetchOne(ctx context.Context, ref string) (target, error) {
	if err := g.empty(); err != nil {
		return target{}, err
	}
	for _, args := range [][]string{
		{"init", "--quiet", "--template="},
		{"remote", "add", "--", "origin", g.remote},                               // submodules may be relative to it
		{"fetch", "--quiet", "--depth=1", "--no-tags", "--", "origin", ref + ":"}, // a bare "tag" is a keyword
	} {
		if _, err := g.run(ctx, args...); err != nil {
			return target{}, err
		}
	}
	// Its line is like "ID\t\ttag 'v1' of URL", by where the remote has the ref.
	line, err := os.ReadFile(filepath.Join(g.dir, ".git", "FETCH_HEAD"))
	id, about, _ := strings.Cut(string(line), "\t")
	_, about, _ = strings.Cut(about, "\t")
	return target{id: id, tag: strings.HasPrefix(about, "tag '"), branch: strings.HasPrefix(about, "branch '")}, err
}

func (g git) fetchAll(ctx context.Context, ref string) (target, error) {
	if err := g.empty(); err != nil {
		return target{}, err
	}
	if _, err := g.run(ctx, "clone", "--quiet", "--no-checkout", "--template=", "--origin=origin", "--", g.remote, "."); err != nil {
		return target{}, err
	}
	for _, name := range []string{ref, "origin/" + strings.TrimPrefix(ref, "refs/heads/")} {
		if id, err := g.run(ctx, "rev-parse", "--quiet", "--verify", name+"^{commit}"); err == nil {
			full, err := g.run(ctx, "rev-parse", "--quiet", "--verify", "--symbolic-full-name", name)
			tag := strings.HasPrefix(full, "refs/tags/")
			return target{id: id, tag: tag, branch: full != "" && !tag}, err
		}
	}
	tags, _ := g.run(ctx, "for-each-ref", "--format=%(refname:lstrip=2)", "refs/tags")
	branches, _ := g.run(ctx, "for-each-ref", "--format=%(refname:lstrip=3)", "refs/remotes")
	return target{}, fmt.Errorf("the repository has no branch, tag or commit %q.%s", ref, suggest.Hint(ref, strings.Fields(tags+" "+branches)))
}

func (g git) empty() error {
	if err := os.RemoveAll(g.dir); err != nil {
		return err
	}
	return os.MkdirAll(g.dir, 0o755)
}

func (g git) run(ctx context.Context, args ...string) (string, error) {
	// Housekeeping would go on in the background, in a folder that is about to be removed.
	args = append([]string{"-c", "gc.auto=0", "-c", "maintenance.auto=false", "-c", "core.fsmonitor="}, args...)
	out, err := process.Output(ctx, process.Command{Path: "git", Args: args, Dir: g.dir, Env: g.env})
	if exit, ok := errors.AsType[*process.ExitError](err); ok && exit.Stderr != "" {
		// An insteadOf rule or a submodule may bring a URL with credentials of its own.
		text := userInURL.ReplaceAllString(exit.Stderr, "${1}"+hidden+"@")
		if len(g.secret) >= minSecret {
			text = strings.ReplaceAll(text, g.secret, hidden)
		}
		return "", errors.New("git: " + strings.TrimPrefix(text, "fatal: "))
	}
	if errors.Is(err, exec.ErrNotFound) {
		return "", errors.New("git is not on PATH; install it")
	}
	return strings.TrimSpace(string(out)), err
}

// saveKey writes a private key to a file that only this user can read, outside the cache, which CI
// systems keep.
func saveKey(encoded string) (name string, err error) {
	key, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return "", errors.New("sshkey must be a private key in base64")
	}
	file, err := os.CreateTemp("", "terrace-key-")
	if err != nil {
		return "", err
	}
	_, err = file.Write(key)
	if err := errors.Join(err, file.Close()); err != nil {
		return "", errors.Join(err, os.Remove(file.Name()))
	}
	return file.Name(), nil
}
