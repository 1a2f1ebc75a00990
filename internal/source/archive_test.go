package source

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ulikunitz/xz"
	"pgregory.net/rapid"

	"github.com/terrace-iac/terrace/internal/testkit"
)

// tarBzip2 holds a main.tf with the text "bzip2". Go cannot write this format.
const tarBzip2 = "QlpoOTFBWSZTWexBW3EAAC5bgMmAQAF3gAAgcSNeEAQIIABURBMJkaYRtB6oMqYm1PUyaMhiGk0euCMwQJR0G0FeEyJYAtm1a4kzcQyFo04oknqI8hJhmiWBrYchH4u5IpwoSHYgrbiA"

func TestArchiveFormats(t *testing.T) {
	items := []item{
		{name: "./main.tf", text: "first"},
		{name: "main.tf", text: "last"},
		{name: "bin/run", text: "#!", mode: 0o4777},
		{name: "sub/main.tf", text: "../main.tf", kind: tar.TypeSymlink},
		{name: "sub/later.tf", text: "../generated.tf", kind: tar.TypeSymlink},
		{name: "sub/.git/config", text: "x"},
	}
	plain := tarOf(t, append(items, item{name: "hard/main.tf", text: "main.tf", kind: tar.TypeLink})...)
	var packed bytes.Buffer
	w, err := xz.NewWriter(&packed)
	must(t, err)
	_, err = w.Write(plain)
	must(t, errors.Join(err, w.Close()))

	f := newFetcher(t)
	for name, data := range map[string][]byte{
		"m.zip": zipOf(t, items...), "m.tar": plain, "m.tar.gz": gzipOf(t, plain), "m.tar.xz": packed.Bytes(),
		"padded.tgz": append(gzipOf(t, plain), make([]byte, 512)...),
	} {
		dir := wantModule(t, f, saved(t, name, data)+"//sub", "last")
		if info, err := os.Stat(filepath.Join(dir, "bin/run")); err != nil || info.Mode()&(fs.ModeSetuid|0o122) != 0o100 {
			t.Errorf("%s: bin/run should be executable and no more: %v, %v", name, info, err)
		}
		if _, err := os.Stat(filepath.Join(dir, "sub/.git")); err == nil {
			t.Errorf("%s: .git was kept", name)
		}
	}
	wantModule(t, f, saved(t, "blob", plain)+"//hard?archive=tar", "last")
	wantModule(t, f, saved(t, "windows.zip", zipOf(t, item{name: `sub\main.tf`, text: "x"}))+"//sub", "x")
	bzipped, err := base64.StdEncoding.DecodeString(tarBzip2)
	must(t, err)
	wantModule(t, f, saved(t, "m.tar.bz2", bzipped), "bzip2")
}

func TestALocalArchiveIsReadAgainWhenItChanges(t *testing.T) {
	f, file := newFetcher(t), saved(t, "my m.zip", moduleZip(t, "one"))
	wantModule(t, f, file, "one")
	testkit.Write(t, file, string(moduleZip(t, "two")))
	wantModule(t, nextRun(f, false), file, "two")
	if got := mustParse(t, file+"//a").File(); got != file {
		t.Errorf("File() = %q", got)
	}
}

func TestChecksum(t *testing.T) {
	data := moduleZip(t, "x")
	f, file, sum := newFetcher(t), saved(t, "m.zip", data), sha256.Sum256(data)
	wantModule(t, f, fmt.Sprintf("%s?checksum=sha256:%X", file, sum), "x")
	wantModule(t, f, fmt.Sprintf("%s?checksum=%x", file, sum), "x")
	wantRefusal(t, f, fmt.Sprintf("%s?checksum=sha256:%064d", file, 0), fmt.Sprintf("the archive has sha256:%x", sum))
}

func link(name, target string) item { return item{name: name, text: target, kind: tar.TypeSymlink} }

func TestAnArchiveArrivesWholeButForStrayLinks(t *testing.T) {
	items := []item{
		{name: "main.tf", text: "x"}, {name: ".hidden/.file"}, {name: "empty/", kind: tar.TypeDir},
		link("a/b/up", "../.."), link("same.tf", "main.tf"), link("later", "generated/"),
		link("out", t.TempDir()), link("through", "out"), link("a/above", "../../missing"), link("chain", "a/b/up/.."),
		link("leap", "a/b/up/missing/../.."), link("round", "about"), link("about", "round"),
	}
	for name, data := range map[string][]byte{"m.tar": tarOf(t, items...), "m.zip": zipOf(t, items...)} {
		wantContent(t, wantModule(t, newFetcher(t), saved(t, name, data), "x"), ".hidden .hidden/.file a a/b a/b/up empty later main.tf same.tf")
	}
}

