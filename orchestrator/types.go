package orchestrator

import "github.com/terrace-iac/terrace/internal/api"

// What a run is asked.
type (
	// Request describes a run. Only Args is needed.
	Request = api.Request
	// Selection chooses among the stacks under the folder.
	Selection = api.Selection
	// Settings says how each stack is loaded and run.
	Settings = api.Settings
	// Allow overrides the stops that protect against a mistake.
	Allow = api.Allow
	// Terminal is where the engine of a single stack reads and writes.
	Terminal = api.Terminal
	// DriftOptions says what Drift lists and keeps.
	DriftOptions = api.DriftOptions
)

// What a run reports.
type (
	// Event is something that happened in a run.
	Event = api.Event
	// EventKind says what an Event is. Later versions may add kinds.
	EventKind = api.EventKind
	// Result is the outcome of a run. Secrets in it are masked. Its JSON is that of --summary-file.
	Result = api.Result
	// StackResult is one stack's outcome.
	StackResult = api.StackResult
	// Orphan is a state to which no stack leads any more.
	Orphan = api.Orphan
	// Status is how a stack came out of a run.
	Status = api.Status
	// Change is a change to one resource.
	Change = api.Change
	// Origin is the upstream output behind an attribute that changes.
	Origin = api.Origin
	// Cost is an estimate of what a plan does to the price per month.
	Cost = api.Cost
	// Action is what happens to a resource.
	Action = api.Action
)

// What Drift reports.
type (
	// DriftReport is the part of a Result that only Drift fills.
	DriftReport = api.DriftReport
	// StackDrift is the part of a StackResult that only Drift fills.
	StackDrift = api.StackDrift
	// DriftClass says what the next apply would do about a finding.
	DriftClass = api.DriftClass
	// Finding is a resource that differs from its code or its state.
	Finding = api.Finding
	// Attribute is a value that differs, as text with secrets masked.
	Attribute = api.Attribute
	// Remedy is a way out of a finding.
	Remedy = api.Remedy
	// Unmanaged is something that exists and that no stack manages.
	Unmanaged = api.Unmanaged
)

// The kinds of event.
const (
	PhaseStarted = api.PhaseStarted
	PhaseEnded   = api.PhaseEnded
	StackStarted = api.StackStarted
	StackStep    = api.StackStep
	StackEnded   = api.StackEnded
	Stdout       = api.Stdout
	Stderr       = api.Stderr
	Data         = api.Data
	Notice       = api.Notice
	Warning      = api.Warning
	Debug        = api.Debug
)

// The statuses. The first four are a plan's.
const (
	Unchanged = api.Unchanged
	Planned   = api.Planned
	Previewed = api.Previewed
	Deferred  = api.Deferred
	Succeeded = api.Succeeded
	Failed    = api.Failed
	Blocked   = api.Blocked
	Stopped   = api.Stopped
	Skipped   = api.Skipped
	Cancelled = api.Cancelled
)

// The actions.
const (
	Create  = api.Create
	Update  = api.Update
	Replace = api.Replace
	Delete  = api.Delete
	Read    = api.Read
	Import  = api.Import
	Move    = api.Move
	Forget  = api.Forget
	Invoke  = api.Invoke
)

// The classes of drift.
const (
	WouldRevert = api.WouldRevert
	Silent      = api.Silent
	Ignored     = api.Ignored
	Unapplied   = api.Unapplied
)

// The exit codes of the terrace command. An interrupt gives 128 plus the signal's number.
const (
	ExitDone    = api.ExitDone
	ExitError   = api.ExitError
	ExitChanges = api.ExitChanges
	ExitStopped = api.ExitStopped
)

// ErrStopped is in the error of a run that waits for a person's decision.
var ErrStopped = api.ErrStopped
