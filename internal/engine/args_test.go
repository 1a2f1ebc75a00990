package engine

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/terrace-iac/terrace/internal/process"
	_ "github.com/terrace-iac/terrace/internal/testkit" // for its seed
)

func TestWhatACommandLineDoes(t *testing.T) {
	questions := map[string]func(Args) bool{
		"applies": Args.Applies, "destroys": Args.Destroys, "partial": Args.Partial, "writes": Args.WritesState,
		"stores": Args.StoresInputs, "inputs": Args.NeedsInputs, "data": Args.AsksForData,
	}
	for line, want := range map[string]string{
		"":                          "",
		"plan":                      "inputs",
		"plan -destroy -exclude a":  "destroys partial inputs",
		"plan -refresh-only=false":  "inputs",
		"apply":                     "applies writes stores inputs",
		"apply -refresh-only":       "applies partial writes stores inputs",
		"apply -destroy -destroy=0": "applies writes stores inputs",
		"apply -destroy":            "applies destroys writes inputs",
		"apply saved":               "applies writes stores",
		"destroy -target a":         "applies destroys partial writes inputs",
		"import a id":               "writes stores inputs",
		"refresh":                   "writes stores inputs",
		"taint a":                   "writes",
		"state":                     "",
		"state list":                "",
		"state mv a b":              "writes",
		"state push file":           "writes",
		"state pull":                "data",
		"output":                    "",
		"output -state file":        "",
		"output name":               "data",
		"show -json saved":          "data",
	} {
		for name, ask := range questions {
			if got := ask(strings.Fields(line)); got != slices.Contains(strings.Fields(want), name) {
				t.Errorf("%q: %s is %t", line, name, got)
			}
		}
	}
}

func TestFlagsFromTheEnvironment(t *testing.T) {
	env := process.Env{"TF_CLI_ARGS": "-no-color", "TF_CLI_ARGS_apply": "-destroy -var 'a=b c'", "TF_CLI_ARGS_plan": "-lock=false"}
	apply := Args{"apply", "-auto-approve"}
	replaced := apply.ReplaceInEnvironment(env, []string{"-var=a=it's"})
	for _, c := range []struct{ got, want Args }{
		{apply.FromEnvironment(env), Args{"apply", "-destroy", "-var", "a=b c", "-no-color"}},
		{apply.WithEnvironment(env).OnlyPlanFlags(), Args{"apply", "-destroy", "-var", "a=b c"}},
		{apply.FromEnvironment(replaced), Args{"apply", "-var=a=it's"}},
		{apply.FromEnvironment(apply.ReplaceInEnvironment(env, nil)), Args{"apply"}},
		{Args{"plan"}.FromEnvironment(replaced), Args{"plan", "-lock=false"}},
		{apply, Args{"apply", "-auto-approve"}},
	} {
		if !slices.Equal(c.got, c.want) {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
	if !apply.WithEnvironment(env).Destroys() || (Args{"apply", "-destroy=false"}).WithEnvironment(env).Destroys() {
		t.Error("the environment must count, and the command line win over it")
	}
}

func TestFlagsComeBackFromTheEnvironmentAsTheyWere(t *testing.T) {
	text := rapid.StringOf(rapid.SampledFrom([]rune("a= \t\n'\"\\$`#é-")))
	rapid.Check(t, func(t *rapid.T) {
		args := Args{"apply"}
		for _, value := range rapid.SliceOf(text).Draw(t, "values") {
			args = append(args, "-var", value)
		}
		args = append(args, "saved")
		rest, env := args.IntoEnvironment(nil)
		if got := rest.WithEnvironment(env); !slices.Equal(got, args) || !slices.Equal(rest, Args{"apply", "saved"}) {
			t.Fatalf("got %q from %q and %q", got, rest, env)
		}
	})
}
