package module

import (
	"path/filepath"
	"testing"

	"github.com/terrace-iac/terrace/internal/testkit"
)

func TestReadsOutside(t *testing.T) {
	const (
		data      = "data \"x\" \"a\" {}\n"
		local     = "module \"m\" { source = \"./m\" }\n"
		remote    = "module \"r\" { source = \"example.com/a/b/c\" }\n"
		manifest  = "-- .terraform/modules/modules.json --\n"
		installed = manifest + `{"Modules": [{"Key": "r", "Dir": "r"}]}` + "\n"
		nested    = manifest + `{"Modules": [{"Key": "m.r", "Dir": "r"}]}` + "\n"
		json      = "-- more.tf.json --\n"
	)
	// Each text starts in main.tf.
	for text, want := range map[string]bool{
		``: false,
		`resource "x" "data" { file = upper(var.file) }`:      false,
		`locals { a = "file(\"x\")" } # data "x" "a" {}`:      false,
		`locals { a = abspath(path.module) }`:                 false,
		"check \"c\" {\nassert { condition = true }\n}":       false,
		json + `{"locals": {"a": "file(x) $${file(\"x\")}"}}`: false,

		data:                           true,
		`ephemeral "x" "a" {}`:         true,
		`import { to = x.a }`:          true,
		"check \"c\" {\n" + data + "}": true,
		`locals { a = "${jsondecode(file("x")).id}!" }`:                                        true,
		`locals { a = [for f in var.a : core::filemd5(f)] }`:                                   true,
		`locals { a = templatestring(var.a, {}) }`:                                             true,
		`output "a" { value = provider::x::read("x") }`:                                        true,
		`provider "x" { token = file("x") }`:                                                   true,
		`action "x" "a" { token = file("x") }`:                                                 true,
		"variable \"a\" {\nvalidation { condition = fileexists(var.a) }\n}":                    true,
		"resource \"x\" \"a\" {\ndynamic \"b\" {\ncontent { c = fileset(\".\", \"*\") }\n}\n}": true,
		"locals { a = 1 }\n-- override.tf --\nlocals { a = file(\"x\") }":                      true,
		json + `{"data": {"x": {"a": {}}}}`:                                                    true,
		json + `{"check": {"c": {"data": {"x": {"a": {}}}}}}`:                                  true,
		json + `{"resource": {"x": {"a": {"b": [{"c": "${file(\"x\")}"}]}}}}`:                  true,
		json + `{"locals": {"a": {"${file(\"x\")}": 1}}}`:                                      true,

		local + "-- m/main.tf --\n-- unused/main.tf --\n" + data:           false,
		local + "-- m/main.tf --\nmodule \"up\" { source = \"../\" }":      false,
		local + "-- m/main.tf --\n" + local + "-- m/m/main.tf --\n" + data: true,
		local + "-- m/main.tf --\nlocals {":                                true,
		local:                                                              true,
		remote:                                                             true,
		remote + installed + "-- r/main.tf --":                             false,
		remote + installed + "-- r/main.tf --\n" + data:                    true,
		local + nested + "-- r/main.tf --\n-- m/main.tf --\n" + remote:     false,
		local + installed + "-- r/main.tf --\n-- m/main.tf --\n" + remote:  true,
	} {
		dir := testkit.Tree(t, "-- main.tf --\n"+text+"\n")
		m := load(t, dir)
		if m.DataDir = filepath.Join(dir, ".terraform"); m.ReadsOutside() != want {
			t.Errorf("want %t of:\n%s", want, text)
		}
	}
}
