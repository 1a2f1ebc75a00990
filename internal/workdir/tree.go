package workdir

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/memo"
)

// Tree is the folder that holds all stacks. It serves one run, and is safe for concurrent use.
type Tree struct {
	Root string

	stacks memo.Map[stackSearch, bool]
}

type stackSearch struct {
	dir   string
	plain bool
}

// maxSearch is how many folders are searched for a stack. It also ends a loop of links.
const maxSearch = 2000

func (t *Tree) has(path string) bool { return t != nil && fsys.Inside(t.Root, path) }

// depth returns how many folders below the root dir lies, or 0.
func (t *Tree) depth(dir string) int {
	if !t.has(dir) || dir == t.Root {
		return 0
	}
	return 1 + strings.Count(fsys.Rel(t.Root, dir), "/")
}

// mayHoldStack is false only of a folder that leads to no stack and no working copy. Among plain
// roots, any module may be a stack.
func (t *Tree) mayHoldStack(dir string, plain bool) bool {
	found, _ := t.stacks.Get(stackSearch{dir, plain}, func() (bool, error) {
		for queue, i := []string{dir}, 0; i < len(queue); i++ {
			entries, _ := os.ReadDir(queue[i])
			for _, entry := range entries {
				name := entry.Name()
				if name == config.StackFile || name == config.StackFile+".json" || name == config.BlueprintFile || name == CacheDir || IsOwnName(name) ||
					(plain && config.IsPlain(name)) {
					return true, nil
				}
				if full := filepath.Join(queue[i], name); isFolder(full, entry) {
					queue = append(queue, full)
				}
			}
			if len(queue) > maxSearch {
				return true, nil
			}
		}
		return false, nil
	})
	return found
}

func isFolder(path string, entry os.DirEntry) bool {
	return entry.IsDir() || (entry.Type() == os.ModeSymlink && fsys.IsDir(path))
}
