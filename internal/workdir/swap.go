package workdir

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
)

// Swap puts other contents into files of the module until restore is called. If that never
// happens, the next Sync finds them changed.
func (c *Copy) Swap(files map[string][]byte) (restore func() error, err error) {
	var undo []func() error
	restore = func() (err error) {
		for _, step := range undo {
			err = errors.Join(err, step())
		}
		return errors.Join(err, c.saveFiles())
	}
	for _, base := range slices.Sorted(maps.Keys(files)) {
		name := path.Join(c.moduleDir(), base)
		step, err := c.setAside(name)
		if err == nil {
			undo = append(undo, step)
			err = c.replace(name, item{data: files[base]})
		}
		if err != nil {
			return nil, errors.Join(err, restore())
		}
	}
	return restore, nil
}

// setAside returns what puts a file back as it is now.
func (c *Copy) setAside(name string) (putBack func() error, err error) {
	var was item
	if was.link, err = os.Readlink(c.path(name)); err != nil {
		was.data, err = os.ReadFile(c.path(name))
	}
	if errors.Is(err, fs.ErrNotExist) {
		c.files[name] = stamps{}
		return func() error {
			delete(c.files, name)
			return os.Remove(c.path(name))
		}, c.saveFiles()
	}
	recorded := c.files[name]
	asRecorded := recorded.Copy == c.stamp(name)
	return func() error {
		err := c.replace(name, was)
		if err == nil && asRecorded {
			recorded.Copy = c.stamp(name)
			c.files[name] = recorded
		}
		return err
	}, err
}

// replace does not write through a link, whose file other modules may share.
func (c *Copy) replace(name string, it item) error {
	if err := os.Remove(c.path(name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return it.put(c.path(name))
}
