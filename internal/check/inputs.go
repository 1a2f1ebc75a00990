package check

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/diag"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/module"
	"github.com/terrace-iac/terrace/internal/project"
	"github.com/terrace-iac/terrace/internal/suggest"
	"github.com/terrace-iac/terrace/internal/value"
)

// A supply is what sets a stack's variables besides its inputs, all of which outranks them.
type supply struct {
	assigned []string
	// doubt names what else may. It is worked out only for an apparent mistake.
	doubt func() string
}

func (x *checker) supply(ctx context.Context) supply {
	var s supply
	for _, args := range x.commandLines() {
		s.assigned = append(s.assigned, x.located.Assigned(args)...)
	}
	s.doubt = sync.OnceValue(func() string { return cmp.Or(x.doubt(x.located, valueDoubts...), x.upstreamDoubt(ctx)) })
	return s
}

// inputs holds the inputs in c against the module's variables.
func (x *checker) inputs(ctx context.Context, c *config.Config) {
	s := x.supply(ctx)
	x.required(c, s)
	for _, name := range slices.Sorted(maps.Keys(c.Inputs)) {
		input, variable := c.Inputs[name], x.located.Module.Variables[name]
		switch {
		case variable == nil && input.Literal && input.Range.Filename == x.header.File: // see unusedInherited for a parent's
			x.undeclared(name, input, Warning)
		case variable != nil && !slices.Contains(s.assigned, name):
			x.convert(variable, input, s)
			x.sensitive(variable, input)
		}
	}
}

func (x *checker) required(c *config.Config, s supply) {
	if c.OpenInputs {
		x.skip(inputsPlace(x.header.File), "The inputs", "their names take a command, credentials or outputs")
		return
	}
	for _, name := range slices.Sorted(maps.Keys(x.located.Module.Variables)) {
		variable := x.located.Module.Variables[name]
		if _, given := c.Inputs[name]; given || !variable.Required || slices.Contains(s.assigned, name) {
			continue
		}
		place := variable.Range
		if c.Plain == nil {
			place = inputsPlace(x.header.File)
		}
		if doubt := s.doubt(); doubt != "" {
			x.skip(place, fmt.Sprintf("Whether the required variable %q is set", name), "no input does, but "+doubt+" may")
			continue
		}
		if c.Plain != nil {
			x.fail(MissingVariable, place, fmt.Sprintf("Nothing sets the required variable %q.", name), fmt.Sprintf(
				"Set it in terraform.tfvars, or in a file that var_files names in %s. If a pipeline sets TF_VAR_%s, do that here too.", project.File, name))
			continue
		}
		suggestion := fmt.Sprintf("Add it to inputs, or give it a default. If a pipeline sets TF_VAR_%s or passes a var-file, do that here too.", name)
		strays := slices.DeleteFunc(slices.Collect(maps.Keys(c.Inputs)), func(input string) bool { return x.located.Module.Variables[input] != nil })
		if near := suggest.Nearest(name, strays); near != "" {
			suggestion = fmt.Sprintf("Is the input %q meant for it? ", near) + suggestion
		}
		x.fail(MissingVariable, place, fmt.Sprintf("Nothing sets the required variable %q%s.", name, x.declaredAt(variable)), suggestion)
	}
}

// declaredAt points to a variable, if that is in a file which the user can open and edit.
func (x *checker) declaredAt(v *module.Variable) string {
	if (x.located.Spec.Root != "" && !x.located.Origin.Local) || !fsys.Exists(v.Range.Filename) {
		return ""
	}
	return " (" + diag.Place(v.Range) + ")"
}

func (x *checker) undeclared(name string, input config.Input, severity Severity) {
	if x.certain() || generatedCodeDoubt(x, x.located) != "" {
		return
	}
	hint := suggest.Hint(name, slices.Collect(maps.Keys(x.located.Module.Variables)))
	x.add(Finding{Rule: UndeclaredInput, Severity: severity, Place: input.Range,
		Message:    fmt.Sprintf("The module has no variable %q, so the engine ignores this input.", name),
		Suggestion: cmp.Or(strings.TrimSpace(hint), "Remove it, or declare the variable.")})
}

func (x *checker) convert(v *module.Variable, input config.Input, s supply) {
	given := value.Plain(input.Value)
	if x.certain() {
		given = withoutTypes(given)
	}
	received, flagged := v.Receive(given)
	wanted := typeexpr.TypeString(v.Type)
	switch _, err := v.Convert(received); {
	case flagged:
		x.warn(PassedAsText, input.Range, fmt.Sprintf("The variable %q is a string, and gets the JSON text of this %s.", v.Name, kind(given.Type())),
			"Pass one element, or change the variable's type. If the text is intended, say so with jsonencode().")
	case isWiredText(input) && v.Type != cty.DynamicPseudoType && !v.Type.IsPrimitiveType():
		x.warn(PassedAsText, input.Range, fmt.Sprintf("This output is a string, and the variable %q is %s.", v.Name, wanted),
			"That works only if the string spells such a value. Wrap it in one, or say so with jsondecode().")
	case err == nil:
	case v.Type.HasDynamicTypes() && !received.IsWhollyKnown(): // the unknowns decide what `any` is
	case x.certain() && s.doubt() != "":
	default:
		problem := strings.TrimPrefix(err.Error(), fmt.Sprintf("invalid value for variable %q: ", v.Name))
		x.fail(WrongType, input.Range, fmt.Sprintf("The input %q does not fit its variable: %s.", v.Name, problem),
			fmt.Sprintf("Give it a value of type %s, or change the variable%s.", wanted, x.declaredAt(v)))
	}
}

// withoutTypes forgets the types of unknowns, since each may turn out null or empty, and then fits.
func withoutTypes(v cty.Value) cty.Value {
	switch {
	case v.IsWhollyKnown():
		return v
	case value.IsMapping(v):
		members := value.Members(v)
		for name, member := range members {
			members[name] = withoutTypes(member)
		}
		return cty.ObjectVal(members)
	case value.IsSequence(v):
		items := value.Items(v)
		for i, item := range items {
			items[i] = withoutTypes(item)
		}
		return cty.TupleVal(items)
	}
	return cty.DynamicVal
}

// isWiredText reports whether an input is an output as it stands, and that is some string.
func isWiredText(input config.Input) bool {
	return !input.Value.IsKnown() && input.Value.Type() == cty.String && len(input.Uses) == 1 &&
		input.Uses[0].Range.Filename == input.Range.Filename && input.Uses[0].Range.End == input.Range.End
}

func kind(ty cty.Type) string {
	if ty.IsObjectType() || ty.IsMapType() {
		return "object"
	}
	return "list"
}

func (x *checker) sensitive(v *module.Variable, input config.Input) {
	_, marks := input.Value.UnmarkDeep()
	if _, secret := marks[value.Sensitive]; !secret || v.Sensitive || v.Ephemeral {
		return
	}
	for mark := range marks {
		if o, ok := mark.(output); ok {
			x.warn(SensitiveOutput, input.Range,
				fmt.Sprintf("The sensitive output %q of %s goes to the variable %q, which is not sensitive.", o.name, x.l.Name(filepath.Dir(o.file)), v.Name),
				fmt.Sprintf("Set sensitive = true on the variable%s, or the engine may print the value.", x.declaredAt(v)))
		}
	}
}
