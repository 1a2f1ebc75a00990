package workdir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/process"
)

// Made is what a plan has written, and its apply may read.
type Made struct {
	Files []File
	// Elsewhere has the digests of those outside the working copy, by the paths that the plan has.
	Elsewhere map[string]string
	// Incomplete is set if not all could be taken along.
	Incomplete bool
}

// File is a file or a link that a plan has made in the working copy, such as an archive to upload.
type File struct {
	// Path counts from the folder in which the engine runs, and has slashes.
	Path string
	Mode fs.FileMode
	// Data is a link's target.
	Data []byte
}

// maxMade is how many bytes of such files are taken along.
const maxMade = 512 << 20

// ErrTooMuch is Written's answer for more than maxMade.
var ErrTooMuch = errors.New("the plan made too much to take along")

// Snapshot notes what the copy holds now.
func (c *Copy) Snapshot() Snapshot { return c.scan("") }

// HooksWrote reports whether hooks have written a file since a snapshot, or did so in an earlier plan,
// that is not among those taken along. Such a file may hold credentials, so it stays where it is.
func (c *Copy) HooksWrote(before, after Snapshot, taken []File, env process.Env) (bool, error) {
	names := slices.DeleteFunc(slices.Concat(after.since(before), recall[[]string](c.Spec, hooksMadeRecord)), func(name string) bool {
		return !c.isMade(after, name, env)
	})
	if slices.Sort(names); len(names) == 0 {
		return false, nil
	}
	isTaken := map[string]bool{}
	for _, file := range taken {
		isTaken[file.Path] = true
	}
	left := slices.ContainsFunc(names, func(name string) bool { return !isTaken[fsys.Rel(c.moduleDir(), name)] })
	return left, save(c.Spec, hooksMadeRecord, slices.Compact(names))
}

func (c *Copy) isMade(now Snapshot, name string, env process.Env) bool {
	return now[name] != "" && now[name] != folderStamp && !c.files[name].isLink() && !c.isEngines(name, env)
}

// Written returns what has been written since a snapshot. A tool need not write what it finds done, so it
// adds what earlier calls have found, and those of the named paths that are no part of the mirror.
func (c *Copy) Written(before Snapshot, named []string, env process.Env) (files []File, err error) {
	now := c.scan("")
	names := slices.Concat(now.since(before), recall[[]string](c.Spec, madeRecord))
	for _, p := range named {
		if name := fsys.Rel(c.root(), fsys.Abs(c.Dir(), p)); c.files[name] == (stamps{}) {
			names = append(names, name)
		}
	}
	names = slices.DeleteFunc(names, func(name string) bool { return !c.isMade(now, name, env) })
	slices.Sort(names)
	names = slices.Compact(names)
	size := int64(0)
	for _, name := range names {
		info, err := os.Lstat(c.path(name))
		if err != nil {
			return nil, err
		}
		if size += info.Size(); size > maxMade {
			return nil, ErrTooMuch
		}
		file := File{Path: fsys.Rel(c.moduleDir(), name), Mode: info.Mode() & (fs.ModeSymlink | fs.ModePerm)}
		if target, err := os.Readlink(c.path(name)); err == nil {
			file.Data = []byte(target)
		} else if !info.Mode().IsRegular() {
			continue
		} else if file.Data, err = os.ReadFile(c.path(name)); err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	if len(names) == 0 {
		return nil, nil
	}
	return files, save(c.Spec, madeRecord, names)
}

// isEngines is true of code, which a saved plan holds itself, of states, and of what init sets up.
func (c *Copy) isEngines(name string, env process.Env) bool {
	base, data := path.Base(name), c.DataDir(env)
	return isCode(base) || IsState(base) || base == LockFile ||
		slices.ContainsFunc([]string{"providers", selectionFile, "modules/modules.json"}, func(own string) bool {
			return fsys.Inside(filepath.Join(data, own), c.path(name))
		})
}

// Restore puts back files that Written returned. It writes nowhere but in the working copy.
func (c *Copy) Restore(files []File) error {
	if len(files) == 0 {
		return nil
	}
	root, err := os.OpenRoot(c.root())
	if err != nil {
		return err
	}
	defer root.Close()
	for _, file := range files {
		if err := restore(root, filepath.Join(c.moduleDir(), file.Path), file); err != nil {
			return fmt.Errorf("cannot restore %s: %w", file.Path, err)
		}
	}
	return nil
}

func restore(root *os.Root, name string, file File) error {
	if err := root.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	if err := root.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if file.Mode.Type() == fs.ModeSymlink {
		return root.Symlink(string(file.Data), name)
	}
	if err := root.WriteFile(name, file.Data, 0o600); err != nil {
		return err
	}
	return root.Chmod(name, file.Mode.Perm())
}
