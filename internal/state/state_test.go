package state

import (
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/testkit"
	"github.com/terrace-iac/terrace/internal/value"
)

// sampleModule has 7 managed instances and a data source, and outputs of every kind.
const sampleModule = `-- main.tf --
resource "terraform_data" "one" { input = terraform.workspace }
resource "terraform_data" "counted" { count = 2 }
resource "terraform_data" "keyed" { for_each = toset(["7", "a \"b\"\n\\", "$${é}"]) }
module "child" {
  source   = "./child"
  for_each = toset(["x.y"])
}
output "workspace" { value = terraform_data.one.output }
output "big" { value = 123456789012345678901234567890.000000000000000000001 }
output "set" { value = toset(["b", "a"]) }
output "mixed" { value = { list = tolist([1]), map = tomap({ a = null, b = "<&>" }), tuple = [null, true], empty = [] } }
output "nothing" { value = null }
output "secret" {
  value     = { password = "hunter2" }
  sensitive = true
}
-- child/main.tf --
resource "terraform_data" "inner" {}
data "terraform_remote_state" "other" {
  backend = "local"
  config  = { path = "${path.module}/other.tfstate" }
}
-- child/other.tfstate --
{"version": 4, "terraform_version": "1.0.0", "serial": 1, "lineage": "l"}
`

// agreesWithEngine checks a direct read of sampleModule's state against what the engine says of it.
func agreesWithEngine(engine program, c Backend, workspace string) {
	t := engine.t
	t.Helper()
	got, err := new(Client).Direct(c, engine.env).Read(t.Context(), workspace)
	if err != nil {
		t.Fatal(err)
	}
	if !got.Exists() || got.ManagedCount() != 7 || len(got.Resources) != 8 {
		t.Fatalf("%d managed of %d instances", got.ManagedCount(), len(got.Resources))
	}
	if want := printedOutputs(engine); len(want) != 5 || !maps.EqualFunc(got.Outputs, want, cty.Value.RawEquals) {
		t.Errorf("got the outputs %#v, want %#v", got.Outputs, want)
	}
	if big := string(value.JSON(got.Outputs["big"])); big != "123456789012345678901234567890.000000000000000000001" {
		t.Errorf("digits were lost: %s", big)
	}
	listed := strings.Split(strings.TrimSpace(string(engine.run("state", "list"))), "\n")
	if slices.Sort(listed); !slices.Equal(slices.Sorted(maps.Keys(attributes(t, got))), listed) {
		t.Errorf("got the addresses %q, want %q", slices.Sorted(maps.Keys(attributes(t, got))), listed)
	}
	pulled, err := Parse(engine.run("state", "pull"))
	if err != nil || pulled.Lineage != got.Lineage || pulled.Serial != got.Serial ||
		!maps.EqualFunc(pulled.Outputs, got.Outputs, cty.Value.RawEquals) ||
		!maps.EqualFunc(attributes(t, pulled), attributes(t, got), cty.Value.RawEquals) {
		t.Errorf("state pull gave %+v, %v, and the direct read %+v", pulled, err, got)
	}
}

func printedOutputs(engine program) map[string]cty.Value {
	var printed map[string]struct {
		Sensitive bool
		Type      cty.Type
		Value     json.RawMessage
	}
	if err := json.Unmarshal(engine.run("output", "-json"), &printed); err != nil {
		engine.t.Fatal(err)
	}
	outputs := map[string]cty.Value{}
	for name, output := range printed {
		v, err := ctyjson.Unmarshal(output.Value, output.Type)
		if err != nil {
			engine.t.Fatal(err)
		}
		if outputs[name] = v; output.Sensitive {
			outputs[name] = v.Mark(value.Sensitive)
		}
	}
	return outputs
}

func attributes(t *testing.T, state *State) map[string]cty.Value {
	all := map[string]cty.Value{}
	for _, resource := range state.Resources {
		v, err := value.FromJSON(resource.Attributes)
		if err != nil {
			t.Fatal(err)
		}
		all[resource.Address] = v
	}
	return all
}

func TestLocalReadAgreesWithEngine(t *testing.T) {
	testkit.EachEngine(t, func(t *testing.T, name string) {
		engine := program{t, name, testkit.Tree(t, sampleModule), testkit.Env()}
		c := Backend{"local", map[string]cty.Value{
			"path":          cty.StringVal(filepath.Join(engine.dir, "states", "main.json")),
			"workspace_dir": cty.StringVal(filepath.Join(engine.dir, "spaces")),
		}}
		testkit.Write(t, filepath.Join(engine.dir, "backend.tf"), block(t, c, nil))
		engine.run("init")
		if pulled, err := Parse(engine.run("state", "pull")); pulled.Exists() || err != nil {
			t.Fatalf("before any apply, state pull gave %+v, %v", pulled, err)
		}
		for _, workspace := range []string{"", "blue"} {
			if state, err := new(Client).Direct(c, engine.env).Read(t.Context(), workspace); state.Exists() || err != nil {
				t.Fatalf("before the apply in %q: %+v, %v", workspace, state, err)
			}
			engine.env = engine.env.With(process.Env{"TF_WORKSPACE": workspace})
			engine.run("apply", "-auto-approve")
			agreesWithEngine(engine, c, workspace)
			place := c.Location(workspace, engine.env).String()
			if _, err := os.Stat(place); err != nil {
				t.Errorf("no state at the location: %v", err)
			}
		}
	})
}

