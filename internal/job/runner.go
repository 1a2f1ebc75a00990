// Package job runs the engine for one stack, in its working copy, with inputs, init, hooks and
// retries. It also reads stacks' states, which may take all of that. It knows nothing of the order
// of stacks.
package job

import (
	"cmp"
	"context"
	"sync"

	"github.com/terrace-iac/terrace/internal/broker"
	"github.com/terrace-iac/terrace/internal/cache"
	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/git"
	"github.com/terrace-iac/terrace/internal/memo"
	"github.com/terrace-iac/terrace/internal/providers"
	"github.com/terrace-iac/terrace/internal/secret"
	"github.com/terrace-iac/terrace/internal/stack"
	"github.com/terrace-iac/terrace/internal/state"
	"github.com/terrace-iac/terrace/internal/tree"
)

// Runner opens the jobs of one run. It is safe for concurrent use.
type Runner struct {
	*stack.Locator
	Owners func(context.Context) *tree.Owners
	// Elsewhere, if set, answers for the stacks whose states another runner is to read. For any other it gives nil.
	Elsewhere func(context.Context, *config.Header) (*state.State, error)

	copies    Copies
	providers *providers.Cache
	broker    broker.Broker
	schemaDir string

	// states holds a stack's state until a job of that stack may have changed it, or until ForgetStates.
	states memo.Map[stateKey, *state.State]
	// adopted notes, for the run, the stacks whose states were looked for in Terragrunt's cache.
	adopted memo.Map[string, bool]
	// declared has, for the run, the places of stacks as their code tells them.
	declared memo.Map[string, secret.Places]
	// recent has, for the run, the last changes to stack files that git knows.
	recent memo.Map[struct{}, recentEdits]
	// excludes has, for the run, each repository's own list of files to ignore.
	excludes memo.Map[string, *git.Excludes]

	mu sync.Mutex
	// traced has the stacks whose jobs have followed their secrets.
	traced map[string]bool
	// lastRun has each stack as its engine last found it, after its hooks; by stack file.
	lastRun map[string]*stack.Located
	// upToDate has the stacks whose states come from all of their modules as they are now.
	upToDate map[string]bool
}

// Copies says in which of a stack's working copies jobs run.
type Copies int

// The working copies.
const (
	UsualCopies Copies = iota
	// SecondCopies are for a run that changes nothing, and is not to wait for one that does.
	SecondCopies
)

// NewRunner touches nothing yet.
func NewRunner(t *tree.Tree, copies Copies) *Runner {
	l := t.Locator
	r := &Runner{Locator: l, Owners: t.Owners, copies: copies, lastRun: map[string]*stack.Located{}, upToDate: map[string]bool{}, traced: map[string]bool{}}
	r.providers, r.schemaDir = &providers.Cache{Unshared: l.NoProviderCache}, cache.UserDir(cache.Schemas)
	if dir := cmp.Or(l.ProviderCacheDir, cache.UserDir(cache.Providers)); dir != "" {
		r.providers.Dir = fsys.Abs(l.Dir, dir)
	}
	return r
}
