package funcs

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/terrace-iac/terrace/internal/value"
)

// The limits on one value, wherever a stack file can multiply it.
const (
	MaxValues = 250_000  // in it, at any depth
	MaxText   = 32 << 20 // bytes of its strings; the largest file in base64 fits
)

const (
	maxBytes         = 24 << 20  // of a file, or of unpacked data
	maxSlowText      = 8 << 20   // bytes to escape or to match, which is slow: doubling up to MaxText would take many seconds
	maxNesting       = 1000      // of JSON, YAML or a template: the parsers recurse, and Go cannot recover from a full stack
	maxTemplateChain = 100       // of templates that render each other
	maxAliasedValues = 1_000_000 // that a YAML document may gain through its aliases
)

var (
	errTooLarge       = Fault(fmt.Errorf("it is larger than the limit of %d MiB", maxBytes>>20))
	errTooDeep        = Fault(fmt.Errorf("it is nested deeper than the limit of %d levels", maxNesting))
	errTooMany        = Fault(fmt.Errorf("its result would pass the limit of %d values", MaxValues))
	errTooLong        = Fault(fmt.Errorf("its result would pass the limit of %d MiB", MaxText>>20))
	errTooMuchText    = Fault(fmt.Errorf("its arguments pass the limit of %d MiB of text", maxSlowText>>20))
	errTooManyAliases = Fault(fmt.Errorf("its aliases expand past the limit of %d values", maxAliasedValues))
)

func copyBounded(to io.Writer, from io.Reader) error {
	count, err := io.Copy(to, io.LimitReader(from, maxBytes+1))
	if count > maxBytes {
		return errTooLarge
	}
	return err
}

// checked makes a function that asks check before it calls f.
func checked(f function.Function, check func(args []cty.Value) error) function.Function {
	return wrap(f, wideOpen, func(args []cty.Value) (cty.Value, error) {
		plain := make([]cty.Value, len(args))
		for i, arg := range args {
			if plain[i], _ = arg.Unmark(); !plain[i].IsKnown() || plain[i].IsNull() {
				return f.Call(args)
			}
		}
		if err := check(plain); err != nil {
			return cty.NilVal, err
		}
		return f.Call(args)
	})
}

func checkProduct(sets []cty.Value) error {
	values := float64(len(sets))
	for _, set := range sets {
		if set.CanIterateElements() {
			values *= float64(set.LengthInt())
		}
	}
	if values > MaxValues {
		return errTooMany
	}
	return nil
}

func checkIndent(args []cty.Value) error {
	spaces, _ := args[0].AsBigFloat().Float64()
	if spaces*float64(1+strings.Count(args[1].AsString(), "\n")) > MaxText {
		return errTooLong
	}
	return nil
}

func checkReplace(args []cty.Value) error {
	text, old, with := args[0].AsString(), args[1].AsString(), args[2].AsString()
	pattern, isPattern := asPattern(old)
	if !isPattern {
		return checkLength(strings.Count(text, old), len(with)-len(old))
	}
	// Each $ may stand for a whole match, and all matches together are no longer than the text.
	if err := cmp.Or(checkSlowText(args), checkLength(strings.Count(with, "$"), len(text))); err != nil {
		return err
	}
	if checkLength(len(text)+1, len(with)) == nil { // however often it matches
		return nil
	}
	search, err := regexp.Compile(pattern)
	if err != nil {
		return err
	}
	return checkLength(len(search.FindAllStringIndex(text, MaxText/len(with)+1)), len(with))
}

func checkJoin(args []cty.Value) error {
	items := 0
	for _, list := range args[1:] {
		items += list.LengthInt()
	}
	return checkLength(items-1, len(args[0].AsString()))
}

// hugeWidth matches a verb of format whose width or precision has nine digits or more.
var hugeWidth = regexp.MustCompile(`%[-+# 0]*(\d*\.0*)?[1-9]\d{8}`)

func checkFormat(args []cty.Value) error {
	if err := checkSlowText(args); err != nil {
		return err
	}
	if hugeWidth.MatchString(strings.ReplaceAll(args[0].AsString(), "%%", "")) {
		return errTooLong
	}
	return nil
}

// checkLength refuses a result that repeats a length of text too often.
func checkLength(times, length int) error {
	if float64(times)*float64(length) > MaxText {
		return errTooLong
	}
	return nil
}

func checkSlowText(args []cty.Value) error {
	left := maxSlowText
	for _, arg := range args {
		if left = lessText(left, arg); left < 0 {
			return errTooMuchText
		}
	}
	return nil
}

