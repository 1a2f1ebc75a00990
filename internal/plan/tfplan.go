package plan

import (
	"archive/zip"
	"errors"
	"fmt"

	"github.com/zclconf/go-cty/cty"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/terrace-iac/terrace/internal/value"
)

// The fields of the tfplan protobuf that are read, by message.
const (
	planFormat        = 1
	planChanges       = 3
	planOutputs       = 4
	planExcluded      = 6 // OpenTofu only
	planEngine        = 14
	planMode          = 17
	planDrift         = 18
	planErrored       = 20
	planTimestamp     = 21
	planApplyable     = 25 // Terraform only
	planComplete      = 26 // Terraform only
	planLateVariables = 28 // Terraform only

	resourceDeposed  = 7
	resourceProvider = 8
	resourceChange   = 9
	resourceReason   = 12
	resourceAddress  = 13
	resourcePrevious = 14

	changeAction          = 1
	changeValues          = 2
	changeBeforeSensitive = 3
	changeAfterSensitive  = 4
	changeImport          = 5

	importID       = 1
	importIdentity = 3 // Terraform's. OpenTofu has it as 2, which is left to the engine

	outputName      = 1
	outputDetail    = 2
	outputSensitive = 3

	valueMsgpack = 1
)

// Values of those fields.
const (
	knownFormat      = 3
	modeRefreshOnly  = 2
	reasonTainted    = 1
	createThenDelete = 7
)

type numbers = []protowire.Number

// Fields given by number alone are known to say nothing about what the plan changes. Deferred
// changes (27) and action blocks (30 to 32) are missing on purpose, and so left to the engine.
var (
	planLayout = layout{
		name:     "the plan",
		integers: numbers{planFormat, planMode, planErrored, planApplyable, planComplete},
		data:     numbers{planChanges, planOutputs, planEngine, planDrift, planExcluded, planLateVariables, 2, 5, 13, 15, 16, 19, planTimestamp, 22},
	}
	resourceLayout = layout{
		name:     "a resource",
		integers: numbers{resourceReason},
		data:     numbers{resourceDeposed, resourceProvider, resourceChange, resourceAddress, resourcePrevious, 10, 11},
	}
	changeLayout = layout{
		name:     "a change",
		integers: numbers{changeAction},
		data:     numbers{changeValues, changeBeforeSensitive, changeAfterSensitive, changeImport, 6, 7, 8},
	}
	importLayout = layout{name: "an import", data: numbers{importID, importIdentity}}
	outputLayout = layout{name: "an output", integers: numbers{outputSensitive}, data: numbers{outputName, outputDetail}}
	valueLayout  = layout{name: "a value", data: numbers{valueMsgpack}}
)

// Both engines agree up to 8. Number 9 is "create, then forget" in one and "open" in the other.
// Number 10 is OpenTofu's "forget, then create".
var wireActions = map[uint64]Action{
	0: noChange, 1: Create, 2: Read, 3: Update, 5: Delete, 6: Replace, createThenDelete: Replace, 8: Forget, 10: Replace,
}

// tfplan is a plan file that is being read.
type tfplan struct {
	message
	files     *zip.Reader
	writer    writer
	budget    *budget
	dropsData bool // a data source leaves the state, which the engine counts as a change
}

// changes returns the changes in planChanges or planDrift.
func (t *tfplan) changes(list protowire.Number) ([]Change, error) {
	var changes []Change
	for _, data := range t.repeated(list) {
		resource, err := resourceLayout.parse(data, t.budget)
		if err != nil {
			return nil, err
		}
		change, err := t.change(resource)
		if err != nil {
			return nil, err
		}
		drift := list == planDrift
		if change.Action == noChange || drift && change.Action == Move && t.integer(planMode) != modeRefreshOnly {
			continue
		}
		if err := t.writer.completeMarks(&change, resource.text(resourceProvider), drift); err != nil {
			return nil, err
		}
		changes = append(changes, change)
	}
	return changes, nil
}

