package api

// DriftReport is the part of a Result that only Drift fills.
type DriftReport struct {
	// Unmanaged lists what an inventory has and no state does.
	Unmanaged []Unmanaged `json:"unmanaged,omitzero"`
	// AcceptedUnmanaged lists those that the baseline accepts.
	AcceptedUnmanaged []Unmanaged `json:"accepted_unmanaged,omitempty"`
	// Outdated lists the lines of the baseline that no longer apply.
	Outdated []string `json:"outdated,omitempty"`
}

// StackDrift is the part of a StackResult that only Drift fills.
type StackDrift struct {
	Drift []Finding `json:"drift,omitzero"`
	// Accepted lists the findings that the baseline accepts.
	Accepted []Finding `json:"accepted,omitempty"`
}

// DriftClass says what the next apply would do about a finding.
type DriftClass string

// The classes of drift.
const (
	// WouldRevert was changed or deleted outside, and the next apply would undo that.
	WouldRevert DriftClass = "would-revert"
	// Silent was changed outside, and no plan shows it.
	Silent DriftClass = "silent"
	// Ignored is under ignore_changes.
	Ignored DriftClass = "ignored"
	// Unapplied is code or an upstream output that has not been applied.
	Unapplied DriftClass = "unapplied"
)

// Finding is a resource that differs from its code or its state.
type Finding struct {
	Address string     `json:"address"`
	Class   DriftClass `json:"class"`
	// Detail says in a few words what happened, such as "deleted outside".
	Detail     string      `json:"detail,omitempty"`
	Attributes []Attribute `json:"attributes,omitempty"`
	Remedies   []Remedy    `json:"remedies,omitempty"`
}

// Attribute is a value that differs, as text with secrets masked.
type Attribute struct {
	Path   string `json:"path"`
	Before string `json:"before"`
	After  string `json:"after"`
}

// Remedy is a way out of a finding: Text is a command or code, ready to paste.
type Remedy struct {
	Title string `json:"title"`
	Text  string `json:"text"`
}

// Unmanaged is something that exists and that no stack manages.
type Unmanaged struct {
	ID        string   `json:"id"`
	Inventory string   `json:"inventory"`
	Remedies  []Remedy `json:"remedies,omitempty"`
}