// lessText takes the length of v's strings and keys from left, and stops once that is below 0.
func lessText(left int, v cty.Value) int {
	switch v, _ = v.Unmark(); {
	case !v.IsKnown() || v.IsNull():
	case v.Type() == cty.String:
		left -= len(v.AsString())
	case v.CanIterateElements():
		for key, item := range v.Elements() {
			if value.IsMapping(v) {
				left -= len(key.AsString())
			}
			if left = lessText(left, item); left < 0 {
				break
			}
		}
	}
	return left
}

func jsonTooDeep(text string) bool {
	depth, quoted := 0, false
	for i := 0; i < len(text) && depth <= maxNesting; i++ {
		switch c := text[i]; {
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\':
			i++
		case quoted:
		case c == '[', c == '{':
			depth++
		case c == ']', c == '}':
			depth--
		}
	}
	return depth > maxNesting
}

// yamlTooDeep counts open brackets, and the block markers that start a line. It cannot tell them
// from text, so it allows a wide margin, and leaves the exact limit to checkExpansion.
func yamlTooDeep(text string) bool {
	brackets, markers := 0, 0
	for i := range len(text) {
		switch text[i] {
		case ' ':
			if i > 0 && (text[i-1] == '-' || text[i-1] == '?') {
				markers++
			}
		case '-', '?':
		case '[', '{':
			brackets++
		case ']', '}':
			brackets = max(0, brackets-1)
		default:
			markers = 0
		}
		if brackets+markers > 10*maxNesting {
			return true
		}
	}
	return false
}

// checkExpansion measures a decoded document by its type. Aliases share memory, so a few lines
// can stand for billions of values, which every later step would walk through.
func checkExpansion(kind cty.Type, depth int, budget *int) error {
	if *budget--; *budget < 0 {
		return errTooManyAliases
	}
	var parts []cty.Type
	switch {
	case kind.IsTupleType():
		parts = kind.TupleElementTypes()
	case kind.IsObjectType():
		parts = slices.Collect(maps.Values(kind.AttributeTypes()))
	default:
		return nil
	}
	if depth == maxNesting {
		return errTooDeep
	}
	for _, part := range parts {
		if err := checkExpansion(part, depth+1, budget); err != nil {
			return err
		}
	}
	return nil
}

// templateTooDeep counts what makes HCL recurse: brackets, directives and chains of operators.
func templateTooDeep(source []byte) bool {
	if len(source) <= maxNesting {
		return false
	}
	tokens, _ := hclsyntax.LexTemplate(source, "", hcl.InitialPos) // the parser reports what is malformed
	var outside []int                                              // the depth at each open bracket
	depth, directives := 0, 0
	for i, token := range tokens {
		switch token.Type {
		case hclsyntax.TokenOParen, hclsyntax.TokenOBrack, hclsyntax.TokenOBrace, hclsyntax.TokenTemplateInterp, hclsyntax.TokenTemplateControl:
			outside = append(outside, depth)
			depth++
		case hclsyntax.TokenCParen, hclsyntax.TokenCBrack, hclsyntax.TokenCBrace, hclsyntax.TokenTemplateSeqEnd:
			if last := len(outside) - 1; last >= 0 {
				depth, outside = outside[last], outside[:last]
			}
		case hclsyntax.TokenComma, hclsyntax.TokenEqual:
			if last := len(outside) - 1; last >= 0 {
				depth = outside[last] + 1
			}
		case hclsyntax.TokenIdent:
			if i > 0 && tokens[i-1].Type == hclsyntax.TokenTemplateControl {
				directives += directiveSteps[string(token.Bytes)]
			}
		default:
			if slices.Contains(operators, token.Type) {
				depth++
			}
		}
		if depth+directives > maxNesting {
			return true
		}
	}
	return false
}

var directiveSteps = map[string]int{"if": 1, "for": 1, "endif": -1, "endfor": -1}

var operators = []hclsyntax.TokenType{
	hclsyntax.TokenBang, hclsyntax.TokenQuestion, hclsyntax.TokenAnd, hclsyntax.TokenOr,
	hclsyntax.TokenPlus, hclsyntax.TokenMinus, hclsyntax.TokenStar, hclsyntax.TokenSlash, hclsyntax.TokenPercent,
	hclsyntax.TokenEqualOp, hclsyntax.TokenNotEqual, hclsyntax.TokenLessThan, hclsyntax.TokenLessThanEq,
	hclsyntax.TokenGreaterThan, hclsyntax.TokenGreaterThanEq,
}
