package source

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/terrace-iac/terrace/internal/fsys"
)

// A hold is a small file, outside the cache, by which a working copy keeps the content that it was
// made from, whatever is downloaded for others. It ends when the source changes or the file goes.
// It has three lines: the name of the entry, that of the content, and the module's folder.

func holdText(rootDir, subdir string) string {
	return filepath.Base(filepath.Dir(rootDir)) + "\n" + filepath.Base(rootDir) + "\n" + subdir
}

// heldContent returns the folder of the entry that a hold names, and the module's place in it.
func (e entry) heldContent(hold string) (dir, subdir string, ok bool) {
	text, _ := os.ReadFile(hold)
	lines := strings.SplitN(string(text), "\n", 3)
	if len(lines) < 3 || lines[0] != filepath.Base(e.dir) || !contentName.MatchString(lines[1]) {
		return "", "", false
	}
	return filepath.Join(e.dir, lines[1]), lines[2], true
}

// Held returns what Fetch gave for s when the hold was made. It is false if that was for another
// source, or is no longer in the cache.
func (f *Fetcher) Held(s Source, hold string) (rootDir string, ok bool) {
	if s.Local {
		return "", false
	}
	_, e, err := f.locate(s.Root)
	if err != nil {
		return "", false
	}
	rootDir, subdir, ok := e.heldContent(hold)
	if !ok || subdir != s.Subdir {
		return "", false
	}
	fsys.MarkUsed(rootDir)
	return rootDir, checkFolder(s, rootDir) == nil
}

// Hold writes the hold on the rootDir that was fetched for s. If s is no download, it removes it.
func Hold(s Source, rootDir, hold string) error {
	if s.Local || s.Root == "" {
		return fsys.Remove(hold)
	}
	holder := filepath.Join(filepath.Dir(rootDir), "holders", fmt.Sprintf("%.12x", sha256.Sum256([]byte(hold))))
	return errors.Join(ensureText(holder, hold), ensureText(hold, holdText(rootDir, s.Subdir)))
}

func ensureText(file, text string) error {
	if old, _ := os.ReadFile(file); string(old) == text {
		return nil
	}
	return fsys.Replace(file, []byte(text), 0o600)
}

// held returns the folders of the entry that some hold still names.
func (e entry) held() map[string]bool {
	dirs := map[string]bool{}
	holders, _ := os.ReadDir(filepath.Join(e.dir, "holders"))
	for _, holder := range holders {
		hold, _ := os.ReadFile(filepath.Join(e.dir, "holders", holder.Name()))
		if dir, _, ok := e.heldContent(string(hold)); ok {
			dirs[dir] = true
		}
	}
	return dirs
}
