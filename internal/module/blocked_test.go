package module

import (
	"path/filepath"
	"testing"

	engines "github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/testkit"
	"github.com/terrace-iac/terrace/internal/value"
)

func TestUnknownBlocked(t *testing.T) {
	t.Parallel()
	testkit.EachEngine(t, func(t *testing.T, engine string) {
		dir := testkit.Tree(t, `-- main.tf --
variable "x" { type = any }
resource "terraform_data" "a" { count = var.x.number }
resource "terraform_data" "b" { for_each = var.x.any }
resource "terraform_data" "c" { for_each = toset(["a", var.x.text]) }
resource "terraform_data" "d" {}
import {
  to = terraform_data.d
  id = var.x.text
}
resource "terraform_data" "e" { count = 1 }
import {
  for_each = var.x.any
  to       = terraform_data.e[each.key]
  id       = "e"
}
check "warns" {
  assert {
    condition     = var.x.known == 2
    error_message = "Only a warning."
  }
}
-- only.tofu --
resource "terraform_data" "g" {
  lifecycle { enabled = var.x.any }
}
resource "terraform_data" "f" { count = 1 }
import {
  for_each = [1]
  to       = terraform_data.f[var.x.number]
  id       = "f"
}
`)
		writePreview(t, dir, engine, value.Members(eval(t, `{x = {known = 1, any = unknown.any, number = unknown.number, text = unknown.text}}`)))
		want := "an import id (main.tf line 8), count (main.tf line 2), "
		if isTofu(engine) {
			want = "an import address (only.tofu line 7), " + want + "enabled (only.tofu line 2), "
		}
		want += "for_each (main.tf line 12), for_each (main.tf line 3), for_each (main.tf line 4)"
		for _, args := range [][]string{{"plan"}, {"plan", "-no-color"}} {
			stderr := fails(t, dir, engine, args...)
			if what, ok := engines.UnknownBlocked(stderr); !ok || what != want {
				t.Errorf("got %q, %t, want %q from\n%s", what, ok, want, stderr)
			}
		}

		testkit.Write(t, filepath.Join(dir, "wrong.tf"), `
variable "n" { default = -1 }
resource "terraform_data" "h" { count = var.n } # cannot be determined until apply
`)
		stderr := fails(t, dir, engine, "plan")
		if what, ok := engines.UnknownBlocked(stderr); ok {
			t.Errorf("a negative count is taken as %s in\n%s", what, stderr)
		}
		wantParts(t, stderr, "main.tf line 2", "wrong.tf line 3")
	})
}
