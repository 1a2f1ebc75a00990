// Package drift decides what a plan says about changes made outside the code, which of the things
// that an inventory lists no state holds, and what of all that a baseline has accepted.
//
// Everything here works on plain values. Nothing starts a program or touches a file.
package drift

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/module"
	"github.com/terrace-iac/terrace/internal/plan"
	"github.com/terrace-iac/terrace/internal/state"
)

// Class says what the next apply would do about a finding.
type Class = api.DriftClass

// The classes.
const (
	WouldRevert = api.WouldRevert
	Silent      = api.Silent
	Unapplied   = api.Unapplied
	Ignored     = api.Ignored
)

// classes is in the order of urgency.
var classes = []Class{WouldRevert, Silent, Unapplied, Ignored}

// wholeStack is the address of a finding about a stack that cannot be planned yet.
const wholeStack = "(stack)"

// Stack is what is known of one stack. Only Plan is needed.
type Stack struct {
	Plan  *plan.Plan
	State *state.State
	// Downstream holds the states of other stacks, whose resources those of this one may echo.
	Downstream []*state.State
	// Code has the blocks of the resources in Plan.Drift and of those that hold rules, by address.
	Code map[string]*module.Resource
	// Mask replaces the secrets that the plan does not mark.
	Mask func(string) string
	// PlannedIn is the folder in which the plan was made, if that is not AppliedIn, where applies run.
	PlannedIn, AppliedIn string
}

// Finding is all that has one class in one resource or output. It holds no secret.
type Finding struct {
	Address string
	Class   Class
	Detail  string
	// Attributes is empty if the finding is about the resource as a whole, and then Digest stands for it.
	Attributes []Attribute
	Digest     string
}

// Attribute is one value that differs. An item that a list or a set gained or lost has a Path that
// ends in [], and null on its other side.
type Attribute struct {
	Path, Before, After string
	// Digest stands for the new value in a baseline.
	Digest string

	// code would make the configuration agree with the whole argument or block that holds the value.
	code string
}

// Classify returns a stack's findings, the most urgent first.
func Classify(s Stack) []Finding {
	c := newClassifier(s)
	var findings []Finding
	for _, drift := range c.withRecordedRules() {
		findings = append(findings, c.outside(drift)...)
	}
	findings = append(findings, c.unapplied(findings)...)
	for i := range findings {
		findings[i].Address, findings[i].Detail = c.Mask(findings[i].Address), c.Mask(findings[i].Detail)
	}
	slices.SortStableFunc(findings, func(a, b Finding) int {
		return cmp.Or(slices.Index(classes, a.Class)-slices.Index(classes, b.Class), cmp.Compare(a.Address, b.Address))
	})
	return findings
}

// Reverts returns the findings of the class WouldRevert that a plan alone is sure of.
func Reverts(p *plan.Plan, mask func(string) string) []Finding {
	if len(p.Drift) == 0 {
		return nil
	}
	return slices.DeleteFunc(Classify(Stack{Plan: p, Mask: mask}), func(f Finding) bool { return f.Class != WouldRevert })
}

// TakenIn returns the outside changes that an apply of a plan would write to the state, and so hide from later plans.
func TakenIn(p *plan.Plan, recorded *state.State, mask func(string) string) []Finding {
	if len(p.Drift) == 0 || p.Empty() || recorded == nil {
		return nil
	}
	return slices.DeleteFunc(Classify(Stack{Plan: p, State: recorded, Mask: mask}), func(f Finding) bool { return f.Class != Silent })
}

// MissingFiles returns the relative paths of the resources that are files and were found gone.
func MissingFiles(p *plan.Plan) (paths []string) {
	for _, change := range p.Drift {
		if name := text(member(change.Before, "filename")); change.Action == plan.Delete && name != "" && !filepath.IsAbs(name) {
			paths = append(paths, name)
		}
	}
	return paths
}

// NeverApplied is the finding for a stack that has no resources, and cannot be planned yet.
func NeverApplied(why string) Finding {
	return Finding{Address: wholeStack, Class: Unapplied, Detail: "never applied; " + why, Digest: digest("", wholeStack)}
}

const (
	digestBytes = 8
	// The engines make a lineage from a random UUID. A shorter one was made up by someone.
	shortestKey = 32
)

// digest stands for values in a file that many can read. A plain hash would let them try guesses
// at a secret, marked or not. So it is keyed by the state's lineage, which is random and known to
// those who can read the state. Without such a key the values are left out.
func digest(key, subject string, values ...cty.Value) string {
	if len(key) < shortestKey {
		key, values = "", nil
	}
	mac := hmac.New(sha256.New, []byte(key))
	fmt.Fprintf(mac, "%q", subject)
	for _, v := range values {
		fmt.Fprintf(mac, "%q", canonical(v))
	}
	return hex.EncodeToString(mac.Sum(nil)[:digestBytes])
}
