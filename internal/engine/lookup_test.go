package engine

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

func TestFailedLookup(t *testing.T) {
	with := func(address string) string {
		return "Error: not found\n\n  with " + address + ",\n  on main.tf line 1:\n\n"
	}
	const remote = "data.terraform_remote_state.a"
	const warning, wrong = "Warning: Deprecated\n\n  with data.x.old,\n\n", "Error: Unsupported argument\n\n  on main.tf line 2:\n\n"
	for stderr, want := range map[string]string{
		with("module.m.module.data.x.a"):    "",
		with("data.x.a"):                    "data.x.a",
		with(`module.m["k"].data.x.a[0]`):   `module.m["k"].data.x.a[0]`,
		with("data.x.a") + with("data.x.b"): "data.x.a",
		warning + with("data.x.a"):          "data.x.a",
		"\x1b[31m╷\x1b[0m\n\x1b[31m│\x1b[0m Error: not found\n│ \n│   with data.x.a,\n╵\n": "data.x.a",

		"Error: " + remote + ": Unable to read remote state\n":                                      remote,
		"Error: Unsupported attribute\n    │ " + remote + ".outputs is object with no attributes\n": remote,

		"Error: Invalid function argument\n\nInvalid value: no file\nexists at \"../a.json\"; this\n":            "../a.json",
		"Error: Failed to read variables file\n\nGiven variables file a.tfvars does not\nexist.\n":               "a.tfvars",
		"Error: Error in function call\n\nCall to \"filemd5\" failed: open a.zip: no such\nfile or directory.\n": "a.zip",

		"":                       "",
		warning:                  "",
		with("x.data"):           "",
		with("module.data.x.a"):  "",
		with("data.x.a") + wrong: "",
		wrong + with("data.x.a"): "",
	} {
		got := FailedLookup(fmt.Errorf("wrapped: %w", &Failure{Command: "plan", Stderr: stderr}))
		if (got == nil) != (want == "") || (got != nil && (got.Address != want || !strings.Contains(got.Message, "Error: "))) {
			t.Errorf("%q: got %+v, want %q", stderr, got, want)
		}
	}
	for _, err := range []error{nil, errors.New(with("data.x.a")), &Failure{Command: "apply", Stderr: with("data.x.a")}} {
		if got := FailedLookup(err); got != nil {
			t.Errorf("%v is no failed plan, but gives %+v", err, got)
		}
	}
}
