package run

import (
	"context"
	"path/filepath"

	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/project"
	"github.com/terrace-iac/terrace/internal/tree"
)

// repository returns every stack of the repository that really holds the run's folder, in a tree that
// runs no command. Leftovers are among them.
func (r *Run) repository(ctx context.Context) (*tree.Tree, []*tree.Entry, error) {
	scope := r.Runner.Scope
	scope.Effects = config.NoEffects
	if actual, err := project.Load(fsys.Physical(scope.Dir)); err == nil && actual.Root != fsys.Physical(scope.Root) {
		scope.Dir = fsys.Physical(scope.Dir) // a link leads into it from outside
	}
	offline, err := tree.Open(scope, r.Runner.Tools)
	if err != nil {
		return nil, nil, err
	}
	everywhere, err := offline.EverywhereWithLeftovers()
	offline.Load(ctx, everywhere)
	return offline, everywhere, err
}

// realFile names a stack file in one way, by whichever link its folder is reached.
func realFile(file string) string {
	return filepath.Join(fsys.Physical(filepath.Dir(file)), filepath.Base(file))
}

// activeFiles returns the real stack files of the stacks that run.
func (r *Run) activeFiles() map[string]bool {
	files := map[string]bool{}
	for _, n := range r.Stacks.Active() {
		files[realFile(n.File)] = true
	}
	return files
}
