package workdir

import (
	"cmp"
	"errors"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/process"
)

// The bare engine runs in a plain root's own folder, and may take over at any time. So the working copy
// has the hidden files too, the workspace is the one that is selected there, and what a run writes in the
// copy goes there. A folder with several stacks cannot be shared like that: each keeps to its copy.

// SharesFolder reports whether the stack's folder is kept as the bare engine would leave it.
func (s *Spec) SharesFolder() bool { return s.Plain && s.Variant == "" }

// BareDataDir returns the data folder of an engine that runs in the stack's own folder, or "" if that
// is of no account.
func (s *Spec) BareDataDir(env process.Env) string {
	if !s.SharesFolder() {
		return ""
	}
	return fsys.Abs(s.StackDir, cmp.Or(env[dataVariable], dataFolder))
}

// TakeHiddenFiles has the copy of a plain root hold those. Of the hidden folders right in the stack's, which
// are mostly those of tools, it takes only the ones that the code names.
func (s *Spec) TakeHiddenFiles() {
	s.Include, s.Exclude = []string{"**"}, []string{"**/" + dataFolder, "**/.git", "**/.terrace"}
	entries, _ := os.ReadDir(s.StackDir)
	code := sync.OnceValue(func() (all []byte) {
		for _, entry := range lists.Filter(entries, func(entry os.DirEntry) bool { return isCode(entry.Name()) }) {
			text, _ := os.ReadFile(filepath.Join(s.StackDir, entry.Name()))
			all = append(all, text...)
		}
		return all
	})
	for _, entry := range entries {
		name := entry.Name()
		if visible(entry) || name == CacheDir || name == dataFolder || !isFolder(filepath.Join(s.StackDir, name), entry) {
			continue
		}
		if !regexp.MustCompile(`["/]` + regexp.QuoteMeta(name) + `["/]`).Match(code()) {
			s.Exclude = append(s.Exclude, name)
		}
	}
}

// ReturnWorkspace selects in a plain root's folder the workspace that is selected in the copy.
func (c *Copy) ReturnWorkspace() error {
	bare := c.BareDataDir(c.env)
	if bare == "" || c.sharedDataDir(c.env) != "" {
		return nil
	}
	return writeName(bare, selectionFile, readName(c.DataDir(c.env), selectionFile))
}

// unsettled returns the folder of the copy whose changes stay in it.
func (c *Copy) unsettled() string {
	if c.SharesFolder() {
		return fsys.Rel(c.root(), c.DataDir(c.env))
	}
	return c.moduleDir()
}

func (c *Copy) inModule(name string) bool { return strings.HasPrefix(name, c.moduleDir()+"/") }

// adopt makes a file that was written in the module's folder, and sent out, a copy of that.
func (c *Copy) adopt(name string) error {
	info, err := os.Lstat(c.original(name))
	if err != nil || !info.Mode().IsRegular() {
		return err
	}
	c.content[name] = item{from: c.original(name), info: info}
	c.files[name] = c.stamps(name, c.content[name])
	return c.saveFiles()
}

// sendRemovals deletes the originals of the files that a run has deleted in the module's folder, unless
// they have changed since they were copied.
func (c *Copy) sendRemovals(now Snapshot) (err error) {
	for name, it := range c.content {
		if it.from == "" || !c.inModule(name) || c.around[name] == "" || now[name] != "" || isCode(path.Base(name)) || path.Base(name) == LockFile {
			continue
		}
		if info, statErr := os.Stat(it.from); statErr == nil && stamp(info) == stamp(it.info) {
			err = errors.Join(err, os.Remove(it.from))
		}
	}
	return err
}
