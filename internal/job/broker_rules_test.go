package job

import (
	"strings"
	"testing"

	"github.com/terrace-iac/terrace/internal/process"
)

func TestWhatACommandDoesWithProviders(t *testing.T) {
	for want, commands := range map[providerUse][]string{
		notBrokered:  {"init", "test", "console", "graph", "providers schema -json", "state mv a b", "plan -help", "query"},
		noProviders:  {"output -json", "state pull", "state list", "workspace list"},
		schemasOnly:  {"show", "show -json plan", "state show a.b"},
		oneWalk:      {"validate", "plan", "plan -refresh-only", "apply -auto-approve saved"},
		severalWalks: {"apply", "apply -var x=1", "destroy", "plan -destroy", "refresh", "import a.b c"},
	} {
		for _, command := range commands {
			if got := useOf(strings.Fields(command)); got != want {
				t.Errorf("%s: got %d, want %d", command, got, want)
			}
		}
	}
}

func TestTheSavedFileOfACommand(t *testing.T) {
	for command, want := range map[string]string{
		"show -json a": "a", "show -plan=b": "b", "apply c": "c", "show": "", "apply -var d=1": "", "plan -out=e": "", "import a.b f": "",
	} {
		if got := savedFileOf(strings.Fields(command)); got != want {
			t.Errorf("%s: got %q, want %q", command, got, want)
		}
	}
}

func TestWhereTheEngineStartsItsProvidersItself(t *testing.T) {
	for _, c := range []struct {
		command string
		env     process.Env
		change  func(*setting)
		want    string
	}{
		{command: "apply"},
		{command: "plan", env: process.Env{"TF_LOG": "OFF", "TF_LOG_CORE": "trace", "TF_LOG_PATH": "x"}},
		{command: "plan", env: process.Env{"TF_LOG": "trace", "TF_LOG_PROVIDER": "off"}},
		{command: "plan", env: process.Env{"TF_LOG": "warn"}, want: "log"},
		{command: "plan", env: process.Env{"TF_LOG_PROVIDER": "debug"}, want: "log"},
		{command: "plan", env: process.Env{"TF_REATTACH_PROVIDERS": "{}"}, want: "TF_REATTACH_PROVIDERS"},
		{command: "plan", change: func(s *setting) { s.supported = false }, want: "system"},
		{command: "plan", change: func(s *setting) { s.backend = "cloud" }, want: "server"},
		{command: "plan", change: func(s *setting) { s.stateInProvider = true }, want: "keeps the state"},
		{command: "plan", change: func(s *setting) { s.bareEngine = func() bool { return false } }, want: "wrapper"},
		{command: "plan", change: func(s *setting) { s.outlivesTerrace = false }},
		{command: "apply saved", change: func(s *setting) { s.outlivesTerrace = false }, want: "outlive"},
		{command: "import a.b c", change: func(s *setting) { s.outlivesTerrace = false }, want: "outlive"},
	} {
		s := setting{supported: true, outlivesTerrace: true, backend: "s3", bareEngine: func() bool { return true }}
		if c.change != nil {
			c.change(&s)
		}
		if err := obstacleTo(strings.Fields(c.command), c.env, s); (err == nil) != (c.want == "") || (err != nil && !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%s with %v: got %v, want %q", c.command, c.env, err, c.want)
		}
	}
}
