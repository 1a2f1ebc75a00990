package plan

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/big"
	"strconv"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/value"
)

// Limits on one value, far above real use. They keep a damaged file from costing much.
const (
	maxDepth    = 200
	maxDigits   = 2000
	maxExponent = 4096 // binary
)

var (
	null       = cty.NullVal(cty.DynamicPseudoType)
	errTooDeep = fmt.Errorf("a value is nested more than %d deep", maxDepth)
	errNumber  = errors.New("a number is malformed or out of range")
)

// decodeJSON is json.Unmarshal that keeps the digits of numbers.
func decodeJSON[T any](data []byte, into *T) error {
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.UseNumber()
	if err := dec.Decode(into); err != nil {
		return err
	}
	if _, err := dec.Token(); !errors.Is(err, io.EOF) {
		return errors.New("there is more after the end of the JSON document")
	}
	return nil
}

// masked is a decoded JSON value with two masks, as `show -json` has them: each follows the
// value's shape, and holds true where it applies.
type masked struct {
	Value     any `json:"value"`
	Unknown   any `json:"unknown,omitempty"`
	Sensitive any `json:"sensitive,omitempty"`
}

// schemaless returns the value in the form of Change.Before and Change.After.
func (m masked) schemaless() (cty.Value, error) { return m.build(schemalessNumber, 0) }

// exact is like schemaless, but every number stays a number.
func (m masked) exact() (cty.Value, error) { return m.build(parseNumber, 0) }

type numberParser func(text string) (cty.Value, error)

func (m masked) build(number numberParser, depth int) (cty.Value, error) {
	if depth > maxDepth {
		return null, errTooDeep
	}
	v, err := m.unmarked(number, depth)
	return markIf(m.Sensitive == true, v), err
}

func (m masked) unmarked(number numberParser, depth int) (cty.Value, error) {
	if m.Unknown == true {
		return cty.DynamicVal, nil
	}
	switch v := m.Value.(type) {
	case string:
		return cty.StringVal(v), nil
	case bool:
		return cty.BoolVal(v), nil
	case json.Number:
		return number(v.String())
	case []any:
		return m.tuple(v, number, depth+1)
	case map[string]any:
		return m.object(v, number, depth+1)
	}
	return null, nil
}

func (m masked) tuple(raw []any, number numberParser, depth int) (v cty.Value, err error) {
	items := make([]cty.Value, len(raw))
	for i, item := range raw {
		items[i], err = masked{item, maskItem(m.Unknown, i), maskItem(m.Sensitive, i)}.build(number, depth)
		if err != nil {
			return null, err
		}
	}
	return cty.TupleVal(items), nil
}

func (m masked) object(raw map[string]any, number numberParser, depth int) (v cty.Value, err error) {
	unknown, _ := m.Unknown.(map[string]any)
	sensitive, _ := m.Sensitive.(map[string]any)
	members := make(map[string]cty.Value, len(raw))
	for key, mask := range unknown {
		if mask == true { // the engine leaves an unknown member out of the value
			members[key] = markIf(sensitive[key] == true, cty.DynamicVal)
		}
	}
	for key, member := range raw {
		if members[key], err = (masked{member, unknown[key], sensitive[key]}).build(number, depth); err != nil {
			return null, err
		}
	}
	return cty.ObjectVal(members), nil
}

func maskItem(mask any, i int) any {
	if items, _ := mask.([]any); i < len(items) {
		return items[i]
	}
	return nil
}

// secret marks v as a whole, which makes marks within it needless.
func secret(v cty.Value) cty.Value { return value.Plain(v).Mark(value.Sensitive) }

func markIf(sensitive bool, v cty.Value) cty.Value {
	if sensitive {
		return secret(v)
	}
	return v
}

func parseNumber(text string) (cty.Value, error) {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return cty.NumberIntVal(n), nil
	}
	if len(text) > maxDigits {
		return null, errNumber
	}
	v, err := cty.ParseNumberVal(text)
	if err != nil {
		return null, errNumber
	}
	if f := v.AsBigFloat(); f.IsInf() || !hasUsableExponent(f) {
		return null, errNumber
	}
	return v, nil
}

func hasUsableExponent(f *big.Float) bool {
	exp := f.MantExp(nil)
	return -maxExponent <= exp && exp <= maxExponent
}

// schemalessNumber gives a string for a number that a plan file would hold as one.
func schemalessNumber(text string) (cty.Value, error) {
	v, err := parseNumber(text)
	if err != nil {
		return null, err
	}
	f := v.AsBigFloat()
	_, accuracy := f.Float64()
	if f.IsInt() {
		_, accuracy = f.Int64()
	}
	if accuracy != big.Exact {
		return cty.StringVal(text), nil
	}
	return v, nil
}
