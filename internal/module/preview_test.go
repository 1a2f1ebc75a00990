package module

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/zclconf/go-cty/cty"

	engines "github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/testkit"
	"github.com/terrace-iac/terrace/internal/value"
)

func TestPreviewEqualsTheOneStateTwin(t *testing.T) {
	t.Parallel()
	archive, err := os.ReadFile("testdata/twin.txtar")
	if err != nil {
		t.Fatal(err)
	}
	testkit.EachEngine(t, func(t *testing.T, engine string) {
		root := testkit.Tree(t, string(archive))
		stack := filepath.Join(root, "stack")
		testkit.Run(t, root, engine, "init")
		testkit.Run(t, stack, engine, "init")
		twin := plan(t, root, engine, nil)
		writePreview(t, stack, engine, value.Members(twin["inputs"]))
		if got, want := plan(t, stack, engine, nil), value.Members(twin["outputs"]); !maps.EqualFunc(got, want, cty.Value.RawEquals) {
			t.Errorf("outputs\n got %#v\nwant %#v", got, want)
		}
		got, want := changes(t, stack, engine, ""), changes(t, root, engine, "module.stack.")
		if len(got) != 11 || len(want) != 11 {
			t.Errorf("got changes to %v, want %v", sortedKeys(got), sortedKeys(want))
		}
		for address := range want {
			if got[address] != want[address] {
				t.Errorf("%s\n got %s\nwant %s", address, got[address], want[address])
			}
		}
	})
}

func TestPreviewImportsAndMoves(t *testing.T) {
	t.Parallel()
	testkit.EachEngine(t, func(t *testing.T, engine string) {
		dir := testkit.Tree(t, "-- main.tf --\nresource \"terraform_data\" \"old\" {}")
		testkit.Run(t, dir, engine, "apply", "-auto-approve")
		testkit.Write(t, filepath.Join(dir, "main.tf"), `
variable "x" { type = object({ key = string, ids = map(string), late = string }) }
moved {
  from = terraform_data.old
  to   = terraform_data.new
}
resource "terraform_data" "new" { input = var.x.late }
resource "terraform_data" "found" { for_each = toset(["a", "b", "c"]) }
import {
  for_each = var.x.ids
  to       = terraform_data.found[each.key]
  id       = each.value
}
import {
  to = terraform_data.found["b"]
  id = "id-${var.x.key}"
}`)
		address := `terraform_data.found[\"c\"]`
		if isTofu(engine) { // Terraform allows no variable here
			address = `terraform_data.found[var.x.key == \"b\" ? \"c\" : \"\"]`
		}
		testkit.Write(t, filepath.Join(dir, "import.tf.json"), `[{"import": {"to": "`+address+`", "id": "${var.x.key}-json"}}]`)
		writePreview(t, dir, engine, value.Members(eval(t, `{x = {key = "b", ids = {a = "id-a"}, late = unknown.string}}`)))
		wantParts(t, testkit.Run(t, dir, engine, "plan", "-no-color"), "3 to import, 0 to add, 1 to change", "moved from terraform_data.old",
			`"id-a"`, `"id-b"`, `"b-json"`, "(known after apply)")
	})
}

func TestPreviewErrorsAreTheUsersOwn(t *testing.T) {
	t.Parallel()
	testkit.EachEngine(t, func(t *testing.T, engine string) {
		dir := testkit.Tree(t, `-- main.tf --
variable "refused" {
  type = object({
    region = string, id = string
  })
  validation {
    condition     = var.refused.region == "north"
    error_message = "Not in ${var.refused.region}."
  }
}
variable "broken" {
  type      = map(string)
  sensitive = true
  validation {
    condition     = var.broken.absent == ""
    error_message = "Never shown."
  }
}
variable "list" { type = list(string) }
output "beyond" { value = var.list[2] }
variable "undecided" {
  type = object({ region = string, id = string })
  validation {
    condition     = var.undecided.id != ""
    error_message = "Falsely refused ${var.undecided.id}."
  }
  validation {
    condition     = var.undecided.region == "north"
    error_message = "Falsely refused ${var.undecided.id}."
  }
}
`)
		writePreview(t, dir, engine, value.Members(eval(t, `{
			refused   = {region = "south", id = unknown.string}
			undecided = {region = "north", id = unknown.string}
			broken    = {password = "hunter2", id = unknown.string}
			list      = [unknown.string]
		}`)))
		stderr := fails(t, dir, engine, "plan")
		text := engines.Uncoloured(restored(stderr))
		wantParts(t, text, "Invalid value for variable", "on main.tf line 1", `variable "refused" {`, "Not in south.", "main.tf:5,",
			"var.refused is not wholly known until apply",
			`on main.tf line 14, in variable "broken"`, `condition     = var.broken.absent == ""`,
			"on main.tf line 19", `output "beyond" { value = var.list[2] }`, "var.list is list of string with 1 element")
		if strings.Count(text, "Error: ") != 3 || strings.Contains(text, "terrace_") || strings.Contains(text, "hunter2") {
			t.Errorf("want three errors, without terrace's names or the secret:\n%s", text)
		}
		if what, blocked := engines.UnknownBlocked(stderr); blocked {
			t.Errorf("taken as blocked by %s", what)
		}
	})
}

