//go:build unix

package source

import (
	"encoding/base64"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/testkit"
)

type repository struct {
	t   *testing.T
	dir string
}

func newRepository(t *testing.T, dir string) repository {
	t.Helper()
	must(t, os.MkdirAll(dir, 0o755))
	r := repository{t, dir}
	r.git("init", "--quiet", "--initial-branch=main")
	return r
}

func (r repository) git(args ...string) string {
	return strings.TrimSpace(testkit.Run(r.t, r.dir, "git", args...))
}

func (r repository) commit(text string) string {
	testkit.Write(r.t, filepath.Join(r.dir, "m", "main.tf"), text)
	r.git("add", ".")
	r.git("commit", "--quiet", "--message", text)
	return r.git("rev-parse", "HEAD")
}

// serveGit serves the repositories in a folder to whoever allowed lets in.
func serveGit(t *testing.T, dir string, allowed func(user, password string) bool) string {
	t.Helper()
	program, err := exec.LookPath("git")
	must(t, err)
	backend := &cgi.Handler{Path: program, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + dir, "GIT_HTTP_EXPORT_ALL=1"}}
	return serve(t, func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); !allowed(user, password) {
			w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	})
}

func TestGitRefs(t *testing.T) {
	t.Parallel()
	r := newRepository(t, filepath.Join(t.TempDir(), "my repo"))
	first := r.commit("first")
	r.commit("tagged")
	r.git("tag", "--annotate", "--message", "release", "v1.0.0+b1")
	r.git("tag", "both")
	r.git("update-ref", "refs/pull/1/head", r.commit("feature"))
	r.git("branch", "feature/x")
	r.git("branch", "both")
	r.git("branch", "tag") // a word of git fetch's own
	r.commit("newest")

	// A git hook's variables must not send the fetch into the user's repository.
	users := newRepository(t, t.TempDir())
	users.commit("mine")
	f := newFetcher(t)
	f.Env = f.Env.With(process.Env{"GIT_DIR": users.dir + "/.git", "GIT_WORK_TREE": users.dir, "GIT_INDEX_FILE": users.dir + "/.git/index"})

	for query, want := range map[string]string{
		"": "newest", "?ref=main&depth=1": "newest", "?ref=feature/x": "feature", "?ref=origin/feature/x": "feature",
		"?ref=v1.0.0+b1": "tagged", "?ref=both": "tagged", "?ref=refs/pull/1/head": "feature",
		"?ref=" + first + "&depth=1": "first", "?ref=" + first[:8]: "first", "?ref=tag": "feature",
	} {
		dir := wantModule(t, f, "git::"+r.dir+"//m"+query, want)
		if found, _ := os.ReadDir(dir); len(found) != 1 {
			t.Errorf("%s gave %v, want only m", query, found)
		}
	}
	if status := users.git("status", "--porcelain", "--branch"); status != "## main" {
		t.Errorf("the user's repository changed: %s", status)
	}
	wantRefusal(t, f, "git::"+r.dir+"?ref=feature/y", `no branch, tag or commit "feature/y". Did you mean "feature/x"?`)
	wantRefusal(t, f, "git::"+r.dir+"/missing", "does not appear to be a git repository")

	must(t, os.Symlink(users.dir, filepath.Join(r.dir, "out")))
	must(t, os.Symlink("m", filepath.Join(r.dir, ".old")))
	r.commit("linked")
	wantContent(t, wantModule(t, newFetcher(t), "git::"+r.dir+"//.old", "linked"), ".old m m/main.tf")

	f = newFetcher(t)
	f.Env["PATH"] = t.TempDir()
	wantRefusal(t, f, "git::"+r.dir, "git is not on PATH")
}

func TestGitCredentialsAndSubmodules(t *testing.T) {
	t.Parallel()
	top := t.TempDir()
	newRepository(t, filepath.Join(top, "inner")).commit("inner")
	outer := newRepository(t, filepath.Join(top, "outer"))
	outer.git("-c", "protocol.file.allow=always", "submodule", "--quiet", "add", "../inner", "vendored")
	outer.commit("outer")
	url := serveGit(t, top, func(user, password string) bool {
		return user+":"+password == "me:"+secret+`'$(x) \n` || user+":"+password == secret+":" || user+":"+password == "team:stored"
	})
	as := func(user string) string { return "git::" + strings.Replace(url, "://", "://"+user+"@", 1) + "/outer" }

	// Git's trace holds the arguments of every program that it starts.
	trace := filepath.Join(t.TempDir(), "trace")
	for _, user := range []string{"me:" + secret + "'$(x)%20%5Cn", secret, "team"} {
		f := newFetcher(t)
		f.Env = git{env: f.Env}.with("credential.helper", "!f() { echo password=stored; }; f").env.With(process.Env{"GIT_TRACE": trace})
		dir := wantModule(t, f, as(user)+"//vendored/m", "inner")
		if _, err := os.Lstat(filepath.Join(dir, "vendored", ".git")); err == nil {
			t.Error("the submodule's .git was kept")
		}
	}
	if text, err := os.ReadFile(trace); err != nil || !strings.Contains(string(text), "remote-http") || strings.Contains(string(text), secret) {
		t.Errorf("want a trace without the secret, got %v:\n%s", err, text)
	}
	wantRefusal(t, newFetcher(t), as("me:wrong-"+secret), "Authentication failed")
	wantRefusal(t, newFetcher(t), as("wrong-"+secret), "git: ")
}

func TestGitOverPlainFiles(t *testing.T) {
	t.Parallel()
	r := newRepository(t, t.TempDir())
	r.commit("x")
	r.git("update-server-info")
	wantModule(t, newFetcher(t), "git::"+serve(t, http.FileServer(http.Dir(r.dir)).ServeHTTP)+"/.git//m", "x")
}

func TestGitSSHKey(t *testing.T) {
	t.Parallel()
	r := newRepository(t, t.TempDir())
	r.commit("x")
	// In place of ssh, a script notes the key and runs the remote command here.
	notes := testkit.Tree(t, `-- ssh --
cd "${0%/*}"; printf %s "$2" >name; cat "$2" >key
for last; do :; done
eval "git ${last#git-}"
`)
	f, key := newFetcher(t), secret+">>>???"
	f.Env = f.Env.With(process.Env{"GIT_SSH_COMMAND": "sh " + notes + "/ssh", "GIT_SSH_VARIANT": "simple"})
	wantModule(t, f, "git@localhost:"+r.dir+"//m?sshkey="+base64.StdEncoding.EncodeToString([]byte(key)), "x")
	wantFile(t, filepath.Join(notes, "key"), key)
	name, err := os.ReadFile(filepath.Join(notes, "name"))
	must(t, err)
	if _, err := os.Stat(string(name)); err == nil {
		t.Errorf("the key is still in %s", name)
	}
}

func TestRegistryModuleInGit(t *testing.T) {
	t.Parallel()
	top := t.TempDir()
	r := newRepository(t, filepath.Join(top, "repo"))
	r.commit("released")
	r.git("tag", "v1")
	r.commit("later")
	url := serveGit(t, top, func(string, string) bool { return true })
	f := newFetcher(t)
	host := serveRegistry(t, f, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set(locationHeader, "git::"+url+"/repo//m?ref=v1")
		w.WriteHeader(http.StatusNoContent)
	})
	wantModule(t, f, "tfr://"+host+"/acme/vpc/aws?version=1.0.0", "released")
}
