package review

import (
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/terrace-iac/terrace/internal/value"
)

// A file's digest is that of its text. For HCL, a slash and the digest of its tokens follow, by which an
// edit to comments or layout is told from any other.

func digestOfCode(text string) string {
	tokens, diags := hclsyntax.LexConfig([]byte(text), "", hcl.InitialPos)
	if diags.HasErrors() {
		return value.Digest(text)
	}
	parts := []string{"\n"}
	for _, token := range tokens {
		part := string(token.Bytes)
		switch {
		case token.Type == hclsyntax.TokenComment && !strings.HasSuffix(part, "\n"):
		case token.Type != hclsyntax.TokenComment && token.Type != hclsyntax.TokenNewline && token.Type != hclsyntax.TokenEOF:
			parts = append(parts, string(token.Type)+part)
		case parts[len(parts)-1] != "\n":
			parts = append(parts, "\n")
		}
	}
	return value.Digest(text) + "/" + value.Digest(parts...)
}

// sameText compares two digests of files.
func sameText(a, b string) bool {
	a, _, _ = strings.Cut(a, "/")
	b, _, _ = strings.Cut(b, "/")
	return a == b
}

// sameMeaning also lets comments and layout differ.
func sameMeaning(a, b string) bool {
	_, tokens, _ := strings.Cut(a, "/")
	return sameText(a, b) || (tokens != "" && strings.HasSuffix(b, "/"+tokens))
}

// Reworded reports whether a file's text differs from what was planned. Even a comment can matter, to
// a module that hashes its own files, so the stack is then planned again.
func (b Binding) Reworded(now map[string]string) bool {
	for file, digest := range b.Code {
		if current, exists := now[file]; exists && !sameText(digest, current) {
			return true
		}
	}
	return false
}
