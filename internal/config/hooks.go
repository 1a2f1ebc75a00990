package config

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/terrace-iac/terrace/internal/diag"
	"github.com/terrace-iac/terrace/internal/value"
)

const (
	defaultAttempts     = 3
	defaultSleepSeconds = 5
)

// readHooks reads the hooks and extra_arguments.
func (c *Config) readHooks(doc *block) error {
	for _, b := range doc.child("terraform").children {
		c.noteUnknown(b.unknown(PartSettings, "commands"))
		if b.kind == "extra_arguments" {
			c.ExtraArgs = append(c.ExtraArgs, readExtraArgs(b))
			continue
		}
		h := Hook{
			Kind: HookKind(b.kind), Name: b.name, Commands: b.texts("commands"), Execute: b.texts("execute"), Dir: b.text("working_dir"),
			RunOnError: b.flag("run_on_error"), SuppressStdout: b.flag("suppress_stdout"), Range: b.place, Unknown: b.unknown(PartHook),
		}
		if h.Unknown == nil && (len(h.Execute) == 0 || h.Execute[0] == "") {
			return diag.At(b.place, "Nothing to execute", fmt.Sprintf("%s %q needs a program as the first item of execute.", b.kind, b.name))
		}
		h.OnErrors, h.Invalid = b.patterns("on_errors")
		if b.flagOr("if", true) {
			c.Hooks = append(c.Hooks, h)
		}
	}
	c.expandTFLint()
	return nil
}

func readExtraArgs(b *block) ExtraArgs {
	x := ExtraArgs{
		Name: b.name, Commands: b.texts("commands"), Arguments: b.texts("arguments"), Env: map[string]string{},
		RequiredVarFiles: b.texts("required_var_files"), OptionalVarFiles: b.texts("optional_var_files"), Unknown: b.unknown(PartArguments),
	}
	env, _ := b.plain("env_vars")
	for name, v := range value.Members(env) {
		if !v.IsNull() {
			x.Env[name] = v.AsString()
		}
	}
	return x
}

// readErrors reads the errors block and the older retryable_errors.
func (c *Config) readErrors(doc *block) error {
	for _, b := range doc.child("errors").children {
		retryable, err := b.patterns("retryable_errors")
		if err != nil {
			return err
		}
		ignorable, err := b.patterns("ignorable_errors")
		if err != nil {
			return err
		}
		if b.kind == "ignore" {
			signals := b.attrs["signals"]
			c.Ignores = append(c.Ignores, Ignore{Name: b.name, Message: b.text("message"), Patterns: ignorable, Signals: signals.value})
			continue
		}
		c.Retries = append(c.Retries, Retry{Name: b.name, Patterns: retryable, MaxAttempts: b.number("max_attempts", 1),
			Sleep: time.Duration(b.number("sleep_interval_sec", 0)) * time.Second})
	}
	older, err := doc.patterns("retryable_errors")
	if _, isSet := doc.attrs["retryable_errors"]; !isSet {
		if doc.child("errors").present() {
			return nil
		}
		older = transientPatterns()
	}
	c.Retries = append(c.Retries, Retry{Name: "retryable_errors", Patterns: older, MaxAttempts: doc.number("retry_max_attempts", defaultAttempts),
		Sleep: time.Duration(doc.number("retry_sleep_interval_sec", defaultSleepSeconds)) * time.Second})
	return err
}

var transientPatterns = sync.OnceValue(func() []Pattern {
	var list []Pattern
	for _, text := range transientErrors() {
		p, _ := compilePattern(text) // all are valid
		list = append(list, p)
	}
	return list
})

// transientErrors is the result of get_default_retryable_errors. Stack files can pass the list on
// as an input, so its text and order are part of the language.
func transientErrors() []string {
	const (
		handshake = "TLS handshake timeout"
		timeout   = "timeout"
		reset     = "connection reset by peer"
		deadline  = "context deadline exceeded"
	)
	each := func(subject string, causes ...string) (list []string) {
		for _, cause := range causes {
			list = append(list, "(?s).*"+subject+".*"+cause+".*")
		}
		return list
	}
	anywhere := func(text string) []string { return []string{"(?s).*" + text + ".*"} }
	return slices.Concat(
		each("Failed to load state", "tcp.*"+timeout),
		each("Failed to load backend", handshake),
		each("Creating metric alarm failed", "request to update this alarm is in progress"),
		each("Error installing provider", handshake),
		each("Error configuring the backend", handshake),
		each("Error installing provider", "tcp.*"+timeout, "tcp.*"+reset),
		[]string{"NoSuchBucket: The specified bucket does not exist"},
		anywhere("Error creating SSM parameter: TooManyUpdates:"),
		each("app.terraform.io", ": 429 Too Many Requests"),
		each("ssh_exchange_identification", "Connection closed by remote host"),
		anywhere(`Client\.Timeout exceeded while awaiting headers`),
		each("Could not download module", "The requested URL returned error: 429"),
		each("net/http: TLS", "handshake timeout"),
		each("could not query provider registry", deadline),
		each("provider", handshake, "tcp.*"+timeout, "tcp.*"+reset, deadline),
		each("registry", deadline),
		each("Failed to resolve provider", timeout, reset, deadline),
		each("could not connect to registry", timeout, reset, deadline),
		each("failed to request discovery document", deadline),
		each("Failed to query available provider packages", timeout, reset, deadline),
	)
}

// The steps besides the engine's commands on which hooks can fire.
const (
	ReadConfig     = "terragrunt-read-config"
	InitFromModule = "init-from-module"
)

// HasHooks reports whether any hook fires on one of the commands.
func (c *Config) HasHooks(commands ...string) bool {
	return slices.ContainsFunc(c.Hooks, func(h Hook) bool { return overlap(h.Commands, commands) })
}

// HasSetupHooks reports whether a hook may run while the working copy is prepared.
func (c *Config) HasSetupHooks() bool { return c.HasHooks(ReadConfig, InitFromModule, "init") }

// HasHooksBefore reports whether a hook may run before the engine gets to one of the commands.
func (c *Config) HasHooksBefore(commands ...string) bool {
	return c.HasSetupHooks() || c.HasBeforeHooks(commands...)
}

// HasBeforeHooks reports whether a before_hook fires on one of the commands.
func (c *Config) HasBeforeHooks(commands ...string) bool {
	return slices.ContainsFunc(c.Hooks, func(h Hook) bool { return h.Kind == BeforeHook && overlap(h.Commands, commands) })
}
