package plan

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"unicode/utf8"

	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"
	"github.com/zclconf/go-cty/cty"
)

// The msgpack extensions that stand for an unknown value.
const (
	extUnknown        = 0
	extRefinedUnknown = 12
)

var errMsgpack = errors.New("a value is malformed")

// unpacker decodes the engine's msgpack without a schema, which cty's own decoder needs.
type unpacker struct {
	source  *bytes.Reader
	decoder *msgpack.Decoder
	number  numberParser
	budget  *budget
	typed   bool // withType will follow, so a refined unknown may be a stand-in
}

// unpack returns a schemaless value. It drops what the engine knows about an unknown.
func unpack(data []byte, b *budget) (cty.Value, error) {
	return newUnpacker(data, schemalessNumber, b).whole()
}

// unpackTyped returns a value that was packed along with its type, as an output is. Its unknowns
// keep their refinements.
func unpackTyped(data []byte, b *budget) (cty.Value, error) {
	u := newUnpacker(data, parseNumber, b)
	u.typed = true
	rawType, err := u.typeWrapper()
	if err != nil {
		return null, err
	}
	v, err := u.whole()
	if err != nil {
		return null, err
	}
	if rawType == nil {
		return withType(v, cty.DynamicPseudoType)
	}
	if err := b.spendJSON(rawType); err != nil {
		return null, err
	}
	var description any
	if decodeJSON(rawType, &description) != nil {
		return null, errType
	}
	ty, err := parseType(description, 0, 0)
	if err != nil {
		return null, err
	}
	return withType(v, ty)
}

func newUnpacker(data []byte, number numberParser, b *budget) *unpacker {
	source := bytes.NewReader(data) // a ByteScanner, so the decoder does not read ahead
	return &unpacker{source: source, decoder: msgpack.NewDecoder(source), number: number, budget: b}
}

func (u *unpacker) whole() (cty.Value, error) {
	v, err := u.value(0)
	if err == nil && u.source.Len() > 0 {
		return null, errMsgpack
	}
	return v, err
}

// typeWrapper reads the start of a [type, value] pair if one is next, and returns the type's JSON.
// The type is the only thing that the engine packs as binary, so no real list looks like this.
func (u *unpacker) typeWrapper() ([]byte, error) {
	var next [2]byte
	_, err := u.source.ReadAt(next[:], u.offset())
	if wrapped := err == nil && next[0] == msgpcode.FixedArrayLow|2 && msgpcode.IsBin(next[1]); !wrapped {
		return nil, nil
	}
	if _, err := u.decoder.DecodeArrayLen(); err != nil {
		return nil, err
	}
	return u.bytes()
}

func (u *unpacker) value(depth int) (cty.Value, error) {
	if depth > maxDepth {
		return null, errTooDeep
	}
	if _, err := u.typeWrapper(); err != nil {
		return null, err
	}
	code, err := u.decoder.PeekCode()
	switch {
	case err != nil:
		return null, errMsgpack
	case msgpcode.IsFixedArray(code), code == msgpcode.Array16, code == msgpcode.Array32:
		return u.tuple(depth + 1)
	case msgpcode.IsFixedMap(code), code == msgpcode.Map16, code == msgpcode.Map32:
		return u.object(depth + 1)
	}
	return u.leaf(code)
}

func (u *unpacker) leaf(code byte) (cty.Value, error) {
	switch {
	case code == msgpcode.Nil:
		return null, u.decoder.DecodeNil()
	case msgpcode.IsExt(code):
		return u.unknown()
	case msgpcode.IsString(code):
		text, err := u.text()
		return cty.StringVal(text), err
	case code == msgpcode.True, code == msgpcode.False:
		b, err := u.decoder.DecodeBool()
		return cty.BoolVal(b), err
	}
	digits, err := u.digits(code)
	if err != nil {
		return null, errMsgpack
	}
	return u.number(digits)
}

// digits returns a number as the engine would write it in JSON.
func (u *unpacker) digits(code byte) (string, error) {
	switch code {
	case msgpcode.Float, msgpcode.Double:
		f, err := u.decoder.DecodeFloat64()
		return strconv.FormatFloat(f, 'f', -1, 64), err
	case msgpcode.Uint64:
		n, err := u.decoder.DecodeUint64()
		return strconv.FormatUint(n, 10), err
	}
	n, err := u.decoder.DecodeInt64()
	return strconv.FormatInt(n, 10), err
}

func (u *unpacker) tuple(depth int) (cty.Value, error) {
	n, err := u.length(u.decoder.DecodeArrayLen())
	if err != nil {
		return null, err
	}
	if err := u.budget.spend(n); err != nil {
		return null, err
	}
	items := make([]cty.Value, n)
	for i := range items {
		if items[i], err = u.value(depth); err != nil {
			return null, err
		}
	}
	return cty.TupleVal(items), nil
}

func (u *unpacker) object(depth int) (cty.Value, error) {
	n, err := u.length(u.decoder.DecodeMapLen())
	if err != nil {
		return null, err
	}
	if err := u.budget.spend(n + costOfMap); err != nil {
		return null, err
	}
	members := make(map[string]cty.Value, n)
	for range n {
		key, err := u.text()
		if err != nil {
			return null, err
		}
		if members[key], err = u.value(depth); err != nil {
			return null, err
		}
	}
	return cty.ObjectVal(members), nil
}

func (u *unpacker) unknown() (cty.Value, error) {
	start := u.offset()
	id, n, err := u.decoder.DecodeExtHeader()
	if n, err = u.length(n, err); err != nil {
		return null, err
	}
	if id != extUnknown && id != extRefinedUnknown {
		return null, fmt.Errorf("a value has msgpack extension %d", id)
	}
	if err := u.decoder.ReadFull(make([]byte, n)); err != nil || id == extUnknown || !u.typed {
		return cty.DynamicVal, err
	}
	packed := make([]byte, u.offset()-start)
	_, err = u.source.ReadAt(packed, start)
	return standIn(packed), err
}

func (u *unpacker) offset() int64 { return u.source.Size() - int64(u.source.Len()) }

func (u *unpacker) text() (string, error) {
	data, err := u.bytes()
	if err != nil || !utf8.Valid(data) {
		return "", errMsgpack
	}
	return string(data), nil
}

func (u *unpacker) bytes() ([]byte, error) {
	n, err := u.length(u.decoder.DecodeBytesLen())
	if err != nil {
		return nil, err
	}
	data := make([]byte, n)
	return data, u.decoder.ReadFull(data)
}

// length refuses a length that the rest of the input cannot fill, before anything is allocated.
func (u *unpacker) length(n int, err error) (int, error) {
	if err != nil || n < 0 || n > u.source.Len() {
		return 0, errMsgpack
	}
	return n, nil
}
