package config

import (
	"errors"
	"testing"

	"github.com/terrace-iac/terrace/internal/testkit"
)

func TestFailedToRead(t *testing.T) {
	for expression, want := range map[string]bool{
		`file("later")`:                          true,
		`jsondecode(file("later")).id`:           true,
		`filesha256("later")`:                    true,
		`templatefile("later", {})`:              true,
		`run_cmd("cat", "later")`:                true,
		`read_terragrunt_config("later.hcl")`:    true,
		`read_terragrunt_config("../reads.hcl")`: true,
		`read_tfvars_file("later.tfvars")`:       true,
		`read_tfvars_file("later.tfvars.json")`:  true,
		`[file("later"), run_cmd("false")]`:      true,
		`[file("later"), tonumber("x")]`:         false,
		`read_terragrunt_config("../wrong.hcl")`: false,
		`read_terragrunt_config("../torn.hcl")`:  false,
		`get_env("TERRACE_NOT_SET")`:             false,
		`local.none`:                             false,
		`fiel("later")`:                          false,
	} {
		dir := testkit.Tree(t, "-- reads.hcl --\nlocals { v = file(\"later\") }\n-- wrong.hcl --\nlocals { v = tonumber(\"x\") }\n"+
			"-- torn.hcl --\nlocals {\n-- a/terragrunt.hcl --\ninputs = { v = "+expression+" }\n")
		if _, err := resolve(newLoader(dir), "a", Options{}); err == nil || FailedToRead(err) != want {
			t.Errorf("%s: want %t of %v", expression, want, err)
		}
	}
	if FailedToRead(nil) || FailedToRead(errors.New("file failed")) {
		t.Error("an error from no stack file counts")
	}
}

func TestAHeaderWaitsForAFileOnlyIfAnUpstreamCouldWriteIt(t *testing.T) {
	const below = "dependencies { paths = [\"../up\"] }\n"
	for _, c := range []struct {
		command, text string
		loads         bool
	}{
		{"plan", below + `locals { v = file("later") }`, true},
		{"apply", below + `locals { v = file("later") }`, true},
		{"validate", below + `locals { v = file("later") }`, false},
		{"apply", `locals { v = file("later") }`, false},
		{"apply", below + `locals { v = tonumber("x") }`, false},
		{"apply", "dependencies { paths = [local.v] }\n" + `locals { v = file("later") }`, false},
	} {
		l := newLoader(testkit.Tree(t, "-- up/terragrunt.hcl --\n-- a/terragrunt.hcl --\n"+c.text+"\n"))
		l.Args = []string{c.command}
		if _, err := l.Load(t.Context(), l.FileIn(l.Root+"/a")); (err == nil) != c.loads {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}