func TestAFolderThatAServerNamesKeepsItsSharedFiles(t *testing.T) {
	archive := tarOf(t, item{name: "shared.tf", text: "x"}, link("m/main.tf", "../shared.tf"), link("m/top", ".."))
	url := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set(locationHeader, "/all.tar//m")
		send(w, archive)
	})
	wantContent(t, wantModule(t, newFetcher(t), url+"/module", "x"), "main.tf")
}

func TestAnArchiveStaysInItsFolder(t *testing.T) {
	outside := testkit.Tree(t, "-- kept --\nkept\n")
	for name, c := range map[string]struct {
		items []item
		want  string
	}{
		"dots":           {[]item{{name: "a/../../x"}}, "outside its folder"},
		"absolute":       {[]item{{name: outside + "/kept"}}, "outside its folder"},
		"through a link": {[]item{link("l", outside), {name: "l/kept"}}, "escapes"},
		"hard link":      {[]item{{name: "l", text: outside + "/kept", kind: tar.TypeLink}}, "not a file of the archive"},
		"pipe":           {[]item{{name: "p", kind: tar.TypeFifo}}, "not a file, folder or link"},
		"nothing":        {nil, "empty"},
	} {
		t.Run(name, func(t *testing.T) {
			wantRefusal(t, newFetcher(t), saved(t, "m.tar", tarOf(t, c.items...)), c.want)
			if name != "hard link" && name != "pipe" {
				wantRefusal(t, newFetcher(t), saved(t, "m.zip", zipOf(t, c.items...)), c.want)
			}
			wantFile(t, filepath.Join(outside, "kept"), "kept\n")
		})
	}
}

func TestRandomArchivesStayInTheirFolder(t *testing.T) {
	top := testkit.Tree(t, "")
	rapid.Check(t, func(r *rapid.T) {
		name := rapid.StringMatching(`[ab](/[ab]){0,2}`)
		target := rapid.StringMatching(`(a|b|\.|\.\.)(/(a|b|\.\.)){0,3}`)
		items := rapid.SliceOfN(rapid.Custom(func(r *rapid.T) item {
			kind := rapid.SampledFrom([]byte{0, tar.TypeDir, tar.TypeSymlink, tar.TypeSymlink, tar.TypeLink})
			return item{name: name.Draw(r, "name"), text: target.Draw(r, "text"), kind: kind.Draw(r, "kind")}
		}), 1, 4).Draw(r, "items")
		must(t, os.RemoveAll(top))
		file, dir := filepath.Join(top, "m.tar"), filepath.Join(top, "content")
		testkit.Write(t, file, string(tarOf(t, items...)))
		a, err := parseAddress(urlOfPath(file, ""))
		must(t, err)

		_, refused := (&download{Fetcher: &Fetcher{}, scratch: top}).get(t.Context(), a)
		if beside, _ := os.ReadDir(top); len(beside) > 2 {
			r.Fatalf("wrote outside: %v", beside)
		}
		for _, it := range items {
			resolved, err := filepath.EvalSymlinks(filepath.Join(dir, it.name))
			if refused == nil && err == nil && !strings.HasPrefix(resolved, dir) {
				r.Fatalf("%s leads to %s", it.name, resolved)
			}
		}
	})
}

func TestArchiveLimits(t *testing.T) {
	var hugeTar, hugeZip bytes.Buffer
	must(t, tar.NewWriter(&hugeTar).WriteHeader(&tar.Header{Name: "big", Size: maxBytes + 1}))
	w := zip.NewWriter(&hugeZip)
	for _, name := range []string{"half", "other half"} {
		_, err := w.CreateRaw(&zip.FileHeader{Name: name, UncompressedSize64: maxBytes/2 + 1})
		must(t, err)
	}
	must(t, w.Close())
	links := []item{{name: "big", text: strings.Repeat("x", maxBytes/1000)}}
	var deep []item
	for i := range 1001 {
		links = append(links, item{name: fmt.Sprint(i), text: "big", kind: tar.TypeLink})
		deep = append(deep, item{name: fmt.Sprint(i, strings.Repeat("/a", maxMembers/1000))})
	}
	good := gzipOf(t, tarOf(t, item{name: "main.tf", text: "x"}))
	good[len(good)-6] ^= 1

	f := newFetcher(t)
	wantRefusal(t, f, saved(t, "m.tar", hugeTar.Bytes()), "limit of 1 GiB")
	wantRefusal(t, f, saved(t, "m.zip", hugeZip.Bytes()), "limit of 1 GiB")
	wantRefusal(t, f, saved(t, "m.tar", tarOf(t, links...)), "limit of 1 GiB")
	wantRefusal(t, f, saved(t, "m.zip", zipOf(t, deep...)), "limit of 100000 files")
	wantRefusal(t, f, saved(t, "m.zip", zipOf(t, item{name: strings.Repeat("a", maxName+1)})), "name longer")
	wantRefusal(t, f, saved(t, "m.tgz", good), "invalid checksum")
	wantRefusal(t, f, saved(t, "m.zip", []byte("<html>Log in</html>")), "not a valid zip archive")
}
