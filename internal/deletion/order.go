// Package deletion puts the deletions of many stacks into the order that one state would give them.
//
// In one state, what uses an object lets go of it before it is deleted. Stack by stack, the upstream would
// delete first. So where an object that goes is used further down:
//
//   - If its successor is made first, or it has none, its deletion is held until those stacks are done.
//   - If it must go before its successor comes, the users that go too are deleted before it.
//
// An object is used by another whose state holds its id, or a value that it gave to an output. All here
// is a pure function of plans and states.
package deletion

import (
	"slices"

	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/plan"
	"github.com/terrace-iac/terrace/internal/state"
)

// Stack is one that has yet to be applied.
type Stack struct {
	Name string
	// Plan is nil if what it will do is not known, and State if that cannot be read.
	Plan  *plan.Plan
	State *state.State
	// Outside is set if the run does not apply it.
	Outside bool
	// Below has its downstreams, at any distance.
	Below []*Stack
}

// A Step is the deletion of one object, out of its stack's turn.
type Step struct {
	plan.Change
	// Stacks names those that it comes before, or after.
	Stacks []string
}

// Steps is a stack's part in the order.
type Steps struct {
	// First are deleted before the stacks above that they name, and Last after the stacks below.
	First, Last []Step
	// Unordered are deleted although they name stacks outside the run that use them.
	Unordered []Step
}

// Order returns the steps of each stack, by name. stacks has upstreams first. waitForOutside holds
// deletions for the sake of stacks outside the run too.
func Order(stacks []*Stack, waitForOutside bool) map[string]Steps {
	w := &world{objects: map[*Stack][]*object{}, waitForOutside: waitForOutside}
	for _, s := range stacks {
		for _, o := range w.objectsOf(s) {
			if o.goes() {
				o.users, o.unseen = w.usersOf(o)
			}
		}
	}
	for _, s := range slices.Backward(stacks) {
		for _, o := range w.objectsOf(s) {
			w.considerHolding(o)
		}
	}
	steps := map[string]Steps{}
	for _, s := range stacks {
		for _, o := range w.objectsOf(s) {
			w.clearTheWay(o)
		}
		steps[s.Name] = w.stepsOf(s)
	}
	return steps
}

// considerHolding holds an object's deletion if that helps its users, and can be done.
func (w *world) considerHolding(o *object) {
	waitsFor := lists.Filter(o.usingStacks(), func(s *Stack) bool { return !s.Outside || w.waitForOutside })
	switch {
	case !o.goes() || o.isInTheWay():
		return
	case o.change.Action == plan.Replace && !o.isDeletedLast():
		// One state makes the successor first wherever it does so for anything that depends on it.
		if len(waitsFor) == 0 && !isUpdatedAway(o.stack.Plan, *o.change) {
			return
		}
		forcing := w.createsFirstBelow(o, o.stack, map[*object]bool{})
		if forcing == nil {
			return
		}
		waitsFor = append(waitsFor, forcing)
	case len(waitsFor) == 0:
		return
	case o.isDeletedLast():
	case o.hasSibling() && len(o.unseen) == 0 && !slices.ContainsFunc(o.users, func(user *object) bool { return !user.mayGoFirst() }):
		return // what is created may need its place, and there is another way
	}
	// What it depends on cannot go before it.
	along := lists.Filter(w.objectsOf(o.stack), func(other *object) bool { return other.goes() && o.dependsOn(other) })
	if slices.ContainsFunc(along, func(other *object) bool {
		return other.isInTheWay() || (o.change.Action == plan.Delete && !o.isDeletedLast() && other.change.Action == plan.Replace && !other.isDeletedLast())
	}) {
		return
	}
	for _, held := range append(along, o) {
		held.after = append(held.after, waitsFor...)
	}
}

// createsFirstBelow returns a stack of the run in which something that depends on o has create_before_destroy,
// or nil. The engine has seen to those in the stack own.
func (w *world) createsFirstBelow(o *object, own *Stack, seen map[*object]bool) *Stack {
	if seen[o] || (o.stack.Outside && !w.waitForOutside) {
		return nil
	}
	seen[o] = true
	createsFirst := o.CreateBeforeDestroy
	if o.change != nil && o.change.Action == plan.Replace {
		createsFirst = o.change.CreatesFirst
	}
	if createsFirst && o.stack != own {
		return o.stack
	}
	dependents, ids := slices.Concat(o.users, lists.Filter(w.objectsOf(o.stack), func(other *object) bool { return other.dependsOn(o) })), o.ids()
	for _, below := range o.stack.Below {
		dependents = append(dependents, lists.Filter(w.objectsOf(below), func(other *object) bool { return holdsAny(other.Attributes, ids) })...)
	}
	for _, dependent := range dependents {
		if found := w.createsFirstBelow(dependent, own, seen); found != nil {
			return found
		}
	}
	return nil
}

// clearTheWay has the users of an object that is not held deleted before it, if they go anyway.
func (w *world) clearTheWay(o *object) {
	if !o.goes() || o.isHeld() {
		return
	}
	before := o.before
	if len(before) == 0 {
		before = []*Stack{o.stack}
	}
	for _, user := range lists.Filter(o.users, (*object).mayGoFirst) {
		for _, other := range w.objectsOf(user.stack) {
			if other == user || (other.mayGoFirst() && other.dependsOn(user)) {
				other.before = append(other.before, before...)
			}
		}
	}
}

func (w *world) stepsOf(s *Stack) (steps Steps) {
	step := func(o *object, stacks []*Stack) Step {
		names := lists.Map(stacks, func(s *Stack) string { return s.Name })
		return Step{*o.change, slices.Compact(slices.Sorted(slices.Values(names)))}
	}
	for _, o := range w.objectsOf(s) {
		switch {
		case len(o.before) > 0:
			steps.First = append(steps.First, step(o, o.before))
		case o.isHeld():
			steps.Last = append(steps.Last, step(o, o.after))
		}
		if outside := lists.Filter(o.usingStacks(), func(s *Stack) bool { return s.Outside }); len(outside) > 0 && (!o.isHeld() || !w.waitForOutside) {
			steps.Unordered = append(steps.Unordered, step(o, outside))
		}
	}
	return steps
}

// UsedBy names the stacks below s that still use what the changes delete.
func UsedBy(s *Stack, changes []plan.Change) (names []string) {
	w := &world{objects: map[*Stack][]*object{}}
	for _, c := range changes {
		o := &object{stack: s, change: &c}
		o.users, o.unseen = w.usersOf(o)
		names = append(names, lists.Map(o.usingStacks(), func(s *Stack) string { return s.Name })...)
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}
