package tree

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/git"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/project"
	"github.com/terrace-iac/terrace/internal/workdir"
)

func (t *Tree) stackFiles() []string {
	if t.Locator.StackFile != "" {
		return []string{filepath.Base(t.Locator.StackFile)}
	}
	return defaultStackFiles
}

var defaultStackFiles = []string{config.StackFile, config.StackFile + ".json"}

// Find returns the stacks and blueprints under the tree's folder, sorted and not yet loaded.
func (t *Tree) Find() ([]*Entry, error) { return t.FindUnder(t.Locator.Dir) }

// Everywhere returns those of the whole repository, or without one of the whole project.
func (t *Tree) Everywhere() ([]*Entry, error) { return t.FindUnder(t.top()) }

// EverywhereWithLeftovers is Everywhere with all that may still have resources.
func (t *Tree) EverywhereWithLeftovers() ([]*Entry, error) { return t.search(t.top()) }

func (t *Tree) top() string {
	if top, ok := git.Root(t.Locator.Dir); ok {
		return top
	}
	return t.Project.Root
}

// FindUnder is Find for any folder.
func (t *Tree) FindUnder(dir string) ([]*Entry, error) {
	found, err := t.search(dir)
	return lists.Filter(found, func(e *Entry) bool { return !e.leftover }), err
}

// search is FindUnder with the leftovers.
func (t *Tree) search(dir string) ([]*Entry, error) {
	if found, ok := t.searched[dir]; ok {
		return found, nil
	}
	s, err := t.walk(dir)
	if err != nil {
		return nil, err
	}
	files := s.files
	if len(s.modules) > 0 && (len(files) == 0 || len(t.Project.Roots) > 0) {
		roots, err := t.plainRoots()
		if err != nil {
			return nil, err
		}
		files = slices.Concat(files, below(dir, roots))
	}
	found := make([]*Entry, len(files))
	for i, file := range files {
		found[i] = t.Entry(file)
		found[i].leftover = s.marked[found[i].Dir]
	}
	slices.SortFunc(found, byName)
	t.searched[dir] = found
	return found, nil
}

// below returns the files that lie under dir, named from there even if a link leads to it.
func below(dir string, files []string) (found []string) {
	for _, file := range files {
		if fsys.Inside(dir, file) {
			found = append(found, file)
		} else if rel, ok := fsys.Below(fsys.Physical(dir), fsys.Physical(filepath.Dir(file))); ok {
			found = append(found, filepath.Join(dir, rel, filepath.Base(file)))
		}
	}
	return found
}

// walk looks at each folder under dir, once.
func (t *Tree) walk(dir string) (*search, error) {
	if s, ok := t.walked[dir]; ok {
		return s, nil
	}
	s := &search{names: t.stackFiles(), top: fsys.Physical(dir), marked: map[string]bool{}}
	if t.Locator.DownloadDir != "" {
		s.skip = fsys.Abs(t.Locator.Dir, t.Locator.DownloadDir)
	}
	s.group.SetLimit(2 * runtime.GOMAXPROCS(0))
	if err := errors.Join(s.visit(dir), s.group.Wait()); err != nil {
		return nil, err
	}
	t.walked[dir] = s
	return s, nil
}

type search struct {
	names     []string
	top, skip string
	group     errgroup.Group

	mu      sync.Mutex
	files   []string
	modules []string        // the folders with a module's files and no stack file
	marked  map[string]bool // the folders of leftovers
}

func (s *search) visit(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	hasStack, hasModule := false, false
	for _, entry := range entries {
		name := entry.Name()
		path := dir + string(filepath.Separator) + name
		isLink := entry.Type()&fs.ModeSymlink != 0
		switch {
		case entry.IsDir() || (isLink && fsys.IsDir(path)):
			if isMachinery(name) || path == s.skip || (isLink && !s.follow(path)) {
				continue
			}
			if visit := func() error { return s.visit(filepath.Clean(path)) }; !s.group.TryGo(visit) {
				if err := visit(); err != nil {
					return err
				}
			}
		case name == leftoverMark:
			s.mu.Lock()
			s.marked[filepath.Clean(dir)] = true
			s.mu.Unlock()
		case name == config.BlueprintFile || (!hasStack && slices.Contains(s.names, name)):
			hasStack = hasStack || name != config.BlueprintFile
			s.mu.Lock()
			s.files = append(s.files, filepath.Clean(path))
			s.mu.Unlock()
		default:
			hasModule = hasModule || config.IsPlain(name)
		}
	}
	if hasModule && !hasStack {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.modules = append(s.modules, filepath.Clean(dir))
	}
	return nil
}

func isMachinery(name string) bool {
	return name == ".git" || name == ".terraform" || name == workdir.CacheDir || name == project.DataDir || isWorkingCopy(name)
}

// isWorkingCopy knows the folders in a download_dir, which may lie anywhere.
func isWorkingCopy(name string) bool { return name == snapshotsDir || workdir.IsOwnName(name) }

// follow reports whether a link leads to stacks that the search would not find under their own
// names. Following any other would run one stack twice, or go round for ever.
func (s *search) follow(link string) bool {
	target := fsys.Physical(link)
	if fsys.Inside(s.top, target) {
		return false
	}
	for dir := filepath.Dir(link); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if fsys.Inside(target, fsys.Physical(dir)) {
			return false
		}
	}
	return true
}

// HCLFiles returns the .hcl files under dir that people write, outside folders of the excluded names.
func HCLFiles(dir string, excluded []string) ([]string, error) {
	var files []string
	err := filepath.WalkDir(dir+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		name := entry.Name()
		if entry.IsDir() && filepath.Clean(path) != dir && (isMachinery(name) || name == config.GeneratedDir ||
			slices.Contains(excluded, name) || slices.Contains(excluded, fsys.Rel(dir, path))) {
			return filepath.SkipDir
		}
		if !entry.IsDir() && filepath.Ext(name) == ".hcl" && name != workdir.LockFile {
			files = append(files, path)
		}
		return nil
	})
	return files, err
}
