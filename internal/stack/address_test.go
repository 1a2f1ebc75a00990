package stack

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/project"
	"github.com/terrace-iac/terrace/internal/testkit"
)

// stateOf returns where the state of a stack is, with its folder left out. files starts in its stack file.
func stateOf(t *testing.T, files, args string, env process.Env) (string, error) {
	t.Helper()
	root := testkit.Tree(t, "-- a/main.tf --\n-- a/terragrunt.hcl --\n"+files+"\n")
	dir := filepath.Join(root, "a")
	l := NewLocator(project.At(root), Scope{Root: root, Dir: dir, Args: strings.Fields(args), Effects: config.NoEffects}, NewTools(0))
	l.env = env.With(nil)
	header, err := l.Loader.Load(t.Context(), filepath.Join(dir, config.StackFile))
	if err != nil {
		t.Fatal(err)
	}
	s, err := l.LocateEarly(t.Context(), header)
	if err != nil {
		return "", err
	}
	return strings.NewReplacer(s.Spec.Dir(), "COPY", dir+"/", "").Replace(s.State.Location.String()), nil
}

func remoteState(ifExists string) string {
	text := "remote_state {\nbackend = \"s3\"\nconfig = { bucket = \"b\", key = \"generated\" }\n"
	if ifExists != "" {
		text += fmt.Sprintf("generate = { path = \"backend.tf\", if_exists = %q }\n", ifExists)
	}
	return text + "}\n"
}

func backendIn(file, kind, settings string) string {
	return fmt.Sprintf("-- a/%s --\nterraform {\nbackend %q {\n%s\n}\n}\n", file, kind, settings)
}

func extraArgs(command, setting string) string {
	return fmt.Sprintf("terraform {\nextra_arguments \"x\" {\ncommands = [%q]\n%s\n}\n}\n", command, setting)
}

func TestTheStateIsTheOneThatTheEngineWouldUse(t *testing.T) {
	type e = process.Env
	const own, flag = "bucket = \"b\"\nkey = \"own\"", `arguments = ["-state=extra"]`
	generated, skipped, filled := remoteState("overwrite"), remoteState("skip"), remoteState("")
	for name, c := range map[string]struct {
		files, args string
		env         e
		want        string
	}{
		"no backend":          {"", "plan", nil, "terraform.tfstate"},
		"a local path":        {backendIn("backend.tf", "local", `path = "x/state"`), "plan", nil, "x/state"},
		"generated":           {generated, "plan", nil, "s3://b/generated"},
		"filled in":           {filled + backendIn("backend.tf", "s3", own), "plan", nil, "s3://b/generated"},
		"overwritten":         {generated + backendIn("backend.tf", "s3", own), "plan", nil, "s3://b/generated"},
		"skipped":             {skipped + backendIn("backend.tf", "s3", own), "plan", nil, "s3://b/own"},
		"skipped for a local": {skipped + backendIn("backend.tf", "local", `path = "own"`), "plan", nil, "own"},
		"nothing to skip":     {skipped, "plan", nil, "s3://b/generated"},
		"overridden":          {generated + backendIn("backend_override.tf", "s3", own), "plan", nil, "s3://b/own"},
		"overridden by local": {generated + backendIn("backend_override.tf", "local", `path = "own"`), "plan", nil, "own"},

		"-backend-config":     {generated + extraArgs("init", `arguments = ["-backend-config=key=extra"]`), "plan", nil, "s3://b/extra"},
		"from a file":         {generated + "-- a/b.hcl --\nkey = \"file\"", "init -backend-config=b.hcl", nil, "s3://b/file"},
		"from a missing file": {generated, "init -backend-config=b.hcl", nil, ""},
		"from a variable":     {generated, "plan", e{"TF_CLI_ARGS_init": "-backend-config=key=env"}, "s3://b/env"},
		"from an upstream": {"dependency \"up\" { config_path = \"../up\" }\n" +
			strings.Replace(generated, `"generated"`, "dependency.up.outputs.key", 1) + "-- up/terragrunt.hcl --", "plan", nil, ""},

		"-state":                 {"", "plan -state own", nil, "own"},
		"-state of an apply":     {extraArgs("apply", flag), "output", nil, "extra"},
		"-state of this command": {extraArgs("plan", flag), "plan", nil, "extra"},
		"-state of another":      {extraArgs("import", flag), "apply", nil, "terraform.tfstate"},
		"the user's -state wins": {extraArgs("apply", flag), "apply -state=own", nil, "own"},
		"-state in a variable":   {"", "plan", e{"TF_CLI_ARGS": "-state=/states/env"}, "/states/env"},
		"in that of apply":       {"", "output", e{"TF_CLI_ARGS_apply": "-state=env"}, "COPY/env"},
		"in the stack's own":     {extraArgs("apply", `env_vars = { TF_CLI_ARGS_apply = "-state=/states/x" }`), "apply", nil, "/states/x"},
		"the variable loses":     {extraArgs("apply", flag), "apply", e{"TF_CLI_ARGS": "-state=/states/env"}, "extra"},
		"-state, not local":      {generated + extraArgs("apply", flag), "apply", nil, "s3://b/generated"},

		"a workspace": {generated, "plan", e{"TF_WORKSPACE": "w"}, "s3://b/env:/w/generated"},
		"a workspace of its own": {extraArgs("apply", `env_vars = { TF_WORKSPACE = "w" }`), "apply", nil,
			"terraform.tfstate.d/w/terraform.tfstate"},
		"-state in a workspace": {"", "apply -state=own", e{"TF_WORKSPACE": "w"}, "own"},
	} {
		if got, err := stateOf(t, c.files, c.args, c.env); got != c.want || err != nil {
			t.Errorf("%s: got %q, %v, want %q", name, got, err, c.want)
		}
	}
}

func TestRemoteStateThatWouldGoUnusedIsAnError(t *testing.T) {
	for _, module := range []string{"", backendIn("backend.tf", "local", "")} {
		if got, err := stateOf(t, remoteState("")+module, "plan", nil); !strings.Contains(fmt.Sprint(err), "no such backend block") {
			t.Errorf("%q: got %q, %v", module, got, err)
		}
	}
}
