package check

import (
	"fmt"

	"github.com/hashicorp/hcl/v2"

	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/stack"
)

// A checker checks one stack.
type checker struct {
	l      *stack.Locator
	header *config.Header
	args   engine.Args
	// running is set ahead of a run, where only what is certain counts. It is as for SureError.
	running func(file string) bool

	// outline is the stack with all outputs unknown. located is the same with its module, once that is found.
	outline  *stack.Outline
	located  *stack.Located
	findings []Finding
}

func (x *checker) certain() bool { return x.running != nil }

func (x *checker) add(f Finding) {
	f.Stacks = []string{x.l.Name(x.header.Dir)}
	x.findings = append(x.findings, f)
}

func (x *checker) fail(rule Rule, place hcl.Range, message, suggestion string) {
	x.add(Finding{Rule: rule, Severity: Error, Place: place, Message: message, Suggestion: suggestion})
}

func (x *checker) warn(rule Rule, place hcl.Range, message, suggestion string) {
	x.add(Finding{Rule: rule, Severity: Warning, Place: place, Message: message, Suggestion: suggestion})
}

// skip records what could not be checked, and why.
func (x *checker) skip(place hcl.Range, what, why string) { x.add(unchecked(place, what, why)) }

func unchecked(place hcl.Range, what, why string) Finding {
	return Finding{Rule: NotChecked, Severity: Unchecked, Place: place, Message: fmt.Sprintf("%s: %s.", what, why)}
}
