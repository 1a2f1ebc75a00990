// Package funcs is the engine's built-in functions, for use in stack files: the set of Terraform
// 0.15, which Terragrunt exposes, and all that Terraform and OpenTofu have added since.
//
// Where a call works in Terragrunt, it gives Terragrunt's result, and otherwise the engine's.
// Unknown and sensitive values flow through every function, and no error quotes an argument that
// is marked sensitive. Pure has the functions that need no folder, and Files has the rest.
package funcs

import (
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"path/filepath"
	"sync"

	ctycidr "github.com/hashicorp/go-cty-funcs/cidr"
	ctycrypto "github.com/hashicorp/go-cty-funcs/crypto"
	ctyencoding "github.com/hashicorp/go-cty-funcs/encoding"
	ctyuuid "github.com/hashicorp/go-cty-funcs/uuid"
	ctyyaml "github.com/zclconf/go-cty-yaml"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
)

type table = map[string]function.Function

// Pure returns the functions that need no folder, by name. The map is shared: do not change it.
// Of these, bcrypt, timestamp and uuid differ from call to call, and plantimestamp from process to process.
func Pure() map[string]function.Function {
	pureOnce.Do(func() { pure = buildPure() })
	return pure
}

// A sync.OnceValue would be an initialization cycle, since templates call Pure.
var (
	pure     table
	pureOnce sync.Once
)

func buildPure() table {
	// These two take expressions, not values, so there is no argument to keep out of an error.
	all := table{"can": can(), "try": try()}
	for _, group := range []table{numbers(), texts(), collections(), encodings(), hashes(), networks(), times(), conversions()} {
		for name, f := range group {
			all[name] = guard(f)
		}
	}
	return all
}

func numbers() table {
	return table{
		"abs":      stdlib.AbsoluteFunc,
		"ceil":     stdlib.CeilFunc,
		"floor":    stdlib.FloorFunc,
		"log":      stdlib.LogFunc,
		"max":      stdlib.MaxFunc,
		"min":      stdlib.MinFunc,
		"parseint": stdlib.ParseIntFunc,
		"pow":      stdlib.PowFunc,
		"signum":   stdlib.SignumFunc,
		"sum":      define(cty.Number, sum, param("list", cty.DynamicPseudoType)),
	}
}

func texts() table {
	return table{
		"basename":       mapText("path", infallible(filepath.Base)),
		"chomp":          stdlib.ChompFunc,
		"dirname":        mapText("path", infallible(filepath.Dir)),
		"endswith":       define(cty.Bool, endsWith, textParams("str", "suffix")...),
		"format":         checked(stdlib.FormatFunc, checkFormat),
		"formatlist":     checked(stdlib.FormatListFunc, checkFormat),
		"indent":         checked(stdlib.IndentFunc, checkIndent),
		"join":           converting(checked(stdlib.JoinFunc, checkJoin)),
		"lower":          stdlib.LowerFunc,
		"pathexpand":     mapText("path", expandHome),
		"regex":          stdlib.RegexFunc,
		"regexall":       stdlib.RegexAllFunc,
		"replace":        checked(define(cty.String, replace, textParams("str", "substr", "replace")...), checkReplace),
		"split":          stdlib.SplitFunc,
		"startswith":     define(cty.Bool, startsWith, maybeUnknown(param("str", cty.String)), param("prefix", cty.String)),
		"strcontains":    define(cty.Bool, containsText, textParams("str", "substr")...),
		"strrev":         stdlib.ReverseFunc,
		"substr":         stdlib.SubstrFunc,
		"templatestring": templateString(nil),
		"title":          stdlib.TitleFunc,
		"trim":           stdlib.TrimFunc,
		"trimprefix":     stdlib.TrimPrefixFunc,
		"trimspace":      stdlib.TrimSpaceFunc,
		"trimsuffix":     stdlib.TrimSuffixFunc,
		"upper":          stdlib.UpperFunc,
	}
}

func collections() table {
	anyList := cty.List(cty.DynamicPseudoType)
	return table{
		"alltrue":         converting(define(cty.Bool, allTrue, param("list", cty.List(cty.Bool)))),
		"anytrue":         converting(define(cty.Bool, anyTrue, param("list", cty.List(cty.Bool)))),
		"chunklist":       unifying(stdlib.ChunklistFunc),
		"coalesce":        unifying(coalesce()),
		"coalescelist":    stdlib.CoalesceListFunc,
		"compact":         converting(stdlib.CompactFunc),
		"concat":          unifying(stdlib.ConcatFunc),
		"contains":        wrap(stdlib.ContainsFunc, maybeUnknown, contains),
		"distinct":        unifying(stdlib.DistinctFunc),
		"element":         stdlib.ElementFunc,
		"flatten":         stdlib.FlattenFunc,
		"index":           define(cty.Number, index, param("list", cty.DynamicPseudoType), param("value", cty.DynamicPseudoType)),
		"keys":            stdlib.KeysFunc,
		"length":          define(cty.Number, length, maybeMarked(maybeUnknown(param("value", cty.DynamicPseudoType)))),
		"lookup":          lookup(),
		"matchkeys":       unifying(derive(matchKeysType, matchKeys, param("values", anyList), param("keys", anyList), param("searchset", anyList))),
		"merge":           stdlib.MergeFunc,
		"one":             derive(oneType, one, param("list", cty.DynamicPseudoType)),
		"range":           stdlib.RangeFunc,
		"reverse":         define(cty.DynamicPseudoType, reverse, wideOpen(param("list", cty.DynamicPseudoType))),
		"setintersection": unifying(stdlib.SetIntersectionFunc),
		"setproduct":      checked(unifying(stdlib.SetProductFunc), checkProduct),
		"setsubtract":     unifying(stdlib.SetSubtractFunc),
		"setunion":        unifying(stdlib.SetUnionFunc),
		"slice":           stdlib.SliceFunc,
		"sort":            converting(stdlib.SortFunc),
		"transpose":       converting(define(listsByKey, transpose, param("values", listsByKey))),
		"values":          stdlib.ValuesFunc,
		"zipmap":          converting(stdlib.ZipmapFunc),
	}
}

