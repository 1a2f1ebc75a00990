package workdir

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/module"
	"github.com/terrace-iac/terrace/internal/process"
)

// Copy is a working copy that this process holds.
type Copy struct {
	*Spec
	files  map[string]stamps
	unlock func()
	// Lent is set if it is held by the terrace in whose hook this one runs.
	Lent bool
}

// stamps tell whether a file's origin, or its copy, has changed.
type stamps struct {
	From string `json:"from"`
	Copy string `json:"copy"`
}

// lentVariable lists the working copies that a terrace holds while it waits for this process.
const lentVariable = "TERRACE_LENT_FOLDERS"

// Lend returns the variable by which a terrace within a hook can use the copy that its parent holds.
func (c *Copy) Lend(env process.Env) process.Env {
	return process.Env{lentVariable: env[lentVariable] + digest([]byte(fsys.Physical(c.Base())))}
}

// Open takes the working copy, waiting for any other run that holds it.
func (s *Spec) Open(ctx context.Context, env process.Env, waiting func(holder string)) (*Copy, error) {
	if lent := env[lentVariable]; lent != "" && strings.Contains(lent, digest([]byte(fsys.Physical(s.Base())))) {
		return &Copy{Spec: s, files: s.recallFiles(), unlock: func() {}, Lent: true}, nil
	}
	unlock, err := lock(ctx, s.Base(), waiting)
	if err != nil {
		return nil, err
	}
	return &Copy{Spec: s, files: s.recallFiles(), unlock: unlock}, nil
}

// Close lets the next run have the working copy.
func (c *Copy) Close() { c.unlock() }

// Update is the difference between a working copy and what it should hold.
type Update struct {
	// Sources is set if files of the source or the stack are new, changed or gone.
	Sources bool
	content content
	stale   []string
}

// Compare works out what Sync must do. With needBackend, a module that declares no backend gets
// the local one, through which its state can be kept outside the copy.
func (c *Copy) Compare(parser *module.Parser, needBackend bool) (*Update, error) {
	if err := c.generateOutside(); err != nil {
		return nil, err
	}
	all, err := c.assemble(false)
	if err != nil {
		return nil, err
	}
	m, err := c.load(parser, all)
	if err != nil {
		return nil, err
	}
	if c.Root == "" {
		if err := c.addNeighbours(all, parser, m); err != nil {
			return nil, err
		}
	}
	if needBackend && m.Backend == nil {
		if err := all.addLocalBackend(c.moduleDir(), m); err != nil {
			return nil, err
		}
	}
	u := &Update{content: all}
	for name, it := range all {
		if c.files[name] != c.stamps(name, it) {
			u.stale = append(u.stale, name)
			u.Sources = u.Sources || (it.info != nil && path.Base(name) != LockFile)
		}
	}
	for name := range c.files {
		if _, kept := all[name]; !kept {
			u.stale, u.Sources = append(u.stale, name), true
		}
	}
	return u, nil
}

// addLocalBackend appends to a file that is there, since a new one would show in fileset().
func (c content) addLocalBackend(dir string, m *module.Module) error {
	const block = "\nterraform {\n  backend \"local\" {} # terrace keeps this state in the stack's own folder\n}\n"
	i := slices.IndexFunc(m.Files, func(name string) bool { return !strings.HasSuffix(name, ".json") })
	if i < 0 {
		c[path.Join(dir, "terrace_backend.tf")] = item{data: []byte(block)}
		return nil
	}
	name := path.Join(dir, m.Files[i])
	data, err := c[name].bytes()
	c[name] = item{data: append(slices.Clip(data), block...), info: c[name].info}
	return err
}

func (c *Copy) path(name string) string { return filepath.Join(c.root(), filepath.FromSlash(name)) }

func (c *Copy) stamps(name string, it item) stamps {
	s := stamps{From: "link " + it.link}
	switch {
	case it.from != "":
		s.From = it.from + " " + stamp(it.info)
	case it.link == "":
		s.From = digest(it.data)
	}
	if info, err := os.Lstat(c.path(name)); err == nil {
		s.Copy = stamp(info)
	}
	return s
}

func stamp(info fs.FileInfo) string {
	return fmt.Sprint(info.Size(), info.ModTime().UnixNano(), changeTime(info), uint32(info.Mode()))
}

