package diag

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"syscall"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	hcljson "github.com/hashicorp/hcl/v2/json"
)

// Limits on a file. HCL's parser and evaluator recurse, and a stack overflow cannot be caught.
const (
	MaxFileSize  = 4 << 20
	MaxNesting   = 200
	MaxOperators = 5000 // in one expression
)

const byteOrderMark = "\ufeff"

// Read returns the Text of a file.
func Read(path string) ([]byte, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // spares four system calls for each file
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, MaxFileSize+1))
	if err != nil {
		return nil, err
	}
	return Text(path, data)
}

// Text returns a file's bytes, which must be UTF-8, less a byte order mark. Line ends stay as they
// are, since those in a heredoc are part of its value.
func Text(path string, data []byte) ([]byte, error) {
	whole := hcl.Range{Filename: path}
	switch inner := bytes.TrimSpace(data); {
	case len(data) > MaxFileSize:
		return nil, tooLarge(path)
	case !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0:
		return nil, At(whole, "The file is not UTF-8 text", "Save it as UTF-8.")
	case bytes.IndexByte(inner, '\n') < 0 && bytes.IndexByte(inner, '\r') >= 0: // a comment on the first line would take the whole file
		return nil, At(whole, "The lines end in CR alone", "Save the file with LF or CRLF.")
	}
	return bytes.TrimPrefix(data, []byte(byteOrderMark)), nil
}

// ParseFile reads and parses a file.
func ParseFile(path string) (*hcl.File, error) {
	src, err := Read(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, src)
}

// Parse parses the Text of a file of HCL, or of its JSON form if the name ends in .json.
func Parse(path string, src []byte) (*hcl.File, error) {
	if err := CheckLimits(path, src); err != nil {
		return nil, err
	}
	if strings.HasSuffix(path, ".json") {
		file, diags := hcljson.Parse(src, path)
		return file, From(diags)
	}
	if !bytes.HasSuffix(src, []byte("\n")) {
		src = append(slices.Clip(src), '\n') // a heredoc may close on the last line
	}
	file, diags := hclsyntax.ParseConfig(src, path, hcl.InitialPos)
	return file, From(diags)
}

func tooLarge(path string) error {
	return OverLimit(hcl.Range{Filename: path}, "File too large",
		fmt.Sprintf("The limit is %d MiB. Move data to a file of its own, and read it with file().", MaxFileSize>>20))
}

// CheckLimits returns an error for HCL that is too large or too deep to parse.
func CheckLimits(path string, src []byte) error {
	if len(src) > MaxFileSize {
		return tooLarge(path)
	}
	if !maybeDeep(src) {
		return nil
	}
	tokens, _ := hclsyntax.LexConfig(src, path, hcl.InitialPos) // the parser reports bad tokens
	depth, operators := 0, 0
	for _, token := range tokens {
		switch token.Type {
		case hclsyntax.TokenOBrace, hclsyntax.TokenOBrack, hclsyntax.TokenOParen, hclsyntax.TokenTemplateInterp, hclsyntax.TokenTemplateControl:
			depth++
		case hclsyntax.TokenCBrace, hclsyntax.TokenCBrack, hclsyntax.TokenCParen, hclsyntax.TokenTemplateSeqEnd:
			depth = max(depth-1, 0)
		case hclsyntax.TokenComma, hclsyntax.TokenEqual:
			operators = 0
		case hclsyntax.TokenBang, hclsyntax.TokenMinus, hclsyntax.TokenPlus, hclsyntax.TokenStar, hclsyntax.TokenSlash,
			hclsyntax.TokenPercent, hclsyntax.TokenQuestion, hclsyntax.TokenAnd, hclsyntax.TokenOr:
			operators++
		}
		if depth > MaxNesting || operators > MaxOperators {
			return OverLimit(token.Range, "Expression nested too deeply",
				fmt.Sprintf("The limits are %d levels of brackets, and %d operators in one expression.", MaxNesting, MaxOperators))
		}
	}
	return nil
}

// maybeDeep spares ordinary files a second pass of the lexer.
func maybeDeep(src []byte) bool {
	brackets, operators := 0, 0
	for _, c := range src {
		switch c {
		case '{', '[', '(':
			brackets++
		case '!', '-', '+', '*', '/', '%', '?', '&', '|':
			operators++
		}
	}
	return brackets > MaxNesting || operators > MaxOperators
}
