// Package api has the types through which a run is asked for and reported: a Request, its Events and
// its Result. Package orchestrator gives them to other programs. It imports nothing of terrace's, so
// every layer can use them.
package api

import (
	"context"
	"io"
	"os"
	"time"
)

// Request describes a run. Only Args is needed.
type Request struct {
	// Dir is the folder whose stacks are run. The default is the current one. Relative paths in the
	// request count from it.
	Dir string
	// Args is the engine's command line, such as {"plan", "-refresh=false"}.
	Args []string

	Select   Selection
	Settings Settings
	Allow    Allow

	// Parallelism is the most engines that run at once. The default follows memory and load.
	Parallelism int
	// FailFast starts nothing new after a failure. KeepGoing runs even what is downstream of one.
	FailFast, KeepGoing bool
	// IgnoreOrder runs all stacks at once. Plans, and applies of a review, keep their order.
	IgnoreOrder bool
	// NoEarlyStart makes each plan wait for its upstreams'.
	NoEarlyStart bool
	// NoGenerate leaves the stacks of terragrunt.stack.hcl files as they are. NoValidate generates
	// them even from a source that has no stack file.
	NoGenerate, NoValidate bool

	// OutDir is the bundle that a plan writes and an apply applies.
	OutDir string
	// PlanKey encrypts the bundle: a passphrase, or an age identity.
	PlanKey string
	// JSONOutDir receives the engine's JSON of each plan and preview, as STACK/tfplan.json.
	JSONOutDir string
	// Verify plans again after an apply, and fails the stacks that have anything left to do.
	Verify bool
	// HoldDeletions leaves the deletions that other stacks wait for to a later apply. FinishDeletions
	// makes the apply of a bundle that one: it does nothing else. NoDeletionOrder lets each stack delete at its turn.
	HoldDeletions, FinishDeletions, NoDeletionOrder bool
	// Resume runs only the stacks that the last such run left unfinished.
	Resume bool

	// Confirm, if set, makes an apply or a destroy plan everything first. It is given that review,
	// and only if it returns nil is anything applied: the review, and no more. It is called again with
	// the stacks that were deferred or go beyond the review, as often as there are any.
	Confirm func(ctx context.Context, review *Result) error
	// OnEvent, if set, is called for each event, one at a time.
	OnEvent func(Event)
}

// Selection chooses among the stacks under the folder. Each field that is set narrows it.
type Selection struct {
	// Environments are names from terrace.hcl, or "shared".
	Environments []string
	// Filters are expressions as for --filter.
	Filters []string
	// Changed is a git ref: the stacks that a change since the merge base can reach are chosen.
	Changed string
	// Shard of Shards, from 1, is a part that no dependency connects to another.
	Shard, Shards int
	// External adds the upstreams that lie outside the folder.
	External bool
	// Boundary is a folder: what the graph leads to outside it is not chosen.
	Boundary string
	// DownstreamIn is a folder to search: the stack in Dir is chosen, with its downstreams there.
	DownstreamIn string
	// Stacks are the folders of stacks, which are chosen with all their upstreams, wherever those lie.
	Stacks []string
	// IncludeDirs and ExcludeDirs are patterns of stacks' folders.
	IncludeDirs []string
	ExcludeDirs []string
	// FiltersFile replaces .terragrunt-filters, and NoFiltersFile reads none.
	FiltersFile   string
	NoFiltersFile bool
	// ExcludesFile replaces .terragrunt-excludes.
	ExcludesFile string
}

// Narrows reports whether s chooses less than the whole folder by the user's own word.
func (s Selection) Narrows() bool {
	return len(s.Environments)+len(s.Stacks)+len(s.Filters)+len(s.IncludeDirs)+len(s.ExcludeDirs) > 0 ||
		s.Changed != "" || s.Shards > 0 || s.DownstreamIn != "" || s.FiltersFile != "" || s.ExcludesFile != ""
}

// Settings says how each stack is loaded and run.
type Settings struct {
	// Engine is the program. The default is the stack's terraform_binary, else tofu, else terraform.
	Engine string
	// Env adds to this process's environment, for stack files and for all that is run.
	Env map[string]string
	// StackFile replaces the name terragrunt.hcl.
	StackFile string
	// Features overrides the defaults of feature blocks.
	Features map[string]string
	// DownloadDir holds the working copies, instead of .terragrunt-cache in each stack.
	DownloadDir string
	// Source replaces terraform.source, and SourceMap replaces the roots that it has as keys.
	Source    string
	SourceMap map[string]string
	// UpdateSources downloads remote sources again.
	UpdateSources bool
	// ProviderCacheDir replaces the folder in the user's cache. With NoProviderCache no package is kept there.
	ProviderCacheDir string
	NoProviderCache  bool
	// NoProviderBroker has the engine start and check every provider itself, which is slower.
	NoProviderBroker bool
	// NoAutoInit never runs init unasked, and NoAutoRetry never runs a command again.
	NoAutoInit  bool
	NoAutoRetry bool
	// NoHooks runs no hook. With NoDependencyOutputs no dependency has outputs, so mocks stand in where they are allowed.
	NoHooks, NoDependencyOutputs bool
	// BootstrapBackend creates a missing bucket, and for S3 the lock table. NoBucketUpdate leaves the
	// settings of an existing bucket alone.
	BootstrapBackend bool
	NoBucketUpdate   bool
	// AuthCommand is run in each stack's folder, and prints credentials as JSON.
	AuthCommand string
	// RoleARN and the three after it replace iam_role and its kin.
	RoleARN         string
	RoleSessionName string
	RoleDuration    time.Duration
	RoleToken       string
	// Color lets the engine colour its output.
	Color bool
	// HookInput, if set, is the stdin of hooks in a run of many stacks.
	HookInput *os.File
}

// Allow overrides the stops that protect against a mistake.
type Allow struct {
	// Unreviewed plans and applies deferred stacks when their turn comes.
	Unreviewed bool
	// Destroy deletes and replaces in protected environments.
	Destroy bool
	// Downstream destroys stacks whose downstreams still have resources.
	Downstream bool
	// Removed destroys the stacks that the change in Select.Changed, or in a git filter, has removed.
	Removed bool
	// SharedState runs stacks that resolve to one state.
	SharedState bool
}

// Terminal is where the engine of a single stack reads and writes.
type Terminal struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// RunsAsMany reports whether RunStack would send the stack's output to OnEvent, as Run does.
func (req Request) RunsAsMany() bool {
	if len(req.Args) == 0 {
		return false
	}
	switch req.Args[0] {
	case "plan":
		return req.OutDir != "" || req.Verify || req.JSONOutDir != ""
	case "apply", "destroy":
		return req.OutDir != "" || req.Verify
	}
	return false
}

// DriftOptions says what Drift lists and keeps.
type DriftOptions struct {
	// Accept writes what is found to the baseline, accepted-drift.txt at the root.
	Accept bool
	// ShowIgnored also lists the changes under ignore_changes. They never fail a run.
	ShowIgnored bool
	// NoInventory does not look for unmanaged resources.
	NoInventory bool
}
