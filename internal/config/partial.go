package config

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/funcs"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/value"
)

// A partial evaluates an expression as far as it goes without some references. It gives code that
// has the same value, once those are known, and needs nothing else.
type partial struct {
	frame  *frame
	of     *expression
	text   []byte // of its file
	isOpen func(hcl.Traversal) bool

	// forgiving is set where an error need not count.
	forgiving bool
	// secret is set once the code holds one.
	secret bool
}

// failing stands for a part that could not be evaluated, where try or a condition may pass over it.
const failing = "[][0]"

// ofTheMoment lists the functions whose result belongs to a run. Written out, it would make each bundle stale.
var ofTheMoment = []string{"timestamp", "plantimestamp", "uuid", "get_terraform_command", "get_terraform_cli_args"}

// waits reports whether x needs one of those, an open reference, or a name that a loop around it binds.
func (p *partial) waits(x hclsyntax.Expression, bound []string) bool {
	momentary := false
	_ = hclsyntax.VisitAll(x, func(n hclsyntax.Node) hcl.Diagnostics {
		call, isCall := n.(*hclsyntax.FunctionCallExpr)
		momentary = momentary || (isCall && slices.Contains(ofTheMoment, call.Name))
		return nil
	})
	return momentary || slices.ContainsFunc(x.Variables(), func(t hcl.Traversal) bool { return slices.Contains(bound, t.RootName()) || p.isOpen(t) })
}

func (p *partial) value(x hcl.Expression) (cty.Value, error) {
	v, err := p.frame.compute(&expression{Expression: x, name: p.of.name, iteration: p.of.iteration})
	if err == nil && !v.IsWhollyKnown() {
		return v, funcs.Fault(notKnownInBlueprint(x.Range()))
	}
	return v, err
}

func (p *partial) code(x hclsyntax.Expression, bound []string) (string, error) {
	if !p.waits(x, bound) {
		v, err := p.value(x)
		switch {
		case err == nil:
			return p.literal(v), nil
		case p.forgiving && !funcs.IsFault(err):
			return failing, nil
		}
		return "", err
	}
	// The directives of a template have no text that would stand alone, so these kinds are written anew.
	switch x := x.(type) {
	case *hclsyntax.TemplateExpr:
		return p.template(x, bound)
	case *hclsyntax.TemplateWrapExpr:
		code, err := p.code(x.Wrapped, bound)
		return "(" + code + ")", err
	case *hclsyntax.TemplateJoinExpr:
		code, err := p.code(x.Tuple, bound)
		return `join("", ` + code + ")", err
	case *hclsyntax.ConditionalExpr:
		return p.conditional(x, bound)
	case *hclsyntax.ForExpr:
		return p.loop(x, bound)
	case *hclsyntax.FunctionCallExpr:
		return p.forgivingIf(x.Name == "try" || x.Name == "can", func() (string, error) { return p.splice(x, bound) })
	}
	return p.splice(x, bound)
}

func (p *partial) forgivingIf(forgive bool, write func() (string, error)) (string, error) {
	defer func(was bool) { p.forgiving = was }(p.forgiving)
	p.forgiving = p.forgiving || forgive
	return write()
}

// splice keeps the text of x, with code in the place of each operand.
func (p *partial) splice(x hclsyntax.Expression, bound []string) (string, error) {
	var out strings.Builder
	at := x.Range().Start.Byte
	for i, operand := range operandsOf(x) {
		code, err := p.code(operand, bound)
		if err != nil {
			return "", err
		}
		if call, isCall := x.(*hclsyntax.FunctionCallExpr); isCall && i == 0 && (!call.ExpandFinal || len(call.Args) > 1) {
			code = p.anchored(call, code)
		}
		out.Write(p.text[at:operand.Range().Start.Byte])
		out.WriteString(code)
		at = operand.Range().End.Byte
	}
	out.Write(p.text[at:x.Range().End.Byte])
	return out.String(), nil
}

// anchored makes the first argument of a call count from where the call is written, if it is a path.
func (p *partial) anchored(call *hclsyntax.FunctionCallExpr, path string) string {
	dir, stays := p.frame.dir, `^([/~]|[A-Za-z]:)`
	switch {
	case call.Name == "run_cmd":
		stays = `^([^.]|$)`
	case call.Name != "abspath" && slices.Contains(funcs.FileNames(), call.Name):
		dir = filepath.Dir(call.Range().Filename)
	case !slices.Contains([]string{"read_terragrunt_config", "read_tfvars_file", "sops_decrypt_file", "mark_as_read"}, call.Name):
		return path
	}
	return fmt.Sprintf(`[for path in [%s] : length(regexall(%q, path)) > 0 ? path : join("/", [%s, path])][0]`, path, stays, p.literal(cty.StringVal(filepath.ToSlash(dir))))
}