func encodings() table {
	return table{
		"base64decode":     mapText("str", base64Decode), // go-cty-funcs logs what it has decoded
		"base64encode":     ctyencoding.Base64EncodeFunc,
		"base64gunzip":     mapText("str", base64Gunzip),
		"base64gzip":       mapText("str", base64Gzip),
		"csvdecode":        stdlib.CSVDecodeFunc,
		"jsondecode":       define(cty.DynamicPseudoType, jsonDecode, maybeUnknown(param("str", cty.String))),
		"jsonencode":       checked(stdlib.JSONEncodeFunc, checkSlowText),
		"textdecodebase64": define(cty.String, textDecodeBase64, textParams("source", "encoding")...),
		"textencodebase64": define(cty.String, textEncodeBase64, textParams("string", "encoding")...),
		"urldecode":        mapText("str", urlDecode),
		"urlencode":        checked(ctyencoding.URLEncodeFunc, checkSlowText),
		"yamldecode":       define(cty.DynamicPseudoType, yamlDecode, param("src", cty.String)),
		"yamlencode":       checked(ctyyaml.YAMLEncodeFunc, checkSlowText),
	}
}

func hashes() table {
	return table{
		"base64sha256": mapText("str", digest{sha256.New, base64.StdEncoding.EncodeToString}.ofText),
		"base64sha512": mapText("str", digest{sha512.New, base64.StdEncoding.EncodeToString}.ofText),
		"bcrypt":       ctycrypto.BcryptFunc,
		"md5":          ctycrypto.Md5Func,
		"rsadecrypt":   define(cty.String, rsaDecrypt, textParams("ciphertext", "privatekey")...),
		"sha1":         ctycrypto.Sha1Func,
		"sha256":       ctycrypto.Sha256Func,
		"sha512":       ctycrypto.Sha512Func,
		"uuid":         ctyuuid.V4Func,
		"uuidv5":       ctyuuid.V5Func,
	}
}

func networks() table {
	prefix := param("prefix", cty.String)
	return table{
		"cidrcontains": define(cty.Bool, cidrContains, textParams("containing_prefix", "contained_ip_or_prefix")...),
		"cidrhost":     define(cty.String, cidrHost, prefix, param("hostnum", cty.Number)),
		"cidrnetmask":  ctycidr.NetmaskFunc,
		"cidrsubnet":   define(cty.String, cidrSubnet, prefix, param("newbits", cty.Number), param("netnum", cty.Number)),
		"cidrsubnets":  ctycidr.SubnetsFunc,
	}
}

func times() table {
	firstAsked := sync.OnceValue(now)
	return table{
		"formatdate":    stdlib.FormatDateFunc,
		"plantimestamp": define(cty.String, func([]cty.Value) (cty.Value, error) { return firstAsked(), nil }),
		"timeadd":       stdlib.TimeAddFunc,
		"timecmp":       define(cty.Number, timeCompare, textParams("timestamp_a", "timestamp_b")...),
		"timestamp":     define(cty.String, func([]cty.Value) (cty.Value, error) { return now(), nil }),
	}
}

func conversions() table {
	anything := []function.Parameter{wideOpen(param("value", cty.DynamicPseudoType))}
	return table{
		"convert":         convertFunc(),
		"defaults":        removed("give the default in the variable's type, with optional(TYPE, DEFAULT)"),
		"ephemeralasnull": define(cty.DynamicPseudoType, identity, anything...), // nothing in a stack file is ephemeral
		"issensitive":     define(cty.Bool, isSensitive, anything...),
		"list":            removed("write tolist([a, b]) instead"),
		"map":             removed("write tomap({ key = value }) instead"),
		"nonsensitive":    define(cty.DynamicPseudoType, nonSensitive, anything...),
		"sensitive":       define(cty.DynamicPseudoType, sensitive, anything...),
		"tobool":          stdlib.MakeToFunc(cty.Bool),
		"tolist":          toCollection(cty.List(cty.DynamicPseudoType)),
		"tomap":           toCollection(cty.Map(cty.DynamicPseudoType)),
		"tonumber":        stdlib.MakeToFunc(cty.Number),
		"toset":           toCollection(cty.Set(cty.DynamicPseudoType)),
		"tostring":        stdlib.MakeToFunc(cty.String),
	}
}
