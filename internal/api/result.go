package api

import (
	"slices"
	"time"
)

// Status is how a stack came out of a run.
type Status string

// The statuses. The first four are a plan's.
const (
	// Unchanged has nothing to do.
	Unchanged Status = "unchanged"
	// Planned has changes, and all its inputs are known.
	Planned Status = "planned"
	// Previewed was planned with inputs that are known only after its upstreams are applied.
	Previewed Status = "previewed"
	// Deferred cannot be planned until its upstreams are applied.
	Deferred Status = "deferred"

	Succeeded Status = "succeeded"
	Failed    Status = "failed"
	// Blocked did not run because a stack before it failed or was stopped.
	Blocked Status = "blocked"
	// Stopped waits for a person: a guard, a policy, a stale bundle, or changes beyond the review.
	Stopped Status = "stopped"
	// Skipped is excluded.
	Skipped Status = "skipped"
	// Cancelled was interrupted, or never started because the run ended first.
	Cancelled Status = "cancelled"
)

// Action is what happens to a resource.
type Action string

// The actions.
const (
	Create  Action = "create"
	Update  Action = "update"
	Replace Action = "replace"
	Delete  Action = "delete"
	Read    Action = "read"
	Import  Action = "import"
	Move    Action = "move"
	Forget  Action = "forget"
	// Invoke runs one of Terraform's action blocks.
	Invoke Action = "invoke"
)

// The exit codes of the terrace command. An interrupt gives 128 plus the signal's number.
const (
	ExitDone    = 0
	ExitError   = 1
	ExitChanges = 2
	ExitStopped = 3
)

// Result is the outcome of a run. Secrets in it are masked. Its JSON is that of --summary-file.
type Result struct {
	Command  string    `json:"command"`
	ExitCode int       `json:"exit_code"`
	Started  time.Time `json:"started"`
	Ended    time.Time `json:"ended"`
	// Stacks has upstreams before downstreams, and the reverse for a destroy.
	Stacks []StackResult `json:"stacks"`
	// Error is why the run ended early, if no one stack is the cause.
	Error    string   `json:"error,omitempty"`
	Warnings []string `json:"warnings,omitempty"`

	// Orphans are the states that a plan has found without a stack. Warnings says what to do about each.
	Orphans []Orphan `json:"orphans,omitempty"`
	DriftReport
}

// Orphan is a state to which no stack leads any more, and that may hold resources.
type Orphan struct {
	// Path names the stack that had it.
	Path  string `json:"path"`
	State string `json:"state"`
	// Resources is nil if the state could not be read.
	Resources *int `json:"resources,omitempty"`
}

// StackResult is one stack's outcome.
type StackResult struct {
	// Path names the stack from the request's folder.
	Path        string   `json:"path"`
	Environment string   `json:"environment"`
	Owner       string   `json:"owner,omitempty"`
	Upstreams   []string `json:"upstreams,omitempty"`
	// Removed is set for a stack that is destroyed because its folder is gone.
	Removed bool `json:"removed,omitempty"`

	Status Status `json:"status"`
	// Reason explains the status in one line, and Causes lists the stacks that it names.
	Reason string   `json:"reason,omitempty"`
	Causes []string `json:"causes,omitempty"`
	// Error is the whole message of a failure or a stop.
	Error    string   `json:"error,omitempty"`
	Warnings []string `json:"warnings,omitempty"`

	Changes        []Change `json:"changes"`
	OutputsChanged bool     `json:"outputs_changed,omitempty"`
	// Origins names the upstream outputs behind the attributes that a plan changes.
	Origins []Origin `json:"origins,omitempty"`
	// Cost is set in a plan if terrace.hcl has a cost block.
	Cost *Cost `json:"cost,omitempty"`
	// Steps says, a line for each, which of its deletions an apply does out of turn, or cannot put in order.
	Steps []string `json:"steps,omitempty"`
	// HoldsDeletions is set if it has been applied but for some deletions.
	HoldsDeletions bool `json:"holds_deletions,omitempty"`
	// Diff is the engine's text of the plan.
	Diff string `json:"diff,omitempty"`
	// LogFile holds all that the engine printed.
	LogFile string `json:"log_file,omitempty"`
	// Retried and Ignored name the rule of the errors block that took effect.
	Retried string `json:"retried,omitempty"`
	Ignored string `json:"ignored,omitempty"`

	Started time.Time `json:"started,omitzero"`
	Ended   time.Time `json:"ended,omitzero"`

	StackDrift
}

// Change is a change to one resource.
type Change struct {
	Address string `json:"address"`
	Action  Action `json:"action"`
}

// Origin says that an attribute of a resource is computed from an upstream's output that changes.
type Origin struct {
	Address   string `json:"address"`
	Attribute string `json:"attribute"`
	Stack     string `json:"stack"`
	Output    string `json:"output"`
}

// Cost is an estimate of what a plan does to the price per month. An amount that is not known is nil.
type Cost struct {
	Currency      string   `json:"currency,omitempty"`
	MonthlyChange *float64 `json:"monthly_change"`
	MonthlyBefore *float64 `json:"monthly_before,omitempty"`
	MonthlyAfter  *float64 `json:"monthly_after,omitempty"`
	// Unknown says why there is no MonthlyChange.
	Unknown string `json:"unknown,omitempty"`
}

// Destructive reports whether the change deletes the resource, for good or to replace it.
func (c Change) Destructive() bool { return c.Action == Delete || c.Action == Replace }

// Counts returns the numbers that the engine gives: a replacement adds one and deletes one.
func (s StackResult) Counts() (add, change, remove int) {
	for _, c := range s.Changes {
		if c.Action == Create || c.Action == Replace {
			add++
		}
		if c.Action == Update {
			change++
		}
		if c.Destructive() {
			remove++
		}
	}
	return add, change, remove
}

// Pending reports whether a plan found that the stack has something to do, or may have.
func (s Status) Pending() bool { return s == Planned || s == Previewed || s == Deferred }

// Stack returns the result for a path, or nil.
func (r *Result) Stack(path string) *StackResult {
	if i := slices.IndexFunc(r.Stacks, func(s StackResult) bool { return s.Path == path }); i >= 0 {
		return &r.Stacks[i]
	}
	return nil
}
