package job

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/value"
)

// errorText returns what patterns are matched against: messages, and what the programs printed.
func errorText(err error) string {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		var texts []string
		for _, inner := range joined.Unwrap() {
			texts = append(texts, errorText(inner))
		}
		return strings.Join(texts, "\n")
	}
	if hook, ok := errors.AsType[*hookError](err); ok {
		return hook.said + hook.Error()
	}
	if failure, ok := errors.AsType[*engine.Failure](err); ok {
		return failure.Said()
	}
	return err.Error()
}

// withErrorRules runs do, again or to no effect as the stack's errors block says. It is the only loop
// that retries a command.
func (j *Job) withErrorRules(ctx context.Context, args engine.Args, do func() error) error {
	for attempt := 1; ; attempt++ {
		err := do()
		_, byHook := errors.AsType[*hookError](err)
		_, byEngine := errors.AsType[*engine.Failure](err)
		if (!byHook && !byEngine) || api.IsStop(err) || isUnsaved(err) || ctx.Err() != nil {
			return err
		}
		text := errorText(err)
		if rule := j.IgnoreFor(text); rule != nil {
			j.showCause(err)
			return j.ignore(*rule)
		}
		announce := func(rule, message string) {
			j.Report.Retried = rule
			j.showCause(err)
			j.say(api.Warning, message)
		}
		// After a failure the user's own plan file is stale, so trying it again would only bury the cause.
		if (byEngine && args.PlanFile() != "") || !j.r.AwaitRetry(ctx, j.Config, text, attempt, announce) {
			return err
		}
	}
}

// showCause shows the engine's message for an error that will not be returned.
func (j *Job) showCause(err error) {
	if failure, ok := errors.AsType[*engine.Failure](err); ok && !failure.Shown {
		j.show(api.Stderr, j.secrets.Mask(failure.Stderr))
	}
}

func (j *Job) ignore(rule config.Ignore) error {
	j.Report.Ignored = rule.Name
	j.say(api.Warning, strings.TrimSpace(fmt.Sprintf("The error is ignored, as ignore %q asks. %s", rule.Name, rule.Message)))
	if rule.Signals == cty.NilVal {
		return nil
	}
	return os.WriteFile(filepath.Join(j.Dir, "error-signals.json"), append(value.JSON(rule.Signals), '\n'), 0o600)
}
