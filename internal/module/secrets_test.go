package module

import (
	"slices"
	"strings"
	"testing"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/secret"
	"github.com/terrace-iac/terrace/internal/testkit"
	"github.com/terrace-iac/terrace/internal/value"
)

func flowIn(t *testing.T, code string, opts FlowOptions) Flow {
	t.Helper()
	dir := testkit.Tree(t, `
-- child/main.tf --
variable "a" {}
variable "b" { default = "" }
resource "x_y" "inner" { a = var.a }
output "a" { value = var.a }
output "b" { value = var.b }
-- main.tf --
variable "pw" {}
variable "open" {}
variable "login" { type = object({ user = string, pw = string }) }
`+strings.ReplaceAll(code, ";", "\n"))
	m, err := (&Parser{}).Load(dir, true)
	if err != nil {
		t.Fatal(err)
	}
	pw := cty.StringVal("s3cret").Mark(value.Sensitive)
	login := cty.ObjectVal(map[string]cty.Value{"user": cty.StringVal("me"), "pw": pw})
	return m.FlowOf(map[string]cty.Value{"pw": pw, "open": cty.StringVal("s3cret"), "login": login}, opts)
}

func secretPaths(name string, place *secret.Place) (paths []string) {
	if place.Keys {
		paths = append(paths, name+"[]")
	}
	if place.Level == secret.Secret {
		return append(paths, name)
	}
	for member, inner := range place.Members {
		paths = append(paths, secretPaths(name+"."+member, inner)...)
	}
	return paths
}

func TestWhereSecretsGo(t *testing.T) {
	const db = `resource "x_db" "it" { pw = var.pw };`
	for code, want := range map[string]string{
		`resource "x_y" "a" {;a = var.open;b = var.login.user;}`:                                                                       "",
		`resource "x_y" "a" { a = upper(local.b) };locals { b = "x${var.pw}" }`:                                                        "x_y.a.a",
		`resource "x_y" "a" { a = merge({ id = 1 }, {}, { k = var.login }) }`:                                                          "x_y.a.a.k.pw",
		`resource "x_y" "a" { a = [{ n = file("f"), v = var.pw }] }`:                                                                   "x_y.a.a.v",
		`resource "x_y" "a" { a = templatefile("f", { p = var.pw }) }`:                                                                 "x_y.a.a",
		`resource "x_y" "a" { a = [for id in x_y.b.ids : "${id}${var.pw}"] }`:                                                          "x_y.a.a",
		`resource "x_y" "a" { a = nonsensitive(var.pw) }`:                                                                              "",
		`resource "x_y" "a" { a = { a = 1 }[var.pw] }`:                                                                                 "x_y.a.a",
		`resource "x_y" "a" {;for_each = toset([var.pw]);a = each.key;}`:                                                               "x_y.a.a x_y.a[]",
		`resource "x_y" "a" {;for_each = var.login;k = each.key;v = each.value;}`:                                                      "x_y.a.v",
		`resource "x_y" "a" {;dynamic "d" {;for_each = [var.login];content {;u = d.value.user;p = d.value.pw;};};}`:                    "x_y.a.d.p",
		`resource "x_y" "a" {;a = var.pw;provisioner "p" { command = self.a };}`:                                                       "x_y.a.a x_y.a.provisioner.command",
		`output "o" { value = terraform_data.a.output };resource "terraform_data" "a" { input = var.pw }`:                              "output.o terraform_data.a.input terraform_data.a.output",
		`data "x_y" "a" { a = var.pw };output "o" { value = data.x_y.a.rendered }`:                                                     "data.x_y.a output.o",
		db + `output "o" { value = [x_db.it.id, x_db.it[*].id, x_db.it[var.open].id] }`:                                                "x_db.it.pw",
		db + `output "o" { value = one(x_db.it[*].pw) }`:                                                                               "output.o x_db.it.pw",
		`resource "x_y" "a" { a = try(yamldecode(templatefile("f", { p = var.pw })), {}) }`:                                            "x_y.a.a",
		`resource "x_y" "a" { for_each = toset([var.pw]) };resource "x_y" "b" { for_each = x_y.a };output "o" { value = keys(x_y.b) }`: "output.o x_y.a[] x_y.b[]",
		db + `resource "x_y" "b" {;for_each = x_db.it;k = each.key;}`:                                                                  "x_db.it.pw",
		`resource "x_y" "a" {};import {;to = x_y.a[0];id = var.pw;}`:                                                                   "x_y.a.id",
		`provider "x" { token = var.pw }`:                                                                                              "provider.token",
		db + `output "o" { value = x_db.it }`:                                                                                          "output.o x_db.it.pw",
		`output "a" { value = module.m.a };output "b" { value = module.m.b };module "m" {;source = "./child";a = var.pw;}`:             "module.m module.m.output.a module.m.x_y.inner.a output.a",
		`output "o" { value = module.m.id };module "m" {;source = "x/y/z";a = var.pw;}`:                                                "module.m output.o",
	} {
		var got []string
		for address, place := range flowIn(t, code, FlowOptions{}).Places {
			got = append(got, secretPaths(address, place)...)
		}
		if slices.Sort(got); strings.Join(got, " ") != want {
			t.Errorf("%s: got %q", code, got)
		}
	}
}

func TestWhatIsMadeOfASecretIsKnown(t *testing.T) {
	var m secret.Masker
	m.Add(flowIn(t, `resource "x_y" "a" {;a = base64encode(var.pw);b = tonumber(replace(var.pw, "3", "-three-"))
lifecycle {;precondition { error_message = "It refused ${upper(var.pw)}." };};}`, FlowOptions{}).Derived)
	if got := m.Mask("s-three-cret czNjcmV0 It refused S3CRET."); got != "(sensitive value) (sensitive value) It refused (sensitive value)." {
		t.Error(got)
	}
}

func TestAGeneratedFileCanSpellASecret(t *testing.T) {
	written := func(_, code string) bool { return strings.Contains(code, "t0ken") }
	places := flowIn(t, `locals { t = "t0ken" };variable "d" { default = "t0ken" };resource "x_y" "a" {;a = { l = upper(local.t), d = var.d };b = "open";}`, FlowOptions{Written: written}).Places
	if got := slices.Sorted(slices.Values(secretPaths("", places["x_y.a"]))); !slices.Equal(got, []string{".a.d", ".a.l"}) {
		t.Errorf("got %q", got)
	}
}
