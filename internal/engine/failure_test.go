package engine

import (
	"testing"
)

func TestDumpedState(t *testing.T) {
	const (
		state = "{\n  \"version\": 4,\n  \"lineage\": \"l\",\n  \"resources\": [\n{\"lineage\": \"inner\"}\n]\n}"
		short = `{"lineage":"l","serial":2}`
	)
	for output, want := range map[string]string{
		"":    "",
		state: state,
		"Error: Failed to save state\n\n" + state + "\n\nError: Failed to persist state\n":          state,
		"{not json\n{\"a\": 1}\n" + state + "\n{\"b\": 2}\n":                                        state,
		state + "\r\n" + short + "\r\n":                                                             short,
		`{"type":"version"}` + "\n" + `{"@message":"Emergency state dump","state":` + short + "}\n": short,
		`{"state":"ready"}` + "\n" + `{"state":{"serial":2}}`:                                       "",
		"Error: " + short:    "",
		short[:len(short)-1]: "",
	} {
		if got := DumpedState(output); string(got) != want || (got == nil) != (want == "") {
			t.Errorf("%q gives %q", output, got)
		}
	}
}
