package engine

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/testkit"
)

func TestArgs(t *testing.T) {
	parse := func(line string) Args { return strings.Fields(line) }
	for want, got := range map[string]Args{
		"plan -var a=b -lock=false -destroy":  parse("destroy -auto-approve -var a=b -lock=false").AsPlan(),
		"apply -parallelism 2 -no-color file": parse("destroy -var-file x -parallelism 2 --target=a -auto-approve -no-color").AsApplyOf("file"),
		"state list -x -id 1 a":               parse("state list -id 1 a").Insert("-x"),
		"plan -b -a=1 -c":                     parse("plan -c").WithEnvironment(process.Env{"TF_CLI_ARGS": "-a='1'", "TF_CLI_ARGS_plan": "-b", "TF_CLI_ARGS_apply": "-z"}),
		"state rm -b a":                       parse("state rm a").WithEnvironment(process.Env{"TF_CLI_ARGS_state_rm": "-b", "TF_CLI_ARGS_state": "-z"}),
		"force-unlock -force a":               parse("force-unlock a").WithEnvironment(process.Env{"TF_CLI_ARGS_force_unlock": "-force"}),
		"providers lock a":                    parse("providers lock -fs-mirror dir a").Without("fs-mirror"),
	} {
		if strings.Join(got, " ") != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	for line, want := range map[string]string{"apply -var a=b": "", "apply -target x saved": "saved", "apply -lock-timeout 1s": "", "show saved": ""} {
		if got := parse(line).PlanFile(); got != want {
			t.Errorf("the plan file of %q is %q", line, got)
		}
	}
	for line, want := range map[string]bool{"destroy": true, "apply --destroy": true, "plan -destroy=true": true, "apply -destroy=false": false, "apply -var -destroy": false} {
		if parse(line).Destroys() != want {
			t.Errorf("%q: Destroys is not %t", line, want)
		}
	}
}

func TestAFlagTakesAValueOnlyInSomeCommands(t *testing.T) {
	for _, args := range []Args{{"show", "-state", "-json"}, {"show", "-config", "-json"}, {"output", "-state", "file", "-json"}} {
		if !args.AsksForData() || args.Value("") != "" {
			t.Errorf("%q is read as %+v", args, args.Parse())
		}
	}
	if got := (Args{"console", "-plan", "-var", "a=b"}).Value("var"); got != "a=b" {
		t.Errorf("the variable is %q", got)
	}
}

func TestLastDocument(t *testing.T) {
	for text, want := range map[string]string{
		"Notice\n{\n  \"a\": {\n}\n}\nWarning: {old} is gone\n{not json\n": "{\n  \"a\": {\n}\n}",
		"{\"version\":1}\n{\"b\":2}":                                       `{"b":2}`,
		"nothing":                                                          "",
	} {
		if got := string(lastDocument([]byte(text))); got != want {
			t.Errorf("%q gives %q", text, got)
		}
	}
}

// terraform-exec would drop TF_WORKSPACE, and so read another state without a word.
func TestReadsAgreeWithAndWithoutTheLibrary(t *testing.T) {
	testkit.EachEngine(t, func(t *testing.T, name string) {
		dir, env := testkit.Tree(t, "-- main.tf --\nvariable \"v\" { default = \"\" }\noutput \"w\" { value = \"${terraform.workspace}${var.v}\" }\n"), testkit.Env()
		e, err := NewPool(0).Find(t.Context(), name, dir, env)
		if err != nil || e.Name() != name {
			t.Fatal(e, err)
		}
		testkit.Run(t, dir, name, "apply", "-auto-approve")
		const awkward = `it's "$HOME" \ a=b`
		args, inOther := Args{"apply", "-auto-approve", "-var", "v=" + awkward}.IntoEnvironment(env.With(process.Env{"TF_WORKSPACE": "other"}))
		if err := e.Run(t.Context(), process.Command{Args: args, Dir: dir, Env: inOther}, t.TempDir()); err != nil || !slices.Equal(args, Args{"apply"}) {
			t.Fatal(args, err)
		}
		for want, env := range map[string]process.Env{`"default"`: env, `"otherit's \"$HOME\" \\ a=b"`: inOther} {
			state, stateErr := e.PullState(t.Context(), dir, env)
			outputs, outputErr := e.Outputs(t.Context(), dir, env)
			if err := errors.Join(stateErr, outputErr); err != nil || !strings.Contains(string(state), want) || !strings.Contains(string(outputs), want) {
				t.Errorf("want %s in:\n%s\n%s\n%v", want, state, outputs, err)
			}
		}

		wrapper := filepath.Join(dir, "wrapper")
		if err := os.WriteFile(wrapper, []byte("#!/bin/sh\necho hello\nexec "+name+" \"$@\"\n"), 0o755); err != nil {
			t.Fatal(err)
		}
		wrapped, err := NewPool(0).Find(t.Context(), "./wrapper", dir, env)
		if err != nil {
			t.Fatal(err)
		}
		if version, err := wrapped.Version(t.Context(), dir, env); err != nil || wrapped.Tofu != e.Tofu || !strings.HasPrefix(version, "1.") {
			t.Errorf("the wrapper is %+v, version %q: %v", wrapped.Name(), version, err)
		}
	})
}
