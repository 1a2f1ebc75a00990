// Package config turns stack files (terragrunt.hcl and what they include and read) into values.
//
// A Loader parses each file once, and evaluates a stack in two stages. Load gives its header:
// enough for the graph. Resolve gives the rest from the upstreams' outputs, which may be unknown,
// partly unknown or sensitive. Within a stage each local, attribute and block is evaluated when
// first needed, so their order in and across files does not matter.
package config

import (
	"slices"
	"time"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/cloud"
)

// The names of the files that this package reads.
const (
	StackFile     = "terragrunt.hcl"
	BlueprintFile = "terragrunt.stack.hcl"
	ValuesFile    = "terragrunt.values.hcl"
	// An autoinclude is merged over the stack file, or the blueprint, that it lies beside.
	AutoincludeFile          = "terragrunt.autoinclude.hcl"
	BlueprintAutoincludeFile = "terragrunt.autoinclude.stack.hcl"
)

// TerragruntVersion is the release whose behaviour terrace matches, and with which it answers
// terragrunt_version_constraint.
const TerragruntVersion = "1.1.3"

// Header is the part of a stack that gives the graph. All paths in it are absolute.
type Header struct {
	Dir, File    string
	Includes     []Include
	Dependencies []Dependency // the enabled ones, from dependency and dependencies blocks
	Indirect     []Dependency // those of files read with read_terragrunt_config
	Exclude      *Exclude
	Plain        *Plain // nil for a stack with a stack file
}

// Include is a parent file.
type Include struct {
	Name, File string
	Expose     bool
	strategy   strategy
}

// Dependency is an edge to an upstream stack.
type Dependency struct {
	Name  string // "" for a path in a dependencies block
	File  string // the upstream's stack file, which need not exist
	Range hcl.Range
	Mocks cty.Value // NilVal if there are none
	// SkipOutputs is set if only the order matters.
	SkipOutputs bool
	// MocksWithheld is set, in Config.Missing, if its mocks would have stood in for a plan.
	MocksWithheld bool
}

// Exclude keeps a stack out of runs.
type Exclude struct {
	If, NoRun, Dependencies bool
	Actions                 []string
}

// Covers reports whether x, which may be nil, excludes its stack from an engine command.
func (x *Exclude) Covers(command string) bool {
	return x != nil && x.If && slices.ContainsFunc(x.Actions, func(action string) bool {
		return action == command || action == "all" || (action == "all_except_output" && command != "output")
	})
}

// Config is a resolved stack. A setting that is not known has its zero value, and an Unknown.
type Config struct {
	*Header

	// Source has terraform.version worked in, and WrittenSource does not.
	Source          string
	WrittenSource   string
	SourceRange     hcl.Range
	IncludeInCopy   []string
	ExcludeFromCopy []string
	CopyLockFile    bool
	DownloadDir     string

	Inputs map[string]Input
	// OpenInputs is set if not even the names of all inputs are known.
	OpenInputs  bool
	RemoteState *RemoteState
	Generate    []Generate
	Hooks       []Hook
	ExtraArgs   []ExtraArgs
	Retries     []Retry
	Ignores     []Ignore

	Exclude          *Exclude
	PreventDestroy   bool
	Engine           string
	EngineConstraint string
	Role             cloud.Role

	Unknowns []Unknown
	Uses     []Use        // the upstream outputs that the files refer to
	Indirect []Dependency // as in Header, and those found only in this stage
	Missing  []Dependency // upstreams with no outputs and no usable mocks; their outputs read as unknown
	Mocked   []Mock
	Reads    Reads
	Warnings []string

	document *block
	locals   cty.Value
	frames   []*frame // of the files that are merged: later ones win
}

// Input is a value for one of the module's variables.
type Input struct {
	Value cty.Value
	Range hcl.Range
	Uses  []Use
	// Literal is set if its name is written out at Range, and does not come from an expression.
	Literal bool
}

// Use is a reference to an upstream's output.
type Use struct {
	File   string // the upstream's stack file
	Output string // "" if all are taken at once
	Range  hcl.Range
}

// Mock records that mock outputs stood in for an upstream's.
type Mock struct {
	Dependency
	// InApply is set if an apply would use them too.
	InApply bool
}

// Reads is what evaluating a stack looked at, as absolute paths.
type Reads struct {
	Files  []string // read, or marked as read; not the stack's own file
	Probes []string // looked for, whether found or not
	Globs  []string // doublestar patterns
}

// RemoteState is the backend.
type RemoteState struct {
	Backend     string
	Settings    map[string]cty.Value
	Encryption  map[string]cty.Value
	DisableInit bool
	Generate    *Generate // without contents
	Range       hcl.Range
}

// Generate is a file to write into the working copy.
type Generate struct {
	Name, Path, Contents string
	IfExists, IfDisabled string
	CommentPrefix        string
	Signature            bool
	Format               bool
	Disabled             bool
	// Partial is set if variables stand for parts of the contents that are not known yet.
	Partial bool
	Range   hcl.Range
}

// HookKind says when a hook runs.
type HookKind string

// The kinds of hook, as their blocks are named.
const (
	BeforeHook HookKind = "before_hook"
	AfterHook  HookKind = "after_hook"
	ErrorHook  HookKind = "error_hook"
)

// Hook is a command that runs around the engine's.
type Hook struct {
	Kind           HookKind
	Name           string
	Commands       []string
	Execute        []string
	Dir            string
	RunOnError     bool
	SuppressStdout bool
	OnErrors       []Pattern
	Invalid        error // of OnErrors; it counts only once there is an error to match
	Range          hcl.Range
	Unknown        *Unknown // it counts only for the commands on which the hook fires
}

// ExtraArgs adds to some engine commands.
type ExtraArgs struct {
	Name             string
	Commands         []string
	Arguments        []string
	RequiredVarFiles []string
	OptionalVarFiles []string
	Env              map[string]string
	Unknown          *Unknown // it counts only for Commands
}

// Retry repeats a command that failed in a known way.
type Retry struct {
	Name        string
	Patterns    []Pattern
	MaxAttempts int
	Sleep       time.Duration
}

// Ignore takes a command that failed in a known way as a success.
type Ignore struct {
	Name, Message string
	Patterns      []Pattern
	Signals       cty.Value // NilVal if there are none
}
