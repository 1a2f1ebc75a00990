package plan

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
)

const (
	// KeySyntax matches the key of an instance, which may hold any text.
	KeySyntax = `\[(?:\d+|"(?:[^"\\]|\\.)*")\]`
	// A name and its optional key.
	stepPattern   = `[^\s.\["]+(?:` + KeySyntax + `)?`
	addressSyntax = stepPattern + `(?:\.` + stepPattern + `)+`
)

var modulesPattern = regexp.MustCompile(`^(?:module\.` + stepPattern + `\.)*`)

// TypeOf returns the type in the address of a managed resource.
func TypeOf(address string) string {
	kind, _, _ := strings.Cut(address[len(modulesPattern.FindString(address)):], ".")
	return kind
}

// modeOf returns "data" or "ephemeral" for an address of that kind, and else "".
func modeOf(address string) string {
	rest := address[len(modulesPattern.FindString(address)):]
	switch first, _, _ := strings.Cut(rest, "."); first {
	case "data", "ephemeral":
		return first
	}
	return ""
}

var addressPart = regexp.MustCompile(`\.?(?:data\.)?[^\s.\["]+\.[^\s.\["]+|` + KeySyntax)

// parts splits an address into its modules, its resource and their keys. Joined, they give it again.
func parts(address string) []string { return addressPart.FindAllString(address, -1) }

// ParseAddress returns the address of a module, a resource or an instance of either, as the engine spells it.
func ParseAddress(text string) (string, error) {
	path, diags := hclsyntax.ParseTraversalAbs([]byte(text), "", hcl.InitialPos)
	var spelled strings.Builder
	for _, step := range path {
		switch step := step.(type) {
		case hcl.TraverseRoot:
			spelled.WriteString(step.Name)
		case hcl.TraverseAttr:
			spelled.WriteString("." + step.Name)
		case hcl.TraverseIndex:
			spelled.WriteString("[" + string(hclwrite.TokensForValue(step.Key).Bytes()) + "]")
		}
	}
	if diags.HasErrors() || !wholeAddress.MatchString(spelled.String()) {
		return "", fmt.Errorf(`%s is not the address of a resource or a module, such as aws_vpc.main or 'module.db["eu"]'`, text)
	}
	return spelled.String(), nil
}

var wholeAddress = regexp.MustCompile(`^(?:module\.` + stepPattern + `\.)*(?:data\.)?[\w-]+\.` + stepPattern + `$`)

// IsModule reports whether an address ends with a module.
func IsModule(address string) bool { return modulesPattern.FindString(address+".") == address+"." }

// Within returns the rest of an address that is outer, or is an instance or a part of that.
func Within(outer, address string) (rest string, ok bool) {
	rest, ok = strings.CutPrefix(address, outer)
	return rest, ok && (rest == "" || rest[0] == '.' || rest[0] == '[')
}

var instanceKey = regexp.MustCompile(KeySyntax)

// BlockOf returns an address without its keys.
func BlockOf(address string) string { return instanceKey.ReplaceAllString(address, "") }
