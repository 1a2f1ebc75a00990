// Package workdir keeps a stack's working copy: the folder in which its engine runs.
//
// The copy mirrors the module's source, the stack's own files over that, and generated files over
// both, so the user's files are never edited. It holds no state, and can be deleted at any time.
package workdir

import (
	"crypto/sha256"
	"encoding/hex"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/fsys"
)

// CacheDir is the folder in a stack that holds its working copy. It has Terragrunt's name so that
// git, editors, clean-up scripts and Terragrunt itself pass over it as they always have.
const CacheDir = ".terragrunt-cache"

// LockFile is the engine's record of provider versions.
const LockFile = ".terraform.lock.hcl"

// Spec says what a working copy holds.
type Spec struct {
	StackDir    string
	DownloadDir string // absolute; "" for CacheDir in the stack
	// Root is the folder of the source, and Subdir the module's place in it. Without a Root the
	// stack's own files are the module.
	Root, Subdir     string
	Include, Exclude []string // patterns of files to copy although hidden, and not to copy
	Generate         []config.Generate
	Tofu             bool
	// Tree, if set, holds the stack, and InputPaths are the paths in its inputs. Both matter only without a Root.
	Tree       *Tree
	InputPaths []string
	// Plain is set for a plain root. Variant tells apart several such stacks in one folder.
	Plain   bool
	Variant string

	downloaded bool
	deep       int // depth, once it is known
}

// UseDownload says that Root is a download, whose links all stay within it. It is copied whole. A
// Subdir that is a link gives way to where that leads, since the module's own paths count from there.
func (s *Spec) UseDownload() {
	s.downloaded = true
	if rel, ok := fsys.Below(fsys.Physical(s.Root), fsys.Physical(s.ModuleSource())); ok && rel != filepath.Clean(s.Subdir) {
		s.Subdir = filepath.ToSlash(rel)
	}
}

// Base returns the folder for all that terrace keeps of this stack.
func (s *Spec) Base() string {
	if s.DownloadDir == "" {
		return filepath.Join(s.StackDir, CacheDir, "terrace"+s.Variant)
	}
	return filepath.Join(s.DownloadDir, s.ownName())
}

// ownName names the stack's part of a folder that stacks may share.
func (s *Spec) ownName() string { return "terrace-" + digest([]byte(s.StackDir + s.Variant))[:16] }

var ownNames = regexp.MustCompile(`^terrace-[0-9a-f]{16}$`)

// IsOwnName reports whether a folder is some stack's part of a shared one.
func IsOwnName(name string) bool {
	return strings.HasPrefix(name, "terrace-") && ownNames.MatchString(name)
}

// root is as deep as in Terragrunt's cache, so that paths which climb out of it still arrive.
func (s *Spec) root() string { return filepath.Join(s.Base(), "work") }

// Dir returns the folder in which the engine runs.
func (s *Spec) Dir() string { return filepath.Join(s.root(), filepath.FromSlash(s.moduleDir())) }

// moduleDir returns Dir from the root of the copy, with slashes. A stack with no source sits as
// deep as it does in the tree, or as its paths climb, under the names of the folders that are above it.
func (s *Spec) moduleDir() string {
	if s.Root != "" {
		return filepath.ToSlash(filepath.Clean(s.Subdir))
	}
	parts := strings.Split(strings.Trim(filepath.ToSlash(s.StackDir[len(filepath.VolumeName(s.StackDir)):]), "/"), "/")
	return strings.Join(parts[max(len(parts)-s.depth(), 0):], "/")
}

// ModuleSource returns the folder from which the module's files come.
func (s *Spec) ModuleSource() string {
	if s.Root == "" {
		return s.StackDir
	}
	return filepath.Join(s.Root, filepath.FromSlash(s.Subdir))
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
