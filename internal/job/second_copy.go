package job

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/stack"
	"github.com/terrace-iac/terrace/internal/workdir"
)

// A run that changes nothing may work in a second working copy of each stack, so that it neither
// waits for an apply in the same checkout nor keeps one waiting. A stack is still located by its
// usual copy, on which a relative state path, a selected workspace and an init by hand depend.

// inSecondCopy returns the stack with its working copy moved. By default the second copy lies beside
// the first, so that paths which climb out of it arrive at the same place. Nothing is copied back.
func inSecondCopy(s *stack.Located) *stack.Located {
	moved, spec, c := *s, *s.Spec, *s.Config
	moved.Spec, moved.Config = &spec, &c
	spec.DownloadDir = filepath.Join(s.Folder(), workdir.CacheDir)
	if usual := s.Spec.DownloadDir; usual != "" {
		spec.DownloadDir = filepath.Join(usual, workdir.CacheDir)
		for _, top := range []string{s.Folder(), spec.Root} {
			if rel, ok := fsys.Below(top, usual); ok && top != "" && rel != "." {
				spec.Exclude = append(slices.Clip(spec.Exclude), filepath.ToSlash(rel))
			}
		}
	}
	c.CopyLockFile, c.ExtraArgs = false, slices.Clone(c.ExtraArgs)
	for i, x := range c.ExtraArgs {
		c.ExtraArgs[i].Arguments = append(engine.Args{"init"}, x.Arguments...).Without("migrate-state", "force-copy")[1:]
	}
	if s.State.Type != "cloud" { // where this copy last pointed is of no account
		c.ExtraArgs = append(c.ExtraArgs, config.ExtraArgs{Commands: []string{"init"}, Arguments: []string{"-reconfigure"}})
	}
	c.ExtraArgs = append(c.ExtraArgs, config.ExtraArgs{ // not the usual copy's, wherever that is
		Commands: []string{"init", "plan", "show", "output"}, Env: map[string]string{"TF_DATA_DIR": ".terraform"},
	})
	return &moved
}

// followInit takes over the backend settings of an init by hand.
func (j *Job) followInit(usual workdir.Init) error {
	if slices.Equal(j.copy.RecallInit().BackendArgs, usual.BackendArgs) {
		return nil
	}
	return j.copy.SaveInit(workdir.Init{BackendArgs: usual.BackendArgs})
}

// Borrow links files that an apply wrote in the usual working copy into this one, so that a
// resource which stands for such a file finds it. It reports whether it linked any.
func (j *Job) Borrow(usual *stack.Located, names []string) (linked bool) {
	for _, name := range names {
		from, to := filepath.Join(usual.Spec.Dir(), name), filepath.Join(j.copy.Dir(), name)
		if fsys.Inside(j.copy.Base(), to) && fsys.Exists(from) && os.MkdirAll(filepath.Dir(to), 0o755) == nil {
			linked = os.Symlink(from, to) == nil || linked
		}
	}
	return linked
}
