package deletion

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/plan"
	"github.com/terrace-iac/terrace/internal/state"
	"github.com/terrace-iac/terrace/internal/value"
)

// world holds the objects of the stacks that one order is about.
type world struct {
	objects        map[*Stack][]*object
	waitForOutside bool
}

// object is a managed object in a state.
type object struct {
	state.Resource
	stack *Stack
	// change is what its stack's plan does to it, or nil.
	change *plan.Change

	// users let go of it in their own stacks' plans, or may. unseen has the stacks of which that cannot be told.
	users  []*object
	unseen []*Stack
	// It is deleted before some stacks' turns, or after others'.
	before, after []*Stack
}

func (w *world) objectsOf(s *Stack) []*object {
	if objects, made := w.objects[s]; made || s.State == nil {
		return objects
	}
	byAddress := map[string][]plan.Change{}
	if s.Plan != nil {
		byAddress = indexByAddress(s.Plan.Changes)
	}
	w.objects[s] = nil
	for _, r := range s.State.Resources {
		if r.Managed {
			w.objects[s] = append(w.objects[s], &object{Resource: r, stack: s, change: changeOf(r, byAddress)})
		}
	}
	return w.objects[s]
}

// indexByAddress files each change under every address at which a state may have its object.
func indexByAddress(changes []plan.Change) map[string][]plan.Change {
	index := map[string][]plan.Change{}
	for _, c := range changes {
		for _, address := range lists.Distinct([]string{plan.Unparked(c.Address), c.PreviousAddress}) {
			index[address] = append(index[address], c)
		}
	}
	return index
}

// changeOf finds the change of an object, although the plan may be older than the state: an object that
// it replaces may be deposed by now, with its successor in its place.
func changeOf(r state.Resource, byAddress map[string][]plan.Change) *plan.Change {
	id := textOf(r.Attributes, "id")
	var found *plan.Change
	for _, c := range byAddress[plan.Unparked(r.Address)] {
		samePlace := (c.Address == r.Address || c.PreviousAddress == r.Address) && c.Deposed == r.Deposed
		switch planned := textOf(value.JSON(c.Before), "id"); {
		case c.Action == plan.Create || planned != id:
		case samePlace:
			return &c
		case isOld(r) && destroys(c):
			found = &c
		}
	}
	return found
}

// isOld reports whether an object is only waiting to be deleted.
func isOld(r state.Resource) bool { return r.Deposed != "" || plan.IsParked(r.Address) }

func destroys(c plan.Change) bool { return c.Action == plan.Delete || c.Action == plan.Replace }

func textOf(attributes []byte, name string) (text string) {
	var members map[string]json.RawMessage
	if json.Unmarshal(attributes, &members) == nil {
		_ = json.Unmarshal(members[name], &text) // it need not have one
	}
	return text
}

func (o *object) goes() bool { return o.change != nil && destroys(*o.change) }

func (o *object) isHeld() bool { return len(o.after) > 0 && len(o.before) == 0 }

// isDeletedLast reports whether one state deletes it only after all that depends on it has been updated.
func (o *object) isDeletedLast() bool {
	return isOld(o.Resource) || o.change.CreatesFirst || (o.change.Action == plan.Delete && o.CreateBeforeDestroy)
}

// mayGoFirst reports whether one state would delete it before anything is made.
func (o *object) mayGoFirst() bool {
	return o.goes() && !o.stack.Outside && !o.isDeletedLast() && (o.change.Action == plan.Delete || len(o.after) == 0)
}

// blockOf returns an address as dependencies name it.
func blockOf(address string) string { return plan.BlockOf(plan.Unparked(address)) }

// dependsOn is for two objects of one stack. The engine records what lies at any distance.
func (o *object) dependsOn(other *object) bool {
	return len(o.Dependencies) > 0 && slices.Contains(o.Dependencies, blockOf(other.Address))
}

// madeIn returns what a stack's plan makes in its place, or of its type.
func (o *object) madeIn(s *Stack) []plan.Change {
	if s.Plan == nil {
		return nil
	}
	return lists.Filter(s.Plan.Changes, func(c plan.Change) bool {
		if s == o.stack && o.change.Action == plan.Replace {
			return c.Address == o.change.Address && c.Deposed == ""
		}
		return c.Action == plan.Create && plan.TypeOf(c.Address) == o.Type
	})
}

func (o *object) hasSibling() bool { return len(o.madeIn(o.stack)) > 0 }

// placeAttributes name what only one object can have at a time.
var placeAttributes = []string{"name", "bucket", "filename", "path", "identifier", "function_name", "cidr_block"}

// isInTheWay reports whether something is made that takes its name, which it would then refuse, or take
// along when it goes. Within its own stack, that is not second-guessed where the code says to make that first.
func (o *object) isInTheWay() bool {
	if !o.goes() {
		return false
	}
	id, old := textOf(o.Attributes, "id"), value.Members(o.change.Before)
	takesName := func(c plan.Change) bool {
		for name, v := range value.Members(c.After) {
			isPlace := slices.Contains(placeAttributes, name) && (name != "cidr_block" || o.change.Action == plan.Delete) // a successor may have a new network
			if text := stringOf(v); text != "" && (text == id || (isPlace && text == stringOf(old[name]))) {
				return true
			}
		}
		return false
	}
	if !o.isDeletedLast() && slices.ContainsFunc(o.madeIn(o.stack), takesName) {
		return true
	}
	return slices.ContainsFunc(o.stack.Below, func(below *Stack) bool { return slices.ContainsFunc(o.madeIn(below), takesName) })
}

func (o *object) usingStacks() []*Stack {
	return lists.Distinct(append(lists.Map(o.users, func(user *object) *Stack { return user.stack }), o.unseen...))
}

// usersOf finds the objects below that hold a mark of o, and are to let go of it.
func (w *world) usersOf(o *object) (users []*object, unseen []*Stack) {
	marks := marksOf(o.stack.Plan, *o.change)
	if len(marks.all) == 0 {
		return nil, nil
	}
	for _, below := range o.stack.Below {
		if below.State == nil || below.State.OutputsOnly {
			if marks.exposed || isOld(o.Resource) {
				unseen = append(unseen, below)
			}
			continue
		}
		for _, other := range w.objectsOf(below) {
			if held := lists.Filter(marks.all, func(mark string) bool { return other.has(mark) }); len(held) > 0 && other.letsGoOf(held) {
				users = append(users, other)
			}
		}
	}
	return users, unseen
}

// has reports whether a mark is in its attributes, or is its key.
func (o *object) has(mark string) bool {
	return holds(o.Attributes, mark) || (strings.HasSuffix(o.Address, `"]`) && holds([]byte(o.Address[strings.LastIndex(o.Address, `["`):]), mark))
}

// letsGoOf is false for an object that would hold all of these after its stack's turn too. To wait for it
// would gain nothing.
func (o *object) letsGoOf(marks []string) bool {
	switch {
	case o.stack.Plan == nil || isOld(o.Resource) || o.goes():
		return true
	case o.change == nil:
		return false
	}
	after := value.JSON(o.change.After)
	return slices.ContainsFunc(marks, func(mark string) bool { return !holds(after, mark) })
}

func (o *object) ids() []string {
	return lists.Filter(lists.Map(idAttributes, func(name string) string { return textOf(o.Attributes, name) }), isTelling)
}
