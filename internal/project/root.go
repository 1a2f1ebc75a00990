package project

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/git"
)

// DataDir is the folder at the root in which terrace keeps the journal and the logs.
const DataDir = ".terrace"

// FindRoot returns the top of the tree that holds dir: the nearest folder with a terrace.hcl, else
// the top of the repository, else the highest folder that looks like a part of the tree.
func FindRoot(dir string) string {
	top, inRepository := git.Root(dir)
	highest := dir
	if parent := filepath.Dir(dir); has(dir, config.StackFile) && !has(dir, "root.hcl") && !has(dir, DataDir) && !isCommonGround(parent) && hasOtherStack(parent, dir) {
		highest = parent
	}
	for at := dir; ; at = filepath.Dir(at) {
		switch {
		case has(at, File):
			return at
		case inRepository && at == top:
			return top
		case at == filepath.Dir(at):
			return highest
		case at == dir || inRepository || isCommonGround(at):
		case has(at, "root.hcl") || has(at, config.StackFile) || has(at, config.BlueprintFile) || has(at, DataDir):
			highest = at
		}
	}
}

func has(dir, name string) bool { return fsys.Exists(filepath.Join(dir, name)) }

func hasOtherStack(parent, dir string) bool {
	return slices.ContainsFunc(fsys.Subfolders(parent), func(other string) bool { return other != dir && has(other, config.StackFile) })
}

// isCommonGround is true of folders that hold many unrelated things.
func isCommonGround(dir string) bool {
	home, _ := os.UserHomeDir()
	return dir == home || dir == filepath.Clean(os.TempDir()) || dir == filepath.Dir(dir)
}