// Sync makes the working copy hold what it should. Files that the engine or a hook made stay.
func (c *Copy) Sync(u *Update) error {
	if len(c.files) == 0 { // nothing says which files are ours
		if err := c.removeCode(); err != nil {
			return err
		}
	}
	if len(u.stale) == 0 {
		return os.MkdirAll(c.Dir(), 0o755)
	}
	// The record names each file before it exists, so that a run which is killed leaves no stray.
	for _, name := range u.stale {
		c.files[name] = stamps{}
	}
	if err := c.saveFiles(); err != nil {
		return err
	}
	slices.Sort(u.stale)
	for _, name := range u.stale {
		if err := c.remove(name); err != nil {
			return err
		}
		delete(c.files, name)
	}
	for _, name := range u.stale {
		if it, kept := u.content[name]; kept {
			if err := it.put(c.path(name)); err != nil {
				return fmt.Errorf("cannot write the working copy: %w", err)
			}
			c.files[name] = c.stamps(name, it)
		}
	}
	return errors.Join(os.MkdirAll(c.Dir(), 0o755), c.saveFiles())
}

func (c *Copy) removeCode() error {
	entries, _ := os.ReadDir(c.Dir())
	for _, entry := range entries {
		if module.IsFile(entry.Name(), true) || isAutoVarFile(entry.Name()) {
			if err := os.Remove(filepath.Join(c.Dir(), entry.Name())); err != nil {
				return err
			}
		}
	}
	return nil
}

// remove deletes a file, and the folders that this leaves empty. It never goes through a link,
// behind which are the user's own files.
func (c *Copy) remove(name string) error {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if info, err := os.Lstat(c.path(dir)); err == nil && !info.IsDir() {
			return os.Remove(c.path(dir))
		}
	}
	if err := os.RemoveAll(c.path(name)); err != nil {
		return err
	}
	for dir := path.Dir(name); dir != "." && os.Remove(c.path(dir)) == nil; {
		dir = path.Dir(dir)
	}
	return nil
}

func (it item) put(to string) error {
	if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return err
	}
	if it.link != "" {
		return os.Symlink(it.link, to)
	}
	if it.from == "" {
		return os.WriteFile(to, it.data, 0o644)
	}
	from, err := os.Open(it.from)
	if err != nil {
		return err
	}
	defer from.Close()
	file, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, it.info.Mode().Perm()|0o200)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, from)
	return errors.Join(err, file.Close())
}

// Swap puts other contents into files of the module until restore is called. If that never
// happens, the next Sync finds them changed.
func (c *Copy) Swap(files map[string][]byte) (restore func() error, err error) {
	originals := map[string][]byte{}
	restore = func() error {
		var errs []error
		for name, data := range originals {
			if data == nil {
				errs = append(errs, os.Remove(c.path(name)))
				delete(c.files, name)
				continue
			}
			errs = append(errs, os.WriteFile(c.path(name), data, 0o644))
			if info, err := os.Lstat(c.path(name)); err == nil && c.files[name].From != "" {
				c.files[name] = stamps{From: c.files[name].From, Copy: stamp(info)}
			}
		}
		return errors.Join(append(errs, c.saveFiles())...)
	}
	for _, base := range slices.Sorted(maps.Keys(files)) {
		name := path.Join(c.moduleDir(), base)
		if originals[name], err = os.ReadFile(c.path(name)); errors.Is(err, fs.ErrNotExist) {
			c.files[name] = stamps{}
			err = c.saveFiles()
		}
		if err == nil {
			err = os.WriteFile(c.path(name), files[base], 0o644)
		}
		if err != nil {
			return nil, errors.Join(err, restore())
		}
	}
	return restore, nil
}

// ReturnLockFile copies the engine's lock file to the stack's folder, where it can be committed.
func (c *Copy) ReturnLockFile() error {
	data, err := os.ReadFile(filepath.Join(c.Dir(), LockFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	target := filepath.Join(c.StackDir, LockFile)
	if old, _ := os.ReadFile(target); err != nil || bytes.Equal(old, data) {
		return err
	}
	return os.WriteFile(target, data, 0o644)
}