func TestLocalReadDoesNotGuess(t *testing.T) {
	dir := testkit.Tree(t, "-- busy --\n-- .busy.lock.info --\n-- torn --\n{\"version\": 4, \"hunter2\n-- empty --\n")
	read := func(settings string) (*State, error) {
		return new(Client).Direct(config(t, "local", strings.ReplaceAll(settings, "DIR", filepath.ToSlash(dir))), nil).Read(t.Context(), "")
	}
	for _, settings := range []string{``, `path = "relative"`, `path = "DIR/busy"`, `path = "DIR/empty", novel = 1`} {
		if _, err := read(settings); !errors.Is(err, ErrNeedsEngine) {
			t.Errorf("%s: got %v", settings, err)
		}
	}
	if state, err := read(`path = "DIR/empty"`); state.Exists() || err != nil {
		t.Errorf("an empty file gave %v, %v", state, err)
	}
	_, err := read(`path = "DIR/torn"`)
	wantError(t, err, "torn: the state is damaged")
	if _, err := new(Client).Direct(config(t, "consul", `path = "b"`), nil).Read(t.Context(), ""); !errors.Is(err, ErrNeedsEngine) {
		t.Errorf("gcs: got %v", err)
	}
}

const deposedState = `{"version": 4, "lineage": "l", "serial": 18446744073709551615, "resources": [
  {"mode": "managed", "type": "t", "name": "n", "instances": [
    {"attributes": {"id": "new"}}, {"deposed": "00ff", "attributes_flat": {"id": "old"}}]},
  {"mode": "managed", "type": "t", "name": "none", "instances": []}]}`

func TestDeposedInstancesCount(t *testing.T) {
	state, err := Parse([]byte(deposedState))
	if err != nil || state.ManagedCount() != 2 || state.Serial != 1<<64-1 {
		t.Fatalf("got %+v, %v", state, err)
	}
	if old := state.Resources[1]; old.Address != "t.n" || old.Type != "t" || old.Deposed != "00ff" || string(old.Attributes) != `{"id": "old"}` {
		t.Errorf("got %+v", old)
	}
}

// unreadableStates maps each text to whether the engine might read it.
var unreadableStates = map[string]bool{
	`{"version": 3, "modules": []}`:                                       true,
	`{"version": 5, "outputs": [], "serial": "x"}`:                        true,
	`{"encryption_version": "v0", "encrypted_data": "AA==", "serial": 1}`: true,
	`{"version": 4, "resources": [{"mode": "novel", "instances": [{}]}]}`: true,
	`{"version": 4, "outputs": {"o": {"value": "hunter2`:                  false,
	`{"version": 4} {"version": 4}`:                                       false,
	`{}`:                                                                  false,
	`null`:                                                                false,
	`["hunter2"]`:                                                         false,
	`{"version": "4"}`:                                                    false,
	`{"version": 4, "serial": -1}`:                                        false,
	`{"version": 4, "outputs": {"o": {"value": 1}}}`:                      false,
	`{"version": 4, "outputs": {"o": {"type": "number"}}}`:                false,
	`{"version": 4, "outputs": {"o": {"value": "hunter2", "type": "bool"}}}`:                                                                      false,
	`{"version": 4, "outputs": {"o": {"type": ["list", "dynamic"], "value": [{"value": 1, "type": "number"}, {"value": true, "type": "bool"}]}}}`: false,
	`{"version": 4, "resources": [{"mode": "data", "instances": [{"index_key": [1]}]}]}`:                                                          false,
}

func TestUnreadableStates(t *testing.T) {
	for text, forEngine := range unreadableStates {
		_, err := Parse([]byte(text))
		if err == nil || errors.Is(err, ErrNeedsEngine) != forEngine || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func FuzzParseState(f *testing.F) {
	f.Add([]byte(deposedState))
	f.Add([]byte(`{"version": 4, "outputs": {"o": {"value": {"a": [1]}, "type": ["object", {"a": ["set", "number"]}], "sensitive": true}}}`))
	for text := range unreadableStates {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		state, err := Parse(data)
		if (state == nil) == (err == nil) {
			t.Fatalf("got %v and %v", state, err)
		}
		if err != nil {
			return
		}
		for name, output := range state.Outputs {
			if output == cty.NilVal || !output.IsWhollyKnown() {
				t.Fatalf("the output %q is %#v", name, output)
			}
		}
	})
}
