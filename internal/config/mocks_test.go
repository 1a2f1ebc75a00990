package config

import (
	"slices"
	"strings"
	"testing"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/testkit"
)

func TestMocksReachAStateOnlyWhereTheStackFileAsks(t *testing.T) {
	const (
		commands = "mock_outputs_allowed_terraform_commands = "
		strategy = "mock_outputs_merge_strategy_with_state = "
		// What becomes of the mock: it is used and may be applied, is used only for show, or is not used.
		applied, shown, missing, withheld = "applied", "shown", "missing", "withheld"
	)
	for _, c := range []struct{ settings, args, want string }{
		{"", "plan", shown},
		{"", "validate", shown},
		{"", "apply", withheld},
		{"", "apply -destroy=false", withheld},
		{"", "apply -refresh-only", withheld},
		{"", "refresh", withheld},
		{"", "import x.a id", withheld},
		{"", "destroy", applied},
		{"", "apply -destroy", applied},
		{"", "plan -destroy", applied},
		{commands + `[]`, "apply", withheld},
		{commands + `["plan"]`, "plan", shown},
		{commands + `["plan"]`, "plan -destroy", shown},
		{commands + `["plan"]`, "apply", missing},
		{commands + `["plan"]`, "destroy", missing},
		{commands + `["plan", "destroy"]`, "plan", shown},
		{commands + `["plan", "destroy"]`, "plan -destroy", applied},
		{commands + `["plan", "apply"]`, "plan", applied},
		{commands + `["plan", "apply"]`, "apply", applied},
		{commands + `["plan", "apply"]`, "refresh", missing},
		{strategy + `"shallow"`, "apply", applied},
		{strategy + `"deep_map_only"`, "plan", applied},
		{strategy + `"no_merge"`, "apply", withheld},
		{strategy + `"shalow"`, "apply", withheld},
		{strategy + "\"shallow\"\n" + commands + `["plan"]`, "apply", missing},
		{strategy + "\"no_merge\"\nmock_outputs_merge_with_state = true", "apply", withheld},
		{"mock_outputs_merge_with_state = true", "apply", applied},
		{"mock_outputs_merge_with_state = false", "apply", withheld},
		{"skip_outputs = true\n" + commands + `["plan"]`, "apply", applied},
	} {
		got, outcome := resolveMocked(t, c.settings, c.args, Outputs{}), missing
		switch {
		case len(got.Mocked) > 0 && got.Mocked[0].InApply:
			outcome = applied
		case len(got.Mocked) > 0:
			outcome = shown
		case slices.ContainsFunc(got.Missing, func(d Dependency) bool { return d.MocksWithheld }):
			outcome = withheld
		}
		used := c.want == applied || c.want == shown
		if outcome != c.want || strings.Contains(inputsOf(got), "mock") != used || (len(got.Missing) == 0) != used {
			t.Errorf("%+v: got %s, with inputs %s", c, outcome, inputsOf(got))
		}
	}
}

func TestMocksBesideOutputsInAnApply(t *testing.T) {
	const shallow = `mock_outputs_merge_strategy_with_state = "shallow"` + "\n"
	some := Outputs{Values: map[string]cty.Value{"other": cty.True}}
	null := Outputs{Declared: func() []string { return []string{"id"} }}
	for name, c := range map[string]struct {
		settings string
		outputs  Outputs
		want     string
	}{
		"alone":                  {"", some, `{"other":true}`},
		"allowed, but no merge":  {`mock_outputs_allowed_terraform_commands = ["apply"]`, some, `{"other":true}`},
		"merged":                 {shallow, some, `{"id":"mock","other":true}`},
		"merged only for plans":  {shallow + `mock_outputs_allowed_terraform_commands = ["plan"]`, some, `{"other":true}`},
		"disabled":               {"enabled = false", some, `{"id":"mock"}`},
		"a null output":          {"", null, `{}`},
		"a null output, allowed": {`mock_outputs_allowed_terraform_commands = ["apply"]`, null, `{}`},
		"a null output, merged":  {shallow, null, `{"id":"mock"}`},
	} {
		if got := inputsOf(resolveMocked(t, c.settings, "apply", c.outputs)); got != `{"all":`+c.want+`}` {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func resolveMocked(t *testing.T, settings, args string, outputs Outputs) *Config {
	t.Helper()
	dir := testkit.Tree(t, "-- up/terragrunt.hcl --\n-- a/terragrunt.hcl --\ninputs = { all = dependency.up.outputs }\n"+
		"dependency \"up\" {\nconfig_path = \"../up\"\nmock_outputs = { id = \"mock\" }\n"+settings+"\n}\n")
	c, err := resolve(newLoader(dir), "a", Options{Args: strings.Fields(args), Upstream: offering(outputs)})
	if err != nil {
		t.Fatalf("%s with %s: %v", args, settings, err)
	}
	return c
}
