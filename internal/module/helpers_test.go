package module

import (
	"archive/zip"
	"encoding/json"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
	"github.com/zclconf/go-cty/cty/msgpack"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/testkit"
)

// failer is what testing.T and rapid.T share.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func load(t failer, dir string) *Module {
	t.Helper()
	m, err := new(Parser).Load(dir, true)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return m
}

// variable returns the variable "x" of a block with this body.
func variable(t failer, body string) *Variable {
	t.Helper()
	m, err := new(Parser).LoadFiles(".", map[string][]byte{"main.tf": []byte("variable \"x\" {\n" + body + "\n}")}, true)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return m.Variables["x"]
}

// eval evaluates HCL in which the members of "unknown" are unknowns of several types.
func eval(t failer, text string) cty.Value {
	t.Helper()
	expr, diags := hclsyntax.ParseExpression([]byte(text), "test", hcl.InitialPos)
	if diags.HasErrors() {
		t.Fatalf("%s: %v", text, diags)
	}
	v, diags := expr.Value(&hcl.EvalContext{
		Variables: map[string]cty.Value{"unknown": cty.ObjectVal(map[string]cty.Value{
			"any":     cty.DynamicVal,
			"string":  cty.UnknownVal(cty.String),
			"text":    cty.UnknownVal(cty.String).RefineNotNull(),
			"number":  cty.UnknownVal(cty.Number),
			"list":    cty.UnknownVal(cty.List(cty.String)),
			"set":     cty.UnknownVal(cty.Set(cty.String)),
			"map":     cty.UnknownVal(cty.Map(cty.String)),
			"object":  cty.UnknownVal(cty.Object(map[string]cty.Type{"a": cty.String})),
			"present": cty.UnknownVal(cty.List(cty.String)).RefineNotNull(),
		})},
		Functions: map[string]function.Function{
			"tolist": stdlib.MakeToFunc(cty.List(cty.DynamicPseudoType)),
			"toset":  stdlib.MakeToFunc(cty.Set(cty.DynamicPseudoType)),
			"tomap":  stdlib.MakeToFunc(cty.Map(cty.DynamicPseudoType)),
		},
	})
	if diags.HasErrors() {
		t.Fatalf("%s: %v", text, diags)
	}
	return v
}

// writePreview rewrites the module in dir for the members of inputs.
func writePreview(t *testing.T, dir, engine string, inputs map[string]cty.Value) {
	t.Helper()
	m, err := new(Parser).Load(dir, isTofu(engine))
	if err != nil {
		t.Fatal(err)
	}
	received := map[string]cty.Value{}
	for name, input := range inputs {
		received[name], _ = m.Variables[name].Receive(input)
	}
	files, err := m.Preview(received, Files{})
	if err != nil {
		t.Fatal(err)
	}
	for name, content := range files {
		testkit.Write(t, filepath.Join(dir, name), string(content))
	}
}

func isTofu(engine string) bool {
	return filepath.Base(engine) == "tofu"
}

// fails runs the engine, which must fail, and returns its stderr.
func fails(t *testing.T, dir, engine string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	out, err := process.Output(t.Context(), process.Command{Path: engine, Args: args, Dir: dir, Env: testkit.Env(), Stderr: &stderr})
	if err == nil {
		t.Fatalf("%s %v succeeded:\n%s", engine, args, out)
	}
	return stderr.String()
}

func restored(output string) string {
	var out strings.Builder
	for line := range strings.Lines(output) {
		out.WriteString(RestoreNames(line))
	}
	return out.String()
}

func wantParts(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("missing %q in:\n%s", part, text)
		}
	}
}

// plan saves a plan as "plan", and returns its outputs. They come from the file itself, as nothing
// that the engine prints has the types of unknowns.
func plan(t *testing.T, dir, engine string, env process.Env, args ...string) map[string]cty.Value {
	t.Helper()
	args = append([]string{"plan", "-input=false", "-no-color", "-out=plan"}, args...)
	if _, err := process.Output(t.Context(), process.Command{Path: engine, Args: args, Dir: dir, Env: testkit.Env().With(env)}); err != nil {
		t.Fatal(err)
	}
	archive, err := zip.OpenReader(filepath.Join(dir, "plan"))
	if err != nil {
		t.Fatal(err)
	}
	defer archive.Close()
	data, err := fs.ReadFile(archive, "tfplan")
	if err != nil {
		t.Fatal(err)
	}
	outputs := map[string]cty.Value{}
	for _, output := range fields(data, 4) {
		values := fields(fields(output, 2)[0], 2)
		after, err := msgpack.Unmarshal(fields(values[len(values)-1], 1)[0], cty.DynamicPseudoType)
		if err != nil {
			t.Fatal(err)
		}
		outputs[string(fields(output, 1)[0])] = after
	}
	return outputs
}

// fields returns the occurrences of one field of a protobuf message.
func fields(message []byte, wanted protowire.Number) [][]byte {
	var found [][]byte
	for len(message) > 0 {
		number, kind, n := protowire.ConsumeTag(message)
		message = message[n:]
		if number == wanted {
			content, _ := protowire.ConsumeBytes(message)
			found = append(found, content)
		}
		message = message[protowire.ConsumeFieldValue(number, kind, message):]
	}
	return found
}

// changes returns the JSON of each resource change of the saved plan, for the addresses under a prefix.
func changes(t *testing.T, dir, engine, prefix string) map[string]string {
	t.Helper()
	var shown struct {
		Changes []struct {
			Address string
			Change  json.RawMessage
		} `json:"resource_changes"`
	}
	if err := json.Unmarshal([]byte(testkit.Run(t, dir, engine, "show", "-json", "plan")), &shown); err != nil {
		t.Fatal(err)
	}
	found := map[string]string{}
	for _, c := range shown.Changes {
		if address, ok := strings.CutPrefix(c.Address, prefix); ok {
			found[address] = string(c.Change)
		}
	}
	return found
}
