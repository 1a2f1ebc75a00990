package stack

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/terrace-iac/terrace/internal/config"
)

// AwaitRetry reports whether a stack's rules ask for another attempt after a failure with this text, and
// sleeps as long as they say. announce is called before that.
func (l *Locator) AwaitRetry(ctx context.Context, c *config.Config, text string, attempt int, announce func(rule, message string)) bool {
	i := slices.IndexFunc(c.Retries, func(rule config.Retry) bool { return config.Matches(rule.Patterns, text) })
	if i < 0 || l.NoAutoRetry || attempt >= c.Retries[i].MaxAttempts {
		return false
	}
	rule := c.Retries[i]
	announce(rule.Name, fmt.Sprintf("Attempt %d of %d failed in a way that retry %q covers. Trying again in %s.", attempt, rule.MaxAttempts, rule.Name, rule.Sleep))
	select {
	case <-ctx.Done():
		return false
	case <-time.After(rule.Sleep):
		return true
	}
}
