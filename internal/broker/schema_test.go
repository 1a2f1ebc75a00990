package broker

import (
	"archive/zip"
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
	"pgregory.net/rapid"

	"github.com/terrace-iac/terrace/internal/process"
	_ "github.com/terrace-iac/terrace/internal/testkit" // for the seed
)

func field(number protowire.Number, content ...[]byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), slices.Concat(content...))
}

func entry(number protowire.Number, name string) []byte {
	return field(number, field(mapKey, []byte(name)), field(2, []byte("about "+name)))
}

func flag(number protowire.Number) []byte {
	return protowire.AppendVarint(protowire.AppendTag(nil, number, protowire.VarintType), 1)
}

func TestACutLeavesOutUnusedTypesAndNothingElse(t *testing.T) {
	names := rapid.SampledFrom([]string{"x_one", "x_two", "x_three", "x_four"})
	rapid.Check(t, func(t *rapid.T) {
		use := &Types{Words: Words([]byte(strings.Join(rapid.SliceOf(names).Draw(t, "used"), " ")))}
		var whole, want []byte
		for range rapid.IntRange(0, 20).Draw(t, "fields") {
			// 7 has the functions, and 40 stands for what a newer protocol adds.
			number, name := rapid.SampledFrom([]protowire.Number{1, 2, 3, 5, 7, 8, 9, 10, 11, 40}).Draw(t, "number"), names.Draw(t, "name")
			whole = append(whole, entry(number, name)...)
			if use.Words[name] || slices.Contains([]protowire.Number{1, 5, 7, 10, 40}, number) {
				want = append(want, entry(number, name)...)
			}
		}
		s, err := newSchema(answers{Schema: whole})
		if err != nil {
			t.Fatal(err)
		}
		if got := s.cut(use).types; !bytes.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
		if got := s.cut(nil).types; !bytes.Equal(got, whole) {
			t.Fatalf("with no cut, got %q, want %q", got, whole)
		}
	})
}

func TestACutKeepsWhatTheEngineWouldSuggest(t *testing.T) {
	s, err := newSchema(answers{
		Schema:     slices.Concat(entry(2, "aws_vpc"), entry(2, "aws_vpn"), entry(2, "aws_subnet"), entry(3, "aws_region")),
		Identities: slices.Concat(entry(1, "aws_vpc"), entry(1, "aws_subnet")),
	})
	if err != nil {
		t.Fatal(err)
	}
	for declared, want := range map[string]string{"aws_vpc": "aws_vpc", "aws_vcp": "aws_vpc aws_vpn", "aws_subnte": "aws_subnet", "null_resource": ""} {
		c := s.cut(&Types{Words: Words([]byte(declared)), Declared: []string{declared}})
		kept := slices.DeleteFunc(slices.Sorted(maps.Keys(c.kept)), func(name string) bool { return !bytes.Contains(c.types, []byte(name)) })
		if strings.Join(kept, " ") != want || c.hasTypes() != (want != "") {
			t.Errorf("%s keeps %q, want %q", declared, kept, want)
		}
		if bytes.Contains(c.identities, []byte("aws_subnet")) != (want == "aws_subnet") {
			t.Errorf("%s keeps the identities %q", declared, c.identities)
		}
		if !c.lacksAny(Words([]byte("no schema for data.aws_region.x"))) || c.lacksAny(Words([]byte(want+" aws_regions failed"))) {
			t.Errorf("%s: it does not tell what was left out", declared)
		}
	}
}

func TestWhatIsTakenOfAProvidersAnswers(t *testing.T) {
	for name, c := range map[string]struct {
		answers
		optional, refused bool
	}{
		"no capabilities":         {answers: answers{Schema: entry(2, "a")}},
		"another capability":      {answers: answers{Schema: field(schemaCapabilities, flag(1))}},
		"optional":                {answers: answers{Schema: field(schemaCapabilities, flag(1), flag(schemaIsOptional))}, optional: true},
		"a diagnostic":            {answers: answers{Schema: field(schemaDiagnostics, flag(1))}, refused: true},
		"one with the identities": {answers: answers{Identities: field(identityDiagnostics, flag(1))}, refused: true},
		"cut short":               {answers: answers{Schema: entry(2, "a")[:5]}, refused: true},
	} {
		s, err := newSchema(c.answers)
		if (err != nil) != c.refused || (err == nil && s.optional != c.optional) {
			t.Errorf("%s: got %+v and %v", name, s, err)
		}
	}
}

func TestWhatASchemaIsKeptBy(t *testing.T) {
	base := process.Env{"TOKEN": "one", "BETA": "false", "PWD": "/a"}
	for _, c := range []struct {
		change process.Env
		same   bool
	}{
		{process.Env{"TOKEN": "two", "PWD": "/b", "TF_VAR_x": "1", "TF_CLI_ARGS_plan": "-lock=false", "EMPTY": ""}, true},
		{process.Env{"TOKEN": ""}, false},
		{process.Env{"ADDRESS": "there"}, false},
		{process.Env{"BETA": "true"}, false},
	} {
		if same := schemaKey("h1:a", base) == schemaKey("h1:a", base.With(c.change)); same != c.same {
			t.Errorf("%v: the same key is %v", c.change, same)
		}
	}
	if schemaKey("h1:a", base) == schemaKey("h1:b", base) {
		t.Error("two packages have one key")
	}
}

func TestADamagedSchemaIsNeverRead(t *testing.T) {
	file := filepath.Join(t.TempDir(), "key")
	if err := writeAnswers(file, answers{Protocol: 6, Schema: entry(2, "a")}); err != nil {
		t.Fatal(err)
	}
	if a, err := readAnswers(file); err != nil || a.Protocol != 6 || !bytes.Equal(a.Schema, entry(2, "a")) {
		t.Fatalf("read %+v and %v", a, err)
	}
	intact, _ := os.ReadFile(file)
	refused := func(file string, data []byte) bool {
		_ = os.WriteFile(file, data, 0o644)
		_, err := readAnswers(file)
		return err != nil
	}
	for i := range intact {
		flipped := slices.Clone(intact)
		flipped[i] ^= 1
		if !refused(file, flipped) || !refused(file, intact[:i]) {
			t.Fatalf("damage at byte %d is not noticed", i)
		}
	}
	if !refused(file+"2", intact) {
		t.Error("another key's schema is taken")
	}
}

func TestWords(t *testing.T) {
	got := Words([]byte(`resource "a_b" c-d{x="${E1.f}é"}` + strings.Repeat("y", 300) + " last"))
	if words := strings.Join(slices.Sorted(maps.Keys(got)), " "); words != "E1 a_b c-d f last resource x" {
		t.Errorf("got %s", words)
	}
}

func TestTheWordsOfASavedPlan(t *testing.T) {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for name, text := range map[string]string{"tfstate": `{"type":"x_old"}`, "tfconfig/m-/main.tf": `resource "x_new" "a" {}`} {
		entry, _ := archive.Create(name)
		_, _ = entry.Write([]byte(text))
	}
	_ = archive.Close()
	file, types := filepath.Join(t.TempDir(), "plan"), Types{Words: Words(nil)}
	_ = os.WriteFile(file, packed.Bytes(), 0o600)
	if err := types.AddPlan(file); err != nil || !types.Words["x_old"] || !types.Words["x_new"] {
		t.Errorf("got %v and %v", types.Words, err)
	}
	_ = os.WriteFile(file, []byte(`{"encrypted_data": "x"}`), 0o600)
	if types.AddPlan(file) == nil {
		t.Error("an encrypted plan has words")
	}
}
