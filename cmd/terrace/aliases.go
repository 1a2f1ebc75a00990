package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// This file is all that terrace knows of spellings that are not its own. None shows in the help.

// oldCommands maps the commands of earlier Terragrunts to today's words.
var oldCommands = map[string][]string{
	"plan-all":             {"run-all", "plan"},
	"apply-all":            {"run-all", "apply"},
	"destroy-all":          {"run-all", "destroy"},
	"output-all":           {"run-all", "output"},
	"validate-all":         {"run-all", "validate"},
	"spin-up":              {"run-all", "apply"},
	"tear-down":            {"run-all", "destroy"},
	"hclfmt":               {"hcl", "fmt"},
	"hclvalidate":          {"hcl", "validate"},
	"validate-inputs":      {"hcl", "validate", "--inputs"},
	"graph-dependencies":   {"dag", "graph"},
	"output-module-groups": {"list", "--format=groups"},
	"render-json":          {"render", "--json", "--write", "--out=terragrunt_rendered.json"},
	"terragrunt-info":      {"info", "print", "--old-keys"},
}

// oldCommandsForAll maps those that could follow run-all, and were not the engine's.
var oldCommandsForAll = map[string][]string{
	"render-json":     {"render", "--all", "--json", "--write", "--out=terragrunt_rendered.json"},
	"validate-inputs": {"hcl", "validate", "--inputs"},
	"terragrunt-info": {"info", "print", "--all", "--old-keys"},
	"hcl":             {"hcl"},
	"hclfmt":          {"hcl", "fmt"},
	"hclvalidate":     {"hcl", "validate"},
}

// oldInfoKeys are those that terragrunt-info printed, and that Infracost reads.
var oldInfoKeys = map[string]string{
	"ConfigPath": "config_path", "DownloadDir": "download_dir", "IamRole": "iam_role",
	"TerraformBinary": "terraform_binary", "TerraformCommand": "terraform_command", "WorkingDir": "working_dir",
}

// oldFlags maps --terragrunt-NAME, and TERRAGRUNT_NAME, to today's flag where that is not --NAME.
// A leading ! inverts it.
var oldFlags = map[string]string{
	"tfpath":                             "tf-path",
	"download":                           "download-dir",
	"iam-role":                           "iam-assume-role",
	"iam-web-identity-token":             "iam-assume-role-web-identity-token",
	"include-dir":                        "queue-include-dir",
	"exclude-dir":                        "queue-exclude-dir",
	"excludes-file":                      "queue-excludes-file",
	"strict-include":                     "queue-strict-include",
	"include-external-dependencies":      "queue-include-external",
	"ignore-external-dependencies":       "queue-exclude-external",
	"ignore-dependency-errors":           "queue-ignore-errors",
	"ignore-dependency-order":            "queue-ignore-dag-order",
	"modules-that-include":               "queue-include-units-reading",
	"units-that-include":                 "queue-include-units-reading",
	"forward-tf-stdout":                  "tf-forward-stdout",
	"fetch-dependency-output-from-state": "dependency-fetch-output-from-state",
	"fail-on-state-bucket-creation":      "backend-require-bootstrap",
	"debug":                              "inputs-debug",
	"hclfmt-file":                        "file",
	"hclfmt-exclude-dir":                 "exclude-dir",
	"hclfmt-stdin":                       "stdin",
	"hclvalidate-json":                   "json",
	"hclvalidate-show-config-path":       "show-config-path",
	"json-out":                           "out",
	"strict-validate":                    "strict",
	"no-destroy-dependencies-check":      "allow-downstream",
	"auto-init":                          "!no-auto-init",
	"auto-retry":                         "!no-auto-retry",
	"auto-approve":                       "!no-auto-approve",
}

// idleFlags only tune Terragrunt's own workings, or ask for what terrace always does. A trailing =
// marks those that take a value.
var idleFlags = strings.Fields(`
	experiment= experiment-mode strict-control= strict-mode no-tip= no-tips
	log-custom-format= log-show-abs-paths tf-logs-to-json include-module-prefix disable-log-formatting
	summary-per-unit inputs-debug cas-clone-depth= no-cas use-partial-parse-config-cache version-manager-file-name=
	provider-cache provider-cache-hostname= provider-cache-port= provider-cache-token= provider-cache-registry-names=
	dependency-fetch-output-from-state no-dependency-fetch-output-from-state destroy-dependencies-check
	backend-require-bootstrap disable-command-validation no-discovery-auth-provider-cmd
	provider-cache-disable-partial-lock-file engine-cache-path= engine-skip-check engine-log-level= no-engine
	queue-strict-include queue-exclude-external json-disable-dependent-modules disable-dependent-modules
	profile-cpu= profile-dir= profile-goroutine= profile-mem= traceparent= telemetry-trace-exporter-http-endpoint=
	telemetry-trace-exporter= telemetry-metric-exporter= telemetry-logs-exporter= telemetry-trace-exporter-insecure-endpoint
	telemetry-metric-exporter-insecure-endpoint telemetry-logs-exporter-insecure-endpoint`)

// missedFlags are the idle flags whose effect a script might wait for, with what to warn of.
var missedFlags = map[string]string{
	"inputs-debug":              "no file of inputs is written; `terrace render --json` prints them",
	"log-custom-format":         "--log-format has the formats that there are",
	"tf-logs-to-json":           "the engine's lines stay as they are; for JSON use --summary-file",
	"telemetry-trace-exporter":  noTelemetry,
	"telemetry-metric-exporter": noTelemetry,
	"telemetry-logs-exporter":   noTelemetry,
	"strict-mode":               "terrace takes old and new forms alike",
	"strict-control":            "terrace takes old and new forms alike",
}