// change gives the zero Change for one that does not belong in a Plan.
func (t *tfplan) change(resource message) (Change, error) {
	c := Change{
		Address:         resource.text(resourceAddress),
		PreviousAddress: resource.text(resourcePrevious),
		Deposed:         resource.text(resourceDeposed),
		Tainted:         resource.integer(resourceReason) == reasonTainted,
	}
	if c.Address == "" || !resource.has(resourceChange) {
		return Change{}, errProtobuf
	}
	if modeOf(c.Address) == "ephemeral" {
		return Change{}, nil
	}
	detail, action, err := t.detail(resource.bytes(resourceChange))
	if err != nil {
		return Change{}, err
	}
	c.Action, c.CreatesFirst = action, detail.integer(changeAction) == createThenDelete
	t.dropsData = t.dropsData || action == Delete && modeOf(c.Address) == "data"
	if c.ImportID, err = t.importID(detail); err != nil || !c.summarize() {
		return Change{}, err
	}
	if c.Before, c.After, err = t.values(detail, action, unpack); err != nil {
		return Change{}, err
	}
	if c.Before, err = t.mark(c.Before, detail.repeated(changeBeforeSensitive)); err != nil {
		return Change{}, err
	}
	c.After, err = t.mark(c.After, detail.repeated(changeAfterSensitive))
	return c, err
}

func (t *tfplan) detail(data []byte) (message, Action, error) {
	detail, err := changeLayout.parse(data, t.budget)
	if err != nil {
		return nil, noChange, err
	}
	action, ok := wireActions[detail.integer(changeAction)]
	if !ok {
		return nil, noChange, fmt.Errorf("a change has action %d", detail.integer(changeAction))
	}
	return detail, action, nil
}

func (t *tfplan) importID(detail message) (string, error) {
	if !detail.has(changeImport) {
		return "", nil
	}
	importing, err := importLayout.parse(detail.bytes(changeImport), t.budget)
	switch {
	case err != nil:
		return "", err
	case importing.text(importID) != "":
		return importing.text(importID), nil
	case !importing.has(importIdentity):
		return "", errors.New("an import has no id")
	}
	identity, err := t.value(importing.bytes(importIdentity), unpack)
	return string(value.JSON(identity)), err
}

type unpackFunc func([]byte, *budget) (cty.Value, error)

// values sorts out the one or two values of a change, whose meaning depends on its action.
func (t *tfplan) values(detail message, action Action, unpack unpackFunc) (before, after cty.Value, err error) {
	packed := detail.repeated(changeValues)
	want := 1
	if action == Update || action == Replace || action == Read {
		want = 2
	}
	if len(packed) != want {
		return null, null, fmt.Errorf("a change has %d values where %d are usual", len(packed), want)
	}
	first, err := t.value(packed[0], unpack)
	switch {
	case err != nil:
		return null, null, err
	case action == noChange:
		return first, first, nil
	case action == Create:
		return null, first, nil
	case action == Delete, action == Forget:
		return first, null, nil
	}
	second, err := t.value(packed[1], unpack)
	return first, second, err
}

func (t *tfplan) value(data []byte, unpack unpackFunc) (cty.Value, error) {
	m, err := valueLayout.parse(data, t.budget)
	if err != nil {
		return null, err
	}
	return unpack(m.bytes(valueMsgpack), t.budget)
}

func (t *tfplan) outputChanges() ([]outputChange, error) {
	var changes []outputChange
	for _, data := range t.repeated(planOutputs) {
		output, err := outputLayout.parse(data, t.budget)
		if err != nil {
			return nil, err
		}
		detail, action, err := t.detail(output.bytes(outputDetail))
		if err != nil {
			return nil, err
		}
		before, after, err := t.values(detail, action, unpackTyped)
		if err != nil {
			return nil, err
		}
		sensitive := output.flag(outputSensitive)
		changes = append(changes, outputChange{
			name:    output.text(outputName),
			changed: action != noChange,
			before:  markIf(sensitive, before),
			after:   markIf(sensitive, after),
		})
	}
	return changes, nil
}
