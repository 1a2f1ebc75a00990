// Package shadow shows a tree as it was, or as it would be, without touching it.
//
// A shadow is a temporary folder under which every absolute path appears again. What is unchanged
// is a link to the real thing, so a shadow costs only as much as its differences.
package shadow

import (
	"crypto/rand"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/diag"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/project"
	"github.com/terrace-iac/terrace/internal/stack"
	"github.com/terrace-iac/terrace/internal/value"
	"github.com/terrace-iac/terrace/internal/workdir"
)

// A tree's paths may climb out of it to a neighbour, but not further than reach folders, and not to
// one among more than crowded.
const (
	reach   = 2
	crowded = 200
)

// Shadow is changed by one goroutine, before anything reads it. Its methods take real paths.
// A nil Shadow stands for the tree as it is.
type Shadow struct {
	base, top string
	opened    map[string]bool // the folders that are the shadow's own, and no links
	kept      bool
}

// New returns a shadow with no differences yet. top is the top of the repository or the tree.
func New(top string) (*Shadow, error) {
	// With the name of a working copy, no search for stacks enters it, wherever temporary folders are.
	base := filepath.Join(os.TempDir(), "terrace-"+value.Digest(rand.Text())[:16])
	if err := os.Mkdir(base, 0o700); err != nil {
		return nil, err
	}
	s := &Shadow{base: fsys.Physical(base), top: top, opened: map[string]bool{}}
	if err := s.open(top); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Close removes the shadow.
func (s *Shadow) Close() {
	if s != nil && !s.kept {
		_ = os.RemoveAll(s.base) // it follows no link
	}
}

// Keep makes Close leave the shadow, which has come to hold something of value.
func (s *Shadow) Keep() { s.kept = true }

// Path returns the place of a real path in the shadow.
func (s *Shadow) Path(path string) string {
	if s == nil {
		return path
	}
	return filepath.Join(s.base, path[len(filepath.VolumeName(path)):])
}

// Real turns each of the shadow's paths in a text into the real one.
func (s *Shadow) Real(text string) string {
	if s == nil {
		return text
	}
	volume := filepath.VolumeName(s.top)
	return strings.ReplaceAll(strings.ReplaceAll(text, s.base, volume), filepath.ToSlash(s.base), volume)
}

// Shown is Real for a message, whose paths may count from the process's folder.
func (s *Shadow) Shown(text string) string {
	inShadow := regexp.MustCompile(`[^\s"'(]*` + regexp.QuoteMeta(filepath.Base(s.base)) + `[^\s"':,)]*`)
	return inShadow.ReplaceAllStringFunc(text, func(path string) string {
		_, path, _ = strings.Cut(path, filepath.Base(s.base))
		return diag.Path(filepath.VolumeName(s.top) + path)
	})
}

// Locator returns a silent one for the shadow, like one for the tree as it is.
func (s *Shadow) Locator(like *stack.Locator, effects config.Effects) *stack.Locator {
	scope := s.Scope(like.Scope, effects)
	return stack.NewLocator(project.At(scope.Root), scope, like.Tools)
}

// Scope returns the scope of such a locator.
func (s *Shadow) Scope(scope stack.Scope, effects config.Effects) stack.Scope {
	if s != nil {
		scope.RealRoot = scope.Root
	}
	scope.Root, scope.Dir, scope.Many, scope.Effects, scope.Emit = s.Path(scope.Root), s.Path(scope.Dir), true, effects, nil
	scope.Source, scope.UpdateSources = "", false
	return scope
}

// Remove takes away a file or a folder.
func (s *Shadow) Remove(path string) error {
	if err := s.open(filepath.Dir(path)); err != nil {
		return err
	}
	if s.opened[path] {
		for dir := range s.opened {
			if fsys.Inside(path, dir) {
				delete(s.opened, dir)
			}
		}
	}
	return os.RemoveAll(s.Path(path))
}

// Write gives a file other contents.
func (s *Shadow) Write(path string, data []byte, mode fs.FileMode) error {
	if err := s.Remove(path); err != nil {
		return err
	}
	return os.WriteFile(s.Path(path), data, mode)
}

// Link makes path a link.
func (s *Shadow) Link(path, target string) error {
	if err := s.Remove(path); err != nil {
		return err
	}
	return os.Symlink(target, s.Path(path))
}

// Move shows the real folder from under the name to.
func (s *Shadow) Move(from, to string) error {
	if err := s.Remove(from); err != nil {
		return err
	}
	if err := s.Link(to, from); err != nil {
		return err
	}
	return s.openAll(to)
}

// openAll leaves no link to a folder below dir, so that commands which run there see the new names.
func (s *Shadow) openAll(dir string) error {
	entries, _ := os.ReadDir(s.Path(dir))
	err := s.open(dir)
	for _, entry := range entries {
		if name := entry.Name(); err == nil && entry.IsDir() && name != workdir.CacheDir && name != ".terraform" && name != ".git" {
			err = s.openAll(filepath.Join(dir, name))
		}
	}
	return err
}

// open makes dir and all above it folders of the shadow's own, so that no write passes through a link.
func (s *Shadow) open(dir string) error {
	if s.opened[dir] {
		return nil
	}
	place, source := s.Path(dir), dir
	if parent := filepath.Dir(dir); parent != dir {
		if err := s.open(parent); err != nil {
			return err
		}
		source, _ = filepath.EvalSymlinks(place) // "" if there is nothing
		if err := fsys.Remove(place); err != nil {
			return err
		}
		if err := os.Mkdir(place, 0o700); err != nil {
			return err
		}
	}
	s.opened[dir] = true
	entries, _ := os.ReadDir(source)
	above := !fsys.Inside(s.top, dir)
	if way, _ := fsys.Below(dir, s.top); above && (len(entries) > crowded || dir == filepath.Dir(dir) || strings.Count(filepath.ToSlash(way), "/") >= reach) {
		next, _, _ := strings.Cut(filepath.ToSlash(way), "/")
		return os.Symlink(filepath.Join(dir, next), s.Path(filepath.Join(dir, next)))
	}
	for _, entry := range entries {
		target, name := filepath.Join(source, entry.Name()), filepath.Join(dir, entry.Name())
		if entry.Type()&fs.ModeSymlink != 0 && !above { // a relative link must lead within the shadow
			if written, err := os.Readlink(target); err == nil {
				target = written
			}
		}
		if err := os.Symlink(target, s.Path(name)); err != nil {
			return err
		}
	}
	return nil
}
