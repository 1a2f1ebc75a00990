// Package plan holds a plan's changes and planned outputs as plain values, and decides whether
// one plan covers another.
//
// A Plan comes from the plan file itself (ReadFile), from the engine's `show -json` (FromJSONAndFile), or
// from a bundle (Unmarshal). Nothing here starts an engine.
package plan

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/value"
)

// Action is what a plan does to one object.
type Action = api.Action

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
	Invoke  = api.Invoke // only in Plan.Invocations
)

// Change is what a plan does to one resource instance, or to one of its deposed objects.
type Change struct {
	Address         string
	PreviousAddress string // if moved
	Deposed         string // the key of a deposed object
	Action          Action // the strongest thing that happens; Import or Move only if nothing else does
	ImportID        string // for an import by identity, the identity as JSON
	Tainted         bool   // replaced because tainted
	CreatesFirst    bool   // replaced with create_before_destroy

	// Before and After are schemaless: objects, tuples, primitives, and nulls and unknowns of no
	// type. Secret parts are marked value.Sensitive. A number that a plan file holds as text (one
	// that no int64 or float64 holds exactly, such as 0.1) is a string of its digits, because
	// only the provider's schema tells the two apart.
	Before, After cty.Value
}

// Alters reports whether the change gives an attribute another value, or may.
func (c Change) Alters(attribute string) bool {
	before, _ := value.Attr(c.Before, attribute)
	after, has := value.Attr(c.After, attribute)
	return has && (c.Action == Create || !after.IsWhollyKnown() || before == cty.NilVal || !bytes.Equal(value.JSON(before), value.JSON(after)))
}

// Plan is what an apply would do to one stack.
type Plan struct {
	Changes     []Change // sorted by address; no no-ops, and no data source that only leaves the state
	Drift       []Change // what the refresh found: Update, Delete, and Move in a refresh-only plan
	Invocations []Change // Terraform's `action` blocks that would run, with their settings in After

	// Outputs is every root output after apply, as a downstream stack would read it: typed as far
	// as is known, perhaps partly unknown, and marked if it is or was sensitive. Removed and null
	// ones are left out. An unknown has its refinements, if the plan file's outputs could be read.
	Outputs        map[string]cty.Value
	PriorOutputs   map[string]cty.Value // before apply, marked likewise
	ChangedOutputs []string             // sorted

	// Timestamp is what plantimestamp() gave. A bundle does not keep it.
	Timestamp string

	Incomplete bool // planning failed half way, or the engine deferred changes
	// Refreshes says that apply would write something to the state that is none of the above: what
	// a refresh-only plan found, or that the data sources of a destroyed stack are gone.
	Refreshes bool
}

// Empty reports whether there is nothing to apply, as exit code 0 of -detailed-exitcode does.
func (p *Plan) Empty() bool {
	return len(p.Changes)+len(p.Invocations)+len(p.ChangedOutputs) == 0 && !p.Incomplete && !p.Refreshes
}

// Summary lists what the plan does, without any value.
func (p *Plan) Summary() []api.Change {
	var list []api.Change
	for _, c := range slices.Concat(p.Changes, p.Invocations) {
		list = append(list, api.Change{Address: c.Address, Action: c.Action})
	}
	return list
}

// AcrossAttempts returns what an apply and its retry do together. The retry only finishes what the
// first set out to do, so that one names the action.
func AcrossAttempts(first, retry []api.Change) []api.Change {
	if len(first) == 0 {
		return retry
	}
	begun := map[string]bool{}
	for _, c := range first {
		begun[c.Address] = true
	}
	return slices.Concat(first, slices.DeleteFunc(slices.Clone(retry), func(c api.Change) bool { return begun[c.Address] }))
}

// drifted reports whether the refresh found more than moves.
func (p *Plan) drifted() bool {
	return slices.ContainsFunc(p.Drift, func(c Change) bool { return c.Action != Move })
}

// noChange is the action of an object that stays as it is. It never leaves the package.
const noChange Action = ""

// summarize gives a change that does nothing else the action Import or Move, and reports whether
// it belongs in a Plan.
func (c *Change) summarize() bool {
	if c.PreviousAddress == c.Address {
		c.PreviousAddress = ""
	}
	switch mode := modeOf(c.Address); {
	case mode == "ephemeral", mode == "data" && c.Action == Delete:
		return false
	case c.Action == noChange && c.ImportID != "":
		c.Action = Import
	case c.Action == noChange && c.PreviousAddress != "":
		c.Action = Move
	}
	return c.Action != noChange
}

func sortChanges(changes []Change) {
	slices.SortStableFunc(changes, func(a, b Change) int {
		return cmp.Or(cmp.Compare(a.Address, b.Address), cmp.Compare(a.Deposed, b.Deposed))
	})
}
