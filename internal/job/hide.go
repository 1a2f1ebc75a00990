package job

import (
	"context"
	"path/filepath"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/git"
	"github.com/terrace-iac/terrace/internal/stack"
)

// A state holds secrets. One that the engine would have left in the cache, which git ignores, must not
// get into a commit because terrace keeps it in the checkout. One with an absolute path lies where its
// user put it.

// hideStates has git ignore the local states that terrace places for a stack, and their backups.
func (r *Runner) hideStates(s *stack.Located) {
	r.HideStatesAt(s, func(path string) string { return path })
}

// HideStatesAt is hideStates for a stack of a tree that is yet to be. actual says where its paths will lie.
func (r *Runner) HideStatesAt(s *stack.Located, actual func(string) string) {
	if path, written, ok := s.State.LocalPath("path"); ok && path != fsys.Abs(s.Spec.Dir(), written) {
		r.hide(actual(s.Dir), actual(path), "", ".backup", ".*.backup")
	}
	if path, written, ok := s.State.LocalPath("workspace_dir"); ok && path != fsys.Abs(s.Spec.Dir(), written) {
		r.hide(actual(s.Dir), actual(path), "/*/"+stack.StateFile+"*")
	}
}

// hideUnsaved has git ignore the states that are rescued into a stack's folder.
func (r *Runner) hideUnsaved(dir string) {
	r.hide(dir, filepath.Join(dir, erroredPrefix), "*.tfstate", "*.tfstate.backup")
}

func (r *Runner) hide(stackDir, start string, patterns ...string) {
	start = filepath.Join(fsys.Physical(filepath.Dir(start)), filepath.Base(start))
	repo, err := git.Open(filepath.Dir(start), r.Environment())
	if err != nil {
		return // outside a repository, nothing is staged
	}
	excludes, err := r.excludes.Get(repo.Dir, func() (*git.Excludes, error) { return repo.Excludes(context.Background()) })
	if err != nil {
		r.Say(stackDir, api.Debug, "Cannot ask git to ignore the state: "+err.Error()) // then git cannot stage it here either
	} else if err := excludes.Add(start, patterns...); err != nil {
		r.Say(stackDir, api.Warning, "Cannot have git ignore the stack's local state, so add *.tfstate* to .gitignore: "+err.Error())
	}
}
