package funcs

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"unicode/utf8"

	ctyyaml "github.com/zclconf/go-cty-yaml"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/ianaindex"

	stablegzip "github.com/terrace-iac/terrace/internal/gzip"
)

var errNotText = errors.New("the decoded bytes are not UTF-8 text, so a string cannot hold them")

func base64Decode(text string) (string, error) {
	data, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return "", err
	}
	if !utf8.Valid(data) {
		return "", errNotText
	}
	return string(data), nil
}

func base64Gzip(text string) (string, error) {
	return base64.StdEncoding.EncodeToString(stablegzip.Compress([]byte(text))), nil
}

func base64Gunzip(text string) (string, error) {
	packed, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return "", err
	}
	var plain strings.Builder
	zip, err := gzip.NewReader(bytes.NewReader(packed))
	if err == nil {
		err = copyBounded(&plain, zip)
	}
	if err != nil {
		return "", fmt.Errorf("cannot unpack the data: %w", err)
	}
	return strings.ToValidUTF8(plain.String(), string(utf8.RuneError)), nil
}

func urlDecode(text string) (string, error) {
	plain, err := url.QueryUnescape(text)
	return strings.ToValidUTF8(plain, string(utf8.RuneError)), err
}

func textEncodeBase64(args []cty.Value) (cty.Value, error) {
	charset, err := findCharset(args[1].AsString())
	if err != nil {
		return cty.NilVal, err
	}
	data, err := charset.NewEncoder().Bytes([]byte(args[0].AsString()))
	if err != nil {
		return cty.NilVal, function.NewArgErrorf(0, "has a character that %s lacks", args[1].AsString())
	}
	return cty.StringVal(base64.StdEncoding.EncodeToString(data)), nil
}

func textDecodeBase64(args []cty.Value) (cty.Value, error) {
	charset, err := findCharset(args[1].AsString())
	if err != nil {
		return cty.NilVal, err
	}
	data, err := base64.StdEncoding.DecodeString(args[0].AsString())
	if err != nil {
		return cty.NilVal, blame(err)
	}
	// A decoder reports bad input only by putting the replacement character in its place.
	text, err := charset.NewDecoder().Bytes(data)
	if err != nil || bytes.ContainsRune(text, utf8.RuneError) {
		return cty.NilVal, function.NewArgErrorf(0, "the decoded bytes are not %s text", args[1].AsString())
	}
	return cty.StringVal(string(text)), nil
}

func findCharset(name string) (encoding.Encoding, error) {
	charset, err := ianaindex.IANA.Encoding(name)
	if err != nil || charset == nil {
		return nil, function.NewArgErrorf(1, "%q is not a supported encoding; give an IANA name, such as UTF-16LE", name)
	}
	return charset, nil
}

func jsonDecode(args []cty.Value) (cty.Value, error) {
	if args[0].IsKnown() && jsonTooDeep(args[0].AsString()) {
		return cty.NilVal, blame(errTooDeep)
	}
	return stdlib.JSONDecode(args[0])
}

// yamlDecode stands in for the library's function, which parses twice and has no limits.
func yamlDecode(args []cty.Value) (cty.Value, error) {
	text := args[0].AsString()
	if yamlTooDeep(text) {
		return cty.NilVal, blame(errTooDeep)
	}
	decoded, err := ctyyaml.Standard.Unmarshal([]byte(text), cty.DynamicPseudoType)
	if err != nil {
		return cty.NilVal, err
	}
	budget := len(text) + maxAliasedValues
	if err := checkExpansion(decoded.Type(), 0, &budget); err != nil {
		return cty.NilVal, blame(err)
	}
	return decoded, nil
}
