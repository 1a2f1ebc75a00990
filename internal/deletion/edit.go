package deletion

import (
	"errors"
	"slices"

	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/plan"
	"github.com/terrace-iac/terrace/internal/state"
)

// No engine can be told to leave a deletion out, or to do one alone. So a state is prepared for a plan
// with -target. Whenever that is cut short, a plain apply still leads to where the code says.

// Left returns the objects that some changes delete, as far as the state still has them.
func Left(d *state.Document, changes []plan.Change) []*state.Object {
	byAddress := indexByAddress(lists.Filter(changes, destroys))
	return lists.Filter(d.Objects(), func(o *state.Object) bool { return o.Managed && changeOf(o.Resource, byAddress) != nil })
}

// Overdue is Left without the objects that are still to be replaced. A successor may have its forerunner's id.
func Overdue(resources []state.Resource, changes []plan.Change) (overdue []plan.Change) {
	changes = lists.Filter(changes, destroys)
	for i := range changes { // what a plan has found parked may have been put back since
		changes[i].Address = plan.Unparked(changes[i].Address)
	}
	byAddress := indexByAddress(changes)
	for _, r := range resources {
		if c := changeOf(r, byAddress); r.Managed && c != nil && (isOld(r) || c.Action == plan.Delete) {
			overdue = append(overdue, plan.Change{Address: r.Address, Deposed: r.Deposed, Action: plan.Delete, Before: c.Before})
		}
	}
	return overdue
}

// MakeMoves carries out those of a plan, since an engine refuses targets that leave one out.
func MakeMoves(d *state.Document, p *plan.Plan) (err error) {
	var moved []*state.Object
	var to []string
	for _, c := range p.Changes {
		if o := d.Find(c.PreviousAddress, c.Deposed); o != nil && d.Find(c.Address, c.Deposed) == nil {
			moved, to = append(moved, o), append(to, c.Address)
		}
	}
	for i, o := range moved {
		err = errors.Join(err, d.Move(o, to[i]))
	}
	return err
}

// Park moves objects into a module that the code lacks. To a plan they are then no part of any
// resource or output.
func Park(d *state.Document, objects []*state.Object) (err error) {
	for _, o := range objects {
		if !plan.IsParked(o.Address) {
			err = errors.Join(err, d.Move(o, plan.Parked(o.Address)))
		}
	}
	return err
}

// KeepOrder has objects deleted in the order of their dependencies, although some are parked. An engine
// goes only by those of current objects, so the parked ones become that.
func KeepOrder(d *state.Document, objects []*state.Object) {
	for _, o := range objects {
		if plan.IsParked(o.Address) {
			d.Restore(o)
		}
		own := slices.DeleteFunc(slices.Clone(o.Dependencies), plan.IsParked)
		d.SetDependencies(o, append(own, lists.Map(own, plan.Parked)...))
	}
}

// Unpark puts every parked object back: as it was, or deposed if its successor has been made.
func Unpark(d *state.Document) (err error) {
	for _, o := range d.Objects() {
		if plan.IsParked(o.Address) {
			err = errors.Join(err, d.Move(o, plan.Unparked(o.Address)))
		}
		d.SetDependencies(o, slices.DeleteFunc(slices.Clone(o.Dependencies), plan.IsParked))
	}
	return err
}

// Detach keeps the destruction of some objects from taking along the others that depend on them. The next
// apply records those dependencies anew.
func Detach(d *state.Document, objects []*state.Object) {
	blocks := lists.Map(objects, func(o *state.Object) string { return blockOf(o.Address) })
	for _, other := range d.Objects() {
		if !slices.Contains(objects, other) {
			d.SetDependencies(other, slices.DeleteFunc(slices.Clone(other.Dependencies), func(block string) bool { return slices.Contains(blocks, block) }))
		}
	}
}