const noTelemetry = "terrace sends no telemetry; --summary-file has each stack's times"

// spareFlags steer a run, or the loading of stacks. Terragrunt takes them on commands that have no
// use for them, so those of lenientCommands do too. A trailing = marks those that take a value.
var spareFlags = strings.Fields(`
	parallelism= fail-fast queue-ignore-errors queue-ignore-dag-order no-auto-approve summary-disable tf-forward-stdout
	out-dir= json-out-dir= graph-root= tf-path= config= download-dir= source-update no-auto-init no-auto-retry
	queue-include-external no-filters-file`)

var lenientCommands = strings.Fields("backend dag exec find hcl info list render stack")

// spareFlag reports whether a command that lacks a flag may pass over it, and if a value follows it.
func spareFlag(path []string, name string) (spare, valued bool) {
	has := func(name string) bool {
		return slices.Contains(spareFlags, name) || slices.Contains(spareFlags, name+"=")
	}
	name = newFlagName(name, has)
	return len(path) > 0 && slices.Contains(lenientCommands, path[0]) && has(name), slices.Contains(spareFlags, name+"=")
}

// warnOfMissedFlags looks at the flags, and at their variables.
func (a *app) warnOfMissedFlags(cmd *cobra.Command) {
	for _, name := range slices.Sorted(maps.Keys(missedFlags)) {
		flag := cmd.Flag(name)
		given, text := a.variableFor(flag)
		if flag.Changed {
			given, text = "--"+name, strings.Trim(flag.Value.String(), "[]")
		}
		// Terratest sets a custom format beside --log-format, for lines that its users never parse.
		if !slices.Contains([]string{"", "false", "0", "none"}, text) && (name != "log-custom-format" || a.screen.LogFormat == "") {
			a.screen.Warning(given + " has no effect: " + missedFlags[name] + ".")
		}
	}
}

// refusedFlags would change a result in a way that terrace does not offer.
var refusedFlags = map[string]string{
	"with-metadata":       "render does not tell where each setting comes from",
	"report-schema-file=": "the report has Terragrunt's fields, and no schema of its own",
	"experimental-engine": "terrace runs tofu or terraform itself",
}

func addIdleFlags(f *pflag.FlagSet) {
	for _, name := range idleFlags {
		if name, valued := strings.CutSuffix(name, "="); valued {
			f.StringArray(name, nil, "")
		} else {
			f.Bool(name, false, "")
		}
	}
}

func addRefusedFlags(f *pflag.FlagSet) {
	for name, why := range refusedFlags {
		name, valued := strings.CutSuffix(name, "=")
		refuse := func(text string) error {
			if on, err := strconv.ParseBool(text); !valued && err == nil && !on {
				return nil
			}
			return fmt.Errorf("--%s is not supported: %s", name, why)
		}
		if valued {
			f.Func(name, "", refuse)
		} else {
			f.BoolFunc(name, "", refuse)
		}
	}
}

func unsupportedCommands() []*cobra.Command {
	var commands []*cobra.Command
	for _, name := range []string{"browse", "catalog", "scaffold", "aws-provider-patch"} {
		commands = append(commands, refusal(name, "use Terragrunt for it; both work on one tree"))
	}
	return commands
}

func refusal(name, advice string) *cobra.Command {
	return &cobra.Command{Use: name, Hidden: true, DisableFlagParsing: true, RunE: func(cmd *cobra.Command, _ []string) error {
		return errors.New("`" + cmd.CommandPath() + "` is not supported: " + advice)
	}}
}

// newFlagName returns today's name for a flag of any age. has tells the flags that the command has.
func newFlagName(name string, has func(string) bool) string {
	short, old := strings.CutPrefix(name, "terragrunt-")
	if renamed, ok := oldFlags[short]; ok && has(renamed) && (old || !has(short)) && !isEngineFlag(name) {
		return renamed
	}
	return short
}

// otherVariables are those whose names do not follow from their flags'.
var otherVariables = map[string]string{
	"with-metadata": "TG_RENDER_WITH_METADATA", "queue-include-units-reading": "TG_UNITS_THAT_INCLUDE", "no-color": "TERRAGRUNT_DISABLE_COLOR",
}

// variableFor returns the variable that sets a flag, and its value.
func (a *app) variableFor(flag *pflag.Flag) (name, text string) {
	name = flag.Annotations[envAnnotation][0]
	if text = a.env[name]; text != "" || !strings.HasPrefix(name, "TG_") {
		return name, text
	}
	if name = "TERRAGRUNT_" + variableName(flag.Name); a.env[name] != "" {
		return name, a.env[name]
	}
	if asks, err := strconv.ParseBool(a.env["TF_INPUT"]); err == nil && flag.Name == "non-interactive" {
		return "TF_INPUT", strconv.FormatBool(!asks)
	}
	if name = otherVariables[flag.Name]; a.env[name] != "" {
		return name, a.env[name]
	}
	for old, renamed := range oldFlags {
		renamed, inverted := strings.CutPrefix(renamed, "!")
		if name = "TERRAGRUNT_" + variableName(old); renamed != flag.Name || a.env[name] == "" {
			continue
		}
		if on, err := strconv.ParseBool(a.env[name]); inverted && err == nil {
			return name, strconv.FormatBool(!on)
		}
		return name, a.env[name]
	}
	return name, ""
}
