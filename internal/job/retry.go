package job

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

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
// that retries.
func (j *Job) withErrorRules(ctx context.Context, args engine.Args, do func() error) error {
	for attempt := 1; ; attempt++ {
		err := do()
		_, byHook := errors.AsType[*hookError](err)
		_, byEngine := errors.AsType[*engine.Failure](err)
		if (!byHook && !byEngine) || api.IsStop(err) || isUnsaved(err) || ctx.Err() != nil {
			return err
		}
		text := errorText(err)
		if i := slices.IndexFunc(j.Ignores, func(rule config.Ignore) bool { return config.Matches(rule.Patterns, text) }); i >= 0 {
			j.showCause(err)
			return j.ignore(j.Ignores[i])
		}
		// After a failure the user's own plan file is stale, so trying it again would only bury the cause.
		if (byEngine && args.PlanFile() != "") || !j.awaitRetry(ctx, err, text, attempt) {
			return err
		}
	}
}

func (j *Job) awaitRetry(ctx context.Context, err error, text string, attempt int) bool {
	i := slices.IndexFunc(j.Retries, func(rule config.Retry) bool { return config.Matches(rule.Patterns, text) })
	if i < 0 || j.r.NoAutoRetry || attempt >= j.Retries[i].MaxAttempts {
		return false
	}
	rule := j.Retries[i]
	j.Report.Retried = rule.Name
	j.showCause(err)
	j.say(api.Warning, fmt.Sprintf("Attempt %d of %d failed in a way that retry %q covers. Trying again in %s.", attempt, rule.MaxAttempts, rule.Name, rule.Sleep))
	select {
	case <-ctx.Done():
		return false
	case <-time.After(rule.Sleep):
		return true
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
