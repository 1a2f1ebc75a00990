package funcs

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/terrace-iac/terrace/internal/value"
)

var errEndlessTemplates = Fault(fmt.Errorf("templates render each other deeper than the limit of %d levels; "+
	"look for one that includes itself", maxTemplateChain))

// templateChain follows one call of a template function through the templates that it renders.
type templateChain struct {
	files *Files // nil if the first template is a string
	depth int
	// overflowed is final. HCL goes on after an error, so a template that renders itself twice
	// would otherwise take 2^maxTemplateChain steps to fail.
	overflowed bool
	scope      *hcl.EvalContext
}

// templateError is a failure inside a template.
type templateError struct {
	headline string // the place and the kind, which quote no variable's value
	detail   string
}

func (e *templateError) Error() string {
	return e.headline + "; " + strings.TrimSuffix(e.detail, ".")
}

func firstError(diags hcl.Diagnostics) error {
	return &templateError{headline: fmt.Sprintf("%s: %s", diags[0].Subject, diags[0].Summary), detail: diags[0].Detail}
}

// Unknown variables are let in, so that the template is read and checked all the same.
var varsParam = maybeUnknown(param("vars", cty.DynamicPseudoType))

// templateFile makes templatefile, for use inside a chain, or to start one if that is nil.
func (f Files) templateFile(chain *templateChain) function.Function {
	return define(cty.DynamicPseudoType, func(args []cty.Value) (cty.Value, error) {
		source, err := f.text(args[0].AsString())
		if err != nil {
			return cty.NilVal, blame(err)
		}
		return cmp.Or(chain, &templateChain{files: &f}).render(args[0].AsString(), source, args[1])
	}, param("path", cty.String), varsParam)
}

// templateString makes templatestring, for use inside a chain, or to start one if that is nil.
func templateString(chain *templateChain) function.Function {
	return define(cty.DynamicPseudoType, func(args []cty.Value) (cty.Value, error) {
		return cmp.Or(chain, &templateChain{}).render("template", args[0].AsString(), args[1])
	}, param("template", cty.String), varsParam)
}

func (c *templateChain) render(name, source string, vars cty.Value) (cty.Value, error) {
	c.depth++
	defer func() { c.depth-- }()
	if c.overflowed = c.overflowed || c.depth > maxTemplateChain; c.overflowed {
		return cty.NilVal, errEndlessTemplates
	}
	template, err := parseTemplate(name, []byte(source))
	if err != nil {
		return cty.NilVal, err
	}
	if !vars.IsKnown() {
		return cty.DynamicVal, nil
	}
	scope := c.functions().NewChild()
	if scope.Variables, err = templateVariables(template, vars); err != nil {
		return cty.NilVal, err
	}
	result, diags := template.Value(scope)
	switch {
	case c.overflowed:
		return cty.NilVal, errEndlessTemplates
	case diags.HasErrors():
		if met, ok := errors.AsType[*Uncaught](uncaught(diags)); ok {
			return cty.NilVal, Fault(firstError(met.Faults))
		}
		return cty.NilVal, firstError(diags)
	}
	return result, nil
}

// functions returns what a template may call: the engine's functions, and not Terragrunt's own.
func (c *templateChain) functions() *hcl.EvalContext {
	if c.scope != nil {
		return c.scope
	}
	c.scope = (&hcl.EvalContext{Functions: Pure()}).NewChild()
	c.scope.Functions = table{"templatestring": guard(templateString(c))}
	if c.files != nil {
		for _, name := range FileNames() {
			c.scope.Functions[name], _ = c.files.function(name, c)
		}
	}
	return c.scope
}

func parseTemplate(name string, source []byte) (hcl.Expression, error) {
	if templateTooDeep(source) {
		return nil, fmt.Errorf("cannot render %s: %w", name, errTooDeep)
	}
	template, diags := hclsyntax.ParseTemplate(source, name, hcl.InitialPos)
	if diags.HasErrors() {
		return nil, firstError(diags)
	}
	return template, nil
}

// templateVariables insists on every variable that the template names, even in a branch not taken.
func templateVariables(template hcl.Expression, vars cty.Value) (map[string]cty.Value, error) {
	if !value.IsMapping(vars) {
		return nil, function.NewArgErrorf(1, "must be a map or an object, not %s", vars.Type().FriendlyName())
	}
	variables := value.Members(vars)
	for name := range variables {
		if !hclsyntax.ValidIdentifier(name) {
			return nil, function.NewArgErrorf(1, "%q cannot name a variable; use letters, digits and underscores, with no digit first", name)
		}
	}
	for _, use := range template.Variables() {
		if _, ok := variables[use.RootName()]; !ok {
			return nil, &templateError{
				headline: fmt.Sprintf("%s: the template uses %q, which its variables lack", use[0].SourceRange(), use.RootName()),
				detail:   "pass it in the second argument, or write $${ for a literal ${",
			}
		}
	}
	return variables, nil
}