// operandsOf returns the expressions right within x, in the order of the text.
func operandsOf(x hclsyntax.Expression) (operands []hclsyntax.Expression) {
	switch x := x.(type) {
	case *hclsyntax.ParenthesesExpr:
		operands = append(operands, x.Expression)
	case *hclsyntax.UnaryOpExpr:
		operands = append(operands, x.Val)
	case *hclsyntax.BinaryOpExpr:
		operands = append(operands, x.LHS, x.RHS)
	case *hclsyntax.FunctionCallExpr:
		operands = x.Args
	case *hclsyntax.TupleConsExpr:
		operands = x.Exprs
	case *hclsyntax.ObjectConsExpr:
		for _, item := range x.Items {
			if key, ok := item.KeyExpr.(*hclsyntax.ObjectConsKeyExpr); ok && (key.ForceNonLiteral || hcl.ExprAsKeyword(key.Wrapped) == "") {
				operands = append(operands, key.Wrapped)
			}
			operands = append(operands, item.ValueExpr)
		}
	case *hclsyntax.RelativeTraversalExpr:
		operands = spine(x.Source)
	case *hclsyntax.IndexExpr:
		operands = append(spine(x.Collection), x.Key)
	case *hclsyntax.SplatExpr:
		operands = append(spine(x.Source), spine(x.Each)...)
	}
	return operands
}

// spine returns x, or if it is what follows a splat's star, the operands in it.
func spine(x hclsyntax.Expression) []hclsyntax.Expression {
	if followsStar(x) {
		return operandsOf(x)
	}
	return []hclsyntax.Expression{x}
}

func followsStar(x hclsyntax.Expression) bool {
	switch x := x.(type) {
	case *hclsyntax.AnonSymbolExpr:
		return true
	case *hclsyntax.RelativeTraversalExpr:
		return followsStar(x.Source)
	case *hclsyntax.IndexExpr:
		return followsStar(x.Collection)
	case *hclsyntax.SplatExpr:
		return followsStar(x.Source)
	}
	return false
}

func (p *partial) template(x *hclsyntax.TemplateExpr, bound []string) (string, error) {
	var out strings.Builder
	if len(x.Parts) == 1 { // an interpolation alone would not be made a string
		out.WriteString(`${""}`)
	}
	for _, part := range x.Parts {
		code, err := p.code(part, bound)
		if err != nil {
			return "", err
		}
		// A final $ or % would join what follows.
		if p.waits(part, bound) || code[0] != '"' || strings.ContainsAny(code[len(code)-2:], "$%") {
			out.WriteString("${" + code + "}")
		} else {
			out.WriteString(code[1 : len(code)-1])
		}
	}
	return `"` + out.String() + `"`, nil
}

// conditional keeps both results even if the condition is known, since the one decides the other's type.
func (p *partial) conditional(x *hclsyntax.ConditionalExpr, bound []string) (string, error) {
	condition, err := p.code(x.Condition, bound)
	yes, yesErr := p.forgivingIf(condition == "false", func() (string, error) { return p.code(x.TrueResult, bound) })
	no, noErr := p.forgivingIf(condition == "true", func() (string, error) { return p.code(x.FalseResult, bound) })
	return fmt.Sprintf("(%s ? %s : %s)", condition, yes, no), cmp.Or(err, yesErr, noErr)
}

func (p *partial) loop(x *hclsyntax.ForExpr, bound []string) (string, error) {
	names := lists.Filter([]string{x.KeyVar, x.ValVar}, func(name string) bool { return name != "" })
	code, err := p.code(x.CollExpr, bound)
	code = "for " + strings.Join(names, ", ") + " in " + code + " : "
	add := func(before string, part hclsyntax.Expression, after string) {
		if part != nil && err == nil {
			var text string
			text, err = p.code(part, slices.Concat(bound, names))
			code += before + text + after
		}
	}
	add("", x.KeyExpr, " => ")
	if add("(", x.ValExpr, ")"); x.Group {
		code += "..."
	}
	if add(" if ", x.CondExpr, ""); x.KeyExpr != nil {
		return "{" + code + "}", err
	}
	return "[" + code + "]", err
}

// literal writes a known value with its kind of collection, and with its secrets as secrets.
func (p *partial) literal(v cty.Value) string {
	if v.IsMarked() {
		p.secret = true
		plain, _ := v.Unmark()
		return "sensitive(" + p.literal(plain) + ")"
	}
	code := ""
	switch {
	case value.IsSequence(v):
		code = "[" + strings.Join(lists.Map(value.Items(v), p.literal), ", ") + "]"
	case value.IsMapping(v):
		members := value.Members(v)
		lines := lists.Map(slices.Sorted(maps.Keys(members)), func(key string) string {
			return p.literal(cty.StringVal(key)) + " = " + p.literal(members[key]) + "\n"
		})
		code = "{\n" + strings.Join(lines, "") + "}"
	default:
		return string(value.Literal(v).Bytes())
	}
	return value.Converted(v.Type(), code)
}