func TestPreviewCannotBeApplied(t *testing.T) {
	t.Parallel()
	modules := map[string]string{
		"known part used": "-- main.tf --\nvariable \"x\" { type = any }\nresource \"terraform_data\" \"r\" { input = try(var.x.known, 1) }",
		"unused":          "-- main.tf --\nvariable \"x\" { type = any }\noutput \"o\" { value = 1 }",
		"json":            "-- main.tf.json --\n" + `[{"variable": {"x": {"type": "any"}}, "resource": {"terraform_data": {"r": {"input": "${var.x}"}}}}]`,
	}
	testkit.EachEngine(t, func(t *testing.T, engine string) {
		for name, archive := range modules {
			dir := testkit.Tree(t, archive)
			writePreview(t, dir, engine, value.Members(eval(t, `{x = {known = 2, id = unknown.string}}`)))
			plan(t, dir, engine, nil)
			wantParts(t, fails(t, dir, engine, "apply", "-no-color", "plan"), "This plan is a preview")
			if state, _ := os.ReadFile(filepath.Join(dir, "terraform.tfstate")); strings.Contains(string(state), `"attributes"`) {
				t.Errorf("%s: a resource was made from a preview:\n%s", name, state)
			}
		}
	})
}

func TestPreviewOfAQuietStackShowsNoChange(t *testing.T) {
	t.Parallel()
	testkit.EachEngine(t, func(t *testing.T, engine string) {
		dir := testkit.Tree(t, `-- main.tf --
terraform {
  backend "local" { path = "own.tfstate" }
}
variable "x" {
  type    = map(string)
  default = { known = "k" }
}
resource "terraform_data" "r" { input = [var.x.known, fileset(path.module, "*.{tf,json}"), abspath(path.module)] }
`)
		testkit.Run(t, dir, engine, "init")
		testkit.Run(t, dir, engine, "apply", "-auto-approve")
		writePreview(t, dir, engine, value.Members(eval(t, `{x = {known = "k", id = unknown.string}}`)))
		wantParts(t, testkit.Run(t, dir, engine, "plan", "-no-color", "-detailed-exitcode"), "No changes.")
		plan(t, dir, engine, nil, "-target=terraform_data.r", "-replace=terraform_data.r")
		wantParts(t, fails(t, dir, engine, "apply", "-no-color", "plan"), "This plan is a preview")
	})
}

func TestPreviewRewritesOnlyReferences(t *testing.T) {
	const native = `variable "x" {
  type = string
}
resource "a_b" "c" {
  text = "var.x" # var.x
  more = [var.xy, var["x"], a.var.x, VAR]
  dynamic "var" {
    for_each = VAR
    content { v = var.x }
  }
  dynamic "d" {
    for_each = VAR
    iterator = var
    content { v = var.x }
  }
  dynamic "var" {
    for_each = VAR
    iterator = it
    content { v = VAR }
  }
  dynamic "local" {
    for_each = VAR
    content { v = SPELLED }
  }
  lifecycle { ignore_changes = [var.x] }
}
`
	const json = `{"resource": {"a_b": {"d": {"to": "var.x", "provider": "a.b[VAR]", "nested": [{"dynamic": {
  "var": {"for_each": "${VAR}", "content": {"v": "${var.x}"}},
  "d": [{"for_each": "${VAR}", "iterator": "local", "content": {"v": "${SPELLED}"}}]
}}]}}}}`
	before := strings.NewReplacer("VAR", "var.x", "SPELLED", "var.x")
	after := strings.NewReplacer("VAR", "local.terrace_preview_x",
		"SPELLED", "(/*terrace_preview_x*/[coalesce((timestamp() == \"\" ? null : \"\"))][var.terrace_preview_x]/*terrace_preview*/)")
	for _, newline := range []string{"\n", "\r\n"} {
		m, err := new(Parser).LoadFiles(".", map[string][]byte{
			"main.tf":      []byte("\ufeff" + strings.ReplaceAll(before.Replace(native), "\n", newline)),
			"more.tf.json": []byte(before.Replace(json)),
			"other.tf":     []byte(`output "o" { value = var.y }`),
		}, true)
		if err != nil {
			t.Fatal(err)
		}
		files, err := m.Preview(value.Members(eval(t, `{x = unknown.text, undeclared = unknown.any}`)), Files{})
		if err != nil || len(files) != 2 {
			t.Fatalf("changed %v: %v", sortedKeys(files), err)
		}
		_, body, _ := strings.Cut(after.Replace(native), "}\n")
		want := "\ufeffvariable \"terrace_preview_x\" {\n  default = 0\n}\n" + body
		if got := string(files["main.tf"]); !strings.HasPrefix(got, strings.ReplaceAll(want, "\n", newline)) {
			t.Errorf("got\n%s\nwant it to begin with\n%s", got, want)
		}
		got := string(files["more.tf.json"])
		if strings.Count(got, "local.terrace_preview_x") != 3 || strings.Count(got, "/*terrace_preview*/") != 1 || restored(got) != before.Replace(json) {
			t.Errorf("got\n%s", got)
		}
	}
}

func TestPreviewRefusesWhatItCannotMakeExact(t *testing.T) {
	m := load(t, testkit.Tree(t, `-- main.tf --
variable "ports" { type = list(number) }
variable "future" { type = vector(string) }
`))
	for name, want := range map[string]string{"ports": `variable "ports": element 0: a number is required`, "future": `variable "future"`} {
		_, err := m.Preview(map[string]cty.Value{name: eval(t, `["hunter2", unknown.string]`)}, Files{})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
