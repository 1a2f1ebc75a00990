package config

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/terrace-iac/terrace/internal/testkit"
)

// outcome returns the inputs of the stack a as JSON, or its error.
func outcome(l *Loader, opts Options) string {
	c, err := resolve(l, "a", opts)
	if err != nil {
		return err.Error()
	}
	return inputsOf(c)
}

func TestTheBytesOfAStackFile(t *testing.T) {
	for text, want := range map[string]string{
		"inputs = {\r\na = <<E\r\nx\r\ny\nE\r\n}\r\n":           `{"a":"x\r\ny\n"}`,
		"\ufeffinputs = {\r\na = <<-E\r\n  x\r\n  E\r\n} # end": `{"a":"x\r\n"}`,
		"inputs = { a = \"\xe9\" }":                             "terragrunt.hcl: The file is not UTF-8 text",
		"\xff\xfe#\x00":                                         "terragrunt.hcl: The file is not UTF-8 text",
		"#\x00\n\x00":                                           "terragrunt.hcl: The file is not UTF-8 text",
		"# note\rinputs = { a = 1 }\r":                          "terragrunt.hcl: The lines end in CR alone",
	} {
		dir := t.TempDir()
		testkit.Write(t, filepath.Join(dir, "a", StackFile), text)
		if got := outcome(newLoader(dir), Options{}); !strings.Contains(got, want) {
			t.Errorf("%q gives %s, want %s", text, got, want)
		}
	}
}
