package workdir

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/terrace-iac/terrace/internal/diag"
	"github.com/terrace-iac/terrace/internal/fsys"
)

// Settle makes the checkout and the surroundings of a stack with no source agree again. What was
// written to the copy outside the module goes where it would have gone in place, and what is new in
// the checkout gets its link. For a plain root that goes for the module's folder too.
func (c *Copy) Settle() error {
	if c.around == nil || !fsys.IsDir(c.Dir()) {
		return nil
	}
	if err := c.sendOut(c.scan(c.unsettled())); err != nil {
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
	c.around, c.aroundAt = c.scan(c.unsettled()), time.Now()
	return err
}

// sendOut repeats in the checkout what was done around the module. It deletes only files that it has
// brought there itself: a link that is gone may have been moved elsewhere, and still need its file.
func (c *Copy) sendOut(now Snapshot) error {
	recorded := recall[[]string](c.Spec, sentRecord)
	sent := slices.Clone(recorded)
	changed, conflicts := c.sendCopiedLinks(now, now.since(c.around))
	for _, name := range changed {
		if it, mirrored := c.content[name]; mirrored && it.isFile() && isCode(path.Base(name)) {
			continue // a patch of a module that the stack calls
		}
		if base := path.Base(name); c.inModule(name) && (base == LockFile || IsState(base)) {
			continue // those have ways of their own
		}
		if conflict := c.sendBeside(name); conflict != nil {
			conflicts = errors.Join(conflicts, conflict)
			continue
		}
		if err := send(c.path(name), c.original(name)); err != nil {
			return fmt.Errorf("cannot write %s, which the stack made as %s: %w", diag.Path(c.original(name)), diag.Path(c.path(name)), err)
		}
		if c.inModule(name) {
			conflicts = errors.Join(conflicts, c.adopt(name))
		} else if info, err := os.Lstat(c.path(name)); err == nil && info.Mode().IsRegular() && !slices.Contains(sent, name) {
			sent = append(sent, name)
		}
	}
	err := errors.Join(conflicts, c.sendRemovals(now))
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

// sendCopiedLinks deals with links to the checkout that were renamed or copied, as for a backup, and
// returns the other names. What was meant is the content, so that goes out before anything can replace it.
func (c *Copy) sendCopiedLinks(now Snapshot, changed []string) (others []string, failed error) {
	linked := map[string]string{}
	for name, it := range c.content {
		if it.link != "" {
			linked[it.link] = name
		}
	}
	for _, name := range changed {
		target, _ := os.Readlink(c.path(name))
		ours, copied := linked[target]
		if !copied || ours == name {
			others = append(others, name)
			continue
		}
		info, err := os.Lstat(c.path(name))
		if err == nil && now[ours] == c.around[ours] && changedSince(target, info.ModTime()) {
			err = errors.New("only a link was copied, and the original has been changed since: copy with cp -L, or by an absolute path")
		}
		if err == nil {
			err = copyWhole(target, c.original(name))
		}
		if err = errors.Join(err, os.Remove(c.path(name))); err != nil {
			failed = errors.Join(failed, fmt.Errorf("cannot make %s a copy of %s: %w", diag.Path(c.original(name)), diag.Path(target), err))
		}
	}
	return others, failed
}

func changedSince(top string, moment time.Time) (changed bool) {
	_ = filepath.WalkDir(top, func(path string, _ fs.DirEntry, _ error) error { // what cannot be read fails the copy
		info, err := os.Lstat(path)
		changed = changed || (err == nil && !info.ModTime().Before(moment))
		return nil
	})
	return changed
}

func copyWhole(from, to string) error {
	if from = fsys.Physical(from); fsys.IsDir(from) {
		return os.CopyFS(to, os.DirFS(from))
	}
	return send(from, to)
}

// sendBeside keeps a new file from replacing one that something else has just made under its name.
func (c *Copy) sendBeside(name string) error {
	theirs, err := os.Stat(c.original(name))
	if err != nil || c.around[name] != "" || !theirs.Mode().IsRegular() || !theirs.ModTime().After(c.aroundAt) {
		return nil //nolint:nilerr // there is no other
	}
	ours, err := os.ReadFile(c.path(name))
	if other, _ := os.ReadFile(c.original(name)); err != nil || bytes.Equal(ours, other) {
		return nil //nolint:nilerr // send reports it
	}
	beside := c.original(name) + "." + filepath.Base(c.StackDir)
	return errors.Join(fmt.Errorf("something else made %s while this stack did, whose own is now %s: order the two, or create the file before",
		diag.Path(c.original(name)), diag.Path(beside)), send(c.path(name), beside), os.Remove(c.path(name)))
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
