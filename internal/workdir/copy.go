package workdir

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/module"
	"github.com/terrace-iac/terrace/internal/process"
)

// Copy is a working copy that this process holds.
type Copy struct {
	*Spec
	files  map[string]stamps
	unlock func()
	env    process.Env
	// synced is set once the copy has been brought up to date. What changes in it later is the holder's work.
	synced bool
	// With no source, content is what the copy was last made to hold, and around what then lay outside the module.
	content  content
	around   Snapshot
	aroundAt time.Time
	// Lent is set if it is held by the terrace in whose hook this one runs.
	Lent bool
}

// stamps tell whether a file's origin, or its copy, has changed.
type stamps struct {
	From string `json:"from"`
	Copy string `json:"copy"`
	// By has the hooks that have changed the copy.
	By Writer `json:"by,omitempty"`
}

func (s stamps) isLink() bool { return strings.HasPrefix(s.From, linkStamp) }

// lentVariable lists the working copies that a terrace holds while it waits for this process.
const lentVariable = "TERRACE_LENT_FOLDERS"

// Lend returns the variable by which a terrace within a hook can use the copy that its parent holds.
func (c *Copy) Lend(env process.Env) process.Env {
	return process.Env{lentVariable: env[lentVariable] + digest([]byte(fsys.Physical(c.Base())))}
}

// Open takes the working copy, waiting for any other run that holds it.
func (s *Spec) Open(ctx context.Context, env process.Env, waiting func(holder string)) (*Copy, error) {
	if lent := env[lentVariable]; lent != "" && strings.Contains(lent, digest([]byte(fsys.Physical(s.Base())))) {
		return &Copy{Spec: s, files: s.recallFiles(), unlock: func() {}, env: env, synced: true, Lent: true}, nil
	}
	unlock, err := lock(ctx, s.Base(), waiting)
	if err != nil {
		return nil, err
	}
	c := &Copy{Spec: s, files: s.recallFiles(), unlock: unlock, env: env}
	if err := c.swapBackAll(); err != nil {
		unlock()
		return nil, err
	}
	return c, nil
}

// Close lets the next run have the working copy.
func (c *Copy) Close() {
	if !c.Lent {
		_ = c.removePassingLinks() // one that stays does no harm
	}
	c.unlock()
}

// Update is the difference between a working copy and what it should hold.
type Update struct {
	// Sources is set if files of the source or the stack are new, changed or gone.
	Sources bool
	// Undoes has the hooks whose changes are undone.
	Undoes  Writer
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
		if err := c.addCalledModules(all, parser, m); err != nil {
			return nil, err
		}
		c.addLinks(all)
	}
	if needBackend && m.Backend == nil {
		if err := all.addLocalBackend(c.moduleDir(), m); err != nil {
			return nil, err
		}
	}
	u := &Update{content: all}
	if c.findStale(u); u.Undoes&setUpHooks != 0 { // they will run again, and must find none of their work
		c.Discard(setUpHooks)
		u = &Update{content: all}
		c.findStale(u)
	}
	return u, nil
}

func (c *Copy) findStale(u *Update) {
	for name, it := range u.content {
		if was := c.files[name]; was.From != it.origin() || was.Copy == discarded || (!c.synced && was.Copy != c.stamp(name)) {
			u.stale, u.Undoes = append(u.stale, name), u.Undoes|was.By
			u.Sources = u.Sources || (it.info != nil && path.Base(name) != LockFile) || was.By&SourceHook != 0
		}
	}
	for name, was := range c.files {
		if _, kept := u.content[name]; !kept {
			u.stale, u.Undoes = append(u.stale, name), u.Undoes|was.By
			u.Sources = u.Sources || (was.From != folderStamp && !was.isLink())
		}
	}
}

func (c *Copy) path(name string) string { return filepath.Join(c.root(), filepath.FromSlash(name)) }

func (c *Copy) stamps(name string, it item) stamps {
	return stamps{From: it.origin(), Copy: c.stamp(name)}
}

func (it item) origin() string {
	switch {
	case it.folder:
		return folderStamp
	case it.from != "":
		return it.from + " " + stamp(it.info) + it.link
	case it.link != "":
		return linkStamp + it.link
	}
	return digest(it.data)
}

const (
	folderStamp = "folder"
	linkStamp   = "link "
)

// stamp stands for an entry of the copy as it is now, or is "" if there is none.
func (c *Copy) stamp(name string) string {
	if info, err := os.Lstat(c.path(name)); err == nil {
		return stamp(info)
	}
	return ""
}

func stamp(info fs.FileInfo) string {
	if info.IsDir() {
		return folderStamp
	}
	return fmt.Sprint(info.Size(), info.ModTime().UnixNano(), changeTime(info), uint32(info.Mode()))
}

// Sync makes the working copy hold what it should. Files that the engine or a hook made stay, and so
// do the changes that Keep has noted.
func (c *Copy) Sync(u *Update) error {
	if len(c.files) == 0 { // nothing says which files are ours
		if err := c.removeCode(); err != nil {
			return err
		}
	}
	if err := c.makeInitDue(u); err != nil {
		return err
	}
	c.synced = true
	err := errors.Join(c.renew(u.content, u.stale), os.MkdirAll(c.Dir(), 0o755))
	if c.Root == "" {
		c.content, c.around, c.aroundAt = u.content, c.scan(c.unsettled()), time.Now()
	}
	return err
}

// renew makes the stale entries what they are in all.
func (c *Copy) renew(all content, stale []string) error {
	if len(stale) == 0 {
		return nil
	}
	// The record names each file before it exists, so that a run which is killed leaves no stray.
	for _, name := range stale {
		if was := c.files[name]; was.From != folderStamp {
			c.files[name] = stamps{By: was.By}
		}
	}
	if err := c.saveFiles(); err != nil {
		return err
	}
	slices.Sort(stale)
	for _, name := range stale {
		if err := c.remove(name, all); err != nil {
			return err
		}
		delete(c.files, name)
	}
	for _, name := range stale {
		if it, kept := all[name]; kept {
			if err := it.put(c.path(name)); err != nil {
				return fmt.Errorf("cannot write the working copy: %w", err)
			}
			c.files[name] = c.stamps(name, it)
		}
	}
	return c.saveFiles()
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

// remove deletes an entry, and the folders that this leaves empty and that all does not list. It never
// goes through a link, behind which are the user's own files.
func (c *Copy) remove(name string, all content) error {
	for i, char := range name { // from the top, or the question itself would go through a link
		if char != '/' {
			continue
		}
		if info, err := os.Lstat(c.path(name[:i])); err == nil && !info.IsDir() {
			return os.Remove(c.path(name[:i]))
		}
	}
	it, kept := all[name]
	if (it.folder || (!kept && c.files[name].From == folderStamp)) && c.stamp(name) == folderStamp {
		_ = os.Remove(c.path(name)) // it stays if it holds something
	} else if err := os.RemoveAll(c.path(name)); err != nil {
		return err
	}
	for dir := path.Dir(name); dir != "." && !all[dir].folder && os.Remove(c.path(dir)) == nil; {
		dir = path.Dir(dir)
	}
	return nil
}

func (it item) put(to string) error {
	if it.folder {
		return os.MkdirAll(to, 0o755)
	}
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
