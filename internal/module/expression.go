package module

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/value"
)

// In a plan timestamp() is unknown, and unlike an attribute it needs no resource.
const (
	unknownString    = `timestamp()`
	unknownAnything  = `jsondecode(timestamp())`
	unknownCondition = `timestamp() == ""`
)

// expression returns HCL, on one line, that gives exactly v in a plan: its type, its nulls and its
// unknowns. It refers to nothing, and calls only functions that every engine has.
func expression(v cty.Value) string {
	ty := v.Type()
	switch {
	case !v.IsKnown():
		return unknownExpression(v)
	case v.IsNull():
		return typedNull(ty)
	case ty.IsPrimitiveType():
		return constantText(v)
	case ty.IsCollectionType() && v.LengthInt() == 0:
		return emptyCollection(ty)
	case value.IsMapping(v):
		return value.Converted(ty, objectText(value.Members(v), expression))
	}
	return value.Converted(ty, tupleText(value.Items(v), expression))
}

// sample returns the text of some value of a type. HCL cannot name a type in an expression, but a
// conditional gives its result the type of the branch that it does not take.
func sample(ty cty.Type) string {
	switch {
	case ty == cty.String:
		return `""`
	case ty == cty.Number:
		return "0"
	case ty == cty.Bool:
		return "false"
	case ty.IsObjectType():
		return objectText(ty.AttributeTypes(), sample)
	case ty.IsTupleType():
		return tupleText(ty.TupleElementTypes(), sample)
	case ty.IsMapType():
		return value.Converted(ty, `{"":`+sample(ty.ElementType())+"}")
	case ty.IsCollectionType():
		return value.Converted(ty, "["+sample(ty.ElementType())+"]")
	}
	return "null"
}

func typedNull(ty cty.Type) string {
	if ty == cty.DynamicPseudoType {
		return "null"
	}
	return "(true ? null : " + sample(ty) + ")"
}

func emptyCollection(ty cty.Type) string {
	if ty.IsMapType() {
		return "zipmap([], " + emptyCollection(cty.List(ty.ElementType())) + ")"
	}
	return value.Converted(ty, "slice("+sample(cty.List(ty.ElementType()))+", 0, 0)")
}

// unknownExpression keeps what may be known of an unknown: that it is not null, how a string begins,
// and the bounds of a number or of a length. A conditional with an unknown condition gives the bounds
// of its two results. It cannot give one bound alone for a length, which is then dropped.
func unknownExpression(v cty.Value) string {
	ty := v.Type()
	if ty == cty.DynamicPseudoType {
		return unknownAnything
	}
	nullable := "(" + unknownCondition + " ? null : " + sample(ty) + ")"
	switch {
	case !neverNull(v):
		return nullable
	case ty == cty.String && v.Range().StringPrefix() != "":
		// A template drops the last character of its prefix, which what follows might combine with.
		return strings.TrimSuffix(quote(v.Range().StringPrefix()+"x"), `"`) + "${" + unknownString + `}"`
	}
	if least, most, ok := extremes(v); ok {
		return "(" + unknownCondition + " ? " + least + " : " + most + ")"
	}
	return "coalesce(" + nullable + ")"
}

// longestRange is the most that the function range gives.
const longestRange = 1024

// extremes returns two values that lie at the bounds of an unknown.
func extremes(v cty.Value) (least, most string, ok bool) {
	switch ty, bounds := v.Type(), v.Range(); {
	case ty == cty.Number:
		lower, _ := bounds.NumberLowerBound()
		upper, _ := bounds.NumberUpperBound()
		if !lower.IsKnown() || !upper.IsKnown() || (lower.AsBigFloat().IsInf() && upper.AsBigFloat().IsInf()) {
			return "", "", false
		}
		return constantText(lower), constantText(upper), true
	case !ty.IsCollectionType() || bounds.LengthUpperBound() > longestRange || ty.ElementType().HasDynamicTypes():
		return "", "", false
	case ty.IsSetType() && ty.ElementType() != cty.String: // its samples would be one element
		return "", "", false
	default:
		return ofLength(ty, bounds.LengthLowerBound()), ofLength(ty, bounds.LengthUpperBound()), true
	}
}

func ofLength(ty cty.Type, length int) string {
	switch {
	case length == 0:
		return emptyCollection(ty)
	case ty.IsSetType():
		return fmt.Sprintf("toset([for i in range(%d) : tostring(i)])", length)
	case ty.IsMapType():
		return fmt.Sprintf("tomap({for i in range(%d) : i => %s})", length, sample(ty.ElementType()))
	}
	return fmt.Sprintf("tolist([for i in range(%d) : %s])", length, sample(ty.ElementType()))
}

// constantText returns a known value in the syntax that HCL and JSON share.
func constantText(v cty.Value) string {
	switch {
	case value.IsMapping(v):
		return objectText(value.Members(v), constantText)
	case value.IsSequence(v):
		return tupleText(value.Items(v), constantText)
	case v.IsNull():
	case v.Type() == cty.String:
		return quote(v.AsString())
	case v.Type() == cty.Number && v.AsBigFloat().IsInf():
		return fmt.Sprintf("(%d/0)", v.AsBigFloat().Sign())
	}
	return string(value.JSON(v))
}

func objectText[T any](members map[string]T, text func(T) string) string {
	parts := make([]string, 0, len(members))
	for _, name := range sortedKeys(members) {
		parts = append(parts, quote(name)+":"+text(members[name]))
	}
	return "{" + strings.Join(parts, ",") + "}"
}

func tupleText[T any](items []T, text func(T) string) string {
	parts := make([]string, len(items))
	for i, item := range items {
		parts[i] = text(item)
	}
	return "[" + strings.Join(parts, ",") + "]"
}

// quote returns a string literal that means the same in HCL and in JSON. Template markers are
// hidden behind \u escapes, since doubling them is not JSON and goes wrong in a run such as "$$${".
func quote(s string) string {
	var out strings.Builder
	out.WriteByte('"')
	for i, r := range s {
		switch {
		case r == '"' || r == '\\':
			out.WriteString(`\` + string(r))
		case r == '\n':
			out.WriteString(`\n`)
		case (r == '$' || r == '%') && strings.IndexAny(s[i+1:min(i+2, len(s))], "{$%") == 0,
			r <= 0xffff && !unicode.IsPrint(r):
			fmt.Fprintf(&out, `\u%04x`, r)
		default:
			out.WriteRune(r)
		}
	}
	out.WriteByte('"')
	return out.String()
}
