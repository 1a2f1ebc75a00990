package plan

import (
	"archive/zip"
	"bytes"
	"errors"
	"io/fs"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/zclconf/go-cty/cty"
	ctymsgpack "github.com/zclconf/go-cty/cty/msgpack"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/terrace-iac/terrace/internal/testkit"
)

// These tests build plan files by hand, for what no engine can be made to write.

const someState = `{"version": 4, "resources": [], "outputs": {"s": {"value": ["a"], "type": ["set", "string"], "sensitive": true}}}`

func integer(number protowire.Number, n uint64) []byte {
	return protowire.AppendVarint(protowire.AppendTag(nil, number, protowire.VarintType), n)
}

func nested(number protowire.Number, parts ...[]byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), slices.Concat(parts...))
}

func text(number protowire.Number, s string) []byte { return nested(number, []byte(s)) }

func rawValue(msgpack string) []byte { return nested(changeValues, text(valueMsgpack, msgpack)) }

func packedValue(source string) []byte {
	packed, err := ctymsgpack.Marshal(val(source), cty.DynamicPseudoType)
	if err != nil {
		panic(err)
	}
	return rawValue(string(packed))
}

func secretAt(side protowire.Number, attribute string) []byte {
	return nested(side, nested(pathSteps, text(stepAttribute, attribute)))
}

func resource(list protowire.Number, action uint64, detail ...[]byte) []byte {
	return nested(list, text(resourceAddress, "a.b"), nested(resourceChange, integer(changeAction, action), slices.Concat(detail...)))
}

func builtinChange(list protowire.Number) []byte {
	return nested(list, text(resourceAddress, "a.b"), text(resourceProvider, builtinProvider),
		nested(resourceChange, integer(changeAction, 1), packedValue("{}")))
}

func output(detail ...[]byte) []byte {
	return nested(planOutputs, text(outputName, "o"), nested(outputDetail, integer(changeAction, 1), slices.Concat(detail...)))
}

func byEngine(version string, fields ...[]byte) []byte {
	return slices.Concat(integer(planFormat, knownFormat), text(planEngine, version), slices.Concat(fields...))
}

func usual(fields ...[]byte) []byte { return byEngine("1.11.5", fields...) }

func zipped(t testing.TB, tfplan, state []byte, emptyFiles ...string) []byte {
	var buf bytes.Buffer
	w := zip.NewWriter(&buf)
	files := map[string][]byte{"tfplan": tfplan, refreshedState: state, previousState: state}
	for _, name := range emptyFiles {
		files[name] = nil
	}
	for name, data := range files {
		entry, err := w.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Store})
		if err == nil {
			_, err = entry.Write(data)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return buf.Bytes()
}

func saved(t testing.TB, data []byte) string {
	path := filepath.Join(t.TempDir(), "saved")
	testkit.Write(t, path, string(data))
	return path
}

func savedPlan(t testing.TB, tfplan []byte) string {
	return saved(t, zipped(t, tfplan, []byte(someState)))
}

