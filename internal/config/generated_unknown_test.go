package config

import (
	"strings"
	"testing"
)

func TestWhereGeneratedCodeMayHaveAnUnknown(t *testing.T) {
	const unknown = "${var.u}"
	for code, want := range map[string]bool{
		`provider "p" { host = "https://?/x" }`:       true,
		"locals {\n a = <<E\n? and ?\nE\n}":           true,
		`locals { a = ? }`:                            false,
		`locals { a = "$?" }`:                         false,
		`resource "t" "?" {}`:                         false,
		`variable "v" { default = "?" }`:              false,
		"terraform {\nbackend \"b\" { k = \"?\" }\n}": false,
		"locals { a = \"?\" }\n# ?":                   false,
	} {
		code = strings.ReplaceAll(code, "?", unknown)
		var places []int
		for i := range code {
			if strings.HasPrefix(code[i:], unknown) {
				places = append(places, i)
			}
		}
		if allWithinStrings([]byte(code), places) != want {
			t.Errorf("%q should be %v", code, want)
		}
	}
}
