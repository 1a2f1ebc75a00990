package workdir

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/terrace-iac/terrace/internal/diag"
	"github.com/terrace-iac/terrace/internal/fsys"
)

// Settle makes the checkout and the surroundings of a stack with no source agree again. What was
// written to the copy outside the module goes where it would have gone in place, and what is new in
// the checkout gets its link.
func (c *Copy) Settle() error {
	if c.around == nil || !fsys.IsDir(c.Dir()) {
		return nil
	}
	if err := c.sendOut(c.scan(c.moduleDir())); err != nil {
		return err
	}
	isLink := func(_ string, it item) bool { return it.link != "" || it.folder }
	maps.DeleteFunc(c.content, isLink)
	c.addLinks(c.content)
	var stale []string
	for name, it := range c.content {
		if isLink(name, it) && c.files[name] != c.stamps(name, it) {
			stale = append(stale, name)
		}
	}
	for name, was := range c.files {
		if _, kept := c.content[name]; !kept && was.isLink() {
			stale = append(stale, name)
		}
	}
	err := c.renew(c.content, stale)
	c.around = c.scan(c.moduleDir())
	return err
}

// sendOut repeats in the checkout what was done around the module. It deletes only files that it has
// brought there itself: a link may go for other reasons than that its file is to.
func (c *Copy) sendOut(now Snapshot) error {
	recorded := recall[[]string](c.Spec, sentRecord)
	sent := slices.Clone(recorded)
	for _, name := range now.since(c.around) {
		if it, mirrored := c.content[name]; mirrored && it.isFile() && isCode(path.Base(name)) {
			continue // a patch of a module that the stack calls
		}
		if err := send(c.path(name), c.original(name)); err != nil {
			return fmt.Errorf("cannot write %s, which the stack made as %s: %w", diag.Path(c.original(name)), diag.Path(c.path(name)), err)
		}
		if info, err := os.Lstat(c.path(name)); err == nil && info.Mode().IsRegular() && !slices.Contains(sent, name) {
			sent = append(sent, name)
		}
	}
	var err error
	sent = slices.DeleteFunc(sent, func(name string) bool {
		gone := c.around[name] != "" && now[name] == ""
		if gone && !fsys.IsDir(c.original(name)) {
			err = errors.Join(err, fsys.Remove(c.original(name)))
		}
		return gone
	})
	if slices.Equal(sent, recorded) {
		return err
	}
	return errors.Join(err, save(c.Spec, sentRecord, sent))
}

func send(from, to string) error {
	info, err := os.Lstat(from)
	switch {
	case err != nil:
		return err
	case info.IsDir():
		return os.MkdirAll(to, info.Mode().Perm())
	case info.Mode().IsRegular():
		data, err := os.ReadFile(from)
		if err != nil {
			return err
		}
		return fsys.Replace(fsys.Physical(to), data, info.Mode().Perm())
	case info.Mode().Type() != os.ModeSymlink: // a socket or a pipe
		return nil
	}
	target, err := os.Readlink(from)
	if old, _ := os.Readlink(to); err != nil || target == old || target == to {
		return err
	}
	// A link that was renamed would lead to the user's own file, and must not take the place of another.
	if fsys.Exists(to) && filepath.IsAbs(target) {
		return os.ErrExist
	}
	return errors.Join(fsys.Remove(to), os.Symlink(target, to))
}