var refused = map[string]struct {
	tfplan []byte
	cause  string
}{
	"a newer format":         {usual(integer(planFormat, 4)), "format version 4"},
	"an old engine":          {byEngine("1.4.7"), `version "1.4.7"`},
	"a new major version":    {byEngine("2.0.0"), `version "2.0.0"`},
	"a newer OpenTofu":       {byEngine("1.13.0", builtinChange(planChanges)), `version "1.13.0"`},
	"a newer Terraform":      {byEngine("1.16.0", integer(planComplete, 1), builtinChange(planChanges)), `version "1.16.0"`},
	"a pre-release":          {byEngine("1.11.0-beta1", builtinChange(planDrift)), `version "1.11.0-beta1"`},
	"a newer engine's field": {byEngine("1.99.0", integer(23, 1)), "field 23"},
	"Terraform's number":     {byEngine("1.99.0", nested(planLateVariables)), "field 28"},
	"OpenTofu's number":      {byEngine("1.99.0", integer(planComplete, 1), nested(planExcluded)), "field 6"},
	"deferred changes":       {usual(nested(27)), "the plan has field 27"},
	"a new field":            {usual(resource(planChanges, 1, packedValue("{}"), integer(40, 1))), "a change has field 40"},
	"a new action":           {usual(resource(planChanges, 9, packedValue("{}"))), "action 9"},
	"a missing value":        {usual(resource(planChanges, 3, packedValue("{}"))), "1 values where 2"},
	"an unknown import":      {usual(resource(planChanges, 0, packedValue("{}"), nested(changeImport))), "no id"},
	"a cut protobuf":         {usual(nested(planChanges, []byte("xx"))[:3]), "malformed"},
	"a huge array":           {usual(output(rawValue("\xdd\x7f\xff\xff\xff"))), "malformed"},
	"a huge string":          {usual(output(rawValue("\xdb\x7f\xff\xff\xff"))), "malformed"},
	"a deep value":           {usual(output(rawValue(strings.Repeat("\x91", 5000) + "\xc0"))), "deep"},
	"too many values":        {usual(output(rawValue("\xdd\x00\x40\x00\x00" + strings.Repeat("\xc0", 1<<22)))), "more than"},
	"bytes after a value":    {usual(output(rawValue("\xc0\xc0"))), "malformed"},
	"a new extension":        {usual(output(rawValue("\xd4\x05\x00"))), "extension 5"},
	"not a number":           {usual(output(rawValue("\xcb\x7f\xf8\x00\x00\x00\x00\x00\x01"))), "number"},
	"a huge number":          {usual(output(rawValue("\x92\xc4\x08\"number\"\xab1e999999999"))), "number"},
	"the wrong type":         {usual(output(rawValue("\x92\xc4\x06\"bool\"\x01"))), "stated type"},
	"a mixed list":           {usual(output(rawValue("\x92\xc4\x12[\"list\",\"dynamic\"]\x92\x01\xc3"))), "stated type"},
	"no record of secrets":   {byEngine("1.8.5", resource(planChanges, 1, packedValue("{}"))), "secret"},
	"a read by OpenTofu": {
		usual(resource(planChanges, 2, packedValue(`null`), packedValue(`{ token = "t", id = U }`))), "secret",
	},
	"an object that is gone": {
		usual(resource(planDrift, 5, packedValue(`{ password = "x" }`))), "secret",
	},
	"a new block in a replacement": {
		usual(resource(planChanges, 6, packedValue(`{ login = [] }`), packedValue(`{ login = [{ password = "x" }] }`))), "secret",
	},
}

func TestWhatIsLeftToTheEngine(t *testing.T) {
	for name, c := range refused {
		if _, err := ReadFile(savedPlan(t, c.tfplan)); !errors.Is(err, errUnknownFormat) || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("%s: got %v, want %q", name, err, c.cause)
		}
	}
	whole := zipped(t, usual(), []byte(someState))
	for name, data := range map[string][]byte{
		"no zip":        []byte(`{"encrypted_data": ""}`),
		"a cut zip":     whole[:len(whole)/2],
		"a flipped bit": bytes.Replace(whole, []byte("1.11.5"), []byte("1.11.4"), 1),
		"a newer state": zipped(t, usual(), []byte(`{"version": 5}`)),
	} {
		if _, err := ReadFile(saved(t, data)); !errors.Is(err, errUnknownFormat) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	if _, err := ReadFile(filepath.Join(t.TempDir(), "none")); !errors.Is(err, fs.ErrNotExist) || errors.Is(err, errUnknownFormat) {
		t.Errorf("a missing file: got %v", err)
	}
}

func TestAnUntestedEngineIsReadWhereNoResourceChanges(t *testing.T) {
	fields := slices.Concat(resource(planChanges, 0, packedValue("{}")), output(packedValue(`set(["a", U])`)))
	want, err := ReadFile(savedPlan(t, usual(fields)))
	if err != nil {
		t.Fatal(err)
	}
	for _, version := range []string{"1.99.0", "1.13.0-rc1"} {
		data := zipped(t, byEngine(version, fields), []byte(someState), "tfconfig/m-/main.tf", "tfschemas")
		got, err := parseFile(data)
		if err != nil {
			t.Fatalf("%s: %v", version, err)
		}
		wantSame(t, got, want)
		if _, err := parseFile(bytes.ReplaceAll(data, []byte("tfschemas"), []byte("tfactions"))); err == nil || !strings.Contains(err.Error(), "tfactions") {
			t.Errorf("%s, with a new file: got %v", version, err)
		}
	}
}

func TestAZipBombIsNotUnpacked(t *testing.T) {
	var buf bytes.Buffer
	w := zip.NewWriter(&buf)
	if _, err := w.CreateRaw(&zip.FileHeader{Name: "tfplan", Method: zip.Deflate, UncompressedSize64: 1 << 40}); err != nil || w.Close() != nil {
		t.Fatal("cannot write the zip")
	}
	if _, err := ReadFile(saved(t, buf.Bytes())); !errors.Is(err, errUnknownFormat) || !strings.Contains(err.Error(), "larger than") {
		t.Errorf("got %v", err)
	}
}

func TestLengthsThatLieCostLittleMemory(t *testing.T) {
	// Each of many nested arrays claims all of the rest as its items.
	lies := strings.Repeat("\xdd\x00\x10\x00\x00", 150) + strings.Repeat("\xc0", 1<<20)
	data := zipped(t, usual(output(rawValue(lies))), []byte(someState))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := parseFile(data)
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; err == nil || used > 256<<20 {
		t.Errorf("used %d MiB, with the error %v", used>>20, err)
	}
}

