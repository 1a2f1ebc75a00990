package api

import "time"

// EventKind says what an Event is. Later versions may add kinds.
type EventKind string

// The kinds of event. Secrets are masked in all but Data.
const (
	// PhaseStarted begins a pass over Stacks. Text is its command. An apply may have several.
	PhaseStarted EventKind = "phase_started"
	PhaseEnded   EventKind = "phase_ended"
	// StackStarted, StackStep and StackEnded follow one stack through a phase. A step's Text is what
	// it does now. StackEnded has the Result, and also comes for a stack that never started.
	StackStarted EventKind = "stack_started"
	StackStep    EventKind = "stack_step"
	StackEnded   EventKind = "stack_ended"
	// Stdout and Stderr are lines from the engine or a hook. A plan's text is its Result's Diff instead.
	Stdout EventKind = "stdout"
	Stderr EventKind = "stderr"
	// Data is all that the engine printed for a command that asks for data, such as output -json.
	Data EventKind = "data"
	// Notice and Warning are terrace's own words. Text may have several lines.
	Notice  EventKind = "notice"
	Warning EventKind = "warning"
	// Debug says why terrace took a slower way, such as reading a state through the engine.
	Debug EventKind = "debug"
	// Log is a line for the stack's log file alone. It never reaches OnEvent.
	Log EventKind = "log"
)

// Event is something that happened in a run.
type Event struct {
	Kind EventKind
	Time time.Time
	// Stack is the stack's path from the request's folder, or "" if the event is the whole run's.
	Stack  string
	Text   string
	Stacks []string
	Result *StackResult
}
