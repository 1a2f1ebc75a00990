package workdir

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/terrace-iac/terrace/internal/fsys"
)

// ErrBeyondCopy is Swap's answer for a file that is not the working copy's own.
var ErrBeyondCopy = errors.New("a module that lies outside the working copy")

// Swap puts other contents into files, by their paths from the module, until restore is called. If that
// never happens, the next run that takes the copy puts them back.
func (c *Copy) Swap(files map[string][]byte) (restore func() error, err error) {
	var undo []func() error
	restore = func() (err error) {
		for _, step := range undo {
			err = errors.Join(err, step())
		}
		if err == nil {
			err = os.RemoveAll(c.aside(""))
		}
		return errors.Join(err, c.saveFiles())
	}
	for _, file := range slices.Sorted(maps.Keys(files)) {
		name := path.Join(c.moduleDir(), file)
		step, err := c.setAside(name)
		if err == nil {
			undo = append(undo, step)
			err = item{data: files[file]}.put(c.path(name))
		}
		if err != nil {
			return nil, errors.Join(err, restore())
		}
	}
	return restore, nil
}

func (c *Copy) aside(name string) string {
	return filepath.Join(c.Base(), "swapped", filepath.FromSlash(name))
}

// setAside returns what puts a file back as it is now.
func (c *Copy) setAside(name string) (putBack func() error, err error) {
	if folder := path.Dir(name); !filepath.IsLocal(name) || fsys.Physical(c.path(folder)) != filepath.Join(fsys.Physical(c.root()), folder) {
		return nil, ErrBeyondCopy
	}
	if c.stamp(name) == "" {
		c.files[name] = stamps{}
		return func() error {
			delete(c.files, name)
			return os.Remove(c.path(name))
		}, c.saveFiles()
	}
	recorded := c.files[name]
	asRecorded := recorded.Copy == c.stamp(name)
	if err := os.MkdirAll(filepath.Dir(c.aside(name)), 0o700); err != nil {
		return nil, err
	}
	return func() error {
		err := os.Rename(c.aside(name), c.path(name))
		if err == nil && asRecorded {
			recorded.Copy = c.stamp(name)
			c.files[name] = recorded
		}
		return err
	}, os.Rename(c.path(name), c.aside(name))
}

// swapBackAll is for a run that was killed. No sync would mend a module that init has installed.
func (c *Copy) swapBackAll() error {
	if !fsys.Exists(c.aside("")) {
		return nil
	}
	err := filepath.WalkDir(c.aside(""), func(file string, entry fs.DirEntry, err error) error {
		if to := c.path(fsys.Rel(c.aside(""), file)); err == nil && !entry.IsDir() && fsys.IsDir(filepath.Dir(to)) {
			return os.Rename(file, to)
		}
		return err
	})
	if err != nil {
		return err
	}
	return os.RemoveAll(c.aside(""))
}

// replace does not write through a link, whose file other modules may share.
func (c *Copy) replace(name string, it item) error {
	if err := fsys.Remove(c.path(name)); err != nil {
		return err
	}
	return it.put(c.path(name))
}