var withSecrets = usual(
	resource(planChanges, 6, packedValue(`{ key = "old", n = 1 }`), packedValue(`{ key = "new", n = U }`), secretAt(changeBeforeSensitive, "key")),
	resource(planDrift, 3, packedValue(`{ key = "old", n = 1 }`), packedValue(`{ key = "new", n = 2 }`), secretAt(changeAfterSensitive, "key")),
	output(packedValue(`set(["a", U])`)),
)

func TestMarksThatThePlanFileLeavesOut(t *testing.T) {
	p, err := ReadFile(savedPlan(t, withSecrets))
	if err != nil {
		t.Fatal(err)
	}
	wantValue(t, "the new object", p.Changes[0].After, val(`{ key = S("new"), n = U }`))
	wantValue(t, "the object before its drift", p.Drift[0].Before, val(`{ key = S("old"), n = 1 }`))
	if p.Refreshes {
		t.Error("drift alone makes a plan a refresh")
	}
}

func TestOutputsFromJSON(t *testing.T) {
	const shown = `{"format_version": "1.2", "planned_values": {},
		"prior_state": {"values": {"outputs": {"list": {"value": ["x"], "type": ["list", "string"]}}}},
		"output_changes": {
			"o":       {"actions": ["create"], "after": ["a", null], "after_unknown": [false, true]},
			"ordered": {"actions": ["create"], "after": [null, "a"], "after_unknown": [true, false]},
			"inside":  {"actions": ["create"], "after": {"a": 1, "b": [null, null]}, "after_unknown": {"b": [true, true], "c": true}},
			"list":    {"actions": ["update"], "before": ["x"], "after": ["a", null], "after_unknown": [false, true]}}}`
	p, err := FromJSONAndFile([]byte(shown), "")
	if err != nil {
		t.Fatal(err)
	}
	wantValue(t, "the outputs", cty.ObjectVal(p.Outputs), val(`{ o = U, ordered = [U, "a"], inside = { a = 1, b = U, c = U }, list = ["a", U] }`))
	wantValue(t, "the prior list", p.PriorOutputs["list"], cty.ListVal([]cty.Value{cty.StringVal("x")}))

	for inFile, want := range map[string]string{`set(["a", U])`: `set(["a", U])`, `set(["other", U])`: `U`} {
		path := savedPlan(t, byEngine("9.0.0", integer(99, 1), output(packedValue(inFile))))
		if p, err = FromJSONAndFile([]byte(shown), path); err != nil {
			t.Fatal(err)
		}
		wantValue(t, "the output beside "+inFile, p.Outputs["o"], val(want))
	}
}

func TestOddJSON(t *testing.T) {
	const head = `{"format_version": "1.2", "planned_values": {}, `
	for text, cause := range map[string]string{
		``:                          "EOF",
		`{}`:                        "format version is missing",
		`{"format_version": "2.0"}`: "unsupported",
		`{"format_version": "1.0", "values": {}}`:                                           "give `show -json` a plan file",
		head + `"errored": false} {}`:                                                       "more after the end",
		head + `"resource_changes": [{"address": "a.b", "change": {"actions": ["melt"]}}]}`: `a.b: the action ["melt"] is new`,
	} {
		if _, err := FromJSONAndFile([]byte(text), ""); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v, want %q", text, err, cause)
		}
	}
	if p, err := FromJSONAndFile([]byte(head+`"deferred_changes": [{}]}`), ""); err != nil || !p.Incomplete || p.Empty() {
		t.Errorf("with deferred changes: %+v, %v", p, err)
	}
}

var damagedPlans = map[string]string{
	`{"format_version": 1`:                "damaged",
	`{"format_version": 3, "changes": 1}`: "format version 3",
	`{"format_version": 1, "changes": [{"address": "a.b", "action": "melt"}]}`:                  `action "melt"`,
	`{"format_version": 1, "outputs": {"o": {"value": 1e999999999}}}`:                           `output "o": a number`,
	`{"format_version": 1, "outputs": {"o": {"value": [1], "type": ["list"]}}}`:                 `output "o": a type`,
	`{"format_version": 1, "outputs": {"o": {"value": {"a": 1}, "type": ["object", {}]}}}`:      "stated type",
	`{"format_version": 1, "outputs": {"o": {"value": [1, true], "type": ["set", "dynamic"]}}}`: "stated type",
}

func TestUnmarshalRefusesDamage(t *testing.T) {
	for text, cause := range damagedPlans {
		if _, err := Unmarshal([]byte(text)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v, want %q", text, err, cause)
		}
	}
}
