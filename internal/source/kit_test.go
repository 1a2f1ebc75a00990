package source

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"cmp"
	"compress/gzip"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/testkit"
)

// secret is in every password, token and key of these tests. No error may hold it.
const secret = "hunter2"

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), secret) {
		t.Errorf("got %v\nwant an error with %q and no secret", err, want)
	}
}

func mustParse(t *testing.T, raw string) Source {
	t.Helper()
	s, err := Parse(raw, "/live")
	must(t, err)
	return s
}

// newFetcher has an empty cache and an empty home.
func newFetcher(t *testing.T) *Fetcher {
	t.Helper()
	env := testkit.Env().With(process.Env{"HOME": t.TempDir(), "GIT_TERMINAL_PROMPT": "0", "no_proxy": "*"})
	for _, name := range []string{"XDG_CONFIG_HOME", "NETRC", "SSL_CERT_FILE", "SSH_ASKPASS", "TERRAFORM_CONFIG"} {
		delete(env, name)
	}
	return &Fetcher{CacheDir: t.TempDir(), Env: env}
}

// nextRun shares nothing with f but the cache on disk, as another process would.
func nextRun(f *Fetcher, update bool) *Fetcher {
	return &Fetcher{CacheDir: f.CacheDir, Env: f.Env, Tofu: f.Tofu, Update: update}
}

// wantModule fetches raw, compares the module's main.tf, and returns the root folder.
func wantModule(t *testing.T, f *Fetcher, raw, want string) string {
	t.Helper()
	s := mustParse(t, raw)
	dir, err := f.Fetch(t.Context(), s)
	must(t, err)
	wantFile(t, filepath.Join(dir, s.Subdir, "main.tf"), want)
	return dir
}

func wantFile(t *testing.T, name, want string) {
	t.Helper()
	if got, err := os.ReadFile(name); err != nil || string(got) != want {
		t.Errorf("%s holds %q, %v; want %q", name, got, err, want)
	}
}

// wantContent compares the names of all that a folder holds.
func wantContent(t *testing.T, dir, want string) {
	t.Helper()
	var names []string
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, err error) error {
		names = append(names, name)
		return err
	}))
	if got := strings.Join(names[1:], " "); got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
}

func wantRefusal(t *testing.T, f *Fetcher, raw, want string) {
	t.Helper()
	s := mustParse(t, raw)
	_, err := f.Fetch(t.Context(), s)
	wantError(t, err, want)
	if dir, ok := f.Cached(s); ok {
		t.Errorf("%s failed, yet is cached in %s", raw, dir)
	}
}

// item is an archive's member: a file with a text, unless it is of another tar type with a target.
type item struct {
	name, text string
	kind       byte
	mode       int64
}

func tarOf(t testing.TB, items ...item) []byte {
	t.Helper()
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, it := range items {
		header := &tar.Header{Name: it.name, Typeflag: it.kind, Mode: cmp.Or(it.mode, 0o644), Linkname: it.text}
		if it.kind == 0 {
			header.Typeflag, header.Size, header.Linkname = tar.TypeReg, int64(len(it.text)), ""
		}
		must(t, w.WriteHeader(header))
		_, err := io.WriteString(w, it.text[:header.Size])
		must(t, err)
	}
	must(t, w.Close())
	return out.Bytes()
}

func zipOf(t testing.TB, items ...item) []byte {
	t.Helper()
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, it := range items {
		header := &zip.FileHeader{Name: it.name}
		header.SetMode(fs.FileMode(cmp.Or(it.mode, 0o644)))
		if it.kind == tar.TypeSymlink {
			header.SetMode(fs.ModeSymlink | 0o777)
		}
		file, err := w.CreateHeader(header)
		must(t, err)
		_, err = io.WriteString(file, it.text)
		must(t, err)
	}
	must(t, w.Close())
	return out.Bytes()
}

func gzipOf(t testing.TB, data []byte) []byte {
	t.Helper()
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, err := w.Write(data)
	must(t, err)
	must(t, w.Close())
	return out.Bytes()
}

func moduleZip(t testing.TB, text string) []byte { return zipOf(t, item{name: "main.tf", text: text}) }

func saved(t *testing.T, name string, data []byte) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), name)
	testkit.Write(t, file, string(data))
	return file
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func send(w http.ResponseWriter, data []byte) { _, _ = w.Write(data) }
