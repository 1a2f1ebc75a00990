package state

import (
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/value"
)

// members returns the settings written as the inside of an HCL object.
func members(t testing.TB, text string) map[string]cty.Value {
	t.Helper()
	expr, diags := hclsyntax.ParseExpression([]byte("{\n"+text+"\n}"), "settings", hcl.InitialPos)
	if diags.HasErrors() {
		t.Fatal(diags)
	}
	v, diags := expr.Value(nil)
	if diags.HasErrors() {
		t.Fatal(diags)
	}
	return value.Members(v)
}

func config(t testing.TB, backend, settings string) Backend {
	t.Helper()
	return Backend{Type: backend, Settings: members(t, settings)}
}

func block(t testing.TB, c Backend, encryption map[string]cty.Value) string {
	t.Helper()
	text, err := c.Block(encryption)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// program is an engine in a folder.
type program struct {
	t         *testing.T
	name, dir string
	env       process.Env
}

func (p program) try(args ...string) ([]byte, error) {
	return process.Output(p.t.Context(), process.Command{Path: p.name, Args: args, Dir: p.dir, Env: p.env})
}

func (p program) run(args ...string) []byte {
	p.t.Helper()
	out, err := p.try(args...)
	if err != nil {
		p.t.Fatalf("%s: %v\n%s", strings.Join(args, " "), err, out)
	}
	return out
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got the error %v, want one with %q", err, part)
		}
	}
	if err != nil && strings.Contains(err.Error(), "hunter2") {
		t.Fatalf("the error holds a secret: %v", err)
	}
}
