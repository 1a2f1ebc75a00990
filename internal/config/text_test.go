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

func TestAnIncludeTwice(t *testing.T) {
	include := func(label, file, more string) string {
		return "include " + label + " {\npath = \"../" + file + "\"\n" + more + "\n}\n"
	}
	one, deep := include(`"r"`, "one.hcl", ""), include(`"r"`, "one.hcl", `merge_strategy = "deep"`)
	for code, want := range map[string]string{
		one + one + "inputs = { at = path_relative_to_include() }": `{"at":"a","list":[1]}`,
		deep + deep: `{"list":[1,1]}`,
		one + include(`"r"`, "two.hcl", "") + one: `{"list":[1],"two":2}`,
		include(`"r"`, "one.hcl", "expose = true") + include(`"r"`, "two.hcl", "expose = true") + "inputs = { list = include.r.inputs.two }": `{"list":2,"two":2}`,
		include("", "one.hcl", "") + include("", "one.hcl", ""):                                                                              "Duplicate include block",
	} {
		dir := testkit.Tree(t, "-- one.hcl --\ninputs = { list = [1] }\ngenerate \"g\" {\npath = \"g.tf\"\nif_exists = \"skip\"\ncontents = \"\"\n}\n"+
			"-- two.hcl --\ninputs = { list = [2], two = 2 }\n-- a/terragrunt.hcl --\n"+code+"\n")
		if got := outcome(newLoader(dir), Options{}); !strings.Contains(got, want) {
			t.Errorf("%s\ngives %s, want %s", code, got, want)
		}
	}
}
