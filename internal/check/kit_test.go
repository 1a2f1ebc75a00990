package check

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/project"
	"github.com/terrace-iac/terrace/internal/stack"
	"github.com/terrace-iac/terrace/internal/testkit"
	"github.com/terrace-iac/terrace/internal/tree"
)

// base is an upstream "net" and a module "mod". A case adds the stack "app", and may replace any file.
const base = `
-- terrace.hcl --
-- net/terragrunt.hcl --
inputs = { zones = ["a"] }
-- net/main.tf --
variable "zones" { type = list(string) }
variable "label" {
  type    = string
  default = "[]"
}
locals { vpc = { id = terraform_data.it.id, port = 80 } }
resource "terraform_data" "it" {}
output "vpc_id" { value = terraform_data.it.id }
output "zones" { value = var.zones }
output "label" { value = var.label }
output "vpc" { value = local.vpc }
output "tier" { value = "gold" }
output "token" {
  value     = "secret"
  sensitive = true
}
-- mod/main.tf --
variable "name" { type = string }
variable "size" {
  type    = number
  default = 1
}
variable "ids" {
  type    = list(string)
  default = []
}
variable "key" {
  default   = ""
  sensitive = true
}
`

// app returns a tree in which the stack "app" has this code from its third line on.
func app(code string) string {
	return appWith("", "", code)
}

// appWith also takes one line for the terraform block and one for the dependency block. A ; in them
// starts a new line, and such blocks come last.
func appWith(terraform, dependency, code string) string {
	code, files, _ := strings.Cut(code, "\n-- ")
	blocks := fmt.Sprintf("terraform {\nsource = \"../mod\"\n%s\n}\ndependency \"net\" {\nconfig_path = \"../net\"\n%s\n}\n", terraform, dependency)
	if files != "" {
		files = "-- " + files + "\n"
	}
	return base + "-- app/terragrunt.hcl --\n\n\n" + code + "\n" + strings.ReplaceAll(blocks, ";", "\n") + files
}

func hook(kind, command, program string) string {
	return fmt.Sprintf(`%s "h" {;commands = [%q];execute = [%q, "x"];}`, kind, command, program)
}

func open(t *testing.T, dir string, opts stack.Scope) *tree.Tree {
	t.Helper()
	p, err := project.Load(dir)
	if err != nil {
		t.Fatal(err)
	}
	opts.Root, opts.Dir, opts.Effects, opts.Unset = dir, dir, config.NoEffects, func(string) {}
	if opts.Args == nil {
		opts.Args = []string{Command}
	}
	return tree.New(stack.NewLocator(p, opts, stack.NewTools(0)))
}

func check(t *testing.T, archive string, filters ...string) (*Report, string) {
	t.Helper()
	dir := testkit.Tree(t, archive)
	tr, ungenerated := open(t, dir, stack.Scope{Many: true}).Generate(t.Context(), tree.Generation{})
	chosen, err := tr.Select(t.Context(), api.Selection{Filters: filters})
	if err != nil {
		t.Fatal(err)
	}
	return Check(t.Context(), tr, chosen, ungenerated), dir
}

// expect compares the findings, in order, with lines of the form "RULE FILE:LINE words|more words".
func expect(t *testing.T, report *Report, dir string, want ...string) {
	t.Helper()
	var got []string
	for _, f := range report.Findings {
		got = append(got, fmt.Sprintf("%s %s:%d %s: %s %s", f.Rule, fsys.Rel(dir, f.Place.Filename), f.Place.Start.Line, f.Severity, f.Message, f.Suggestion))
		if f.Severity != Unchecked && f.Suggestion == "" {
			t.Errorf("%s has no suggestion", got[len(got)-1])
		}
	}
	if !slices.EqualFunc(got, want, func(got, want string) bool {
		parts := strings.SplitN(want+" ", " ", 3)
		lacks := func(words string) bool { return !strings.Contains(got, strings.TrimSpace(words)) }
		return strings.HasPrefix(got, parts[0]+" "+parts[1]+" ") && !slices.ContainsFunc(strings.Split(parts[2], "|"), lacks)
	}) {
		t.Errorf("got:\n  %s\nwant:\n  %s", strings.Join(got, "\n  "), strings.Join(want, "\n  "))
	}
}

func sure(t *testing.T, archive string, opts stack.Scope, netRuns bool) error {
	t.Helper()
	dir := testkit.Tree(t, archive)
	r := open(t, dir, opts).Locator
	stack, err := r.Loader.Load(t.Context(), filepath.Join(dir, "app", "terragrunt.hcl"))
	if err != nil {
		t.Fatal(err)
	}
	return SureError(t.Context(), r, stack, r.Args, func(string) bool { return netRuns })
}
