// Package review holds what a person was shown of a plan, and decides what an apply may do on the
// strength of it. Its decisions are pure functions of plain values: nothing here starts an engine.
package review

import (
	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/plan"
	"github.com/terrace-iac/terrace/internal/workdir"
)

// Stack is one stack's part of a review, whether that was made a moment ago or read from a bundle.
type Stack struct {
	Status api.Status
	Reason string
	// Args is the command that was planned, with the flags that decide what a plan holds.
	Args   engine.Args
	Moment config.Moment
	Binding

	// Plan is nil if the stack could not be planned.
	Plan *plan.Plan
	// Text is the engine's diff, and Changes its changes, both with secrets masked.
	Text    string
	Changes []api.Change
	Origins []api.Origin
	Cost    *api.Cost
	// File is the engine's plan, if it can be applied, and LockFile its providers.
	File, LockFile []byte
	// Made has the files that the plan wrote, if it is to be applied in another working copy.
	Made workdir.Made

	Progress Progress
}

// Phase is how far the apply of a stack has come.
type Phase string

// The phases. One that stays Started broke off.
const (
	Pending Phase = ""
	Started Phase = "started"
	Applied Phase = "applied"
)

// Progress lets an apply pick up where an earlier one ended.
type Progress struct {
	Phase Phase `json:"phase"`
	// Holds is set if it is applied but for some deletions.
	Holds bool `json:"holds,omitempty"`
	// State is how that apply left the state, unless it was killed.
	State *StateVersion `json:"state,omitempty"`
}
